package feed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestHome_PreservesIDsAboveFloat64Precision(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		const author, reader = 1<<63 - 1, 1<<53 + 1
		fx.followUsers(reader, author)
		fx.readHomeIDs(reader, 1)
		for id := weibo.MessageID(1 << 53); id <= 1<<53+1; id++ {
			fx.db.Do("HSET", fx.db.Key("message::{%d}", id), "author", int64(author), "time", baseTime.UnixMicro(), "origin", 0, "content", "huge")
			require.NoError(t, weibo.NewTimeline(fx.client).PersonalPush(ctx, author, id, baseTime))
			require.NoError(t, weibo.NewTimeline(fx.client).Broadcast(ctx, id, baseTime, author, reader))
		}
		assert.Equal(t, []weibo.MessageID{1<<53 + 1, 1 << 53}, fx.readHomeIDs(reader, 1))
		assert.Equal(t, []weibo.MessageID{1<<53 + 1, 1 << 53}, fx.readPersonalIDs(author, 1))

		newResult(fx.Like(ctx, reader, 1<<53)).Must(t)
		repost := newResult(fx.Repost(ctx, author, "", 1<<53)).Must(t)
		for viewer, liked := range map[weibo.UserID]bool{reader: true, reader - 1: false} {
			original := newResult(fx.Entries(ctx, viewer, []weibo.MessageID{repost.ID})).Must(t)[0].Original
			assert.Equal(t, &feed.Entry{MessageInfo: weibo.MessageInfo{ID: 1 << 53, Author: author, Content: "huge", Time: baseTime}, Likes: 1, Reposts: 1, Liked: liked}, original)
		}
	})
}

func TestPost_OrderedWhileClockIsStopped(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	fx.db.Miniredis.SetTime(baseTime)
	expected := fx.postMessages(lin, 12)
	assert.Equal(t, expected, fx.readHomeIDs(lin, 5))
	assert.Equal(t, expected, fx.readPersonalIDs(lin, 5))
}

// A caller of package weibo may push many messages with the same timestamp.
func TestHome_EqualTimestampsSortByID(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(kai, lin, mei)
		var expected []weibo.MessageID
		for i := range fx.scaleForBackend(200) {
			author := lin + weibo.UserID(i%2)
			id := newResult(weibo.NewMessage(fx.client).Create(ctx, author, "tied", weibo.NoOrigin)).Must(t)
			require.NoError(t, weibo.NewTimeline(fx.client).PersonalPush(ctx, author, id, baseTime))
			require.NoError(t, weibo.NewTimeline(fx.client).Broadcast(ctx, id, baseTime, author, kai))
			expected = slices.Insert(expected, 0, id)
		}
		assert.Equal(t, expected, fx.readHomeIDs(kai, 7))
	})
}

// Commit 7a39cc6 produced this data and these cursors, under this prefix.
func TestFormat1_HandWrittenCursorsContinue(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.Prefix = "cursors"
		t.Cleanup(func() {
			for _, key := range db.Keys("*") {
				db.Do("DEL", key)
			}
		})
		for id := int64(1); id <= 3; id++ {
			timestamp := baseTime.UnixMicro() + id - 1
			db.Do("HSET", db.Key("message::{%d}", id), "author", 1, "content", "post", "origin", 0, "time", timestamp)
			db.Do("HSET", db.Key("comment::{%d}", id), "author", 2, "content", "hi", "origin", 1, "time", timestamp)
			db.Do("HSET", db.Key("clock::message"), "id", id, "time", timestamp)
			db.Do("HSET", db.Key("clock::comment"), "id", id, "time", timestamp)
			db.Do("ZADD", db.Key("user::1::personal_timeline"), timestamp, id)
			db.Do("LPUSH", db.Key("message::{1}::comments"), id)
			db.Do("ZADD", db.Key("message::{1}::comment_order"), id, id, -id, "last")
		}
		db.Do("SADD", db.Key("user::{1}::fans"), 2)
		db.Do("SADD", db.Key("user::{2}::following"), 1)

		fx := newFixture(t, db)
		require.ErrorIs(t, newResult(fx.Home(ctx, mei, "AAZQ_KuHEAIAAAAAAAAAA7zY9t8", 9)).Err, weibo.ErrMigrationRequired)
		for range 2 { // after the migration, and after a later Rebuild
			newResult(fx.Rebuild(ctx, nil)).Must(t)
			fx.postMessages(lin, 1)
			newResult(fx.AddComment(ctx, kai, 1, "new")).Must(t)
			assert.Equal(t, []weibo.MessageID{2, 1}, getEntryIDs(newResult(fx.Home(ctx, mei, "AAZQ_KuHEAIAAAAAAAAAA7zY9t8", 9)).Must(t).Items))
			assert.Equal(t, []weibo.MessageID{2, 1}, getEntryIDs(newResult(fx.Personal(ctx, 0, lin, "AAZQ_KuHEAIAAAAAAAAAA4Rn7Ao", 9)).Must(t).Items))
			assert.Equal(t, []int64{2, 1}, newResult(toCommentIDPage(fx.Comments(ctx, 1, "AAAAAAAAAAMAAAAAAAAAA4YCWpc", 9))).Must(t).Items)
		}
	})
}

