package weibo_test

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

type roundTripsKey struct{}

// withRoundTripRecorder appends to the list in a call's context. It takes no lock, so the
// race detector would find a call on another goroutine.
var withRoundTripRecorder = weibo.WithObserver(func(ctx context.Context, roundTrip weibo.RoundTrip) {
	if roundTrips, ok := ctx.Value(roundTripsKey{}).(*[]weibo.RoundTrip); ok {
		*roundTrips = append(*roundTrips, roundTrip)
	}
})

func recordRoundTrips(call func(context.Context) error) (roundTrips []weibo.RoundTrip, err error) {
	err = call(context.WithValue(ctx, roundTripsKey{}, &roundTrips))
	return roundTrips, err
}

func TestWithObserver_ReportsEachCallersOwnRoundTrips(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		timeline := weibo.NewTimeline(db.NewClient(withRoundTripRecorder))
		var addrs []string
		for _, node := range db.Nodes {
			addrs = append(addrs, node.Addr)
		}
		redistest.RunConcurrently(20, func(i int) {
			roundTrips, err := recordRoundTrips(func(ctx context.Context) error {
				return timeline.Broadcast(ctx, 1, baseTime, makeIDRange[weibo.UserID](1, weibo.UserID(100+i))...)
			})
			assert.NoError(t, err)
			var nodes []string
			commands := 0
			for _, roundTrip := range roundTrips {
				nodes, commands = append(nodes, roundTrip.Node), commands+roundTrip.Commands
				assert.Positive(t, roundTrip.Took)
				assert.NoError(t, roundTrip.Err)
			}
			assert.ElementsMatch(t, addrs, nodes)
			assert.Equal(t, 99+i, commands)
		})
	})
}

func TestWithObserver_RunsOnCallersGoroutine(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	var stack string
	c := newResult(weibo.NewClient(&redis.Pool{Dial: db.Nodes[0].Dial}, // which dials on another goroutine
		weibo.WithObserver(func(context.Context, weibo.RoundTrip) { stack = string(debug.Stack()) }))).Must(t)
	require.NoError(t, listClientCalls(c)["LikeMessage.Count"](t.Context()))
	assert.Contains(t, stack, "testing.tRunner")
}

func TestWithObserver_ReportsErrorsWithoutKeysOrText(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Args: []string{"--rename-command", "SADD", ""}}) // its error quotes the arguments
	set := weibo.NewUniqueSet(db.NewClient(withRoundTripRecorder), "private")
	add := func(ctx context.Context) error { return newResult(set.Add(ctx, "private")).Err }
	for range 2 {
		roundTrips, err := recordRoundTrips(add)
		require.Error(t, err)
		require.Len(t, roundTrips, 1)
		assert.Error(t, roundTrips[0].Err)
		assert.NotContains(t, fmt.Sprint(roundTrips), "private")
		db.Nodes[0].Kill()
	}
}

func TestWithObserver_ReportsErrorCodeOfScript(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	like := listClientCalls(db.NewClient(withRoundTripRecorder))["LikeMessage.Like"]
	assertReportedCode := func(code string) {
		roundTrips, err := recordRoundTrips(like)
		require.Error(t, err)
		assert.EqualError(t, roundTrips[len(roundTrips)-1].Err, code)
	}
	db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 1)
	assertReportedCode("OOM")
	db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 0)
	host, port, _ := net.SplitHostPort(redistest.StartUnresponsiveServer(t))
	db.DoOnAllNodes("REPLICAOF", host, port)
	assertReportedCode("READONLY")
}

func TestWithObserver_AcceptsNil(t *testing.T) {
	t.Parallel()
	assertAllCallsSucceed(t, redistest.StartMiniredis(t).NewClient(weibo.WithObserver(nil)))
}
