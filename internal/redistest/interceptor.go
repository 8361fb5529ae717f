package redistest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
)

// ErrDisconnected is the error with which a hook simulates a lost connection.
var ErrDisconnected = errors.New("connection closed by the test")

// A Hook intercepts one command of a client. It may call forward, which returns
// when the server has executed the command. If the hook returns an error, the
// client's connection fails and its unread replies are lost.
type Hook func(command []string, forward func() error) error

// An Interceptor is a client whose commands pass through a hook.
type Interceptor struct {
	*weibo.Client
	UnknownScripts atomic.Int64 // the number of NOSCRIPT replies

	// OnReply, if it is set before the first call, gets the size of the reply to each command that a hook forwards.
	OnReply func(command []string, byteCount int)

	hook atomic.Pointer[Hook]
}

// NewInterceptor opens an Interceptor that forwards every command.
func (db *DB) NewInterceptor() *Interceptor {
	interceptor := &Interceptor{}
	interceptor.SetHook(nil)
	interceptor.Client = db.openWithScheme("redis", []weibo.Option{weibo.WithDialOptions(redis.DialContextFunc(
		func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := db.dialNode(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			c := &interceptedConn{Conn: conn, interceptor: interceptor}
			c.server = redis.NewConn(teeConn{conn, io.TeeReader(conn, &c.replies)}, 0, 0)
			return c, nil
		}))})
	return interceptor
}

// SetHook replaces the hook. A nil hook forwards every command.
func (i *Interceptor) SetHook(hook Hook) {
	if hook == nil {
		hook = func(_ []string, forward func() error) error { return forward() }
	}
	i.hook.Store(&hook)
}

// RunAfterCommand calls action when the server has executed commandCount more commands,
// before the client receives the last reply. If action returns an error, it simulates a
// crash: every later command fails with that error. reached reports whether action was called.
// After that report action is not called, because background recovery may still send commands.
func (i *Interceptor) RunAfterCommand(commandCount int, action func() error) (reached func() bool) {
	return i.RunAfterMatchingCommand(func([]string) bool { return true }, commandCount, action)
}

// RunAfterMatchingCommand is [Interceptor.RunAfterCommand], but counts only the commands for which isCounted is true.
func (i *Interceptor) RunAfterMatchingCommand(isCounted func(command []string) bool, commandCount int, action func() error) (reached func() bool) {
	var mu sync.Mutex
	var crashErr error
	var isReported bool
	i.SetHook(func(command []string, forward func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if crashErr != nil {
			return crashErr
		}
		if err := forward(); err != nil {
			return err
		}
		if isReported || !isCounted(command) {
			return nil
		}
		commandCount--
		if commandCount == 0 {
			crashErr = action()
		}
		return crashErr
	})
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		isReported = true
		return commandCount <= 0
	}
}

// RunAtCommands runs test as a subtest for commandCount = first, first+interval and so on.
// It stops when a subtest fails, or reports that its call sent fewer than commandCount commands.
// At least one subtest must reach its command: if the call is shorter than first, first is halved.
func RunAtCommands(t *testing.T, first, interval int, test func(t *testing.T, commandCount int) (reached bool)) {
	runSubtest := func(commandCount int) (reached bool) {
		t.Run(strconv.Itoa(commandCount), func(t *testing.T) {
			reached = test(t, commandCount)
			require.True(t, reached || commandCount > 1, "the call sent no command")
		})
		return reached
	}
	for !runSubtest(first) {
		first /= 2
		if first == 0 || t.Failed() {
			return
		}
	}
	for commandCount := first + interval; !t.Failed(); commandCount += interval {
		if !runSubtest(commandCount) {
			return
		}
	}
}

// InjectCrash is the action with which [Interceptor.RunAfterCommand] simulates a crash.
func InjectCrash() error { return ErrDisconnected }

// An interceptedConn executes each command as it is written, and buffers the replies for Read.
type interceptedConn struct {
	net.Conn
	interceptor  *Interceptor
	server       redis.Conn // parses replies only to find their boundaries
	pendingBytes []byte
	replies      bytes.Buffer
}

type teeConn struct {
	net.Conn
	tee io.Reader
}

func (c teeConn) Read(p []byte) (int, error) { return c.tee.Read(p) }

func (c *interceptedConn) Read(p []byte) (int, error) { return c.replies.Read(p) }

func (c *interceptedConn) Write(p []byte) (int, error) {
	c.pendingBytes = append(c.pendingBytes, p...)
	for {
		command, rest, isComplete := parseCommand(c.pendingBytes)
		if !isComplete {
			return len(p), nil
		}
		if err := c.interceptCommand(command, c.pendingBytes[:len(c.pendingBytes)-len(rest)]); err != nil {
			return 0, err
		}
		c.pendingBytes = rest
	}
}

func (c *interceptedConn) interceptCommand(command []string, encoded []byte) error {
	if command[0] == "AUTH" || command[0] == "PING" || command[0] == "CLUSTER" {
		return c.forwardCommand(encoded) // connection setup, not part of a call
	}
	hook := *c.interceptor.hook.Load()
	return hook(command, func() error {
		sizeBefore := c.replies.Len()
		err := c.forwardCommand(encoded)
		if c.interceptor.OnReply != nil {
			c.interceptor.OnReply(command, c.replies.Len()-sizeBefore)
		}
		return err
	})
}

// forwardCommand sends one command to the server, and buffers its reply.
func (c *interceptedConn) forwardCommand(encoded []byte) error {
	if _, err := c.Conn.Write(encoded); err != nil {
		return err
	}
	// The client reads an error reply from the buffer.
	if _, err := c.server.Receive(); err != nil && strings.HasPrefix(err.Error(), "NOSCRIPT") {
		c.interceptor.UnknownScripts.Add(1)
	}
	return c.server.Err()
}

// parseCommand parses the first RESP command in b, and returns the bytes that follow it.
func parseCommand(b []byte) (command []string, rest []byte, isComplete bool) {
	readLength := func() (int, bool) {
		line, after, ok := bytes.Cut(b, []byte("\r\n"))
		if !ok {
			return 0, false
		}
		b = after
		n, err := strconv.Atoi(string(line[1:]))
		return n, err == nil
	}
	count, ok := readLength()
	for ; ok && count > 0; count-- {
		size, ok := readLength()
		if !ok || len(b) < size+2 {
			return nil, nil, false
		}
		command, b = append(command, string(b[:size])), b[size+2:]
	}
	return command, b, ok
}
