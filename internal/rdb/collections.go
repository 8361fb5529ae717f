package rdb

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/rdb/command"
)

// ReadSetIDs returns the IDs in the set at key, in ascending order.
func ReadSetIDs[T ~int64](ctx context.Context, c *Client, key string) ([]T, error) {
	allIDs := []T{}
	err := c.ScanAcrossFailovers(ctx, "SSCAN", key, func(members command.Reply) (err error) {
		allIDs, err = command.AppendIDs(slices.Grow(allIDs, members.Len()), members)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(allIDs)
	return slices.Compact(allIDs), nil
}

// IntersectSetIDs returns the IDs that are in both sets, in ascending order, in time
// proportional to the smaller set. A cluster would reject SINTER across slots, and on
// two large sets SINTER would block the server.
func IntersectSetIDs[T ~int64](ctx context.Context, c *Client, keyA, keyB string) ([]T, error) {
	sizes, err := c.Exec(ctx, command.New("SCARD", keyA), command.New("SCARD", keyB))
	if err != nil {
		return nil, err
	}
	smallerKey, largerKey := keyA, keyB
	if sizes.At(0).Int() > sizes.At(1).Int() {
		smallerKey, largerKey = keyB, keyA
	}
	commonIDs := []T{}
	batch := c.NewBatch()
	err = c.ScanSetIDs(ctx, smallerKey, func(ids []int64) error {
		batch.QueueMembership(largerKey, ids, func(i int) { commonIDs = append(commonIDs, T(ids[i])) })
		return batch.Flush(ctx)
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(commonIDs)
	return slices.Compact(commonIDs), nil
}

// DeleteKeys deletes keys from any slots with DEL, so their values must be small.
func (c *Client) DeleteKeys(ctx context.Context, keys []string) error {
	cmds := make([]command.Command, len(keys))
	for i, key := range keys {
		cmds[i] = command.New("DEL", key)
	}
	_, err := c.Exec(ctx, cmds...)
	return err
}
