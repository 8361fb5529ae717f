package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/rdb/command"
)

// An echoConn replies to each command with its first argument, or with its name if it has
// none. It keeps the arguments of Send until the pipeline is flushed.
type echoConn struct {
	redis.Conn
	beforeFlush func(commandCount int)
	pendingArgs [][]any
}

func (c *echoConn) Send(name string, args ...any) error {
	c.pendingArgs = append(c.pendingArgs, append(args, name))
	return nil
}

func (c *echoConn) Do(string, ...any) (any, error) {
	if len(c.pendingArgs) > 0 {
		c.beforeFlush(len(c.pendingArgs))
	}
	var replies []any
	for _, args := range c.pendingArgs {
		replies = append(replies, args[0])
	}
	c.pendingArgs = nil
	return replies, nil
}

func (c *echoConn) Err() error { return nil }

func (c *echoConn) Close() error { return nil }

// newEchoNode returns a node that runs one batch at a time.
func newEchoNode(beforeFlush func(commandCount int)) *Node {
	return NewNodeFromPool(&redis.Pool{MaxActive: 1, Dial: func() (redis.Conn, error) { return &echoConn{beforeFlush: beforeFlush}, nil }})
}

func newEchoCommands(keys ...string) (cmds []command.Command) {
	for _, key := range keys {
		cmds = append(cmds, command.New("ECHO", key))
	}
	return cmds
}

func TestStart_ConnectionMayKeepArgumentsUntilFlush(t *testing.T) {
	cmds := newEchoCommands("a", "b", "c")
	cmds[1] = cmds[1].WithAsking(true)
	result := newEchoNode(func(int) {}).Start(t.Context(), cmds, true).Wait(t.Context())
	require.NoError(t, result.Err)
	assert.Equal(t, []any{"a", "b", "c"}, result.Replies)
}

func TestStart_QueuedRequestsShareOneBatchWithoutCanceledOnes(t *testing.T) {
	commandCounts, release := make(chan int, 2), make(chan struct{})
	node := newEchoNode(func(commandCount int) {
		commandCounts <- commandCount
		<-release
	})
	first := node.Start(t.Context(), newEchoCommands("first"), false)
	assert.Equal(t, 1, <-commandCounts)
	var queued []*Request
	for i := range 10 {
		queued = append(queued, node.Start(t.Context(), newEchoCommands(fmt.Sprint(i), "second"), true))
	}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, node.Start(canceled, newEchoCommands("canceled"), true).Wait(canceled).Err, context.Canceled)

	close(release)
	assert.Equal(t, []any{"first"}, first.Wait(t.Context()).Replies)
	for i, request := range queued {
		assert.Equal(t, []any{fmt.Sprint(i), "second"}, request.Wait(t.Context()).Replies)
	}
	assert.Equal(t, 20, <-commandCounts)
}

func TestWait_ConcurrentCallersGetTheirOwnReplies(t *testing.T) {
	var sentCount atomic.Int64
	node := newEchoNode(func(commandCount int) { sentCount.Add(int64(commandCount)) })
	var callers sync.WaitGroup
	for i := range 500 {
		callers.Go(func() {
			result := node.Start(context.Background(), newEchoCommands(fmt.Sprint(i)), true).Wait(context.Background())
			assert.Equal(t, []any{fmt.Sprint(i)}, result.Replies)
		})
	}
	callers.Wait()
	assert.EqualValues(t, 500, sentCount.Load())
}

func TestIsUnsent_AfterDialFailure(t *testing.T) {
	errDial := errors.New("dial failed")
	node := NewNode(Config{Admission: NewAdmission(), Dial: func(context.Context) (redis.Conn, error) { return nil, errDial }})
	err := node.Start(t.Context(), newEchoCommands("a"), true).Wait(t.Context()).Err
	assert.ErrorIs(t, err, errDial)
	assert.True(t, IsUnsent(err))
	assert.False(t, IsUnsent(ClearUnsent(err)))
}

func TestDistributeReplies_TooFewRepliesIsError(t *testing.T) {
	err := distributeReplies([]any{"a"}, []*Request{{commands: newEchoCommands("a", "b")}})
	assert.EqualError(t, err, "the connection returned 1 replies, expected at least 2")
}
