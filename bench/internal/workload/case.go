// Package workload defines the data sets and the benchmark cases, and runs them
// on one implementation. It uses only the library's released public API, so that
// a worker can be built against another commit.
package workload

import (
	"context"
	"math/rand/v2"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/measure"
)

// A Suite is a data set and the cases that run on it, in order.
type Suite struct {
	ShardCount int // 0 for a standalone server
	Seed       func(*Environment)
	Cases      []Case
}

// Targets maps each baseline that a case runs on to the minimum ratio expected of the library, or to 0 for none.
type Targets map[implementation.Name]float64

// A Case is one benchmark. It runs in batches of a fixed number of calls.
type Case struct {
	Name    string
	Targets Targets // for throughput

	P99Targets    Targets // if set, the ratio of p99 latencies is reported too
	ReportsMemory bool    // the memory of all keys is reported too, as it is after Seed

	BatchSize int

	// LibraryBatchSize, if set, replaces BatchSize for the library, which would otherwise be too fast to time.
	LibraryBatchSize int

	// MinBatchesPerSample, if set, makes every sample long enough to include a cost that only some batches have.
	MinBatchesPerSample int

	runCall      func(call)
	prepareBatch func(e *Environment, firstCallNumber int) // optional and untimed
	singleCaller bool
	externalPool bool
	shortCalls   bool
	latency      time.Duration // added to each round trip
}

// A call is one timed unit of work. Calls with the same number make the same
// random choices in every implementation.
type call struct {
	*Environment
	ctx    context.Context
	number int
	random *rand.Rand
}

// A BatchResult is what a worker measured in one batch.
type BatchResult struct {
	Elapsed         time.Duration
	CPUTime         time.Duration // of the worker's process, in user and system mode
	AllocationCount uint64
	Latencies       []time.Duration // one for each call
}

// Connect gives e a new client with the case's connection settings.
func (c Case) Connect(e *Environment) {
	config := implementation.ConnConfig{Addresses: e.config.Addresses, ExternalPool: c.externalPool, SingleCaller: c.singleCaller, ShortCalls: c.shortCalls}
	if c.latency > 0 {
		config.Dial = implementation.NewDelayedDialer(c.latency)
	}
	e.connect(config)
}

// PrepareBatch does the untimed work that precedes [Case.RunBatch].
func (c Case) PrepareBatch(e *Environment, firstCallNumber int) {
	if c.prepareBatch != nil {
		c.prepareBatch(e, firstCallNumber)
	}
}

// RunBatch times one batch of calls, numbered from firstCallNumber.
func (c Case) RunBatch(e *Environment, firstCallNumber int) BatchResult {
	callerCount, callCount := measure.CallerCount, c.BatchSize
	if c.singleCaller {
		callerCount = 1
	}
	if c.LibraryBatchSize > 0 && e.name == implementation.Library {
		callCount = c.LibraryBatchSize
	}
	callers, sources := make([]call, callerCount), make([]*rand.PCG, callerCount)
	for i := range callers {
		// The context is cancellable, as that of an HTTP request is.
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		sources[i] = new(rand.PCG)
		callers[i] = call{Environment: e, ctx: ctx, random: rand.New(sources[i])}
	}

	latencies := make([]time.Duration, callCount)
	initialAllocationCount, initialCPUTime, start := getAllocationCount(), getCPUTime(), time.Now()
	measure.DistributeCalls(callerCount, callCount, func(callerIndex, callIndex int) {
		current := callers[callerIndex]
		current.number = firstCallNumber + callIndex
		sources[callerIndex].Seed(hashSeed(current.number), 0)
		callStart := time.Since(start)
		c.runCall(current)
		latencies[callIndex] = time.Since(start) - callStart
	})
	return BatchResult{
		Elapsed:         time.Since(start),
		CPUTime:         getCPUTime() - initialCPUTime,
		AllocationCount: getAllocationCount() - initialAllocationCount,
		Latencies:       latencies,
	}
}

func getCPUTime() time.Duration {
	var usage syscall.Rusage
	measure.Check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func getAllocationCount() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:objects"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
