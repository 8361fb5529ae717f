// Logins measures the rate of successful logins under overload, at the default
// password cost, on a real server that it starts.
//
//	go -C bench run ./logins
//
// Capacity is the rate of callers that have no deadline and saturate every CPU.
// Each row then offers three times that rate, from callers with a timeout of one
// second. One further caller, with no deadline, logs in repeatedly.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/internal/redistest"
)

const (
	email, password = "lin@example.com", "correct horse"
	loginTimeout    = time.Second
)

var sampleDuration = flag.Duration("sample", 6*time.Second, "period for which each row's logins are counted")

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *sampleDuration <= 0 {
		log.Fatalf("-sample must be positive, got %v", *sampleDuration)
	}
	server := measure.Must(redistest.Start(redistest.Config{}))
	defer func() { measure.Check(server.Stop()) }()
	users := weibo.NewUser(measure.Must(weibo.Open(context.Background(), server.URL())))
	measure.Must(users.Create(context.Background(), "Lin", email, password))

	capacity, _ := measureLogins(users, withoutTimeout, newClosedLoop(2*runtime.GOMAXPROCS(0)))
	fmt.Printf("Capacity: %.0f logins/s on %d CPUs\n\n", capacity, runtime.GOMAXPROCS(0))
	measure.PrintHeader(1, "Load", "Logins/s", "Fraction of capacity", "Maximum latency with no deadline, s")
	measureRow := func(name string, newContext contextFactory, applyLoad loadModel) {
		rate, maxLatency := measureLogins(users, newContext, applyLoad)
		measure.PrintRow(name, fmt.Sprintf("%.0f", rate), fmt.Sprintf("%.0f%%", 100*rate/capacity), fmt.Sprintf("%.2f", maxLatency.Seconds()))
	}
	measureRow("Closed loop, with deadlines", withDeadline, newClosedLoop(int(3*capacity*loginTimeout.Seconds())))
	measureRow("Open loop, with deadlines", withDeadline, newOpenLoop(3*capacity))
	measureRow("Open loop, with cancellation", withDelayedCancel, newOpenLoop(3*capacity))
}

// A contextFactory returns the context of one login.
type contextFactory func() (context.Context, context.CancelFunc)

func withoutTimeout() (context.Context, context.CancelFunc) { return context.Background(), func() {} }

func withDeadline() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), loginTimeout)
}

// withDelayedCancel is canceled after loginTimeout but has no deadline, like the context of an HTTP request.
func withDelayedCancel() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(loginTimeout, cancel)
	return ctx, cancel
}

// A loadModel starts calls of logIn until end, in goroutines of callers.
type loadModel func(callers *sync.WaitGroup, end time.Time, logIn func())

// newClosedLoop starts callerCount callers over one timeout. Each starts its next login when the previous one returns.
func newClosedLoop(callerCount int) loadModel {
	return func(callers *sync.WaitGroup, end time.Time, logIn func()) {
		for range callerCount {
			callers.Go(func() {
				for time.Now().Before(end) {
					logIn()
				}
			})
			time.Sleep(loginTimeout / time.Duration(callerCount))
		}
	}
}

// newOpenLoop starts logins at a constant rate, whether or not earlier ones have returned.
func newOpenLoop(loginsPerSecond float64) loadModel {
	interval := time.Duration(float64(time.Second) / loginsPerSecond)
	return func(callers *sync.WaitGroup, end time.Time, logIn func()) {
		for next := time.Now(); next.Before(end); next = next.Add(interval) {
			time.Sleep(time.Until(next))
			callers.Go(logIn)
		}
	}
}

// measureLogins returns the rate of successful logins once the queue has reached
// its steady state, and the maximum latency of the caller that has no deadline.
func measureLogins(users *weibo.User, newContext contextFactory, applyLoad loadModel) (loginsPerSecond float64, maxLatency time.Duration) {
	start := time.Now().Add(3 * loginTimeout)
	end := start.Add(*sampleDuration)
	var successCount atomic.Int64
	logIn := func(ctx context.Context) {
		_, err := users.TryLogin(ctx, email, password)
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
			return
		}
		measure.Check(err)
		if now := time.Now(); now.After(start) && now.Before(end) {
			successCount.Add(1)
		}
	}
	var callers sync.WaitGroup
	newClosedLoop(1)(&callers, end, func() {
		loginStart := time.Now()
		logIn(context.Background())
		maxLatency = max(maxLatency, time.Since(loginStart))
	})
	applyLoad(&callers, end, func() {
		ctx, cancel := newContext()
		defer cancel()
		logIn(ctx)
	})
	callers.Wait()
	return float64(successCount.Load()) / sampleDuration.Seconds(), maxLatency
}
