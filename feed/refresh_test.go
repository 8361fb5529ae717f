package feed_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestLists_RefreshReturnsExactlyNewItems(t *testing.T) {
	forEachList(t, func(t *testing.T, l listFixture) {
		newer := l.readPage("", 3).Newer
		require.NotEmpty(t, newer, "Newer of an empty page")
		for _, n := range []int{0, 1, 7, 0, 3} {
			expected := l.addItems(n)
			repeated, _ := l.readFrom(newer, 99)
			actual, next := l.readFrom(newer, 3)
			require.Equal(t, expected, actual)
			require.Equal(t, expected, repeated, "second read with the same cursor")
			newer = next
		}
		first := l.readPage("", 1)
		assert.Empty(t, l.readPage(first.Next, 1).Newer, "Newer of a second page")
		assert.Empty(t, l.readPage(first.Newer, 9).Items, "a refresh must omit the items after the first page")
	})
}

func TestLists_ItemsAddedDuringRefreshAppearInNextRefresh(t *testing.T) {
	forEachList(t, func(t *testing.T, l listFixture) {
		l.addItems(1)
		newer := l.readPage("", 1).Newer
		newItems := l.addItems(3)
		first := l.readPage(newer, 1)
		require.NoError(t, l.remove((*l.authors)[0], newItems[0])) // its position must not be reused
		addedLater := l.addItems(2)
		remaining, _ := l.readFrom(first.Next, 1)
		assert.Equal(t, newItems, append(first.Items, remaining...))
		actual, _ := l.readFrom(first.Newer, 1)
		assert.Equal(t, addedLater, actual)
	})
}

// A pollingReader refreshes Mei's Home.
type pollingReader struct {
	listFixture
	newer feed.Cursor
}

func (fx fixture) newPollingReader() *pollingReader {
	r := &pollingReader{listFixture: listFixture{fixture: fx, read: func(f *feed.Feed, after feed.Cursor, n int) (feed.Page[int64], error) {
		return toEntryIDPage(f.Home(ctx, mei, after, n))
	}}}
	r.newer = r.readPage("", 1).Newer
	return r
}

func (r *pollingReader) readNewIDs(count int) []weibo.MessageID {
	r.t.Helper()
	actual, newer := r.readFrom(r.newer, count)
	r.newer = newer
	ids := []weibo.MessageID{}
	for _, id := range actual {
		ids = append(ids, weibo.MessageID(id))
	}
	return ids
}

// setServerTime sets the miniredis clock to baseTime plus offset. It does nothing on a real server.
func (fx fixture) setServerTime(offset time.Duration) {
	if fx.db.Miniredis != nil {
		fx.db.Miniredis.SetTime(baseTime.Add(offset))
	}
}

func TestCountNewer_CountsUpToLimit(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		fx.postMessages(lin, 2)
		r := fx.newPollingReader()
		count := func(limit int) int { return newResult(fx.CountNewer(ctx, mei, r.newer, limit)).Must(t) }
		assert.Zero(t, count(9))
		ids := fx.postMessages(lin, 4)
		fx.postMessages(kai, 1)
		fx.postMessages(mei, 1)
		require.NoError(t, fx.DeleteMessage(ctx, lin, ids[1]))
		assert.Equal(t, []int{1, 3, 4, 4, 4}, []int{count(1), count(3), count(4), count(5), count(10_000)})
		assert.ErrorIs(t, newResult(fx.CountNewer(ctx, mei, r.readPage(r.newer, 1).Next, 9)).Err, weibo.ErrInvalid)
		assert.Len(t, r.readNewIDs(9), 4)
		assert.Zero(t, count(9))
	})
}

// A post is paused after each of its commands, while later posts commit and are read.
func TestHome_RefreshIncludesSlowPost(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		for mode, isPullMode := range fanOutModes {
			t.Run(mode, func(t *testing.T) {
				fx, start := newFixture(t, db.WithNewPrefix(t)), time.Duration(0)
				fx.setServerTime(start)
				fx.followUsers(mei, lin, kai)
				if isPullMode {
					fx.withPullModeAuthor(lin, func() { fx.postMessages(lin, 1) })
				}
				r := fx.newPollingReader()
				for n, reached := 1, true; reached; n++ {
					var expected, actual []weibo.MessageID
					interceptor := fx.db.NewInterceptor()
					hasRunHook := interceptor.RunAfterCommand(n, func() error {
						for range 2 {
							start += 5 * time.Second
							fx.setServerTime(start)
							expected = append(expected, fx.postMessages(kai, 1)...)
							actual = append(actual, r.readNewIDs(1)...)
						}
						return nil
					})
					slow := fx.withClient(interceptor.Client).postMessages(lin, 1)
					reached = hasRunHook()
					require.True(t, reached || n > 1, "the hook did not run after the first command")
					require.ElementsMatch(t, append(expected, slow...), append(actual, r.readNewIDs(1)...), "paused after command %d", n)
				}
			})
		}
	})
}

