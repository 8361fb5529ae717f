package feed_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// recordCommands returns the commands that call sends. It omits script loads, lease renewals and recovery
// probes, which depend on timing.
func (fx fixture) recordCommands(call func(fixture)) [][]string {
	var commands [][]string
	var mu sync.Mutex
	interceptor := fx.db.NewInterceptor()
	interceptor.SetHook(func(command []string, forward func() error) error {
		mu.Lock()
		defer mu.Unlock()
		isLeaseRenewal := command[0] == "EVALSHA" && command[2] == "1" && strings.Contains(command[3], "::journal::")
		if command[0] != "EVAL" && !isLeaseRenewal && !isFormatProbe(command) {
			commands = append(commands, command)
		}
		return forward()
	})
	call(fx.withClient(interceptor.Client))
	mu.Lock()
	defer mu.Unlock()
	return slices.Clone(commands)
}

func TestPost_CommandCountBoundedByPushLimit(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.db.SkipMiniredisInQuickRun()
		post := func(fx fixture) { fx.postMessages(lin, 1) }
		baselineCount := len(fx.recordCommands(post))
		fx.exceedPushLimit(lin)
		fx.db.Do("SREM", fx.db.Key("user::{%d}::fans", lin), firstSyntheticID)
		fx.db.Do("ZREM", fx.db.Key("user::{%d}::fan_order", lin), firstSyntheticID)
		pushCount := len(fx.recordCommands(post)) - baselineCount
		assert.Equal(t, pushLimit, pushCount)
		fx.followUsers(mei, lin)
		post(fx) // switches Lin to pull mode
		assert.Len(t, fx.recordCommands(post), baselineCount+1, "a post to no fans, and one append to the pull log")
		fx.audit(mei)
	})
}

func TestPost_CreatesNoInboxForInactiveReader(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	fx.followUsers(mei, lin)
	fx.followUsers(kai, lin)
	fx.readHomeIDs(kai, 10)
	for range 3 {
		fx.postMessages(lin, 10)
		require.Equal(t, []string{fx.inboxKey(kai)}, fx.db.Keys("*::home"))
		fx.db.Miniredis.FastForward(24*time.Hour + time.Second)
	}
	last := fx.postMessages(lin, 1)[0]
	assert.Empty(t, fx.db.Keys("*::home"))
	assert.Len(t, fx.db.Keys("*::view"), 21, "cached messages after those of the first day have expired")
	fx.db.Miniredis.FastForward(3*24*time.Hour - time.Second)
	assert.Equal(t, []string{fx.db.Key("message::{%d}::view", last)}, fx.db.Keys("*::view"))
}

// The worst case has the longest IDs, widely spaced timestamps, a fully backfilled snapshot, the maximum
// number of events, and numbers of pull-mode authors both below and above what an inbox tracks.
func TestHome_InboxStaysUnder16KiB(t *testing.T) {
	t.Parallel()
	runOnStandaloneServer(t, func(t *testing.T, fx fixture) {
		const author weibo.UserID = math.MaxInt64
		importCount := 0
		post := func() {
			importCount++
			newResult(fx.Post(ctx, author, "old", feed.At(time.Unix(int64(importCount)*1_000_000, 0)))).Must(t)
		}
		for range 400 {
			post()
		}
		maxBytes, pullModeCount := 0, 0
		for _, target := range []int{0, 300, 1000} {
			for ; pullModeCount < target; pullModeCount++ {
				pullModeAuthor := author - weibo.UserID(pullModeCount+1)<<52
				fx.db.Do("SET", fx.outboxKey(pullModeAuthor), "1 1000000 ")
				fx.followUsers(mei, pullModeAuthor)
			}
			fx.followUsers(mei, author)
			require.Len(t, fx.readHomeIDs(mei, 100), importCount)
			for length := 0; fx.db.Int("LLEN", fx.inboxKey(mei)) > length; { // until the inbox is trimmed or deleted
				length = fx.db.Int("LLEN", fx.inboxKey(mei))
				require.Less(t, length, 1000)
				maxBytes = max(maxBytes, fx.db.Int("MEMORY", "USAGE", fx.inboxKey(mei), "SAMPLES", 0))
				post()
			}
		}
		assert.Less(t, maxBytes, 16<<10)
		assert.Greater(t, maxBytes, 12<<10, "the test must approach the limit")
	})
}

