package feed_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// newPageMapper returns a function that replaces the items of a page with their IDs.
func newPageMapper[T any](id func(T) int64) func(feed.Page[T], error) (feed.Page[int64], error) {
	return func(page feed.Page[T], err error) (feed.Page[int64], error) {
		ids := []int64{}
		for _, item := range page.Items {
			ids = append(ids, id(item))
		}
		return feed.Page[int64]{Items: ids, Next: page.Next, Newer: page.Newer}, err
	}
}

var (
	toEntryIDPage   = newPageMapper(func(e feed.Entry) int64 { return int64(e.ID) })
	toProfileIDPage = newPageMapper(func(p feed.Profile) int64 { return int64(p.ID) })
	toCommentIDPage = newPageMapper(func(c feed.Comment) int64 { return int64(c.ID) })
)

// A listFixture is one list, which belongs to Lin or to a message by Zoe, with functions that change and
// read it.
type listFixture struct {
	fixture
	isSingleAuthor bool                            // every item is by Lin
	add            func(author weibo.UserID) int64 // adds an item that Without(by) hides, unless it is Lin's
	remove         func(author weibo.UserID, id int64) error
	read           func(*feed.Feed, feed.Cursor, int) (feed.Page[int64], error)
	authors        *[]weibo.UserID // the user who added each item, newest first
}

func (fx fixture) newListFixture(name string) listFixture {
	t, message := fx.t, fx.postMessages(zoe, 1)[0]
	post := func(author weibo.UserID) int64 { return int64(fx.postMessages(author, 1)[0]) }
	deleteMessage := func(author weibo.UserID, id int64) error { return fx.DeleteMessage(ctx, author, weibo.MessageID(id)) }
	comment := func(author weibo.UserID) int64 {
		return int64(newResult(fx.AddComment(ctx, author, message, "hi")).Must(t).ID)
	}
	deleteComment := func(author weibo.UserID, id int64) error {
		return fx.DeleteComment(ctx, author, message, weibo.CommentID(id))
	}
	type page = feed.Page[int64]
	l := map[string]listFixture{
		"Home": {remove: deleteMessage,
			add:  func(author weibo.UserID) int64 { fx.followUsers(lin, author); return post(author) },
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) { return toEntryIDPage(f.Home(ctx, lin, c, n)) }},
		"Personal": {isSingleAuthor: true, add: post, remove: deleteMessage,
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toEntryIDPage(f.Personal(ctx, mei, lin, c, n))
			}},
		"Reposts": {remove: deleteMessage,
			add: func(author weibo.UserID) int64 {
				return int64(newResult(fx.Repost(ctx, author, "", message)).Must(t).ID)
			},
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toEntryIDPage(f.Reposts(ctx, mei, message, c, n))
			}},
		"Liked": {
			add: func(author weibo.UserID) int64 {
				id := post(author)
				newResult(fx.Like(ctx, lin, weibo.MessageID(id))).Must(t)
				return id
			},
			remove: func(_ weibo.UserID, id int64) error { return newResult(fx.Unlike(ctx, lin, weibo.MessageID(id))).Err },
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toEntryIDPage(f.Liked(ctx, mei, lin, c, n))
			}},
		"Comments": {add: comment, remove: deleteComment,
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toCommentIDPage(f.Comments(ctx, message, c, n))
			}},
		"CommentsBy": {isSingleAuthor: true, add: comment, remove: deleteComment,
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toCommentIDPage(f.CommentsBy(ctx, lin, c, n))
			}},
		"Fans": {
			add:    func(author weibo.UserID) int64 { fx.followUsers(author, lin); return int64(author) },
			remove: func(author weibo.UserID, _ int64) error { return newResult(fx.Unfollow(ctx, author, lin)).Err },
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toProfileIDPage(f.Fans(ctx, mei, lin, c, n))
			}},
		"Following": {
			add:    func(author weibo.UserID) int64 { fx.followUsers(lin, author); return int64(author) },
			remove: func(author weibo.UserID, _ int64) error { return newResult(fx.Unfollow(ctx, lin, author)).Err },
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toProfileIDPage(f.Following(ctx, mei, lin, c, n))
			}},
		"Likers": {
			add: func(author weibo.UserID) int64 {
				newResult(fx.Like(ctx, author, message)).Must(t)
				return int64(author)
			},
			remove: func(author weibo.UserID, _ int64) error { return newResult(fx.Unlike(ctx, author, message)).Err },
			read: func(f *feed.Feed, c feed.Cursor, n int) (page, error) {
				return toProfileIDPage(f.Likers(ctx, mei, message, c, n))
			}},
	}[name]
	l.fixture, l.authors = fx, new([]weibo.UserID)
	return l
}

