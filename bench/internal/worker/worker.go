// Package worker runs one implementation in a process of its own, so that no
// implementation pays for another's heap. It serves net/rpc on standard input and
// output. It must not import the library's internal packages, so that it builds
// against any commit.
package worker

import (
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"

	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/workload"
)

// Argument is the command-line argument with which a coordinator starts a worker.
const Argument = "serve-worker"

// A Pipe joins the two directions of an RPC connection. Closing it closes the output.
type Pipe struct {
	io.Reader
	io.WriteCloser
}

// serve answers requests until standard input is closed.
func serve() {
	server := rpc.NewServer()
	measure.Check(server.Register(new(Worker)))
	server.ServeConn(Pipe{Reader: os.Stdin, WriteCloser: os.Stdout})
}

// ServeIfRequested serves requests and then exits, if the process was started as a worker.
func ServeIfRequested() {
	if slices.Equal(os.Args[1:], []string{Argument}) {
		serve()
		os.Exit(0)
	}
}

// A Worker is the RPC service. Its methods must not be called concurrently.
type Worker struct {
	environment *workload.Environment
	suite       workload.Suite
	currentCase workload.Case
}

// Empty is the request or the reply of a method that needs none.
type Empty struct{}

// An OpenRequest selects the implementation and its servers.
type OpenRequest struct {
	Implementation implementation.Name
	Addresses      []string
}

// A SeedRequest selects the suite that contains the case CaseName.
type SeedRequest struct {
	Options  workload.Options
	CaseName string
}

// A BatchRequest describes a batch of the current case.
type BatchRequest struct {
	FirstCallNumber int
	ProfilePath     string // if set, the file that receives a CPU profile of the batch
}

// Open connects to the servers. It must be the first request.
func (w *Worker) Open(request OpenRequest, _ *Empty) error {
	w.environment = workload.NewEnvironment(request.Implementation, request.Addresses)
	return nil
}

// SeedSuite stores the data of a suite.
func (w *Worker) SeedSuite(request SeedRequest, _ *Empty) error {
	for _, suite := range workload.ListSuites(request.Options) {
		if slices.ContainsFunc(suite.Cases, func(c workload.Case) bool { return c.Name == request.CaseName }) {
			w.suite = suite
			suite.Seed(w.environment)
			return nil
		}
	}
	return newUnknownCaseError(request.CaseName)
}

// SelectCase makes a case of the seeded suite current, and reconnects with its settings.
func (w *Worker) SelectCase(caseName string, _ *Empty) error {
	index := slices.IndexFunc(w.suite.Cases, func(c workload.Case) bool { return c.Name == caseName })
	if index < 0 {
		return newUnknownCaseError(caseName)
	}
	w.currentCase = w.suite.Cases[index]
	w.currentCase.Connect(w.environment)
	runtime.GC() // the garbage of set-up and of earlier cases is not this case's cost
	return nil
}

func newUnknownCaseError(caseName string) error {
	return fmt.Errorf("worker %s has no case %q; rebuild it with build-worker.sh", os.Args[0], caseName)
}

// PrepareBatch does the untimed work that precedes a batch.
func (w *Worker) PrepareBatch(request BatchRequest, _ *Empty) error {
	w.currentCase.PrepareBatch(w.environment, request.FirstCallNumber)
	return nil
}

// RunBatch times a batch.
func (w *Worker) RunBatch(request BatchRequest, result *workload.BatchResult) (err error) {
	if request.ProfilePath != "" {
		file, createErr := os.Create(request.ProfilePath)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	*result = w.currentCase.RunBatch(w.environment, request.FirstCallNumber)
	return nil
}

// SeedOverload stores the data of the overload benchmark.
func (w *Worker) SeedOverload(Empty, *Empty) error {
	w.environment.SeedOverload()
	return nil
}

// RunLoad applies load and replies with the number of successful calls per second.
func (w *Worker) RunLoad(load workload.Load, rate *float64) error {
	*rate = w.environment.RunLoad(load)
	return nil
}