func TestDeleteMessage_DeletesDependentsInBatches(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.skipOnMiniredis()
		id := fx.postMessages(lin, 1)[0]
		for user := range weibo.UserID(300) {
			newResult(fx.Like(ctx, 1+user, id)).Must(t)
			newResult(fx.AddComment(ctx, mei, id, "hi")).Must(t)
		}
		for _, command := range fx.recordCommands(func(fx fixture) { require.NoError(t, fx.DeleteMessage(ctx, lin, id)) }) {
			require.Less(t, len(command), 300)
		}
		remainingKeys := slices.DeleteFunc(fx.db.Keys("*"), func(key string) bool { // an empty index keeps its last score
			return strings.HasSuffix(key, "::liked_order") && fx.db.Int("ZCOUNT", key, 0, "+inf") == 0
		})
		assert.Equal(t, []string{fx.db.Key("clock::comment"), fx.db.Key("clock::message")}, remainingKeys)
	})
}

func TestHome_WarmPageReadsNoPersonalTimeline(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for author := weibo.UserID(10); author < 10+weibo.UserID(fx.scaleForBackend(100)); author++ {
			fx.followUsers(mei, author)
			fx.postMessages(author, 1)
		}
		for range fx.scaleForBackend(5) {
			fx.readHomeIDs(mei, 20)
			fx.postMessages(10, 30)
			for _, command := range fx.recordCommands(func(fx fixture) { newResult(fx.Home(ctx, mei, "", 20)).Must(t) }) {
				require.NotContains(t, strings.Join(command, " "), "personal_timeline") // also matches outbox keys
			}
			require.Equal(t, 2, fx.db.Int("LLEN", fx.inboxKey(mei)), "inbox length after compaction")
		}
	})
}

func TestHome_CommandCountIndependentOfUnfollowedAuthorBroadcasts(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.skipOnMiniredis()
		fx.followUsers(mei, kai)
		expected := fx.postMessages(kai, 3)
		for range 500 {
			m := newResult(fx.Post(ctx, lin, "not followed")).Must(t)
			require.NoError(t, weibo.NewTimeline(fx.client).Broadcast(ctx, m.ID, m.Time, mei))
		}
		assert.Less(t, len(fx.recordCommands(func(fx fixture) { assert.Equal(t, expected, fx.readHomeIDs(mei, 10)) })), 200) // a cluster needs a GET for each of up to 128 recent messages
	})
}

func TestPost_SwitchToPullModeScansOnceDespiteCancellation(t *testing.T) {
	t.Parallel()
	forEachBackendOnFakeClock(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		fx.readHomeIDs(mei, 10)
		fx.exceedPushLimit(lin)
		var scanCount atomic.Int32
		interceptor, callersCanceled := fx.db.NewInterceptor(), make(chan struct{})
		firstCtx, cancelFirst := context.WithCancel(ctx)
		defer cancelFirst()
		interceptor.SetHook(func(command []string, forward func() error) error {
			if command[0] == "SSCAN" && command[2] == "0" && command[4] == "1000" {
				scanCount.Add(1)
				cancelFirst()
				<-callersCanceled
			}
			return forward()
		})
		assert.ErrorIs(t, newResult(fx.withClient(interceptor.Client).Post(firstCtx, lin, "hello")).Err, context.Canceled)
		for range 2 {
			timeoutCtx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			assert.ErrorIs(t, newResult(fx.withClient(interceptor.Client).Post(timeoutCtx, lin, "hello")).Err, context.DeadlineExceeded)
			cancel()
		}
		close(callersCanceled)
		synctest.Wait()
		assert.Equal(t, []string{"notified"}, fx.db.Strings("MGET", fx.db.Key("user::{%d}::large", lin)))
		assert.Equal(t, int32(1), scanCount.Load())
		assert.NotEmpty(t, fx.readHomeIDs(mei, 10))
	})
}
