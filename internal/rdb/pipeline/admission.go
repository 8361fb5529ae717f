package pipeline

// Admission control. A call makes several round trips, and the work is wasted if its
// deadline passes before the last. Under overload a node therefore completes the
// calls that it has admitted, and lets the others time out in the queue:
//
//  1. A call is admitted once it has received a reply. A call without a deadline
//     never times out, so it counts as admitted.
//  2. The queue is ordered by earliest deadline, so older calls go first.
//  3. That alone would serve only calls that are about to time out. A request is
//     therefore demoted to the back after 1/8 of its remaining time, or after 1/2 if
//     its call is admitted. Demoted requests are served newest first.
//  4. Batches are small, so that a backlog stays in the queue, where it can be ordered.
//  5. An overloaded node limits the first requests that are in flight to about one batch.
//  6. A first request for several nodes goes to the one with the longest backlog
//     before the others do any work for it. See [Node.GetAdmissionBacklog].
//  7. A page first waits with a trivial request, so a call that times out has prepared nothing.

import (
	"container/heap"
	"context"
	"hash/maphash"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weibo/weibo/internal/rdb/command"
)

const (
	// maxPriorityDelay is the longest that a request yields to those with earlier deadlines.
	maxPriorityDelay = time.Second

	// batchRequestLimit limits the total weight of a batch's requests. See getWeight.
	batchRequestLimit = 64
	maxRequestWeight  = 4

	// A batch takes one more request for each rttPerExtraRequest of the node's RTT.
	rttPerExtraRequest = 100 * time.Microsecond

	// A node is overloaded while its queue is longer than overloadQueueLength.
	overloadQueueLength = maxActiveBatches * batchRequestLimit

	// An overloaded standalone server would be idle with fewer requests in flight.
	minInFlightRequests = 5 * batchRequestLimit

	never = time.Duration(math.MaxInt64)
)

// An Admission records the admitted calls of one client. It identifies a call by the
// Done channel of its context, which every context with its own deadline creates.
//
// The table is a fixed-size cache. An entry only has to last from one reply to the
// call's next request, and a call that loses its entry only loses priority.
type Admission struct {
	seed          maphash.Seed
	admittedCalls [4096]atomic.Value // of <-chan struct{}
}

// NewAdmission returns an empty table.
func NewAdmission() *Admission { return &Admission{seed: maphash.MakeSeed()} }

func (a *Admission) getEntry(done <-chan struct{}) *atomic.Value {
	return &a.admittedCalls[maphash.Comparable(a.seed, done)%uint64(len(a.admittedCalls))]
}

func (a *Admission) admitCall(ctx context.Context) {
	if !a.isAdmitted(ctx) {
		a.getEntry(ctx.Done()).Store(ctx.Done())
	}
}

func (a *Admission) isAdmitted(ctx context.Context) bool {
	_, hasDeadline := ctx.Deadline()
	return !hasDeadline || a.getEntry(ctx.Done()).Load() == ctx.Done()
}

// A priority orders a request in the queue. Its times are monotonic.
type priority struct {
	sortKey        time.Duration // the lowest is served first
	demoteAt       time.Duration
	isFirstRequest bool // the call is not admitted yet
}

func (a *Admission) getPriority(ctx context.Context, now time.Duration) priority {
	deadline, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		return priority{sortKey: now + maxPriorityDelay, demoteAt: never}
	}
	remaining := deadline.Sub(processStart) - now
	sortKey := now + min(remaining, maxPriorityDelay)
	if a.isAdmitted(ctx) {
		return priority{sortKey: sortKey, demoteAt: now + remaining/2}
	}
	return priority{sortKey: sortKey, demoteAt: now + remaining/8, isFirstRequest: true}
}

// peek returns the request to serve next, after demoting those that are due.
// The queue must not be empty.
func (q *requestQueue) peek(now time.Duration) *Request {
	for (*q)[0].priority.demoteAt < now {
		demoted := &(*q)[0].priority
		demoted.sortKey = never/2 - demoted.sortKey
		demoted.demoteAt = never
		heap.Fix(q, 0)
	}
	return (*q)[0]
}

// A nodeLoad is the measurements of a node that admission depends on.
type nodeLoad struct {
	inFlightCount      int // requests in active batches whose callers still wait
	firstRequestWeight int // the weight of those whose calls are not admitted
	minRTT             time.Duration
}

func (l *nodeLoad) countRequest(request *Request, delta int) {
	l.inFlightCount += delta
	if request.priority.isFirstRequest {
		l.firstRequestWeight += delta * request.weight
	}
}

func (l *nodeLoad) recordRTT(rtt time.Duration) {
	if l.minRTT == 0 || rtt < l.minRTT {
		l.minRTT = rtt
	}
}

func (l *nodeLoad) getLatencyBonus() int { return int(l.minRTT / rttPerExtraRequest) }

// SetShardCount tells n how many primaries its cluster has.
func (n *Node) SetShardCount(shardCount int) { n.shardCount.Store(int32(shardCount)) }

// getWeight returns how many requests commands count as. On a cluster a write is a series of
// scripts that may wait for each shard in turn, so it needs shorter batches than a read.
func (n *Node) getWeight(commands []command.Command) int {
	if slices.ContainsFunc(commands, command.Command.IsScript) {
		return min(max(int(n.shardCount.Load()), 1), maxRequestWeight)
	}
	return 1
}

// getBatchLimitLocked returns the maximum weight of a batch.
func (n *Node) getBatchLimitLocked() int { return batchRequestLimit + n.load.getLatencyBonus() }

// peekAdmittedLocked returns the request to send next, or nil if none may be sent now.
func (n *Node) peekAdmittedLocked(now time.Duration) *Request {
	if len(n.queue) == 0 {
		return nil
	}
	request := n.queue.peek(now)
	if !request.priority.isFirstRequest || len(n.queue) <= overloadQueueLength {
		return request
	}
	if n.shardCount.Load() <= 1 && n.load.inFlightCount < minInFlightRequests {
		return request
	}
	firstRequestLimit := n.getBatchLimitLocked() + (maxActiveBatches-1)*n.load.getLatencyBonus()
	if n.load.firstRequestWeight < firstRequestLimit {
		return request
	}
	return nil
}

// GetAdmissionBacklog returns by how many requests n is overloaded, or 0 if the call
// of ctx is already admitted.
func (n *Node) GetAdmissionBacklog(ctx context.Context) int {
	if n.admission.isAdmitted(ctx) {
		return 0
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return max(len(n.queue)-overloadQueueLength, 0)
}
