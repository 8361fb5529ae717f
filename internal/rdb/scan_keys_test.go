package rdb_test

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
)

// scanKeys returns the distinct keys that match pattern, sorted. It calls afterPage after each page.
func scanKeys(t *testing.T, client *rdb.Client, pattern string, afterPage func(keys []string)) ([]string, error) {
	isVisited := map[string]bool{}
	err := client.ScanKeys(t.Context(), pattern, func(keys []string) error {
		for _, key := range keys {
			isVisited[key] = true
		}
		afterPage(keys)
		return nil
	})
	return slices.Sorted(maps.Keys(isVisited)), err
}

// scanWithEvent scans all keys, and calls event after the first page.
func scanWithEvent(t *testing.T, client *rdb.Client, event func()) ([]string, error) {
	return scanKeys(t, client, "*", func([]string) {
		event()
		event = func() {}
	})
}

func TestScanKeys_VisitsEveryMatchingKey(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, db *redistest.DB, url string) {
		client := openClient(t, url, nil)
		db.Do("SET", "other"+db.Prefix, "x")
		expected := slices.Sorted(slices.Values(storeKeys(t, db, client, 4000)))
		assert.Equal(t, expected, newResult(scanKeys(t, client, db.Key("*"), func([]string) {})).Must(t))
		assert.Equal(t, db.Shards > 0, client.IsSharded())
	}
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { check(t, db, getURL(db)) })
	t.Run("sharded proxy", func(t *testing.T) {
		t.Parallel()
		db, url := redistest.StartShardedProxy(t)
		check(t, db, url)
	})
	t.Run("sentinel", func(t *testing.T) {
		db := redistest.StartDedicated(t, redistest.Config{})
		check(t, db, fmt.Sprintf("redis+sentinel://%s/main", newResult(db.StartSentinel("main", "")).Must(t).Addr))
	})
}

func TestScanKeys_MissesNoKeyIfServerRestarts(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Args: []string{"--appendonly", "yes", "--appendfsync", "always"}})
	client := rdb.NewFromPool(&redis.Pool{Dial: db.Nodes[0].Dial}, nil) // keeps no idle connection that could fail
	expected := storeKeys(t, db, client, 3000)
	actual, err := scanWithEvent(t, client, func() {
		db.Nodes[0].Kill()
		require.NoError(t, db.Nodes[0].Start())
	})
	require.NoError(t, err)
	assert.Len(t, actual, len(expected))
}

func TestScanKeys_FailsIfSentinelReplacesPrimary(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	successor := redistest.StartDedicated(t, redistest.Config{}).Nodes[0]
	sentinel := newResult(db.StartSentinel("main", "")).Must(t)
	client := openClient(t, "redis+sentinel://"+sentinel.Addr+"/main", nil)
	storeKeys(t, db, client, 10)
	_, err := scanWithEvent(t, client, func() {
		host, port, _ := net.SplitHostPort(successor.Addr)
		newResult(sentinel.Do("SENTINEL", "REMOVE", "main")).Must(t)
		newResult(sentinel.Do("SENTINEL", "MONITOR", "main", host, port, 1)).Must(t)
		require.NoError(t, redistest.WaitUntil("the client to switch", func() bool {
			reply, err := client.ExecOne(t.Context(), command.New("GET", db.Key("0")))
			return err == nil && reply.IsNil()
		}))
	})
	assert.ErrorContains(t, err, "replaced")
}

// This covers both a server that evicts scripts and one that rejects a script without keys.
func TestScanKeys_SendsNoScript(t *testing.T) {
	t.Parallel()
	for _, shardCount := range []int{0, 1} {
		db := redistest.StartDedicated(t, redistest.Config{Shards: shardCount})
		client := openClient(t, db.URL(), nil)
		expected := storeKeys(t, db, client, 3000)
		db.DoOnAllNodes("ACL", "SETUSER", "default", "-eval", "-evalsha")
		actual, err := scanKeys(t, client, "*", func([]string) { db.DoOnAllNodes("SCRIPT", "FLUSH") })
		require.NoError(t, err)
		assert.Len(t, actual, len(expected))
	}
}

func TestScanKeys_VisitMayDeleteOrAddKeys(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	client := openClient(t, db.URL(), nil)
	for name, write := range map[string]func(index int, key string) command.Command{
		"delete all": func(_ int, key string) command.Command { return command.New("DEL", key) },
		"delete most": func(i int, key string) command.Command {
			return command.New([]string{"EXISTS", "DEL"}[min(i%20, 1)], key)
		},
		"add two": func(_ int, key string) command.Command {
			return command.New("MSET", "a"+key, "x", "b"+key, "x")
		},
	} {
		db.DoOnAllNodes("FLUSHALL")
		expected := storeKeys(t, db, client, 30_000)
		actual, err := scanKeys(t, client, db.Key("*"), func(keys []string) {
			var cmds []command.Command
			for _, key := range keys {
				cmds = append(cmds, write(newResult(strconv.Atoi(strings.TrimPrefix(key, db.Key("")))).Must(t), key))
			}
			newResult(client.Exec(t.Context(), cmds...)).Must(t)
		})
		require.NoError(t, err, name)
		assert.Len(t, actual, len(expected), name)
	}
}

func TestScanKeys_FailsIfSlotMigrates(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 3})
	client := openClient(t, db.URL(), nil)
	storeKeys(t, db, client, 12)
	scan := func(event func()) error { return newResult(scanWithEvent(t, client, event)).Err }
	var moves []*redistest.Move
	assert.ErrorContains(t, scan(func() { moves = db.StartMoves(db.Nodes[0]) }), "moving slots")
	assert.ErrorContains(t, scan(func() {}), "moving slots")
	redistest.FinishMoves(moves...)
	require.NoError(t, redistest.WaitUntil("a scan to succeed", func() bool { return scan(func() {}) == nil }))
	assert.ErrorContains(t, scan(func() { redistest.FinishMoves(db.StartMoves(db.Nodes[1])...) }), "during the scan")
}
