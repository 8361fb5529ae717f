package rdb_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
)

func makeIDRange(first, end int64) (ids []int64) {
	for id := first; id < end; id++ {
		ids = append(ids, id)
	}
	return ids
}

func TestBatch_HandlerQueuesForNextRoundTrip(t *testing.T) {
	t.Parallel()
	var commandCounts []int
	batch := openClient(t, redistest.StartMiniredis(t).URL(), func(_ context.Context, roundTrip rdb.RoundTrip) {
		commandCounts = append(commandCounts, roundTrip.Commands)
	}).NewBatch()
	batch.QueueStrings(nil, nil)
	batch.QueueMembership("set", nil, nil)
	assert.False(t, batch.HasPending())

	var count int
	var exists bool
	var value command.Reply
	batch.Queue(command.New("SET", "key", "6"), nil)
	batch.Queue(command.New("GET", "other"), func(command.Reply) error {
		batch.QueueInt(command.New("INCR", "key"), &count)
		batch.QueueBool(command.New("EXISTS", "key"), &exists)
		batch.QueueReply(command.New("GET", "key"), &value)
		return nil
	})
	require.NoError(t, batch.Flush(t.Context()))
	assert.Equal(t, []int{2, 3}, commandCounts)
	assert.Equal(t, 7, count)
	assert.True(t, exists)
	assert.Equal(t, "7", value.Text())

	errHandler := errors.New("handler failed")
	batch.QueueStrings([]string{"key"}, func(int, command.Reply) error { return errHandler })
	batch.QueueInt(command.New("INCR", "key"), &count)
	assert.ErrorIs(t, batch.Flush(t.Context()), errHandler)
	assert.Equal(t, 7, count, "later handlers do not run")
}

func TestBatch_ChunkedCommandsReportOriginalIndexes(t *testing.T) {
	forEachClient(t, func(t *testing.T, db *redistest.DB, client *rdb.Client) {
		const count = rdb.MaxPipelineCommands + 3
		batch, handledCount := client.NewBatch(), 0
		batch.QueueStrings(storeKeys(t, db, client, count), func(i int, value command.Reply) error {
			handledCount++
			assert.Equal(t, fmt.Sprint(i), value.Text())
			return nil
		})
		db.AddRangeToSet(db.Key("set"), 998, 1002)
		var memberIndexes []int
		batch.QueueMembership(db.Key("set"), makeIDRange(0, count), func(i int) { memberIndexes = append(memberIndexes, i) })
		require.NoError(t, batch.ExecPending(t.Context()))
		assert.Equal(t, count, handledCount)
		assert.Equal(t, []int{998, 999, 1000, 1001}, memberIndexes)
	})
}

func TestReadSetIDs_AndIntersectSetIDs_ReturnAscendingIDs(t *testing.T) {
	forEachClient(t, func(t *testing.T, db *redistest.DB, client *rdb.Client) {
		a, b := db.Key("a"), db.Key("b")
		db.AddRangeToSet(a, 1, 2500)
		db.AddRangeToSet(b, 1200, 2600)
		assert.Equal(t, makeIDRange(1, 2500), newResult(rdb.ReadSetIDs[int64](t.Context(), client, a)).Must(t))
		assert.Equal(t, makeIDRange(1200, 2500), newResult(rdb.IntersectSetIDs[int64](t.Context(), client, a, b)).Must(t))

		require.NoError(t, client.DeleteKeys(t.Context(), []string{a, b}))
		assert.Empty(t, db.Keys("*"))
		assert.Equal(t, []int64{}, newResult(rdb.ReadSetIDs[int64](t.Context(), client, a)).Must(t))
	})
}

func TestScanCollectionIDs_SkipsScoresAndOtherMembers(t *testing.T) {
	forEachClient(t, func(t *testing.T, db *redistest.DB, client *rdb.Client) {
		db.Do("ZADD", db.Key("ZSCAN"), 7, 1, 8, "last", 9, 2)
		db.Do("SADD", db.Key("SSCAN"), 1, "last", 2)
		for _, commandName := range []string{"ZSCAN", "SSCAN"} {
			var actual []int64
			require.NoError(t, client.ScanCollectionIDs(t.Context(), commandName, db.Key("%s", commandName), func(ids []int64) error {
				actual = append(actual, ids...)
				return nil
			}))
			assert.ElementsMatch(t, []int64{1, 2}, actual)
		}
	})
}
