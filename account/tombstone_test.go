package account_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// listWritesOf returns every write that adds data by or to user. message is Mei's.
func (f fixture) listWritesOf(user weibo.UserID, message weibo.MessageID) []func() error {
	return []func() error{
		func() error {
			return newResult(f.feed.Post(ctx, user, "private", feed.RequestID("r"), feed.WithTopics("a"))).Err
		},
		func() error { return newResult(f.feed.Repost(ctx, user, "", message)).Err },
		func() error { return newResult(f.feed.AddComment(ctx, user, message, "private")).Err },
		func() error { return newResult(f.feed.Like(ctx, user, message)).Err },
		func() error { return newResult(f.feed.Follow(ctx, user, mei)).Err },
		func() error { return newResult(f.feed.Follow(ctx, mei, user)).Err },
		func() error { return newResult(f.feed.BlockUser(ctx, user, kai)).Err },
		func() error { return newResult(f.feed.BlockUser(ctx, kai, user)).Err },
		func() error {
			return newResult(weibo.NewMessage(f.client).Create(ctx, user, "private", weibo.NoOrigin)).Err
		},
		func() error { return newResult(weibo.NewComment(f.client).Create(ctx, user, "private")).Err },
		func() error { return weibo.NewRelationShip(f.client).Follow(ctx, lin, user) },
		func() error { return weibo.NewLikeMessage(f.client, 404).Like(ctx, user) },
		func() error { return weibo.NewTimeline(f.client).PersonalPush(ctx, user, 404, time.Now()) },
		func() error { return f.SetName(ctx, user, fmt.Sprint("Private ", user)) },
	}
}

// makeDeletedUser returns an account whose ID is part of no other stored number.
func makeDeletedUser(index int) weibo.UserInfo {
	return weibo.UserInfo{ID: 9_182_736_455_463_000_000 + weibo.UserID(index), Name: fmt.Sprint("Private", index), Email: fmt.Sprint("private", index, "@example.com")}
}

func (f fixture) requireOnlyTombstone(id weibo.UserID) {
	f.t.Helper()
	require.Equal(f.t, []string{fmt.Sprintf("user::{%d}::deleted", id)}, f.findUserData(id))
}

func TestDelete_LaterWritesAreNotFoundUntilImport(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		user, message := makeDeletedUser(0), newResult(f.feed.Post(ctx, mei, "Hello")).Must(t).ID
		require.NoError(t, f.Import(ctx, user, ""))
		first := newResult(f.feed.Post(ctx, user.ID, "private", feed.RequestID("r"))).Must(t)
		require.NoError(t, f.Delete(ctx, user.ID))
		for i, write := range append(f.listWritesOf(user.ID, message),
			func() error { return newResult(f.feed.Unfollow(ctx, mei, user.ID)).Err },
			func() error { return newResult(f.feed.Unlike(ctx, user.ID, message)).Err },
			func() error { return newResult(f.feed.Unrepost(ctx, user.ID, message)).Err },
			func() error { return f.feed.DeleteMessage(ctx, user.ID, message) },
			func() error { return f.feed.Erase(ctx, user.ID) },
		) {
			assert.ErrorIs(t, write(), weibo.ErrNotFound, "write %d", i)
		}
		newResult(f.feed.Home(ctx, user.ID, "", 10)).Must(t)
		taken := f.createAccount("Taken")
		assert.ErrorIs(t, f.Import(ctx, weibo.UserInfo{ID: user.ID, Name: taken.Name}, ""), weibo.ErrNameTaken)
		assert.Len(t, f.db.Keys(fmt.Sprintf("*%d*", user.ID)), 1)
		f.requireOnlyTombstone(user.ID)

		require.NoError(t, f.Import(ctx, user, ""))
		for i, write := range f.listWritesOf(user.ID, message) {
			assert.NoError(t, write(), "write %d", i)
		}
		assert.Greater(t, newResult(f.feed.Post(ctx, user.ID, "private", feed.RequestID("r"))).Must(t).ID, first.ID)
	})
}

func TestDelete_ConcurrentWritesLeaveOnlyTombstones(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		accountCount := 10
		if redistest.IsExhaustive() && f.db.Miniredis == nil {
			accountCount = 300
		}
		message := newResult(f.feed.Post(ctx, mei, "Hello")).Must(t).ID
		var tombstones []string
		for i := range accountCount {
			user := makeDeletedUser(i)
			require.NoError(t, f.Import(ctx, user, ""))
			calls := append(f.listWritesOf(user.ID, message), func() error { return f.Delete(ctx, user.ID) })
			redistest.RunConcurrently(len(calls), func(j int) {
				time.Sleep(time.Duration(i%5*(len(calls)-1-j)) * 100 * time.Microsecond) // varies the overlap with Delete
				if err := calls[j](); !errors.Is(err, weibo.ErrNotFound) {
					assert.NoError(t, err)
				}
			})
			tombstones = append(tombstones, fmt.Sprintf("user::{%d}::deleted", user.ID))
		}
		assert.ElementsMatch(t, tombstones, f.findUserData(makeDeletedUser(0).ID/1000)) // the digits that all their IDs share
	})
}

func TestDelete_InterruptedCallRefusesLoginAndIsCompletedByLaterCalls(t *testing.T) {
	runScenarios(t, samplingInterval, map[string]scenario{"crash": func(t *testing.T, db *redistest.DB, commandCount int) bool {
		f, user := newFixture(t, db.WithNewPrefix(t)), makeDeletedUser(0)
		require.NoError(t, f.Import(ctx, user, makeArgon2idHash("old", 1, 32)))
		newResult(f.feed.Post(ctx, user.ID, "private")).Must(t)
		interceptor := f.newInterceptor()
		isReached := interceptor.RunAfterCommand(commandCount, redistest.InjectCrash)
		err := f.withClient(interceptor.Client).Delete(ctx, user.ID)
		hasTombstone := len(f.db.Keys("*::deleted")) == 1
		require.True(t, hasTombstone || err != nil)
		require.Equal(t, hasTombstone, newResult(f.users.TryLogin(ctx, user.Email, "old")).Err != nil)

		require.NoError(t, redistest.WaitUntil("later calls to complete the deletion", func() bool {
			f.db.ExpireJournalEntries()
			newResult(feed.New(f.db.NewClient()).Follow(ctx, mei, kai)).Must(t)
			return len(f.db.Keys("journal::erase")) == 0
		}))
		if hasTombstone {
			f.requireOnlyTombstone(user.ID)
		} else {
			require.Len(t, newResult(f.feed.Personal(ctx, 0, user.ID, "", 9)).Must(t).Items, 1)
		}
		return isReached()
	}})
}

func TestRebuild_CompletesDeletionThatAnotherShardLost(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		f.db.SkipMiniredisInQuickRun()
		for _, lostKeys := range []string{"message::*", "comment::*", "*_timeline*", "outbox::*", "user::{2}*", "{accounts}*"} {
			f, user := newFixture(t, f.db.WithNewPrefix(t)), makeDeletedUser(0)
			require.NoError(t, f.Import(ctx, user, ""))
			f.writeEveryKind(user.ID)
			snapshot := f.db.TakeSnapshot(lostKeys, f.db.Nodes...)
			require.NoError(t, f.Delete(ctx, user.ID))
			snapshot.Restore()
			require.Greater(t, len(f.findUserData(user.ID)), 1, lostKeys)

			assert.Positive(t, newResult(f.feed.Rebuild(ctx, nil)).Must(t), lostKeys)
			f.requireOnlyTombstone(user.ID)
		}
	})
}
