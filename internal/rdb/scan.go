package rdb

import (
	"context"
	"fmt"

	"github.com/weibo/weibo/internal/rdb/command"
)

const (
	// maxScanRestarts ends a scan whose address alternates between servers.
	maxScanRestarts = 10

	// orderSampleSize is the number of leading elements that identify a scan order.
	orderSampleSize = 50

	collectionPageSize = "250"
)

// ScanSetIDs calls visit with each non-empty page of the IDs in the set at key. It may
// repeat an ID, but misses none that is in the set throughout, even across a failover.
func (c *Client) ScanSetIDs(ctx context.Context, key string, visit func([]int64) error) error {
	return c.ScanAcrossFailovers(ctx, "SSCAN", key, func(members command.Reply) error {
		ids, err := command.AppendIDs(make([]int64, 0, members.Len()), members)
		if err != nil || len(ids) == 0 {
			return err
		}
		return visit(ids)
	})
}

// ScanAcrossFailovers is [Client.ScanCollection] with the guarantee of [Client.ScanSetIDs].
func (c *Client) ScanAcrossFailovers(ctx context.Context, commandName, key string, visit func(command.Reply) error) error {
	readPage := func(cursor string) (command.Reply, error) {
		scan := command.New(commandName, key, cursor, "COUNT", command.FormatInt(MaxPipelineCommands))
		if cursor == "0" {
			return c.Exec(ctx, scan) // the first page is its own sample
		}
		return c.Exec(ctx, scan, command.New(commandName, key, "0", "COUNT", command.FormatInt(orderSampleSize)))
	}
	return scanInStableOrder(readPage, visit)
}

// scanInStableOrder calls visit with each page of a scan. readPage returns a list whose
// first reply is the page at cursor, and whose last is the leading elements at that time.
//
// The scan order depends on a hash seed of the server process, so a cursor is invalid
// after a slot migration, a failover or a restart. The scan therefore restarts whenever
// the leading elements change. Unlike reading run_id, that needs no permission for INFO.
func scanInStableOrder(readPage func(cursor string) (command.Reply, error), visit func(command.Reply) error) error {
	var previousSample command.Reply
	for cursor, restartCount := "0", 0; ; {
		replies, err := readPage(cursor)
		if err != nil {
			return err
		}
		sample := replies.Last().At(1)
		if cursor != "0" && !hasSameScanOrder(previousSample, sample) {
			restartCount++
			if restartCount > maxScanRestarts {
				return fmt.Errorf("the scan order keeps changing after %d restarts: the address may lead to several servers", maxScanRestarts)
			}
			cursor = "0"
			continue
		}
		previousSample = sample
		cursor = replies.At(0).At(0).Text()
		if err := visit(replies.At(0).At(1)); err != nil || cursor == "0" {
			return err
		}
	}
}

// hasSameScanOrder reports whether a third of sample also leads previousSample. Writes
// between two pages replace a few of the leading elements, and another seed nearly all.
func hasSameScanOrder(previousSample, sample command.Reply) bool {
	isLeading := make(map[string]bool, orderSampleSize)
	for i := range min(previousSample.Len(), orderSampleSize) {
		isLeading[previousSample.At(i).Text()] = true
	}
	sharedCount := 0
	for i := range sample.Len() {
		if isLeading[sample.At(i).Text()] {
			sharedCount++
		}
	}
	return 3*sharedCount >= sample.Len()
}

// ScanCollection calls visit with each page of the collection at key, read with
// commandName, which is SSCAN, ZSCAN or HSCAN. Unlike [Client.ScanSetIDs], it may miss
// elements if the server is replaced during the scan.
func (c *Client) ScanCollection(ctx context.Context, commandName, key string, visit func(command.Reply) error) error {
	for cursor := "0"; ; {
		reply, err := c.ExecOne(ctx, command.New(commandName, key, cursor, "COUNT", collectionPageSize))
		if err != nil {
			return err
		}
		cursor = reply.At(0).Text()
		if err := visit(reply.At(1)); err != nil || cursor == "0" {
			return err
		}
	}
}

// ScanCollectionIDs is [Client.ScanCollection] for the members or fields that are IDs.
// It skips the others, and does not visit an empty page.
func (c *Client) ScanCollectionIDs(ctx context.Context, commandName, key string, visit func([]int64) error) error {
	stride := 2 // each member is followed by its score or value
	if commandName == "SSCAN" {
		stride = 1
	}
	return c.ScanCollection(ctx, commandName, key, func(page command.Reply) error {
		var ids []int64
		for i := 0; i < page.Len(); i += stride {
			if id, err := page.At(i).ParseInt(); err == nil {
				ids = append(ids, id)
			}
		}
		if len(ids) == 0 {
			return nil
		}
		return visit(ids)
	})
}
