package codec

import "math/rand/v2"

// A LogPosition identifies an entry of the pull log. The zero value identifies none.
type LogPosition struct {
	Score int64 // increases with each entry
	Token int64 // random; it distinguishes two entries that have one score because of a failover
}

// A LogEntry is a post by a pull-mode author. It is stored as its score in decimal, a
// space, and then the token and the post as varints.
type LogEntry struct {
	Position LogPosition
	Post     ItemRef
}

// EncodeLogPayload returns the part of a new entry that follows the score and the space.
func EncodeLogPayload(post ItemRef) string {
	return string(appendRef(appendInts(nil, rand.Int64()), post, refOrigin))
}

// ParseLogEntry decodes a member of the pull log. It reports false if member is corrupt.
func ParseLogEntry(member []byte) (LogEntry, bool) {
	scoreText, payload := cutField(member)
	score, ok := parseDecimal(scoreText)
	d := decoder{data: payload}
	position := LogPosition{Score: score, Token: d.readInt()}
	entry := LogEntry{Position: position, Post: d.readRef(refOrigin)}
	return entry, ok && score > 0 && !d.hasFailed
}