var listNames = []string{"Home", "Personal", "Reposts", "Liked", "Comments", "CommentsBy", "Fans", "Following", "Likers"}

// forEachList runs test on every kind of list, each under a new prefix.
func forEachList(t *testing.T, test func(*testing.T, listFixture)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		if db.Miniredis != nil {
			skipUnlessExhaustive(t) // the model test reads every list on miniredis
		}
		for _, name := range listNames {
			t.Run(name, func(t *testing.T) { test(t, newFixture(t, db.WithNewPrefix(t)).newListFixture(name)) })
		}
	})
}

// addItems adds n items and returns their IDs, newest first. Unless the list has a single author, each is
// by a new user. The user IDs are not monotonic.
func (l listFixture) addItems(n int) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		author := weibo.UserID(100 + len(*l.authors)*7919%100_003)
		if l.isSingleAuthor {
			author = lin
		}
		ids[n-1-i], *l.authors = l.add(author), slices.Insert(*l.authors, 0, author)
	}
	return ids
}

func (l listFixture) readPage(after feed.Cursor, count int) feed.Page[int64] {
	l.t.Helper()
	return newResult(l.read(l.Feed, after, count)).Must(l.t)
}

// readFrom reads every page from the cursor after, and returns the items and the Newer cursor of the first
// page.
func (l listFixture) readFrom(after feed.Cursor, count int) (ids []int64, newer feed.Cursor) {
	l.t.Helper()
	return append([]int64{}, readAllPages(l.t, count, func(next feed.Cursor, n int) (feed.Page[int64], error) {
		if next != "" {
			return l.read(l.Feed, next, n)
		}
		page, err := l.read(l.Feed, after, n)
		newer = page.Newer
		require.Less(l.t, max(len(page.Next), len(page.Newer)), 1024)
		return page, err
	})...), newer
}

func TestLists_WritesBetweenPagesCauseNoDuplicateOrGap(t *testing.T) {
	forEachList(t, func(t *testing.T, l listFixture) {
		ids := l.addItems(6)
		first := l.readPage("", 3)
		require.Equal(t, ids[:3], first.Items)
		require.NoError(t, l.remove((*l.authors)[2], ids[2])) // the item at the cursor
		require.NoError(t, l.remove((*l.authors)[4], ids[4]))
		added := l.addItems(2)
		remaining, _ := l.readFrom(first.Next, 1)
		assert.Equal(t, []int64{ids[3], ids[5]}, remaining)
		all, _ := l.readFrom("", 4)
		assert.Equal(t, append(added, ids[0], ids[1], ids[3], ids[5]), all)
	})
}

func TestLists_RepeatedFollowOrLikeKeepsPosition(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for _, name := range []string{"Fans", "Following", "Likers"} {
			l := newFixture(t, fx.db.WithNewPrefix(t)).newListFixture(name)
			ids := l.addItems(3)
			oldest, before := weibo.UserID(ids[2]), l.readPage("", 9)
			l.add(oldest)
			assert.Equal(t, before, l.readPage("", 9), name)

			require.NoError(t, l.remove(oldest, 0))
			l.add(oldest)
			assert.Equal(t, []int64{ids[2], ids[0], ids[1]}, l.readPage("", 9).Items, name)
			assert.Equal(t, ids[2:], l.readPage(before.Newer, 9).Items, name)
		}
		ids := fx.postMessages(lin, 2)
		for _, id := range []weibo.MessageID{ids[0], ids[1], ids[0]} {
			require.NoError(t, weibo.NewLikeMessage(fx.client, id).Like(ctx, mei))
		}
		assert.Equal(t, []weibo.MessageID{ids[1], ids[0]}, getEntryIDs(newResult(fx.Liked(ctx, 0, mei, "", 9)).Must(t).Items))
	})
}
