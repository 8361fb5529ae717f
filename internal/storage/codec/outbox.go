package codec

import (
	"bytes"
	"strconv"
)

// OutboxSize is the most entries in an outbox.
const OutboxSize = 8

// An Outbox caches the newest entries of a personal timeline in one string, so that
// one MGET reads those of all followed authors. The scripts that change the
// timeline write it:
//
//	<1 for a pull-mode author, else 0> <version> <id> <time> <id> <time> ...
//
// A time that equals its ID is empty. The version increases by 1 when the newest
// entry is added, and by [OutboxSize] for any other, which the outbox may not include.
type Outbox struct {
	IsPullMode bool
	version    int64
	entries    []byte // not yet read
}

func cutField(text []byte) (field, rest []byte) {
	field, rest, _ = bytes.Cut(text, []byte{' '})
	return field, rest
}

// ParseOutbox reads an outbox's header. It reports false if text is empty or corrupt.
func ParseOutbox(text []byte) (outbox Outbox, ok bool) {
	mode, rest := cutField(text)
	version, entries := cutField(rest)
	outbox = Outbox{IsPullMode: string(mode) == "1", entries: entries}
	outbox.version, ok = parseDecimal(version)
	return outbox, ok
}

// ReadEntry removes and returns the newest entry. It reports false at the end, and
// at a corrupt entry, which it does not remove.
func (o *Outbox) ReadEntry() (id, time int64, ok bool) {
	idText, rest := cutField(o.entries)
	timeText, rest := cutField(rest)
	if len(idText) == 0 {
		return 0, 0, false
	}
	id, ok = parseDecimal(idText)
	time = id
	if len(timeText) > 0 {
		score, err := strconv.ParseFloat(string(timeText), 64) // some servers print exponent form
		time, ok = int64(score), ok && err == nil && score >= 0 && score <= MaxTime
	}
	if ok {
		o.entries = rest
	}
	return id, time, ok
}

// HasUnreadBytes reports whether an entry, valid or corrupt, remains.
func (o Outbox) HasUnreadBytes() bool { return len(o.entries) > 0 }

const fingerprintIDBits = 7

// GetFingerprint returns a number that changes when an entry is added. The low bits of
// the newest ID distinguish two outboxes that have one version because of a failover.
func (o Outbox) GetFingerprint() int64 {
	newestID, _, _ := o.ReadEntry()
	return o.version<<fingerprintIDBits | newestID&(1<<fingerprintIDBits-1)
}

// HasAllEntriesSince reports whether o includes every entry that was added after it had fingerprint.
func (o Outbox) HasAllEntriesSince(fingerprint int64) bool {
	addedCount := o.version - fingerprint>>fingerprintIDBits
	return addedCount >= 0 && addedCount < OutboxSize
}
