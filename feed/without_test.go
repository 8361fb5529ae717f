package feed_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestWithout_PagesStayFull(t *testing.T) {
	forEachList(t, func(t *testing.T, l listFixture) {
		ids, expected, view := l.addItems(l.scaleForBackend(45)), []int64{}, l
		for i, user := range *l.authors {
			if l.isSingleAuthor || i%15 != 1 && i%15 != 7 && i%15 != 8 {
				view.Feed = view.Without(user)
			} else {
				expected = append(expected, ids[i])
			}
		}
		for _, count := range []int{1, 2, 99} {
			actual, _ := view.readFrom("", count)
			assert.Equal(t, expected, actual, "page size %d", count)
		}
		all, _ := l.readFrom("", 99)
		assert.Equal(t, ids, all, "Without must not modify its receiver")
	})
}

func TestWithout_HidesRepostsButNotCountsOrWrites(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin, kai)
		newer, view := newResult(fx.Home(ctx, mei, "", 9)).Must(t).Newer, fx.Without(kai)
		visible, hidden := fx.postMessages(lin, 1)[0], newResult(view.Post(ctx, kai, "hidden")).Must(t).ID
		plainRepost, quote := newResult(view.Repost(ctx, lin, "", hidden)).Must(t).ID, newResult(view.Repost(ctx, lin, "look", hidden)).Must(t).ID
		newResult(view.Repost(ctx, kai, "", visible)).Must(t)
		newResult(view.Like(ctx, kai, visible)).Must(t)
		newResult(view.AddComment(ctx, kai, visible, "hidden")).Must(t)

		expected := newResult(fx.Entries(ctx, mei, []weibo.MessageID{visible})).Must(t)
		require.Equal(t, [3]int{1, 1, 1}, [3]int{expected[0].Likes, expected[0].Comments, expected[0].Reposts})
		assert.Equal(t, expected, newResult(view.Home(ctx, mei, "", 9)).Must(t).Items)
		assert.Equal(t, expected, newResult(view.Home(ctx, mei, newer, 9)).Must(t).Items)
		assert.Equal(t, expected, newResult(view.Personal(ctx, mei, lin, "", 9)).Must(t).Items)
		assert.Equal(t, expected, newResult(view.Entries(ctx, mei, []weibo.MessageID{plainRepost, hidden, visible, quote})).Must(t))
		assert.Equal(t, 1, newResult(view.CountNewer(ctx, mei, newer, 9)).Must(t))
		assert.Equal(t, 5, newResult(fx.CountNewer(ctx, mei, newer, 9)).Must(t))
		users := []weibo.UserID{mei, kai}
		assert.Equal(t, newResult(fx.Profiles(ctx, mei, users)).Must(t), newResult(view.Profiles(ctx, mei, users)).Must(t))
	})
}

func TestWithout_AcceptsTenThousandUsersWithoutIO(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin, kai)
		expected, users := fx.postMessages(lin, 1), make([]weibo.UserID, 10_000)
		fx.postMessages(kai, 1)
		for i := range users {
			users[i] = kai + weibo.UserID(i)
		}
		var view *feed.Feed
		assert.Empty(t, fx.recordCommands(func(fx fixture) { view = fx.Without(users...).Without(kai) }))
		users[0] = lin // Without must have copied the slice
		assert.Equal(t, expected, getEntryIDs(newResult(view.Home(ctx, mei, "", 9)).Must(t).Items))
	})
}

func TestWithout_HomeCommandCountIndependentOfHiddenPosts(t *testing.T) {
	t.Parallel()
	runOnStandaloneServer(t, func(t *testing.T, fx fixture) {
		const inboxReader, broadcastReader = mei, zoe // the two readers
		fx.followUsers(inboxReader, lin, kai)
		fx.followUsers(broadcastReader, lin, kai)
		expected, posts := fx.postMessages(lin, 5), 0
		countCommands := func(target int) (commands []int) {
			for ; posts < target; posts += 50 {
				redistest.RunConcurrently(50, func(int) {
					if m, err := fx.Post(ctx, kai, "noise"); assert.NoError(t, err) {
						assert.NoError(t, weibo.NewTimeline(fx.client).Broadcast(ctx, m.ID, m.Time, broadcastReader))
					}
				})
			}
			for _, reader := range []weibo.UserID{inboxReader, broadcastReader} {
				fx.db.Do("DEL", fx.inboxKey(reader))
				commands = append(commands, len(fx.recordCommands(func(fx fixture) {
					require.Equal(t, expected, getEntryIDs(newResult(fx.Without(kai).Home(ctx, reader, "", 20)).Must(t).Items))
				})))
			}
			return commands
		}
		// A few commands depend on how many posts are still recent. Loading the hidden posts would take 30 more.
		assert.InDeltaSlice(t, countCommands(450), countCommands(4500), 8)
	})
}
