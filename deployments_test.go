package weibo_test

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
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
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// assertFeedWorks posts as users on every shard, and checks that their fan reads every post.
func assertFeedWorks(t *testing.T, c *weibo.Client) {
	t.Helper()
	const fan, authors = 100, 12
	f := feed.New(c)
	for _, author := range makeIDRange[weibo.UserID](fan+1, fan+1+authors) {
		newResult(f.Follow(ctx, fan, author)).Must(t)
		newResult(f.Post(ctx, author, "hello")).Must(t)
	}
	assert.Len(t, newResult(f.Home(ctx, fan, "", 20)).Must(t).Items, authors)
}

func TestOpen_RejectsTwemproxy(t *testing.T) {
	t.Parallel()
	url := redistest.StartTwemproxy(t, redistest.StartDedicated(t, redistest.Config{}).Nodes[0], redistest.StartDedicated(t, redistest.Config{}).Nodes[0])
	assert.ErrorContains(t, newResult(weibo.Open(ctx, url)).Err, "twemproxy")
}

func TestOpen_SupportsFakeShardedProxy(t *testing.T) {
	t.Parallel()
	db, url := redistest.StartShardedProxy(t)
	c := db.Open(url)
	assertAllCallsSucceed(t, c)
	assertFeedWorks(t, c)
}

func TestCluster_CertificateMayNameOnlySeedHost(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 3, TLS: true, Host: "redis.test"})
	options := weibo.WithDialOptions(db.TrustCertificate(), redis.DialContextFunc(func(ctx context.Context, network, addr string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(addr)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}))
	_, port, _ := net.SplitHostPort(db.Nodes[0].Addr)
	assertFeedWorks(t, db.Open("rediss://redis.test:"+port, options))
	for _, host := range []string{"other.test", "127.0.0.1"} {
		assert.ErrorAs(t, newResult(weibo.Open(ctx, "rediss://"+host+":"+port, withLongTimeouts, options)).Err, new(x509.HostnameError))
	}
}

func TestCluster_NodesMayAnnounceUnknownHost(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 3, Password: "hunter2"})
	for _, node := range db.Nodes {
		if _, err := node.Do("CONFIG", "SET", "cluster-preferred-endpoint-type", "hostname"); err != nil {
			t.Skip("needs Redis 7: ", err)
		}
	}
	assertFeedWorks(t, db.NewClient())
}

func TestOpen_SkipsUnavailableSeeds(t *testing.T) {
	t.Parallel()
	db, stopped := redistest.StartDedicated(t, redistest.Config{Shards: 3}), redistest.StartDedicated(t, redistest.Config{}).Nodes[0]
	stopped.Kill()
	for i := range 5 { // the seeds are queried in random order
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			assertFeedWorks(t, db.WithNewPrefix(t).Open("redis://"+stopped.Addr+", "+redistest.StartUnresponsiveServer(t)+","+db.Nodes[1].Addr))
		})
	}
}

func TestOpen_MultipleSeedsRequireCluster(t *testing.T) {
	t.Parallel()
	url := redistest.StartDedicated(t, redistest.Config{}).URL() + "," + redistest.StartDedicated(t, redistest.Config{}).Nodes[0].Addr
	assert.ErrorContains(t, newResult(weibo.Open(ctx, url)).Err, "cluster support disabled")
}

