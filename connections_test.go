package weibo_test

import (
	"context"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestPool_ReconnectsAfterPrimaryIsDemoted(t *testing.T) {
	t.Parallel()
	host, port, _ := net.SplitHostPort(redistest.StartUnresponsiveServer(t))
	demoteToReplica := func(db *redistest.DB) { db.DoOnAllNodes("REPLICAOF", host, port) }
	for code, demote := range map[string]func(*redistest.DB){
		"READONLY":   demoteToReplica,
		"NOREPLICAS": func(db *redistest.DB) { db.DoOnAllNodes("CONFIG", "SET", "min-replicas-to-write", 1) },
		"MASTERDOWN": func(db *redistest.DB) {
			db.DoOnAllNodes("CONFIG", "SET", "replica-serve-stale-data", "no")
			db.DoOnAllNodes("CONFIG", "SET", "replica-read-only", "no")
			demoteToReplica(db)
		},
	} {
		t.Run(code, func(t *testing.T) {
			oldPrimary, newPrimary := redistest.StartDedicated(t, redistest.Config{}), redistest.StartDedicated(t, redistest.Config{})
			oldPrimary.RunOnFakeClock(func(t *testing.T, oldPrimary *redistest.DB) { // so that no health check finds the demotion first
				var primary atomic.Pointer[redistest.Node]
				primary.Store(oldPrimary.Nodes[0])
				var writes []func(context.Context) error
				names := []string{"UniqueSet.Add", "LikeMessage.Like"} // a command, and a script
				if code == "NOREPLICAS" && strings.HasPrefix(oldPrimary.Nodes[0].Info("redis_version", "INFO"), "6.") {
					names = names[:1] // Redis 6 lets scripts bypass min-replicas-to-write
				}
				for _, name := range names {
					opened := oldPrimary.NewClient(weibo.WithDialOptions(redis.DialContextFunc(func(ctx context.Context, network, _ string) (net.Conn, error) {
						return new(net.Dialer).DialContext(ctx, network, primary.Load().Addr)
					})))
					wrapped := newResult(weibo.NewClient(&redis.Pool{MaxIdle: 8, Dial: func() (redis.Conn, error) {
						conn, err := primary.Load().Dial()
						return wrappedConn{conn}, err
					}})).Must(t)
					writes = append(writes, listClientCalls(opened)[name], listClientCalls(wrapped)[name])
				}
				for _, write := range writes {
					require.NoError(t, write(ctx))
				}
				demote(oldPrimary)
				primary.Store(newPrimary.Nodes[0])
				for _, write := range writes {
					assert.ErrorContains(t, write(ctx), code)
					assert.NoError(t, write(ctx))
				}
			})
		})
	}
}

// A hookedConn calls shouldDrop before each write, and discards the data if that returns true.
type hookedConn struct {
	net.Conn
	shouldDrop func() bool
}

func (c hookedConn) Write(p []byte) (int, error) {
	if c.shouldDrop() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestPool_FailedHealthCheckDiscardsIdleConnections(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var dialCount, brokenCount, droppedWriteCount atomic.Int32
		c := db.NewClient(weibo.WithDialOptions(redis.DialContextFunc(func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			connectionNumber := dialCount.Add(1)
			return hookedConn{conn, func() bool {
				time.Sleep(10 * time.Millisecond) // so that calls overlap
				return connectionNumber <= brokenCount.Load() && droppedWriteCount.Add(1) > 0
			}}, err
		})))
		countLikes := listClientCalls(c)["LikeMessage.Count"]
		redistest.RunConcurrently(50, func(i int) {
			time.Sleep(time.Duration(i) * time.Millisecond)
			assert.NoError(t, countLikes(ctx))
		})
		brokenCount.Store(dialCount.Load()) // as when a firewall drops their state
		require.Greater(t, brokenCount.Load(), int32(1))
		time.Sleep(1100 * time.Millisecond)
		assert.NoError(t, countLikes(ctx))
		assert.Equal(t, int32(1), droppedWriteCount.Load())
	})
}

func TestNewClient_CanceledCallDoesNotExhaustPool(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	for range 10 {
		pool := &redis.Pool{MaxActive: 1, MaxIdle: 1, Dial: db.Nodes[0].Dial}
		countLikes := listClientCalls(newResult(weibo.NewClient(pool)).Must(t))["LikeMessage.Count"]
		db.Miniredis.Lock()
		redistest.RunConcurrently(2, func(i int) {
			if i == 0 {
				assert.ErrorIs(t, redistest.RunWithTimeout(30*time.Millisecond, countLikes), context.DeadlineExceeded)
				db.Miniredis.Unlock()
			} else {
				time.Sleep(5 * time.Millisecond) // to queue behind the first
				assert.NoError(t, countLikes(ctx))
			}
		})
		require.NoError(t, pool.Close())
	}
}

func TestNewClient_HungDialsDoNotBlockLaterCalls(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var shouldHang atomic.Bool
		shouldHang.Store(true)
		countLikes := listClientCalls(newResult(weibo.NewClient(&redis.Pool{Dial: func() (redis.Conn, error) {
			if shouldHang.Load() {
				<-t.Context().Done()
				return nil, t.Context().Err()
			}
			return db.Nodes[0].Dial()
		}})).Must(t))["LikeMessage.Count"]
		for range 10 {
			assert.ErrorIs(t, redistest.RunWithTimeout(5*time.Millisecond, countLikes), context.DeadlineExceeded)
		}
		shouldHang.Store(false)
		assert.NoError(t, redistest.RunWithTimeout(time.Minute, countLikes))
	})
}

