package feed_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func TestAt_PostHasTimestampAndPositionForEveryReader(t *testing.T) {
	t.Parallel()
	for mode, isPullMode := range fanOutModes {
		t.Run(mode, func(t *testing.T) {
			forEachBackend(t, func(t *testing.T, fx fixture) {
				fx.followUsers(mei, lin)
				fx.followUsers(kai, lin)
				postAt := func(timestamp time.Time) weibo.MessageID {
					m := newResult(fx.Post(ctx, lin, "old", feed.At(timestamp.In(time.FixedZone("", 8*60*60)).Add(999)))).Must(t)
					require.Equal(t, timestamp, m.Time)
					require.Equal(t, m, newResult(weibo.NewMessage(fx.client).GetByID(ctx, m.ID)).Must(t))
					require.Equal(t, m, fx.getEntry(0, m.ID).MessageInfo)
					return m.ID
				}
				expected := []weibo.MessageID{postAt(importTime.AddDate(-1, 0, 0))}
				post := func() { expected = append(fx.postMessages(lin, 9), expected...) } // more than an outbox holds
				if isPullMode {
					fx.withPullModeAuthor(lin, post)
				} else {
					post()
				}
				fx.readHomeIDs(lin, 5)
				r := fx.newPollingReader()

				first, tied, epoch := postAt(importTime), postAt(importTime), postAt(time.Unix(0, 0).UTC())
				expected = append(slices.Insert(expected, 9, tied, first), epoch)
				expected = slices.Insert(expected, 0, postAt(fx.getEntry(0, expected[0]).Time))
				assert.Zero(t, newResult(fx.CountNewer(ctx, mei, r.newer, 9)).Must(t))
				assert.Empty(t, r.readNewIDs(9))
				for _, reader := range []weibo.UserID{lin, mei, kai} { // Kai has no inbox
					assert.Equal(t, expected, fx.readHomeIDs(reader, 1), "user %d", reader)
				}
				assert.Equal(t, expected, fx.readPersonalIDs(lin, 1))
				assert.Equal(t, expected, newResult(weibo.NewTimeline(fx.client).PersonalPaging(ctx, lin, 1, 99)).Must(t))
			})
		})
	}
}

func TestAt_CommentsAndRepostsSortByTimeAndAreNotNew(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id := newResult(fx.Post(ctx, lin, "old", feed.At(importTime))).Must(t).ID
		comments, commentsBy, reposts := newResult(fx.Comments(ctx, id, "", 9)).Must(t), newResult(fx.CommentsBy(ctx, mei, "", 9)).Must(t), newResult(fx.Reposts(ctx, 0, id, "", 9)).Must(t)
		var c, r []int64
		for _, timestamp := range []feed.WriteOption{feed.At(importTime.Add(time.Hour)), nil, feed.At(importTime), feed.At(importTime.Add(time.Hour))} {
			c = append(c, int64(newResult(fx.AddComment(ctx, mei, id, "hi", timestamp)).Must(t).ID))
			r = append(r, int64(newResult(fx.Repost(ctx, mei, "look", id, timestamp)).Must(t).ID))
		}
		assert.Equal(t, importTime, newResult(weibo.NewComment(fx.client).GetByID(ctx, weibo.CommentID(c[2]))).Must(t).Time)
		assert.Equal(t, []int64{c[1], c[3], c[0], c[2]}, newResult(toCommentIDPage(fx.Comments(ctx, id, "", 9))).Must(t).Items)
		assert.Equal(t, []int64{c[1], c[3], c[0], c[2]}, newResult(toCommentIDPage(fx.CommentsBy(ctx, mei, "", 9))).Must(t).Items)
		assert.Equal(t, []int64{r[1], r[3], r[0], r[2]}, newResult(toEntryIDPage(fx.Reposts(ctx, 0, id, "", 9))).Must(t).Items)

		assert.Equal(t, c[1:2], newResult(toCommentIDPage(fx.Comments(ctx, id, comments.Newer, 9))).Must(t).Items)
		assert.Equal(t, c[1:2], newResult(toCommentIDPage(fx.CommentsBy(ctx, mei, commentsBy.Newer, 9))).Must(t).Items)
		assert.Equal(t, r[1:2], newResult(toEntryIDPage(fx.Reposts(ctx, 0, id, reposts.Newer, 9))).Must(t).Items)
	})
}

func TestAt_LikeOfBackdatedMessageIsNew(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id, newer := newResult(fx.Post(ctx, lin, "old", feed.At(importTime))).Must(t).ID, newResult(fx.Liked(ctx, 0, mei, "", 9)).Must(t).Newer
		newResult(fx.Like(ctx, mei, id)).Must(t)
		assert.Equal(t, []weibo.MessageID{id}, getEntryIDs(newResult(fx.Liked(ctx, 0, mei, newer, 9)).Must(t).Items))
	})
}

func TestAt_RetryWithRequestIDIsIdempotent(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		first := newResult(fx.Post(ctx, lin, "old", feed.At(importTime), feed.RequestID("r"))).Must(t)
		assert.Equal(t, importTime, first.Time)
		assert.Equal(t, first, newResult(fx.Post(ctx, lin, "old", feed.RequestID("r"), feed.At(importTime))).Must(t))
		assert.Len(t, fx.readHomeIDs(lin, 9), 1)
	})
}
