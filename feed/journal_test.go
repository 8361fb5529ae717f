package feed_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestRepair_ReturnsRecoveredCount(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s := newSeededFixture(t, db)
		s.fixture = s.withNewClient()
		require.Zero(t, newResult(s.Repair(ctx)).Must(t))
		s.runSteps(interrupt(stepPost))
		require.Equal(t, 1, newResult(s.Repair(ctx)).Must(t))
		s.db.ExpireJournalEntries()
		require.Equal(t, 1, newResult(s.Repair(ctx)).Must(t))
		require.Zero(t, newResult(s.Repair(ctx)).Must(t))
	})
}

func TestRepair_FindsEntryWhoseRankRisesDuringRead(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s := newFixture(t, db)
		s.followUsers(mei, lin)
		require.ErrorIs(t, newResult(s.withClient(newCrashingClient(db)).Post(ctx, lin, "interrupted")).Err, redistest.ErrDisconnected)
		require.Len(t, db.Keys("journal::message"), 1)
		journalKey, interceptor := db.Key("journal::message"), db.NewInterceptor()
		var addOnce sync.Once
		interceptor.SetHook(func(command []string, forward func() error) error {
			if slices.Contains(command, journalKey) && command[0] != "ZCARD" {
				addOnce.Do(func() { db.Do("ZADD", journalKey, 1, "an entry with a lower score") })
			}
			return forward()
		})
		assert.Equal(t, 1, newResult(s.withClient(interceptor.Client).Repair(ctx)).Must(t))
	})
}

func TestFollow_SlowWriteRenewsLease(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartDedicated(t, redistest.Config{Shards: 3}))
	interceptor := fx.db.NewInterceptor()
	var delayOnce sync.Once
	var wasDelayed atomic.Bool
	interceptor.SetHook(func(command []string, forward func() error) error {
		if slices.Contains(command, fx.inboxKey(mei)) {
			// The first command of the write is delayed past the lease, as it can be during a slot migration.
			delayOnce.Do(func() {
				wasDelayed.Store(true)
				fx.db.ExpireJournalEntries()
				journalKey := fx.db.Keys("journal::follow*")[0]
				expiredEntries := fx.db.Strings("ZRANGE", journalKey, 0, -1, "WITHSCORES")
				assert.NoError(t, redistest.WaitUntil("the lease to be renewed", func() bool {
					return !slices.Equal(expiredEntries, fx.db.Strings("ZRANGE", journalKey, 0, -1, "WITHSCORES"))
				}))
				fx.followUsers(kai, zoe)
				newResult(fx.Repair(ctx)).Must(t)
			})
		} else if command[0] == "SISMEMBER" || slices.Contains(command, fx.db.Key("user::{%d}::fans", lin)) && fx.db.Int("EXISTS", fx.db.Key("user::{%d}::following", mei)) == 1 {
			return redistest.ErrDisconnected
		}
		return forward()
	})
	require.ErrorIs(t, newResult(fx.withClient(interceptor.Client).Follow(ctx, mei, lin)).Err, redistest.ErrDisconnected)
	require.True(t, wasDelayed.Load(), "Follow sent no command with Mei's inbox key")
	assert.Empty(t, fx.db.Strings("SMEMBERS", fx.db.Key("user::{%d}::fans", lin)))
	assert.Positive(t, newResult(fx.Repair(ctx)).Must(t))
	assert.Equal(t, []string{fmt.Sprint(mei)}, fx.db.Strings("SMEMBERS", fx.db.Key("user::{%d}::fans", lin)))
}

func TestPost_DoesNotWaitForLeaseRenewalOnFrozenServer(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		const readTimeout = 4 * time.Second // the first renewal starts before it expires
		var freezer redistest.Freezer
		var dialCount atomic.Int32
		var shouldFreeze atomic.Bool
		c := db.NewClient(weibo.WithDialOptions(redis.DialReadTimeout(readTimeout),
			redis.DialContextFunc(func(ctx context.Context, network, addr string) (net.Conn, error) {
				dialCount.Add(1)
				return freezer.Dial(ctx, network, addr)
			})), weibo.WithObserver(func(context.Context, weibo.RoundTrip) {
			if shouldFreeze.Swap(false) {
				freezer.Freeze(db.Nodes[0])
			}
		}))
		fx := fixture{t: t, db: db}.withClient(c)
		fx.postMessages(lin, 1)
		dialCountBefore, start := dialCount.Load(), time.Now()
		shouldFreeze.Store(true) // takes effect after the round trip that allocates the ID
		require.ErrorIs(t, newResult(fx.Post(ctx, lin, "hello")).Err, os.ErrDeadlineExceeded)
		assert.Greater(t, dialCount.Load(), dialCountBefore, "the lease renewal must have opened a connection")
		assert.Equal(t, readTimeout, time.Since(start))
	})
}

