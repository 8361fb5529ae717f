package home

import (
	"slices"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/merge"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

// A reader saves a new log position after more posts by followed authors than maxPendingLogPosts,
// or more entries by any authors than maxPendingLogEntries.
const (
	maxPendingLogPosts   = 64
	maxPendingLogEntries = fanout.MaxCachedLogLength / 4
)

// applyPullLog adds to the inbox the logged posts by the snapshot's pull-mode authors, except
// invalidatedIDs. It reports whether the log reaches back to the snapshot, and whether the snapshot
// is due for a new log position.
func (r *Reader) applyPullLog(invalidatedIDs []int64) (isCovered, isDue bool) {
	entries, isCovered := r.pullLog.GetEntriesAfter(r.inbox.Snapshot.LogPosition)
	if !isCovered {
		return false, len(r.pullLog) > 0
	}
	if len(entries) == 0 {
		return true, false
	}
	var buffer [512]int64 // keeps the IDs off the heap
	authorIDs, eventCount := r.inbox.Snapshot.AppendAuthorIDs(buffer[:0]), len(r.inbox.Posts)
	r.inbox.Posts = slices.Grow(r.inbox.Posts, min(len(entries), maxPendingLogPosts))
	for _, entry := range entries {
		if containsSorted(authorIDs, entry.Post.AuthorID) && !containsSorted(invalidatedIDs, entry.Post.AuthorID) {
			r.inbox.Posts = append(r.inbox.Posts, entry.Post)
		}
	}
	r.logPosts = r.inbox.Posts[eventCount:]
	return true, len(r.logPosts) > maxPendingLogPosts || len(entries) > maxPendingLogEntries
}

// queuePullModeAuthors adds to m the outbox of each author whose fingerprint has changed, updates that
// fingerprint in authors, and calls onChange.
func (r *Reader) queuePullModeAuthors(m *merge.Merge, authors []codec.PullModeAuthor, onChange func()) {
	if r.pullLog == nil { // this read is not ordered before those of the outboxes, so only later calls use it
		r.Fanout.QueueLogRead(r.Batch, new(fanout.LogSegment))
	}
	authorIDs := make([]int64, len(authors))
	for i, author := range authors {
		authorIDs[i] = author.ID
	}
	r.Batch.QueueStrings(r.Prefix.Keys(keys.Outbox, authorIDs), func(i int, stored command.Reply) error {
		outbox, _ := codec.ParseOutbox(stored.Bytes())
		if fingerprint := outbox.GetFingerprint(); fingerprint != authors[i].Fingerprint {
			m.AddOutbox(authors[i].ID, outbox, outbox.HasAllEntriesSince(authors[i].Fingerprint))
			authors[i].Fingerprint = fingerprint
			onChange()
		}
		return nil
	})
}
