package merge

import (
	"container/heap"
	"slices"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/codec"
)

// An outboxReader is the merge's position in one outbox.
type outboxReader struct {
	outbox     codec.Outbox
	current    codec.ItemRef // the newest entry that is not yet a candidate
	readCount  int
	isInRun    bool // current has the time of the previous entry, or of the merge's position
	isComplete bool // the merge needs nothing older from the timeline
}

// An outboxHeap has the reader with the newest entry first. Its length never changes.
type outboxHeap []outboxReader

func (h outboxHeap) Len() int           { return len(h) }
func (h outboxHeap) Less(i, j int) bool { return h[i].current.Time > h[j].current.Time }
func (h outboxHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (outboxHeap) Push(any)             {}
func (outboxHeap) Pop() any             { return nil }

// AddAuthor adds an author's personal timeline, given their stored outbox. An author who has
// no outbox has no timeline.
func (m *Merge) AddAuthor(authorID int64, storedOutbox []byte) {
	outbox, ok := codec.ParseOutbox(storedOutbox)
	if ok {
		m.AddOutbox(authorID, outbox, false)
	} else if storedOutbox != nil {
		m.AddSource(keys.PersonalTimeline, authorID, authorID)
	}
	if ok && outbox.IsPullMode {
		m.PullModeAuthors = append(m.PullModeAuthors, codec.PullModeAuthor{ID: authorID, Fingerprint: outbox.GetFingerprint()})
	}
}

// ReserveAuthors allocates capacity for the outboxes of authorCount more authors.
func (m *Merge) ReserveAuthors(authorCount int) { m.outboxes = slices.Grow(m.outboxes, authorCount) }

// AddOutbox adds the entries of outbox and, unless isComplete, the rest of the author's timeline.
func (m *Merge) AddOutbox(authorID int64, outbox codec.Outbox, isComplete bool) {
	reader := outboxReader{outbox: outbox, current: codec.ItemRef{Time: m.After.Time, ID: m.After.ID, AuthorID: authorID}, isComplete: isComplete}
	if !m.HiddenUserIDs[authorID] && m.advanceReader(&reader) {
		m.outboxes = append(m.outboxes, reader)
	}
}

// advanceReader moves r to its next entry that can be part of the result, and reports whether there
// is one. At the end of the outbox, it adds the timeline as a source if that may have more.
func (m *Merge) advanceReader(r *outboxReader) bool {
	for {
		id, time, ok := r.outbox.ReadEntry()
		if !ok {
			break
		}
		r.readCount++
		if time <= m.After.Time {
			r.isInRun = time == r.current.Time
			r.current.ID, r.current.Time = id, time
			return time >= m.MinTime
		}
	}
	if !r.isComplete && r.readCount == codec.OutboxSize || r.outbox.HasUnreadBytes() {
		authorID := r.current.AuthorID
		timeline := source{template: keys.PersonalTimeline, ownerID: authorID, authorID: authorID, position: m.After, isInRun: r.isInRun}
		timeline.advanceTo(r.current)
		m.sources = append(m.sources, timeline)
	}
	return false
}

// mergeOutboxes adds entries newest first, so it parses few more than the result needs.
func (m *Merge) mergeOutboxes() {
	if len(m.outboxes) == 0 {
		return
	}
	m.Reserve(min(m.Limit, codec.OutboxSize*len(m.outboxes)) + 1)
	heap.Init(&m.outboxes)
	for addedCount := 1; m.AddCandidate(m.outboxes[0].current); addedCount++ {
		if addedCount%m.Limit == 0 {
			m.trim()
		}
		if !m.advanceReader(&m.outboxes[0]) {
			m.outboxes[0].current.Time = -1
		}
		heap.Fix(&m.outboxes, 0)
	}
	m.outboxes = nil
}
