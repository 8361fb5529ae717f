package codec

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
)

// MaxTime is greater than every stored time and score.
const MaxTime = 1 << 53

// An ItemRef identifies an item of a list, and its position. Lists are sorted by
// descending Time, and then as Redis sorts equal scores: by the descending decimal
// text of ID. For IDs of one length, such as generated IDs, that is numeric order.
type ItemRef struct {
	Time     int64 // the item's score; in a list of users or comments, the time of insertion
	ID       int64
	AuthorID int64 // 0 if unknown

	// NeedsFollowCheck marks an item of a home feed whose author the viewer may
	// have unfollowed. It is not stored.
	NeedsFollowCheck bool
}

// MaxPosition precedes every item. A position with the ID 0 follows all items that have its time.
var MaxPosition = ItemRef{Time: MaxTime}

// CompareNewestFirst returns a negative number if a precedes b in a list.
func CompareNewestFirst(a, b ItemRef) int {
	if a.Time != b.Time {
		return cmp.Compare(b.Time, a.Time)
	}
	return compareAsText(b.ID, a.ID)
}

// GetFirstPosition returns whichever of a and b is first in a list.
func GetFirstPosition(a, b ItemRef) ItemRef {
	return slices.MinFunc([]ItemRef{a, b}, CompareNewestFirst)
}

func compareAsText(a, b int64) int {
	if min(a, b) >= 1e15 && max(a, b) < 1e16 { // 16 digits, as every generated ID has
		return cmp.Compare(a, b)
	}
	var aText, bText [20]byte
	return bytes.Compare(strconv.AppendInt(aText[:0], a, 10), strconv.AppendInt(bText[:0], b, 10))
}

// refOrigin is what the first ref of a sequence is encoded against.
var refOrigin = ItemRef{Time: MaxTime, ID: MaxTime}

// appendRef encodes ref as its difference from previous. The offset between an ID
// and its time rarely changes, so it usually takes one byte.
func appendRef(encoded []byte, ref, previous ItemRef) []byte {
	return appendInts(encoded, previous.Time-ref.Time, (ref.ID-ref.Time)^(previous.ID-previous.Time), ref.AuthorID)
}

func (d *decoder) readRef(previous ItemRef) ItemRef {
	time := previous.Time - d.readInt()
	offset := d.readInt() ^ (previous.ID - previous.Time)
	return ItemRef{Time: time, ID: time + offset, AuthorID: d.readInt()}
}
