package weibo_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestUniqueSetAdd_ReturnsTrueToOneConcurrentCaller(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		set := weibo.NewUniqueSet(c, "tags")
		var addedCount atomic.Int32
		redistest.RunConcurrently(50, func(int) {
			if added, err := set.Add(ctx, "go"); assert.NoError(t, err) && added {
				addedCount.Add(1)
			}
		})
		assert.EqualValues(t, 1, addedCount.Load())
		assert.True(t, newResult(set.IsInclude(ctx, "go")).Must(t))
		assert.False(t, newResult(set.IsInclude(ctx, "Go")).Must(t))
	})
}

func TestUniqueSet_KeyCannotCollideWithOtherData(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		for _, key := range []string{"", "*", "{}", "{a}", "user::{1}::fans", db.Key("user::{1}::fans"), "a\r\nPING"} {
			assert.True(t, newResult(weibo.NewUniqueSet(c, key).Add(ctx, "7")).Must(t), key)
		}
		assert.Empty(t, newResult(weibo.NewRelationShip(c).GetAllFans(ctx, 1)).Must(t))
	})
}
