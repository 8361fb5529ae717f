package feed_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

// publishUnresolvedRepost publishes with package weibo, which stores origin as it is.
func (fx fixture) publishUnresolvedRepost(author weibo.UserID, content string, origin weibo.MessageID) weibo.MessageID {
	fx.t.Helper()
	return newResult(fx.publishWithRootAPI(author, content, origin)).Must(fx.t).ID
}

// readOriginalIDs maps each of ids that view shows Zoe to the ID of its Original, or to 0.
func (fx fixture) readOriginalIDs(view *feed.Feed, ids ...weibo.MessageID) map[weibo.MessageID]weibo.MessageID {
	fx.t.Helper()
	originalIDs := map[weibo.MessageID]weibo.MessageID{}
	for _, entry := range newResult(view.Entries(ctx, zoe, ids)).Must(fx.t) {
		originalIDs[entry.ID] = 0
		if entry.Original != nil {
			originalIDs[entry.ID] = entry.Original.ID
			require.Nil(fx.t, entry.Original.Original)
		}
	}
	return originalIDs
}

func TestLists_OmitPlainRepostOfMissingOrigin(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(zoe, mei)
		newer := newResult(fx.Home(ctx, zoe, "", 9)).Must(t).Newer
		origin := fx.postMessages(lin, 1)[0]
		plain := fx.publishUnresolvedRepost(mei, "", origin)
		nested, quote := fx.publishUnresolvedRepost(mei, " ", plain), fx.publishUnresolvedRepost(mei, "quote", plain)
		require.NoError(t, weibo.NewLikeMessage(fx.client, plain).Like(ctx, kai))
		require.Equal(t, []weibo.MessageID{quote, nested, plain}, fx.readHomeIDs(zoe, 1))

		// The release deleted a message without its plain reposts.
		fx.db.Do("DEL", fx.db.Key("message::{%d}", origin), fx.db.Key("message::{%d}::view", origin))
		assert.Equal(t, []weibo.MessageID{quote}, fx.readHomeIDs(zoe, 1))
		assert.Equal(t, []weibo.MessageID{quote}, fx.readPersonalIDs(mei, 1))
		assert.Equal(t, 1, newResult(fx.CountNewer(ctx, zoe, newer, 9)).Must(t))
		assert.Empty(t, newResult(fx.Liked(ctx, zoe, kai, "", 9)).Must(t).Items)
		assert.Equal(t, map[weibo.MessageID]weibo.MessageID{quote: 0}, fx.readOriginalIDs(fx.Feed, plain, nested, quote))
		assert.ErrorIs(t, newResult(fx.Comments(ctx, nested, "", 9)).Err, weibo.ErrNotFound)
	})
}

func TestLists_PlainRepostHasListsAndCountsOfOrigin(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		s := newSeededFixture(t, fx.db)
		newResult(s.Like(ctx, kai, s.message)).Must(t)
		quote := newResult(s.Repost(ctx, kai, "quote", s.message)).Must(t).ID
		plain := newResult(s.Repost(ctx, mei, "", s.message)).Must(t).ID
		nested := s.publishUnresolvedRepost(zoe, "\u3000", plain)

		for name, read := range map[string]func(weibo.MessageID, feed.Cursor) (feed.Page[int64], error){
			"Comments": func(id weibo.MessageID, after feed.Cursor) (feed.Page[int64], error) {
				return toCommentIDPage(s.Comments(ctx, id, after, 1))
			},
			"Likers": func(id weibo.MessageID, after feed.Cursor) (feed.Page[int64], error) {
				return toProfileIDPage(s.Likers(ctx, mei, id, after, 1))
			},
			"Reposts": func(id weibo.MessageID, after feed.Cursor) (feed.Page[int64], error) {
				return toEntryIDPage(s.Reposts(ctx, mei, id, after, 1))
			},
		} {
			first := newResult(read(s.message, "")).Must(t)
			second := newResult(read(s.message, first.Next)).Must(t)
			require.Len(t, second.Items, 1, name)
			for _, id := range []weibo.MessageID{plain, nested} {
				actual := newResult(read(id, "")).Must(t)
				assert.Equal(t, first.Items, actual.Items, name)
				assert.Equal(t, first.Next, actual.Next, name)
				assert.Equal(t, second, newResult(read(id, actual.Next)).Must(t), name)
				assert.Empty(t, newResult(read(id, actual.Newer)).Must(t).Items, name)
			}
			assert.Empty(t, newResult(read(quote, "")).Must(t).Items, "%s of a quote", name)
			assert.ErrorIs(t, newResult(read(quote, first.Next)).Err, weibo.ErrInvalid, name)
		}
		assert.Equal(t, s.message, newResult(s.Comments(ctx, nested, "", 1)).Must(t).Items[0].Message)

		origin := s.getEntry(mei, s.message)
		for _, id := range []weibo.MessageID{plain, nested} {
			entry := s.getEntry(mei, id)
			assert.Equal(t, feed.Entry{MessageInfo: entry.MessageInfo, Likes: 2, Comments: 2, Reposts: 2, Liked: true, Reposted: true, Original: &origin}, entry)
		}
		assert.Zero(t, s.getEntry(mei, quote).Likes)
	})
}

