// Compare measures the library against the baselines written in this repository,
// and prints Markdown tables.
//
//	go -C bench run ./compare [flags] [EDGE_LIST]
//
// Each implementation runs in its own process, on its own Redis servers, with the
// same data. The implementations alternate at batches of the same calls. A round is
// one sample of each, and a ratio is the median over the rounds. If EDGE_LIST is
// given, the mixed workload also runs on that graph.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/process"
	"github.com/weibo/weibo/bench/internal/worker"
	"github.com/weibo/weibo/bench/internal/workload"
)

// settings holds the command line.
type settings struct {
	caseFilter, baselineFilter regexp.Regexp
	roundCount                 int
	sampleDuration             time.Duration
	otherProgram               string
	profilePath                string
	printsCommands, listsCases bool
	enablesEvents              bool
	options                    workload.Options
}

func parseFlags() (*settings, error) {
	s, matchAll := &settings{}, regexp.MustCompile("")
	flag.TextVar(&s.caseFilter, "only", matchAll, "measure only the cases whose names match this `regexp`")
	flag.TextVar(&s.baselineFilter, "baselines", matchAll, "run only the baselines that match this `regexp`: rueidis, rueidis-cached, redigo")
	flag.IntVar(&s.roundCount, "rounds", 5, "samples of each implementation, after one warm-up batch")
	flag.DurationVar(&s.sampleDuration, "sample", 300*time.Millisecond, "mean duration of a sample, which is rounded to whole batches")
	flag.StringVar(&s.otherProgram, "other", "", process.OtherUsage)
	flag.StringVar(&s.profilePath, "cpuprofile", "", "write a CPU profile of the library's timed batches to this `file`")
	flag.BoolVar(&s.printsCommands, "commands", false, "print each implementation's Redis command statistics")
	flag.BoolVar(&s.enablesEvents, "events", false, "enable the event log for this build of the library, and not for -other")
	flag.BoolVar(&s.listsCases, "list", false, "print the names of the selected cases, and exit")
	flag.IntVar(&s.options.UserCount, "users", 20_000, "users in the second graph")
	flag.IntVar(&s.options.MedianFollowing, "follows", 25, "users that the median user of the second graph follows")
	flag.Uint64Var(&s.options.GraphSeed, "seed", 2027, "random seed of the second graph")
	flag.Parse()
	s.options.EdgeListPath = flag.Arg(0)
	switch {
	case flag.NArg() > 1:
		return nil, fmt.Errorf("expected flags and then at most one edge list, got the arguments %q", flag.Args())
	case s.roundCount < 1:
		return nil, fmt.Errorf("-rounds must be at least 1, got %d", s.roundCount)
	case s.sampleDuration <= 0:
		return nil, fmt.Errorf("-sample must be positive, got %v", s.sampleDuration)
	case s.options.UserCount < 2:
		return nil, fmt.Errorf("-users must be at least 2, got %d", s.options.UserCount)
	case s.options.MedianFollowing < 1:
		return nil, fmt.Errorf("-follows must be at least 1, got %d", s.options.MedianFollowing)
	}
	if s.options.EdgeListPath != "" {
		if _, err := graph.LoadFile(s.options.EdgeListPath, os.Stderr); err != nil {
			return nil, err
		}
	}
	return s, process.CheckPrograms(s.otherProgram)
}

// selectSuites returns the suites that have a selected case, with only those cases.
func (s *settings) selectSuites() (selected []workload.Suite) {
	for _, suite := range workload.ListSuites(s.options) {
		suite.Cases = slices.DeleteFunc(suite.Cases, func(c workload.Case) bool { return !s.caseFilter.MatchString(c.Name) })
		if len(suite.Cases) > 0 {
			selected = append(selected, suite)
		}
	}
	return selected
}

func main() {
	log.SetFlags(0)
	worker.ServeIfRequested()
	s, err := parseFlags()
	if err != nil {
		log.Fatal(err)
	}
	suites := s.selectSuites()
	if len(suites) == 0 {
		log.Fatalf("no case matches -only %q; -list prints the names", &s.caseFilter)
	}
	if s.listsCases {
		for _, suite := range suites {
			for _, c := range suite.Cases {
				fmt.Println(c.Name)
			}
		}
		return
	}

	start := time.Now()
	r := &runner{settings: s, profiler: newProfiler(s.profilePath), report: newReport()}
	for _, suite := range suites {
		r.runSuite(suite)
	}
	r.report.printRemainingTables()
	r.profiler.mergeProfiles()
	fmt.Printf("\n%d rounds, %d cores, %s, %v in total.\n", s.roundCount, runtime.NumCPU(), runtime.Version(), time.Since(start).Round(time.Second))
}
