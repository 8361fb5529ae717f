package weibo

import (
	"cmp"
	"context"
	"time"

	contentservice "github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

// A CommentID comes from [Comment.Create].
type CommentID int64

// CommentInfo is a stored comment. Its Time is in UTC, and is the server's unless it was imported.
type CommentInfo struct {
	ID      CommentID `json:"id,string"`
	Author  UserID    `json:"author,string"`
	Content string    `json:"content"`
	Time    time.Time `json:"time"`
}

// Comment stores comments.
type Comment struct{ engine *engine.Engine }

// NewComment returns the comments of c.
func NewComment(c *Client) *Comment { return &Comment{engine.FromClient(c)} }

// Create stores a comment. It belongs to no message until [CommentList.Push].
// The content is valid UTF-8 of up to 64 KiB, and is not blank.
func (c *Comment) Create(ctx context.Context, author UserID, content string) (_ CommentID, err error) {
	defer errs.Wrap(&err, "weibo: Comment.Create")
	if err := cmp.Or(validate.CheckID("author", author), validate.CheckContent(content, false)); err != nil {
		return 0, err
	}
	r, err := c.engine.Content.CreateRecord(ctx, contentservice.CreateParams{Record: record.Record{Kind: keys.Comment, AuthorID: int64(author), Content: content}})
	return CommentID(r.ID), err
}

// GetByID returns a comment, or [ErrNotFound].
func (c *Comment) GetByID(ctx context.Context, id CommentID) (_ CommentInfo, err error) {
	defer errs.Wrap(&err, "weibo: Comment.GetByID")
	if err := validate.CheckID("comment", id); err != nil {
		return CommentInfo{}, err
	}
	r, err := c.engine.Records.GetContent(ctx, keys.Comment, int64(id))
	if err != nil {
		return CommentInfo{}, err
	}
	return CommentInfo{id, UserID(r.AuthorID), r.Content, time.UnixMicro(r.Time).UTC()}, nil
}

// A CommentList is the comments on one message.
type CommentList struct {
	engine    *engine.Engine
	messageID int64
}

// NewCommentList returns the comments on a message.
func NewCommentList(c *Client, id MessageID) *CommentList {
	return &CommentList{engine.FromClient(c), int64(id)}
}

// Push adds comment to the start of the list. Pushing it twice lists it twice.
// It does not check that the message or the comment exists.
func (l *CommentList) Push(ctx context.Context, comment CommentID) (err error) {
	defer errs.Wrap(&err, "weibo: CommentList.Push")
	if err := cmp.Or(validate.CheckID("message", l.messageID), validate.CheckID("comment", comment)); err != nil {
		return err
	}
	return l.engine.Content.PushComment(ctx, l.messageID, int64(comment))
}

// Count returns the length of the list.
func (l *CommentList) Count(ctx context.Context) (_ int, err error) {
	defer errs.Wrap(&err, "weibo: CommentList.Count")
	if err := validate.CheckID("message", l.messageID); err != nil {
		return 0, err
	}
	reply, err := l.engine.Client.ExecOne(ctx, command.New("LLEN", l.engine.Prefix.Key(keys.Comments, l.messageID)))
	return int(reply.Int()), err
}

// Paging returns a page of the list, last pushed first. Pages are numbered
// from 1, and one past the end is empty.
func (l *CommentList) Paging(ctx context.Context, page, count int) (_ []CommentID, err error) {
	defer errs.Wrap(&err, "weibo: CommentList.Paging")
	if err := cmp.Or(validate.CheckID("message", l.messageID), validate.CheckPage(page, count)); err != nil {
		return nil, err
	}
	return readIDPage[CommentID](ctx, l.engine.Client, "LRANGE", l.engine.Prefix.Key(keys.Comments, l.messageID), page, count)
}
