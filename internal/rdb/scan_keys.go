package rdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/pipeline"
	"github.com/weibo/weibo/internal/rdb/topology"
)

var (
	errPrimaryReplaced = errors.New("a primary was replaced during the scan")
	errSlotsMigrated   = errors.New("the cluster was moving slots during the scan")
)

// ScanKeys calls visit with each non-empty page of the keys that match pattern, on every
// primary in turn. It may repeat a key, but misses none that exists throughout. It scans a
// server again if that restarts, and fails if a primary is replaced or a slot migrates.
func (c *Client) ScanKeys(ctx context.Context, pattern string, visit func(keys []string) error) error {
	before, err := c.takeSnapshot(ctx)
	if err != nil {
		return err
	}
	for _, primary := range before.Primaries {
		if err := c.scanNodeKeys(ctx, primary, pattern, visit); err != nil {
			return err
		}
	}
	after, err := c.takeSnapshot(ctx)
	switch {
	case err != nil:
		return err
	case !slices.Equal(before.Primaries, after.Primaries):
		return errPrimaryReplaced
	case before.SlotOwnership != after.SlotOwnership:
		return errSlotsMigrated
	}
	return nil
}

func (c *Client) scanNodeKeys(ctx context.Context, node *pipeline.Node, pattern string, visit func(keys []string) error) error {
	readPage := func(cursor string) (command.Reply, error) {
		replies, err := c.execChunk(ctx, node, []command.Command{
			command.New("SCAN", cursor, "MATCH", pattern, "COUNT", command.FormatInt(MaxPipelineCommands)),
			command.New("SCAN", "0", "COUNT", command.FormatInt(orderSampleSize)),
		})
		list := command.NewReply(replies)
		if errorReply := cmp.Or(list.At(0).Err(), list.At(1).Err()); errorReply != nil {
			err = fmt.Errorf("SCAN: %w", errorReply)
		}
		return list, err
	}
	return scanInStableOrder(readPage, func(page command.Reply) error {
		if page.Len() == 0 {
			return nil
		}
		keys := make([]string, page.Len())
		for i := range keys {
			keys[i] = page.At(i).Text()
		}
		return visit(keys)
	})
}

// takeSnapshot returns the current primaries, or errSlotsMigrated during a slot migration.
func (c *Client) takeSnapshot(ctx context.Context) (topology.Snapshot, error) {
	if c.isClosed.Load() {
		return topology.Snapshot{}, transportError{errs.ErrClosed}
	}
	if c.topology == nil {
		return topology.Snapshot{Primaries: c.listPrimaries()}, nil
	}
	snapshot, err := c.topology.TakeSnapshot(ctx)
	if err != nil {
		return snapshot, transportError{err}
	}
	if snapshot.IsMigrating {
		return snapshot, errSlotsMigrated
	}
	return snapshot, nil
}
