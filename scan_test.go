package weibo_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

// Each server process has its own scan order, so a cursor is invalid on another.
func TestGetAllFans_CompleteAfterSlotMigration(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 3})
	db.AddRangeToSet(db.Key("user::{1}::fans"), 10, 6000)
	interceptor := db.NewInterceptor()
	var migratedCount atomic.Int64
	for _, node := range db.Nodes {
		interceptor.RunAfterCommand(3, func() error {
			migratedCount.Add(int64(redistest.FinishMoves(db.StartMoves(node)...)))
			return nil
		})
		assert.Len(t, newResult(weibo.NewRelationShip(interceptor.Client).GetAllFans(ctx, 1)).Must(t), 6000-10)
	}
	assert.GreaterOrEqual(t, migratedCount.Load(), int64(2), "the set migrated to each node except its first owner")
}

// This is a failover as a client behind Sentinel sees it, or a restart.
func TestGetAllFans_CompleteAfterServerIsReplaced(t *testing.T) {
	t.Parallel()
	servers := []*redistest.DB{redistest.StartDedicated(t, redistest.Config{}), redistest.StartDedicated(t, redistest.Config{})}
	for _, size := range []int{1500, 6000} {
		for _, db := range servers {
			db.AddRangeToSet("weibo::user::{1}::fans", 10, 10+size)
		}
		for pageCount := range int32(7) {
			var dialCount atomic.Int32 // one for each page, as MaxIdle is 0
			c := newResult(weibo.NewClient(&redis.Pool{Dial: func() (redis.Conn, error) {
				if dialCount.Add(1) <= pageCount {
					return servers[0].Nodes[0].Dial()
				}
				return servers[1].Nodes[0].Dial()
			}})).Must(t)
			assert.Len(t, newResult(weibo.NewRelationShip(c).GetAllFans(ctx, 1)).Must(t), size, "replaced after %d pages", pageCount)
		}
	}
}

func TestGetAllFans_FailsAfterTooManyRestarts(t *testing.T) {
	t.Parallel()
	servers := []*redistest.DB{redistest.StartDedicated(t, redistest.Config{}), redistest.StartDedicated(t, redistest.Config{})}
	for _, db := range servers {
		db.AddRangeToSet("weibo::user::{1}::fans", 10, 3000)
	}
	var dialCount atomic.Int32
	c := newResult(weibo.NewClient(&redis.Pool{Dial: func() (redis.Conn, error) { return servers[dialCount.Add(1)%2].Nodes[0].Dial() }})).Must(t)
	assert.ErrorContains(t, redistest.RunWithTimeout(time.Minute, func(ctx context.Context) error {
		return newResult(weibo.NewRelationShip(c).GetAllFans(ctx, 1)).Err
	}), "keeps changing")
}

func TestGetAllFans_GrowingSetTakesBoundedCommands(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		const first, size = 100_000, 8000 // eight pages, and its hash table soon doubles
		key, end := db.Key("user::{1}::fans"), first+size
		db.AddRangeToSet(key, first, end)
		interceptor := db.NewInterceptor()
		var addedCount atomic.Int32
		interceptor.SetHook(func(_ []string, forward func() error) error {
			newEnd := end + int(addedCount.Add(20))
			if newEnd-20 > end+2000 {
				return redistest.ErrDisconnected
			}
			db.AddRangeToSet(key, newEnd-20, newEnd)
			return forward()
		})
		fans := newResult(weibo.NewRelationShip(interceptor.Client).GetAllFans(ctx, 1)).Must(t)
		assert.Equal(t, weibo.UserID(first+size-1), fans[size-1])
	})
}