func TestCluster_ClientSwitchesOnlyToReplacementCluster(t *testing.T) {
	t.Parallel()
	var clusters [2]*redistest.DB
	redistest.RunConcurrently(2, func(i int) {
		clusters[i] = redistest.StartDedicated(t, redistest.Config{Shards: 1, Args: []string{"--cluster-announce-ip", "127.0.0.1"}})
	})
	own, other := clusters[0], clusters[1]
	own.RunOnFakeClock(func(t *testing.T, own *redistest.DB) {
		assert.ErrorContains(t, newResult(weibo.Open(ctx, own.URL()+","+other.Nodes[0].Addr)).Err, "another cluster")

		var addressBySeed sync.Map // from a seed's name to a node's address
		open := func(url string) *weibo.Client {
			return own.Open(url, weibo.WithDialOptions(redis.DialContextFunc(func(ctx context.Context, network, addr string) (net.Conn, error) {
				if mapped, ok := addressBySeed.Load(addr); ok {
					addr = mapped.(string)
				} else if strings.Contains(addr, ".test") {
					return nil, redistest.ErrDisconnected
				}
				return new(net.Dialer).DialContext(ctx, network, addr)
			})))
		}
		addressBySeed.Store("moved.test:1", own.Nodes[0].Addr)
		late, moved := open(own.URL()+",late.test:1"), open("redis://moved.test:1")
		addressBySeed.Store("moved.test:1", other.Nodes[0].Addr)
		addressBySeed.Store("late.test:1", other.Nodes[0].Addr)
		add := func(c *weibo.Client) error { return newResult(weibo.NewUniqueSet(c, "tags").Add(ctx, "go")).Err }
		for range 8 { // each failure starts a discovery, in random order
			own.DoOnAllNodes("CLIENT", "KILL", "TYPE", "normal")
			_, _ = add(late), add(moved)
			time.Sleep(60 * time.Millisecond)
		}
		require.Empty(t, other.KeysByNode("*")[0], "its own cluster still responds")

		own.Nodes[0].Kill()
		for range 3 {
			assert.Error(t, add(late), "that seed never led to its cluster")
			time.Sleep(60 * time.Millisecond)
		}
		require.NoError(t, redistest.WaitUntil("the cluster that took its address", func() bool { return add(moved) == nil }))
		assert.Len(t, other.KeysByNode("*")[0], 1)
	})
}

func getSentinelURL(userInfo string, sentinels ...*redistest.Node) string {
	var addrs []string
	for _, sentinel := range sentinels {
		addrs = append(addrs, sentinel.Addr)
	}
	return "redis+sentinel://" + userInfo + strings.Join(addrs, ",") + "/main"
}

func TestSentinel_AcceptsOwnPrimaryOrNoCredentials(t *testing.T) {
	t.Parallel()
	for primaryPassword, userInfo := range map[string]string{"primary": ":primary@", "": ""} {
		db := redistest.StartDedicated(t, redistest.Config{Password: primaryPassword})
		assertOpens := func(sentinel *redistest.Node, options ...redis.DialOption) {
			assertAllCallsSucceed(t, db.WithNewPrefix(t).Open(getSentinelURL(userInfo, sentinel), weibo.WithDialOptions(options...)))
		}
		assertOpens(newResult(db.StartSentinel("main", "")).Must(t))
		assertOpens(newResult(db.StartSentinel("main", primaryPassword)).Must(t))
		own := newResult(db.StartSentinel("main", "own")).Must(t)
		assertOpens(own, redis.DialPassword("own"))
		newResult(own.Do("ACL", "SETUSER", "watcher", "on", ">wpw", "+@all")).Must(t)
		assertOpens(own, redis.DialUsername("watcher"), redis.DialPassword("wpw"))
		assert.Empty(t, db.DoOnAllNodes("ACL", "LOG")[0], "the primary received a sentinel's credentials")
	}
}

func TestSentinel_DefaultUserMayBeLimitedToPing(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	db.DoOnAllNodes("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all")
	sentinel := newResult(db.StartSentinel("main", "")).Must(t)
	newResult(sentinel.Do("ACL", "SETUSER", "app", "on", ">secret", "+ping", "+sentinel|get-master-addr-by-name")).Must(t)
	admin := newResult(sentinel.Dial()).Must(t)
	newResult(admin.Do("ACL", "SETUSER", "admin", "on", ">admin", "+@all")).Must(t)
	newResult(admin.Do("AUTH", "admin", "admin")).Must(t)
	newResult(admin.Do("ACL", "SETUSER", "default", "-@all", "+ping")).Must(t)
	assert.ErrorContains(t, newResult(weibo.Open(ctx, getSentinelURL("", sentinel))).Err, "NOPERM")

	c := db.Open(getSentinelURL("app:secret@", sentinel))
	newResult(admin.Do("ACL", "LOG", "RESET")).Must(t)
	time.Sleep(1100 * time.Millisecond) // so that the idle connection gets a PING
	assertAllCallsSucceed(t, c)
	assert.Empty(t, newResult(admin.Do("ACL", "LOG")).Must(t), "the documented rule permits every command")
	assert.NoError(t, admin.Close())
}

