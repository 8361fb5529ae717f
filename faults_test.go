package weibo_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func isWrite(name string) bool {
	return slices.ContainsFunc([]string{".Add", ".Create", ".Follow", "Push", ".Broadcast", ".Like", ".Undo"},
		func(verb string) bool { return strings.HasSuffix(name, verb) })
}

// assertOperationError checks that err names operation and cause, and matches none of
// the errors that report an ordinary result.
func assertOperationError(t *testing.T, err error, operation, cause string) {
	t.Helper()
	assert.ErrorContains(t, err, "weibo: "+operation+": ")
	assert.ErrorContains(t, err, cause, operation)
	for _, sentinelErr := range []error{weibo.ErrNotFound, weibo.ErrBadCredentials, weibo.ErrInvalid, weibo.ErrNameTaken, weibo.ErrEmailTaken} {
		assert.NotErrorIs(t, err, sentinelErr)
	}
}

func TestCalls_FailWhenServerIsDown(t *testing.T) {
	db := redistest.StartMiniredis(t)
	c := db.NewClient()
	db.Miniredis.Close()
	require.Error(t, newResult(weibo.NewLikeMessage(c, 1).Count(ctx)).Err) // on the connection that was open
	for name, call := range listClientCalls(c) {
		assertOperationError(t, call(ctx), name, "refused")
	}
	assertOperationError(t, newResult(weibo.Open(ctx, db.URL())).Err, "Open", "refused")
}

func TestCalls_ReturnAtDeadlineOnUnresponsiveServer(t *testing.T) {
	addr := redistest.StartUnresponsiveServer(t)
	pool := &redis.Pool{MaxIdle: 4, Dial: func() (redis.Conn, error) { return redis.Dial("tcp", addr) }} // no timeouts
	c := newResult(weibo.NewClient(pool)).Must(t)
	for name, call := range listClientCalls(c) {
		err := redistest.RunWithTimeout(5*time.Millisecond, call)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assertOperationError(t, err, name, "deadline")
	}
	// These block in the write, and in AUTH.
	assert.ErrorIs(t, redistest.RunWithTimeout(50*time.Millisecond, func(ctx context.Context) error {
		return newResult(weibo.NewUniqueSet(c, "big").Add(ctx, strings.Repeat("x", 32<<20))).Err
	}), context.DeadlineExceeded)
	assert.ErrorIs(t, redistest.RunWithTimeout(5*time.Millisecond, func(ctx context.Context) error {
		return newResult(weibo.Open(ctx, "redis://:pw@"+addr)).Err
	}), context.DeadlineExceeded)
	require.NoError(t, redistest.WaitUntil("connections and goroutines to end", func() bool {
		return pool.ActiveCount() == pool.IdleCount() && countLibraryGoroutines() == 0
	}))
}

func TestCalls_RecoverAfterServerPause(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	c := db.NewClient()
	createSeedRecords(t, c)
	id := newResult(weibo.NewMessage(c).Create(ctx, 1, "last", weibo.NoOrigin)).Must(t)
	db.Miniredis.Lock()
	for name, call := range listClientCalls(c) {
		err := redistest.RunWithTimeout(20*time.Millisecond, call)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assertOperationError(t, err, name, "deadline")
	}
	db.Miniredis.Unlock()
	assert.Equal(t, "last", newResult(weibo.NewMessage(c).GetByID(ctx, id)).Must(t).Content, "a canceled call's reply must not be returned")
}

func TestOpen_TLSHandshakeEndsWithContext(t *testing.T) {
	listener := newResult(net.Listen("tcp", "127.0.0.1:0")).Must(t)
	withLongTimeout := weibo.WithDialOptions(redis.DialTLSHandshakeTimeout(time.Hour))
	assert.ErrorIs(t, redistest.RunWithTimeout(20*time.Millisecond, func(ctx context.Context) error {
		return newResult(weibo.Open(ctx, "rediss://"+listener.Addr().String(), withLongTimeout)).Err
	}), context.DeadlineExceeded)
	require.NoError(t, listener.Close())
	require.NoError(t, redistest.WaitUntil("the dial to end", func() bool { return countLibraryGoroutines() == 0 }))
}

func TestOpen_SetsDefaultTimeouts(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		freezer.Freeze(db.Nodes[0])
		start := time.Now()
		assert.ErrorIs(t, newResult(weibo.Open(ctx, db.URL(), weibo.WithDialOptions(freezer.GetDialOption()))).Err, os.ErrDeadlineExceeded)
		assert.Equal(t, 5*time.Second, time.Since(start))
	})
}

func TestCalls_CanceledContextSendsNothing(t *testing.T) {
	t.Parallel()
	interceptor := redistest.StartMiniredis(t).NewInterceptor()
	sent := interceptor.RunAfterCommand(1, redistest.InjectCrash)
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	for name, call := range listClientCalls(interceptor.Client) {
		assert.ErrorIs(t, call(canceled), context.Canceled, name)
	}
	assert.False(t, sent())
}

func TestCalls_CancellationDoesNotFailSharedPipeline(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		interceptor, cancels := db.NewInterceptor(), sync.Map{}
		// Odd callers cancel just as their command reaches the server.
		interceptor.SetHook(func(command []string, forward func() error) error {
			if cancel, ok := cancels.Load(command[2]); ok {
				cancel.(context.CancelFunc)()
			}
			return forward()
		})
		set := weibo.NewUniqueSet(interceptor.Client, "callers")
		redistest.RunConcurrently(400, func(i int) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			if i%2 == 1 {
				cancels.Store(fmt.Sprint(i), cancel)
			}
			added, err := set.Add(ctx, fmt.Sprint(i))
			if i%2 == 1 && err != nil {
				assert.ErrorIs(t, err, context.Canceled)
			} else {
				assert.NoError(t, err)
				assert.True(t, added)
			}
		})
	})
}

