// Package process starts worker processes, each with Redis servers of its own, and sends them requests.
package process

import (
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"os/exec"
	"sync"

	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/worker"
	"github.com/weibo/weibo/internal/redistest"
)

// OtherUsage describes the -other flag of a command.
const OtherUsage = "also measure the library in this worker `program`, built by build-worker.sh from another commit"

// A Spec says what a process runs.
type Spec struct {
	Implementation implementation.Name
	Program        string // "" for the running program, whose main calls worker.ServeIfRequested
}

// GetLabel returns the name under which tables list the process.
func (s Spec) GetLabel() string {
	if s.Program != "" {
		return "other " + string(s.Implementation)
	}
	return string(s.Implementation)
}

// ListLibraries returns this build's library, followed by that of otherProgram unless it is "".
func ListLibraries(otherProgram string) []Spec {
	specs := []Spec{{Implementation: implementation.Library}}
	if otherProgram != "" {
		specs = append(specs, Spec{Implementation: implementation.Library, Program: otherProgram})
	}
	return specs
}

// CheckPrograms returns an error if the Redis server or otherProgram, unless it is "", cannot be executed.
func CheckPrograms(otherProgram string) error {
	_, err := redistest.FindServerProgram()
	if err == nil && otherProgram != "" {
		_, err = exec.LookPath(otherProgram)
	}
	return err
}

// A Process is a running worker and its servers. Its methods panic on an error.
// If the coordinator ends, the worker reads the end of its input and exits.
type Process struct {
	Spec
	Servers *redistest.Deployment

	command *exec.Cmd
	client  *rpc.Client
}

// StartAll starts a process for each of specs, and sends each the request that
// seeds its data. The processes work concurrently. The caller must call [StopAll].
func StartAll(specs []Spec, shardCount int, seedMethod string, seedRequest any) ([]*Process, error) {
	processes, errs := make([]*Process, len(specs)), make([]error, len(specs))
	var starters sync.WaitGroup
	for i, spec := range specs {
		processes[i] = &Process{Spec: spec}
		starters.Go(func() {
			errs[i] = processes[i].start(shardCount)
			if errs[i] == nil {
				errs[i] = processes[i].sendRequest(seedMethod, seedRequest, nil)
			}
		})
	}
	starters.Wait()
	if err := errors.Join(errs...); err != nil {
		return nil, errors.Join(err, StopAll(processes))
	}
	return processes, nil
}

func (p *Process) start(shardCount int) (err error) {
	program := p.Program
	if program == "" {
		program, err = os.Executable()
		if err != nil {
			return err
		}
	}
	p.Servers, err = redistest.Start(redistest.Config{Shards: shardCount})
	if err != nil {
		return err
	}
	command := exec.Command(program, worker.Argument)
	command.Stderr = os.Stderr
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, command.Start()); err != nil {
		return err
	}
	p.command = command
	p.client = rpc.NewClient(worker.Pipe{Reader: output, WriteCloser: input})
	request := worker.OpenRequest{Implementation: p.Implementation}
	for _, node := range p.Servers.Nodes {
		request.Addresses = append(request.Addresses, node.Addr)
	}
	return p.sendRequest("Open", request, nil)
}

func (p *Process) sendRequest(method string, request, reply any) error {
	if err := p.client.Call("Worker."+method, request, reply); err != nil {
		return fmt.Errorf("%s: request %s: %w", p.GetLabel(), method, err)
	}
	return nil
}

// CallWorker invokes a method of [worker.Worker]. reply is nil or a pointer.
func (p *Process) CallWorker(method string, request, reply any) {
	measure.Check(p.sendRequest(method, request, reply))
}

// StopAll ends the workers and their servers.
func StopAll(processes []*Process) (err error) {
	for _, p := range processes {
		if p.command != nil {
			err = errors.Join(err, p.client.Close(), p.command.Wait())
		}
		if p.Servers != nil {
			err = errors.Join(err, p.Servers.Stop())
		}
	}
	return err
}
