package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/weibo/weibo/bench/internal/measure"
)

// A profiler collects one CPU profile for each batch and merges them with pprof,
// because a profile cannot be paused. It does nothing if outputPath is "".
type profiler struct {
	outputPath, temporaryDirectory string
	batchPaths                     []string
}

func newProfiler(outputPath string) *profiler {
	if outputPath == "" {
		return &profiler{}
	}
	measure.Check(os.WriteFile(outputPath, nil, 0o666)) // report an unwritable path before the measurement
	return &profiler{outputPath: outputPath, temporaryDirectory: measure.Must(os.MkdirTemp("", "weibo-profile-"))}
}

// allocatePath returns the file for the next batch's profile, or "" for none.
func (p *profiler) allocatePath() string {
	if p.outputPath == "" {
		return ""
	}
	path := filepath.Join(p.temporaryDirectory, fmt.Sprint(len(p.batchPaths), ".pprof"))
	p.batchPaths = append(p.batchPaths, path)
	return path
}

func (p *profiler) mergeProfiles() {
	if p.outputPath == "" {
		return
	}
	command := exec.Command("go", append([]string{"tool", "pprof", "-proto", "-output", p.outputPath}, p.batchPaths...)...)
	command.Stderr = os.Stderr
	measure.Check(command.Run())
	measure.Check(os.RemoveAll(p.temporaryDirectory))
}
