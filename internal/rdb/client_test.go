package rdb_test

import (
	"context"
	"fmt"
	"net/url"
	"testing"
	"testing/fstest"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/dial"
	"github.com/weibo/weibo/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var (
	scripts = command.NewScriptSet(fstest.MapFS{
		"lua/increment.lua": {Data: []byte("-- Increments key.\n--@keys key\n--@returns the new value\nreturn redis.call('INCR', key)")},
		"lua/stop.lua":      {Data: []byte("-- Ends a chain.\n--@keys key\n--@args status\n--@returns status\nreturn status")},
	})
	incrementScript = scripts.MustLoad("increment")
	stopScript      = scripts.MustLoad("stop")
)

func newResult[T any](value T, err error) redistest.Result[T] { return redistest.NewResult(value, err) }

func getURL(db *redistest.DB) string {
	return (&url.URL{Scheme: "redis", User: url.UserPassword("", db.Password), Host: db.Nodes[0].Addr}).String()
}

func openClient(t *testing.T, url string, observer rdb.Observer, options ...redis.DialOption) *rdb.Client {
	dialConfig := dial.Config{Options: append(redistest.GetLongTimeouts(), options...)}
	client := newResult(rdb.Open(t.Context(), url, rdb.Config{Dial: dialConfig, KeyPrefix: "test", Observer: observer})).Must(t)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

func forEachClient(t *testing.T, test func(*testing.T, *redistest.DB, *rdb.Client)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { test(t, db, openClient(t, getURL(db), nil)) })
}

// storeKeys stores count string keys under db's prefix. The value of each is its index.
func storeKeys(t *testing.T, db *redistest.DB, client *rdb.Client, count int) (keys []string) {
	var cmds []command.Command
	for i := range count {
		keys = append(keys, db.Key("%d", i))
		cmds = append(cmds, command.New("SET", keys[i], fmt.Sprint(i)))
	}
	newResult(client.Exec(t.Context(), cmds...)).Must(t)
	return keys
}

func TestExec_ListsRepliesInOrderAcrossChunks(t *testing.T) {
	forEachClient(t, func(t *testing.T, db *redistest.DB, client *rdb.Client) {
		var cmds []command.Command
		for _, key := range storeKeys(t, db, client, rdb.MaxPipelineCommands+5) {
			cmds = append(cmds, command.New("GET", key))
		}
		replies := newResult(client.Exec(t.Context(), cmds...)).Must(t)
		require.Equal(t, len(cmds), replies.Len())
		for i := range cmds {
			require.Equal(t, fmt.Sprint(i), replies.At(i).Text())
		}
	})
}

func TestExec_WrongArgumentCountSendsNothing(t *testing.T) {
	forEachClient(t, func(t *testing.T, db *redistest.DB, client *rdb.Client) {
		const expected = "script stop: expected 2 keys and arguments, got 1"
		cmds := []command.Command{incrementScript.Call(db.Key("a")), stopScript.Call(db.Key("a"))}
		assert.EqualError(t, newResult(client.Exec(t.Context(), cmds...)).Err, expected)
		assert.EqualError(t, newResult(client.ExecKeepErrors(t.Context(), cmds...)).Err, expected)
		assert.EqualError(t, newResult(client.ExecSteps(t.Context(), cmds)).Err, expected)
		assert.Empty(t, db.Keys("*"))
	})
}

func TestExecKeepErrors_ReturnsEachErrorAtItsIndex(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	client := openClient(t, db.URL(), nil)
	key := storeKeys(t, db, client, 1)[0]
	db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 1)
	replies := newResult(client.ExecKeepErrors(t.Context(),
		command.New("SET", key, "y"), incrementScript.Call(key), command.New("LLEN", key), command.New("GET", key))).Must(t)
	assert.ErrorContains(t, replies.At(0).Err(), "OOM")
	assert.ErrorContains(t, replies.At(1).Err(), "OOM")
	assert.ErrorContains(t, replies.At(2).Err(), "WRONGTYPE")
	assert.False(t, rdb.IsTransportError(replies.At(2).Err()))
	assert.NoError(t, replies.At(3).Err())
	assert.Equal(t, "0", replies.At(3).Text())

	assert.EqualValues(t, 1, newResult(client.ExecOne(t.Context(), incrementScript.Call(key).AllowOOM())).Must(t).Int())
}

func TestExecSteps_StringEndsOnlyItsChain(t *testing.T) {
	forEachClient(t, func(t *testing.T, db *redistest.DB, client *rdb.Client) {
		a, b, c := incrementScript.Call(db.Key("a")), incrementScript.Call(db.Key("b")), incrementScript.Call(db.Key("c"))
		replies := newResult(client.ExecSteps(t.Context(),
			[]command.Command{a, stopScript.Call(db.Key("d"), "missing"), a},
			[]command.Command{b},
			[]command.Command{c, c, c})).Must(t)
		assert.Equal(t, []any{
			[]any{int64(1), []byte("missing")},
			[]any{int64(1)},
			[]any{int64(1), int64(2), int64(3)},
		}, replies.Value())
		assert.Equal(t, 1, db.Int("GET", db.Key("a")))
	})
}

func TestWithoutObserver_SharesConnectionsAndReportsNothing(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	roundTripCount := 0
	client := openClient(t, db.URL(), func(context.Context, rdb.RoundTrip) { roundTripCount++ })
	unobserved, connectionCount := client.WithoutObserver(), db.Miniredis.TotalConnectionCount()
	get := command.New("GET", "key")
	newResult(unobserved.ExecOne(t.Context(), get)).Must(t)
	assert.Zero(t, roundTripCount)
	newResult(client.ExecOne(t.Context(), get)).Must(t)
	assert.Equal(t, 1, roundTripCount)
	assert.Equal(t, connectionCount, db.Miniredis.TotalConnectionCount())

	require.NoError(t, client.Close())
	_, err := unobserved.ExecOne(t.Context(), get)
	assert.ErrorIs(t, err, errs.ErrClosed)
	assert.True(t, rdb.IsTransportError(err))
}

func TestScanSetIDs_VisitorMayRemoveEveryMember(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	client, key := openClient(t, db.URL(), nil), db.Key("set")
	db.AddRangeToSet(key, 1, 30_000)
	require.NoError(t, client.ScanSetIDs(t.Context(), key, func(ids []int64) error {
		return newResult(client.ExecOne(t.Context(), command.New("SREM", key, command.FormatInts(ids)...))).Err
	}))
	assert.Empty(t, db.Keys("*"))
}
