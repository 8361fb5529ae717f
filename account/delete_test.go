package account_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// writeEveryKind writes every kind of data as user id, through all three packages. All text contains
// "private". The user and Mei like, comment on and repost each other's messages.
func (f fixture) writeEveryKind(id weibo.UserID) (meiMessage weibo.MessageID) {
	t, timeline := f.t, weibo.NewTimeline(f.client)
	meiMessage = newResult(f.feed.Post(ctx, mei, "Hello")).Must(t).ID
	newResult(f.feed.Follow(ctx, mei, id)).Must(t)
	require.NoError(t, weibo.NewRelationShip(f.client).Follow(ctx, id, mei))
	for _, reader := range []weibo.UserID{id, mei} {
		newResult(f.feed.Home(ctx, reader, "", 10)).Must(t)
	}

	userMessage := newResult(f.feed.Post(ctx, id, "private post", feed.RequestID("private"))).Must(t)
	newResult(f.feed.Repost(ctx, id, "private quote", meiMessage)).Must(t)
	newResult(f.feed.Repost(ctx, id, "", meiMessage)).Must(t)
	newResult(f.feed.AddComment(ctx, id, meiMessage, "private comment", feed.RequestID("private"))).Must(t)
	newResult(f.feed.Like(ctx, id, meiMessage)).Must(t)
	newResult(f.feed.Like(ctx, mei, userMessage.ID)).Must(t)
	newResult(f.feed.AddComment(ctx, mei, userMessage.ID, "Welcome")).Must(t)
	newResult(f.feed.Repost(ctx, mei, "Look", userMessage.ID)).Must(t)

	for _, isPublished := range []bool{false, true} {
		message := newResult(weibo.NewMessage(f.client).Create(ctx, id, "private message", weibo.NoOrigin)).Must(t)
		comment := newResult(weibo.NewComment(f.client).Create(ctx, id, "private comment")).Must(t)
		if isPublished {
			messageTime := newResult(weibo.NewMessage(f.client).GetByID(ctx, message)).Must(t).Time
			require.NoError(t, timeline.PersonalPush(ctx, id, message, messageTime))
			require.NoError(t, timeline.Broadcast(ctx, message, messageTime, id, mei))
			require.NoError(t, weibo.NewCommentList(f.client, meiMessage).Push(ctx, comment))
			require.NoError(t, weibo.NewLikeMessage(f.client, 404).Like(ctx, id))
		}
	}

	require.NoError(t, f.SetName(ctx, id, "Private Two"))
	require.NoError(t, f.SetEmail(ctx, id, "private2@example.com"))
	require.NoError(t, f.SetPassword(ctx, id, "new"))
	newResult(f.feed.Home(ctx, mei, "", 10)).Must(t)
	return meiMessage
}

// findUserData returns the keys that contain "private", or that contain id and have no TTL.
func (f fixture) findUserData(id weibo.UserID) (keys []string) {
	for key, values := range f.db.Dump() {
		text := strings.ToLower(key + " " + strings.Join(values, " "))
		if strings.Contains(text, "private") || strings.Contains(text, fmt.Sprint(id)) && f.db.Int("TTL", f.db.Key("%s", key)) == -1 {
			keys = append(keys, key)
		}
	}
	return keys
}

func TestDelete_LeavesNoUserData(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		id := f.createAccount("Private").ID
		other := f.createAccount("Kai") // so that the last allocated ID is not the user's
		meiMessage := f.writeEveryKind(id)
		require.Greater(t, len(f.findUserData(id)), 20)

		require.NoError(t, f.Delete(ctx, id))
		assert.Equal(t, []string{fmt.Sprintf("user::{%d}::deleted", id)}, f.findUserData(id), "only the tombstone may remain")
		assert.ErrorIs(t, f.Delete(ctx, id), weibo.ErrNotFound)
		assert.Equal(t, model{{id: other.ID, name: "Kai", email: "Kai", password: "old"}}, f.auditAccounts())

		home := newResult(f.feed.Home(ctx, mei, "", 10)).Must(t).Items
		require.Len(t, home, 2)
		assert.Equal(t, "Look", home[0].Content)
		assert.Nil(t, home[0].Original)
		assert.Equal(t, meiMessage, home[1].ID)
		assert.Equal(t, feed.Entry{MessageInfo: home[1].MessageInfo}, home[1], "no likes, comments or reposts")

		assert.NotEqual(t, id, newResult(f.users.Create(ctx, "Private Two", "private2@example.com", "old")).Must(t))
		f.createAccount("Private")
	})
}

// interruptDelete crashes a Delete before the first command at which shouldCrash returns true.
func (f fixture) interruptDelete(id weibo.UserID, shouldCrash func() bool) {
	interceptor := f.newInterceptor()
	interceptor.SetHook(func(_ []string, forward func() error) error {
		if shouldCrash() {
			return redistest.ErrDisconnected
		}
		return forward()
	})
	require.ErrorIs(f.t, f.withClient(interceptor.Client).Delete(ctx, id), redistest.ErrDisconnected)
}

// Repair is paused after each of its commands on the journal, while a second Delete completes the deletion.
func TestDelete_ConcurrentRepairErasesNoLaterWrite(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		redistest.RunAtCommands(t, 1, 1, func(t *testing.T, commandCount int) bool {
			f := newFixture(t, f.db.WithNewPrefix(t))
			require.NoError(t, f.Import(ctx, makeUserInfo(lin), ""))
			interceptor, journal := f.newInterceptor(), f.db.Key("journal::erase")
			f.interruptDelete(lin, func() bool { return f.db.Int("EXISTS", journal) == 1 })
			var journalCommandCount atomic.Int64
			interceptor.SetHook(func(command []string, forward func() error) error {
				err := forward()
				if slices.Contains(command, journal) && journalCommandCount.Add(1) == int64(commandCount) {
					if err := f.Delete(ctx, lin); err != nil {
						assert.ErrorIs(t, err, weibo.ErrNotFound)
					}
				}
				return err
			})
			newResult(feed.New(interceptor.Client).Repair(ctx)).Must(t)

			require.NoError(t, f.Import(ctx, makeUserInfo(lin), ""))
			newResult(f.feed.Post(ctx, lin, "A new start")).Must(t)
			assert.Zero(t, newResult(f.feed.Repair(ctx)).Must(t))
			assert.Len(t, newResult(f.feed.Personal(ctx, 0, lin, "", 9)).Must(t).Items, 1)
			return journalCommandCount.Load() >= int64(commandCount)
		})
	})
}
