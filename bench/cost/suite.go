package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/serverstats"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/internal/redistest"
)

// A suite is a sequence of cases that share a fixture. Its servers start, and its
// set-up runs, only when a case matches the filter.
type suite struct {
	*fixture.Fixture
	name         string
	pendingSetup []func()
}

// A result is one measured quantity of a case, and one row of the table.
type result struct{ quantity, value string }

type results []result

// add appends a quantity whose value is formatted with format.
func (r results) add(quantity, format string, value any) results {
	return append(r, result{quantity: quantity, value: fmt.Sprintf(format, value)})
}

func runSuite(name string, config redistest.Config, defineCases func(*suite)) {
	s := &suite{name: name}
	s.addSetup(func() { s.Fixture = fixture.Start(config) })
	defer func() {
		if s.Fixture != nil {
			s.Stop()
		}
	}()
	defineCases(s)
}

func newConfig(serverArgs ...string) redistest.Config { return redistest.Config{Args: serverArgs} }

// addSetup adds a step that the later cases need.
func (s *suite) addSetup(step func()) { s.pendingSetup = append(s.pendingSetup, step) }

var printedCaseCount int

// runCase measures and prints a case if its name matches the filter, and reports whether it did.
func (s *suite) runCase(name string, measureCase func() results) bool {
	name = s.name + ": " + name
	if !caseFilter.MatchString(name) {
		return false
	}
	for _, step := range s.pendingSetup {
		step()
	}
	s.pendingSetup = nil
	if printedCaseCount == 0 {
		measure.PrintHeader(2, "Case", "Quantity", "Value")
	}
	printedCaseCount++
	for _, r := range measureCase() {
		measure.PrintRow(name, r.quantity, r.value)
	}
	return true
}

// runRequiredCase is runCase for a case whose writes the later cases need, even if it is not selected.
func (s *suite) runRequiredCase(name string, measureCase func() results) {
	if !s.runCase(name, measureCase) {
		s.addSetup(func() { measureCase() })
	}
}

// requireEqual ends the command if a case did not do the work that its name states.
func requireEqual[T comparable](quantity string, actual, expected T) {
	if actual != expected {
		log.Panicf("%s: expected %v, got %v", quantity, expected, actual)
	}
}

func (s *suite) getInfoValue(field string) float64 { return serverstats.GetInfoValue(s.Node, field) }

func (s *suite) getKeyMemory(pattern string) int { return serverstats.GetKeyMemory(s.Node, pattern) }

// measureIncrease returns how much call adds to a field of INFO.
func (s *suite) measureIncrease(field string, call func()) float64 {
	initialValue := s.getInfoValue(field)
	call()
	return s.getInfoValue(field) - initialValue
}

// countCommands returns how many commands the server runs for call, excluding the INFO that counts them.
func (s *suite) countCommands(call func()) float64 {
	return s.measureIncrease("total_commands_processed", call) - 1
}

// measureDuration returns the duration of call, rounded to three significant digits.
func measureDuration(call func()) time.Duration {
	start := time.Now()
	call()
	elapsed, unit := time.Since(start), time.Nanosecond
	for elapsed/unit >= 1000 {
		unit *= 10
	}
	return elapsed.Round(unit)
}

// measureOnce measures one long call.
func (s *suite) measureOnce(call func()) results {
	const threshold = 500 * time.Microsecond
	measure.Must(s.Node.Do("CONFIG", "SET", "slowlog-log-slower-than", threshold.Microseconds(), "slowlog-max-len", 1<<30))
	measure.Must(s.Node.Do("SLOWLOG", "RESET"))
	var elapsed time.Duration
	commandCount := s.countCommands(func() { elapsed = measureDuration(call) })
	measured := results{}.add("duration", "%v", elapsed).add("commands", "%.0f", commandCount)

	var slowest redis.SlowLog
	for _, entry := range measure.Must(redis.SlowLogs(s.Node.Do("SLOWLOG", "GET", -1))) {
		if entry.ExecutionTime > slowest.ExecutionTime && !slices.Contains([]string{"INFO", "SLOWLOG"}, entry.Args[0]) {
			slowest = entry
		}
	}
	if slowest.Args == nil {
		return measured.add("duration of the slowest command", "under %v", threshold)
	}
	return measured.
		add("duration of the slowest command", "%v", slowest.ExecutionTime).
		add("slowest command", "`%.70s`", strings.TrimSpace(slowest.Args[0]+" "+findFirstKey(slowest.Args)))
}

func findFirstKey(args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, storedkeys.Prefix) {
			return arg
		}
	}
	return ""
}

// measureRepeatedly measures a short call 201 times, after one warm-up call.
func (s *suite) measureRepeatedly(call func()) results {
	call()
	durations := make([]time.Duration, 201)
	commandCount := s.countCommands(func() {
		for i := range durations {
			durations[i] = measureDuration(call)
		}
	})
	return results{}.
		add("median duration", "%v", measure.GetPercentile(durations, 50)).
		add("commands", "%.0f", commandCount/float64(len(durations)))
}
