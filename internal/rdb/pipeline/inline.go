package pipeline

// On an idle node a caller performs its own I/O, which saves two goroutine switches.
// Such a caller can only be canceled by closing its connection. Therefore it first
// waits briefly for its replies, and a node whose callers cancel uses only batches.

import (
	"context"
	"time"
)

const (
	// inlineDrainTimeout is how long a round trip continues after its context ends.
	inlineDrainTimeout = 10 * time.Millisecond

	// inlineDisabledPeriod is how long after a cancellation no cancelable request is sent inline.
	inlineDisabledPeriod = time.Minute
)

// sendInline sends request on the caller's goroutine, or reports false and sends nothing.
func (n *Node) sendInline(ctx context.Context, request *Request) bool {
	n.mu.Lock()
	if !n.canSendInlineLocked(ctx, request.startedAt) {
		n.mu.Unlock()
		return false
	}
	n.activeBatchCount++
	completedBefore := n.completedBatchCount
	n.mu.Unlock()

	err := n.sendRequests(ctx, []*Request{request})
	request.result.Duration = getMonotonicTime() - request.startedAt

	n.mu.Lock()
	defer n.mu.Unlock()
	if ctx.Err() != nil {
		n.recordCancellationLocked()
	}
	n.endBatchLocked(completedBefore, err)
	n.startBatchLocked()
	return true
}

// canSendInlineLocked reports whether n is idle, and every wait would end with ctx.
// That rules out a dial, because redigo's TLS handshake ignores the context.
func (n *Node) canSendInlineLocked(ctx context.Context, now time.Duration) bool {
	if n.activeBatchCount > 0 {
		return false
	}
	if ctx.Done() == nil {
		return true
	}
	isPoolCancelable := !n.isExternal || n.supportsCancellation.Load() && n.pool.DialContext != nil && n.pool.TestOnBorrow == nil
	return isPoolCancelable && now >= n.inlineDisabledUntil && n.pool.IdleCount() > 0
}

func (n *Node) recordCancellationLocked() {
	n.inlineDisabledUntil = getMonotonicTime() + inlineDisabledPeriod
}
