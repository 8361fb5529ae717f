package events_test

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/events"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var ctx = context.Background()

const lin, mei weibo.UserID = 1, 2

func newResult[T any](value T, err error) redistest.Result[T] { return redistest.NewResult(value, err) }

// A fixture is a consumer of an enabled log, and a writer whose client was opened before it was enabled.
type fixture struct {
	t      *testing.T
	db     *redistest.DB
	client *weibo.Client
	feed   *feed.Feed
	log    *events.Log
	cursor events.Cursor
}

func newFixture(t *testing.T, db *redistest.DB) *fixture {
	client := db.NewClient()
	fx := &fixture{t: t, db: db, client: client, feed: feed.New(client), log: events.New(db.NewClient())}
	require.NoError(t, fx.log.EnableLog(ctx, time.Hour))
	return fx
}

func forEachBackend(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { test(t, newFixture(t, db)) })
}

// readNewEvents reads until it has caught up, and returns the events without their times.
func (fx *fixture) readNewEvents(count int) (all []events.Event) {
	fx.t.Helper()
	for {
		batch, next, err := fx.log.ReadEvents(ctx, fx.cursor, count)
		require.NoError(fx.t, err)
		require.LessOrEqual(fx.t, len(batch), count)
		require.Less(fx.t, len(next), 1000)
		if fx.cursor = next; len(batch) == 0 {
			return all
		}
		for _, event := range batch {
			require.NotZero(fx.t, event.Time)
			event.Time = time.Time{}
			all = append(all, event)
		}
	}
}

func (fx *fixture) requireEvents(expected ...events.Event) {
	fx.t.Helper()
	require.ElementsMatch(fx.t, expected, fx.readNewEvents(100))
}

func (fx *fixture) follow(fan, target weibo.UserID) events.Event {
	newResult(fx.feed.Follow(ctx, fan, target)).Must(fx.t)
	return events.Event{Kind: events.Followed, Actor: fan, Target: target}
}

func (fx *fixture) countStoredEvents() (count int) {
	for _, key := range fx.db.Keys("events::{*}") {
		count += fx.db.Int("XLEN", key)
	}
	return count
}

func TestReadEvents_FeedWritesAreLoggedOnce(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		f := fx.feed
		var post weibo.MessageID
		var comment weibo.CommentID
		for range 2 { // the second call changes nothing
			post = newResult(f.Post(ctx, lin, "text", feed.RequestID("r"))).Must(t).ID
		}
		fx.requireEvents(events.Event{Kind: events.MessageCreated, Actor: lin, Message: post})
		for _, step := range []struct {
			write    func() error
			expected events.Event
		}{
			{func() error { return newResult(f.EditMessage(ctx, lin, post, "new")).Err }, events.Event{Kind: events.MessageEdited, Actor: lin, Message: post}},
			{func() error { return newResult(f.Like(ctx, mei, post)).Err }, events.Event{Kind: events.Liked, Actor: mei, Message: post}},
			{func() error { return newResult(f.Unlike(ctx, mei, post)).Err }, events.Event{Kind: events.Unliked, Actor: mei, Message: post}},
			{func() error { return newResult(f.Follow(ctx, mei, lin)).Err }, events.Event{Kind: events.Followed, Actor: mei, Target: lin}},
			{func() error { return newResult(f.Unfollow(ctx, mei, lin)).Err }, events.Event{Kind: events.Unfollowed, Actor: mei, Target: lin}},
			{func() error { return newResult(f.Follow(ctx, lin, mei)).Err }, events.Event{Kind: events.Followed, Actor: lin, Target: mei}},
			{func() error { return newResult(f.BlockUser(ctx, mei, lin)).Err }, events.Event{Kind: events.Blocked, Actor: mei, Target: lin}},
			{func() error { return newResult(f.UnblockUser(ctx, mei, lin)).Err }, events.Event{Kind: events.Unblocked, Actor: mei, Target: lin}},
		} {
			require.NoError(t, step.write())
			fx.requireEvents(step.expected)
			require.NoError(t, step.write())
			fx.requireEvents()
		}
		for range 2 {
			comment = newResult(f.AddComment(ctx, mei, post, "text", feed.RequestID("r"))).Must(t).ID
		}
		require.NoError(t, f.DeleteComment(ctx, lin, post, comment))
		assert.Equal(t, []events.Event{
			{Kind: events.CommentCreated, Actor: mei, Message: post, Comment: comment},
			{Kind: events.CommentDeleted, Actor: mei, Message: post, Comment: comment},
		}, fx.readNewEvents(1))
	})
}