// The release gave a plain repost its own lists, and so its own cursors.
func TestComments_AcceptsCursorOfPlainRepostItself(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		origin := fx.postMessages(lin, 1)[0]
		repost := newResult(fx.Repost(ctx, mei, "quote", origin)).Must(t).ID
		newer := newResult(fx.Comments(ctx, repost, "", 9)).Must(t).Newer
		fx.db.Do("HSET", fx.db.Key("message::{%d}", repost), "content", "")
		comment := newResult(fx.AddComment(ctx, kai, origin, "hi")).Must(t)
		assert.Equal(t, []feed.Comment{{CommentInfo: comment, Message: origin}}, newResult(fx.Comments(ctx, repost, newer, 9)).Must(t).Items)
	})
}

func TestComments_ReadsNoContentOfItsMessage(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id := newResult(fx.Post(ctx, lin, strings.Repeat("x", 60_000))).Must(t).ID
		assert.Less(t, fx.countReceivedBytes(func(fx fixture) { assert.Empty(t, fx.readCommentIDs(id, 9)) }), 1000)
	})
}

func TestEntries_OriginalIsNeverHidden(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		repost := fx.publishUnresolvedRepost
		hidden, visible := fx.postMessages(kai, 1)[0], fx.postMessages(lin, 1)[0]
		plain, quote := repost(lin, "", hidden), repost(lin, "quote", hidden)
		quoteOfQuote, hiddenPlain := repost(mei, "quote", quote), repost(kai, "", visible)
		outerQuote, outerPlain := repost(lin, "quote", quoteOfQuote), repost(lin, "", quoteOfQuote)
		quoteOfPlain := repost(lin, "quote", plain)
		quoteOfQuoteOfPlain := repost(mei, "quote", quoteOfPlain)
		ids := []weibo.MessageID{
			hidden, visible, plain, quote, quoteOfQuote, hiddenPlain, outerQuote, outerPlain, quoteOfPlain, quoteOfQuoteOfPlain,
			repost(mei, "", plain), repost(mei, "", quote), repost(mei, "", hiddenPlain),
		}
		require.Len(t, fx.readOriginalIDs(fx.Feed, ids...), len(ids))

		expected := map[weibo.MessageID]weibo.MessageID{visible: 0, quoteOfQuote: 0, quoteOfQuoteOfPlain: 0, outerQuote: quoteOfQuote, outerPlain: quoteOfQuote}
		check := func(view *feed.Feed) {
			t.Helper()
			assert.Equal(t, expected, fx.readOriginalIDs(view, ids...))
			for _, id := range ids { // the result must not depend on which origins other entries have loaded
				expectedOriginal, isExpected := expected[id]
				actualOriginal, isShown := fx.readOriginalIDs(view, id)[id]
				assert.Equal(t, isExpected, isShown, "message %d", id)
				assert.Equal(t, expectedOriginal, actualOriginal, "message %d", id)
			}
		}
		check(fx.Without(kai))
		fx.storeBlocks(kai, zoe)
		check(fx.Feed)
	})
}
