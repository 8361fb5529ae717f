package feed

import (
	"cmp"
	"context"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

// Post publishes a message to the author's personal timeline and to the home feeds that
// [Feed.Home] reads. It writes no custom timeline, so the message is not in
// [weibo.Timeline.CustomPaging]. If you also push it to those, pass its Time.
//
// content is valid UTF-8 of up to 64 KiB, and may be blank only with [WithMetadata].
func (f *Feed) Post(ctx context.Context, author weibo.UserID, content string, opts ...WriteOption) (_ weibo.MessageInfo, err error) {
	defer errs.Wrap(&err, "feed: Post")
	return f.publishMessage(ctx, author, content, weibo.NoOrigin, opts)
}

// Repost is [Feed.Post] for a message that reposts origin. An unknown origin is
// [weibo.ErrNotFound], and a block between author and the origin's author is [ErrBlocked].
//
// With blank content and no metadata it creates a plain repost, and otherwise a quote. A user
// has at most one plain repost of each message: a second call returns the first. Reposting
// a plain repost reposts its origin.
func (f *Feed) Repost(ctx context.Context, author weibo.UserID, content string, origin weibo.MessageID, opts ...WriteOption) (_ weibo.MessageInfo, err error) {
	defer errs.Wrap(&err, "feed: Repost")
	if err := validate.CheckID("origin", origin); err != nil {
		return weibo.MessageInfo{}, err
	}
	return f.publishMessage(ctx, author, content, origin, opts)
}

func (f *Feed) publishMessage(ctx context.Context, author weibo.UserID, content string, origin weibo.MessageID, opts []WriteOption) (weibo.MessageInfo, error) {
	if err := validate.CheckID("author", author); err != nil {
		return weibo.MessageInfo{}, err
	}
	r, err := f.createRecord(ctx, record.Record{Kind: keys.Message, AuthorID: int64(author), OriginID: int64(origin), Content: content, IsPublished: true}, opts)
	if err != nil {
		return weibo.MessageInfo{}, err
	}
	return weibo.MessageInfo{
		ID: weibo.MessageID(r.ID), Author: author, Content: r.Content, Time: time.UnixMicro(r.Time).UTC(), Origin: weibo.MessageID(r.OriginID),
	}, nil
}

// Unrepost deletes user's plain repost of origin, and reports whether there was
// one. Quotes are kept. As in [Feed.Repost], a plain repost stands for its origin.
// An unknown origin that user has not reposted is [weibo.ErrNotFound].
func (f *Feed) Unrepost(ctx context.Context, user weibo.UserID, origin weibo.MessageID) (changed bool, err error) {
	defer errs.Wrap(&err, "feed: Unrepost")
	if err := cmp.Or(validate.CheckID("user", user), validate.CheckID("origin", origin)); err != nil {
		return false, err
	}
	return f.engine.Content.Unrepost(ctx, int64(user), int64(origin))
}

// DeleteMessage deletes a message with its likes, its plain reposts, and the comments that
// no other message lists. Its quotes remain, with a nil Original. An unknown message is
// [weibo.ErrNotFound], and another user's is [ErrNotAuthor].
//
// Its ID remains in any custom timeline that it was pushed to. [Feed.Home] and
// [Feed.Entries] skip it.
func (f *Feed) DeleteMessage(ctx context.Context, author weibo.UserID, id weibo.MessageID) (err error) {
	defer errs.Wrap(&err, "feed: DeleteMessage")
	if err := cmp.Or(validate.CheckID("author", author), validate.CheckID("message", id)); err != nil {
		return err
	}
	return f.engine.Content.DeleteMessage(ctx, int64(author), int64(id))
}
