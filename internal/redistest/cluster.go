package redistest

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"
)

func (d *Deployment) formCluster() error {
	const slotCount = 16384
	owner := d.Owner
	if owner == nil {
		owner = func(slot int) int { return slot * d.Shards / slotCount }
	}
	for i, n := range d.Nodes {
		args := redis.Args{"ADDSLOTS"}
		for slot := range slotCount {
			if owner(slot) == i {
				args = append(args, slot)
			}
		}
		_, slotsErr := n.Do("CLUSTER", args...)
		_, epochErr := n.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		id, idErr := redis.String(n.Do("CLUSTER", "MYID"))
		if err := errors.Join(slotsErr, epochErr, idErr); err != nil {
			return err
		}
		n.id = id
	}
	return d.joinNodes()
}

// joinNodes sends CLUSTER MEET for every pair of nodes, and waits until all accept commands.
func (d *Deployment) joinNodes() error {
	for i, n := range d.Nodes {
		for _, other := range d.Nodes[:i] {
			host, port, _ := net.SplitHostPort(other.Addr)
			if _, err := n.Do("CLUSTER", "MEET", host, port); err != nil {
				return err
			}
		}
	}
	return d.waitForAllNodes("the cluster to form", func(n *Node) bool {
		return n.Info("cluster_state", "CLUSTER", "INFO") == "ok" && !strings.Contains(n.getClusterNodes(), "handshake") &&
			n.Info("cluster_known_nodes", "CLUSTER", "INFO") == strconv.Itoa(len(d.Nodes))
	})
}

func (d *Deployment) waitForAllNodes(description string, isReady func(*Node) bool) error {
	return WaitUntil(description, func() bool { return !slices.ContainsFunc(d.Nodes, func(n *Node) bool { return !isReady(n) }) })
}

// waitForConvergence waits until all nodes have the same slot map, and no gossip
// about an older map is in flight. A Valkey node that is importing a slot takes ownership
// when it receives gossip, however stale, in which the source does not claim the slot. The
// source then deletes the keys that it has not yet migrated.
func (d *Deployment) waitForConvergence() error {
	err := d.waitForAllNodes("the slot maps to agree", func(n *Node) bool { return n.getSlotMap() == d.Nodes[0].getSlotMap() })
	for _, n := range d.Nodes {
		err = errors.Join(err, d.drainClusterBus(n))
	}
	return err
}

// drainClusterBus returns when receiver has processed all gossip that the other nodes had
// sent to it. A published message uses the same TCP connection, so it arrives after that gossip.
func (d *Deployment) drainClusterBus(receiver *Node) error {
	conn, err := receiver.Dial()
	if err != nil {
		return err
	}
	_, err = conn.Do("SUBSCRIBE", receiver.id)
	for _, sender := range d.Nodes {
		if err == nil {
			_, err = sender.Do("PUBLISH", receiver.id, "")
		}
		if err == nil {
			_, err = redis.ReceiveWithTimeout(conn, waitTimeout)
		}
	}
	return errors.Join(err, conn.Close())
}

func (n *Node) getSlotMap() string {
	ranges, _ := redis.Values(n.Do("CLUSTER", "SLOTS"))
	lines := make([]string, len(ranges))
	for i := range ranges {
		lines[i] = fmt.Sprint(ranges[i])
	}
	slices.Sort(lines)
	return fmt.Sprint(lines)
}

// getClusterNodes returns the reply to CLUSTER NODES, or "" if the command fails.
func (n *Node) getClusterNodes() string {
	text, _ := redis.String(n.Do("CLUSTER", "NODES"))
	return text
}

// AddReplica starts a replica of a cluster's primary, and waits until it is
// synchronized and known to every node.
func (d *Deployment) AddReplica(primary *Node) (*Node, error) {
	replica, err := d.addNode()
	if err == nil {
		err = d.joinNodes()
	}
	if err == nil {
		_, err = replica.Do("CLUSTER", "REPLICATE", primary.id)
	}
	if err == nil {
		err = d.joinNodes() // propagates the new role faster than gossip
	}
	if err != nil {
		return nil, err
	}
	return replica, d.waitForAllNodes("the replica", func(n *Node) bool {
		return strings.Contains(n.getClusterNodes(), "slave "+primary.id) && replica.Info("master_link_status", "INFO") == "up"
	})
}
