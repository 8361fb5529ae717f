package feed_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// listInteractions returns every way in which actor can interact with author, who wrote message.
func (fx fixture) listInteractions(actor, author weibo.UserID, message weibo.MessageID) map[string]func() error {
	return map[string]func() error{
		"Follow":              func() error { return newResult(fx.Follow(ctx, actor, author)).Err },
		"Like":                func() error { return newResult(fx.Like(ctx, actor, message)).Err },
		"AddComment":          func() error { return newResult(fx.AddComment(ctx, actor, message, "text")).Err },
		"plain Repost":        func() error { return newResult(fx.Repost(ctx, actor, "", message)).Err },
		"quote":               func() error { return newResult(fx.Repost(ctx, actor, "text", message)).Err },
		"RelationShip.Follow": func() error { return weibo.NewRelationShip(fx.client).Follow(ctx, actor, author) },
		"LikeMessage.Like":    func() error { return weibo.NewLikeMessage(fx.client, message).Like(ctx, actor) },
		"Message.Create":      func() error { return newResult(weibo.NewMessage(fx.client).Create(ctx, actor, "text", message)).Err },
		"CommentList.Push": func() error {
			return weibo.NewCommentList(fx.client, message).Push(ctx, newResult(weibo.NewComment(fx.client).Create(ctx, actor, "text")).Must(fx.t))
		},
	}
}

func (fx fixture) isFollowingEitherWay(a, b weibo.UserID) bool {
	relationships := weibo.NewRelationShip(fx.client)
	return newResult(relationships.IsFollowing(ctx, a, b)).Must(fx.t) || newResult(relationships.IsFollowing(ctx, b, a)).Must(fx.t) ||
		len(newResult(relationships.GetAllFans(ctx, a)).Must(fx.t))+len(newResult(relationships.GetAllFans(ctx, b)).Must(fx.t)) > 0
}

func TestBlockUser_RejectsInteractionsInBothDirections(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		posts := map[weibo.UserID]weibo.MessageID{lin: fx.postMessages(lin, 1)[0], mei: fx.postMessages(mei, 1)[0]}
		require.True(t, newResult(fx.BlockUser(ctx, lin, mei)).Must(t))
		assert.False(t, newResult(fx.BlockUser(ctx, lin, mei)).Must(t))
		for actor, author := range map[weibo.UserID]weibo.UserID{lin: mei, mei: lin} {
			thirdPartyRepost := newResult(fx.Repost(ctx, kai, "", posts[author])).Must(t).ID
			for _, message := range []weibo.MessageID{posts[author], thirdPartyRepost} {
				for name, interact := range fx.listInteractions(actor, author, message) {
					assert.ErrorIs(t, interact(), feed.ErrBlocked, "%s by %d on message %d", name, actor, message)
				}
			}
			entry := fx.getEntry(0, posts[author])
			assert.Equal(t, [3]int{0, 0, 1}, [3]int{entry.Likes, entry.Comments, entry.Reposts})
		}
		for name, interact := range fx.listInteractions(lin, zoe, fx.postMessages(zoe, 1)[0]) {
			assert.NoError(t, interact(), "%s with a third user", name)
		}

		assert.False(t, newResult(fx.UnblockUser(ctx, mei, lin)).Must(t), "the block is not Mei's")
		require.True(t, newResult(fx.UnblockUser(ctx, lin, mei)).Must(t))
		for name, interact := range fx.listInteractions(mei, lin, posts[lin]) {
			assert.NoError(t, interact(), "%s after UnblockUser", name)
		}
	})
}

func TestBlockUser_EndsFollowsAndAllowsUndoing(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(lin, mei)
		fx.followUsers(mei, lin)
		post := fx.postMessages(lin, 1)[0]
		newResult(fx.Like(ctx, mei, post)).Must(t)
		newResult(fx.Repost(ctx, mei, "", post)).Must(t)
		comment := newResult(fx.AddComment(ctx, mei, post, "text")).Must(t).ID

		newResult(fx.BlockUser(ctx, lin, mei)).Must(t)
		assert.False(t, fx.isFollowingEitherWay(lin, mei))
		assert.True(t, newResult(fx.Unlike(ctx, mei, post)).Must(t))
		assert.True(t, newResult(fx.Unrepost(ctx, mei, post)).Must(t))
		assert.NoError(t, fx.DeleteComment(ctx, mei, post, comment))
		assert.False(t, newResult(fx.Unfollow(ctx, mei, lin)).Must(t))
	})
}

func TestBlockUser_ConcurrentFollowsDoNotSurvive(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		redistest.RunConcurrently(fx.scaleForBackend(selectByMode(50, 300)), func(i int) {
			blocker, target := weibo.UserID(100+2*i), weibo.UserID(101+2*i)
			calls := []func() (bool, error){
				func() (bool, error) { return fx.Follow(ctx, target, blocker) },
				func() (bool, error) { return fx.BlockUser(ctx, blocker, target) },
				func() (bool, error) { return fx.Follow(ctx, blocker, target) },
			}
			redistest.RunConcurrently(len(calls), func(j int) {
				if _, err := calls[j](); err != nil {
					assert.ErrorIs(t, err, feed.ErrBlocked)
					assert.NotEqual(t, 1, j, "BlockUser failed")
				}
			})
			assert.False(t, fx.isFollowingEitherWay(blocker, target), "users %d and %d", blocker, target)
		})
	})
}

func TestBlockUser_InvalidInputWritesNothing(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	for _, call := range []func(weibo.UserID, weibo.UserID) error{
		func(user, target weibo.UserID) error { return newResult(fx.BlockUser(ctx, user, target)).Err },
		func(user, target weibo.UserID) error { return newResult(fx.UnblockUser(ctx, user, target)).Err },
	} {
		assert.ErrorContains(t, call(lin, lin), fmt.Sprintf("invalid target: must differ from user, got %d for both", lin))
		assert.ErrorIs(t, call(0, lin), weibo.ErrInvalid)
		assert.ErrorIs(t, call(lin, -1), weibo.ErrInvalid)
	}
	assert.Empty(t, fx.db.Keys("*"))
}

func TestErase_RemovesOwnBlocksAndKeepsThoseAgainstUser(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		newResult(fx.BlockUser(ctx, lin, mei)).Must(t)
		newResult(fx.BlockUser(ctx, kai, lin)).Must(t)
		kaiPost := fx.postMessages(kai, 1)[0]
		require.NoError(t, fx.Erase(ctx, lin))
		assert.NoError(t, newResult(fx.Follow(ctx, mei, lin)).Err)
		assert.ErrorIs(t, newResult(fx.Follow(ctx, lin, kai)).Err, feed.ErrBlocked)
		assert.ErrorIs(t, newResult(fx.Like(ctx, lin, kaiPost)).Err, feed.ErrBlocked)
	})
}
