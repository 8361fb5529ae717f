package feed_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// A writeSequence makes seeded random writes of every kind. After lost writes and deletes, some of the IDs
// that it uses no longer exist, as in any service.
type writeSequence struct {
	fixture
	random   *rand.Rand
	users    []weibo.UserID
	messages []weibo.MessageInfo
	comments []feed.Comment
}

func newWriteSequence(fx fixture, seed uint64) *writeSequence {
	writes := &writeSequence{fixture: fx, random: rand.New(rand.NewPCG(seed, 9)), users: []weibo.UserID{lin, mei, kai, zoe}}
	writes.messages = append(writes.messages, newResult(fx.Post(ctx, lin, "first")).Must(fx.t))
	return writes
}

func (writes *writeSequence) runWrites(n int) {
	for range n {
		err := writes.runRandomWrite()
		if !slices.ContainsFunc([]error{nil, weibo.ErrNotFound, weibo.ErrNameTaken, weibo.ErrEmailTaken, feed.ErrBlocked}, func(e error) bool { return errors.Is(err, e) }) {
			require.NoError(writes.t, err)
		}
	}
}

func (writes *writeSequence) runRandomWrite() error {
	i := writes.random.IntN(len(writes.users))
	user, other := writes.users[i], writes.users[(i+1+writes.random.IntN(len(writes.users)-1))%len(writes.users)]
	message, name := writes.messages[max(0, len(writes.messages)-1-writes.random.IntN(10))], fmt.Sprint("name", writes.random.IntN(12))
	recordMessage := func(message weibo.MessageInfo, err error) error {
		if err == nil {
			writes.messages = append(writes.messages, message)
		}
		return err
	}
	recordComment := func(comment weibo.CommentInfo, err error) error {
		if err == nil {
			writes.comments = append(writes.comments, feed.Comment{CommentInfo: comment, Message: message.ID})
		}
		return err
	}
	topics := feed.WithTopics(topicNames[writes.random.IntN(len(topicNames)):]...)
	switch n := writes.random.IntN(112); {
	case n < 10:
		return recordMessage(writes.Post(ctx, user, "post", topics))
	case n < 14:
		return recordMessage(writes.Repost(ctx, user, "quote", message.ID))
	case n < 21:
		return recordMessage(writes.Repost(ctx, user, "", message.ID))
	case n < 24 && message.Origin != weibo.NoOrigin:
		return newResult(writes.Unrepost(ctx, message.Author, message.Origin)).Err
	case n < 26:
		return newResult(weibo.NewMessage(writes.client).Create(ctx, user, "unpublished", message.ID)).Err
	case n < 30:
		return writes.DeleteMessage(ctx, message.Author, message.ID)
	case n < 41:
		return newResult(writes.Follow(ctx, user, other)).Err
	case n < 47:
		return newResult(writes.Unfollow(ctx, user, other)).Err
	case n < 59:
		return newResult(writes.Like(ctx, user, message.ID)).Err
	case n < 65:
		return newResult(writes.Unlike(ctx, user, message.ID)).Err
	case n < 74:
		return recordComment(writes.AddComment(ctx, user, message.ID, "comment"))
	case n < 78 && len(writes.comments) > 0:
		comment := writes.comments[max(0, len(writes.comments)-1-writes.random.IntN(6))]
		return writes.DeleteComment(ctx, comment.Author, comment.Message, comment.ID)
	case n < 82:
		id, err := weibo.NewUser(writes.client).Create(ctx, name, name+"@example.com", "pw")
		if err == nil {
			writes.users = append(writes.users, id)
		}
		return err
	case n < 86:
		return account.New(writes.client).SetName(ctx, user, name)
	case n < 89:
		return account.New(writes.client).SetEmail(ctx, user, name+"@example.com")
	case n < 90:
		return account.New(writes.client).Delete(ctx, user)
	case n < 91:
		return writes.Erase(ctx, user)
	case n < 96 && message.Content != "":
		return newResult(writes.EditMessage(ctx, message.Author, message.ID, name, topics, withMetadata)).Err
	case n < 99:
		return newResult(writes.BlockUser(ctx, user, other)).Err
	case n < 103:
		return newResult(writes.UnblockUser(ctx, user, other)).Err
	default:
		return newResult(writes.Home(ctx, user, "", 10)).Err
	}
}

