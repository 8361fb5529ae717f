package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// This ID and this text cannot occur in other data by coincidence.
const (
	erasedUser weibo.UserID = 9_182_736_455_463_728_190
	erasedText              = "a secret"
)

// requireErased checks that no key contains erasedText, and that every key that contains erasedUser has a
// TTL.
func (fx fixture) requireErased() {
	fx.t.Helper()
	for key, values := range fx.db.Dump() {
		keyAndValues := key + " " + strings.Join(values, " ")
		require.NotContains(fx.t, keyAndValues, erasedText)
		if strings.Contains(keyAndValues, fmt.Sprint(erasedUser)) {
			require.Positive(fx.t, fx.db.Int("TTL", fx.db.Key("%s", key)), "%q", keyAndValues)
		}
	}
	require.Zero(fx.t, fx.db.Int("EXISTS", fx.inboxKey(erasedUser)))
}

// writeAsErasedUser makes every kind of write as erasedUser, through packages feed and weibo.
func (s seededFixture) writeAsErasedUser() {
	t, comments := s.t, weibo.NewComment(s.client)
	s.followUsers(erasedUser, lin)
	require.NoError(t, weibo.NewRelationShip(s.client).Follow(ctx, mei, erasedUser))
	s.readHomeIDs(erasedUser, 9)
	ownMessage := newResult(s.Post(ctx, erasedUser, erasedText, feed.RequestID(erasedText))).Must(t).ID
	newResult(s.Post(ctx, erasedUser, erasedText, feed.At(importTime))).Must(t)
	newResult(s.publishWithRootAPI(erasedUser, erasedText, weibo.NoOrigin)).Must(t)
	newResult(weibo.NewMessage(s.client).Create(ctx, erasedUser, erasedText, s.message)).Must(t)
	newResult(s.Repost(ctx, erasedUser, "", s.message)).Must(t)
	newResult(s.Repost(ctx, erasedUser, erasedText, s.message)).Must(t)
	newResult(s.AddComment(ctx, erasedUser, s.message, erasedText, feed.RequestID("r"))).Must(t)
	newResult(comments.Create(ctx, erasedUser, erasedText)).Must(t)
	require.NoError(t, weibo.NewCommentList(s.client, s.message).Push(ctx, newResult(comments.Create(ctx, erasedUser, erasedText)).Must(t)))
	newResult(s.Like(ctx, erasedUser, s.message)).Must(t)
	require.NoError(t, weibo.NewLikeMessage(s.client, 77).Like(ctx, erasedUser)) // message 77 does not exist
	newResult(s.EditMessage(ctx, erasedUser, ownMessage, erasedText+"!", feed.WithTopics(erasedText), feed.WithMetadata(erasedText))).Must(t)
	newResult(s.Post(ctx, erasedUser, "", withTopics, feed.WithMetadata(erasedText))).Must(t)
	newResult(s.AddComment(ctx, erasedUser, s.message, "", feed.WithMetadata(erasedText))).Must(t)
	newResult(s.BlockUser(ctx, erasedUser, zoe)).Must(t)
	newResult(s.Repost(ctx, mei, "", ownMessage)).Must(t)
	newResult(s.Like(ctx, kai, ownMessage)).Must(t)
	newResult(s.AddComment(ctx, kai, ownMessage, "deleted with the message")).Must(t)
	s.readHomeIDs(mei, 9)
}

// readOtherUsersPages returns the lists of the seeded users as text.
func (s seededFixture) readOtherUsersPages() string {
	var pages []any
	for user := lin; user <= zoe; user++ {
		pages = append(pages, newResult(s.Home(ctx, user, "", 99)).Must(s.t).Items, newResult(s.Liked(ctx, user, user, "", 99)).Must(s.t).Items,
			newResult(s.CommentsBy(ctx, user, "", 99)).Must(s.t).Items, newResult(s.Fans(ctx, user, user, "", 99)).Must(s.t).Items,
			newResult(s.Following(ctx, user, user, "", 99)).Must(s.t).Items)
	}
	return fmt.Sprintf("%+v", pages)
}

func TestErase_RemovesAllUserDataAndNothingElse(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s := newSeededFixture(t, db)
		before := s.readOtherUsersPages()
		s.writeAsErasedUser()
		s.withPullModeAuthor(erasedUser, func() { s.postMessages(erasedUser, 1) })
		for range 2 {
			require.NoError(t, s.Erase(ctx, erasedUser))
			s.requireErased()
			assert.Equal(t, before, s.readOtherUsersPages())
		}
		s.audit(zoe, 77)

		s.followUsers(mei, erasedUser)
		s.readHomeIDs(mei, 9)
		newPosts := s.postMessages(erasedUser, 1)
		assert.Equal(t, append(newPosts, s.message), s.readHomeIDs(mei, 9), "Home after the erased user posts again")
	})
}