func TestComments_RefreshIncludesSlowComment(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		l := fx.newListFixture("Comments")
		message := fx.readPersonalIDs(zoe, 1)[0]
		_, newer := l.readFrom("", 9)
		for n, reached := 1, true; reached; n++ {
			var expected, early []int64
			interceptor := fx.db.NewInterceptor()
			hasRunHook := interceptor.RunAfterCommand(n, func() error {
				expected = l.addItems(1)
				early, newer = l.readFrom(newer, 9)
				return nil
			})
			slow := newResult(feed.New(interceptor.Client).AddComment(ctx, lin, message, "slow")).Must(t)
			reached = hasRunHook()
			require.True(t, reached || n > 1, "the hook did not run after the first command")
			late, next := l.readFrom(newer, 9)
			require.ElementsMatch(t, append(expected, int64(slow.ID)), append(early, late...), "paused after command %d", n)
			newer = next
		}
	})
}

// A post fails at 12:00, the reader refreshes at 14:00, and the post is retried at 15:00. On a real server
// no time passes between these.
func TestHome_RefreshIncludesRetriedPost(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		runAtEveryCommand(t, func(t *testing.T, n int) bool {
			fx := newFixture(t, db.WithNewPrefix(t))
			fx.setServerTime(0)
			fx.followUsers(mei, lin, kai)
			r, interceptor := fx.newPollingReader(), fx.db.NewInterceptor()
			reached := interceptor.RunAfterCommand(n, redistest.InjectCrash)
			hasFailed := newResult(feed.New(interceptor.Client).Post(ctx, lin, "hello", feed.RequestID("r"))).Err != nil
			isStored := len(fx.db.Keys("message::{*}")) > 0
			require.True(t, hasFailed || isStored)

			fx.setServerTime(2 * time.Hour)
			other := fx.postMessages(kai, 1)[0]
			actual := r.readNewIDs(9)
			fx.setServerTime(3 * time.Hour)
			retry := newResult(fx.Post(ctx, lin, "hello", feed.RequestID("r"))).Must(t)
			actual = append(actual, r.readNewIDs(9)...)

			require.ElementsMatch(t, []weibo.MessageID{other, retry.ID}, fx.readHomeIDs(mei, 9))
			if db.Miniredis == nil || !isStored { // a message that the first attempt stored keeps its old timestamp
				require.ElementsMatch(t, []weibo.MessageID{other, retry.ID}, actual)
			}
			if db.Miniredis != nil && !isStored {
				require.Equal(t, baseTime.Add(3*time.Hour), retry.Time)
			}
			return reached()
		})
	})
}

// The posts are few enough for a cursor to list, so none repeats.
func TestHome_RefreshReturnsConcurrentPostsOnce(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		const authors = 4
		fx.followUsers(mei, 10, 11, 12, 13)
		fx.withPullModeAuthor(10, func() { fx.postMessages(10, 1) })
		r := fx.newPollingReader()
		var posted [authors][]weibo.MessageID
		var done atomic.Int32
		var actual []weibo.MessageID
		redistest.RunConcurrently(authors+1, func(i int) {
			if i == authors {
				for done.Load() < authors {
					actual = append(actual, r.readNewIDs(200)...)
				}
				return
			}
			defer done.Add(1)
			posted[i] = fx.postMessages(10+weibo.UserID(i), fx.scaleForBackend(30))
		})
		assert.ElementsMatch(t, slices.Concat(posted[:]...), append(actual, r.readNewIDs(200)...))
	})
}

func TestHome_RefreshRepeatsNothingWithinCursorCapacity(t *testing.T) {
	t.Parallel()
	forEachRealServer(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, kai)
		r := fx.newPollingReader()
		for _, n := range []int{126, 1, 1, 0} {
			expected := fx.postMessages(kai, n)
			require.Equal(t, n, newResult(fx.CountNewer(ctx, mei, r.newer, 10_000)).Must(t))
			require.Equal(t, expected, r.readNewIDs(50), "refresh after %d posts", n)
		}
	})
}

// storeRecentMessages stores itemCount messages by Lin, one microsecond apart from firstTime on, in Lin's
// personal timeline and in the topic "go". It returns their IDs, newest first.
func (fx fixture) storeRecentMessages(firstTime time.Time, itemCount int) []int64 {
	items := make([]timedItem, itemCount)
	for i := range items {
		timestamp := firstTime.UnixMicro() + int64(itemCount-1-i)
		items[i] = timedItem{id: timestamp, time: timestamp, author: lin}
	}
	timedLists["Home"].storeRecords(fx, items)
	timedLists["Home"].storeIndex(fx, items)
	timedLists["ListTopic"].storeIndex(fx, items)
	fx.db.Do("DEL", fx.inboxKey(zoe))
	return getTimedItemIDs(items)
}

