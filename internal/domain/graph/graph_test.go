package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
)

func newTestService(t *testing.T) (*graph.Service, *redistest.DB) {
	db := redistest.StartMiniredis(t)
	return engine.FromClient(db.NewClient()).Graph, db
}

func TestFollow_ReportsChangeOnceAndWritesBothIndexes(t *testing.T) {
	s, db := newTestService(t)
	for _, expectedChange := range []bool{true, false} {
		assert.Equal(t, expectedChange, redistest.NewResult(s.Follow(t.Context(), 1, 2)).Must(t))
		assert.Equal(t, []string{"2"}, db.Strings("SMEMBERS", s.Prefix.Key(keys.Following, 1)))
		assert.Equal(t, []string{"1"}, db.Strings("SMEMBERS", s.Prefix.Key(keys.Fans, 2)))
	}
	for _, expectedChange := range []bool{true, false} {
		assert.Equal(t, expectedChange, redistest.NewResult(s.Unfollow(t.Context(), 1, 2)).Must(t))
		assert.Empty(t, db.Keys("*::following"))
		assert.Empty(t, db.Keys("*::fans"))
	}
}

func TestBlock_RejectsInvalidUserPairWithoutWriting(t *testing.T) {
	s, db := newTestService(t)
	for _, test := range []struct {
		userID, targetID int64
		expectedField    string
	}{{0, 2, "user"}, {1, -2, "target"}, {3, 3, "target"}} {
		_, err := s.Block(t.Context(), test.userID, test.targetID)
		var invalid *errs.InvalidError
		require.ErrorAs(t, err, &invalid, "%+v", test)
		assert.Equal(t, test.expectedField, invalid.Field)
	}
	assert.Empty(t, db.Keys("*"))
}

func TestEndBlockedFollows_RemovesFollowsOnlyForStoredBlocks(t *testing.T) {
	s, db := newTestService(t)
	for _, follow := range [][2]int64{{1, 2}, {2, 1}, {1, 3}} {
		redistest.NewResult(s.Follow(t.Context(), follow[0], follow[1])).Must(t)
	}
	db.Do("SADD", s.Prefix.Key(keys.Blocking, 1), 2)  // an interrupted block
	db.Do("SREM", s.Prefix.Key(keys.Following, 2), 1) // an interrupted unfollow, which remains in the fans of user 1

	removedCount, err := s.EndBlockedFollows(t.Context(), []index.Entry{
		{Relation: graph.Blocks.Indexes, MemberID: 1, OwnerID: 3},
		{Relation: graph.Blocks.Indexes, MemberID: 1, OwnerID: 2},
	})
	require.NoError(t, err)
	assert.Equal(t, 2, removedCount)
	assert.Equal(t, []string{"3"}, db.Strings("SMEMBERS", s.Prefix.Key(keys.Following, 1)))
	assert.Equal(t, []string{s.Prefix.Key(keys.Fans, 3)}, db.Keys("*::fans"))
}

func TestLike_RejectsUnknownMessageOnlyWithRequireMessage(t *testing.T) {
	s, db := newTestService(t)
	_, err := s.Like(t.Context(), graph.LikeParams{MessageID: 50, UserID: 1, RequireMessage: true})
	assert.ErrorIs(t, err, errs.ErrNotFound)
	assert.Empty(t, db.Keys("*"))

	assert.True(t, redistest.NewResult(s.Like(t.Context(), graph.LikeParams{MessageID: 50, UserID: 1})).Must(t))
	assert.Equal(t, []string{"1"}, db.Strings("SMEMBERS", s.Prefix.Key(keys.Likes, 50)))
	assert.Equal(t, []string{"50"}, db.Strings("SMEMBERS", s.Prefix.Key(keys.Liked, 1)))
}

func TestRemoveRange_RemovesBothSidesUpToMaxScore(t *testing.T) {
	follows := graph.Follows.Indexes
	for ranged, opposite := range map[*index.Index]*index.Index{follows.Primary: follows.Secondary, follows.Secondary: follows.Primary} {
		s, db := newTestService(t)
		for _, userID := range []int64{2, 3} {
			redistest.NewResult(s.Follow(t.Context(), 1, userID)).Must(t)
			redistest.NewResult(s.Follow(t.Context(), userID, 1)).Must(t)
		}
		db.Do("ZADD", s.Prefix.Key(ranged.Order, 1), 100, 2, 101, 3)

		require.NoError(t, s.RemoveRange(t.Context(), journal.Scope{}, graph.Follows, index.Range{Index: ranged, OwnerID: 1, MaxScore: 100}))
		assert.Equal(t, []string{"3"}, db.Strings("SMEMBERS", s.Prefix.Key(ranged.Set, 1)))
		assert.Empty(t, db.Strings("SMEMBERS", s.Prefix.Key(opposite.Set, 2)))
		assert.ElementsMatch(t, []string{"2", "3"}, db.Strings("SMEMBERS", s.Prefix.Key(opposite.Set, 1)), "follows in the other direction")
	}
}