func TestReadEvents_CascadedDeletesHaveNoneExceptErasedMessages(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		postWithDependents := func() (post, repost weibo.MessageID) {
			post = newResult(fx.feed.Post(ctx, lin, "text")).Must(t).ID
			newResult(fx.feed.Like(ctx, mei, post)).Must(t)
			newResult(fx.feed.AddComment(ctx, mei, post, "text")).Must(t)
			repost = newResult(fx.feed.Repost(ctx, mei, "", post)).Must(t).ID
			require.Len(t, fx.readNewEvents(10), 4)
			return post, repost
		}
		post, _ := postWithDependents()
		require.NoError(t, fx.feed.DeleteMessage(ctx, lin, post))
		fx.requireEvents(events.Event{Kind: events.MessageDeleted, Actor: lin, Message: post})

		post, repost := postWithDependents()
		fx.requireEvents(fx.follow(lin, mei))
		require.NoError(t, fx.feed.Erase(ctx, lin))
		fx.requireEvents(events.Event{Kind: events.UserErased, Actor: lin},
			events.Event{Kind: events.MessageDeleted, Actor: lin, Message: post}, events.Event{Kind: events.MessageDeleted, Actor: mei, Message: repost})
	})
}

func TestReadEvents_RootWritesAreLogged(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		message := newResult(weibo.NewMessage(fx.client).Create(ctx, lin, "text", weibo.NoOrigin)).Must(t)
		comment := newResult(weibo.NewComment(fx.client).Create(ctx, mei, "text")).Must(t)
		likes := weibo.NewLikeMessage(fx.client, message)
		for range 2 {
			require.NoError(t, weibo.NewCommentList(fx.client, message).Push(ctx, comment))
			require.NoError(t, weibo.NewRelationShip(fx.client).Follow(ctx, mei, lin))
			require.NoError(t, likes.Like(ctx, mei))
			require.NoError(t, likes.Undo(ctx, lin))
		}
		fx.requireEvents(
			events.Event{Kind: events.MessageCreated, Actor: lin, Message: message},
			events.Event{Kind: events.CommentCreated, Actor: mei, Comment: comment},
			events.Event{Kind: events.CommentCreated, Actor: mei, Comment: comment, Message: message},
			events.Event{Kind: events.Followed, Actor: mei, Target: lin},
			events.Event{Kind: events.Liked, Actor: mei, Message: message})
	})
}

func TestReadEvents_AccountWritesAreLogged(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		accounts := account.New(fx.client)
		user := newResult(weibo.NewUser(fx.client).Create(ctx, "Ann", "ann@example.com", "password")).Must(t)
		for range 2 {
			require.NoError(t, accounts.Import(ctx, weibo.UserInfo{ID: lin, Name: "Lin", Email: "lin@example.com"}, ""))
			require.NoError(t, accounts.SetName(ctx, user, "Anna"))
			require.ErrorIs(t, accounts.SetName(ctx, user, "Lin"), weibo.ErrNameTaken)
		}
		require.NoError(t, accounts.Delete(ctx, lin))
		require.ErrorIs(t, accounts.Delete(ctx, lin), weibo.ErrNotFound)
		fx.requireEvents(events.Event{Kind: events.AccountCreated, Actor: user}, events.Event{Kind: events.AccountCreated, Actor: lin},
			events.Event{Kind: events.AccountUpdated, Actor: user}, events.Event{Kind: events.UserErased, Actor: lin})
	})
}

func TestReadEvents_KeepsOrderOfEachPairAtEveryCount(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		const pairCount, toggleCount = 8, 5
		redistest.RunConcurrently(pairCount, func(i int) {
			for range toggleCount {
				assert.True(t, newResult(fx.feed.Follow(ctx, weibo.UserID(10+i), 100)).Must(t))
				assert.True(t, newResult(fx.feed.Unfollow(ctx, weibo.UserID(10+i), 100)).Must(t))
			}
		})
		for _, count := range []int{7, 10_000} {
			fx.cursor = ""
			kindsByActor := map[weibo.UserID][]events.Kind{}
			for _, event := range fx.readNewEvents(count) {
				kindsByActor[event.Actor] = append(kindsByActor[event.Actor], event.Kind)
			}
			require.Len(t, kindsByActor, pairCount)
			for _, kinds := range kindsByActor {
				assert.Equal(t, slices.Repeat([]events.Kind{events.Followed, events.Unfollowed}, toggleCount), kinds)
			}
		}
	})
}