func TestRepair_ContinuesPastCorruptRecord(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		ids, crashing := fx.postMessages(lin, 1), fx.withClient(newCrashingClient(fx.db))
		for range 10 {
			require.ErrorIs(t, newResult(crashing.Post(ctx, lin, "interrupted")).Err, redistest.ErrDisconnected)
		}
		corrupt := getStoredIDs[weibo.MessageID](fx, "message", "")[5]
		fx.db.Do("HSET", fx.db.Key("message::{%d}", corrupt), "time", "corrupt")
		recoveredCount, err := fx.Repair(ctx)
		assert.ErrorContains(t, err, fmt.Sprintf("message %d is corrupt", corrupt))
		assert.Equal(t, 9, recoveredCount)
		assert.Subset(t, fx.readPersonalIDs(lin, 20), append(ids, getStoredIDs[weibo.MessageID](fx, "message", "")[:5]...))
	})
}

func TestRepair_FindsEveryEntryInChangingJournal(t *testing.T) {
	t.Parallel()
	skipUnlessExhaustive(t)
	forEachBackend(t, func(t *testing.T, fx fixture) {
		const interruptedCount, recentScore = 1200, int64(1 << 45)
		journalKey, fans := fx.db.Key("journal::follow"), fx.db.Key("user::{%d}::fans", lin)
		fx.db.AddRangeToSet(fans, 100, 100+interruptedCount) // the index entries that interrupted unfollows left
		var journalEntries, live []any
		for i := range interruptedCount {
			journalEntries = append(journalEntries, recentScore+int64(i), fmt.Sprintf("%d %d 0 0:dead", 100+i, lin))
		}
		round := 0
		replaceLiveEntries := func() { // completes every live write, and starts as many new ones
			fx.db.Do("ZREM", journalKey, append(live, "none")...)
			live = nil
			var started []any
			for i := range interruptedCount {
				live = append(live, fmt.Sprintf("8 9 0 0:%d-%d", round, i))
				started = append(started, recentScore+int64(round*interruptedCount+i), live[i])
			}
			fx.db.Do("ZADD", journalKey, started...)
			round++
		}
		fx.db.Do("ZADD", journalKey, journalEntries...)
		replaceLiveEntries()
		interceptor := fx.db.NewInterceptor()
		interceptor.SetHook(func(command []string, forward func() error) error {
			if command[1] == journalKey && command[0] != "ZREM" {
				if round > 20 {
					return redistest.ErrDisconnected
				}
				defer replaceLiveEntries()
			}
			return forward()
		})
		newResult(fx.withClient(interceptor.Client).Repair(ctx)).Must(t)
		assert.Greater(t, round, 1, "the journal must change while Repair reads it")
		assert.Zero(t, fx.db.Int("SCARD", fans))
	})
}

// recoveryBudget is the number of inbox pushes or index removals after which the recovery that a call
// triggers starts no further batch.
const recoveryBudget = 1000

// recoveryWaitTimeout is how long a call waits for the recovery that it triggers.
const recoveryWaitTimeout = 200 * time.Millisecond

func TestRecovery_BudgetLimitsWorkOnBacklog(t *testing.T) {
	t.Parallel()
	forEachRealServer(t, func(t *testing.T, fx fixture) {
		const fans = 100
		backlog := selectByMode(30, 200)
		fx.followUsers(mei, lin)
		fx.addSyntheticFollowers(lin, fans)
		fx.readHomeIDs(mei, 10)
		fx = fx.withNewClient()
		crashing := fx.withClient(newCrashingClient(fx.db))
		for range backlog {
			require.ErrorIs(t, newResult(crashing.Post(ctx, lin, "interrupted")).Err, redistest.ErrDisconnected)
		}
		fx.db.ExpireJournalEntries()

		var commandCount atomic.Int64
		fx.runOnFakeClock(func(_ *testing.T, fx fixture) {
			interceptor := fx.db.NewInterceptor()
			interceptor.SetHook(func(_ []string, forward func() error) error { commandCount.Add(1); return forward() })
			fx.withClient(interceptor.Client).postMessages(zoe, 1)
			synctest.Wait()
		})
		remainingCount := fx.db.Int("ZCARD", fx.db.Key("journal::message"))
		assert.Less(t, commandCount.Load(), int64(recoveryBudget+fans))
		assert.Less(t, remainingCount, backlog)
		assert.Greater(t, remainingCount, backlog-recoveryBudget/fans)

		fx.recoverByWriting()
		assert.Len(t, fx.readHomeIDs(mei, 100), backlog)
		fx.audit(zoe)
	})
}

