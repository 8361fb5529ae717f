package main

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/process"
	"github.com/weibo/weibo/bench/internal/serverstats"
	"github.com/weibo/weibo/bench/internal/worker"
	"github.com/weibo/weibo/bench/internal/workload"
	"github.com/weibo/weibo/events"
)

// A runner runs suites and reports their results.
type runner struct {
	*settings
	profiler *profiler
	report   *report

	nextCallNumber int // within the current suite
}

// A sample is the total of one implementation's batches in one round.
type sample struct {
	callCount                    int
	elapsed, clientCPU, redisCPU time.Duration
	allocationCount              uint64
}

// A measurement is everything measured for one implementation in one case.
type measurement struct {
	process      *process.Process
	samples      []sample // by round
	latencies    []time.Duration
	commandStats serverstats.CommandStats
	memoryBytes  int
}

// listSpecs returns the libraries, and then the selected baselines that any of cases runs on.
func (r *runner) listSpecs(cases ...workload.Case) []process.Spec {
	specs := process.ListLibraries(r.otherProgram)
	for _, name := range []implementation.Name{implementation.Rueidis, implementation.RueidisCached, implementation.Redigo} {
		isUsed := slices.ContainsFunc(cases, func(c workload.Case) bool {
			_, ok := c.Targets[name]
			return ok
		})
		if isUsed && r.baselineFilter.MatchString(string(name)) {
			specs = append(specs, process.Spec{Implementation: name})
		}
	}
	return specs
}

func (r *runner) runSuite(suite workload.Suite) {
	seedRequest := worker.SeedRequest{Options: r.options, CaseName: suite.Cases[0].Name}
	processes := measure.Must(process.StartAll(r.listSpecs(suite.Cases...), suite.ShardCount, "SeedSuite", seedRequest))
	defer func() { measure.Check(process.StopAll(processes)) }()
	if r.enablesEvents {
		enableEventLog(processes[0].Servers.URL())
	}
	r.nextCallNumber = 0
	for _, c := range suite.Cases {
		var measurements []*measurement
		for _, p := range processes {
			if slices.Contains(r.listSpecs(c), p.Spec) {
				measurements = append(measurements, &measurement{process: p, commandStats: serverstats.CommandStats{}})
			}
		}
		r.runCase(c, measurements)
		r.report.addCase(c, measurements)
	}
}

func enableEventLog(url string) {
	client := measure.Must(weibo.Open(context.Background(), url))
	measure.Check(events.New(client).EnableLog(context.Background(), time.Hour))
	measure.Check(client.Close())
}

// runCase fills measurements, of which the first is this build's library.
func (r *runner) runCase(c workload.Case, measurements []*measurement) {
	for _, m := range measurements {
		if c.ReportsMemory {
			m.memoryBytes = serverstats.GetKeyMemory(m.process.Servers.Nodes[0], "*")
		}
		m.process.CallWorker("SelectCase", c.Name, nil)
	}
	batchDuration := r.warmUp(c, measurements)
	batchesPerSample := max(1, c.MinBatchesPerSample, int(math.Round(float64(r.sampleDuration)/float64(batchDuration))))

	// The order is reversed after each batch, so that a drift in the machine's speed affects all implementations equally.
	order := slices.Clone(measurements)
	for range r.roundCount {
		for _, m := range measurements {
			m.samples = append(m.samples, sample{})
		}
		for range batchesPerSample {
			for _, m := range order {
				request := worker.BatchRequest{FirstCallNumber: r.nextCallNumber}
				if m == measurements[0] {
					request.ProfilePath = r.profiler.allocatePath()
				}
				r.runBatch(m, request)
			}
			r.nextCallNumber += c.BatchSize
			slices.Reverse(order)
		}
	}
}

// warmUp runs one unrecorded batch of each implementation, and returns their mean duration, preparation included.
func (r *runner) warmUp(c workload.Case, measurements []*measurement) time.Duration {
	start := time.Now()
	request := worker.BatchRequest{FirstCallNumber: r.nextCallNumber}
	for _, m := range measurements {
		m.process.CallWorker("PrepareBatch", request, nil)
		m.process.CallWorker("RunBatch", request, nil)
	}
	r.nextCallNumber += c.BatchSize
	return time.Since(start) / time.Duration(len(measurements))
}

// runBatch adds one batch to the last sample of m.
func (r *runner) runBatch(m *measurement, request worker.BatchRequest) {
	nodes := m.process.Servers.Nodes
	m.process.CallWorker("PrepareBatch", request, nil)
	if r.printsCommands {
		serverstats.ResetCommandStats(nodes...)
	}
	var result workload.BatchResult
	initialRedisCPU := serverstats.GetCPUTime(nodes...)
	m.process.CallWorker("RunBatch", request, &result)

	current := &m.samples[len(m.samples)-1]
	current.redisCPU += serverstats.GetCPUTime(nodes...) - initialRedisCPU
	current.callCount += len(result.Latencies)
	current.elapsed += result.Elapsed
	current.clientCPU += result.CPUTime
	current.allocationCount += result.AllocationCount
	m.latencies = append(m.latencies, result.Latencies...)
	if r.printsCommands {
		m.commandStats.AddFromNodes(nodes...)
	}
}
