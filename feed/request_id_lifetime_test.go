package feed_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// evictVolatileKeys deletes every key that time or a volatile-* policy could.
func (fx fixture) evictVolatileKeys() {
	for _, key := range fx.db.Keys("*") {
		if fx.db.Int("TTL", key) >= 0 {
			fx.db.Do("DEL", key)
		}
	}
}

func TestRequestID_SurvivesEvictionUntilErase(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		post := func(requestID string) weibo.MessageInfo {
			return newResult(fx.Post(ctx, lin, "text", feed.RequestID(requestID), feed.At(importTime))).Must(t)
		}
		parent := fx.postMessages(mei, 1)[0]
		addComment := func() weibo.CommentInfo {
			return newResult(fx.AddComment(ctx, lin, parent, "text", feed.RequestID("kept"))).Must(t)
		}
		kept, deleted, comment := post("kept"), post("deleted"), addComment()
		require.NoError(t, fx.DeleteMessage(ctx, lin, deleted.ID))
		require.NoError(t, fx.DeleteComment(ctx, lin, parent, comment.ID))
		fx.evictVolatileKeys()
		assert.Equal(t, kept, post("kept"))
		assert.Equal(t, deleted, post("deleted"))
		assert.Equal(t, comment, addComment())
		assert.Equal(t, []weibo.MessageID{kept.ID}, fx.readPersonalIDs(lin, 10))
		assert.Empty(t, fx.readCommentIDs(parent, 10))

		require.NoError(t, fx.Erase(ctx, lin))
		assert.Empty(t, append(fx.db.Keys("*::written"), fx.db.Keys("*::requests")...))
		assert.Greater(t, post("kept").ID, deleted.ID)
	})
}

func TestRequestID_ReuseWithAnotherOriginIsInvalid(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		posts, once := fx.postMessages(lin, 2), feed.RequestID("r")
		plainRepost := newResult(fx.Repost(ctx, kai, "", posts[0])).Must(t).ID
		comment := newResult(fx.AddComment(ctx, mei, plainRepost, "first", once)).Must(t)
		quote := newResult(fx.Repost(ctx, mei, "first", posts[0], once)).Must(t)

		assert.ErrorIs(t, newResult(fx.AddComment(ctx, mei, posts[1], "first", once)).Err, weibo.ErrInvalid)
		assert.ErrorIs(t, newResult(fx.Repost(ctx, mei, "first", posts[1], once)).Err, weibo.ErrInvalid)
		assert.ErrorIs(t, newResult(fx.Post(ctx, mei, "first", once)).Err, weibo.ErrInvalid)
		for _, sameOrigin := range []weibo.MessageID{posts[0], plainRepost} {
			assert.Equal(t, comment, newResult(fx.AddComment(ctx, mei, sameOrigin, "second", once)).Must(t))
			assert.Equal(t, quote, newResult(fx.Repost(ctx, mei, "second", sameOrigin, once)).Must(t))
		}
		newResult(fx.Unrepost(ctx, kai, posts[0])).Must(t)
		assert.Equal(t, comment, newResult(fx.AddComment(ctx, mei, plainRepost, "second", once)).Must(t))
	})
}

func TestRequestID_RetryOfCompletedPostOnlyReads(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.addSyntheticFollowers(lin, 2000)
		post := func(fx fixture) { newResult(fx.Post(ctx, lin, "text", feed.RequestID("r"))).Must(t) }
		post(fx)
		before := fx.db.Dump()
		assert.LessOrEqual(t, len(fx.recordCommands(post)), 5)
		assert.Equal(t, before, fx.db.Dump())
	})
}

func TestRequestID_TakesAtMost80Bytes(t *testing.T) {
	t.Parallel()
	skipUnlessExhaustive(t)
	const postCount = 3000
	db := redistest.StartDedicated(t, redistest.Config{})
	measureMemory := func(newOption func(i int) feed.WriteOption) (total int) {
		fx := newFixture(t, db.WithNewPrefix(t))
		redistest.RunConcurrently(postCount, func(i int) { assert.NoError(t, newResult(fx.Post(ctx, lin, "text", newOption(i))).Err) })
		for _, key := range fx.db.Keys("*") {
			size, err := strconv.Atoi(fmt.Sprint(newResult(db.Nodes[0].Do("MEMORY", "USAGE", key, "SAMPLES", 0)).Must(t)))
			require.NoError(t, err)
			total += size
		}
		return total
	}
	extraBytes := measureMemory(func(i int) feed.WriteOption { return feed.RequestID(fmt.Sprint("import-", i)) }) -
		measureMemory(func(int) feed.WriteOption { return nil })
	t.Log("bytes for each request ID:", extraBytes/postCount)
	assert.InDelta(t, 50, extraBytes/postCount, 30)
}
