package topology

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weibo/weibo/internal/rdb/dial"
	"github.com/weibo/weibo/internal/rdb/pipeline"
)

// unusedNodeTTL is how long a node outside the slot map stays open after its last
// use. A node that imports its first slot receives commands before it is in the map.
const unusedNodeTTL = 30 * time.Second

// A Topology holds the nodes of a cluster or of a Sentinel deployment.
type Topology struct {
	dialer *dial.Dialer
	ctx    context.Context // canceled by Close
	cancel context.CancelFunc

	slotMap      atomic.Pointer[SlotMap]
	discoveredAt atomic.Pointer[time.Time] // the end of the last discovery, successful or not

	mu              sync.Mutex
	nodes           map[string]*trackedNode // by address
	memberAddresses []string                // the cluster's nodes other than the seeds
	memberIDs       []string                // all of the cluster's nodes
	isMemberSeed    map[string]bool         // the seeds that have led to this cluster
	sentinelIndex   int                     // the seed to query first
	latestRefresh   *Refresh
}

type trackedNode struct {
	node       *pipeline.Node
	lastUsedAt time.Time
}

// A slotAssignment is one source's report of the topology.
type slotAssignment struct {
	sourceAddress   string
	ranges          []slotRange
	memberAddresses []string // a cluster's primaries and replicas
	memberIDs       []string
}

// New returns a topology that has no slot map until [Topology.Discover] succeeds.
func New(dialer *dial.Dialer) *Topology {
	topology := &Topology{dialer: dialer, nodes: map[string]*trackedNode{}, isMemberSeed: map[string]bool{}}
	topology.ctx, topology.cancel = context.WithCancel(context.Background())
	topology.slotMap.Store(new(SlotMap))
	topology.discoveredAt.Store(new(time.Time))
	return topology
}

// Close stops discovery and closes every node.
func (t *Topology) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel()
	for _, tracked := range t.nodes {
		tracked.node.Close()
	}
}

// GetSlotMap returns the current slot map.
func (t *Topology) GetSlotMap() *SlotMap { return t.slotMap.Load() }

func (t *Topology) usesSentinel() bool { return t.dialer.PrimaryName() != "" }

// getNode returns the node at address, which it creates on first use.
func (t *Topology) getNode(address string) *pipeline.Node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.getNodeLocked(address)
}

func (t *Topology) getNodeLocked(address string) *pipeline.Node {
	tracked := t.nodes[address]
	if tracked == nil {
		tracked = &trackedNode{node: t.dialer.NewNode(address)}
		t.nodes[address] = tracked
		if t.ctx.Err() != nil {
			tracked.node.Close()
		}
	}
	tracked.lastUsedAt = time.Now()
	return tracked.node
}

// applyAssignment makes assignment the slot map, and closes the nodes that are no longer needed.
func (t *Topology) applyAssignment(assignment slotAssignment) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seeds := t.dialer.Seeds()
	t.sentinelIndex = max(slices.Index(seeds, assignment.sourceAddress), 0)
	t.memberIDs = assignment.memberIDs
	t.memberAddresses = slices.DeleteFunc(assignment.memberAddresses, func(address string) bool { return slices.Contains(seeds, address) })

	previous := t.GetSlotMap()
	if !slices.Equal(previous.ranges, assignment.ranges) {
		t.slotMap.Store(newSlotMap(assignment.ranges, t.getNodeLocked))
	}
	for address, tracked := range t.nodes {
		isPrimary := slices.Contains(t.GetSlotMap().Primaries, tracked.node)
		wasPrimary := slices.Contains(previous.Primaries, tracked.node)
		if !isPrimary && (wasPrimary || time.Since(tracked.lastUsedAt) > unusedNodeTTL) {
			tracked.node.Close()
			delete(t.nodes, address)
		}
	}
}
