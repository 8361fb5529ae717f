package merge

import (
	"slices"
	"sync"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/storage/codec"
)

// A refBuffer holds the candidates of a typical merge, which would be a page's largest allocation.
type refBuffer [384]codec.ItemRef

var refBuffers = sync.Pool{New: func() any { return new(refBuffer) }}

// A Merge collects the first Limit refs after a position.
type Merge struct {
	Batch         *rdb.Batch
	Prefix        keys.Prefix
	HiddenUserIDs map[int64]bool // authors whose items are skipped, where the author is known

	After   codec.ItemRef
	Limit   int
	MinTime int64 // the oldest time that can still be part of the result

	// RecentTime extends the result past Limit with the refs from that time on, up to
	// codec.MaxSeenIDs in all. A first page needs them for its refresh window.
	RecentTime int64

	Refs            []codec.ItemRef        // the candidates so far; sorted after Prune
	PullModeAuthors []codec.PullModeAuthor // those among the authors that were added

	buffer   *refBuffer
	sources  []source
	outboxes outboxHeap
}

// New returns a merge of up to limit refs that follow the position after, and are not older than minTime.
func New(batch *rdb.Batch, prefix keys.Prefix, after codec.ItemRef, minTime int64, limit int) *Merge {
	return &Merge{Batch: batch, Prefix: prefix, After: after, MinTime: minTime, Limit: limit, RecentTime: codec.MaxTime}
}

// Reserve allocates capacity for refCount more candidates.
func (m *Merge) Reserve(refCount int) {
	if m.Refs == nil && refCount > 0 && refCount <= len(refBuffer{}) {
		m.buffer = refBuffers.Get().(*refBuffer)
		m.Refs = m.buffer[:0]
	}
	m.Refs = slices.Grow(m.Refs, refCount)
}

// Release makes the memory of Refs available to other merges. The caller must not use Refs afterwards.
func (m *Merge) Release() {
	if m.buffer != nil {
		refBuffers.Put(m.buffer)
	}
	m.buffer, m.Refs = nil, nil
}

func (m *Merge) isCandidate(ref codec.ItemRef) bool {
	return codec.CompareNewestFirst(ref, m.After) > 0 && !m.HiddenUserIDs[ref.AuthorID]
}

// AddCandidate adds ref if it follows the position. It reports false if ref is older than
// MinTime, so that a caller who adds refs in order can stop.
func (m *Merge) AddCandidate(ref codec.ItemRef) bool {
	if ref.Time < m.MinTime {
		return false
	}
	if m.isCandidate(ref) {
		m.Refs = append(m.Refs, ref)
		if len(m.Refs) > 2*max(m.Limit, codec.MaxSeenIDs) {
			m.trim()
		}
	}
	return true
}

// IsFull reports whether refCount refs, the oldest of which has oldestTime, are a complete result.
func (m *Merge) IsFull(refCount int, oldestTime int64) bool {
	return refCount >= m.Limit && (oldestTime < m.RecentTime || refCount >= codec.MaxSeenIDs)
}

// GetEnd returns the position of the last ref if there are Limit of them, or else the zero position.
func (m *Merge) GetEnd() codec.ItemRef {
	if len(m.Refs) < m.Limit {
		return codec.ItemRef{}
	}
	return m.Refs[len(m.Refs)-1]
}

// Prune merges the outboxes, sorts and truncates Refs, and drops the sources that can no longer contribute.
func (m *Merge) Prune() {
	m.mergeOutboxes()
	m.trim()
	m.sources = slices.DeleteFunc(m.sources, func(s source) bool { return m.IsCompleteAt(s.position) })
}

// trim sorts Refs, removes those that are not needed, and raises MinTime.
func (m *Merge) trim() {
	m.sortRefs()
	if len(m.Refs) < m.Limit {
		return
	}
	refCount := m.Limit
	for refCount < min(len(m.Refs), codec.MaxSeenIDs) && m.Refs[refCount].Time >= m.RecentTime {
		refCount++
	}
	m.Refs = m.Refs[:refCount]
	if oldestTime := m.Refs[refCount-1].Time; m.IsFull(refCount, oldestTime) {
		m.MinTime = max(m.MinTime, oldestTime)
	} else {
		m.MinTime = max(m.MinTime, m.RecentTime)
	}
}

// sortRefs sorts Refs, and keeps only the newest ref of each ID.
func (m *Merge) sortRefs() {
	if hasDescendingIDs(m.Refs) {
		return
	}
	slices.SortStableFunc(m.Refs, codec.CompareNewestFirst)
	m.Refs = slices.CompactFunc(m.Refs, func(a, b codec.ItemRef) bool { return a.ID == b.ID })
	if hasDescendingIDs(m.Refs) {
		return
	}
	// Callers supplied the times, and may have given two to one message.
	isSeen := make(map[int64]bool, len(m.Refs))
	m.Refs = slices.DeleteFunc(m.Refs, func(ref codec.ItemRef) bool {
		isDuplicate := isSeen[ref.ID]
		isSeen[ref.ID] = true
		return isDuplicate
	})
}

// hasDescendingIDs reports whether refs is sorted with strictly descending IDs, and so has no duplicates.
func hasDescendingIDs(refs []codec.ItemRef) bool {
	for i := 1; i < len(refs); i++ {
		if refs[i].ID >= refs[i-1].ID || codec.CompareNewestFirst(refs[i-1], refs[i]) > 0 {
			return false
		}
	}
	return true
}
