package feed

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

// A WriteOption configures [Feed.Post], [Feed.Repost], [Feed.AddComment] or [Feed.EditMessage]. One
// that does not apply to the call is [weibo.ErrInvalid]. If an option is repeated, the last one applies.
type WriteOption func(*options)

// A nil pointer in options stands for an option that was not given.
type options struct {
	requestID  string
	time       *time.Time
	metadata   *string
	topicIDs   *[]int64
	invalidErr error
}

// RequestID sets an idempotency key, which makes a post, a repost or a comment safe to retry. Calls with
// the same author and id return the first result, even if they overlap or their contents differ, so use
// a new id for each write. Reusing it with another origin, or for a comment on another message, is
// [weibo.ErrInvalid]. id must not be empty; messages and comments have separate namespaces. It takes up to
// 80 bytes of Redis's memory, until [Feed.Erase] or the deletion of the account.
//
// A retry never restores a deleted record. It then returns the first ID and time with its own content.
func RequestID(id string) WriteOption {
	return func(o *options) {
		o.requestID = id
		o.invalidErr = cmp.Or(o.invalidErr, validate.Require(id != "", "request ID", "must not be empty"))
	}
}

// At sets the time of an imported message or comment, by which every list sorts it. t is truncated to
// microseconds, and must be from 1970 to the server's current time. A refresh does not return the item
// as new, and a reader who is paging a home feed may not see it until their next first page.
func At(t time.Time) WriteOption {
	return func(o *options) {
		o.time = &t
		o.invalidErr = cmp.Or(o.invalidErr, validate.CheckTime(t))
	}
}

// WithMetadata stores up to 16 KiB of valid UTF-8 with a message or a comment, usually JSON: its attachments,
// a title, or the comment that it replies to. The library does not interpret it. With metadata that is not
// empty the content may be blank, and such a repost is a quote.
func WithMetadata(metadata string) WriteOption {
	return func(o *options) {
		o.metadata = &metadata
		o.invalidErr = cmp.Or(o.invalidErr, validate.CheckMetadata(metadata))
	}
}

// WithTopics adds a message to up to 32 named timelines, which [Feed.ListTopic] reads: a hashtag, "public" or
// "mentions:42". A name is up to 256 bytes and not blank. Names match regardless of letter case, character
// width, Unicode form and extra spaces. In an edit they replace the message's topics.
func WithTopics(names ...string) WriteOption {
	canonicalNames, err := validate.NormalizeTopics(names)
	topicIDs := convertItems(canonicalNames, func(name *string) int64 { return keys.HashTopic(*name) })
	slices.Sort(topicIDs)
	return func(o *options) {
		o.topicIDs = &topicIDs
		o.invalidErr = cmp.Or(o.invalidErr, err)
	}
}

func applyOptions(opts []WriteOption) (o options) {
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	return o
}

// createRecord validates the content of r and opts, and stores r.
func (f *Feed) createRecord(ctx context.Context, r record.Record, opts []WriteOption) (record.Record, error) {
	o := applyOptions(opts)
	if o.metadata != nil {
		r.Metadata = *o.metadata
	}
	if o.topicIDs != nil {
		r.TopicIDs = *o.topicIDs
	}
	isMessage := r.Kind == keys.Message
	if err := cmp.Or(validate.CheckContent(r.Content, r.Metadata != "" || isMessage && r.OriginID != 0), o.invalidErr,
		validate.Require(isMessage || o.topicIDs == nil, "option", "WithTopics does not apply to a comment")); err != nil {
		return record.Record{}, err
	}
	return f.engine.Content.CreateRecord(ctx, content.CreateParams{Record: r, Time: o.time, RequestID: o.requestID})
}
