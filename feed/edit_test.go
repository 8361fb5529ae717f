package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// listTopicsOf returns those of names whose first page has message.
func (fx fixture) listTopicsOf(message weibo.MessageID, names ...string) (found []string) {
	for _, name := range names {
		for _, entry := range newResult(fx.ListTopic(ctx, 0, name, "", 20)).Must(fx.t).Items {
			if entry.ID == message {
				found = append(found, name)
			}
		}
	}
	return found
}

func TestEditMessage_ReplacesTextAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		post := newResult(fx.Post(ctx, lin, "old text", feed.WithMetadata("old metadata"), feed.WithTopics("a", "b"))).Must(t)
		newResult(fx.Like(ctx, lin, post.ID)).Must(t)
		newResult(fx.AddComment(ctx, mei, post.ID, "comment")).Must(t)
		quote := newResult(fx.Repost(ctx, mei, "quote", post.ID)).Must(t)
		expected := fx.getEntry(lin, post.ID)
		assert.Equal(t, "old metadata", expected.Metadata)
		assert.Zero(t, expected.EditedAt)

		edited := newResult(fx.EditMessage(ctx, lin, post.ID, "new text")).Must(t)
		assert.True(t, edited.EditedAt.After(post.Time))
		expected.Content, expected.EditedAt = "new text", edited.EditedAt
		assert.Equal(t, expected, edited)
		assert.Equal(t, []string{"a", "b"}, fx.listTopicsOf(post.ID, "a", "b", "c"))
		assert.Equal(t, edited, newResult(fx.EditMessage(ctx, lin, post.ID, "new text", feed.WithTopics("B", "a"))).Must(t), "an edit that changes nothing")

		second := newResult(fx.EditMessage(ctx, lin, post.ID, "", feed.WithMetadata("new metadata"), feed.WithTopics("b", "c"))).Must(t)
		assert.True(t, second.EditedAt.After(edited.EditedAt))
		assert.Equal(t, []string{"b", "c"}, fx.listTopicsOf(post.ID, "a", "b", "c"))
		assert.Equal(t, "new metadata", fx.getEntry(0, quote.ID).Original.Metadata)
		assert.NotContains(t, fmt.Sprint(fx.db.Dump()), "old ")

		newResult(fx.EditMessage(ctx, lin, post.ID, "last", feed.WithMetadata(""), feed.WithTopics())).Must(t)
		assert.Empty(t, fx.getEntry(0, post.ID).Metadata)
		assert.Empty(t, fx.db.Keys("topic::*"))
	})
}

func TestEditMessage_HidesOriginalOfBlockedUser(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	quote := newResult(fx.Repost(ctx, mei, "quote", fx.postMessages(lin, 1)[0])).Must(t)
	newResult(fx.BlockUser(ctx, lin, mei)).Must(t)
	entry := newResult(fx.EditMessage(ctx, mei, quote.ID, "edited")).Must(t)
	assert.Equal(t, "edited", entry.Content)
	assert.Nil(t, entry.Original)
}

func TestEditMessage_ErrorsAreThoseOfDeleteMessage(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		post := fx.postMessages(lin, 1)[0]
		assert.ErrorIs(t, newResult(fx.EditMessage(ctx, mei, post, "text")).Err, feed.ErrNotAuthor)
		assert.ErrorIs(t, newResult(fx.EditMessage(ctx, lin, post+1, "text")).Err, weibo.ErrNotFound)
	})
}

