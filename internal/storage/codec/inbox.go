package codec

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"
)

// The first byte of each element of an inbox.
const (
	versionTokenTag = 't'
	snapshotTag     = 'l'
	format2Tag      = 'b' // a snapshot without a log position or the ID of its end
	postTag         = 'p'
	invalidationTag = 'n'
)

const (
	// InitialSnapshotLength is the least number of refs that a new snapshot is built for.
	InitialSnapshotLength = MaxSeenIDs + 32

	maxSnapshotBytes   = 8000
	snapshotHeaderSize = 1 + crc32.Size
)

// An Inbox caches the newest items of one home feed. It is a Redis list of a random
// version token, a snapshot that a reader wrote, and the events that writers have
// appended since. An event is a new post, or an invalidation of an author who was
// followed, unfollowed or switched to pull mode.
type Inbox struct {
	VersionToken string // changes whenever the snapshot is replaced
	ElementCount int    // the length of the list; 0 if Redis could not store it
	Snapshot     Snapshot

	Posts                []ItemRef // in order of arrival
	InvalidatedAuthorIDs []int64
}

// A Snapshot is a home feed's newest refs at one time, and its pull-mode authors.
// It is stored as a CRC-32 and varints: LogPosition, the ID and the time of End, RefCount, the size
// of the authors in bytes, the authors, and the refs.
type Snapshot struct {
	End      ItemRef // no item up to this position is missing; the zero position follows every item
	RefCount int

	// LogPosition is the entry of the pull log up to which the snapshot includes the
	// posts of its pull-mode authors. It is zero if that is unknown.
	LogPosition LogPosition

	authors, refs []byte // delta-encoded
}

// A PullModeAuthor is a followed author whose posts are not appended to inboxes. The
// snapshot includes their posts up to when their outbox had Fingerprint.
type PullModeAuthor struct{ ID, Fingerprint int64 }

// NewVersionToken returns a random version token.
func NewVersionToken() string {
	return string(binary.BigEndian.AppendUint64([]byte{versionTokenTag}, rand.Uint64()))
}

// EncodeInvalidation returns the event that makes a reader re-read an author.
func EncodeInvalidation(authorID int64) string {
	return string(strconv.AppendInt([]byte{invalidationTag}, authorID, 10))
}

// EncodePost returns the event for a new post.
func EncodePost(post ItemRef) string { return string(appendRef([]byte{postTag}, post, refOrigin)) }

// SetAuthors sorts authors, and replaces the pull-mode authors of s with them.
func (s *Snapshot) SetAuthors(authors []PullModeAuthor) {
	slices.SortFunc(authors, func(a, b PullModeAuthor) int { return cmp.Compare(a.ID, b.ID) })
	s.authors = make([]byte, 0, 8*len(authors))
	var previousID int64
	for _, author := range authors {
		s.authors = appendInts(s.authors, author.ID-previousID, author.Fingerprint)
		previousID = author.ID
	}
}

// SetRefs replaces the refs of s with as many of refs as fit beside its authors. refs must be
// sorted, and include every item up to the position end.
func (s *Snapshot) SetRefs(refs []ItemRef, end ItemRef) {
	s.RefCount = 0
	s.refs = make([]byte, 0, min(13*len(refs), maxSnapshotBytes))
	previous := refOrigin
	for _, ref := range refs {
		if s.IsFull() && s.RefCount >= InitialSnapshotLength {
			end = GetFirstPosition(end, previous)
			break
		}
		s.refs = appendRef(s.refs, ref, previous)
		s.RefCount++
		previous = ref
	}
	s.End = ItemRef{Time: end.Time, ID: end.ID}
}

// IsFull reports whether s has no capacity for more refs.
func (s *Snapshot) IsFull() bool { return len(s.authors)+len(s.refs) > maxSnapshotBytes-64 }

// IsOversized reports whether s is too large to store, as with about 1,000 pull-mode authors.
func (s *Snapshot) IsOversized() bool { return len(s.authors)+len(s.refs) > maxSnapshotBytes }

// HasAuthors reports whether s lists any pull-mode author.
func (s *Snapshot) HasAuthors() bool { return len(s.authors) > 0 }