// dropWrites makes n writes, and then restores node to its state before them.
func (writes *writeSequence) dropWrites(node *redistest.Node, n int) {
	newResult(node.Do("SAVE")).Must(writes.t)
	writes.runWrites(n)
	restoreSnapshot(writes.t, node)
	writes.fixture = writes.withLostWrites()
}

// requireRebuildConverges is [fixture.requireRebuildConverges] for random writes, whose loss may cause account conflicts.
func (writes *writeSequence) requireRebuildConverges(lastUser weibo.UserID) int {
	repairCount := writes.rebuildAndResolveConflicts()
	writes.audit(lastUser)
	require.Zero(writes.t, newResult(writes.Rebuild(ctx, nil)).Must(writes.t), "number of repairs by a second Rebuild")
	return repairCount
}

func TestRebuild_AfterEachShardLosesWrites(t *testing.T) {
	t.Parallel()
	db := newSnapshotCluster(t)
	for seed := range selectByMode[uint64](1, 6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			db.DoOnAllNodes("FLUSHALL")
			writes, repairCount := newWriteSequence(newFixture(t, db.WithNewPrefix(t)), seed), 0
			writes.runWrites(80)
			for _, node := range db.Nodes {
				writes.dropWrites(node, 60)
				if seed%2 == 1 { // the service keeps writing before Rebuild runs
					writes.runWrites(30)
				}
				repairCount += writes.requireRebuildConverges(zoe)
			}
			assert.Positive(t, repairCount)
		})
	}
}

func TestRebuild_RepairsNothingInConsistentDatabase(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		assert.Zero(t, newResult(fx.Rebuild(ctx, nil)).Must(t))
		assert.Empty(t, fx.db.Keys("*"))

		newWriteSequence(fx, 1).runWrites(120)
		// Package weibo accepts IDs that the caller chose, and that have no record.
		require.NoError(t, weibo.NewLikeMessage(fx.client, 7).Like(ctx, lin))
		require.NoError(t, weibo.NewCommentList(fx.client, 7).Push(ctx, 8))
		require.NoError(t, weibo.NewTimeline(fx.client).PersonalPush(ctx, lin, 7, newResult(fx.publishWithRootAPI(mei, "root API", weibo.NoOrigin)).Must(t).Time))
		newResult(weibo.NewUniqueSet(fx.client, "user::{1}::fans").Add(ctx, "2")).Must(t)
		expected := fx.db.Dump()
		for _, cache := range slices.Concat(fx.db.Keys("*}::home"), fx.db.Keys("*}::view")) {
			delete(expected, cache[len(fx.db.Key("")):])
		}
		assert.Zero(t, newResult(fx.Rebuild(ctx, nil)).Must(t))
		assert.Equal(t, expected, fx.db.Dump())
	})
}

func TestRebuild_DuringWorkload(t *testing.T) {
	t.Parallel()
	db := newSnapshotCluster(t)
	writes, nodes := newWriteSequence(newFixture(t, db), 2), db.Nodes[:1]
	if redistest.IsExhaustive() {
		nodes = db.Nodes
	}
	writes.runWrites(80)
	for _, node := range nodes {
		writes.dropWrites(node, 60)
		for _, user := range []weibo.UserID{lin, mei, kai, zoe} { // the workload expects no ErrBlocked
			for target := lin; target <= zoe; target++ {
				if target != user {
					newResult(writes.UnblockUser(ctx, user, target)).Must(t)
				}
			}
		}
		load := startWorkload(writes.fixture, false)
		load.waitForSuccesses(20)
		assert.Positive(t, writes.rebuildAndResolveConflicts())
		load.verify()
		assert.Empty(t, load.takeErrors())
		assert.Zero(t, newResult(writes.Rebuild(ctx, nil)).Must(t))
	}
}

