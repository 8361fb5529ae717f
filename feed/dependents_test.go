package feed_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestLike_OfPlainRepostAppliesToOrigin(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		post := fx.postMessages(lin, 1)[0]
		repost := newResult(fx.Repost(ctx, mei, "", post)).Must(t).ID
		quote := newResult(fx.Repost(ctx, mei, "quote", post)).Must(t).ID
		assert.True(t, newResult(fx.Like(ctx, kai, repost)).Must(t))
		assert.False(t, newResult(fx.Like(ctx, kai, post)).Must(t))
		assert.True(t, newResult(fx.Like(ctx, kai, quote)).Must(t))
		assert.Equal(t, 1, fx.getEntry(0, post).Likes)

		storedOnRepost := weibo.NewLikeMessage(fx.client, repost)
		require.NoError(t, storedOnRepost.Like(ctx, kai))
		assert.True(t, newResult(fx.Unlike(ctx, kai, repost)).Must(t))
		assert.Zero(t, fx.getEntry(0, post).Likes)
		assert.Zero(t, newResult(storedOnRepost.Count(ctx)).Must(t))
		assert.Equal(t, 1, fx.getEntry(0, quote).Likes)
	})
}

func TestAddComment_OnPlainRepostSurvivesUnrepost(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		post := fx.postMessages(lin, 1)[0]
		repost := newResult(fx.Repost(ctx, mei, "", post)).Must(t).ID
		kept := newResult(fx.AddComment(ctx, kai, repost, "kept")).Must(t).ID
		deleted := newResult(fx.AddComment(ctx, kai, repost, "deleted")).Must(t).ID
		require.NoError(t, fx.DeleteComment(ctx, kai, repost, deleted))
		newResult(fx.Unrepost(ctx, mei, post)).Must(t)
		assert.Equal(t, []weibo.CommentID{kept}, fx.readCommentIDs(post, 10))
	})
}

func TestDeleteMessage_DeletesPlainRepostsAndKeepsQuotes(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		messages := weibo.NewMessage(fx.client)
		fx.followUsers(kai, mei)
		post := fx.postMessages(lin, 1)[0]
		repost := newResult(fx.Repost(ctx, mei, "", post)).Must(t).ID
		nestedRepost := newResult(messages.Create(ctx, zoe, "", repost)).Must(t)
		quote := newResult(fx.Repost(ctx, mei, "quote", post)).Must(t).ID
		require.NoError(t, fx.DeleteMessage(ctx, lin, post))
		assert.Equal(t, []weibo.MessageID{quote}, fx.readHomeIDs(kai, 10))
		for _, id := range []weibo.MessageID{repost, nestedRepost} {
			assert.ErrorIs(t, newResult(messages.GetByID(ctx, id)).Err, weibo.ErrNotFound)
		}
		assert.Empty(t, fx.db.Keys("*repost*"))
	})
}

func TestEntries_CountEachExistingCommentOnce(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		post := fx.postMessages(lin, 1)[0]
		comment := newResult(weibo.NewComment(fx.client).Create(ctx, mei, "text")).Must(t)
		list := weibo.NewCommentList(fx.client, post)
		for _, id := range []weibo.CommentID{comment, comment, 4962839174328320} {
			require.NoError(t, list.Push(ctx, id))
		}
		assert.Equal(t, 3, newResult(list.Count(ctx)).Must(t))
		assert.Equal(t, []weibo.CommentID{comment}, fx.readCommentIDs(post, 10))
		assert.Equal(t, 1, fx.getEntry(0, post).Comments)

		require.NoError(t, fx.DeleteComment(ctx, mei, post, comment))
		assert.Zero(t, fx.getEntry(0, post).Comments)
		assert.Equal(t, []weibo.CommentID{4962839174328320}, newResult(list.Paging(ctx, 1, 10)).Must(t))
	})
}

