package feed

import (
	"cmp"
	"context"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// An Entry is a message that is ready to display. A plain repost stands for its
// origin, so its counts, Liked and Reposted are those of its Original.
type Entry struct {
	weibo.MessageInfo
	AuthorName string `json:"author_name"` // "" for an author with no account
	Likes      int    `json:"likes"`
	Comments   int    `json:"comments"`
	Reposts    int    `json:"reposts"`  // plain ones and quotes alike
	Liked      bool   `json:"liked"`    // by the viewer
	Reposted   bool   `json:"reposted"` // the viewer has a plain repost of it

	Metadata string    `json:"metadata"`  // see [WithMetadata]
	EditedAt time.Time `json:"edited_at"` // of the last edit; zero if never edited

	// Original is the message that Origin stands for, one level deep, and is never a
	// plain repost. A plain repost always has one. For a quote it is nil if that
	// message has been deleted, or is a quote of a hidden user's message.
	Original *Entry `json:"original"`
}

// Home returns a page of the messages by the viewer and by those the viewer
// now follows, with no limit on their age. viewer must not be 0.
func (f *Feed) Home(ctx context.Context, viewer weibo.UserID, after Cursor, count int) (_ Page[Entry], err error) {
	defer errs.Wrap(&err, "feed: Home")
	if err := validate.CheckID("viewer", viewer); err != nil {
		return Page[Entry]{}, err
	}
	return f.readEntries(ctx, newPageRequest(query.Home, viewer, "viewer", viewer, after, count))
}

// CountNewer returns how many entries a refresh of [Feed.Home] would return, up to
// a limit from 1 to 10,000. The cursor is the Newer of one of its pages.
//
// It is the length of that refresh's first page with limit as the count. So it includes
// what a refresh repeats (see [Page]), and stops counting after 2,000 skipped items.
func (f *Feed) CountNewer(ctx context.Context, viewer weibo.UserID, newer Cursor, limit int) (_ int, err error) {
	defer errs.Wrap(&err, "feed: CountNewer")
	isNewer := f.engine.Query.IsNewerCursor(query.Home, int64(viewer), string(newer))
	if err := cmp.Or(validate.CheckID("viewer", viewer), validate.CheckCount("limit", limit),
		validate.Require(isNewer, "cursor", "must be the Newer of a page of the viewer's Home"), f.viewErr); err != nil {
		return 0, err
	}
	request := query.Request{List: query.Home, OwnerID: int64(viewer), Cursor: string(newer), Count: limit}
	page, err := query.ReadPage(ctx, f.ExcludeBlocked(viewer).newView(0), request, (*query.View).LoadEntryHeaders)
	return len(page.Items), err
}

// Personal returns a page of one author's messages.
func (f *Feed) Personal(ctx context.Context, viewer, author weibo.UserID, after Cursor, count int) (_ Page[Entry], err error) {
	defer errs.Wrap(&err, "feed: Personal")
	return f.readEntries(ctx, newPageRequest(query.Personal, viewer, "author", author, after, count))
}

// Reposts returns a page of a message's reposts, plain ones and quotes alike; for a
// plain repost, those of its origin. An unknown message is [weibo.ErrNotFound].
func (f *Feed) Reposts(ctx context.Context, viewer weibo.UserID, id weibo.MessageID, after Cursor, count int) (_ Page[Entry], err error) {
	defer errs.Wrap(&err, "feed: Reposts")
	return f.readEntries(ctx, newPageRequest(query.Reposts, viewer, "message", id, after, count))
}

// Liked returns a page of the messages that user likes, the most recent like first.
func (f *Feed) Liked(ctx context.Context, viewer, user weibo.UserID, after Cursor, count int) (_ Page[Entry], err error) {
	defer errs.Wrap(&err, "feed: Liked")
	return f.readEntries(ctx, newPageRequest(query.Liked, viewer, "user", user, after, count))
}

// Entries returns up to 10,000 messages in the order of ids. It omits those that
// are unknown, deleted or hidden from the viewer, and plain reposts of such messages.
func (f *Feed) Entries(ctx context.Context, viewer weibo.UserID, ids []weibo.MessageID) (_ []Entry, err error) {
	defer errs.Wrap(&err, "feed: Entries")
	if err := cmp.Or(validate.CheckOptionalID("viewer", viewer), validate.CheckIDList("ids", ids), f.viewErr); err != nil {
		return nil, err
	}
	entries, err := f.newView(viewer).GetEntries(ctx, newRefs(ids))
	if err != nil {
		return nil, err
	}
	return convertItems(entries, newEntry), nil
}

func (f *Feed) readEntries(ctx context.Context, r pageRequest) (Page[Entry], error) {
	view, err := f.openView(ctx, r)
	if err != nil {
		return Page[Entry]{}, err
	}
	page, err := query.ReadEntryPage(ctx, view, r.request, newEntry)
	if err != nil {
		return Page[Entry]{}, err
	}
	return Page[Entry]{Items: page.Items, Next: Cursor(page.Next), Newer: Cursor(page.Newer)}, nil
}

func newEntry(e *query.Entry) Entry {
	m := &e.Message
	entry := Entry{
		MessageInfo: weibo.MessageInfo{
			ID: weibo.MessageID(m.ID), Author: weibo.UserID(m.AuthorID), Content: m.Content, Time: time.UnixMicro(m.Time).UTC(), Origin: weibo.MessageID(m.OriginID),
		},
		AuthorName: m.AuthorName, Likes: m.LikeCount, Comments: m.CommentCount, Reposts: m.RepostCount, Liked: e.IsLiked, Reposted: e.IsReposted,
		Metadata: m.Metadata,
	}
	if m.EditTime != 0 {
		entry.EditedAt = time.UnixMicro(m.EditTime).UTC()
	}
	if e.Origin != nil {
		original := newEntry(e.Origin)
		entry.Original = &original
	}
	return entry
}
