package feed

import (
	"context"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
)

// Follow makes fan follow target, and reports whether that is new. The fan's home feed
// then includes the target's earlier messages too. Following oneself is
// [weibo.ErrInvalid], and a block between the two is [ErrBlocked].
func (f *Feed) Follow(ctx context.Context, fan, target weibo.UserID) (changed bool, err error) {
	defer errs.Wrap(&err, "feed: Follow")
	return f.engine.Graph.Follow(ctx, int64(fan), int64(target))
}

// Unfollow ends a follow, and reports whether there was one. All the target's
// messages leave the fan's home feed.
func (f *Feed) Unfollow(ctx context.Context, fan, target weibo.UserID) (changed bool, err error) {
	defer errs.Wrap(&err, "feed: Unfollow")
	return f.engine.Graph.Unfollow(ctx, int64(fan), int64(target))
}

// Fans returns a page of the users who follow user, the most recent follow first.
func (f *Feed) Fans(ctx context.Context, viewer, user weibo.UserID, after Cursor, count int) (_ Page[Profile], err error) {
	defer errs.Wrap(&err, "feed: Fans")
	return f.readProfiles(ctx, newPageRequest(query.Fans, viewer, "user", user, after, count))
}

// Following returns a page of the users whom user follows, the most recent follow first.
func (f *Feed) Following(ctx context.Context, viewer, user weibo.UserID, after Cursor, count int) (_ Page[Profile], err error) {
	defer errs.Wrap(&err, "feed: Following")
	return f.readProfiles(ctx, newPageRequest(query.Following, viewer, "user", user, after, count))
}
