package weibo_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestCreate_PreservesContentBytes(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		messages, comments := weibo.NewMessage(c), weibo.NewComment(c)
		for _, content := range []string{"  spaced \r\n", "e\u0301é", "ｆｕｌｌ 你好 🐼", "a\x00b", "%s %d", "1e15", "007",
			"]] return redis.call('PING') --", strings.Repeat("x", 64<<10)} {
			id := newResult(messages.Create(ctx, 1<<53+1, content, weibo.NoOrigin)).Must(t)
			m := newResult(messages.GetByID(ctx, id)).Must(t)
			assert.Equal(t, weibo.MessageInfo{ID: id, Author: 1<<53 + 1, Content: content, Time: m.Time}, m)
			assert.WithinDuration(t, time.Now(), m.Time, time.Hour)

			commentID := newResult(comments.Create(ctx, 7, content)).Must(t)
			comment := newResult(comments.GetByID(ctx, commentID)).Must(t)
			assert.Equal(t, weibo.CommentInfo{ID: commentID, Author: 7, Content: content, Time: comment.Time}, comment)
			assert.WithinDuration(t, time.Now(), comment.Time, time.Hour)
		}
	})
}

func TestMessageCreate_RepostRequiresOrigin(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		messages := weibo.NewMessage(c)
		assert.ErrorIs(t, newResult(messages.Create(ctx, 2, "look", 1)).Err, weibo.ErrNotFound)
		assert.ErrorIs(t, newResult(messages.GetByID(ctx, 1)).Err, weibo.ErrNotFound)
		assert.ErrorIs(t, newResult(weibo.NewComment(c).GetByID(ctx, 1)).Err, weibo.ErrNotFound)
		assert.Empty(t, db.Dump())

		origin := newResult(messages.Create(ctx, 1, "hello", weibo.NoOrigin)).Must(t)
		repost := newResult(messages.GetByID(ctx, newResult(messages.Create(ctx, 2, "", origin)).Must(t))).Must(t)
		assert.Equal(t, origin, repost.Origin)
		assert.Empty(t, repost.Content)
	})
}

func TestMessageCreate_IDsAndTimesIncreaseAfterClockIsSetBack(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		// The server's clock has been set back from 2100.
		const lastID = 4102444800000001
		db.Do("HSET", db.Key("clock::message"), "last", int64(lastID))
		messages, created := weibo.NewMessage(c), make([]weibo.MessageInfo, 100)
		redistest.RunConcurrently(len(created), func(i int) {
			id, createErr := messages.Create(ctx, 1, "hello", weibo.NoOrigin)
			m, getErr := messages.GetByID(ctx, id)
			created[i] = m
			assert.NoError(t, cmp.Or(createErr, getErr))
		})
		slices.SortFunc(created, func(a, b weibo.MessageInfo) int { return cmp.Compare(a.ID, b.ID) })
		previous := weibo.MessageInfo{ID: lastID}
		for _, m := range created {
			require.Greater(t, m.ID, previous.ID)
			require.True(t, m.Time.After(previous.Time))
			require.WithinDuration(t, time.Now(), m.Time, time.Hour)
			previous = m
		}
	})
}

// A failover can lose the ID generator's state while other shards keep their records.
func TestCreate_LostIDGeneratorStateOverwritesNothing(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		seeds := createSeedRecords(t, c)
		for _, kind := range []string{"user", "message", "comment"} {
			db.Do("DEL", db.Key("clock::%s", kind))
		}
		newClient := db.NewClient()
		assert.Greater(t, newResult(weibo.NewUser(newClient).Create(ctx, "Mei", "mei@example.com", "pw")).Must(t), seeds.user)
		assert.Greater(t, newResult(weibo.NewMessage(newClient).Create(ctx, 2, "second", weibo.NoOrigin)).Must(t), seeds.message)
		assert.Greater(t, newResult(weibo.NewComment(newClient).Create(ctx, 2, "second")).Must(t), seeds.comment)
		assert.Equal(t, "Lin", newResult(weibo.NewUser(c).TryLogin(ctx, "lin@example.com", "pw")).Must(t).Name)
		assert.Equal(t, "first", newResult(weibo.NewMessage(c).GetByID(ctx, seeds.message)).Must(t).Content)
		assert.Equal(t, "first", newResult(weibo.NewComment(c).GetByID(ctx, seeds.comment)).Must(t).Content)
	})
}

func TestCommentListPush_KeepsIDWithoutComment(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		list, generatedID := weibo.NewCommentList(c, 1), newResult(weibo.NewComment(c).Create(ctx, 1, "hi")).Must(t)
		for _, id := range []weibo.CommentID{8, generatedID + 1000, 1 << 60} {
			require.NoError(t, list.Push(ctx, id))
		}
		assert.Equal(t, []weibo.CommentID{1 << 60, generatedID + 1000, 8}, newResult(list.Paging(ctx, 1, 10)).Must(t))
	})
}