func TestRebuild_ConvergesAfterInterruption(t *testing.T) {
	t.Parallel()
	db, growthFactor := newSnapshotCluster(t), selectByMode(4.0, 1.6)
	writes := newWriteSequence(newFixture(t, db), 3)
	writes.runWrites(40)
	writes.dropWrites(db.Nodes[1], 50)
	db.DoOnAllNodes("SAVE")
	require.Positive(t, writes.requireRebuildConverges(zoe))
	messages, comments := getStoredIDs[weibo.MessageID](writes.fixture, "message", ""), getStoredIDs[weibo.CommentID](writes.fixture, "comment", "")

	interceptor := db.NewInterceptor()
	const firstCommandCount = 30
	for n, crashed := float64(firstCommandCount), true; crashed; n *= growthFactor {
		for _, node := range db.Nodes {
			restoreSnapshot(t, node) // restores the inconsistent state
		}
		reached := interceptor.RunAfterCommand(int(n), redistest.InjectCrash)
		_, err := feed.New(interceptor.Client).Rebuild(ctx, nil)
		crashed = reached()
		require.True(t, crashed || n > firstCommandCount, "Rebuild returned before command %d", firstCommandCount)
		if crashed {
			require.ErrorIs(t, err, redistest.ErrDisconnected)
		} else {
			require.NoError(t, err)
		}
		writes.requireRebuildConverges(zoe)
		require.Equal(t, messages, getStoredIDs[weibo.MessageID](writes.fixture, "message", ""))
		require.Equal(t, comments, getStoredIDs[weibo.CommentID](writes.fixture, "comment", ""))
	}
}

func TestRebuild_ModifiesOnlyItsPrefix(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		newInconsistentFixture := func(suffix string) fixture {
			fresh := db.WithNewPrefix(t)
			fresh.Prefix = db.Prefix + suffix
			fx := newFixture(t, fresh)
			fx.followUsers(mei, lin)
			fx.postMessages(lin, 1)
			fx.readHomeIDs(mei, 10)
			fx.db.Do("DEL", fx.db.Key("user::{1}::fans"))
			return fx
		}
		// As a glob pattern, the first prefix matches the second. The third is a prefix of the fourth.
		glob, matched, outer, inner := newInconsistentFixture(`-[ab]*?\c`), newInconsistentFixture("-axyc"), newInconsistentFixture("-outer"), newInconsistentFixture("-outer::inner")
		for fx, neighbor := range map[fixture]fixture{glob: matched, outer: inner} {
			before := neighbor.db.Dump()
			require.NotEmpty(t, before)
			assert.Positive(t, newResult(fx.Rebuild(ctx, nil)).Must(t))
			assert.Equal(t, []weibo.UserID{mei}, newResult(weibo.NewRelationShip(fx.client).GetAllFans(ctx, lin)).Must(t))
			assert.Equal(t, before, neighbor.db.Dump())
		}
	})
}

func TestRebuild_ReportsProgress(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		const keys = 2500
		for i := range keys {
			db.Do("SADD", db.Key("set::%d", i), "x")
		}
		fx, calls := newFixture(t, db), []int{}
		newResult(fx.Rebuild(ctx, func(done, total int) {
			assert.Equal(t, keys, total)
			calls = append(calls, done)
		})).Must(t)
		assert.True(t, slices.IsSorted(calls), calls)
		assert.Equal(t, keys, calls[len(calls)-1])
		if db.Miniredis == nil {
			assert.Less(t, calls[0], keys)
		}

		cancelCtx, cancel := context.WithCancel(ctx)
		defer cancel()
		assert.ErrorIs(t, newResult(fx.Rebuild(cancelCtx, func(int, int) { cancel() })).Err, context.Canceled)
	})
}

// DeleteMessage removes like_order last, so a shard that loses the end of the write keeps only that key.
func TestRebuild_AfterLostEndOfDeleteMessage(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		id := fx.postMessages(lin, 1)[0]
		newResult(fx.Like(ctx, mei, id)).Must(t)
		order := fx.db.Key("message::{%d}::like_order", id)
		saved := fx.db.Strings("ZRANGE", order, 0, -1, "WITHSCORES")
		require.NoError(t, fx.DeleteMessage(ctx, lin, id))
		for pair := range slices.Chunk(saved, 2) {
			fx.db.Do("ZADD", order, pair[1], pair[0])
		}
		assert.Positive(t, fx.requireRebuildConverges(mei))
	})
}