func TestWriteOptions_InvalidInputNamesCauseAndWritesNothing(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	post := fx.postMessages(lin, 1)[0]
	plainRepost := newResult(fx.Repost(ctx, mei, "", post)).Must(t).ID
	quote := newResult(fx.Repost(ctx, mei, "", post, feed.WithMetadata("image"))).Must(t).ID
	require.NotEqual(t, plainRepost, quote, "a blank repost with metadata is a quote")
	var tooManyTopics []string
	for i := range 33 {
		tooManyTopics = append(tooManyTopics, fmt.Sprint("topic", i))
	}
	postWith := func(content string, option feed.WriteOption) error {
		return newResult(fx.Post(ctx, lin, content, option)).Err
	}
	editWith := func(author weibo.UserID, id weibo.MessageID, content string, option feed.WriteOption) error {
		return newResult(fx.EditMessage(ctx, author, id, content, option)).Err
	}
	before := fx.db.Dump()
	for i, test := range []struct {
		field string
		err   error
	}{
		{"metadata", postWith("text", feed.WithMetadata(strings.Repeat("x", 16<<10+1)))},
		{"metadata", postWith("text", feed.WithMetadata("\xff"))},
		{"metadata", editWith(lin, post, "text", feed.WithMetadata("\xff"))},
		{"content", postWith(" ", feed.WithMetadata(""))},
		{"topics", postWith("text", feed.WithTopics(tooManyTopics...))},
		{"topics", postWith("text", feed.WithTopics("a", "\u3000"))},
		{"topics", editWith(lin, post, "text", feed.WithTopics(strings.Repeat("x", 257)))},
		{"option", newResult(fx.AddComment(ctx, mei, post, "text", feed.WithTopics("a"))).Err},
		{"option", editWith(lin, post, "text", feed.RequestID("r"))},
		{"option", editWith(lin, post, "text", feed.At(importTime))},
		{"content", editWith(lin, post, "", nil)},
		{"content", editWith(mei, quote, "", feed.WithMetadata(""))},
		{"message", editWith(mei, plainRepost, "text", nil)},
	} {
		var invalid *weibo.InvalidError
		if assert.ErrorAs(t, test.err, &invalid, "case %d", i) {
			assert.Equal(t, test.field, invalid.Field, "case %d", i)
		}
	}
	assert.Equal(t, before, fx.db.Dump())
}

func TestWithMetadata_IsStoredAtEverySize(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for _, size := range []int{1, 1024, 1025, 16 << 10} { // a message of over 1,024 bytes is not cached
			metadata := strings.Repeat("m", size)
			post := newResult(fx.Post(ctx, lin, "", feed.WithMetadata(metadata))).Must(t)
			newResult(fx.Like(ctx, mei, post.ID)).Must(t)
			comment := newResult(fx.AddComment(ctx, mei, post.ID, "", feed.WithMetadata(metadata))).Must(t)
			assert.Equal(t, feed.Entry{MessageInfo: post, Metadata: metadata, Likes: 1, Comments: 1}, fx.getEntry(0, post.ID))
			assert.Equal(t, feed.Comment{CommentInfo: comment, Metadata: metadata, Message: post.ID}, newResult(fx.GetComment(ctx, comment.ID)).Must(t))
		}
	})
}

func TestWithTopics_NameIsInNoKeyAndLeavesWithMessage(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		names := []string{"secret}::fans", "*"}
		for i := len(names); i < 32; i++ {
			names = append(names, fmt.Sprint("secret", i))
		}
		deleted := newResult(fx.Post(ctx, lin, "text", feed.WithTopics(names...))).Must(t).ID
		erased := newResult(fx.Repost(ctx, mei, "text", deleted, feed.WithTopics("ＳＥＣＲＥＴ２ "))).Must(t).ID
		assert.Equal(t, names, fx.listTopicsOf(deleted, names...))
		assert.Equal(t, []string{"secret2"}, fx.listTopicsOf(erased, names...))
		assert.NotContains(t, fmt.Sprint(fx.db.Dump()), "secret")

		require.NoError(t, fx.DeleteMessage(ctx, lin, deleted))
		assert.Len(t, fx.db.Keys("topic::*"), 1)
		require.NoError(t, fx.Erase(ctx, mei))
		assert.Empty(t, fx.db.Keys("topic::*"))
	})
}
