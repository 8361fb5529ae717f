package weibo_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestOpen_ErrorsOmitPassword(t *testing.T) {
	t.Parallel()
	for name, startDB := range map[string]func(*testing.T) *redistest.DB{
		"miniredis": redistest.StartMiniredis,
		"another password": func(t *testing.T) *redistest.DB {
			return redistest.StartDedicated(t, redistest.Config{Password: "other"})
		},
		"error quotes AUTH arguments": func(t *testing.T) *redistest.DB {
			return redistest.StartDedicated(t, redistest.Config{Args: []string{"--rename-command", "AUTH", ""}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			addr := startDB(t).Nodes[0].Addr
			for _, template := range []string{"redis://:hunter2@ADDR", "redis://lin:hunter2@ADDR", "redis://hunter2@ADDR",
				"redis://:hunter2@ADDR/x", "redis://:hunter2%zz@ADDR", "redis://lin:hunter2/x@ADDR", "redis://lin:hunter2#@ADDR",
				"redis://ADDR?password=hunter2", "http://:hunter2@ADDR", ":hunter2@ADDR", "redis:hunter2@ADDR",
				"redis://:hunter2@ADDR,ADDR", "redis://:hunter2@ADDR,", "redis://:hunter2@ADDR:1", "redis://:hunter2,x@ADDR", "redis://:hunter2",
				"redis+sentinel://:hunter2@ADDR/name", "redis+sentinel://:hunter2@ADDR", "redis+sentinel://ADDR/hunter2@ADDR/name",
				"redis://:hunter2" + strings.Repeat("x", 200) + "@ADDR"} {
				_, err := weibo.Open(ctx, strings.ReplaceAll(template, "ADDR", addr))
				require.Error(t, err, template)
				assert.NotContains(t, err.Error(), "hunter2")
			}
		})
	}
}

func TestOpen_InvalidURLNamesField(t *testing.T) {
	t.Parallel()
	addr := redistest.StartMiniredis(t).Nodes[0].Addr
	for _, url := range []string{"", "ADDR", "redis://[", "tcp://ADDR", "redis://ADDR/zero", "redis://ADDR,", "redis://ADDR,,ADDR",
		"redis://127.0.0.1:65536", "redis+sentinel://ADDR", "redis+sentinel://ADDR/", "redis+sentinel://ADDR/name/zero", "redis://app:@ADDR"} {
		assertInvalid(t, "url", newResult(weibo.Open(ctx, strings.ReplaceAll(url, "ADDR", addr))).Err)
	}
	assertInvalid(t, "url", newResult(weibo.Open(ctx, "redis://"+addr, weibo.WithDialOptions(redis.DialUsername("app")))).Err)
}

func TestWithDialOptions_SuppliesPasswordForURLUser(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	db.Miniredis.RequireUserAuth("app", "secret")
	assertAllCallsSucceed(t, db.Open("redis://app:@"+db.Nodes[0].Addr, weibo.WithDialOptions(redis.DialPassword("secret"))))
}

func assertAllCallsSucceed(t *testing.T, c *weibo.Client) {
	t.Helper()
	createSeedRecords(t, c)
	for name, call := range listClientCalls(c) {
		assert.NoError(t, call(ctx), name)
	}
}

func TestWithDialOptions_SetsTimeoutAndDialFunction(t *testing.T) {
	t.Parallel()
	url, errCustomDial := redistest.StartMiniredis(t).URL(), errors.New("custom dial failed")
	for expected, option := range map[error]redis.DialOption{
		context.DeadlineExceeded: redis.DialConnectTimeout(time.Nanosecond),
		errCustomDial:            redis.DialNetDial(func(string, string) (net.Conn, error) { return nil, errCustomDial }),
	} {
		assert.ErrorIs(t, newResult(weibo.Open(ctx, url, weibo.WithDialOptions(option))).Err, expected)
	}
}

func TestOpen_URLOrOptionEnablesTLS(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{TLS: true, Password: "pw"})
	for scheme, option := range map[string]bool{"redis": true, "rediss": false} {
		assertAllCallsSucceed(t, db.WithNewPrefix(t).Open(scheme+"://:pw@"+db.Nodes[0].Addr, weibo.WithDialOptions(db.TrustCertificate(), redis.DialUseTLS(option))))
	}
}

