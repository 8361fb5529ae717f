package feed

import (
	"cmp"
	"context"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

// A Comment is a comment that is ready to display.
type Comment struct {
	weibo.CommentInfo
	AuthorName string `json:"author_name"` // "" for an author with no account

	// Message is the message commented on, or 0 if package weibo made the comment
	// and has not pushed it to any.
	Message weibo.MessageID `json:"message,string"`

	Metadata string `json:"metadata"` // see [WithMetadata]
}

// AddComment adds a comment to a message; for a plain repost, to its origin. An unknown message
// is [weibo.ErrNotFound], and a block between author and the message's author is [ErrBlocked].
// content is valid UTF-8 of up to 64 KiB, and may be blank only with [WithMetadata].
func (f *Feed) AddComment(ctx context.Context, author weibo.UserID, id weibo.MessageID, content string, opts ...WriteOption) (_ weibo.CommentInfo, err error) {
	defer errs.Wrap(&err, "feed: AddComment")
	if err := cmp.Or(validate.CheckID("author", author), validate.CheckID("message", id)); err != nil {
		return weibo.CommentInfo{}, err
	}
	r, err := f.createRecord(ctx, record.Record{Kind: keys.Comment, AuthorID: int64(author), OriginID: int64(id), Content: content}, opts)
	if err != nil {
		return weibo.CommentInfo{}, err
	}
	return newCommentInfo(r), nil
}

// DeleteComment deletes a comment on message id. It returns [ErrNotAuthor] unless user is the
// author of the comment or of the message, and [weibo.ErrNotFound] if the comment is not on that message.
func (f *Feed) DeleteComment(ctx context.Context, user weibo.UserID, id weibo.MessageID, comment weibo.CommentID) (err error) {
	defer errs.Wrap(&err, "feed: DeleteComment")
	if err := cmp.Or(validate.CheckID("user", user), validate.CheckID("message", id), validate.CheckID("comment", comment)); err != nil {
		return err
	}
	return f.engine.Content.DeleteComment(ctx, int64(user), int64(id), int64(comment))
}

// GetComment returns one comment. One that is unknown, deleted or omitted by the view
// is [weibo.ErrNotFound].
func (f *Feed) GetComment(ctx context.Context, id weibo.CommentID) (_ Comment, err error) {
	defer errs.Wrap(&err, "feed: GetComment")
	if err := cmp.Or(validate.CheckID("comment", id), f.viewErr); err != nil {
		return Comment{}, err
	}
	comment, err := f.newView(0).GetComment(ctx, int64(id))
	if err != nil {
		return Comment{}, err
	}
	return newComment(&comment), nil
}

// Comments returns a page of a message's comments; for a plain repost, those of its origin.
// An unknown message is [weibo.ErrNotFound]. To apply a viewer's blocks, use [Feed.ExcludeBlocked].
func (f *Feed) Comments(ctx context.Context, id weibo.MessageID, after Cursor, count int) (_ Page[Comment], err error) {
	defer errs.Wrap(&err, "feed: Comments")
	page, err := loadPage(ctx, f, newPageRequest(query.Comments, 0, "message", id, after, count), (*query.View).LoadComments)
	if err != nil {
		return Page[Comment]{}, err
	}
	return convertPage(page, func(loaded *query.Comment) Comment {
		comment := newComment(loaded)
		comment.Message = weibo.MessageID(page.OwnerID) // package weibo can list a comment on several messages
		return comment
	}), nil
}

// CommentsBy returns a page of the comments that user has written.
func (f *Feed) CommentsBy(ctx context.Context, user weibo.UserID, after Cursor, count int) (_ Page[Comment], err error) {
	defer errs.Wrap(&err, "feed: CommentsBy")
	return readPage(ctx, f, newPageRequest(query.CommentsBy, 0, "user", user, after, count), (*query.View).LoadComments, newComment)
}

func newComment(c *query.Comment) Comment {
	firstParentID := weibo.MessageID(cmp.Or(c.Record.GetParentIDs()...))
	return Comment{CommentInfo: newCommentInfo(c.Record), AuthorName: c.AuthorName, Message: firstParentID, Metadata: c.Record.Metadata}
}

func newCommentInfo(r record.Record) weibo.CommentInfo {
	return weibo.CommentInfo{ID: weibo.CommentID(r.ID), Author: weibo.UserID(r.AuthorID), Content: r.Content, Time: time.UnixMicro(r.Time).UTC()}
}