func TestSentinel_PrimaryRestartedAsEmptyReplicaIsOutage(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	primary, sentinel := db.Nodes[0], newResult(db.StartSentinel("main", "")).Must(t)
	c := db.Open(getSentinelURL("", sentinel))
	createSeedRecords(t, c)
	primary.Kill()
	require.NoError(t, primary.Start())
	host, port, _ := net.SplitHostPort(redistest.StartUnresponsiveServer(t))
	newResult(primary.Do("REPLICAOF", host, port)).Must(t)

	calls := listClientCalls(c)
	require.Error(t, calls["LikeMessage.Count"](ctx)) // on the connection that was open
	for _, name := range []string{"Message.GetByID", "User.TryLogin", "Timeline.CustomPaging", "RelationShip.Follow"} {
		assertOperationError(t, calls[name](ctx), name, "is a replica")
	}
	assert.ErrorContains(t, newResult(feed.New(c).Home(ctx, 1, "", 20)).Err, "is a replica")

	newResult(primary.Do("REPLICAOF", "NO", "ONE")).Must(t)
	assert.NoError(t, calls["RelationShip.Follow"](ctx))
}

func TestSentinel_UnresponsiveSentinelDoesNotFailCalls(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	sentinel := newResult(db.StartSentinel("main", "")).Must(t)
	db.RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		f := feed.New(db.Open(getSentinelURL("", sentinel), weibo.WithDialOptions(freezer.GetDialOption())))
		resume := freezer.Freeze(sentinel)
		for range 2 { // before and after a poll has timed out
			time.Sleep(time.Second)
			assert.NoError(t, redistest.RunWithTimeout(900*time.Millisecond, func(ctx context.Context) error { return newResult(f.Post(ctx, 1, "hello")).Err }))
		}
		sentinel.Kill()
		resume()
		assert.NoError(t, newResult(f.Rebuild(ctx, nil)).Err)
	})
}

func TestSentinel_WorksWithTLSAndDocumentedACL(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{TLS: true, Password: "admin"})
	url := getSentinelURL(db.Prefix+":secret@", newResult(db.StartSentinel("main", "")).Must(t))
	assertAllCallsSucceed(t, db.Open(strings.Replace(url, "redis", "rediss", 1)+"/3", weibo.WithDialOptions(db.TrustCertificate())))
	assert.NotEmpty(t, db.Nodes[0].Info("db3", "INFO"))
	assert.Empty(t, db.Nodes[0].Info("db0", "INFO"))
}

func TestSentinel_OpenNeedsOneSentinelAndCallsNeedNone(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	stopped, frozen, unrelated, running := newResult(db.StartSentinel("main", "")).Must(t), newResult(db.StartSentinel("main", "")).Must(t),
		newResult(db.StartSentinel("other", "")).Must(t), newResult(db.StartSentinel("main", "")).Must(t)
	stopped.Kill()
	require.NoError(t, frozen.Freeze())
	assert.ErrorContains(t, newResult(weibo.Open(ctx, getSentinelURL("", stopped, unrelated))).Err, "no primary of that name")
	c := db.Open(getSentinelURL("", stopped, frozen, unrelated, running))
	running.Kill()
	time.Sleep(400 * time.Millisecond) // until the last poll is too old
	assertAllCallsSucceed(t, c)
}

