package rebuild_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/maintenance/rebuild"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/record"
)

// In a fixture, user 2 follows user 1, and has liked and commented on that user's message.
type fixture struct {
	*engine.Engine
	t                    *testing.T
	db                   *redistest.DB
	messageID, commentID int64
}

func newFixture(t *testing.T) fixture {
	db := redistest.StartMiniredis(t)
	e := engine.FromClient(db.NewClient())
	createRecord := func(r record.Record) int64 {
		return redistest.NewResult(e.Content.CreateRecord(t.Context(), content.CreateParams{Record: r})).Must(t).ID
	}
	messageID := createRecord(record.Record{Kind: keys.Message, AuthorID: 1, Content: "text", IsPublished: true})
	commentID := createRecord(record.Record{Kind: keys.Comment, AuthorID: 2, OriginID: messageID, Content: "comment"})
	redistest.NewResult(e.Graph.Follow(t.Context(), 2, 1)).Must(t)
	redistest.NewResult(e.Graph.Like(t.Context(), graph.LikeParams{MessageID: messageID, UserID: 2})).Must(t)
	return fixture{Engine: e, t: t, db: db, messageID: messageID, commentID: commentID}
}

func (f fixture) runRebuild() rebuild.Result {
	return redistest.NewResult(f.Rebuilder.Rebuild(f.t.Context(), func(int, int) {})).Must(f.t)
}

func TestRebuild_DeletesOnlyCachesFromConsistentData(t *testing.T) {
	f := newFixture(t)
	cacheKey, keyCount := f.Prefix.Key(keys.MessageCache, f.messageID), len(f.db.Keys("*"))
	require.Equal(t, 1, f.db.Int("EXISTS", cacheKey))

	var lastProgress [2]int
	result, err := f.Rebuilder.Rebuild(t.Context(), func(doneCount, totalCount int) { lastProgress = [2]int{doneCount, totalCount} })
	require.NoError(t, err)
	assert.Zero(t, result)
	assert.Equal(t, [2]int{keyCount, keyCount}, lastProgress)
	assert.Zero(t, f.db.Int("EXISTS", cacheKey))
	assert.Len(t, f.db.Keys("*"), keyCount-1)
}

func TestRebuild_MatchesFansToFollowing(t *testing.T) {
	f := newFixture(t)
	redistest.NewResult(f.Graph.Follow(t.Context(), 3, 1)).Must(t)
	f.db.Do("DEL", f.Prefix.Key(keys.Following, 3), f.Prefix.Key(keys.FollowingOrder, 3))
	f.db.Do("SREM", f.Prefix.Key(keys.Fans, 1), 2)
	f.db.Do("ZREM", f.Prefix.Key(keys.FanOrder, 1), 2)

	assert.Positive(t, f.runRebuild().FixedCount)
	assert.Equal(t, []string{"2"}, f.db.Strings("SMEMBERS", f.Prefix.Key(keys.Fans, 1)))
	assert.Equal(t, []string{"2"}, f.db.Strings("ZRANGEBYSCORE", f.Prefix.Key(keys.FanOrder, 1), 0, "+inf"))
	assert.Zero(t, f.runRebuild().FixedCount)
}

func TestRebuild_CorrectsMessageCounters(t *testing.T) {
	f := newFixture(t)
	messageKey := f.Prefix.Key(keys.Message, f.messageID)
	f.db.Do("HSET", messageKey, "likes", 9, "comments", 0, "reposts", -1)

	assert.Equal(t, 1, f.runRebuild().FixedCount)
	assert.Equal(t, []string{"1", "1", "0"}, f.db.Strings("HMGET", messageKey, "likes", "comments", "reposts"))
}

func TestRebuild_DeletesCommentOfMissingMessageOnlyWithEvidenceOfDelete(t *testing.T) {
	f := newFixture(t)
	commentKey := f.Prefix.Key(keys.Comment, f.commentID)
	f.db.Do("DEL", f.Prefix.Key(keys.Message, f.messageID))
	f.runRebuild()
	assert.Equal(t, 1, f.db.Int("EXISTS", commentKey))

	// A delete also removes the message's collections, and leaves their orders.
	f.db.Do("DEL", f.Prefix.Key(keys.Comments, f.messageID), f.Prefix.Key(keys.Likes, f.messageID))
	f.runRebuild()
	assert.Zero(t, f.db.Int("EXISTS", commentKey))
}

func TestRebuild_CompletesDeletionOfUserWithTombstone(t *testing.T) {
	f := newFixture(t)
	tombstoneKey := f.Prefix.Key(keys.Tombstone, 2)
	f.db.Do("SET", tombstoneKey, 2)
	f.db.Do("DEL", f.Prefix.Key(keys.Commented, 2)) // so only the key scan can find the comment

	f.runRebuild()
	assert.Equal(t, []string{tombstoneKey}, f.db.Keys("user::{2}*"))
	assert.Empty(t, f.db.Keys("comment::*"))
	assert.Equal(t, []string{"0", "0"}, f.db.Strings("HMGET", f.Prefix.Key(keys.Message, f.messageID), "likes", "comments"))
	assert.Equal(t, []string{command.FormatInt(f.messageID)}, f.db.Strings("ZRANGE", f.Prefix.Key(keys.PersonalTimeline, 1), 0, -1))
}