func TestRecovery_CompletesLargeDeleteAcrossBudgets(t *testing.T) {
	t.Parallel()
	forEachRealServer(t, func(t *testing.T, fx fixture) {
		const likes, batchSize = 2500, 250
		id := fx.postMessages(lin, 1)[0]
		var order []any
		for user := firstSyntheticID; user < firstSyntheticID+likes; user++ {
			order = append(order, user, user)
			if user%100 == 0 {
				newResult(fx.Like(ctx, weibo.UserID(user), id)).Must(t) // the other likes have no secondary index entry, to save time
			}
		}
		likeOrderKey, journalKey := fx.db.Key("message::{%d}::like_order", id), fx.db.Key("journal::message")
		fx.db.AddRangeToSet(fx.db.Key("message::{%d}::likes", id), firstSyntheticID, firstSyntheticID+likes)
		fx.db.Do("ZADD", likeOrderKey, order...)
		require.ErrorIs(t, fx.withClient(newCrashingClient(fx.db)).DeleteMessage(ctx, lin, id), redistest.ErrDisconnected)
		fx.db.ExpireJournalEntries()

		for remainingCount := likes; remainingCount > 0; {
			fx.withClient(fx.db.NewClient()).postMessages(zoe, 1)
			// A recovery that exhausts its budget resets the score of its journal entry to 0.
			require.NoError(t, redistest.WaitUntil("the recovery to exhaust its budget", func() bool {
				return fx.db.Int("ZCOUNT", journalKey, 1, "+inf") == 0 && fx.db.Int("ZCOUNT", likeOrderKey, 0, "+inf") < remainingCount
			}))
			currentCount := fx.db.Int("ZCOUNT", likeOrderKey, 0, "+inf")
			require.LessOrEqual(t, remainingCount-currentCount, recoveryBudget+batchSize)
			remainingCount = currentCount
		}
		fx.recoverByWriting()
		assert.Empty(t, fx.db.Keys("user::*::liked"))
		fx.audit(zoe)
	})
}

func TestFollow_NotDelayedByUnrelatedFrozenShard(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartDedicated(t, redistest.Config{Shards: 3}))
	frozen := fx.db.Nodes[2]
	var healthy, unhealthy []weibo.UserID
	for user := lin; len(healthy) < 12 || len(unhealthy) < 6; user++ {
		if fx.findNode(fx.inboxKey(user)) == frozen {
			unhealthy = append(unhealthy, user)
		} else {
			healthy = append(healthy, user)
		}
	}
	// The healthy shards get expired journal entries whose recovery needs the frozen shard.
	crashing := fx.withClient(newCrashingClient(fx.db))
	for i, target := range unhealthy {
		require.ErrorIs(t, newResult(crashing.Follow(ctx, healthy[i%len(healthy)], target)).Err, redistest.ErrDisconnected)
	}

	fx.db.RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		f := feed.New(db.NewClient(weibo.WithDialOptions(freezer.GetDialOption())))
		// A client's first call checks the stored format, on any shard. This one triggers no recovery.
		newResult(f.Profiles(ctx, 0, healthy)).Must(t)
		db.ExpireJournalEntries()
		freezer.Freeze(frozen)

		start := time.Now()
		for i, fan := range healthy[:12] {
			for _, target := range healthy[:i] {
				require.True(t, newResult(f.Follow(ctx, fan, target)).Must(t))
			}
		}
		assert.Positive(t, time.Since(start), "a recovery must have needed the frozen shard")
		assert.LessOrEqual(t, time.Since(start), 2*recoveryWaitTimeout, "one wait for the follow journal, and one for the erase journal")
	})
}

func TestLike_AccessesOnlyShardsOfMessageAndUser(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		if db.Shards == 0 {
			t.Skip("runs on a cluster only")
		}
		fx, interceptor := newFixture(t, db), db.NewInterceptor()
		var mu sync.Mutex
		accessedKeys := map[string]bool{}
		interceptor.SetHook(func(command []string, forward func() error) error {
			mu.Lock()
			defer mu.Unlock()
			for _, arg := range command {
				if strings.HasPrefix(arg, db.Key("")) && !isJournalProbe(command) {
					accessedKeys[arg] = true
				}
			}
			return forward()
		})
		for i, id := range fx.postMessages(lin, 12) {
			user := lin + weibo.UserID(i)
			require.True(t, newResult(fx.withClient(interceptor.Client).Like(ctx, user, id)).Must(t))
			require.NoError(t, weibo.NewLikeMessage(interceptor.Client, id).Undo(ctx, user))
			mu.Lock()
			keys := slices.Collect(maps.Keys(accessedKeys))
			clear(accessedKeys)
			mu.Unlock()
			require.NotEmpty(t, keys)
			for _, key := range keys {
				if !strings.Contains(key, fmt.Sprintf("user::{%d}", user)) {
					require.Same(t, fx.findNode(db.Key("message::{%d}", id)), fx.findNode(key), "the shard of %s", key)
				}
			}
		}
	})
}
