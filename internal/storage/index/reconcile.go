package index

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
)

// A ReconcileResult says what [Store.ReconcileEntries] did.
type ReconcileResult struct {
	FixedCount int
	Rejected   []Entry        // that their index's Add rejected, such as a comment on a deleted message
	Status     journal.Status // of the first check that stopped
}

// ReconcileEntries adds or removes each entry in its secondary index to match the primary
// data. It re-reads both after every write, so concurrent calls converge. It succeeds when
// Redis is at maxmemory. It runs checks with each read, so their status follows all its changes.
//
// It removes an entry whose record is missing, so for a relation that accepts callers' IDs
// the caller must know, from a journal entry or a tombstone, that the record was deleted.
func (s *Store) ReconcileEntries(ctx context.Context, entries []Entry, checks ...command.Command) (ReconcileResult, error) {
	var result ReconcileResult
	for isFirstRead := true; isFirstRead || len(entries) > 0; isFirstRead = false {
		reads := slices.Grow(slices.Clip(checks), 2*len(entries))
		for _, e := range entries {
			reads = append(reads, e.NewPrimaryCommand(s.Prefix), e.NewSecondaryCommand(s.Prefix))
		}
		replies, err := s.Client.Exec(ctx, reads...)
		if err != nil {
			return result, err
		}
		result.Status = journal.GetFirstStatus(replies.Slice(0, len(checks)))
		missing, extra := findMismatches(entries, replies.Slice(len(checks), len(reads)))
		entries = nil
		if isFirstRead {
			// An addition between the primary read and the secondary read makes an entry appear
			// extra. A second read confirms it, because a wrong removal would lose its score.
			entries, extra = extra, nil
		}
		var commands []command.Command
		for _, e := range missing {
			commands = append(commands, e.Relation.Secondary.Add(s.Prefix, e).AllowOOM())
		}
		for _, e := range extra {
			commands = append(commands, e.Relation.Secondary.Remove(s.Prefix, e))
		}
		replies, err = s.Client.Exec(ctx, commands...)
		if err != nil {
			return result, err
		}
		for i, e := range append(missing, extra...) {
			if replies.At(i).Bool() {
				result.FixedCount++
				entries = append(entries, e)
			} else if journal.GetStatus(replies.At(i)) != journal.StatusOK {
				result.Rejected = append(result.Rejected, e)
			}
		}
	}
	return result, nil
}

// findMismatches returns the entries that only the primary data has, and those that only the
// secondary index has. replies has those two reads for each entry.
func findMismatches(entries []Entry, replies command.Reply) (missing, extra []Entry) {
	for i, e := range entries {
		inPrimary, inSecondary := IsPresent(replies.At(2*i)), IsPresent(replies.At(2*i+1))
		if inPrimary && !inSecondary && e.Score != RemoveOnly {
			missing = append(missing, e)
		} else if inSecondary && !inPrimary {
			extra = append(extra, e)
		}
	}
	return missing, extra
}
