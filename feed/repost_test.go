package feed_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestRepost_OnePlainRepostAndManyQuotesPerUser(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id := fx.postMessages(lin, 1)[0]
		repost := func(content string) weibo.MessageInfo { return newResult(fx.Repost(ctx, mei, content, id)).Must(t) }
		first, second := repost("look"), repost("look")
		assert.False(t, fx.getEntry(mei, id).Reposted)
		assert.False(t, newResult(fx.Unrepost(ctx, mei, id)).Must(t))

		plainRepost := repost("")
		for _, blank := range []string{"", " ", "\u3000\n", "\u200b"} {
			assert.Equal(t, plainRepost, repost(blank), "%q", blank)
		}
		assert.Equal(t, []weibo.MessageID{plainRepost.ID, second.ID, first.ID}, fx.readRepostIDs(id))
		assert.True(t, fx.getEntry(mei, id).Reposted)
		assert.True(t, fx.getEntry(mei, first.ID).Original.Reposted)
		assert.False(t, fx.getEntry(kai, id).Reposted)

		assert.True(t, newResult(fx.Unrepost(ctx, mei, id)).Must(t))
		assert.False(t, newResult(fx.Unrepost(ctx, mei, id)).Must(t))
		assert.False(t, fx.getEntry(mei, id).Reposted)
		assert.Equal(t, []weibo.MessageID{second.ID, first.ID}, fx.readRepostIDs(id))
		assert.Greater(t, repost("").ID, plainRepost.ID)
		fx.audit(kai)
	})
}

func TestRepost_OfPlainRepostResolvesToOrigin(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		original := newResult(fx.Post(ctx, lin, "the text")).Must(t)
		byMei := newResult(fx.Repost(ctx, mei, "", original.ID)).Must(t)
		byKai := newResult(fx.Repost(ctx, kai, "", byMei.ID)).Must(t)
		require.Equal(t, original.ID, byKai.Origin)
		assert.Equal(t, original, fx.getEntry(0, byKai.ID).Original.MessageInfo)
		assert.Equal(t, byKai, newResult(fx.Repost(ctx, kai, "", original.ID)).Must(t))
		assert.True(t, newResult(fx.Unrepost(ctx, mei, original.ID)).Must(t))
		assert.Equal(t, original, fx.getEntry(0, byKai.ID).Original.MessageInfo)
		assert.Equal(t, []weibo.MessageID{byKai.ID}, fx.readRepostIDs(original.ID))

		quote := newResult(fx.Repost(ctx, zoe, "look", byKai.ID)).Must(t)
		assert.Equal(t, original.ID, quote.Origin)
		assert.Equal(t, quote.ID, newResult(fx.Repost(ctx, mei, "", quote.ID)).Must(t).Origin, "a quote must not resolve to its origin")
	})
}

func TestRepost_PublishesPlainRepostThatRootAPICreated(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		origin := fx.postMessages(lin, 1)[0]
		fx.followUsers(kai, mei)
		fx.readHomeIDs(kai, 9)
		created := newResult(weibo.NewMessage(fx.client).Create(ctx, mei, "", origin)).Must(t)
		assert.Equal(t, created, newResult(fx.Repost(ctx, mei, "", origin)).Must(t).ID)
		assert.Equal(t, []weibo.MessageID{created}, fx.readHomeIDs(kai, 9))
		fx.audit(kai)
	})
}

func TestUnrepost_NotFoundAfterOriginIsDeleted(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id := fx.postMessages(lin, 1)[0]
		plainRepost := newResult(fx.Repost(ctx, mei, "", id)).Must(t)
		require.NoError(t, fx.DeleteMessage(ctx, lin, id))
		assert.Empty(t, newResult(fx.Entries(ctx, mei, []weibo.MessageID{plainRepost.ID})).Must(t))
		assert.ErrorIs(t, newResult(fx.Repost(ctx, kai, "", plainRepost.ID)).Err, weibo.ErrNotFound)
		assert.ErrorIs(t, newResult(weibo.NewMessage(fx.client).GetByID(ctx, plainRepost.ID)).Err, weibo.ErrNotFound)
		assert.ErrorIs(t, newResult(fx.Unrepost(ctx, mei, id)).Err, weibo.ErrNotFound)
		fx.audit(kai)
	})
}

