package journal

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// An Intent identifies a write, with enough detail to recover it.
type Intent interface {
	// Encode returns the stored form, which the Decode of the intent's kind reverses.
	Encode() StoredIntent

	// InvolvesUser reports whether the write is by or to a user.
	InvolvesUser(userID int64) bool
}

// A StoredIntent is the numbers in a journal entry. Only Encode and Decode use it.
type StoredIntent []int64

// minStoredLength is the length to which Decode's argument is padded with zeros. An entry
// omits the fifth number if it is 0, and an entry of an earlier format may have only three.
const minStoredLength = 5

// A Kind is a type of write. Each has its own journal.
type Kind struct {
	Name           string // in the journal's keys
	PartitionCount int    // over 1 to spread a frequent write over the shards of a cluster

	// Decode returns an intent, given its stored form and when its entry was last
	// renewed, in Unix microseconds. That is 0 if a recovery has expired the entry.
	Decode func(stored StoredIntent, renewedAt int64) Intent

	// IsErasure marks the kind that removes all of a user's data. Its entries are shared: they have
	// no token, so any attempt that completes removes them. Calls of every kind recover them.
	IsErasure bool

	// IsRarelyJournaled makes writes that skip the journal scan it every writeScanInterval, because
	// on a standalone server the journaled writes of this kind are too rare to trigger recovery.
	IsRarelyJournaled bool
}

// formatEntry returns "<numbers>:<token>". The random token makes an entry private to
// one writer. A shared entry has none, so any attempt that completes removes it.
func formatEntry(intent Intent, isShared bool) string {
	numbers := padIntent(intent.Encode())
	if len(numbers) == minStoredLength && numbers[minStoredLength-1] == 0 {
		numbers = numbers[:minStoredLength-1]
	}
	entry := make([]byte, 0, 96)
	for _, number := range numbers {
		entry = append(strconv.AppendInt(entry, number, 10), ' ')
	}
	entry[len(entry)-1] = ':'
	if !isShared {
		entry = strconv.AppendUint(entry, rand.Uint64(), 36)
	}
	return string(entry)
}

// parseEntry reports false unless entry starts with at least three numbers. Absent ones are 0.
func parseEntry(entry string) (stored StoredIntent, ok bool) {
	numbers, _, _ := strings.Cut(entry, ":")
	for text := range strings.FieldsSeq(numbers) {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, false
		}
		stored = append(stored, number)
	}
	return padIntent(stored), len(stored) >= 3
}

func padIntent(stored StoredIntent) StoredIntent {
	return append(stored, make(StoredIntent, max(minStoredLength-len(stored), 0))...)
}
