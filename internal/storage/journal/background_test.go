package journal

import (
	"context"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/storage/eventlog"
)

func TestRecoverExpired_RecoversOnlyExpiredEntriesWithinBudget(t *testing.T) {
	server, now := miniredis.RunT(t), time.Unix(1_800_000_000, 0)
	server.SetTime(now)
	client, err := rdb.Open(t.Context(), "redis://"+server.Addr(), rdb.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	j := New(client, "p", nil, nil)
	kind := &Kind{Name: "test", PartitionCount: 1, Decode: func(stored StoredIntent, _ int64) Intent { return numericIntent(stored) }}
	var recoveredOffsets []int64
	RegisterHandler(j, kind, func(_ context.Context, _ Scope, intent numericIntent) (eventlog.Event, error) {
		recoveredOffsets = append(recoveredOffsets, intent[0])
		return eventlog.Event{}, nil
	})
	partitionKeys := j.getPartitionKeys(kind)
	for _, offsetMillis := range []int64{-20_000, -9000, -8999, 0, 8999, 9000} {
		_, err := server.ZAdd(partitionKeys[0], float64(now.UnixMilli()+offsetMillis), formatEntry(numericIntent{offsetMillis}, false))
		require.NoError(t, err)
	}
	recoverWithBudget := func(budget int) []int64 {
		recoveredOffsets = nil
		require.NoError(t, j.recoverExpired(t.Context(), Scope{remainingBudget: &budget}, j.getRegistration(kind), partitionKeys))
		return recoveredOffsets
	}
	assert.Equal(t, []int64{-20_000}, recoverWithBudget(entryCost))
	assert.Equal(t, []int64{-9000, 9000}, recoverWithBudget(recoveryBudget))
}
