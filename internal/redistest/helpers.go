package redistest

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Result holds the two results of a call, so that one expression can select either.
type Result[T any] struct {
	Value T
	Err   error
}

// NewResult wraps the two results of a call.
func NewResult[T any](value T, err error) Result[T] { return Result[T]{value, err} }

// Must returns Value, or fails t immediately if Err is not nil.
func (r Result[T]) Must(t testing.TB) T {
	t.Helper()
	require.NoError(t, r.Err)
	return r.Value
}

// RunConcurrently runs call for each index in [0, count) on its own goroutine, and waits for all.
func RunConcurrently(count int, call func(index int)) {
	var wg sync.WaitGroup
	for index := range count {
		wg.Go(func() { call(index) })
	}
	wg.Wait()
}

// RunWithTimeout runs call with a context that expires after timeout.
func RunWithTimeout(timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return call(ctx)
}

// StartUnresponsiveServer returns an address that accepts connections, but never reads or replies.
func StartUnresponsiveServer(t *testing.T) string { return listenOnLoopback(t).Addr().String() }

func listenOnLoopback(t *testing.T) net.Listener {
	listener := NewResult(net.Listen("tcp", "127.0.0.1:0")).Must(t)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	return listener
}
