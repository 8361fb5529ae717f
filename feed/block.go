package feed

import (
	"cmp"
	"context"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// ErrBlocked is returned for a follow, a like, a comment or a repost between two users of whom one
// blocks the other. Package weibo's writes return it too.
var ErrBlocked = errs.ErrBlocked

// BlockUser makes user block target, and reports whether that is new. It ends the follows between the two
// in both directions. While the block exists, each is hidden from the other's lists, and a new follow, like,
// comment or repost between them is [ErrBlocked]. Undoing one still works. Existing likes, comments and
// reposts stay stored and counted, so a count can exceed its list. Blocking oneself is [weibo.ErrInvalid].
func (f *Feed) BlockUser(ctx context.Context, user, target weibo.UserID) (changed bool, err error) {
	defer errs.Wrap(&err, "feed: BlockUser")
	return f.engine.Graph.Block(ctx, int64(user), int64(target))
}

// UnblockUser ends the block of target by user, and reports whether there was one. It restores no follow,
// and leaves any block of user by target.
func (f *Feed) UnblockUser(ctx context.Context, user, target weibo.UserID) (changed bool, err error) {
	defer errs.Wrap(&err, "feed: UnblockUser")
	return f.engine.Graph.Unblock(ctx, int64(user), int64(target))
}

// ListBlockedUsers returns a page of the users whom user blocks, the most recent block
// first, with user as the viewer. No block hides a user from this list; [Feed.Without] does.
func (f *Feed) ListBlockedUsers(ctx context.Context, user weibo.UserID, after Cursor, count int) (_ Page[Profile], err error) {
	defer errs.Wrap(&err, "feed: ListBlockedUsers")
	if err := cmp.Or(validate.CheckID("user", user), f.viewErr); err != nil {
		return Page[Profile]{}, err
	}
	view := f.engine.Query.NewView(int64(user), query.Filter{HiddenUserIDs: f.filter.HiddenUserIDs})
	request := query.Request{List: query.Blocked, OwnerID: int64(user), Cursor: string(after), Count: count}
	page, err := query.ReadPage(ctx, view, request, (*query.View).LoadProfiles)
	if err != nil {
		return Page[Profile]{}, err
	}
	return convertPage(page, newProfile), nil
}

// ExcludeBlocked returns a view that omits the users whom viewer blocks and those who
// block viewer, as [Feed.Without] does. It is for [Feed.Comments], [Feed.CommentsBy] and
// [Feed.GetComment], which take no viewer; the other lists apply their viewer's blocks.
//
// It does no I/O: each call of the view reads the current blocks. It adds to the users whom
// f already omits. An anonymous viewer, 0, has no blocks. With a negative ID, the view's
// reads return [weibo.ErrInvalid].
func (f *Feed) ExcludeBlocked(viewer weibo.UserID) *Feed {
	view := *f
	view.filter = f.filter.ExcludeBlocked(int64(viewer))
	view.viewErr = cmp.Or(f.viewErr, validate.CheckOptionalID("viewer", viewer))
	return &view
}