// DeleteMessage finds the likers through like_order, so Rebuild must not remove that key while the delete
// is pending.
func TestRebuild_ConcurrentWithInterruptedDeleteMessage(t *testing.T) {
	t.Parallel()
	const likers = 24 // enough for Rebuild to scan some likers before the message that they like
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		fx, interceptor, deleter := newFixture(t, db), db.NewInterceptor(), feed.New(newCrashingClient(db))
		var pendingDeletes sync.Map
		for i, id := range fx.postMessages(lin, likers) {
			newResult(fx.Like(ctx, lin+weibo.UserID(i), id)).Must(t)
			pendingDeletes.Store(db.Key("message::{%d}::like_order", id), id)
		}
		var deleteMutex sync.Mutex
		interceptor.SetHook(func(command []string, forward func() error) error {
			for _, arg := range command {
				if id, ok := pendingDeletes.LoadAndDelete(arg); ok {
					deleteMutex.Lock()
					assert.ErrorIs(t, deleter.DeleteMessage(ctx, lin, id.(weibo.MessageID)), redistest.ErrDisconnected)
					deleteMutex.Unlock()
				}
			}
			return forward()
		})
		newResult(feed.New(interceptor.Client).Rebuild(ctx, nil)).Must(t)
		newResult(fx.Repair(ctx)).Must(t)
		assert.Empty(t, getStoredIDs[weibo.MessageID](fx, "message", ""))
		fx.audit(likers)
	})
}

// Nothing records that the first repost was deleted, so Rebuild keeps both, and Unrepost deletes both.
func TestRebuild_KeepsBothPlainRepostsAfterLostUnrepost(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		origin := fx.postMessages(lin, 1)[0]
		first := newResult(fx.Repost(ctx, mei, "", origin)).Must(t).ID
		key := fx.db.Key("message::{%d}", first)
		saved := fx.db.Do("HGETALL", key).([]any)
		newResult(fx.Unrepost(ctx, mei, origin)).Must(t)
		second := newResult(fx.Repost(ctx, mei, "", origin)).Must(t).ID
		fx.db.Do("HSET", key, saved...)
		assert.Positive(t, fx.withLostWrites().requireRebuildConverges(mei))
		assert.Equal(t, []weibo.MessageID{second, first}, fx.readPersonalIDs(mei, 10))

		assert.True(t, newResult(fx.Unrepost(ctx, mei, origin)).Must(t))
		assert.Empty(t, fx.readPersonalIDs(mei, 10))
		fx.audit(mei)
	})
}

// Replication may stop between two commands of one write.
func TestRebuild_AfterShardLosesEndOfWrite(t *testing.T) {
	t.Parallel()
	skipUnlessExhaustive(t)
	db := newSnapshotCluster(t)
	for _, name := range slices.Sorted(maps.Keys(verifiableWrites)) {
		t.Run(name, func(t *testing.T) {
			for n, reached := 1, true; reached; n += 5 + n/8 {
				db.DoOnAllNodes("FLUSHALL")
				s := newExtendedFixture(t, db)
				node, interceptor, intercepted := db.Nodes[(n+n/3)%3], s.db.NewInterceptor(), s
				if name == "delete" {
					node = s.findNode(s.db.Key("message::{%d}", s.message))
				}
				intercepted.seededFixture = s.withClient(interceptor.Client)
				hasRunHook := interceptor.RunAfterCommand(n, func() error { return newResult(node.Do("SAVE")).Err })
				require.NoError(t, verifiableWrites[name].run(intercepted))
				reached = hasRunHook()
				require.True(t, reached || n > 1, "the hook did not run after the first command")
				if reached {
					restoreSnapshot(t, node)
					s.withLostWrites().requireRebuildConverges(zoe)
				}
			}
		})
	}
}

