package rdb_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
)

func TestExec_UnsetReplyIsError(t *testing.T) {
	t.Parallel()
	client := openClient(t, redistest.StartDedicated(t, redistest.Config{Shards: 1}).URL(), nil)
	assert.ErrorContains(t, client.CheckUnsent(command.New("GET", "a")), "no reply")
	assert.ErrorContains(t, client.CheckUnsent(command.NewMGet([]string{"a", "b"})), "no reply")
}

func TestExec_RunsCommandsDeferredPastSlotMigrationTimeout(t *testing.T) {
	t.Parallel()
	redistest.StartDedicated(t, redistest.Config{Shards: 3}).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		client := openClient(t, db.URL(), nil, freezer.GetDialOption())
		client.SetSlotMigrationTimeout(time.Millisecond)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()

		const pausedKey = "{b}" // in slot 3300, on the first node
		time.AfterFunc(2*time.Second, freezer.Freeze(db.Nodes[0]))
		var callers sync.WaitGroup
		defer callers.Wait()
		for range 2000 {
			callers.Go(func() { assert.NoError(t, newResult(client.ExecOne(t.Context(), command.New("GET", pausedKey))).Err) })
		}
		synctest.Wait()
		require.Positive(t, client.GetAdmissionBacklog(ctx, pausedKey))

		var cmds []command.Command
		for i := range 100 {
			cmds = append(cmds, command.New("SET", db.Key("%d", i), "x"))
		}
		newResult(client.Exec(ctx, cmds...)).Must(t)
		assert.Len(t, db.Keys("*"), len(cmds))
	})
}

func TestWaitForAdmission_WaitsOnlyForOverloadedOwner(t *testing.T) {
	t.Parallel()
	redistest.StartDedicated(t, redistest.Config{Shards: 2}).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		client, start := openClient(t, db.URL(), nil, freezer.GetDialOption()), time.Now()
		waitForAdmission := func(key string, timeout time.Duration) error {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			return client.WaitForAdmission(ctx, key)
		}
		const pausedKey, otherKey = "{b}", "{a}"
		time.AfterFunc(2*time.Second, freezer.Freeze(db.Nodes[0]))
		assert.NoError(t, waitForAdmission(pausedKey, time.Second), "the queue is empty")

		var callers sync.WaitGroup
		defer callers.Wait()
		for range 2000 {
			callers.Go(func() { assert.NoError(t, newResult(client.ExecOne(t.Context(), command.New("GET", pausedKey))).Err) })
		}
		synctest.Wait()
		assert.NoError(t, waitForAdmission(otherKey, time.Second))
		assert.Zero(t, time.Since(start))
		assert.ErrorIs(t, waitForAdmission(pausedKey, time.Second), context.DeadlineExceeded)
		assert.NoError(t, waitForAdmission(pausedKey, time.Minute))
		assert.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestExec_DuringSlotMigration(t *testing.T) {
	t.Parallel()
	redistest.StartDedicated(t, redistest.Config{Shards: 2}).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		client := openClient(t, db.URL(), nil)
		client.SetSlotMigrationTimeout(20 * time.Millisecond)
		keys := []string{"{b}1", "{b}2"}
		db.Do("MSET", keys[0], "x", keys[1], "x")
		move := db.StartMove(3300, db.Nodes[0], db.Nodes[1]) // moves one of the two keys
		expected := []any{[]byte("x"), []byte("x")}
		assert.Equal(t, expected, newResult(client.ExecOne(t.Context(), command.NewMGet(keys))).Must(t).Value(), "follows ASK")

		existsBoth := command.New("EXISTS", keys[0], keys[1])
		_, err := client.ExecOne(t.Context(), existsBoth)
		require.Error(t, err, "times out")
		assert.Regexp(t, "TRYAGAIN|ASK", err.Error())
		assert.False(t, rdb.IsTransportError(err))

		redistest.FinishMoves(move)
		assert.EqualValues(t, 2, newResult(client.ExecOne(t.Context(), existsBoth)).Must(t).Int(), "follows MOVED")
	})
}

func TestExec_FollowsAskToUnknownHost(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 2})
	db.Do("SET", "{b}", "x")
	db.StartMove(3300, db.Nodes[0], db.Nodes[1])
	if _, err := db.Nodes[0].Do("CONFIG", "SET", "cluster-preferred-endpoint-type", "hostname"); err != nil {
		t.Skip("needs Redis 7: ", err)
	}
	require.ErrorContains(t, newResult(db.Nodes[0].Do("GET", "{b}")).Err, "ASK 3300 ?:")
	client := openClient(t, db.URL(), nil)
	assert.Equal(t, "x", newResult(client.ExecOne(t.Context(), command.New("GET", "{b}"))).Must(t).Text())
}