func TestSentinel_OpenRejectsReplicaAsPrimary(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	host, port, _ := net.SplitHostPort(redistest.StartUnresponsiveServer(t))
	db.DoOnAllNodes("REPLICAOF", host, port)
	assert.ErrorContains(t, newResult(weibo.Open(ctx, getSentinelURL("", newResult(db.StartSentinel("main", "")).Must(t)))).Err, "is a replica")
}

// A writeLoad adds numbers to a set from several goroutines, and records when each
// successful call started.
type writeLoad struct {
	set          *weibo.UniqueSet
	stop         func()
	startedAt    sync.Map
	successCount atomic.Int64
}

func startWriteLoad(t *testing.T, c *weibo.Client) *writeLoad {
	running, cancel := context.WithCancel(ctx)
	var callers sync.WaitGroup
	load := &writeLoad{set: weibo.NewUniqueSet(c, "load"), stop: func() { cancel(); callers.Wait() }}
	t.Cleanup(load.stop)
	var next atomic.Int64
	for range 8 {
		callers.Go(func() {
			for ; running.Err() == nil; time.Sleep(20 * time.Millisecond) {
				member, startedAt := fmt.Sprint(next.Add(1)), time.Now()
				if newResult(load.set.Add(running, member)).Err == nil {
					load.startedAt.Store(member, startedAt)
					load.successCount.Add(1)
				}
			}
		})
	}
	load.waitForWrites(t)
	return load
}

// waitForWrites returns once 300 more writes have succeeded.
func (load *writeLoad) waitForWrites(t *testing.T) {
	before := load.successCount.Load()
	require.NoError(t, redistest.WaitUntil("writes to succeed", func() bool { return load.successCount.Load() > before+300 }))
}

func (load *writeLoad) listMembersStartedAfter(start time.Time) (members []string) {
	for member, startedAt := range load.startedAt.Range {
		if startedAt.(time.Time).After(start) {
			members = append(members, member.(string))
		}
	}
	return members
}

// failOverSentinel calls fail, and waits until sentinel announces replica as the primary.
func failOverSentinel(sentinel, replica *redistest.Node, fail func() error) error {
	if err := fail(); err != nil {
		return err
	}
	return redistest.WaitUntil("the announcement", func() bool {
		addr, _ := redis.Strings(sentinel.Do("SENTINEL", "get-master-addr-by-name", "main"))
		return strings.Join(addr, ":") == replica.Addr
	})
}

// The clients' clock stands still during the failover, so their last poll is as recent as it can be.
func TestSentinel_FailoverLosesNoWriteAfterAnnouncement(t *testing.T) {
	t.Parallel()
	detectOutage := func(sentinel *redistest.Node) error {
		return newResult(sentinel.Do("SENTINEL", "SET", "main", "down-after-milliseconds", 1000)).Err
	}
	for name, fail := range map[string]func(primary, sentinel *redistest.Node) error{
		"planned": func(_, sentinel *redistest.Node) error {
			return redistest.WaitUntil("an eligible replica", func() bool { return newResult(sentinel.Do("SENTINEL", "FAILOVER", "main")).Err == nil })
		},
		"killed": func(primary, sentinel *redistest.Node) error {
			primary.Kill()
			return detectOutage(sentinel)
		},
		"hung": func(primary, sentinel *redistest.Node) error {
			return errors.Join(primary.Freeze(), detectOutage(sentinel))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := redistest.StartDedicated(t, redistest.Config{})
			replica, sentinel, err := db.AddSentinel("main")
			require.NoError(t, err)
			db.RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
				var freezer redistest.Freezer
				url, options := getSentinelURL("", sentinel), weibo.WithDialOptions(freezer.GetDialOption(), redis.DialReadTimeout(time.Second))
				idle, load := db.Open(url, options), startWriteLoad(t, db.Open(url, options))

				synctest.Wait()
				if name == "hung" {
					freezer.Freeze(db.Nodes[0])
				}
				require.NoError(t, db.RunOnRealClock(func() error {
					return failOverSentinel(sentinel, replica, func() error { return fail(db.Nodes[0], sentinel) })
				}))
				time.Sleep(time.Second)
				checkedFrom := time.Now()
				load.waitForWrites(t)
				load.stop()
				newResult(weibo.NewUniqueSet(idle, "load").Add(ctx, "idle")).Must(t)

				storedMembers := newResult(redis.Strings(replica.Do("SMEMBERS", db.Key("set::load")))).Must(t)
				assert.Contains(t, storedMembers, "idle", "the first call of a client that was idle during the failover")
				checkedMembers := load.listMembersStartedAfter(checkedFrom)
				assert.Subset(t, storedMembers, checkedMembers, "a write was lost")
				assert.Greater(t, len(checkedMembers), 200)
			})
		})
	}
}

