package codec

import (
	"bytes"

	"github.com/weibo/weibo/internal/validate"
)

// counterWidth is the number of digits of each counter in a cached message. Scripts
// overwrite a counter in place, at an offset that is a multiple of it.
const counterWidth = 10

// nameLengthBits is the size of the name's length within the varint that holds two lengths.
const nameLengthBits = 16

// A Message is what a page shows of a message.
//
// Its cached form is the three counters; then as varints the author's ID, the ID minus the
// time, the origin's ID, and the lengths of the metadata and of the author's name in one; then
// that name, the metadata and the content. An edited message is not cached. If OriginAuthorID is
// known, a 0 and that ID precede the author's ID.
type Message struct {
	ID, Time, AuthorID, OriginID         int64
	OriginAuthorID                       int64 // 0 if unknown; it lets a reader check for a block while it reads the origin
	EditTime                             int64 // 0 if it has not been edited
	AuthorName, Content, Metadata        string
	LikeCount, CommentCount, RepostCount int
}

// IsPlainRepost reports whether m reposts another message and adds nothing. An origin precedes
// its repost unless m is corrupt or has no ID yet, so following the origins of stored messages terminates.
func (m *Message) IsPlainRepost() bool {
	return m.OriginID != 0 && (m.ID == 0 || m.OriginID < m.ID) && m.Metadata == "" && validate.IsBlank(m.Content)
}

// EncodeCacheHeader returns the cached form of a new message, without its content.
func (m *Message) EncodeCacheHeader() string {
	header := bytes.Repeat([]byte{'0'}, 3*counterWidth)
	if m.OriginAuthorID != 0 {
		header = appendInts(header, 0, m.OriginAuthorID)
	}
	header = appendInts(header, m.AuthorID, m.ID-m.Time, m.OriginID, int64(len(m.Metadata)<<nameLengthBits|len(m.AuthorName)))
	return string(header) + m.AuthorName + m.Metadata
}

// DecodeCache sets m from the cached form of message id. If cached is empty or
// corrupt, it reports false and leaves m unchanged.
func (m *Message) DecodeCache(id int64, cached []byte) bool {
	if len(cached) < 3*counterWidth {
		return false
	}
	var counters [3]int
	for i := range counters {
		counter, ok := parseDecimal(cached[i*counterWidth:][:counterWidth])
		if !ok {
			return false
		}
		counters[i] = int(counter)
	}
	d := decoder{data: cached[3*counterWidth:]}
	authorID, originAuthorID := d.readInt(), int64(0)
	if authorID == 0 {
		originAuthorID, authorID = d.readInt(), d.readInt()
	}
	offset, originID, lengths := d.readInt(), d.readInt(), d.readInt()
	nameEnd := lengths & (1<<nameLengthBits - 1)
	metadataEnd := nameEnd + lengths>>nameLengthBits
	if d.hasFailed || authorID <= 0 || originID < 0 || lengths < 0 || metadataEnd > int64(len(d.getRemaining())) {
		return false
	}
	text := string(d.getRemaining())
	*m = Message{
		ID: id, Time: id - offset, AuthorID: authorID, OriginID: originID, OriginAuthorID: originAuthorID,
		AuthorName: text[:nameEnd], Metadata: text[nameEnd:metadataEnd], Content: text[metadataEnd:],
		LikeCount: counters[0], CommentCount: counters[1], RepostCount: counters[2],
	}
	return true
}