func TestRepost_ConcurrentDuplicateAtEveryCommandCreatesOne(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		runAtEveryCommand(t, func(t *testing.T, n int) bool {
			fx := newFixture(t, db.WithNewPrefix(t))
			id, interceptor := fx.postMessages(lin, 1)[0], fx.db.NewInterceptor()
			var second weibo.MessageInfo
			reached := interceptor.RunAfterCommand(n, func() (err error) {
				second, err = fx.Repost(ctx, mei, "", id)
				return err
			})
			first := newResult(feed.New(interceptor.Client).Repost(ctx, mei, "", id)).Must(t)
			if reached() {
				require.Equal(t, first, second)
			}
			require.Equal(t, []weibo.MessageID{first.ID}, fx.readRepostIDs(id))
			require.Equal(t, []weibo.MessageID{first.ID}, fx.readHomeIDs(mei, 9))
			require.Len(t, fx.db.Keys("message::{*}"), 2)
			return reached()
		})
	})
}

func TestRepost_ConcurrentCallsKeepOnePlainRepost(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for round := range fx.scaleForBackend(10) {
			id := fx.postMessages(lin, 1)[0]
			var actual [8]redistest.Result[weibo.MessageInfo]
			redistest.RunConcurrently(len(actual), func(i int) {
				actual[i] = newResult(fx.Repost(ctx, mei, "", id, []feed.WriteOption{nil, feed.RequestID(fmt.Sprint(round, i))}[i%2]))
			})
			for _, result := range actual {
				require.Equal(t, actual[0].Must(t), result.Must(t))
			}
			require.Equal(t, []weibo.MessageID{actual[0].Value.ID}, fx.readRepostIDs(id))

			redistest.RunConcurrently(len(actual), func(i int) {
				if i%2 == 0 {
					assert.NoError(t, newResult(fx.Unrepost(ctx, mei, id)).Err)
				} else {
					assert.NoError(t, newResult(fx.Repost(ctx, mei, "", id)).Err)
				}
			})
			repostCount := len(fx.readRepostIDs(id))
			require.LessOrEqual(t, repostCount, 1)
			require.Equal(t, repostCount == 1, fx.getEntry(mei, id).Reposted)
		}
		fx.audit(mei)
	})
}

// Package weibo does not resolve a repost of a plain repost, so its chains have any length.
func TestRepost_LongChainFromPackageWeiboAcceptsWritesAndAppliesBlocks(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		const chainLength, firstReposter = 110, weibo.UserID(100)
		messages := weibo.NewMessage(fx.client)
		last := fx.postMessages(lin, 1)[0]
		for i := range weibo.UserID(chainLength) {
			last++ // stored directly, because each Create reads the whole chain
			fx.db.Do("HSET", fx.db.Key("message::{%d}", last), "author", int64(firstReposter+i), "time", 1, "origin", int64(last-1), "content", "")
		}
		comment := newResult(weibo.NewComment(fx.client).Create(ctx, mei, "comment")).Must(t)
		runWrites := func() []error {
			return []error{
				newResult(messages.Create(ctx, mei, "", last)).Err,
				weibo.NewCommentList(fx.client, last).Push(ctx, comment),
				weibo.NewLikeMessage(fx.client, last).Like(ctx, mei),
			}
		}
		newResult(fx.BlockUser(ctx, mei, kai)).Must(t) // a like reads the chain only for a user with a block
		require.NoError(t, errors.Join(runWrites()...))

		for _, author := range []weibo.UserID{lin, firstReposter + chainLength - 1} {
			newResult(fx.BlockUser(ctx, author, mei)).Must(t)
			for i, err := range runWrites() {
				assert.ErrorIs(t, err, feed.ErrBlocked, "write %d, blocked by %d", i, author)
			}
			newResult(fx.UnblockUser(ctx, author, mei)).Must(t)
		}
	})
}
