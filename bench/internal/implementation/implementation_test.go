package implementation_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/internal/redistest"
)

// dumpUserKeys returns the sorted members of every user's sets, and the members of the sorted sets in score order.
func dumpUserKeys(t *testing.T, node *redistest.Node) map[string][]string {
	keys, err := redis.Strings(node.Do("KEYS", storedkeys.Prefix+"user::*"))
	require.NoError(t, err)
	require.NotEmpty(t, keys)
	membersByKey := map[string][]string{}
	for _, key := range keys {
		if strings.HasSuffix(key, "_order") {
			membersByKey[key], err = redis.Strings(node.Do("ZRANGE", key, 0, -1))
		} else {
			membersByKey[key], err = redis.Strings(node.Do("SORT", key))
		}
		require.NoError(t, err, key)
	}
	return membersByKey
}

func TestWriteLibraryFollows_StoresSameKeysAsFollow(t *testing.T) {
	g, err := graph.Generate(30, 5, 1)
	require.NoError(t, err)

	expectedNode := redistest.StartDedicated(t, redistest.Config{}).Nodes[0]
	library, err := implementation.OpenLibrary(implementation.ConnConfig{Addresses: []string{expectedNode.Addr}})
	require.NoError(t, err)
	for _, edge := range g.Edges {
		_, err := library.FollowUser(t.Context(), edge.Fan, edge.Target)
		require.NoError(t, err)
	}
	require.NoError(t, library.Close())

	actualNode := redistest.StartDedicated(t, redistest.Config{}).Nodes[0]
	require.NoError(t, implementation.WriteLibraryFollows(implementation.ConnConfig{Addresses: []string{actualNode.Addr}}, g.Edges))
	require.Equal(t, dumpUserKeys(t, expectedNode), dumpUserKeys(t, actualNode))
}

func TestNewDelayedDialer_DelaysEveryWriteAndKeepsOrder(t *testing.T) {
	const latency = 20 * time.Millisecond
	address := redistest.StartDedicated(t, redistest.Config{}).Nodes[0].Addr
	conn, err := redis.Dial("tcp", address, redis.DialContextFunc(implementation.NewDelayedDialer(latency)))
	require.NoError(t, err)
	var sendTimes []time.Time
	for i := range 3 {
		require.NoError(t, conn.Send("ECHO", i))
		sendTimes = append(sendTimes, time.Now())
		require.NoError(t, conn.Flush())
	}
	for expected, sendTime := range sendTimes {
		actual, err := redis.Int(conn.Receive())
		require.NoError(t, err)
		require.Equal(t, expected, actual)
		require.GreaterOrEqual(t, time.Since(sendTime), latency)
	}
	require.NoError(t, conn.Close())
}
