// Package measure holds the error handling, concurrency and statistics that the
// benchmark commands share.
package measure

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// CallerCount is the number of concurrent callers, unless a benchmark states another.
const CallerCount = 64

// Check ends the command if err is not nil. It panics, so that deferred calls stop the servers.
func Check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// Must is [Check] for a call that returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// RunParallel invokes call for each index in [0, callCount), from [CallerCount] goroutines.
func RunParallel(callCount int, call func(index int)) {
	DistributeCalls(CallerCount, callCount, func(_, index int) { call(index) })
}

// Collect is [RunParallel] for a call that returns a value. The results are in index order.
func Collect[T any](callCount int, call func(index int) T) []T {
	results := make([]T, callCount)
	RunParallel(callCount, func(index int) { results[index] = call(index) })
	return results
}

// DistributeCalls invokes call for each index in [0, callCount), from callerCount
// goroutines. Each goroutine takes the next index when its previous call returns.
func DistributeCalls(callerCount, callCount int, call func(callerIndex, callIndex int)) {
	var startedCount atomic.Int64
	var callers sync.WaitGroup
	for callerIndex := range callerCount {
		callers.Go(func() {
			for {
				callIndex := int(startedCount.Add(1)) - 1
				if callIndex >= callCount {
					return
				}
				call(callerIndex, callIndex)
			}
		})
	}
	callers.Wait()
}

// GetPercentile sorts values in place and returns the given percentile, which must be below 100.
func GetPercentile[T cmp.Ordered](values []T, percentile int) T {
	slices.Sort(values)
	return values[len(values)*percentile/100]
}

// GetMedian returns the median of values, which it does not modify.
func GetMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// DivideElements returns numerators[i] / denominators[i] for each index i.
func DivideElements(numerators, denominators []float64) []float64 {
	quotients := make([]float64, len(numerators))
	for i := range quotients {
		quotients[i] = numerators[i] / denominators[i]
	}
	return quotients
}

// PrintHeader prints the header of a Markdown table. The first labelCount
// columns are left-aligned, and the others are right-aligned.
func PrintHeader(labelCount int, columns ...string) {
	PrintRow(columns...)
	fmt.Println("|" + strings.Repeat("---|", labelCount) + strings.Repeat("--:|", len(columns)-labelCount))
}

// PrintRow prints one row of a Markdown table.
func PrintRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
