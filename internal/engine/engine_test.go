package engine_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/redistest"
)

func ignoreProgress(int, int) {}

func TestNew_SendsNoCommand(t *testing.T) {
	db := redistest.StartMiniredis(t)
	client := engine.FromClient(db.NewClient()).Client
	commandCount := db.Miniredis.CommandCount()
	engine.New(client, engine.Config{Prefix: keys.Prefix(db.Prefix)})
	assert.Equal(t, commandCount, db.Miniredis.CommandCount())
}

func TestNew_AllowsOnlyRepairAndRebuildOnFormat1(t *testing.T) {
	db := redistest.StartMiniredis(t)
	db.Do("HSET", keys.Prefix(db.Prefix).IDGenerator(keys.Message), "id", 1, "time", 1)
	e := engine.FromClient(db.NewClient())

	_, err := e.Journal.Repair(t.Context())
	assert.ErrorIs(t, err, errs.ErrMigrationRequired)
	_, err = e.RepairJournal.Repair(t.Context())
	assert.NoError(t, err)
	_, err = e.Graph.Follow(t.Context(), 1, 2)
	assert.ErrorIs(t, err, errs.ErrMigrationRequired)

	redistest.NewResult(e.Rebuilder.Rebuild(t.Context(), ignoreProgress)).Must(t)
	assert.True(t, redistest.NewResult(e.Graph.Follow(t.Context(), 1, 2)).Must(t))
}

func TestNew_ReportsRepairButNotRebuildToObserver(t *testing.T) {
	var roundTripCount atomic.Int64
	observer := weibo.WithObserver(func(context.Context, weibo.RoundTrip) { roundTripCount.Add(1) })
	e := engine.FromClient(redistest.StartMiniredis(t).NewClient(observer))
	roundTripCount.Store(0)

	redistest.NewResult(e.Rebuilder.Rebuild(t.Context(), ignoreProgress)).Must(t)
	assert.Zero(t, roundTripCount.Load())
	redistest.NewResult(e.RepairJournal.Repair(t.Context())).Must(t)
	assert.Positive(t, roundTripCount.Load())
}

func TestNew_RegistersHandlerForEveryJournal(t *testing.T) {
	db := redistest.StartMiniredis(t)
	e := engine.FromClient(db.NewClient())
	for _, name := range []string{"signup", "follow", "like", "block", "message", "comment", "erase"} {
		db.Do("ZADD", e.Prefix.Journal(name, 0), 1, "1 2 1 0:token")
		recoveredCount, err := e.RepairJournal.Repair(t.Context())
		require.NoError(t, err, name)
		assert.Equal(t, 1, recoveredCount, name)
		assert.Empty(t, db.Keys("journal::*"), name)
	}
}
