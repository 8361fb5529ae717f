package query

import (
	"context"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/record"
)

// A Comment is a comment with its author's name.
type Comment struct {
	Record     record.Record
	AuthorName string
}

// GetAuthorID implements [Item].
func (c Comment) GetAuthorID() int64 { return c.Record.AuthorID }

// IsBackdated implements [Item].
func (c Comment) IsBackdated() bool { return idgen.IsBackdated(c.Record.ID, c.Record.Time) }

// LoadComments is the [Loader] of comments.
func (v *View) LoadComments(ctx context.Context, refs []codec.ItemRef, comments []Comment) error {
	for i, ref := range refs {
		v.service.Records.QueueRecord(v.batch, keys.Comment, ref.ID, &comments[i].Record)
	}
	if err := v.batch.ExecPending(ctx); err != nil {
		return err
	}
	for i := range comments {
		v.requestName(comments[i].Record.AuthorID)
		v.requestBlockCheck(comments[i].Record.AuthorID)
	}
	v.queueUserReads()
	err := v.batch.Flush(ctx)
	for i := range comments {
		comments[i].AuthorName = v.names[comments[i].Record.AuthorID]
	}
	return err
}

// GetComment returns a comment, or ErrNotFound if it is missing or hidden.
func (v *View) GetComment(ctx context.Context, id int64) (Comment, error) {
	comments := make([]Comment, 1)
	if err := v.LoadComments(ctx, []codec.ItemRef{{ID: id}}, comments); err != nil {
		return Comment{}, err
	}
	if !comments[0].Record.Exists() || v.isHidden(comments[0].GetAuthorID()) {
		return Comment{}, errs.NewNotFound(keys.Comment, id)
	}
	return comments[0], nil
}