func TestOpen_AcceptsDatabaseAndSurroundingWhitespace(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	c := newResult(weibo.Open(ctx, " REDIS://"+db.Nodes[0].Addr+"/3\n")).Must(t)
	newResult(weibo.NewUniqueSet(c, "tags").Add(ctx, "go")).Must(t)
	require.NoError(t, c.Close())
	assert.Equal(t, []string{"weibo::set::tags"}, db.Miniredis.DB(3).Keys())
}

func TestOpen_ExplicitDatabaseOverridesDialOption(t *testing.T) {
	t.Parallel()
	for path, expectedDatabase := range map[string]int{"": 5, "/": 5, "/0": 0, "/2": 2} {
		db := redistest.StartMiniredis(t)
		c := db.Open(db.URL()+path, weibo.WithDialOptions(redis.DialDatabase(5)))
		newResult(weibo.NewUniqueSet(c, "tags").Add(ctx, "go")).Must(t)
		assert.Equal(t, []string{db.Key("set::tags")}, db.Miniredis.DB(expectedDatabase).Keys(), path)
	}
}

func TestOpen_ConnectsToUnixSocket(t *testing.T) {
	t.Parallel()
	directory := newResult(os.MkdirTemp("", "weibo")).Must(t) // t.TempDir may exceed the length limit of a socket's path
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(directory)) })
	for _, shardCount := range []int{0, 1} {
		socketPath := filepath.Join(directory, fmt.Sprint(shardCount, " redis.sock"))
		db := redistest.StartDedicated(t, redistest.Config{Shards: shardCount, Password: "hunter2", Args: []string{"--unixsocket", socketPath}})
		assertAllCallsSucceed(t, db.Open("unix://:hunter2@"+socketPath))
		assertAllCallsSucceed(t, db.WithNewPrefix(t).Open("unix://default:hunter2@"+strings.ReplaceAll(socketPath, " ", "%20")))
		assert.ErrorContains(t, newResult(weibo.Open(ctx, "unix://"+socketPath)).Err, "NOAUTH")
	}
}

func TestOpen_RejectsAllKeysEvictionPolicy(t *testing.T) {
	t.Parallel()
	redistest.StartDedicated(t, redistest.Config{Args: []string{"--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"}}).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		assertOperationError(t, newResult(weibo.Open(ctx, db.URL())).Err, "Open", "maxmemory-policy allkeys-lru")
	})
}

func TestWithTLSConfig_EnablesTLSOnEveryNode(t *testing.T) {
	t.Parallel()
	for name, shardCount := range map[string]int{"server": 0, "cluster": 3, "sentinel": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := redistest.StartDedicated(t, redistest.Config{Shards: shardCount, TLS: true})
			url := db.URL() // its scheme is redis
			if name == "sentinel" {
				url = getSentinelURL("", newResult(db.StartSentinel("main", "")).Must(t))
			}
			config := db.GetClientTLSConfig()
			option := weibo.WithTLSConfig(config)
			config.RootCAs = nil // the option has a copy
			assertFeedWorks(t, db.Open(url, option))
			assert.ErrorAs(t, newResult(weibo.Open(ctx, url, weibo.WithTLSConfig(config), withLongTimeouts)).Err, new(*tls.CertificateVerificationError))
		})
	}
	assertAllCallsSucceed(t, redistest.StartMiniredis(t).NewClient(weibo.WithTLSConfig(nil)))
}

