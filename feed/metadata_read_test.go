package feed_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
)

func TestEntries_ShowMetadataAndEditTime(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for _, metadata := range []string{"{}", strings.Repeat("x", 2000)} { // cached, and too long to cache
			origin := newResult(fx.Post(ctx, lin, "text", feed.WithMetadata(metadata))).Must(t)
			quote := newResult(fx.Repost(ctx, mei, "", origin.ID, feed.WithMetadata("quote"))).Must(t).ID
			entry := fx.getEntry(0, quote)
			assert.Equal(t, "quote", entry.Metadata)
			assert.Zero(t, entry.Reposts, "a repost with metadata has its own counts")
			assert.Equal(t, metadata, entry.Original.Metadata)
			assert.Zero(t, entry.Original.EditedAt)

			edited := newResult(fx.EditMessage(ctx, lin, origin.ID, "edited")).Must(t)
			assert.False(t, edited.EditedAt.Before(origin.Time))
			assert.Equal(t, &edited, fx.getEntry(0, quote).Original)

			comment := newResult(fx.AddComment(ctx, kai, origin.ID, "hi", feed.WithMetadata(metadata))).Must(t)
			expected := []feed.Comment{{CommentInfo: comment, Message: origin.ID, Metadata: metadata}}
			assert.Equal(t, expected, newResult(fx.Comments(ctx, origin.ID, "", 9)).Must(t).Items)
			assert.Equal(t, expected, newResult(fx.CommentsBy(ctx, kai, "", 1)).Must(t).Items)
			assert.Empty(t, fx.readCommentIDs(quote, 9))
		}
	})
}

func TestProfiles_ShowAccountMetadata(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		accounts, metadata := account.New(fx.client), `{"bio":"你好"}`
		require.NoError(t, accounts.Import(ctx, weibo.UserInfo{ID: lin, Name: "Lin", Email: "lin@example.com"}, ""))
		fx.db.Do("HSET", fx.db.Key("user::{%d}", lin), "metadata", metadata)
		fx.followUsers(lin, mei)
		expected := feed.Profile{ID: lin, Name: "Lin", Following: 1, Metadata: metadata}
		assert.Equal(t, []feed.Profile{expected, {ID: kai}}, newResult(fx.Profiles(ctx, 0, []weibo.UserID{lin, kai})).Must(t))
		assert.Equal(t, []feed.Profile{expected}, newResult(fx.Fans(ctx, 0, mei, "", 9)).Must(t).Items)
	})
}
