package topology

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/dial"
	"github.com/weibo/weibo/internal/rdb/pipeline"
)

// A clusterNode is one line of the reply to CLUSTER NODES.
type clusterNode struct {
	id, host, epoch string
	// slots has entries such as "7" and "9-12". A node's own line also lists its
	// migrations, as "[7->-target_id]" and "[7-<-source_id]".
	slots []string
}

// readClusterNodes returns source's own line, and all the lines.
func readClusterNodes(ctx context.Context, source *pipeline.Node) (self clusterNode, all []clusterNode, err error) {
	reply, err := source.ExecDirect(ctx, command.New("CLUSTER", "NODES"))
	if err != nil {
		return self, nil, fmt.Errorf("CLUSTER NODES on node %s: %w", source.Address(), err)
	}
	for line := range strings.Lines(reply.Text()) {
		// The fields are ID, ip:port@bus_port, flags, primary, ping, pong, epoch, link state and slots.
		fields := strings.Fields(line)
		if len(fields) < 8 {
			continue
		}
		endpoint, _, _ := strings.Cut(fields[1], "@")
		host, _ := splitEndpoint(endpoint)
		node := clusterNode{id: fields[0], host: host, epoch: fields[6], slots: fields[8:]}
		all = append(all, node)
		if strings.Contains(fields[2], "myself") {
			self = node
		}
	}
	return self, all, nil
}

func (n clusterNode) countOwnedSlots() (slotCount int) {
	for _, entry := range n.slots {
		var firstSlot, lastSlot int
		if parsedCount, _ := fmt.Sscanf(entry, "%d-%d", &firstSlot, &lastSlot); parsedCount > 0 {
			slotCount += max(lastSlot, firstSlot) - firstSlot + 1
		}
	}
	return slotCount
}

// findMigrationTargetHost returns the IP address of the node to which source is migrating
// slot, or unknownHost. CLUSTER SLOTS would omit a target that owns no slot yet.
func findMigrationTargetHost(ctx context.Context, source *pipeline.Node, slot uint16) string {
	self, all, _ := readClusterNodes(ctx, source) // on failure the command is sent to source again
	for _, node := range all {
		if slices.Contains(self.slots, fmt.Sprintf("[%d->-%s]", slot, node.id)) {
			return node.host
		}
	}
	return unknownHost
}

// A Snapshot is the primaries at one time.
type Snapshot struct {
	Primaries     []*pipeline.Node
	SlotOwnership string // on a cluster, each primary's own report of its epoch and slots
	IsMigrating   bool   // a slot is migrating, or the primaries do not own every slot exactly once
}

// TakeSnapshot refreshes the topology and, on a cluster, queries every primary.
func (t *Topology) TakeSnapshot(ctx context.Context) (Snapshot, error) {
	if t.usesSentinel() {
		t.RefreshSentinelPrimary(ctx)
		return Snapshot{Primaries: t.GetSlotMap().Primaries}, nil
	}
	if err := t.Discover(ctx, dial.DefaultTimeout); err != nil {
		return Snapshot{}, err
	}
	snapshot := Snapshot{Primaries: t.GetSlotMap().Primaries}
	ownedSlotCount := 0
	for _, primary := range snapshot.Primaries {
		self, _, err := readClusterNodes(ctx, primary)
		if err != nil {
			return Snapshot{}, err
		}
		snapshot.SlotOwnership += self.epoch + ": " + strings.Join(self.slots, " ") + "\n"
		ownedSlotCount += self.countOwnedSlots()
	}
	snapshot.IsMigrating = ownedSlotCount != SlotCount || strings.Contains(snapshot.SlotOwnership, "[")
	return snapshot, nil
}