func TestDeleteMessage_KeepsCommentThatAnotherMessageLists(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for deletedIndex := range 2 {
			posts := fx.postMessages(lin, 2)
			comment := newResult(fx.AddComment(ctx, mei, posts[0], "text")).Must(t).ID
			require.NoError(t, weibo.NewCommentList(fx.client, posts[1]).Push(ctx, comment))
			keptPost := posts[1-deletedIndex]

			require.NoError(t, fx.DeleteMessage(ctx, lin, posts[deletedIndex]))
			assert.Equal(t, []weibo.CommentID{comment}, fx.readCommentIDs(keptPost, 10))
			assert.Equal(t, keptPost, newResult(fx.GetComment(ctx, comment)).Must(t).Message)

			require.NoError(t, fx.DeleteMessage(ctx, lin, keptPost))
			assert.ErrorIs(t, newResult(fx.GetComment(ctx, comment)).Err, weibo.ErrNotFound)
		}
	})
}

// Each delete scans the whole list, and Redis runs one pipeline without serving another client.
func TestErase_SendsFewDeletesAtOnceToLongCommentList(t *testing.T) {
	t.Parallel()
	runOnStandaloneServer(t, func(t *testing.T, fx fixture) {
		const commentCount, listLength = 20, 200_000
		post := fx.postMessages(lin, 1)[0]
		for range commentCount {
			newResult(fx.AddComment(ctx, mei, post, "text")).Must(t)
		}
		listKey := fx.db.Key("message::{%d}::comments", post)
		otherIDs := make([]any, listLength)
		for i := range otherIDs {
			otherIDs[i] = i + 1
		}
		fx.db.Do("RPUSH", listKey, otherIDs...)

		previousLength, mostRemoved := listLength+commentCount, 0
		observed := fx.withClient(fx.db.NewClient(weibo.WithObserver(func(context.Context, weibo.RoundTrip) {
			length := fx.db.Int("LLEN", listKey)
			previousLength, mostRemoved = length, max(mostRemoved, previousLength-length)
		})))
		require.NoError(t, observed.Erase(ctx, mei))
		assert.Equal(t, listLength, previousLength)
		assert.Equal(t, 1, mostRemoved)
	})
}

func TestWithErrorHandler_GetsErrorsOfBackgroundRecovery(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		post := fx.postMessages(lin, 1)[0]
		fx.db.Do("HSET", fx.db.Key("message::{%d}", post), "time", "corrupt")
		fx.db.Do("ZADD", fx.db.Key("journal::message"), 0, fmt.Sprintf("%d %d 1 0:interrupted", lin, post))

		type callerKey struct{}
		reports := make(chan string, 10)
		fx = fx.withClient(fx.db.NewClient(weibo.WithErrorHandler(func(ctx context.Context, err error) {
			reports <- fmt.Sprint(ctx.Value(callerKey{}), ": ", err)
		})))
		newResult(fx.Post(context.WithValue(ctx, callerKey{}, "trace"), mei, "text")).Must(t)
		require.NoError(t, redistest.WaitUntil("the error to be reported", func() bool { return len(reports) > 0 }))
		report := <-reports
		assert.True(t, strings.HasPrefix(report, "trace: weibo: recover"), report)
		assert.Contains(t, report, fmt.Sprintf("message %d is corrupt", post))
	})
}

func TestRebuild_DeletesDependentsOnlyOfMessageWhoseDeletionBegan(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		post := fx.postMessages(lin, 1)[0]
		repost := newResult(fx.Repost(ctx, mei, "", post)).Must(t).ID
		messageKey := fx.db.Key("message::{%d}", post)
		fields := fx.db.Do("HGETALL", messageKey).([]any)
		fx.db.Do("DEL", messageKey)
		newResult(fx.Rebuild(ctx, nil)).Must(t)
		fx.db.Do("HSET", messageKey, fields...)
		assert.Equal(t, []weibo.MessageID{repost}, fx.readRepostIDs(post), "the hash was only missing")

		interceptor := fx.db.NewInterceptor()
		interceptor.SetHook(func(command []string, forward func() error) error {
			if command[0] == "ZRANGEBYSCORE" {
				return redistest.ErrDisconnected
			}
			return forward()
		})
		require.ErrorIs(t, fx.withClient(interceptor.Client).DeleteMessage(ctx, lin, post), redistest.ErrDisconnected)
		fx.db.Do("DEL", fx.db.Key("journal::message")) // its shard loses the entry
		newResult(fx.Rebuild(ctx, nil)).Must(t)
		assert.Empty(t, fx.db.Keys("message::*"))
	})
}
