package home

import (
	"cmp"
	"context"
	"slices"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/merge"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

const (
	backfillLength  = 256 // the refs that a reader who scrolls past the snapshot adds to it
	maxPendingPosts = 24  // a reader who finds more post events compacts the inbox
)

func containsSorted(sortedIDs []int64, id int64) bool {
	_, isFound := slices.BinarySearch(sortedIDs, id)
	return isFound
}

// backfillInbox extends the snapshot with up to refCount older refs. For a new inbox, that builds it.
func (r *Reader) backfillInbox(ctx context.Context, refCount int) error {
	snapshot := &r.inbox.Snapshot
	older := merge.New(r.Batch, r.Prefix, snapshot.End, 0, refCount)
	defer older.Release()
	if err := r.mergeSourceTimelines(ctx, older); err != nil {
		return err
	}
	if err := older.ReadUntilFull(ctx); err != nil {
		return err
	}
	end := older.GetEnd()
	if snapshot.End == codec.MaxPosition { // the viewer's own posts are always delivered
		snapshot.SetAuthors(slices.DeleteFunc(older.PullModeAuthors, func(author codec.PullModeAuthor) bool { return author.ID == r.ViewerID }))
	}
	all := merge.New(r.Batch, r.Prefix, codec.MaxPosition, 0, snapshot.RefCount+len(r.inbox.Posts)+refCount)
	defer all.Release()
	all.Reserve(len(r.inbox.Posts) + snapshot.RefCount + len(older.Refs))
	for _, post := range slices.Backward(r.inbox.Posts) {
		if post.Time >= end.Time && containsSorted(r.authorIDs, post.AuthorID) {
			all.Refs = append(all.Refs, post)
		}
	}
	all.Refs = append(slices.AppendSeq(all.Refs, snapshot.DecodeRefs()), older.Refs...)
	all.Prune()
	r.replaceRefs(all.Refs, end)
	return nil
}

// compactInbox merges the events into the snapshot if an author has been invalidated, if there are
// many posts, or if the inbox may lack a post by a pull-mode author.
func (r *Reader) compactInbox(ctx context.Context) error {
	inbox := &r.inbox
	isDue := len(inbox.InvalidatedAuthorIDs) > 0 || len(inbox.Posts) > maxPendingPosts
	slices.Sort(inbox.InvalidatedAuthorIDs)
	invalidatedIDs := slices.Compact(inbox.InvalidatedAuthorIDs)
	mustCheckOutboxes := !r.InboxIsCurrent && inbox.Snapshot.HasAuthors()
	r.InboxIsCurrent = true
	if mustCheckOutboxes {
		isCovered, isPositionDue := r.applyPullLog(invalidatedIDs)
		mustCheckOutboxes, isDue = !isCovered, isDue || isPositionDue
	}
	if !isDue && !mustCheckOutboxes {
		return nil
	}
	m := merge.New(r.Batch, r.Prefix, codec.MaxPosition, inbox.Snapshot.End.Time, max(inbox.Snapshot.RefCount, codec.InitialSnapshotLength))
	defer m.Release()
	r.queueInvalidatedAuthors(m, invalidatedIDs)
	var authors []codec.PullModeAuthor
	mayChangeAuthors := mustCheckOutboxes || len(invalidatedIDs) > 0
	if mayChangeAuthors {
		authors = slices.DeleteFunc(inbox.Snapshot.DecodeAuthors(), func(author codec.PullModeAuthor) bool { return containsSorted(invalidatedIDs, author.ID) })
	}
	if mustCheckOutboxes {
		r.queuePullModeAuthors(m, authors, func() { isDue = true })
	}
	if err := r.Batch.ExecPending(ctx); err != nil || !isDue {
		return err
	}
	m.Reserve(len(inbox.Posts) + inbox.Snapshot.RefCount + len(invalidatedIDs)*codec.OutboxSize)
	for _, post := range slices.Backward(inbox.Posts) {
		if r.IsVisible(post) {
			m.AddCandidate(post)
		}
	}
	for ref := range inbox.Snapshot.DecodeRefs() {
		if !containsSorted(invalidatedIDs, ref.AuthorID) || r.isFollowed[ref.AuthorID] {
			m.Refs = append(m.Refs, ref)
		}
	}
	if err := m.ReadUntilFull(ctx); err != nil {
		return err
	}
	if mayChangeAuthors {
		inbox.Snapshot.SetAuthors(append(authors, m.PullModeAuthors...))
	}
	r.replaceRefs(m.Refs, codec.GetFirstPosition(inbox.Snapshot.End, m.GetEnd()))
	return nil
}

// queueInvalidatedAuthors checks whether the viewer follows the author of each event, and adds to m
// the timelines of the invalidated authors who are followed.
func (r *Reader) queueInvalidatedAuthors(m *merge.Merge, invalidatedIDs []int64) {
	authorIDs := append(make([]int64, 0, len(invalidatedIDs)+len(r.inbox.Posts)), invalidatedIDs...)
	for _, post := range r.inbox.Posts {
		if post.NeedsFollowCheck {
			authorIDs = append(authorIDs, post.AuthorID)
		}
	}
	r.queueAuthorChecks(authorIDs)
	r.Batch.QueueStrings(r.Prefix.Keys(keys.Outbox, invalidatedIDs), func(i int, outbox command.Reply) error {
		if r.isFollowed[invalidatedIDs[i]] {
			m.AddAuthor(invalidatedIDs[i], outbox.Bytes())
		}
		return nil
	})
}

// replaceRefs sets the refs of the snapshot, which then includes all events and all entries of pullLog.
func (r *Reader) replaceRefs(refs []codec.ItemRef, end codec.ItemRef) {
	snapshot := &r.inbox.Snapshot
	snapshot.SetRefs(refs, end)
	snapshot.LogPosition = cmp.Or(r.pullLog.GetLastPosition(), snapshot.LogPosition)
	r.inbox.Posts, r.inbox.InvalidatedAuthorIDs, r.logPosts = nil, nil, nil
	r.isSnapshotDirty = true
}

// queueSave saves the snapshot in the next round trip. Later pages can rely on it only if that succeeds.
func (r *Reader) queueSave() {
	r.isSnapshotDirty, r.InboxIsCurrent = false, false
	if r.inbox.ElementCount > 0 && !r.inbox.Snapshot.IsOversized() {
		r.Batch.QueueBool(fanout.NewSaveCommand(r.Prefix.Key(keys.Inbox, r.ViewerID), &r.inbox), &r.InboxIsCurrent)
	}
}
