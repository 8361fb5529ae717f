package weibo_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestFollow_PreservesIDsAboveFloatPrecision(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		relations := weibo.NewRelationShip(c)
		ids := []weibo.UserID{9, 10, 1 << 53, 1<<53 + 1, math.MaxInt64}
		for _, id := range ids {
			require.NoError(t, relations.Follow(ctx, 1, id))
			require.NoError(t, relations.Follow(ctx, id, 2))
		}
		assert.Equal(t, ids, newResult(relations.GetAllFollowing(ctx, 1)).Must(t))
		assert.Equal(t, ids, newResult(relations.GetAllFans(ctx, 2)).Must(t))
	})
}

func TestGetAll_ReadsLargeSetsInBatches(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.AddRangeToSet(db.Key("user::{1}::following"), 10, 6000)
		db.AddRangeToSet(db.Key("user::{2}::following"), 3000, 9000)
		db.AddRangeToSet(db.Key("user::{1}::fans"), 10, 6000)
		db.AddRangeToSet(db.Key("message::{1}::likes"), 10, 6000)
		interceptor := db.NewInterceptor()
		interceptor.SetHook(func(command []string, forward func() error) error {
			assert.NotContains(t, []string{"SMEMBERS", "SINTER"}, command[0])
			assert.Less(t, len(command), 2000)
			return forward()
		})
		relations, expected := weibo.NewRelationShip(interceptor.Client), makeIDRange[weibo.UserID](10, 6000)
		assert.Equal(t, expected, newResult(relations.GetAllFollowing(ctx, 1)).Must(t))
		assert.Equal(t, expected, newResult(relations.GetAllFans(ctx, 1)).Must(t))
		assert.Equal(t, expected, newResult(weibo.NewLikeMessage(interceptor.Client, 1).GetAllLikingUser(ctx)).Must(t))
		assert.Equal(t, makeIDRange[weibo.UserID](3000, 6000), newResult(relations.CommonFollowing(ctx, 1, 2)).Must(t))
	})
}

func TestCommonFollowing_CommandCountDependsOnSmallerSet(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.AddRangeToSet(db.Key("user::{1}::following"), 8, 13)
		db.AddRangeToSet(db.Key("user::{2}::following"), 10, 20_000)
		interceptor := db.NewInterceptor()
		for _, pair := range [][2]weibo.UserID{{1, 2}, {2, 1}} {
			interceptor.RunAfterCommand(8, redistest.InjectCrash)
			assert.Equal(t, []weibo.UserID{10, 11, 12}, newResult(weibo.NewRelationShip(interceptor.Client).CommonFollowing(ctx, pair[0], pair[1])).Must(t))
		}
	})
}