func TestNewClient_DialsAgainAfterAllBatchesHang(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var dialCount atomic.Int32
		countLikes := listClientCalls(newResult(weibo.NewClient(&redis.Pool{Dial: func() (redis.Conn, error) {
			if dialCount.Add(1) <= 16 {
				<-t.Context().Done()
				return nil, t.Context().Err()
			}
			return db.Nodes[0].Dial()
		}})).Must(t))["LikeMessage.Count"]
		for dialCount.Load() < 16 {
			require.ErrorIs(t, redistest.RunWithTimeout(5*time.Millisecond, countLikes), context.DeadlineExceeded)
		}
		assert.NoError(t, redistest.RunWithTimeout(15*time.Second, countLikes))
	})
}

// newBlockingPools returns a pool for each way in which a caller's pool can block a call,
// given a dial that blocks while the server is unresponsive.
func newBlockingPools(dial func() (redis.Conn, error)) map[string]*redis.Pool {
	dialIgnoringContext := func(context.Context) (redis.Conn, error) { return dial() }
	return map[string]*redis.Pool{
		"Dial":                             {MaxIdle: 8, Dial: dial},
		"DialContext":                      {MaxIdle: 8, DialContext: dialIgnoringContext},
		"DialContext, no idle connections": {DialContext: dialIgnoringContext},
		"TestOnBorrow":                     {MaxIdle: 8, DialContext: dialIgnoringContext, TestOnBorrow: func(conn redis.Conn, _ time.Time) error { return newResult(conn.Do("PING")).Err }},
		"wrapped connections": {MaxIdle: 8, DialContext: func(context.Context) (redis.Conn, error) {
			conn, err := dial()
			return wrappedConn{conn}, err
		}},
	}
}

func TestNewClient_CanceledCallsHoldBoundedConnections(t *testing.T) {
	t.Parallel()
	for name := range newBlockingPools(nil) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := redistest.StartDedicated(t, redistest.Config{Password: "pw"}) // so that a dial waits for the reply to AUTH
			pool := newBlockingPools(db.Nodes[0].Dial)[name]
			countLikes := listClientCalls(newResult(weibo.NewClient(pool)).Must(t))["LikeMessage.Count"]
			require.NoError(t, redistest.RunWithTimeout(time.Minute, countLikes))
			require.NoError(t, db.Nodes[0].Freeze())
			for range 200 {
				require.ErrorIs(t, redistest.RunWithTimeout(2*time.Millisecond, countLikes), context.DeadlineExceeded)
			}
			assert.LessOrEqual(t, pool.ActiveCount(), 20)
		})
	}
}

func TestNewClient_SingleCallerWritesOnItsOwnGoroutine(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	var writer atomic.Value
	pool := &redis.Pool{MaxIdle: 1, DialContext: func(ctx context.Context) (redis.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", db.Nodes[0].Addr)
		return redis.NewConn(hookedConn{conn, func() bool {
			writer.Store(string(debug.Stack()))
			return false
		}}, 0, 0), err
	}}
	countLikes := listClientCalls(newResult(weibo.NewClient(pool)).Must(t))["LikeMessage.Count"]
	require.NoError(t, countLikes(t.Context())) // dials
	require.NoError(t, countLikes(t.Context()))
	assert.Contains(t, writer.Load(), "testing.tRunner")
}

func TestPool_QueuedCallsFailAfterOneTimeout(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		var dialCount atomic.Int32
		c := db.NewClient(weibo.WithDialOptions(redis.DialReadTimeout(3*time.Second), redis.DialContextFunc(
			func(ctx context.Context, network, addr string) (net.Conn, error) {
				dialCount.Add(1)
				return freezer.Dial(ctx, network, addr)
			})))
		freezer.Freeze(db.Nodes[0])
		large := strings.Repeat("x", 40<<10) // so that no two share a batch
		redistest.RunConcurrently(100, func(int) {
			assert.ErrorIs(t, newResult(weibo.NewUniqueSet(c, "tags").IsInclude(ctx, large)).Err, os.ErrDeadlineExceeded)
		})
		assert.LessOrEqual(t, dialCount.Load(), int32(9), "queued calls must not wait for a timeout each")
	})
}

func TestClose_FailsQueuedCalls(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		pool := &redis.Pool{MaxActive: 1, Dial: func() (redis.Conn, error) { return redis.Dial("tcp", db.Nodes[0].Addr, freezer.GetDialOption()) }}
		c := newResult(weibo.NewClient(pool)).Must(t)
		countLikes := listClientCalls(c)["LikeMessage.Count"]
		require.NoError(t, countLikes(ctx)) // the first call also checks the stored format
		resume := freezer.Freeze(db.Nodes[0])
		var callers sync.WaitGroup
		callers.Go(func() { assert.NoError(t, countLikes(ctx), "the first call was already sent") })
		synctest.Wait()
		callers.Go(func() { assert.ErrorIs(t, countLikes(ctx), weibo.ErrClosed) })
		synctest.Wait()
		assert.NoError(t, c.Close())
		resume()
		callers.Wait()
	})
}