func TestOpen_AcceptsEmptyQueryOrFragment(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	for _, suffix := range []string{"?", "#", "/?", "/0#", "/0?#"} {
		db.Open(db.URL() + suffix)
	}
	for _, suffix := range []string{"?db=1", "#1", "#?"} {
		assertInvalid(t, "url", newResult(weibo.Open(ctx, db.URL()+suffix)).Err)
	}
}

func TestOpen_VerifiesServerCertificate(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{TLS: true})
	_, err := weibo.Open(ctx, "rediss://"+db.Nodes[0].Addr, withLongTimeouts)
	assert.ErrorAs(t, err, new(*tls.CertificateVerificationError))
}

func TestOpen_WorksWithTLSAndDocumentedACL(t *testing.T) {
	t.Parallel()
	redistest.ForEachSecureBackend(t, func(t *testing.T, db *redistest.DB) { assertAllCallsSucceed(t, db.NewClient()) })
}

func TestCluster_KeysAreDistributedOverAllShards(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 3})
	c := db.NewClient(weibo.WithPrefix("weibo")) // a timeline's slot depends on the prefix
	for user := range weibo.UserID(450) {
		name := string(rune('一' + user))
		id := newResult(weibo.NewUser(c).Create(ctx, name, name+"@example.com", "pw")).Must(t)
		message := newResult(weibo.NewMessage(c).Create(ctx, id, "hello", weibo.NoOrigin)).Must(t)
		require.NoError(t, weibo.NewTimeline(c).CustomPush(ctx, user+1, message, baseTime)) // a fixed ID, for a reproducible slot
	}
	for _, pattern := range []string{"*::user::{*}", "*::message::{*}", "*::custom_timeline"} {
		for _, keys := range db.KeysByNode(pattern) {
			assert.InDelta(t, 150, len(keys), 60, pattern) // six standard deviations, as generated IDs differ between runs
		}
	}
}

// wrappedConn hides every method of a connection but those of redis.Conn.
type wrappedConn struct{ redis.Conn }

func TestNewClient_SupportsAnyPoolConfiguration(t *testing.T) {
	t.Parallel()
	for name, adjust := range map[string]func(*redis.Pool){
		"one connection, waiting":     func(p *redis.Pool) { p.MaxActive, p.MaxIdle, p.Wait = 1, 1, true },
		"one connection, not waiting": func(p *redis.Pool) { p.MaxActive, p.MaxIdle = 1, 1 },
		"no idle connections":         func(*redis.Pool) {},
		"wrapped connections": func(p *redis.Pool) {
			dial := p.Dial
			p.MaxIdle, p.Dial = 4, func() (redis.Conn, error) {
				conn, err := dial()
				return wrappedConn{conn}, err
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := redistest.StartDedicated(t, redistest.Config{})
			pool := &redis.Pool{Dial: db.Nodes[0].Dial}
			adjust(pool)
			c := newResult(weibo.NewClient(pool, weibo.WithPrefix(db.Prefix), weibo.WithPasswordCost(8, 1))).Must(t)
			createSeedRecords(t, c)
			calls := make(chan func() error, 27)
			for _, call := range listClientCalls(c) {
				calls <- func() error { return call(t.Context()) }
			}
			redistest.RunConcurrently(len(calls), func(int) { assert.NoError(t, (<-calls)()) })
			assert.Equal(t, pool.IdleCount(), pool.ActiveCount(), "a connection was not returned to the pool")

			require.NoError(t, c.Close())
			assert.ErrorIs(t, listClientCalls(c)["LikeMessage.Count"](ctx), weibo.ErrClosed)
			conn := pool.Get()
			assert.Equal(t, "PONG", newResult(conn.Do("PING")).Must(t))
			assert.NoError(t, conn.Close())
			assert.NoError(t, pool.Close())
		})
	}
}

// A deferringConn keeps the arguments of Send until Do flushes them.
type deferringConn struct {
	redis.Conn
	deferredSends []func() error
}

