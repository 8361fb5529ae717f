package feed_test

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// countReceivedBytes returns the size of the replies to call. It omits health checks and recovery
// probes, which depend on timing.
func (fx fixture) countReceivedBytes(call func(fixture)) int {
	var total atomic.Int64
	interceptor := fx.db.NewInterceptor()
	interceptor.OnReply = func(command []string, byteCount int) {
		if !isJournalProbe(command) {
			total.Add(int64(byteCount))
		}
	}
	call(fx.withClient(interceptor.Client))
	return int(total.Load())
}

var changeCountPattern = regexp.MustCompile(`rdb_changes_since_last_save:\d+`)

// getChangeCount returns the server's write counter.
func (fx fixture) getChangeCount() string {
	count := changeCountPattern.FindString(newResult(redis.String(fx.db.DoOnAllNodes("INFO", "persistence")[0], nil)).Must(fx.t))
	require.NotEmpty(fx.t, count)
	return count
}

func TestLists_ReadsWriteOnlyOneInbox(t *testing.T) {
	t.Parallel()
	s := newSeededFixture(t, redistest.StartDedicated(t, redistest.Config{}))
	s.postMessages(lin, 200)
	popular := newResult(s.Post(ctx, lin, strings.Repeat("x", 60_000))).Must(t).ID
	newResult(s.Repost(ctx, lin, "", popular)).Must(t)
	for _, cacheKey := range s.db.Keys("*::view")[:100] {
		s.db.Do("DEL", cacheKey)
	}

	keys, before := s.db.Keys("*"), s.getChangeCount()
	require.Len(t, s.readPersonalIDs(lin, 20), 203)
	for _, name := range strings.Fields(readMethods) {
		if name != "Home" && name != "CountNewer" {
			require.NoError(t, s.callMethod(name, keepArguments))
		}
	}
	require.Equal(t, before, s.getChangeCount(), "write count after every read except Home")

	require.Len(t, s.readHomeIDs(kai, 20), 203)
	assert.ElementsMatch(t, append(keys, s.inboxKey(kai)), s.db.Keys("*"))
	assert.Positive(t, s.db.Int("TTL", s.inboxKey(kai)))
	for likes := 1; likes <= 3; likes++ {
		newResult(s.Like(ctx, weibo.UserID(likes), popular)).Must(t)
		before = s.getChangeCount()
		assert.Equal(t, likes, newResult(s.Home(ctx, kai, "", 20)).Must(t).Items[1].Likes)
		assert.Equal(t, likes, s.getEntry(0, popular).Likes)
		require.Len(t, s.readHomeIDs(kai, 20), 203)
		require.Equal(t, before, s.getChangeCount(), "write count after reading a message whose likes changed")
	}
}

func TestReposts_LoadsOriginalOnce(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		original, n := newResult(fx.Post(ctx, lin, strings.Repeat("x", 60_000))).Must(t), fx.scaleForBackend(200)
		for user := range weibo.UserID(n) {
			newResult(fx.Repost(ctx, 100+user, "", original.ID)).Must(t)
		}
		assert.Less(t, fx.countReceivedBytes(func(fx fixture) {
			page := newResult(fx.Reposts(ctx, mei, original.ID, "", 200)).Must(t)
			require.Len(t, page.Items, n)
			for _, e := range page.Items {
				require.Equal(t, original, e.Original.MessageInfo)
			}
		}), 2*len(original.Content))
	})
}

func TestLists_EmptyRefreshLoadsNoMessage(t *testing.T) {
	forEachList(t, func(t *testing.T, l listFixture) {
		l.addItems(l.scaleForBackend(10))
		newer, home := l.readPage("", 1).Newer, newResult(l.Home(ctx, lin, "", 1)).Must(t).Newer
		for _, command := range l.recordCommands(func(fx fixture) {
			require.Empty(t, newResult(l.read(fx.Feed, newer, 20)).Must(t).Items)
			require.Zero(t, newResult(fx.CountNewer(ctx, lin, home, 99)).Must(t))
		}) {
			require.NotEqual(t, "HMGET", command[0])
			require.NotRegexp(t, `::(view|name)\b`, strings.Join(command, " "))
		}
	})
}

// measurePageCosts returns the cost of the first page, and of the page after nearEndCursor. Cursors do not
// expire, so the same one stays near the end as the list grows.
func (l listFixture) measurePageCosts(nearEndCursor feed.Cursor) (commands, bytes [2]int) {
	for i, after := range []feed.Cursor{"", nearEndCursor} {
		read := func(fx fixture) { require.Len(l.t, newResult(l.read(fx.Feed, after, 20)).Must(l.t).Items, 20) }
		read(l.fixture)
		commands[i], bytes[i] = len(l.recordCommands(read)), l.countReceivedBytes(read)
	}
	return commands, bytes
}

