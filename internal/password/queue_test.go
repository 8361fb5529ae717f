package password

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// These tests run on the fake clock of package synctest.
const (
	hashDuration = 40 * time.Millisecond
	testDuration = 20 * time.Second
	capacity     = int(2 * testDuration / hashDuration)
)

func simulateHash() { time.Sleep(hashDuration) }

func TestRunJob_OverloadKeepsThroughputWithoutStarvation(t *testing.T) {
	type contextFactory = func() (context.Context, context.CancelFunc)
	withTimeout := func() (context.Context, context.CancelFunc) {
		return context.WithTimeout(context.Background(), time.Second)
	}
	withCancellation := func() (context.Context, context.CancelFunc) {
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(time.Second, cancel)
		return ctx, cancel
	}
	runOpenLoop := func(callers *sync.WaitGroup, login func()) {
		for range 3 * capacity {
			callers.Go(login)
			time.Sleep(testDuration / time.Duration(3*capacity))
		}
	}
	runClosedLoop := func(callers *sync.WaitGroup, login func()) {
		end := time.Now().Add(testDuration)
		for range 3 * capacity / int(testDuration/time.Second) {
			callers.Go(func() {
				for time.Now().Before(end) {
					login()
				}
			})
			time.Sleep(time.Millisecond)
		}
	}
	for name, test := range map[string]struct {
		generateLoad         func(*sync.WaitGroup, func())
		newContext           contextFactory
		minThroughputPercent int
		maxWait              time.Duration // for a caller with no deadline
	}{
		"open loop":                     {runOpenLoop, withTimeout, 95, time.Second},
		"closed loop":                   {runClosedLoop, withTimeout, 90, 2 * time.Second},
		"cancellation with no deadline": {runOpenLoop, withCancellation, 75, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := &jobQueue{maxRunningCount: 2}
				var callers sync.WaitGroup
				var completedCount atomic.Int64
				for second := range testDuration / time.Second {
					callers.Go(func() {
						time.Sleep(second * time.Second)
						start := time.Now()
						assert.NoError(t, q.runJob(context.Background(), 0, simulateHash))
						assert.Less(t, time.Since(start), test.maxWait)
						completedCount.Add(1)
					})
				}
				end := time.Now().Add(testDuration)
				test.generateLoad(&callers, func() {
					ctx, cancel := test.newContext()
					defer cancel()
					if q.runJob(ctx, 0, simulateHash) == nil && time.Now().Before(end) {
						completedCount.Add(1)
					}
				})
				callers.Wait()
				simulateHash() // wait for the jobs whose callers were canceled
				assert.Greater(t, 100*int(completedCount.Load())/capacity, test.minThroughputPercent)
			})
		})
	}
}

func TestRunJob_OrderIsFIFOUntilCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &jobQueue{maxRunningCount: 1}
		runBurst := func(timeouts ...time.Duration) (order []int) {
			var callers sync.WaitGroup
			for i, timeout := range timeouts {
				callers.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), timeout)
					defer cancel()
					_ = q.runJob(ctx, 0, func() { order = append(order, i); simulateHash() })
				})
				time.Sleep(time.Millisecond)
			}
			callers.Wait()
			return order
		}
		assert.Equal(t, []int{0, 9, 8, 7, 6, 5, 2, 4, 3}, runBurst(append([]time.Duration{time.Second, hashDuration / 2, time.Hour}, slices.Repeat([]time.Duration{time.Second}, 7)...)...))
		assert.Equal(t, []int{0, 1, 2, 3}, runBurst(time.Second, time.Second, time.Hour, time.Second))
	})
}

func TestRunJob_RespectsConcurrencyAndMemoryLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, random := &jobQueue{maxRunningCount: 4, maxMemoryKiB: 100}, rand.New(rand.NewPCG(1, 2))
		var (
			callers   sync.WaitGroup
			mu        sync.Mutex
			running   []uint32
			peakCount int
		)
		for i := range 500 {
			memoryKiB := []uint32{10, 10, 10, 60, 150}[random.IntN(5)]
			timeout := []time.Duration{hashDuration / 2, time.Second, time.Hour}[random.IntN(3)]
			callers.Go(func() {
				time.Sleep(time.Duration(i) * time.Millisecond)
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				err := q.runJob(ctx, memoryKiB, func() {
					mu.Lock()
					totalKiB := memoryKiB
					for _, other := range running {
						totalKiB += other
					}
					assert.True(t, totalKiB <= 100 || len(running) == 0, "a job of %d KiB started while %d were running", memoryKiB, running)
					running = append(running, memoryKiB)
					peakCount = max(peakCount, len(running))
					mu.Unlock()
					simulateHash()
					mu.Lock()
					defer mu.Unlock()
					index := slices.Index(running, memoryKiB)
					running = slices.Delete(running, index, index+1)
				})
				assert.True(t, err == nil || timeout < time.Hour)
			})
		}
		callers.Wait()
		assert.Equal(t, 4, peakCount)
	})
}
