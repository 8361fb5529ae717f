package feed

import (
	"context"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/validate"
)

// ListTopic returns a page of the messages that have the topic name; see [WithTopics]. Names
// are matched as user names are, ignoring case, width and Unicode form. An unknown topic
// is an empty page. A blank name, or one over 256 bytes, is [weibo.ErrInvalid].
//
// A message is sorted by its own time, so a refresh does not return an old one that an edit has added.
func (f *Feed) ListTopic(ctx context.Context, viewer weibo.UserID, name string, after Cursor, count int) (_ Page[Entry], err error) {
	defer errs.Wrap(&err, "feed: ListTopic")
	canonicalName, err := validate.NormalizeTopic(name)
	if err != nil {
		return Page[Entry]{}, err
	}
	return f.readEntries(ctx, newPageRequest(query.Topic, viewer, "topic", keys.HashTopic(canonicalName), after, count))
}
