// Overload measures the fraction of its capacity that a client keeps when far more
// callers arrive than it can serve before their deadlines.
//
//	go -C bench run ./overload [flags]
//
// Capacity is the rate of 64 callers with no deadline. Each caller starts its next
// call when the previous one returns, and only successful calls are counted. The
// two loads alternate, and each figure is the median over the rounds.
package main

import (
	"flag"
	"fmt"
	"log"
	"regexp"
	"slices"
	"time"

	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/process"
	"github.com/weibo/weibo/bench/internal/worker"
	"github.com/weibo/weibo/bench/internal/workload"
)

var (
	callerCount     = flag.Int("callers", 5000, "concurrent callers under overload")
	callTimeout     = flag.Duration("timeout", 100*time.Millisecond, "timeout of each call under overload")
	sampleDuration  = flag.Duration("sample", time.Second, "period for which each load is counted")
	roundCount      = flag.Int("rounds", 3, "samples of each load")
	shardCount      = flag.Int("shards", 0, "shards of a cluster, or 0 for a standalone server")
	otherProgram    = flag.String("other", "", process.OtherUsage)
	operationFilter regexp.Regexp
)

// targets has the minimum fraction of capacity that is expected of an operation.
var targets = map[workload.Operation]string{workload.OperationHome: "80%"}

func main() {
	log.SetFlags(0)
	worker.ServeIfRequested()
	flag.TextVar(&operationFilter, "only", regexp.MustCompile(""), "measure only the operations that match this `regexp`: Home, Post, Follow")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("expected only flags, got the arguments %q", flag.Args())
	}
	if *callerCount < 1 || *callTimeout <= 0 || *sampleDuration <= 0 || *roundCount < 1 || *shardCount < 0 || *shardCount == 1 {
		log.Fatalf("-callers (%d), -timeout (%v), -sample (%v) and -rounds (%d) must be positive, and -shards (%d) must be 0 or at least 2",
			*callerCount, *callTimeout, *sampleDuration, *roundCount, *shardCount)
	}
	operations := []workload.Operation{workload.OperationHome, workload.OperationPost, workload.OperationFollow}
	operations = slices.DeleteFunc(operations, func(operation workload.Operation) bool { return !operationFilter.MatchString(string(operation)) })
	if len(operations) == 0 {
		log.Fatalf("no operation matches -only %q; the operations are Home, Post and Follow", &operationFilter)
	}
	processes, err := process.StartAll(process.ListLibraries(*otherProgram), *shardCount, "SeedOverload", worker.Empty{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { measure.Check(process.StopAll(processes)) }()

	measure.PrintHeader(2, "Operation", "Implementation", "Capacity, calls/s",
		fmt.Sprintf("With %d callers and a %v timeout, calls/s", *callerCount, *callTimeout), "Fraction of capacity", "Target")
	for _, operation := range operations {
		measureOperation(operation, processes)
	}
}

func measureOperation(operation workload.Operation, processes []*process.Process) {
	capacities, overloadRates := map[*process.Process][]float64{}, map[*process.Process][]float64{}
	order := slices.Clone(processes)
	for range *roundCount {
		for _, p := range order {
			capacities[p] = append(capacities[p], measureRate(p, operation, measure.CallerCount, 0))
			overloadRates[p] = append(overloadRates[p], measureRate(p, operation, *callerCount, *callTimeout))
		}
		slices.Reverse(order)
	}
	for _, p := range processes {
		measure.PrintRow(string(operation), p.GetLabel(),
			fmt.Sprintf("%.0f", measure.GetMedian(capacities[p])),
			fmt.Sprintf("%.0f", measure.GetMedian(overloadRates[p])),
			fmt.Sprintf("%.0f%%", 100*measure.GetMedian(measure.DivideElements(overloadRates[p], capacities[p]))),
			targets[operation])
	}
}

// measureRate returns the successful calls per second, after three timeouts in which the queue reaches its steady state.
func measureRate(p *process.Process, operation workload.Operation, callerCount int, timeout time.Duration) (rate float64) {
	load := workload.Load{Operation: operation, CallerCount: callerCount, Timeout: timeout, WarmUp: 3 * *callTimeout, Duration: *sampleDuration}
	p.CallWorker("RunLoad", load, &rate)
	return rate
}
