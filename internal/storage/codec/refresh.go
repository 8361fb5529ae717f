package codec

import (
	"encoding/binary"
	"slices"
)

const (
	// LateArrivalWindow is how long after its time a message may still be committed,
	// in microseconds. It covers a post that takes ten seconds or that recovery
	// completes, and small differences between the shards' clocks.
	LateArrivalWindow = 15_000_000

	// MaxSeenIDs is how many recent refs a first page reads for its refresh window.
	MaxSeenIDs = 128

	maxSeenBytes = 640

	// maxClockSkew is how far a time may be ahead of the server's clock, in microseconds. A
	// later one came from a clock that has since been corrected, or from a caller.
	maxClockSkew = 1_000_000
)

// A RefreshWindow selects the items that were added after a first page was read. A
// message can be committed after one with a later time, so a minimum time is not
// enough: the window also lists the recent IDs that the page's list already had.
type RefreshWindow struct {
	IsRefresh bool    // if false, every item is selected
	MinTime   int64   // an older item is not new
	MaxSeenID int64   // an item with this ID or a lower one is not new
	SeenIDs   []int64 // higher IDs that are not new, in ascending order
}

// RemoveSeen removes from refs the items whose IDs are not new.
func (w *RefreshWindow) RemoveSeen(refs []ItemRef) []ItemRef {
	if !w.IsRefresh {
		return refs
	}
	return slices.DeleteFunc(refs, func(ref ItemRef) bool {
		_, isSeen := slices.BinarySearch(w.SeenIDs, ref.ID)
		return isSeen || ref.ID <= w.MaxSeenID
	})
}

// Advance returns the window for the next refresh. refs is the start of the list at the server
// time now. The window selects every item within [LateArrivalWindow] that it does not list, so
// an item that is not in refs or does not fit in a cursor repeats until it is older than that.
func (w *RefreshWindow) Advance(refs []ItemRef, now int64) RefreshWindow {
	next := RefreshWindow{IsRefresh: true, MinTime: max(now-LateArrivalWindow, 0)}
	if w.MinTime < now+maxClockSkew {
		next.MinTime = max(next.MinTime, w.MinTime)
	}
	// Unlisted items with future times would repeat until then. They precede the correction of
	// the clock, so every later ID is higher than theirs.
	if len(refs) >= MaxSeenIDs && refs[MaxSeenIDs-1].Time >= now+maxClockSkew {
		next.MaxSeenID = refs[MaxSeenIDs-1].ID
	}
	refs = refs[:min(len(refs), maxSeenBytes)] // an ID takes at least one byte
	next.SeenIDs = make([]int64, 0, len(refs))
	for _, ref := range slices.Backward(refs) {
		if ref.Time >= next.MinTime && ref.ID > next.MaxSeenID {
			next.SeenIDs = append(next.SeenIDs, ref.ID)
		}
	}
	slices.Sort(next.SeenIDs)
	next.truncateSeenIDs()
	return next
}

// truncateSeenIDs removes the lowest of SeenIDs until they fit in a cursor.
func (w *RefreshWindow) truncateSeenIDs() {
	buffer := make([]byte, 0, 2*maxSeenBytes)
	for {
		excessBytes := len(w.appendSeenIDs(buffer)) - maxSeenBytes
		if excessBytes <= 0 {
			return
		}
		w.SeenIDs = w.SeenIDs[excessBytes/binary.MaxVarintLen64+1:]
	}
}

// appendSeenIDs encodes each of SeenIDs as its difference from the previous one.
func (w *RefreshWindow) appendSeenIDs(encoded []byte) []byte {
	previousID := w.MaxSeenID
	for _, id := range w.SeenIDs {
		encoded = appendInts(encoded, id-previousID)
		previousID = id
	}
	return encoded
}