func TestCalls_SucceedAfterServerRestart(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Args: []string{"--appendonly", "yes"}})
	c := db.NewClient()
	createSeedRecords(t, c)
	redistest.RunConcurrently(50, func(int) { assert.NoError(t, weibo.NewLikeMessage(c, 1).Like(ctx, 1)) }) // opens several connections
	db.Nodes[0].Kill()
	require.NoError(t, db.Nodes[0].Start())
	time.Sleep(1100 * time.Millisecond)
	for name, call := range listClientCalls(c) {
		assert.NoError(t, call(ctx), name)
	}
}

func TestCalls_SucceedAfterScriptFlush(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		c := db.NewClient()
		createSeedRecords(t, c)
		for name, call := range listClientCalls(c) {
			db.DoOnAllNodes("SCRIPT", "FLUSH")
			assert.NoError(t, call(ctx), name)
		}
		assert.Equal(t, 1, newResult(weibo.NewCommentList(c, 1).Count(ctx)).Must(t))
	})
}

func TestCalls_WriteWithLostReplyIsNotRetried(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		interceptor := db.NewInterceptor()
		require.NoError(t, listClientCalls(interceptor.Client)["LikeMessage.Count"](ctx)) // the first call also checks the stored format
		var sent atomic.Int32
		interceptor.SetHook(func(_ []string, forward func() error) error {
			sent.Add(1)
			assert.NoError(t, forward())
			return redistest.ErrDisconnected
		})
		require.ErrorIs(t, newResult(weibo.NewUniqueSet(interceptor.Client, "tags").Add(ctx, "go")).Err, redistest.ErrDisconnected)
		assert.Equal(t, int32(1), sent.Load())
		assert.Equal(t, []string{"go"}, db.Strings("SMEMBERS", db.Key("set::tags")))
	})
}

func TestCalls_RejectedWritesChangeNothing(t *testing.T) {
	t.Parallel()
	for cause, rejectWrites := range map[string]func(*redistest.DB){
		"OOM": func(db *redistest.DB) { db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 1) },
		"READONLY": func(db *redistest.DB) {
			host, port, _ := net.SplitHostPort(redistest.StartUnresponsiveServer(t))
			db.DoOnAllNodes("REPLICAOF", host, port)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			db := redistest.StartDedicated(t, redistest.Config{})
			c := db.NewClient()
			createSeedRecords(t, c)
			before := db.Dump()
			rejectWrites(db)
			for name, call := range listClientCalls(c) {
				// A server at maxmemory still permits deletes.
				if err := call(ctx); isWrite(name) && (name != "LikeMessage.Undo" || cause != "OOM") {
					assertOperationError(t, err, name, cause)
				} else {
					assert.NoError(t, err, name)
				}
			}
			assert.Equal(t, before, db.Dump())
		})
	}
}

func TestCalls_ReportKeysOfWrongType(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		createSeedRecords(t, c)
		for name, call := range listClientCalls(c) {
			require.NoError(t, call(ctx), name)
		}
		for _, key := range db.Keys("*") {
			db.Do("SET", key, "foreign")
		}
		for name, call := range listClientCalls(c) {
			assertOperationError(t, call(ctx), name, "WRONGTYPE")
		}
	})
}

func TestFollow_WrongTypeKeyLeavesNoPartialWrite(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(_ *testing.T, db *redistest.DB) {
		db.RunOnFakeClock(func(t *testing.T, db *redistest.DB) { // where a call waits for all of the recovery that it triggers
			relations := weibo.NewRelationShip(db.NewClient())
			db.Do("SET", db.Key("user::{2}::fans"), "foreign")
			assertOperationError(t, relations.Follow(ctx, 1, 2), "RelationShip.Follow", "WRONGTYPE")
			db.ExpireJournalEntries()
			require.NoError(t, relations.Follow(ctx, 3, 4), "a failed recovery must not fail other calls")

			db.Do("DEL", db.Key("user::{2}::fans"))
			db.ExpireJournalEntries()
			require.NoError(t, relations.Follow(ctx, 3, 5))
			assert.Len(t, newResult(relations.GetAllFans(ctx, 2)).Must(t), len(newResult(relations.GetAllFollowing(ctx, 1)).Must(t)))
		})
	})
}

func TestCalls_ReportCorruptData(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		createSeedRecords(t, c)
		calls, random := listClientCalls(c), rand.New(rand.NewPCG(3, 4))
		user, message, comment := db.Keys("user::{*}")[0], db.Keys("message::{*}")[0], db.Keys("comment::{*}")[0]
		hash := db.Strings("HMGET", user, "password")[0]
		for _, corruptValue := range []string{"", "x", "-1", "1.5", "99999999999999999999", hash[:random.IntN(len(hash))],
			strings.Replace(hash, "m=8", "m=4294967295", 1), strings.Replace(hash, "t=1", "t=0", 1)} {
			db.Do("HSET", user, "password", cmp.Or(corruptValue, " ")) // an empty hash means no password
			db.Do("HSET", message, "time", corruptValue)
			db.Do("HSET", comment, "author", corruptValue)
			db.Do("SADD", db.Key("user::{2}::fans"), corruptValue)
			db.Do("LPUSH", db.Key("message::{1}::comments"), corruptValue)
			db.Do("ZADD", db.Key("user::1::custom_timeline"), 1, corruptValue)
			for _, name := range []string{"User.TryLogin", "Message.GetByID", "Comment.GetByID", "RelationShip.GetAllFans",
				"CommentList.Paging", "Timeline.CustomPaging"} {
				assertOperationError(t, calls[name](ctx), name, "stored")
			}
		}
	})
}
