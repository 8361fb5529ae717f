package idgen_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/idgen"
)

const prefix keys.Prefix = "p"

var baseTime = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type fixture struct {
	t         *testing.T
	server    *miniredis.Miniredis
	client    *rdb.Client
	generator *idgen.Generator
}

func newFixture(t *testing.T) *fixture {
	db := redistest.StartMiniredis(t)
	client := redistest.NewResult(rdb.Open(t.Context(), db.URL(), rdb.Config{})).Must(t)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	db.Miniredis.SetTime(baseTime)
	return &fixture{t: t, server: db.Miniredis, client: client, generator: idgen.New(prefix)}
}

func (f *fixture) allocateID(requestedTime *time.Time) redistest.Result[idgen.Allocation] {
	return redistest.NewResult(f.generator.AllocateID(f.t.Context(), f.client.NewBatch(), keys.Message, requestedTime))
}

func TestAllocateID_IncreasesAcrossClockChangesAndStateLoss(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 1))
	previous := f.allocateID(nil).Must(t)
	require.Equal(t, idgen.Allocation{ID: baseTime.UnixMicro(), Time: baseTime.UnixMicro()}, previous)
	now := baseTime
	for step := range 150 {
		maxChange := []time.Duration{1, time.Second, 48 * time.Hour}[random.IntN(3)]
		now = now.Add(time.Duration(random.Int64N(int64(2*maxChange))) - maxChange)
		f.server.SetTime(now)
		switch random.IntN(5) {
		case 0: // a failover loses the server's state
			f.server.FlushAll()
		case 1: // a restart loses the client's state
			f.generator = idgen.New(prefix)
		}
		allocation := f.allocateID(nil).Must(t)
		require.Greater(t, allocation.ID, previous.ID, "step %d", step)
		require.WithinRange(t, time.UnixMicro(allocation.Time), now.Truncate(time.Microsecond), now.Add(time.Second+time.Microsecond), "step %d", step)
		require.False(t, idgen.IsBackdated(allocation.ID, allocation.Time), "step %d", step)
		previous = allocation
	}
}

func TestAllocateID_AcceptsOnlyRequestedTimeUpToServerTime(t *testing.T) {
	f := newFixture(t)
	pastTime, futureTime := baseTime.Add(-time.Hour), baseTime.Add(time.Microsecond)
	assert.ErrorIs(t, f.allocateID(&futureTime).Err, errs.ErrInvalid)
	assert.Empty(t, f.server.Keys())

	allocation := f.allocateID(&pastTime).Must(t)
	assert.Equal(t, idgen.Allocation{ID: baseTime.UnixMicro(), Time: pastTime.UnixMicro()}, allocation)
	assert.True(t, idgen.IsBackdated(allocation.ID, allocation.Time))
	assert.NoError(t, f.allocateID(&baseTime).Err)
}

func TestAllocateID_StaysWithinIDRange(t *testing.T) {
	f := newFixture(t)
	f.server.SetTime(baseTime.AddDate(200, 0, 0))
	assert.ErrorContains(t, f.allocateID(nil).Err, "above the maximum 8000000000000000")
	assert.Empty(t, f.server.Keys())

	f.server.SetTime(time.Unix(1000, 0))
	allocation := f.allocateID(nil).Must(t)
	assert.Greater(t, allocation.ID, idgen.MinID)
	assert.EqualValues(t, 1_000_000_000, allocation.Time)
}

func TestRequireMigrated_FailsUntilMarkMigratedAndThenCachesResult(t *testing.T) {
	f := newFixture(t)
	f.server.HSet(prefix.IDGenerator(keys.Comment), "id", "9", "time", "1")
	assert.ErrorIs(t, f.generator.RequireMigrated(t.Context(), f.client), errs.ErrMigrationRequired)
	assert.EqualValues(t, 1, redistest.NewResult(f.generator.MarkMigrated(t.Context(), f.client)).Must(t))
	require.NoError(t, f.generator.RequireMigrated(t.Context(), f.client))

	commandCount := f.server.CommandCount()
	require.NoError(t, f.generator.RequireMigrated(t.Context(), f.client))
	assert.Equal(t, commandCount, f.server.CommandCount())
}