func (c *deferringConn) Send(name string, args ...any) error {
	c.deferredSends = append(c.deferredSends, func() error { return c.Conn.Send(name, args...) })
	return nil
}

func (c *deferringConn) Do(name string, args ...any) (any, error) {
	sends := c.deferredSends
	c.deferredSends = nil
	for _, send := range sends {
		if err := send(); err != nil {
			return nil, err
		}
	}
	return c.Conn.Do(name, args...)
}

func TestNewClient_ConnectionMayKeepArgumentsUntilFlush(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	c := newResult(weibo.NewClient(&redis.Pool{Dial: func() (redis.Conn, error) {
		conn, err := db.Nodes[0].Dial()
		return &deferringConn{Conn: conn}, err
	}}, weibo.WithPasswordCost(8, 1))).Must(t)
	relations := weibo.NewRelationShip(c)
	require.NoError(t, relations.Follow(ctx, 1, 2))
	assert.False(t, newResult(relations.IsFollowingEachOther(ctx, 1, 2)).Must(t))
	assert.False(t, newResult(relations.IsFollowingEachOther(ctx, 2, 1)).Must(t))
	assertAllCallsSucceed(t, c)
	assertFeedWorks(t, c)
}

func TestNewClient_ConcurrentCallsSharePipelines(t *testing.T) {
	t.Parallel()
	redistest.StartMiniredis(t).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var dialCount atomic.Int32
		c := newResult(weibo.NewClient(&redis.Pool{Dial: func() (redis.Conn, error) {
			dialCount.Add(1) // once for each batch, as MaxIdle is 0
			time.Sleep(20 * time.Millisecond)
			return db.Nodes[0].Dial()
		}})).Must(t)
		db.AddRangeToSet("weibo::message::{1}::likes", 1, 251)
		redistest.RunConcurrently(500, func(i int) {
			liking, err := weibo.NewLikeMessage(c, 1).IsLiking(ctx, weibo.UserID(i+1))
			assert.NoError(t, err)
			assert.Equal(t, i < 250, liking)
		})
		assert.Less(t, dialCount.Load(), int32(250))
	})
}

func countLibraryGoroutines() int {
	stacks := make([]byte, 1<<22)
	text := string(stacks[:runtime.Stack(stacks, true)])
	return strings.Count(text, "created by github.com/weibo/weibo/internal/rdb") +
		strings.Count(text, "created by github.com/weibo/weibo/internal/password") +
		strings.Count(text, "created by github.com/gomodule/redigo")
}

func TestClose_LeavesNoGoroutineOrConnection(t *testing.T) {
	server, cluster, monitored := redistest.StartDedicated(t, redistest.Config{}), redistest.StartDedicated(t, redistest.Config{Shards: 3}), redistest.StartDedicated(t, redistest.Config{})
	sentinel := newResult(monitored.StartSentinel("main", "")).Must(t)
	for db, url := range map[*redistest.DB]string{server: server.URL(), cluster: cluster.URL(), monitored: getSentinelURL("", sentinel)} {
		c := db.Open(url)
		createSeedRecords(t, c)
		for _, call := range listClientCalls(c) {
			redistest.RunConcurrently(20, func(i int) { _ = redistest.RunWithTimeout(time.Duration(i)*20*time.Microsecond, call) }) // many time out between round trips
		}
		require.NoError(t, redistest.WaitUntil("goroutines to end", func() bool { return countLibraryGoroutines() == 0 }))

		require.NoError(t, c.Close())
		for name, call := range listClientCalls(c) {
			assert.ErrorIs(t, call(ctx), weibo.ErrClosed, name)
		}
		checkedNodes := db.Nodes
		if db == monitored {
			checkedNodes = checkedNodes[1:] // the sentinel keeps connections of its own to the primary
		}
		for _, node := range checkedNodes {
			require.NoError(t, redistest.WaitUntil("connections to close", func() bool { return node.Info("connected_clients", "INFO") == "1" }))
		}
	}
}
