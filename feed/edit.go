package feed

import (
	"cmp"
	"context"

	"github.com/weibo/weibo"
	contentservice "github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/validate"
)

// EditMessage replaces a message's content, and its metadata or its topics if [WithMetadata] or [WithTopics]
// is given; otherwise the old ones stay, as do its ID, time, likes and comments. Once it returns, no page shows
// the old text and no key holds it. An edit that changes nothing leaves EditedAt as it is.
//
// It returns the entry as its author sees it, with no Original if a block hides that. An unknown message is
// [weibo.ErrNotFound], and another user's is [ErrNotAuthor].
// Editing a plain repost, or leaving blank content without metadata, is [weibo.ErrInvalid].
func (f *Feed) EditMessage(ctx context.Context, author weibo.UserID, id weibo.MessageID, content string, opts ...WriteOption) (_ Entry, err error) {
	defer errs.Wrap(&err, "feed: EditMessage")
	o := applyOptions(opts)
	if err := cmp.Or(validate.CheckID("author", author), validate.CheckID("message", id), validate.CheckContent(content, true), o.invalidErr,
		validate.Require(o.requestID == "", "option", "RequestID does not apply to an edit, which is safe to retry without one"),
		validate.Require(o.time == nil, "option", "At does not apply to an edit, which keeps the message's time")); err != nil {
		return Entry{}, err
	}
	params := contentservice.EditParams{AuthorID: int64(author), MessageID: int64(id), Content: content, Metadata: o.metadata, TopicIDs: o.topicIDs}
	if err := f.engine.Content.EditMessage(ctx, params); err != nil {
		return Entry{}, err
	}
	return f.getEditedEntry(ctx, author, id)
}

// getEditedEntry returns the entry even if it quotes a user on the other side of a block, but then without its Original.
func (f *Feed) getEditedEntry(ctx context.Context, author weibo.UserID, id weibo.MessageID) (Entry, error) {
	refs := newRefs([]weibo.MessageID{id})
	entries, err := f.engine.Query.NewView(int64(author), query.Filter{}.ExcludeBlocked(int64(author))).GetEntries(ctx, refs)
	isHidden := err == nil && len(entries) == 0
	if isHidden {
		entries, err = f.engine.Query.NewView(int64(author), query.Filter{}).GetEntries(ctx, refs)
	}
	if err != nil || len(entries) == 0 { // it has been deleted since the edit
		return Entry{}, cmp.Or(err, errs.NewNotFound(keys.Message, id))
	}
	entry := newEntry(&entries[0])
	if isHidden {
		entry.Original = nil
	}
	return entry, nil
}
