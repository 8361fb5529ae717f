package weibo_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestWithCredentialsProvider_RotationUnderLoad(t *testing.T) {
	t.Parallel()
	for name, shardCount := range map[string]int{"server": 0, "cluster": 3, "sentinel": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := redistest.StartDedicated(t, redistest.Config{Shards: shardCount, Password: "admin"})
			db.DoOnAllNodes("ACL", redis.Args{"SETUSER", "app", "on", ">token0", "~*"}.AddFlat(strings.Fields(redistest.ACLRules))...)
			url := "redis://overridden:overridden@" + db.Nodes[0].Addr
			if name == "sentinel" {
				sentinel := newResult(db.StartSentinel("main", "admin")).Must(t)
				newResult(sentinel.Do("ACL", "SETUSER", "app", "on", ">token0", "+ping", "+sentinel|get-master-addr-by-name")).Must(t)
				url = getSentinelURL("", sentinel)
			}
			var generation, successCount, providerCallCount atomic.Int64
			set := weibo.NewUniqueSet(db.Open(url, weibo.WithCredentialsProvider(func(context.Context) (string, string, error) {
				providerCallCount.Add(1)
				return "app", fmt.Sprint("token", generation.Load()), nil
			})), "load")
			waitForCalls := func() {
				target := successCount.Load() + 200
				assert.NoError(t, redistest.WaitUntil("calls to succeed", func() bool { return successCount.Load() > target }))
			}

			var isStopped, areConnectionsKilled atomic.Bool
			var callsInProgress sync.RWMutex
			rotate := func() {
				defer isStopped.Store(true)
				for range 3 {
					db.DoOnAllNodes("ACL", "SETUSER", "app", fmt.Sprint(">token", generation.Load()+1))
					generation.Add(1)
					waitForCalls()
					callsInProgress.Lock() // a dial that is in progress may have the previous token
					db.DoOnAllNodes("ACL", "SETUSER", "app", fmt.Sprint("<token", generation.Load()-1))
					callsInProgress.Unlock()
					waitForCalls()
				}
				// A managed service closes the connections of an expired token.
				areConnectionsKilled.Store(true)
				callCountBefore := providerCallCount.Load()
				db.DoOnAllNodes("CLIENT", "KILL", "USER", "app")
				waitForCalls()
				assert.Greater(t, providerCallCount.Load(), callCountBefore)
			}
			redistest.RunConcurrently(9, func(i int) {
				if i == 0 {
					rotate()
				}
				for !isStopped.Load() {
					callsInProgress.RLock()
					_, err := set.Add(ctx, "go")
					callsInProgress.RUnlock()
					if err == nil {
						successCount.Add(1)
					} else if !areConnectionsKilled.Load() || errors.As(err, new(redis.Error)) {
						assert.NoError(t, err)
						return
					}
				}
			})
		})
	}
}

func TestWithCredentialsProvider_FailureNamesCauseAndIsRetried(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	db.Miniredis.RequireUserAuth("app", "hunter2")
	var password string
	var providerErr error
	option := weibo.WithCredentialsProvider(func(context.Context) (string, string, error) { return "app", password, providerErr })
	assert.ErrorContains(t, newResult(weibo.Open(ctx, db.URL(), option)).Err, "credentials provider: got a username and an empty password")

	password = "hunter3"
	_, err := weibo.Open(ctx, db.URL(), option)
	require.ErrorContains(t, err, "WRONGPASS")
	assert.NotContains(t, err.Error(), password)

	password = "hunter2"
	countLikes := listClientCalls(db.Open(db.URL(), option))["LikeMessage.Count"]
	providerErr = errors.New("token service unavailable")
	db.Miniredis.Close()
	require.NoError(t, db.Miniredis.Restart())
	require.Error(t, countLikes(ctx)) // on the connection that was open
	assert.ErrorIs(t, countLikes(ctx), providerErr)
	providerErr = nil
	assert.NoError(t, countLikes(ctx))
}
