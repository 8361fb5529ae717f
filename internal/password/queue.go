package password

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

// hashQueue bounds the CPU and memory that concurrent logins use, for the whole process.
var hashQueue = &jobQueue{maxRunningCount: min(runtime.GOMAXPROCS(0), 8), maxMemoryKiB: 512 << 10}

// Under overload, one dispatch in fairnessInterval goes to the job with the latest deadline.
const fairnessInterval = 6

// A jobQueue runs jobs in FIFO order until a caller's context ends. From then until
// the queue is empty it is overloaded, and runs them in LIFO order: the oldest jobs are
// about to time out too, and a hash cannot be interrupted, so their work would be wasted.
// Every fairnessInterval dispatches it makes an exception, so that a job with no deadline never starves.
type jobQueue struct {
	maxRunningCount int
	maxMemoryKiB    uint32 // a job that needs more runs alone

	mu            sync.Mutex
	pendingJobs   []*job // oldest first
	isOverloaded  bool
	dispatchCount int // modulo fairnessInterval
	runningCount  int
	usedMemoryKiB uint32
}

type job struct {
	deadline  time.Time // zero for none
	memoryKiB uint32
	run       func()
	done      chan struct{}
}

// runJob queues run and waits for it to return. If ctx ends first, run may still be executing.
func (q *jobQueue) runJob(ctx context.Context, memoryKiB uint32, run func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	j := &job{deadline, memoryKiB, run, make(chan struct{})}
	q.updateAndDispatch(func() { q.pendingJobs = append(q.pendingJobs, j) })
	select {
	case <-j.done:
		return nil
	case <-ctx.Done():
		q.updateAndDispatch(func() {
			q.pendingJobs = slices.DeleteFunc(q.pendingJobs, func(other *job) bool { return other == j })
			q.isOverloaded = true
		})
		return ctx.Err()
	}
}

// updateAndDispatch calls update under q.mu, and then starts the jobs that fit within the limits.
func (q *jobQueue) updateAndDispatch(update func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	update()
	for len(q.pendingJobs) > 0 && q.runningCount < q.maxRunningCount {
		index := q.selectJobLocked()
		j := q.pendingJobs[index]
		if q.runningCount > 0 && q.usedMemoryKiB+j.memoryKiB > q.maxMemoryKiB {
			break
		}
		q.pendingJobs = slices.Delete(q.pendingJobs, index, index+1)
		q.dispatchCount = (q.dispatchCount + 1) % fairnessInterval
		q.runningCount++
		q.usedMemoryKiB += j.memoryKiB
		go q.executeJob(j)
	}
	q.isOverloaded = q.isOverloaded && len(q.pendingJobs) > 0
}

func (q *jobQueue) executeJob(j *job) {
	j.run()
	q.updateAndDispatch(func() {
		q.runningCount--
		q.usedMemoryKiB -= j.memoryKiB
	})
	close(j.done)
}

// selectJobLocked returns the index in pendingJobs of the job to start next.
func (q *jobQueue) selectJobLocked() int {
	if !q.isOverloaded {
		return 0
	}
	if q.dispatchCount != 0 {
		return len(q.pendingJobs) - 1
	}
	latestIndex := 0
	for index, j := range q.pendingJobs {
		if j.deadline.IsZero() {
			return index
		}
		if j.deadline.After(q.pendingJobs[latestIndex].deadline) {
			latestIndex = index
		}
	}
	return latestIndex
}
