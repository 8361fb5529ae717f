package feed_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestRequestID_ConcurrentRetriesReturnSameResult(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id := fx.postMessages(lin, 1)[0]
		var posts [16]redistest.Result[weibo.MessageInfo]
		var comments [16]redistest.Result[weibo.CommentInfo]
		var wg sync.WaitGroup
		for i := range posts {
			content := strings.Repeat("x", i+1)
			wg.Go(func() { posts[i] = newResult(fx.Post(ctx, lin, content, feed.RequestID("r"))) })
			wg.Go(func() { comments[i] = newResult(fx.AddComment(ctx, lin, id, content, feed.RequestID("r"))) })
		}
		wg.Wait()
		for i := range posts {
			assert.Equal(t, posts[0].Must(t), posts[i].Must(t))
			assert.Equal(t, comments[0].Must(t), comments[i].Must(t))
		}
		assert.Len(t, fx.readHomeIDs(lin, 10), 2)
		assert.Len(t, fx.readCommentIDs(id, 10), 1)
	})
}

func TestRequestID_ScopedToAuthor(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		seen := map[weibo.MessageID]bool{}
		for _, id := range []string{"r", "R", "}::inbox", strings.Repeat("r", 1<<20)} {
			for _, author := range []weibo.UserID{lin, mei} {
				seen[newResult(fx.Post(ctx, author, "hello", feed.RequestID(id))).Must(t).ID] = true
			}
		}
		assert.Len(t, seen, 8)
	})
}

func TestRequestID_RetryDoesNotRestoreDeletedRecord(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id := fx.postMessages(lin, 1)[0]
		repost := func() weibo.MessageInfo {
			return newResult(fx.Repost(ctx, lin, "look", id, feed.RequestID("r"))).Must(t)
		}
		comment := func() weibo.CommentInfo {
			return newResult(fx.AddComment(ctx, lin, id, "hi", feed.RequestID("r"))).Must(t)
		}
		m, c := repost(), comment()
		for _, deleteRecord := range []func() error{
			func() error { return fx.DeleteComment(ctx, lin, id, c.ID) },
			func() error { return fx.DeleteMessage(ctx, lin, m.ID) },
			func() error { return fx.DeleteMessage(ctx, lin, id) },
		} {
			require.NoError(t, deleteRecord())
			assert.Equal(t, m, repost())
			assert.Equal(t, c, comment())
			assert.Empty(t, fx.db.Keys("comment::{*}"))
		}
		assert.Empty(t, fx.readHomeIDs(lin, 10))
		fx.audit(lin)
	})
}

func TestRequestID_LastsUntilErase(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	post := func() weibo.MessageID { return newResult(fx.Post(ctx, lin, "hello", feed.RequestID("r"))).Must(t).ID }
	first := post()
	fx.db.Miniredis.FastForward(1000 * 24 * time.Hour)
	assert.Equal(t, first, post())
	require.NoError(t, fx.DeleteMessage(ctx, lin, first))
	fx.db.Miniredis.FastForward(1000 * 24 * time.Hour)
	assert.Equal(t, first, post())
	require.NoError(t, fx.Erase(ctx, lin))
	assert.NotEqual(t, first, post())
}

// A failover can roll back the shard of an ID generator while other shards keep their records.
func TestIDs_LostGeneratorStateOverwritesNoRecord(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	fx.db.Miniredis.SetTime(baseTime) // with a stopped clock, the next candidate ID is already in use
	var posts []weibo.MessageID
	for i, opts := range [][]feed.WriteOption{nil, {feed.RequestID("a")}, nil, {feed.RequestID("b")}} {
		fx.db.Do("DEL", fx.db.Key("clock::message"))
		fx.db.Do("DEL", fx.db.Key("clock::comment"))
		fx = fx.withClient(fx.db.NewClient()) // a new client has observed no ID
		post := newResult(fx.Post(ctx, lin+weibo.UserID(i/3), "hello", opts...)).Must(t)
		assert.NotContains(t, posts, post.ID)
		posts = append(posts, post.ID)
		newResult(fx.AddComment(ctx, mei, posts[0], "hi", opts...)).Must(t)
		assert.Len(t, fx.readCommentIDs(posts[0], 9), i+1)
	}
	fx.audit(mei)
}
