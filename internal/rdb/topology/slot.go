package topology

import (
	"slices"
	"strings"

	"github.com/weibo/weibo/internal/rdb/pipeline"
)

// SlotCount is the number of hash slots in a Redis cluster.
const SlotCount = 16384

// crcTable is the table of CRC-16/XMODEM, with which Redis Cluster hashes keys.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
		table[i] = crc
	}
	return table
}()

// getSlot hashes the first {tag} of key, or all of key if that is absent or empty.
func getSlot(key string) uint16 {
	_, afterBrace, _ := strings.Cut(key, "{")
	tag, _, isClosed := strings.Cut(afterBrace, "}")
	if isClosed && tag != "" {
		key = tag
	}
	var crc uint16
	for i := range len(key) {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^key[i]]
	}
	return crc % SlotCount
}

type slotRange struct {
	firstSlot, lastSlot int64
	primaryAddress      string
}

// A SlotMap routes keys to primaries.
type SlotMap struct {
	Primaries []*pipeline.Node

	ranges []slotRange
	// ownerIndexes are indexes in Primaries. An unassigned slot has 0, and that node reports the error.
	ownerIndexes [SlotCount]uint16
}

func newSlotMap(ranges []slotRange, getNode func(address string) *pipeline.Node) *SlotMap {
	slotMap := &SlotMap{ranges: ranges}
	for _, assigned := range ranges {
		primary := getNode(assigned.primaryAddress)
		if !slices.Contains(slotMap.Primaries, primary) {
			slotMap.Primaries = append(slotMap.Primaries, primary)
		}
		ownerIndex := uint16(slices.Index(slotMap.Primaries, primary))
		for slot := max(assigned.firstSlot, 0); slot <= min(assigned.lastSlot, SlotCount-1); slot++ {
			slotMap.ownerIndexes[slot] = ownerIndex
		}
	}
	for _, primary := range slotMap.Primaries {
		primary.SetShardCount(len(slotMap.Primaries))
	}
	return slotMap
}

// GetOwner returns the primary that owns the slot of key.
func (m *SlotMap) GetOwner(key string) *pipeline.Node {
	if len(m.Primaries) == 1 {
		return m.Primaries[0]
	}
	return m.Primaries[m.ownerIndexes[getSlot(key)]]
}