func TestLists_ProfilePageCostIndependentOfLength(t *testing.T) {
	t.Parallel()
	runOnStandaloneServer(t, func(t *testing.T, fx fixture) {
		longLength := selectByMode(20_000, 1_000_000)
		for _, name := range []string{"Fans", "Likers"} {
			l := newFixture(t, fx.db.WithNewPrefix(t)).newListFixture(name)
			setKey, orderKey := l.db.Key("user::{%d}::fans", lin), l.db.Key("user::{%d}::fan_order", lin)
			if id := l.readPersonalIDs(zoe, 1)[0]; name == "Likers" {
				setKey, orderKey = l.db.Key("message::{%d}::likes", id), l.db.Key("message::{%d}::like_order", id)
			}
			addMembers := func(first, end int) {
				l.db.AddRangeToSet(setKey, firstSyntheticID+first, firstSyntheticID+end)
				for ; first < end; first += 1000 {
					var pairs []any
					for n := firstSyntheticID + first; n < firstSyntheticID+first+1000; n++ {
						pairs = append(pairs, n, n)
					}
					l.db.Do("ZADD", orderKey, pairs...)
				}
			}
			addMembers(0, 1000)
			nearEndCursor := l.readPage("", 980).Next
			commands, bytes := l.measurePageCosts(nearEndCursor)
			addMembers(1000, longLength)
			longCommands, longBytes := l.measurePageCosts(nearEndCursor)
			assert.Equal(t, commands, longCommands, name)
			assert.InDeltaSlice(t, bytes[:], longBytes[:], 100, name) // allows for loading a script
			l.db.Do("UNLINK", setKey, orderKey)
		}
	})
}

// The first page of a list sorted by time also reads up to 128 recent IDs, which may take one more command.
func TestLists_PageCostIndependentOfLength(t *testing.T) {
	skipUnlessExhaustive(t)
	t.Parallel()
	runOnStandaloneServer(t, func(t *testing.T, fx fixture) {
		for _, name := range []string{"Personal", "Reposts", "Liked", "Comments", "CommentsBy", "Following"} {
			l := newFixture(t, fx.db.WithNewPrefix(t)).newListFixture(name)
			l.addItems(140)
			nearEndCursor := l.readPage("", 110).Next
			commands, bytes := l.measurePageCosts(nearEndCursor)
			l.addItems(280)
			longCommands, longBytes := l.measurePageCosts(nearEndCursor)
			assert.InDelta(t, commands[0], longCommands[0], 1, name)
			assert.Equal(t, commands[1], longCommands[1], name)
			assert.InDelta(t, bytes[0], longBytes[0], 8000, name)
			assert.InDelta(t, bytes[1], longBytes[1], 100, name)
		}
	})
}

func TestHome_SecondTraversalReadsOnlyInbox(t *testing.T) {
	t.Parallel()
	runOnStandaloneServer(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin, kai)
		fx.withPullModeAuthor(kai, func() { fx.postMessages(kai, 1) })
		fx.postMessages(lin, 300)
		expected := fx.readHomeIDs(mei, 20)
		fx.postMessages(kai, 1)
		page := newResult(fx.Home(ctx, mei, "", 1)).Must(t)
		for _, command := range fx.recordCommands(func(fx fixture) {
			for expectedPage := range slices.Chunk(expected[:280], 20) {
				page = newResult(fx.Home(ctx, mei, page.Next, 20)).Must(t)
				require.Equal(t, expectedPage, getEntryIDs(page.Items))
			}
		}) {
			require.NotContains(t, strings.Join(command, " "), "personal_timeline") // also matches outbox keys
		}
	})
}

func TestHome_FollowChangeReadsOnlyThatAuthor(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		linPosts, byKai := fx.postMessages(lin, 2), fx.postMessages(kai, 2)
		fx.readHomeIDs(mei, 9)
		read := func(expected []weibo.MessageID) {
			for _, command := range fx.recordCommands(func(fx fixture) { require.Equal(t, expected, fx.readHomeIDs(mei, 9)) }) {
				require.NotContains(t, strings.Join(command, " "), "user::1::personal_timeline")
			}
		}
		fx.followUsers(mei, kai)
		read(append(byKai, linPosts...))
		newResult(fx.Unfollow(ctx, mei, kai)).Must(t)
		read(linPosts)
	})
}