func TestCluster_UnsentCommandsGoToNewPrimary(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 3})
	key := db.Key("set::tags")
	db.Do("SADD", key, "go")
	primary := db.Nodes[slices.IndexFunc(db.KeysByNode(key), func(keys []string) bool { return len(keys) > 0 })]
	replica := newResult(db.AddReplica(primary)).Must(t)
	takeOver := func() error {
		if err := errors.Join(primary.Freeze(), newResult(replica.Do("CLUSTER", "FAILOVER", "TAKEOVER")).Err); err != nil {
			return err
		}
		return redistest.WaitUntil("the takeover to be known", func() bool {
			return !slices.ContainsFunc(db.Nodes, func(node *redistest.Node) bool {
				if node == primary {
					return false
				}
				_, err := node.Do("EXISTS", key)
				return err != nil && !strings.HasSuffix(err.Error(), replica.Addr)
			})
		})
	}
	db.RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		set := weibo.NewUniqueSet(db.NewClient(weibo.WithDialOptions(freezer.GetDialOption(), redis.DialReadTimeout(2*time.Second))), "tags")
		require.True(t, newResult(set.IsInclude(ctx, "go")).Must(t)) // the first call also checks the stored format
		freezer.Freeze(primary)
		require.NoError(t, db.RunOnRealClock(takeOver))

		var failedCount atomic.Int32
		large := strings.Repeat("x", 40<<10) // so that no two share a batch
		redistest.RunConcurrently(100, func(i int) {
			if added, err := set.Add(ctx, fmt.Sprint(i, large)); err != nil {
				failedCount.Add(1)
				assert.ErrorContains(t, err, primary.Addr)
			} else {
				assert.True(t, added)
			}
		})
		assert.InDelta(t, 5, failedCount.Load(), 4, "only the calls that were sent, one on each connection")
		assert.Equal(t, 101-int(failedCount.Load()), newResult(redis.Int(replica.Do("SCARD", key))).Must(t))
	})
}

func TestBroadcast_ReachesEveryFanAfterLongNodePause(t *testing.T) {
	t.Parallel()
	redistest.StartDedicated(t, redistest.Config{Shards: 3}).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		c := db.NewClient(weibo.WithDialOptions(freezer.GetDialOption()))
		set := weibo.NewUniqueSet(c, "{b}") // in slot 3300, on the first node
		newResult(set.Add(ctx, "go")).Must(t)
		require.Contains(t, db.KeysByNode("*")[0], db.Key("set::{b}"))

		time.AfterFunc(32*time.Second, freezer.Freeze(db.Nodes[0])) // longer than the slot migration timeout
		var callers sync.WaitGroup
		defer callers.Wait()
		for range 2000 {
			callers.Go(func() { assert.NoError(t, newResult(set.IsInclude(ctx, "go")).Err) })
		}
		synctest.Wait() // until those calls are queued
		require.NoError(t, redistest.RunWithTimeout(2*time.Minute, func(ctx context.Context) error {
			return weibo.NewTimeline(c).Broadcast(ctx, 1, baseTime, makeIDRange[weibo.UserID](1, 101)...)
		}))
		assert.Len(t, db.Keys("*::custom_timeline"), 100)
	})
}
