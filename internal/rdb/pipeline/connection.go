package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/internal/rdb/command"
)

const (
	idleTimeout = 5 * time.Minute

	// healthCheckInterval is both the idle time after which a connection gets a PING
	// before it is used, and the timeout of that PING.
	healthCheckInterval = time.Second
)

// errAllCanceled is the outcome of a batch that says nothing about the server's health.
var errAllCanceled = errors.New("every caller of the batch has canceled")

// An unsentError is a failure that occurred before any command was written.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// IsUnsent reports whether err ended a request before any of its commands was written.
func IsUnsent(err error) bool { return errors.As(err, new(unsentError)) }

// ClearUnsent returns the cause of an error for which [IsUnsent] is true, or else err.
func ClearUnsent(err error) error {
	var unsent unsentError
	if errors.As(err, &unsent) {
		return unsent.error
	}
	return err
}

// IsTimeout reports whether err is a network timeout or an exceeded deadline.
func IsTimeout(err error) bool {
	var netErr net.Error
	return errors.As(err, &netErr) && netErr.Timeout()
}

// GetContextError is ctx.Err, but reports an exceeded deadline before the context's timer fires.
func GetContextError(ctx context.Context) error {
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline && ctx.Err() == nil && time.Until(deadline) <= 0 {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

// sendRequests runs requests as one pipeline, and sets the replies or the error of
// each. It returns errAllCanceled if the pipeline ended because of its callers.
func (n *Node) sendRequests(ctx context.Context, requests []*Request) error {
	if len(requests) == 0 {
		return errAllCanceled
	}
	err := n.execPipeline(ctx, requests)
	if err == nil || errors.Is(err, errAllCanceled) {
		return err
	}
	requestErr := err
	if contextErr := GetContextError(ctx); contextErr != nil {
		requestErr, err = contextErr, errAllCanceled
	} else {
		n.recordFailure()
	}
	for _, request := range requests {
		request.result = Result{Err: requestErr}
	}
	return err
}

// execPipeline takes a connection for one round trip, which the end of ctx interrupts.
func (n *Node) execPipeline(ctx context.Context, requests []*Request) error {
	conn, err := n.pool.GetContext(ctx)
	if err != nil {
		return unsentError{err}
	}
	defer func() { _ = conn.Close() }() // returns conn to the pool; an I/O error is already reported
	if n.isExternal {
		n.cancellationProbe.Do(func() {
			_, err := redis.DoContext(conn, context.Background(), "") // sends nothing
			n.supportsCancellation.Store(err == nil)
		})
	}
	if err := GetContextError(ctx); err != nil {
		return err
	}
	if ctx.Done() != nil {
		defer interruptOnCancel(ctx, conn)()
	}

	requests = removeCanceled(requests)
	if len(requests) == 0 {
		return errAllCanceled
	}
	if err := writeCommands(conn, requests); err != nil {
		return err
	}
	replies, err := redis.Values(conn.Do(""))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(replies, func(reply any) bool { return command.NewReply(reply).IsNotPrimary() }) {
		// After a failover, a new connection to the same address may reach the new primary.
		n.recordFailure()
		discardConnection(conn)
	}
	return distributeReplies(replies, requests)
}

// removeCanceled returns the requests whose callers still wait. It does not modify requests.
func removeCanceled(requests []*Request) []*Request {
	isCanceled := func(request *Request) bool { return request.isCanceled.Load() }
	if !slices.ContainsFunc(requests, isCanceled) {
		return requests
	}
	return slices.DeleteFunc(slices.Clone(requests), isCanceled)
}

// writeCommands buffers the commands of requests on conn. Each command gets its own
// part of one new array, because a wrapped connection may keep the arguments of Send.
func writeCommands(conn redis.Conn, requests []*Request) error {
	argCount := 0
	for _, request := range requests {
		for i := range request.commands {
			argCount += request.commands[i].CountEncodedArgs()
		}
	}
	buffer := make([]any, 0, argCount)
	for _, request := range requests {
		for _, cmd := range request.commands {
			if cmd.IsAsking() {
				if err := conn.Send("ASKING"); err != nil {
					return err
				}
			}
			name, args := cmd.Encode(buffer)
			buffer = args[len(args):]
			if err := conn.Send(name, slices.Clip(args)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// distributeReplies gives each request its part of replies, without those to ASKING.
func distributeReplies(replies []any, requests []*Request) error {
	readIndex := 0
	for _, request := range requests {
		firstIndex := readIndex
		for i := range request.commands {
			if request.commands[i].IsAsking() {
				readIndex++
			}
			if readIndex >= len(replies) {
				return fmt.Errorf("the connection returned %d replies, expected at least %d", len(replies), readIndex+1)
			}
			replies[firstIndex+i] = replies[readIndex]
			readIndex++
		}
		request.result.Replies = slices.Clip(replies[firstIndex : firstIndex+len(request.commands)])
	}
	return nil
}

// interruptOnCancel interrupts conn inlineDrainTimeout after ctx ends. Once stop has
// returned, it no longer uses conn.
func interruptOnCancel(ctx context.Context, conn redis.Conn) (stop func()) {
	var mu sync.Mutex
	isStopped := false
	stopWatching := context.AfterFunc(ctx, func() {
		time.Sleep(inlineDrainTimeout)
		mu.Lock()
		defer mu.Unlock()
		if !isStopped {
			interruptConnection(conn)
		}
	})
	return func() {
		stopWatching()
		mu.Lock()
		defer mu.Unlock()
		isStopped = true
	}
}

// interruptConnection closes the socket of a pooled connection, even while another
// goroutine is blocked on it. Close would return it to the pool, whereas redigo closes
// the socket on a receive past its deadline. It has no effect without redis.ConnWithContext.
func interruptConnection(conn redis.Conn) {
	expired, cancel := context.WithDeadline(context.Background(), time.Time{})
	defer cancel()
	_, _ = redis.ReceiveContext(conn, expired) // always fails
}

// discardConnection breaks a connection that has no pending replies, so that its pool drops it.
func discardConnection(conn redis.Conn) {
	interruptConnection(conn)
	if conn.Err() == nil {
		_, _ = conn.Do("QUIT") // the server closes the socket
		_, _ = conn.Do("PING") // fails, which marks conn as broken
	}
}

func (n *Node) recordFailure() { n.lastFailureAt.Store(int64(getMonotonicTime())) }

// checkIdleConnection is the pool's test on borrow. Whatever broke one connection
// has probably broken those that were idle then, so they are rejected without a PING.
// Once ctx has ended it skips the PING, which would only break the connection.
func (n *Node) checkIdleConnection(ctx context.Context, conn redis.Conn, lastUsed time.Time) error {
	idleSince := lastUsed.Sub(processStart)
	lastFailureAt := time.Duration(n.lastFailureAt.Load())
	if lastFailureAt != 0 && idleSince < lastFailureAt {
		return errors.New("another connection failed while this one was idle")
	}
	if getMonotonicTime()-idleSince <= healthCheckInterval || GetContextError(ctx) != nil {
		return nil
	}
	pingCtx, cancel := context.WithTimeout(ctx, healthCheckInterval)
	defer cancel()
	_, err := redis.DoContext(conn, pingCtx, "PING")
	if err != nil && GetContextError(ctx) == nil {
		n.recordFailure()
	}
	return err
}