func TestRebuild_KeepsDependentsOfExternalMessages(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		const liked, commented = 7, 8
		for _, id := range []weibo.MessageID{liked, commented} {
			require.NoError(t, weibo.NewLikeMessage(fx.client, id).Like(ctx, kai))
			require.NoError(t, weibo.NewCommentList(fx.client, id).Push(ctx, newResult(weibo.NewComment(fx.client).Create(ctx, kai, "erased")).Must(t)))
		}
		require.NoError(t, weibo.NewLikeMessage(fx.client, liked).Like(ctx, mei))
		comment := newResult(weibo.NewComment(fx.client).Create(ctx, mei, "kept")).Must(t)
		require.NoError(t, weibo.NewCommentList(fx.client, commented).Push(ctx, comment))
		require.NoError(t, fx.Erase(ctx, kai)) // empties the comment list of one message and the likes of the other

		assert.Zero(t, newResult(fx.Rebuild(ctx, nil)).Must(t))
		assert.Equal(t, []weibo.UserID{mei}, newResult(weibo.NewLikeMessage(fx.client, liked).GetAllLikingUser(ctx)).Must(t))
		assert.Equal(t, []weibo.CommentID{comment}, newResult(weibo.NewCommentList(fx.client, commented).Paging(ctx, 1, 10)).Must(t))
		fx.audit(kai, liked, commented)
	})
}

func TestRebuild_InterruptedMigrationKeepsPullModeAuthor(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	const legacyTimestamp int64 = 1_700_000_000_000_000
	fx.db.Do("HSET", fx.db.Key("clock::message"), "id", 1, "time", legacyTimestamp)
	fx.db.Do("HSET", fx.db.Key("message::{1}"), "author", lin, "time", legacyTimestamp, "origin", 0, "content", "old")
	fx.db.Do("ZADD", fx.db.Key("user::%d::personal_timeline", lin), legacyTimestamp, 1)
	fx.db.Do("SADD", fx.db.Key("user::{%d}::fans", lin), mei)
	fx.db.Do("SADD", fx.db.Key("user::{%d}::following", mei), lin)
	fx.db.Do("SET", fx.db.Key("user::{%d}::large", lin), "notified")

	cancelCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	require.ErrorIs(t, newResult(fx.Rebuild(cancelCtx, func(int, int) { cancel() })).Err, context.Canceled)
	require.ErrorIs(t, newResult(fx.Home(ctx, mei, "", 9)).Err, weibo.ErrMigrationRequired)

	newResult(fx.Rebuild(ctx, nil)).Must(t)
	require.Equal(t, []weibo.MessageID{1}, fx.readHomeIDs(mei, 9))
	assert.Equal(t, append(fx.postMessages(lin, 1), 1), fx.readHomeIDs(mei, 9))
}

func TestRebuild_KeepsRepostDespiteDanglingIndexEntry(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	origin, index := fx.postMessages(lin, 1)[0], fx.db.Key("user::{%d}::plain_reposts", mei)
	deleted := newResult(fx.Repost(ctx, mei, "", origin)).Must(t).ID
	newResult(fx.Unrepost(ctx, mei, origin)).Must(t)
	kept := newResult(fx.Repost(ctx, mei, "", origin)).Must(t).ID
	fx.db.Do("DEL", index)
	fx.db.Do("ZADD", index, origin, deleted)
	for i := range 1100 { // miniredis scans in key order, so these put the repost and the index in different batches
		newResult(fx.db.Miniredis.SetAdd(fx.db.Key("set::%d", i), "x")).Must(t)
	}
	assert.Positive(t, fx.requireRebuildConverges(mei))
	assert.Equal(t, []weibo.MessageID{kept}, fx.readRepostIDs(origin))
}

func TestRebuild_RestoresNameAndRepostedSet(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		user, id := newResult(weibo.NewUser(fx.client).Create(ctx, "Ann", "ann@example.com", "pw")).Must(t), fx.postMessages(lin, 1)[0]
		newResult(fx.Repost(ctx, user, "", id)).Must(t)
		for _, index := range []string{"name", "reposted"} {
			require.Equal(t, 1, fx.db.Int("DEL", fx.db.Key("user::{%d}::%s", user, index)))
			assert.Positive(t, newResult(fx.Rebuild(ctx, nil)).Must(t), index)
		}
		assert.Equal(t, "Ann", newResult(fx.Profiles(ctx, 0, []weibo.UserID{user})).Must(t)[0].Name)
		assert.True(t, fx.getEntry(user, id).Reposted)
	})
}
