package feed

import (
	"cmp"
	"context"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// Like records that user likes a message (for a plain repost, its origin), and reports whether that
// is new. An unknown message is [weibo.ErrNotFound], and a block between user and its author is [ErrBlocked].
func (f *Feed) Like(ctx context.Context, user weibo.UserID, id weibo.MessageID) (changed bool, err error) {
	defer errs.Wrap(&err, "feed: Like")
	if err := cmp.Or(validate.CheckID("user", user), validate.CheckID("message", id)); err != nil {
		return false, err
	}
	return f.engine.Graph.Like(ctx, graph.LikeParams{MessageID: int64(id), UserID: int64(user), RequireMessage: true})
}

// Unlike removes a like, and reports whether there was one. An unknown
// message is [weibo.ErrNotFound].
func (f *Feed) Unlike(ctx context.Context, user weibo.UserID, id weibo.MessageID) (changed bool, err error) {
	defer errs.Wrap(&err, "feed: Unlike")
	if err := cmp.Or(validate.CheckID("user", user), validate.CheckID("message", id)); err != nil {
		return false, err
	}
	return f.engine.Graph.Unlike(ctx, graph.LikeParams{MessageID: int64(id), UserID: int64(user), RequireMessage: true})
}

// Likers returns a page of the users who like a message, the most recent like first; for a
// plain repost, those of its origin. An unknown message is [weibo.ErrNotFound].
func (f *Feed) Likers(ctx context.Context, viewer weibo.UserID, id weibo.MessageID, after Cursor, count int) (_ Page[Profile], err error) {
	defer errs.Wrap(&err, "feed: Likers")
	return f.readProfiles(ctx, newPageRequest(query.Likers, viewer, "message", id, after, count))
}