func TestReadEvents_LikeInterruptedAtEveryCommandIsLogged(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		redistest.RunAtCommands(t, 1, 1, func(t *testing.T, commandCount int) bool {
			post := newResult(fx.feed.Post(ctx, lin, "text")).Must(t).ID
			fx.readNewEvents(100)
			interceptor := fx.db.NewInterceptor()
			isReached := interceptor.RunAfterCommand(commandCount, redistest.InjectCrash)
			if err := newResult(feed.New(interceptor.Client).Like(ctx, mei, post)).Err; err != nil {
				require.ErrorIs(t, err, redistest.ErrDisconnected)
			}
			newResult(fx.feed.Like(ctx, mei, post)).Must(t) // the retry, which may change nothing
			fx.db.ExpireJournalEntries()
			newResult(fx.feed.Repair(ctx)).Must(t)
			assert.Equal(t, []events.Event{{Kind: events.Liked, Actor: mei, Message: post}}, slices.Compact(fx.readNewEvents(100)))
			return isReached()
		})
	})
}

func TestReadEvents_DisabledExpiredAndCorruptAreErrors(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		readAfter := func(cursor events.Cursor, count int) error {
			batch, next, err := fx.log.ReadEvents(ctx, cursor, count)
			assert.Empty(t, batch)
			assert.Equal(t, cursor, next)
			return err
		}
		fx.follow(mei, lin)
		latest := newResult(fx.log.GetLatestCursor(ctx)).Must(t)
		require.NoError(t, fx.log.EnableLog(ctx, 2*time.Hour))
		assert.NoError(t, readAfter(latest, 1))
		for _, corrupt := range []events.Cursor{"x", latest[1:], "_" + latest[1:], latest + "A", events.Cursor(strings.Repeat("A", 1<<20))} {
			if corrupt != latest {
				assert.ErrorIs(t, readAfter(corrupt, 1), weibo.ErrInvalid)
			}
		}
		assert.ErrorIs(t, readAfter(newResult(newFixture(t, fx.db.WithNewPrefix(t)).log.GetLatestCursor(ctx)).Must(t), 1), weibo.ErrInvalid)
		assert.ErrorIs(t, readAfter(latest, 0), weibo.ErrInvalid)
		assert.ErrorIs(t, fx.log.EnableLog(ctx, 0), weibo.ErrInvalid)

		fx.db.Do("DEL", fx.db.Key("events::{7}")) // its shard restarts empty
		assert.ErrorIs(t, readAfter(latest, 1), events.ErrDisabled)
		require.NoError(t, fx.log.DisableLog(ctx))
		fx.follow(lin, mei)
		assert.Empty(t, fx.db.Keys("events::*"))
		assert.ErrorIs(t, readAfter("", 1), events.ErrDisabled)
		assert.ErrorIs(t, newResult(fx.log.GetLatestCursor(ctx)).Err, events.ErrDisabled)
		require.NoError(t, fx.log.EnableLog(ctx, time.Hour))
		assert.ErrorIs(t, readAfter(latest, 1), events.ErrCursorExpired)
	})
}

func TestReadEvents_PollingTrimsIdleLogWithoutExpiring(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		beforeAll := newResult(fx.log.GetLatestCursor(ctx)).Must(t)
		for target := range weibo.UserID(20) {
			fx.follow(100, 1+target)
		}
		require.NoError(t, fx.log.EnableLog(ctx, time.Millisecond))
		require.Len(t, fx.readNewEvents(3), 20, "expired events that the consumer has not read stay")
		require.NoError(t, redistest.WaitUntil("the log to be empty", func() bool { return fx.readNewEvents(3) == nil && fx.countStoredEvents() == 0 }))
		fx.requireEvents()
		fx.requireEvents(fx.follow(mei, lin))

		_, _, err := fx.log.ReadEvents(ctx, beforeAll, 1)
		assert.ErrorIs(t, err, events.ErrCursorExpired)
	})
}

