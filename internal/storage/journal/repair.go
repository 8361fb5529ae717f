package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/eventlog"
)

// A storedEntry is a journal entry as it was read.
type storedEntry struct {
	partitionKey, text string
	renewedAtMillis    int64
}

// A Filter selects the intents to recover.
type Filter func(Intent) bool

func selectAll(Intent) bool { return true }

// Repair recovers every write in every journal, expired or not, and returns their number.
func (j *Journal) Repair(ctx context.Context) (recoveredCount int, err error) {
	return j.RecoverMatching(ctx, Scope{}, selectAll)
}

// RecoverMatching recovers the writes that filter selects, expired or not, in the journals of
// kinds, or of all kinds if none is given. It continues after an error that may concern only
// one entry, such as a corrupt record, and returns the first error.
func (j *Journal) RecoverMatching(ctx context.Context, scope Scope, filter Filter, kinds ...*Kind) (recoveredCount int, firstErr error) {
	for _, r := range j.registrations {
		if len(kinds) > 0 && !slices.Contains(kinds, r.kind) {
			continue
		}
		entries, err := j.readEntries(ctx, r.kind)
		for i := 0; i < len(entries) && !rdb.IsTransportError(err); i++ {
			firstErr = cmp.Or(firstErr, err)
			var isRecovered bool
			isRecovered, err = j.recoverEntry(ctx, scope, r, entries[i], filter)
			if isRecovered {
				recoveredCount++
			}
		}
		if rdb.IsTransportError(err) {
			return recoveredCount, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return recoveredCount, firstErr
}

// readEntries reads all partitions of a journal. It scans them, because a lease renewal
// changes ranks and scores, so a range read could miss an entry that is present throughout.
func (j *Journal) readEntries(ctx context.Context, kind *Kind) ([]storedEntry, error) {
	partitionKeys := j.getPartitionKeys(kind)
	sizes := make([]int, len(partitionKeys))
	batch := j.client.NewBatch()
	for i, key := range partitionKeys {
		batch.QueueInt(command.New("ZCARD", key), &sizes[i])
	}
	if err := batch.Flush(ctx); err != nil {
		return nil, err
	}
	entries := map[string]storedEntry{}
	for i, key := range partitionKeys {
		if sizes[i] == 0 {
			continue
		}
		err := j.client.ScanCollection(ctx, "ZSCAN", key, func(pairs command.Reply) error {
			for index := 0; index < pairs.Len(); index += 2 {
				entry := newStoredEntry(key, pairs, index)
				entries[key+entry.text] = entry
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b storedEntry) int { return cmp.Compare(a.text, b.text) }), nil
}

// newStoredEntry reads the entry at index in a reply of WITHSCORES.
func newStoredEntry(partitionKey string, pairs command.Reply, index int) storedEntry {
	score, _ := pairs.At(index + 1).ParseScore() // an invalid score counts as 0, which has expired
	return storedEntry{partitionKey: partitionKey, text: pairs.At(index).Text(), renewedAtMillis: score}
}

// recoverEntry runs the handler for entry under a lease of its own, and reports whether it completed.
func (j *Journal) recoverEntry(ctx context.Context, scope Scope, r *registration, entry storedEntry, filter Filter) (bool, error) {
	stored, ok := parseEntry(entry.text)
	if !ok { // the library did not write it
		_, err := j.client.ExecOne(ctx, command.New("ZREM", entry.partitionKey, entry.text))
		return false, err
	}
	intent := r.kind.Decode(stored, entry.renewedAtMillis*1000)
	if !filter(intent) {
		return false, nil
	}
	isShared := scope.IsWithinErasure || r.kind.IsErasure
	ownEntry := formatEntry(intent, isShared)
	claim, err := j.client.ExecOne(ctx, claimEntry.Call(entry.partitionKey, entry.text, ownEntry, leaseMillis).AllowOOM())
	if err != nil || GetStatus(claim) == StatusMissing {
		return false, err
	}
	err = j.runWithLease(ctx, lease{entry.partitionKey, []string{ownEntry}, isShared}, func(events []eventlog.Event) (err error) {
		events[0], err = r.handler(ctx, scope, intent)
		return err
	})
	if errors.Is(err, ErrBudgetExhausted) {
		// Expire the entry, so that the next call continues. If this fails, as it does at maxmemory, the lease expires.
		_, _ = j.client.ExecOne(ctx, command.New("ZADD", entry.partitionKey, "XX", "0", ownEntry))
	}
	return err == nil, err
}