// Encode returns the list element that stores s.
func (s *Snapshot) Encode() string {
	encoded := make([]byte, snapshotHeaderSize, 64+len(s.authors)+len(s.refs))
	encoded[0] = snapshotTag
	encoded = appendInts(encoded, s.LogPosition.Score, s.LogPosition.Token, s.End.ID, s.End.Time, int64(s.RefCount), int64(len(s.authors)))
	encoded = append(append(encoded, s.authors...), s.refs...)
	binary.BigEndian.PutUint32(encoded[1:], crc32.ChecksumIEEE(encoded[snapshotHeaderSize:]))
	return string(encoded)
}

// DecodeAuthors returns the pull-mode authors in ascending order of ID.
func (s *Snapshot) DecodeAuthors() []PullModeAuthor {
	authors := make([]PullModeAuthor, 0, len(s.authors)/3)
	var id int64
	for d := (decoder{data: s.authors}); d.hasMore(); {
		id += d.readInt()
		authors = append(authors, PullModeAuthor{ID: id, Fingerprint: d.readInt()})
	}
	return authors
}

// AppendAuthorIDs appends the IDs of the pull-mode authors to ids, in ascending order.
func (s *Snapshot) AppendAuthorIDs(ids []int64) []int64 {
	// Every first page calls this, so it skips the fingerprints without decoding them.
	var id int64
	for i := 0; i < len(s.authors); i++ {
		for shift := 0; i < len(s.authors); shift += 7 {
			part := s.authors[i]
			id += int64(part&0x7f) << shift
			i++
			if part < 0x80 {
				break
			}
		}
		for i < len(s.authors) && s.authors[i] >= 0x80 {
			i++
		}
		ids = append(ids, id)
	}
	return ids
}

// GetNewestTime returns the time of the first ref, or -1 if there is none.
func (s *Snapshot) GetNewestTime() int64 {
	for ref := range s.DecodeRefs() {
		return ref.Time
	}
	return -1
}

// DecodeRefs yields the refs, newest first. It decodes only as many as the caller reads.
func (s *Snapshot) DecodeRefs() iter.Seq[ItemRef] {
	return func(yield func(ItemRef) bool) {
		ref := refOrigin
		for d := (decoder{data: s.refs}); d.hasMore(); {
			ref = d.readRef(ref)
			if d.hasFailed || !yield(ref) {
				return
			}
		}
	}
}

func parseSnapshot(element []byte) (Snapshot, bool) {
	if len(element) < snapshotHeaderSize || element[0] != snapshotTag && element[0] != format2Tag ||
		binary.BigEndian.Uint32(element[1:]) != crc32.ChecksumIEEE(element[snapshotHeaderSize:]) {
		return Snapshot{}, false
	}
	d := decoder{data: element[snapshotHeaderSize:]}
	var s Snapshot
	if element[0] == snapshotTag {
		s.LogPosition = LogPosition{Score: d.readInt(), Token: d.readInt()}
		s.End.ID = d.readInt()
	}
	s.End.Time = min(d.readInt(), MaxTime)
	refCount, authorsSize := d.readInt(), d.readInt()
	if d.hasFailed || min(s.End.Time, refCount, authorsSize) < 0 || refCount > maxSnapshotBytes || authorsSize > int64(len(d.getRemaining())) {
		return Snapshot{}, false
	}
	s.RefCount, s.authors, s.refs = int(refCount), d.getRemaining()[:authorsSize], d.getRemaining()[authorsSize:]
	return s, true
}

// ParseInbox decodes a list of elementCount elements. It reports false if the list
// has no snapshot or is corrupt.
func ParseInbox(elementCount int, getElement func(i int) []byte) (Inbox, bool) {
	if elementCount < 2 {
		return Inbox{}, false
	}
	snapshot, ok := parseSnapshot(getElement(1))
	inbox := Inbox{VersionToken: string(getElement(0)), ElementCount: elementCount, Snapshot: snapshot, Posts: make([]ItemRef, 0, elementCount-2)}
	for i := 2; i < elementCount && ok; i++ {
		ok = inbox.addEvent(getElement(i))
	}
	return inbox, ok
}

func (in *Inbox) addEvent(element []byte) (ok bool) {
	switch {
	case len(element) > 0 && element[0] == postTag:
		d := decoder{data: element[1:]}
		post := d.readRef(refOrigin)
		post.NeedsFollowCheck = true // its writer may have read the fans just before an unfollow
		in.Posts = append(in.Posts, post)
		return !d.hasFailed
	case len(element) > 0 && element[0] == invalidationTag:
		authorID, ok := parseDecimal(element[1:])
		in.InvalidatedAuthorIDs = append(in.InvalidatedAuthorIDs, authorID)
		return ok
	}
	return false
}