func TestHome_SkipsDeletedMessages(t *testing.T) {
	t.Parallel()
	for _, posts := range []int{30, 175} { // within the inbox, and below its low watermark
		forEachBackend(t, func(t *testing.T, fx fixture) {
			if posts > 100 {
				fx.skipOnMiniredis()
			}
			fx.followUsers(mei, lin)
			ids := fx.postMessages(lin, posts)
			fx.readHomeIDs(mei, 10)
			for _, id := range ids[:posts-5] {
				require.NoError(t, fx.DeleteMessage(ctx, lin, id))
			}
			page := newResult(fx.Home(ctx, mei, "", 10)).Must(t)
			assert.Equal(t, ids[posts-5:], getEntryIDs(page.Items))
			assert.Empty(t, page.Next)
		})
	}
}

func TestFollow_ConcurrentPostAtEveryCommandAppearsOnce(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		runAtEveryCommand(t, func(t *testing.T, n int) bool {
			fx := newFixture(t, db.WithNewPrefix(t))
			fx.postMessages(lin, 1)
			fx.readHomeIDs(mei, 5)
			interceptor := fx.db.NewInterceptor()
			hasRunHook := interceptor.RunAfterCommand(n, func() error {
				fx.readHomeIDs(mei, 5)
				fx.postMessages(lin, 1)
				return nil
			})
			fx.withClient(interceptor.Client).followUsers(mei, lin)
			reached := hasRunHook()
			fx.postMessages(lin, 1)
			require.Equal(t, fx.readPersonalIDs(lin, 5), fx.readHomeIDs(mei, 5))
			return reached
		})
	})
}

func TestUnfollow_HidesBroadcastMessages(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		newResult(fx.publishWithRootAPI(lin, "root API", weibo.NoOrigin)).Must(t)
		assert.Len(t, fx.readHomeIDs(mei, 5), 1)
		newResult(fx.Unfollow(ctx, mei, lin)).Must(t)
		assert.Empty(t, fx.readHomeIDs(mei, 5))
	})
}

func TestPost_DoesNotWriteCustomTimeline(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		fx.postMessages(lin, 1)
		assert.Len(t, fx.readHomeIDs(mei, 5), 1)
		assert.Empty(t, fx.db.Keys("*custom_timeline"))
	})
}

func TestHome_ReaderFollowsThousandsOfAuthors(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		var expected []weibo.MessageID
		for author := weibo.UserID(10); author < 2100; author += weibo.UserID(2100 / fx.scaleForBackend(84)) {
			expected = append(fx.postMessages(author, 1+int(author%3)), expected...)
		}
		fx.db.AddRangeToSet(fx.db.Key("user::{%d}::following", lin), 10, 2100)
		assert.Equal(t, expected, fx.readHomeIDs(lin, 60))
		assert.Equal(t, expected, fx.readHomeIDs(lin, 10_000))
	})
}

func TestEntries_LikedFlagAtEveryLikeCount(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		ids := fx.postMessages(lin, 1)
		for user := weibo.UserID(1); user < weibo.UserID(fx.scaleForBackend(40)); user++ {
			newResult(fx.Like(ctx, user*11, ids[0])).Must(t)
			for viewer, liked := range map[weibo.UserID]bool{0: false, 1: false, 11: true, user * 11: true, user*11 + 11: false} {
				e := newResult(fx.Entries(ctx, viewer, ids)).Must(t)[0]
				require.Equal(t, liked, e.Liked)
				require.EqualValues(t, user, e.Likes)
			}
		}
	})
}

func TestRepost_PreservesContentBytes(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for _, content := range []string{" 1 2 3 ", "a\x00b", "%s%d", "你好\r\n🐼", strings.Repeat("x", 1024), strings.Repeat("x", 1025), strings.Repeat("x", 64<<10), ""} {
			posted := newResult(fx.Repost(ctx, lin, content, fx.postMessages(mei, 1)[0])).Must(t)
			require.Equal(t, content, posted.Content)
			for range 2 { // the second read has no cached message
				require.Equal(t, posted, newResult(fx.Home(ctx, lin, "", 1)).Must(t).Items[0].MessageInfo)
				fx.db.Do("DEL", fx.db.Key("message::{%d}::view", posted.ID))
			}
		}
	})
}

func TestHome_IgnoresCorruptCaches(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		expected := fx.postMessages(lin, 3)
		for _, garbage := range []string{"", "x", "1 2", "\x01\x7f", strings.Repeat("\xff", 30), "\x01\xff\xff\xff\xff\xff\xff\xff\xff\x7f"} {
			fx.db.Do("DEL", fx.inboxKey(lin))
			fx.db.Do("RPUSH", fx.inboxKey(lin), garbage)
			fx.db.Do("SET", fx.db.Key("message::{%d}::view", expected[1]), garbage)
			fx.db.Do("SET", fx.outboxKey(lin), strings.Replace(garbage, "1 2", "0 2 x", 1)) // "1 2" is a valid outbox
			require.Equal(t, expected, fx.readHomeIDs(lin, 2), "%q", garbage)
			fx.db.Do("RPUSH", fx.inboxKey(lin), garbage) // appended to a valid snapshot
			require.Equal(t, expected, fx.readHomeIDs(lin, 2), "%q", garbage)
		}
	})
}