func TestEnableLog_WritesTrimWithoutConsumer(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	start := time.Now()
	var recent []events.Event
	for i := range 12 {
		fx.db.Miniredis.SetTime(start.Add(time.Duration(i+1) * 25 * time.Minute))
		recent = append(recent, fx.follow(100, weibo.UserID(1+i)))
		assert.Equal(t, min(i+1, 3), fx.countStoredEvents())
	}
	assert.Equal(t, recent[9:], fx.readNewEvents(10))
}

func TestReadEvents_IdlePollIsOneRoundTripForEachNode(t *testing.T) {
	forEachBackend(t, func(t *testing.T, fx *fixture) {
		var roundTripCount atomic.Int32
		fx.log = events.New(fx.db.NewClient(weibo.WithObserver(func(context.Context, weibo.RoundTrip) { roundTripCount.Add(1) })))
		fx.requireEvents(fx.follow(mei, lin))
		roundTripCount.Store(0)
		fx.requireEvents()
		assert.Len(t, fx.db.Nodes, int(roundTripCount.Load()))
	})
}

func TestReadEvents_OutOfMemoryServerLosesNoEvent(t *testing.T) {
	t.Parallel()
	for _, shardCount := range []int{0, 3} {
		t.Run(fmt.Sprint(shardCount, " shards"), func(t *testing.T) {
			t.Parallel()
			fx := newFixture(t, redistest.StartDedicated(t, redistest.Config{Shards: shardCount}))
			post := newResult(fx.feed.Post(ctx, lin, "text")).Must(t).ID
			fx.follow(mei, lin)
			require.Len(t, fx.readNewEvents(10), 2)
			fx.db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 1)
			assert.ErrorContains(t, newResult(fx.feed.Like(ctx, mei, post)).Err, "OOM")
			require.True(t, newResult(fx.feed.Unfollow(ctx, mei, lin)).Must(t))
			require.NoError(t, fx.feed.DeleteMessage(ctx, lin, post))
			fx.requireEvents(events.Event{Kind: events.Unfollowed, Actor: mei, Target: lin}, events.Event{Kind: events.MessageDeleted, Actor: lin, Message: post})
			assert.NoError(t, fx.log.DisableLog(ctx))
		})
	}
}

func TestReadEvents_ContinuesAfterShardLosesEvents(t *testing.T) {
	t.Parallel()
	config := redistest.Config{Shards: 3}
	if version, _ := exec.Command(newResult(redistest.FindServerProgram()).Value, "--version").Output(); !strings.Contains(string(version), " v=6.") {
		config.Args = []string{"--enable-debug-command", "local"}
	}
	fx := newFixture(t, redistest.StartDedicated(t, config))
	followMany := func(target weibo.UserID) (logged []events.Event) {
		for fan := range weibo.UserID(20) {
			logged = append(logged, fx.follow(1+fan, target))
		}
		return logged
	}
	early := followMany(100)
	newResult(fx.db.Nodes[1].Do("SAVE")).Must(t)
	lost := followMany(101)
	fx.requireEvents(slices.Concat(early, lost)...)
	newResult(fx.db.Nodes[1].Do("DEBUG", "RELOAD", "NOSAVE")).Must(t)
	require.Less(t, fx.countStoredEvents(), 40)

	later := followMany(102)
	actual := fx.readNewEvents(5)
	assert.Subset(t, actual, later)
	assert.Subset(t, slices.Concat(early, later), actual)
	fx.requireEvents()
}

func TestReadEvents_FindsEventsOfPromotedServerWhoseClockIsBehind(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	streamKey, now := fx.db.Key("events::{0}"), time.Now().Add(time.Minute)
	fx.db.Miniredis.SetTime(now)
	fx.requireEvents(fx.follow(mei, lin))
	fx.db.Do("DEL", streamKey) // the replica had not received that event
	fx.db.Do("XADD", streamKey, "MAXLEN", 0, "1-0", "e", "")
	fx.db.Miniredis.SetTime(now.Add(-5 * time.Second))
	fx.requireEvents(fx.follow(lin, mei))
}

func TestEnableLog_WorksWithDocumentedACL(t *testing.T) {
	t.Parallel()
	redistest.ForEachSecureBackend(t, func(t *testing.T, db *redistest.DB) {
		fx := newFixture(t, db)
		followed := fx.follow(mei, lin)
		assert.Zero(t, newResult(fx.feed.Rebuild(ctx, nil)).Must(t))
		fx.requireEvents(followed)
		assert.NoError(t, fx.log.DisableLog(ctx))
	})
}
