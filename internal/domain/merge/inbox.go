package merge

import (
	"slices"
	"sort"

	"github.com/weibo/weibo/internal/storage/codec"
)

// AddInbox adds the posts of inbox, and decodes only as much of its snapshot as the result can use.
func (m *Merge) AddInbox(inbox *codec.Inbox) {
	m.Reserve(len(inbox.Posts) + min(m.Limit, inbox.Snapshot.RefCount))
	for _, post := range slices.Backward(inbox.Posts) {
		m.AddCandidate(post)
	}
	m.trim()
	// A candidate that is not newer than the snapshot may be in it too, so it is not counted.
	snapshotTime := inbox.Snapshot.GetNewestTime()
	refCount := sort.Search(len(m.Refs), func(i int) bool { return m.Refs[i].Time <= snapshotTime })
	previousTime := int64(codec.MaxTime)
	for ref := range inbox.Snapshot.DecodeRefs() {
		// A snapshot of format 2 has equal times in numeric order of ID, so they are added together.
		if ref.Time < m.MinTime || ref.Time < previousTime && m.IsFull(refCount, previousTime) {
			return
		}
		previousTime = ref.Time
		if m.isCandidate(ref) {
			m.Refs = append(m.Refs, ref)
			refCount++
		}
	}
}
