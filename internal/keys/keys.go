package keys

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
)

// A Prefix is the start of every key of one client.
type Prefix string

// appendPrefix appends the part of a key that precedes the ID.
func (p Prefix) appendPrefix(key []byte, t Template) []byte {
	if t == Outbox {
		key = append(append(key, p...), outboxInfix...)
	}
	return append(append(key, p...), t.beforeID...)
}

// appendSuffix appends id and the part of a key that follows it.
func (t Template) appendSuffix(key []byte, id int64) []byte {
	return append(strconv.AppendInt(key, id, 10), t.afterID...)
}

// Key returns the key that t gives to id.
func (p Prefix) Key(t Template, id int64) string {
	var buffer [128]byte
	return string(t.appendSuffix(p.appendPrefix(buffer[:0], t), id))
}

// Keys returns the key of each ID. The keys share one allocation.
func (p Prefix) Keys(t Template, ids []int64) []string {
	const generatedIDLength = 16
	var buffer [128]byte
	prefix := p.appendPrefix(buffer[:0], t)
	var all strings.Builder
	all.Grow((len(prefix) + generatedIDLength + len(t.afterID)) * len(ids))
	keys := make([]string, len(ids))
	for i, id := range ids {
		start := all.Len()
		all.Write(t.appendSuffix(prefix, id))
		keys[i] = all.String()[start:]
	}
	return keys
}

// Parse returns the template and the ID of key, or zero values if key has no ID.
func (p Prefix) Parse(key string) (Template, int64) {
	name := strings.TrimPrefix(strings.TrimPrefix(key, string(p)+outboxInfix), string(p))
	start := strings.IndexAny(name, "123456789")
	if start < 0 {
		return Template{}, 0
	}
	afterID := strings.TrimLeft(name[start:], "0123456789")
	id, err := strconv.ParseInt(strings.TrimSuffix(name[start:], afterID), 10, 64)
	if err != nil {
		return Template{}, 0
	}
	return Template{name[:start], afterID}, id
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// Pattern returns the SCAN pattern that matches every key under p.
func (p Prefix) Pattern() string { return globEscaper.Replace(string(p)) + "::*" }

// LegacyRequest returns the key in which earlier releases stored an author's request ID, for a day.
func (p Prefix) LegacyRequest(authorID int64, kind Template, requestID string) string {
	digest := sha256.Sum256([]byte(requestID))
	return p.Key(newUserTemplate("::request::"+kind.String()+"::"+hex.EncodeToString(digest[:16])), authorID)
}

// HashTopic returns the ID of a topic, which is positive: 63 bits of the SHA-256 of its canonical name.
func HashTopic(canonicalName string) int64 {
	digest := sha256.Sum256([]byte(canonicalName))
	return max(int64(binary.BigEndian.Uint64(digest[:])>>1), 1)
}

// Identities returns the key of the hash from user ID to name and email. It shares
// a slot with [Prefix.Emails] and [Prefix.Names].
func (p Prefix) Identities() string { return string(p) + "::{accounts}::identities" }

// AccountUpdates returns the key of the hash from user ID to an update that is committed, and not yet
// in the account's own hash. It is in the same slot.
func (p Prefix) AccountUpdates() string { return string(p) + "::{accounts}::updates" }

// Emails returns the key of the hash from canonical email to user ID.
func (p Prefix) Emails() string { return string(p) + "::{accounts}::emails" }

// Names returns the key of the hash from canonical name to user ID.
func (p Prefix) Names() string { return string(p) + "::{accounts}::names" }

// IDGenerator returns the key that holds the last ID of kind: [User], [Message] or [Comment].
func (p Prefix) IDGenerator(kind Template) string { return string(p) + "::clock::" + kind.String() }

// Journal returns the key of one partition of the journal called name.
func (p Prefix) Journal(name string, partition int) string {
	if partition > 0 {
		name += "::" + strconv.Itoa(partition)
	}
	return string(p) + "::journal::" + name
}

// EventStream returns the key of the stream of one partition of the event log.
func (p Prefix) EventStream(partition int) string {
	return string(p) + "::events::{" + strconv.Itoa(partition) + "}"
}

// EventState returns the key of the hash that describes that stream.
func (p Prefix) EventState(partition int) string { return p.EventStream(partition) + "::state" }

// PullLog returns the key of the sorted set of the newest posts by pull-mode authors.
func (p Prefix) PullLog() string { return string(p) + "::pull_log" }

// UniqueSet returns the key of the program's set called name.
func (p Prefix) UniqueSet(name string) string { return string(p) + "::set::" + name }