func TestErase_KeepsAccountAndQuotesByOthers(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		user := newResult(weibo.NewUser(fx.client).Create(ctx, "Lin", "lin@example.com", "pw")).Must(t)
		quote := newResult(fx.Repost(ctx, mei, "look", fx.postMessages(user, 1)[0])).Must(t)
		require.NoError(t, fx.Erase(ctx, user))
		assert.Equal(t, feed.Entry{MessageInfo: quote}, fx.getEntry(mei, quote.ID))
		assert.Equal(t, []feed.Profile{{ID: user, Name: "Lin"}}, newResult(fx.Profiles(ctx, 0, []weibo.UserID{user})).Must(t))
	})
}

func TestErase_DeletesInBatchesAndKeepsProgress(t *testing.T) {
	t.Parallel()
	for name, resume := range map[string]func(fixture) error{
		"Erase":  func(fx fixture) error { return fx.Erase(ctx, erasedUser) },
		"Repair": func(fx fixture) error { return newResult(fx.Repair(ctx)).Err },
	} {
		t.Run(name, func(t *testing.T) {
			forEachBackend(t, func(t *testing.T, fx fixture) {
				fx.skipOnMiniredis()
				if (name == "Repair") != (fx.db.Shards > 0) { // a quick run has one case on each backend
					skipUnlessExhaustive(t)
				}
				for fan := range weibo.UserID(300) {
					fx.followUsers(100+fan, erasedUser)
				}
				fx.postMessages(erasedUser, 2)
				countFans := func() int { return fx.db.Int("SCARD", fx.db.Key("user::{%d}::fans", erasedUser)) }
				interceptor := fx.db.NewInterceptor()
				interceptor.SetHook(func(command []string, forward func() error) error {
					if command[0] == "ZRANGEBYSCORE" && strings.HasSuffix(command[1], "::fan_order") && countFans() < 300 {
						return redistest.ErrDisconnected
					}
					return forward()
				})
				require.ErrorIs(t, feed.New(interceptor.Client).Erase(ctx, erasedUser), redistest.ErrDisconnected)
				require.Positive(t, countFans())
				require.Empty(t, fx.readPersonalIDs(erasedUser, 9))
				require.NoError(t, resume(fx))
				fx.requireErased()
			})
		})
	}
}

func TestErase_RemovesWritesCrashedAtEveryCommand(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.skipOnMiniredis()
		id := fx.postMessages(lin, 1)[0]
		for name, write := range map[string]func(*feed.Feed) error{
			"post":     func(f *feed.Feed) error { return newResult(f.Post(ctx, erasedUser, erasedText)).Err },
			"comment":  func(f *feed.Feed) error { return newResult(f.AddComment(ctx, erasedUser, id, erasedText)).Err },
			"like":     func(f *feed.Feed) error { return newResult(f.Like(ctx, erasedUser, id)).Err },
			"followed": func(f *feed.Feed) error { return newResult(f.Follow(ctx, lin, erasedUser)).Err },
			"block":    func(f *feed.Feed) error { return newResult(f.BlockUser(ctx, erasedUser, zoe)).Err },
			"unfollow": func(f *feed.Feed) error {
				fx.followUsers(erasedUser, lin)
				return newResult(f.Unfollow(ctx, erasedUser, lin)).Err
			},
		} {
			t.Run(name, func(t *testing.T) {
				redistest.RunAtCommands(t, selectByMode(2, 1), selectByMode(5, 1), func(t *testing.T, n int) bool {
					fx, interceptor := fx, fx.db.NewInterceptor()
					fx.t = t
					reached := interceptor.RunAfterCommand(n, redistest.InjectCrash)
					if err := write(feed.New(interceptor.Client)); !reached() {
						require.NoError(t, err)
					}
					require.NoError(t, fx.Erase(ctx, erasedUser))
					for _, journal := range fx.db.Keys("journal::*") { // Erase keeps an unexpired entry, whose writer may still be running
						fx.db.Do("DEL", journal)
					}
					fx.requireErased()
					return reached()
				})
			})
		}
	})
}

func TestErase_EarlierRefreshCursorReturnsLaterItems(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for _, name := range []string{"Fans", "Following", "Liked"} {
			l := newFixture(t, fx.db.WithNewPrefix(t)).newListFixture(name)
			l.addItems(2)
			newer := l.readPage("", 1).Newer
			require.NoError(t, l.Erase(ctx, lin))
			expected := l.addItems(1)
			assert.Equal(t, expected, l.readPage(newer, 9).Items, name)
		}
	})
}

// Journal entries also contain small numbers, such as operation codes, that must not be read as user IDs.
func TestErase_IgnoresJournalEntriesOfOtherUsers(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		require.ErrorIs(t, newResult(fx.withClient(newCrashingClient(fx.db)).Post(ctx, erasedUser, "interrupted")).Err, redistest.ErrDisconnected)
		for user := lin; user <= kai; user++ {
			commands := fx.recordCommands(func(fx fixture) { require.NoError(t, fx.Erase(ctx, user)) })
			require.NotContains(t, fmt.Sprint(commands), fmt.Sprint(erasedUser))
		}
	})
}
