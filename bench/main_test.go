// Package bench_test times every exported method on a real server, at a small
// size and a large one. Each benchmark runs for 300 ms unless -benchtime is set.
//
//	go -C bench test -run - -bench .
package bench_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/internal/redistest"
)

var (
	ctx   = context.Background()
	scale = flag.Float64("scale", 1, "multiply the large sizes by this factor, for a quick check")

	listSizes    = []int{10, 100_000}
	contentSizes = []int{140, 64 << 10}
	pageSizes    = []int{20, 10_000}
)

// These IDs are distinct from those of the fixture's synthetic users.
const (
	mainUser weibo.UserID = 1 + iota
	otherUser
)

func TestMain(m *testing.M) {
	measure.Check(flag.Set("test.benchtime", "300ms"))
	m.Run()
}

// A benchmarkFixture is a new server and client for one benchmark at one size.
type benchmarkFixture struct {
	*fixture.Fixture
	b    *testing.B
	size int
}

// runAtSizes runs a sub-benchmark named "name/unit=size" for each of sizes.
func runAtSizes(b *testing.B, name, unit string, sizes []int, runBenchmark func(benchmarkFixture)) {
	for _, size := range sizes {
		size = max(fixture.ScaleSize(size, *scale), sizes[0])
		b.Run(fmt.Sprintf("%s/%s=%d", name, unit, size), func(b *testing.B) {
			f := fixture.Start(redistest.Config{})
			defer f.Stop()
			b.ReportAllocs()
			runBenchmark(benchmarkFixture{Fixture: f, b: b, size: size})
		})
	}
}

// timeCalls times call, whose argument is the iteration number, starting at 1.
func (f benchmarkFixture) timeCalls(call func(iteration int) error) { f.timeCallsWithSetup(nil, call) }

// timeCallsWithSetup is timeCalls with an untimed call of setup before each iteration.
func (f benchmarkFixture) timeCallsWithSetup(setup func(), call func(iteration int) error) {
	for iteration := 1; f.b.Loop(); iteration++ {
		if setup != nil {
			f.b.StopTimer()
			setup()
			f.b.StartTimer()
		}
		if err := call(iteration); err != nil {
			f.b.Fatal(err)
		}
	}
}

func getError[T any](_ T, err error) error { return err }

// makeText returns a string of f.size bytes.
func (f benchmarkFixture) makeText() string { return strings.Repeat("x", f.size) }