// The late message is older than more messages than a cursor can list, and commits after they were read.
func TestLists_RefreshIncludesPostThatManyOvertook(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, shared fixture) {
		shared.db.SkipMiniredisInQuickRun()
		for _, name := range []string{"Home", "Personal", "ListTopic"} {
			fx := newFixture(t, shared.db.WithNewPrefix(t))
			l := listFixture{fixture: fx, read: timedLists[name].read}
			newer := l.readPage("", 1).Newer
			// Times slightly in the future keep the messages within the window for as long as possible.
			lateTime := time.Now().Add(500 * time.Millisecond)
			expected := fx.storeRecentMessages(lateTime.Add(time.Microsecond), 700)
			actual, newer := l.readFrom(newer, 300)
			require.Equal(t, expected, actual, name)
			if time.Since(lateTime) > 10*time.Second {
				t.Skip("the machine is too slow to commit a post within the late-arrival window")
			}
			late := fx.storeRecentMessages(lateTime, 1)
			actual, _ = l.readFrom(newer, 300)
			require.Contains(t, actual, late[0], name)
			require.Subset(t, append(expected, late...), actual, name)
		}
	})
}

func TestHome_RefreshOfIdleListStopsRepeating(t *testing.T) {
	t.Parallel()
	for name, offset := range map[string]time.Duration{"recent posts": 0, "posts from a clock that was ahead": time.Hour} {
		t.Run(name, func(t *testing.T) {
			fx := newFixture(t, redistest.StartMiniredis(t))
			fx.setServerTime(0)
			fx.storeRecentMessages(baseTime.Add(offset), 700)
			l := listFixture{fixture: fx, read: timedLists["Home"].read}
			newer := l.readPage("", 20).Newer
			fx.setServerTime(16 * time.Second)
			_, newer = l.readFrom(newer, 500)
			for range 2 {
				var repeated []int64
				repeated, newer = l.readFrom(newer, 500)
				require.Empty(t, repeated)
			}
		})
	}
}

func TestHome_RefreshOmitsOldPostsOfNewlyFollowedAuthor(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	fx.setServerTime(0)
	old := fx.postMessages(lin, 2)
	fx.setServerTime(time.Minute)
	r := fx.newPollingReader()
	fx.followUsers(mei, lin)
	expected := fx.postMessages(lin, 1)
	assert.Equal(t, expected, r.readNewIDs(9))
	assert.Equal(t, append(expected, old...), fx.readHomeIDs(mei, 9))
}

func TestFans_RefreshIncludesNewFanAfterLostScores(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		l, orderKey := fx.newListFixture("Fans"), fx.db.Key("user::{%d}::fan_order", lin)
		l.addItems(1)
		lastScore, lostFans := fx.db.Do("ZSCORE", orderKey, "last"), l.addItems(2)
		newer := l.readPage("", 9).Newer
		for _, fan := range lostFans {
			require.NoError(t, l.remove(weibo.UserID(fan), fan))
		}
		fx.db.Do("ZADD", orderKey, lastScore, "last")
		assert.Equal(t, l.addItems(1), l.readPage(newer, 9).Items)
	})
}

// This is [TestHome_RefreshIncludesRetriedPost] with no other writer, so only the reader can trigger
// recovery.
func TestLists_RetriedPostAppearsOnceWithNoOtherWriter(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Home", "Personal"} {
		for method, isRefresh := range map[string]bool{"refresh": true, "first page": false} {
			t.Run(name+", "+method, func(t *testing.T) {
				runAtEveryCommand(t, func(t *testing.T, n int) (reached bool) {
					redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
						fx := newFixture(t, db)
						fx.setServerTime(0)
						l := fx.newListFixture(name)
						newer, interceptor := l.readPage("", 9).Newer, fx.db.NewInterceptor()
						crashed := interceptor.RunAfterCommand(n, redistest.InjectCrash)
						_, _ = feed.New(interceptor.Client).Post(ctx, lin, "hello", feed.RequestID("r"))
						reached = crashed()
						if !isRefresh {
							newer = ""
						}
						fx.setServerTime(2 * time.Hour)
						page := l.readPage(newer, 9)
						fx.setServerTime(3 * time.Hour)
						expected := []int64{int64(newResult(fx.Post(ctx, lin, "hello", feed.RequestID("r"))).Must(t).ID)}
						require.Equal(t, expected, append(page.Items, l.readPage(page.Newer, 9).Items...))
					})
					return reached
				})
			})
		}
	}
}
