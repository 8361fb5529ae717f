package redistest

import (
	"net"

	"github.com/stretchr/testify/assert"
)

// A Move is a slot migration in progress. It sends the same commands as redis-cli.
type Move struct {
	db             *DB
	slot           int
	source, target *Node
	migratedCount  int
}

func (m *Move) doCommand(n *Node, command string, args ...any) any {
	reply, err := m.db.doOnNode(n, command, args...)
	assert.NoError(m.db.t, err)
	return reply
}

func (m *Move) setSlot(node *Node, state string, other *Node) {
	m.doCommand(node, "CLUSTER", "SETSLOT", m.slot, state, other.id)
}

// migrateKey migrates one key, and reports whether the source had any.
func (m *Move) migrateKey() bool {
	keys, _ := m.doCommand(m.source, "CLUSTER", "GETKEYSINSLOT", m.slot, 1).([]any)
	if len(keys) == 0 {
		return false
	}
	host, port, _ := net.SplitHostPort(m.target.Addr)
	m.migratedCount++
	return m.doCommand(m.source, "MIGRATE", host, port, keys[0], 0, 10_000) != nil
}

// StartMove marks slot as migrating, and migrates its first key.
func (db *DB) StartMove(slot int, source, target *Node) *Move {
	m := &Move{db: db, slot: slot, source: source, target: target}
	m.setSlot(target, "IMPORTING", source)
	m.setSlot(source, "MIGRATING", target)
	m.migrateKey()
	return m
}

// StartMoves calls [DB.StartMove] for every slot that has keys and is not on target.
func (db *DB) StartMoves(target *Node) (moves []*Move) {
	assert.NoError(db.t, db.waitForConvergence())
	owners := map[int]int{}
	for i, keys := range db.KeysByNode("*") {
		for _, key := range keys {
			owners[db.Int("CLUSTER", "KEYSLOT", key)] = i
		}
	}
	for slot, i := range owners {
		if db.Nodes[i] != target {
			moves = append(moves, db.StartMove(slot, db.Nodes[i], target))
		}
	}
	return moves
}

// FinishMoves migrates the remaining keys one at a time, and then assigns each slot
// its new owner. It returns the total number of keys migrated.
func FinishMoves(moves ...*Move) (migratedCount int) {
	for _, m := range moves {
		for hasKeys := true; hasKeys; {
			hasKeys = m.migrateKey()
		}
	}
	for _, m := range moves {
		m.setSlot(m.target, "NODE", m.target)
		m.setSlot(m.source, "NODE", m.target)
		migratedCount += m.migratedCount
	}
	return migratedCount
}
