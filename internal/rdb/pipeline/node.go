package pipeline

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/internal/rdb/command"
)

// A Config describes a node that owns its pool.
type Config struct {
	Address   string
	Dial      func(context.Context) (redis.Conn, error)
	Admission *Admission // shared by the nodes of one client

	MaxConnectionAge time.Duration // after which a connection is not used again; 0 for no limit
}

// A Node is one Redis server, with its pool and its queue of requests.
type Node struct {
	address    string
	pool       *redis.Pool
	isExternal bool // the pool belongs to the library's caller
	admission  *Admission

	shardCount           atomic.Int32 // of the node's cluster
	lastFailureAt        atomic.Int64 // monotonic time, or 0; connections idle since before it are discarded
	cancellationProbe    sync.Once
	supportsCancellation atomic.Bool // the external pool's connections implement redis.ConnWithContext

	mu                  sync.Mutex
	queue               requestQueue
	queuedBytes         int  // enqueued since a batch was last filled
	isFilling           bool // a batch has been reserved, and has not taken its requests yet
	activeBatchCount    int
	completedBatchCount int           // batches that received their replies
	canceledBatchCount  int           // active batches that cancelBatch has interrupted
	lastCanceledAt      time.Duration // when it last interrupted one
	inlineDisabledUntil time.Duration // see canSendInlineLocked
	load                nodeLoad
}

// A Request is one caller's commands for one node.
type Request struct {
	node      *Node
	commands  []command.Command
	size      int // estimated bytes
	weight    int // see Node.getWeight
	startedAt time.Duration

	done       chan struct{} // closed once result is set; nil if the caller sent the request itself
	result     Result
	isCanceled atomic.Bool

	// Guarded by node.mu.
	priority   priority
	queueIndex int    // -1 outside the queue
	batch      *batch // nil outside a batch
}

// A Result is the outcome of a request.
type Result struct {
	Replies  []any // one for each command, error replies included; nil if Err is set
	Err      error
	Duration time.Duration // includes the wait for a connection
}

var processStart = time.Now()

// getMonotonicTime reads only the monotonic clock, which is cheaper than time.Now.
func getMonotonicTime() time.Duration { return time.Since(processStart) }

// NewNode returns a node with a pool of its own, whose idle connections it checks.
func NewNode(config Config) *Node {
	node := &Node{address: config.Address, admission: config.Admission}
	node.pool = &redis.Pool{
		DialContext:         config.Dial,
		MaxIdle:             maxActiveBatches + 1, // and one for ExecDirect
		IdleTimeout:         idleTimeout,
		MaxConnLifetime:     config.MaxConnectionAge,
		TestOnBorrowContext: node.checkIdleConnection,
	}
	return node
}

// NewNodeFromPool returns a node on a pool that it neither configures nor closes.
func NewNodeFromPool(pool *redis.Pool) *Node {
	return &Node{pool: pool, isExternal: true, admission: NewAdmission()}
}

// Address returns the node's address, or "" for an external pool.
func (n *Node) Address() string { return n.address }

// Close fails the queued requests, and closes the pool unless it is external.
func (n *Node) Close() {
	if !n.isExternal {
		_ = n.pool.Close() // always returns nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.failQueueLocked(errors.New("the node is closed"))
}

// Start submits commands, and returns a request on which the caller must call
// [Request.Wait]. If mayBlock is true, Start may perform the round trip itself.
func (n *Node) Start(ctx context.Context, commands []command.Command, mayBlock bool) *Request {
	request := &Request{node: n, commands: commands, startedAt: getMonotonicTime()}
	if !mayBlock || !n.sendInline(ctx, request) {
		n.enqueue(request, n.admission.getPriority(ctx, request.startedAt))
	}
	return request
}

// Wait returns the result of r, or cancels r when ctx ends.
func (r *Request) Wait(ctx context.Context) Result {
	if r.done != nil {
		select {
		case <-r.done:
		case <-ctx.Done():
			r.node.cancelRequest(r)
			return Result{Err: ctx.Err(), Duration: getMonotonicTime() - r.startedAt}
		}
	}
	if r.result.Err == nil {
		r.node.admission.admitCall(ctx)
	}
	return r.result
}

// ExecDirect runs one command without queueing it, for topology discovery and
// probes. It returns an error reply as an error.
func (n *Node) ExecDirect(ctx context.Context, cmd command.Command) (command.Reply, error) {
	request := &Request{commands: []command.Command{cmd}}
	if n.sendRequests(ctx, []*Request{request}) != nil {
		return command.Reply{}, request.result.Err
	}
	reply := command.NewReply(request.result.Replies[0])
	return reply, reply.Err()
}

func (n *Node) enqueue(request *Request, priority priority) {
	request.priority, request.weight = priority, n.getWeight(request.commands)
	request.done = make(chan struct{})
	for i := range request.commands {
		request.size += request.commands[i].EstimateSize()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.queue.add(request)
	n.queuedBytes += request.size
	if n.queuedBytes < flushThresholdBytes {
		n.startBatchLocked()
		return
	}
	// Do not wait for a batch that has yielded to other callers.
	n.isFilling = false
	if n.reserveBatchLocked() {
		n.queuedBytes = 0
		go n.runBatchLoop(false)
	}
}

// cancelRequest withdraws request. Its batch continues while another caller waits for
// it, and then for drainTimeout.
func (n *Node) cancelRequest(request *Request) {
	request.isCanceled.Store(true)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.recordCancellationLocked()
	if request.queueIndex >= 0 {
		n.queue.remove(request)
		return
	}
	batch := request.batch
	if batch == nil {
		return
	}
	n.detachRequestLocked(request)
	if batch.waiterCount == 0 {
		batch.cancelTimer = time.AfterFunc(drainTimeout, func() { n.cancelBatch(batch) })
	}
	n.startBatchLocked()
}

// failQueueLocked completes every queued request with err, marked as unsent.
func (n *Node) failQueueLocked(err error) {
	for _, request := range n.queue {
		request.queueIndex = -1
		request.result.Err = unsentError{err}
	}
	notifyWaiters(n.queue, getMonotonicTime())
	n.queue = nil
}

func notifyWaiters(requests []*Request, now time.Duration) {
	for _, request := range requests {
		request.result.Duration = now - request.startedAt
		close(request.done)
	}
}
