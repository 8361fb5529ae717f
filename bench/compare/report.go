package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/workload"
)

// A report prints the throughput table as its rows are measured, and keeps the rows of the other tables for the end.
// A ratio is on the row of the implementation that the library is compared with, and above 1 the library is better.
type report struct{ resultRows, commandRows [][]string }

func newReport() *report {
	measure.PrintHeader(2, "Case", "Implementation", "Ratio", "Target", "Lowest round", "Highest round", "CPU ratio",
		"Calls/s", "Redis CPU, µs/call", "Client CPU, µs/call", "Allocations/call", "p50, ms", "p99, ms")
	return &report{}
}

// getPerCall returns, for each round, a quantity of its sample divided by the number of calls.
func (m *measurement) getPerCall(getQuantity func(sample) float64) []float64 {
	values := make([]float64, len(m.samples))
	for i, s := range m.samples {
		values[i] = getQuantity(s) / float64(s.callCount)
	}
	return values
}

func (s sample) getElapsedSeconds() float64     { return s.elapsed.Seconds() }
func (s sample) getRedisMicroseconds() float64  { return 1e6 * s.redisCPU.Seconds() }
func (s sample) getClientMicroseconds() float64 { return 1e6 * s.clientCPU.Seconds() }
func (s sample) getTotalCPUSeconds() float64    { return (s.redisCPU + s.clientCPU).Seconds() }
func (s sample) getAllocationCount() float64    { return float64(s.allocationCount) }

func (m *measurement) getLatencyMilliseconds(percentile int) float64 {
	return 1e3 * measure.GetPercentile(m.latencies, percentile).Seconds()
}

// formatRatio returns "" for 0, which stands for no target.
func formatRatio(ratio float64) string {
	switch {
	case ratio == 0:
		return ""
	case ratio >= 10:
		return fmt.Sprintf("%.0fx", ratio)
	default:
		return fmt.Sprintf("%.2fx", ratio)
	}
}

// addCase reports measurements, of which the first is this build's library.
func (r *report) addCase(c workload.Case, measurements []*measurement) {
	library := measurements[0]
	for _, m := range measurements {
		measure.PrintRow(formatThroughputRow(c, library, m)...)
		addResult := func(quantity string, targets workload.Targets, getValue func(*measurement) float64) {
			ratio := ""
			if m != library {
				ratio = formatRatio(getValue(m) / getValue(library))
			}
			r.resultRows = append(r.resultRows, []string{
				c.Name, quantity, m.process.GetLabel(), fmt.Sprintf("%.1f", getValue(m)), ratio, formatRatio(targets[m.process.Implementation]),
			})
		}
		if c.P99Targets != nil {
			addResult("p99 latency, ms", c.P99Targets, func(m *measurement) float64 { return m.getLatencyMilliseconds(99) })
		}
		if c.ReportsMemory {
			addResult("Memory of the seeded keys, MB", nil, func(m *measurement) float64 { return float64(m.memoryBytes) / 1e6 })
		}
		r.addCommands(c, m)
	}
}

func formatThroughputRow(c workload.Case, library, m *measurement) []string {
	comparison := make([]string, 5)
	if m != library {
		getRatios := func(getCost func(sample) float64) []float64 {
			return measure.DivideElements(m.getPerCall(getCost), library.getPerCall(getCost))
		}
		ratios := getRatios(sample.getElapsedSeconds)
		comparison = []string{
			"**" + formatRatio(measure.GetMedian(ratios)) + "**",
			formatRatio(c.Targets[m.process.Implementation]),
			formatRatio(slices.Min(ratios)),
			formatRatio(slices.Max(ratios)),
			formatRatio(measure.GetMedian(getRatios(sample.getTotalCPUSeconds))),
		}
	}
	getMedian := func(getQuantity func(sample) float64) float64 { return measure.GetMedian(m.getPerCall(getQuantity)) }
	return slices.Concat([]string{c.Name, m.process.GetLabel()}, comparison, []string{
		fmt.Sprintf("%.0f", 1/getMedian(sample.getElapsedSeconds)),
		fmt.Sprintf("%.1f", getMedian(sample.getRedisMicroseconds)),
		fmt.Sprintf("%.1f", getMedian(sample.getClientMicroseconds)),
		fmt.Sprintf("%.0f", getMedian(sample.getAllocationCount)),
		fmt.Sprintf("%.2f", m.getLatencyMilliseconds(50)),
		fmt.Sprintf("%.2f", m.getLatencyMilliseconds(99)),
	})
}

// addCommands adds the commands of m in descending order of time. The time of
// a script includes that of the commands it runs, which are also listed.
func (r *report) addCommands(c workload.Case, m *measurement) {
	callCount := float64(len(m.latencies))
	compareTime := func(a, b string) int {
		return cmp.Compare(m.commandStats[b].Microseconds, m.commandStats[a].Microseconds)
	}
	for _, name := range slices.SortedFunc(maps.Keys(m.commandStats), compareTime) {
		usage := m.commandStats[name]
		r.commandRows = append(r.commandRows, []string{
			c.Name, m.process.GetLabel(), name,
			fmt.Sprintf("%.3f", usage.CallCount/callCount),
			fmt.Sprintf("%.2f", usage.Microseconds/callCount),
			fmt.Sprintf("%.2f", usage.Microseconds/usage.CallCount),
		})
	}
}

func (r *report) printRemainingTables() {
	printTable(r.resultRows, "Case", "Quantity", "Implementation", "Value", "Ratio", "Target")
	printTable(r.commandRows, "Case", "Implementation", "Command", "Commands/call", "µs/call", "µs/command")
}

func printTable(rows [][]string, columns ...string) {
	if len(rows) == 0 {
		return
	}
	fmt.Println()
	measure.PrintHeader(3, columns...)
	for _, row := range rows {
		measure.PrintRow(row...)
	}
}