func TestPage_JSONEncoding(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	fx.db.Miniredis.SetTime(baseTime)
	require.NoError(t, account.New(fx.client).Import(ctx, weibo.UserInfo{ID: lin, Name: "Lin", Email: "lin@example.com"}, ""))
	id := fx.postMessages(lin, 2)[1]
	comment := newResult(fx.AddComment(ctx, lin, id, "hi")).Must(t)
	comments, empty := newResult(fx.Comments(ctx, id, "", 5)).Must(t), newResult(fx.Home(ctx, mei, "", 5)).Must(t)
	text := newResult(json.Marshal([]any{
		newResult(fx.Entries(ctx, 0, []weibo.MessageID{id})).Must(t), comments, newResult(fx.Profiles(ctx, 0, []weibo.UserID{lin})).Must(t),
		empty, newResult(fx.Entries(ctx, 0, nil)).Must(t), newResult(fx.Profiles(ctx, 0, nil)).Must(t),
	})).Must(t)
	assert.JSONEq(t, fmt.Sprintf(`[
		[{"id": "%[1]d", "author": "1", "content": "post 0", "time": "2026-05-04T12:00:00Z", "origin": "0", "author_name": "Lin",
		  "likes": 0, "comments": 1, "reposts": 0, "liked": false, "reposted": false, "metadata": "", "edited_at": "0001-01-01T00:00:00Z", "original": null}],
		{"items": [{"id": "%[2]d", "author": "1", "content": "hi", "time": "2026-05-04T12:00:00Z", "author_name": "Lin", "message": "%[1]d", "metadata": ""}],
		 "next": "", "newer": %[3]q},
		[{"id": "1", "name": "Lin", "following": 0, "fans": 0, "messages": 2, "followed": false, "follows_viewer": false,
		  "blocked": false, "blocks_viewer": false, "metadata": ""}],
		{"items": [], "next": "", "newer": %[4]q}, [], []]`, id, comment.ID, comments.Newer, empty.Newer), string(text))
	page := newResult(fx.Home(ctx, lin, "", 1)).Must(t)
	for _, cursor := range []feed.Cursor{page.Next, page.Newer} {
		assert.NotEmpty(t, cursor)
		assert.Equal(t, string(cursor), url.QueryEscape(string(cursor)))
	}
}

func TestHome_MessageBroadcastWithOtherTimestampAppearsOnce(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		ids := fx.postMessages(lin, 2)
		require.NoError(t, weibo.NewTimeline(fx.client).Broadcast(ctx, ids[1], time.Now().Add(time.Hour), mei))
		assert.ElementsMatch(t, ids, fx.readHomeIDs(mei, 10))
	})
}

// Only a first page reads the outbox of a pull-mode author, which holds 8 messages.
func TestHome_IncludesWholeBurstOfPullModeAuthor(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin, kai)
		expected := fx.postMessages(kai, 2)
		fx.readHomeIDs(mei, 5)
		fx.withPullModeAuthor(lin, func() { expected = append(fx.postMessages(lin, 1), expected...) })
		for _, burst := range []int{1, 7, 8, 9, 0} {
			first := newResult(fx.Home(ctx, mei, "", 2)).Must(t)
			added := fx.postMessages(lin, burst)
			require.Equal(t, expected[2:], getEntryIDs(newResult(fx.Home(ctx, mei, first.Next, 99)).Must(t).Items), "second page after %d more posts", burst)
			expected = append(added, expected...)
			require.Equal(t, expected, fx.readHomeIDs(mei, 5), "all pages after %d more posts", burst)
		}
	})
}

// Post may read the followers, and push to an inbox only after its owner has unfollowed and read Home.
func TestPost_ConcurrentUnfollowAtEveryCommandHidesMessage(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		if db.Miniredis != nil {
			t.Skip("miniredis runs scripts too slowly for this number of writes")
		}
		redistest.RunAtCommands(t, 1, selectByMode(3, 1), func(t *testing.T, n int) bool {
			fx := newFixture(t, db.WithNewPrefix(t))
			fx.followUsers(mei, lin)
			fx.readHomeIDs(mei, 5)
			interceptor := fx.db.NewInterceptor()
			reached := interceptor.RunAfterCommand(n, func() error {
				return errors.Join(newResult(fx.Unfollow(ctx, mei, lin)).Err, newResult(fx.Home(ctx, mei, "", 5)).Err)
			})
			fx.withClient(interceptor.Client).postMessages(lin, 1)
			if reached() {
				require.Empty(t, fx.readHomeIDs(mei, 5))
				expected := fx.postMessages(mei, 30) // enough to trigger inbox compaction
				require.Equal(t, expected, fx.readHomeIDs(mei, 50))
			}
			return reached()
		})
	})
}
