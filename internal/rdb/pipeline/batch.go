package pipeline

import (
	"context"
	"runtime"
	"time"
)

const (
	// maxActiveBatches is the number of concurrent batches of a node, each on its own
	// connection. Fewer are slower at a high RTT, and more are slower at a low RTT.
	maxActiveBatches = 8

	// flushThresholdBytes is the queue size at which a batch stops waiting for more
	// requests, so that the server has work while the other callers run.
	flushThresholdBytes = 8 << 10

	// maxBatchBytes keeps a shared write within a socket's buffer. A larger one could
	// deadlock with a server that stops reading until its replies are read.
	maxBatchBytes = 64 << 10

	// drainTimeout is how long a batch continues after its last caller has canceled.
	// If the replies arrive within it, the connection is reused instead of closed.
	drainTimeout = time.Second

	// hungBatchRetryInterval limits the growth of connections on a pool that cannot
	// be interrupted. See getMaxActiveBatchesLocked.
	hungBatchRetryInterval = 5 * time.Second
)

// A batch is the requests that share one pipeline.
type batch struct {
	requests        []*Request
	startedAt       time.Duration
	completedBefore int // Node.completedBatchCount at startedAt
	cancel          context.CancelFunc

	// Guarded by Node.mu.
	waiterCount int         // requests whose callers have not canceled
	cancelTimer *time.Timer // set when waiterCount reaches 0 by cancellation; nil once the batch has completed
	isCanceled  bool
}

// startBatchLocked starts a batch if a request is ready and the node has capacity.
func (n *Node) startBatchLocked() {
	if n.reserveBatchLocked() {
		go n.runBatchLoop(n.activeBatchCount > 1)
	}
}

// reserveBatchLocked reports whether the caller must run one more batch.
func (n *Node) reserveBatchLocked() bool {
	if n.isFilling || n.activeBatchCount >= n.getMaxActiveBatchesLocked() || n.peekAdmittedLocked(0) == nil {
		return false
	}
	n.activeBatchCount++
	n.isFilling = true
	return true
}

// getMaxActiveBatchesLocked allows for canceled batches, which may never end on a
// pool that cannot be interrupted. The first maxActiveBatches of them are replaced
// immediately, and later ones at one per hungBatchRetryInterval.
func (n *Node) getMaxActiveBatchesLocked() int {
	limit := maxActiveBatches + min(n.canceledBatchCount, maxActiveBatches)
	if n.canceledBatchCount > maxActiveBatches && getMonotonicTime()-n.lastCanceledAt >= hungBatchRetryInterval {
		limit = max(limit, n.canceledBatchCount+1)
	}
	if n.pool.MaxActive > 0 {
		return min(limit, n.pool.MaxActive)
	}
	return limit
}

// runBatchLoop runs the reserved batch, and continues while it can reserve another.
func (n *Node) runBatchLoop(shouldYield bool) {
	for {
		if shouldYield {
			runtime.Gosched() // lets runnable callers add their requests to the batch
		}
		ctx, cancel := context.WithCancel(context.Background())
		batch := n.fillBatch(cancel)
		err := n.sendRequests(ctx, batch.requests)
		cancel()
		if hasNext := n.completeBatch(batch, err); !hasNext {
			return
		}
		shouldYield = true
	}
}

// fillBatch moves requests from the queue to a new batch.
func (n *Node) fillBatch(cancel context.CancelFunc) *batch {
	filled := &batch{startedAt: getMonotonicTime(), cancel: cancel}
	n.mu.Lock()
	defer n.mu.Unlock()
	limit := n.getBatchLimitLocked()
	filled.completedBefore = n.completedBatchCount
	filled.requests = make([]*Request, 0, min(len(n.queue), limit))
	for size, weight := 0, 0; weight < limit; {
		request := n.peekAdmittedLocked(filled.startedAt)
		if request == nil || size+request.size > maxBatchBytes && len(filled.requests) > 0 {
			break
		}
		size += request.size
		weight += request.weight
		n.queue.remove(request)
		n.load.countRequest(request, 1)
		request.batch = filled
		filled.requests = append(filled.requests, request)
	}
	filled.waiterCount = len(filled.requests)
	n.isFilling = false
	n.queuedBytes = 0
	n.startBatchLocked()
	return filled
}

// completeBatch wakes the callers of a batch that ended with err, and reports
// whether it reserved the next batch.
func (n *Node) completeBatch(completed *batch, err error) (hasNext bool) {
	now := getMonotonicTime()
	n.mu.Lock()
	if err == nil {
		n.load.recordRTT(now - completed.startedAt)
	}
	if completed.cancelTimer != nil {
		completed.cancelTimer.Stop()
		completed.cancelTimer = nil
	}
	if completed.isCanceled {
		n.canceledBatchCount--
	}
	for _, request := range completed.requests {
		n.detachRequestLocked(request)
	}
	n.endBatchLocked(completed.completedBefore, err)
	hasNext = n.reserveBatchLocked()
	n.mu.Unlock()
	notifyWaiters(completed.requests, now)
	return hasNext
}

// detachRequestLocked removes request from its batch, if it is still in one.
func (n *Node) detachRequestLocked(request *Request) {
	if request.batch != nil {
		n.load.countRequest(request, -1)
		request.batch.waiterCount--
		request.batch = nil
	}
}

// endBatchLocked releases the capacity of a batch. If the batch timed out and no
// other completed meanwhile, the server is unresponsive, and the queued requests
// fail now instead of after a timeout each.
func (n *Node) endBatchLocked(completedBefore int, err error) {
	n.activeBatchCount--
	if err == nil {
		n.completedBatchCount++
	} else if IsTimeout(err) && n.completedBatchCount == completedBefore {
		n.failQueueLocked(err)
	}
}

// cancelBatch interrupts a batch that has had no waiting caller for drainTimeout.
func (n *Node) cancelBatch(canceled *batch) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if canceled.cancelTimer == nil {
		return
	}
	canceled.cancel()
	canceled.isCanceled = true
	n.canceledBatchCount++
	n.lastCanceledAt = getMonotonicTime()
	if n.canceledBatchCount > maxActiveBatches {
		time.AfterFunc(hungBatchRetryInterval, func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.startBatchLocked()
		})
	}
	n.startBatchLocked()
}
