package erase

import (
	"cmp"

	"github.com/weibo/weibo/internal/storage/journal"
)

// An entry that an earlier release wrote has no cutoff, and gets the time of its last renewal.
var erasures = &journal.Kind{Name: "erase", PartitionCount: 1, IsErasure: true, Decode: func(stored journal.StoredIntent, renewedAt int64) journal.Intent {
	in := intent{userID: stored[0], operation: operation(stored[1])}
	if in.operation == opErase {
		in.cutoff = cutoff{time: cmp.Or(stored[2], renewedAt), messageID: cmp.Or(stored[3], renewedAt), commentID: cmp.Or(stored[4], renewedAt)}
	}
	return in
}}

// An operation is a kind of erasure. The values are stored.
type operation int64

const (
	opErase        operation = iota
	opLegacyDelete           // by an earlier release, which deleted the account last and wrote no tombstone
	opDelete                 // its tombstone stops all writes, so it needs no stored cutoff
)

type intent struct {
	userID    int64
	operation operation
	cutoff    cutoff
}

func (in intent) Encode() journal.StoredIntent {
	return journal.StoredIntent{in.userID, int64(in.operation), in.cutoff.time, in.cutoff.messageID, in.cutoff.commentID}
}

func (in intent) InvolvesUser(userID int64) bool { return in.userID == userID }
