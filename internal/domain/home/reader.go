package home

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/merge"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

// maxCachedAttempts is how often one page reads refs from the inbox. A page that needs more
// is among deleted, unfollowed or hidden items, which the source timelines do not have.
const maxCachedAttempts = 2

// A Reader is the state of one call's reading of a home feed.
type Reader struct {
	Client   *rdb.Client
	Batch    *rdb.Batch
	Prefix   keys.Prefix
	Fanout   *fanout.Service
	ViewerID int64

	// InboxIsCurrent is true if the stored inbox is known to include all posts by pull-mode
	// authors that this scroll needs, other than logPosts. It starts as the cursor's flag.
	InboxIsCurrent bool

	inbox            codec.Inbox
	pullLog          fanout.LogSegment // as of the first round trip, or nil if that did not read it
	logPosts         []codec.ItemRef   // those of inbox.Posts that are from the pull log, and not in the stored inbox
	isSnapshotDirty  bool
	hasCustomEntries bool // the custom timeline has items after the cursor
	attemptCount     int
	authorIDs        []int64        // the viewer and all followed users, sorted, once read
	isFollowed       map[int64]bool // for each author whose check has been queued
}

// CanSkipOtherSources reports whether the pages of this scroll that follow position need only the inbox.
func (r *Reader) CanSkipOtherSources(position codec.ItemRef) bool {
	isUnread := func(post codec.ItemRef) bool { return codec.CompareNewestFirst(post, position) > 0 }
	return r.InboxIsCurrent && !r.hasCustomEntries && !slices.ContainsFunc(r.logPosts, isUnread)
}

// AddRefs adds to m the candidates and the sources of the home feed.
func (r *Reader) AddRefs(ctx context.Context, m *merge.Merge) error {
	r.attemptCount++
	if r.attemptCount > maxCachedAttempts {
		return r.mergeSourceTimelines(ctx, m)
	}
	if !r.InboxIsCurrent || r.hasCustomEntries { // Broadcast writes custom timelines, and no inbox
		m.AddSource(keys.CustomTimeline, r.ViewerID, 0)
	}
	if r.attemptCount == 1 {
		if err := r.loadInbox(ctx, m); err != nil {
			return err
		}
	}
	isCovered := r.addInboxRefs(m)
	if !isCovered && r.attemptCount == 1 && !r.inbox.Snapshot.IsFull() && m.Limit <= backfillLength {
		if err := r.backfillInbox(ctx, backfillLength); err != nil {
			return err
		}
		isCovered = r.addInboxRefs(m)
	}
	if r.isSnapshotDirty {
		r.queueSave()
	}
	if isCovered {
		return nil
	}
	return r.mergeSourceTimelines(ctx, m)
}

// loadInbox reads the inbox in the first round trip of m, and updates or builds its snapshot.
func (r *Reader) loadInbox(ctx context.Context, m *merge.Merge) (err error) {
	var list command.Reply
	r.Batch.QueueReply(command.New("LRANGE", r.Prefix.Key(keys.Inbox, r.ViewerID), "0", "-1"), &list)
	if !r.InboxIsCurrent && r.Fanout.HasCachedLog() { // a service without pull-mode authors never reads the log
		r.Fanout.QueueLogRead(r.Batch, &r.pullLog)
	}
	if err := m.ReadSources(ctx); err != nil {
		return err
	}
	r.hasCustomEntries = len(m.Refs) > 0
	if inbox, ok := fanout.ParseInbox(list); ok {
		r.inbox = inbox
		return r.compactInbox(ctx)
	}
	if r.inbox, err = r.Fanout.CreateInbox(ctx, r.ViewerID); err != nil {
		return err
	}
	if err := r.loadAuthorIDs(ctx); err != nil {
		return err
	}
	// A backfill reads the outbox of every author, so a longer snapshot postpones it for those who follow many.
	return r.backfillInbox(ctx, min(max(len(r.authorIDs), codec.InitialSnapshotLength), backfillLength))
}

// addInboxRefs adds the inbox's refs to m, and reports whether they cover its result.
func (r *Reader) addInboxRefs(m *merge.Merge) bool {
	// A snapshot ends among recent items only if the feed has gained more of them than a cursor can
	// list. A refresh may then repeat items, so the timelines are not read only to list more.
	m.RecentTime = max(m.RecentTime, r.inbox.Snapshot.End.Time+1)
	m.AddInbox(&r.inbox)
	m.Prune()
	return m.IsCompleteAt(r.inbox.Snapshot.End)
}

// loadAuthorIDs sets authorIDs, unless this call already has.
func (r *Reader) loadAuthorIDs(ctx context.Context) error {
	if r.authorIDs != nil {
		return nil
	}
	followedIDs, err := rdb.ReadSetIDs[int64](ctx, r.Client, r.Prefix.Key(keys.Following, r.ViewerID))
	if err != nil {
		return err
	}
	viewerIndex, _ := slices.BinarySearch(followedIDs, r.ViewerID)
	r.authorIDs = slices.Insert(followedIDs, viewerIndex, r.ViewerID)
	return nil
}

// mergeSourceTimelines adds to m the personal timelines of the viewer and of all followed users.
func (r *Reader) mergeSourceTimelines(ctx context.Context, m *merge.Merge) error {
	if err := r.loadAuthorIDs(ctx); err != nil {
		return err
	}
	m.ReserveAuthors(len(r.authorIDs))
	r.Batch.QueueStrings(r.Prefix.Keys(keys.Outbox, r.authorIDs), func(i int, outbox command.Reply) error {
		m.AddAuthor(r.authorIDs[i], outbox.Bytes())
		return nil
	})
	return m.ReadSources(ctx)
}
