package record

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

// LoadBatchSize is the most records to load in one round trip. At 64 KiB each, Redis
// still writes the reply in a few milliseconds.
const LoadBatchSize = 128

//go:embed lua
var luaFiles embed.FS

// Scripts provides the include increment_counter.
var Scripts = command.NewScriptSet(luaFiles)

// A Record is a message or a comment.
type Record struct {
	Kind     keys.Template // keys.Message or keys.Comment
	ID       int64
	Time     int64 // in Unix microseconds
	AuthorID int64 // 0 if the record does not exist
	OriginID int64 // the message that it reposts or that package feed added it to, or 0
	Content  string
	Metadata string
	EditTime int64 // 0 if it has not been edited; it increases with every edit

	TopicIDs    []int64 // of a message, in ascending order
	RequestTag  string  // a checksum of the request ID that created it, if any
	IsPublished bool    // package feed publishes this message
	PushedToIDs []int64 // the other messages that CommentList.Push has added this comment to
}

// Exists reports whether r was found.
func (r Record) Exists() bool { return r.AuthorID != 0 }

// ToMessage returns r, which is a message, without counters or its author's name.
func (r Record) ToMessage() *codec.Message {
	return &codec.Message{ID: r.ID, Time: r.Time, AuthorID: r.AuthorID, OriginID: r.OriginID, EditTime: r.EditTime, Content: r.Content, Metadata: r.Metadata}
}

// IsPlainRepost reports whether r, which is a message, reposts another and adds nothing.
func (r Record) IsPlainRepost() bool { return r.ToMessage().IsPlainRepost() }

// IsListedOn reports whether r, which is a comment, names a message as a parent.
func (r Record) IsListedOn(messageID int64) bool { return slices.Contains(r.GetParentIDs(), messageID) }

// GetParentIDs returns the messages that list r, which is a comment. The origin is first.
func (r Record) GetParentIDs() []int64 {
	if r.OriginID == 0 {
		return r.PushedToIDs
	}
	return append([]int64{r.OriginID}, r.PushedToIDs...)
}

const postedFlag = "1"

// FormatPostedField returns the field "posted" of r, or "" if it has none. Only package feed takes request
// IDs, so a request tag replaces the flag, and needs no field of its own.
func (r Record) FormatPostedField() string {
	if r.IsPublished {
		return cmp.Or(r.RequestTag, postedFlag)
	}
	return r.RequestTag
}

// Each list of fields to read extends contentFields.
var (
	contentFields = []string{"author", "time", "origin", "content"}
	displayFields = slices.Concat(contentFields, []string{"metadata", "edited"})
	indexFields   = slices.Concat(displayFields, []string{"posted", "pushed", "topics"})
)

// parseRecord decodes the reply to an HMGET of one of the lists of fields.
func parseRecord(kind keys.Template, id int64, fields command.Reply) (Record, error) {
	if fields.At(0).IsNil() && fields.At(3).IsNil() {
		return Record{Kind: kind, ID: id}, nil
	}
	authorID, authorErr := fields.At(0).ParseInt()
	time, timeErr := fields.At(1).ParseInt()
	originID, originErr := fields.At(2).ParseInt()
	var editTime int64
	var editErr error
	if edited := fields.At(5); !edited.IsNil() {
		editTime, editErr = edited.ParseInt()
	}
	if err := errors.Join(authorErr, timeErr, originErr, editErr); err != nil {
		return Record{}, fmt.Errorf("%s %d is corrupt: %w", kind, id, err)
	}
	return Record{
		Kind: kind, ID: id, Time: time, AuthorID: authorID, OriginID: originID,
		Content: fields.At(3).Text(), Metadata: fields.At(4).Text(), EditTime: editTime,
	}, nil
}

// parseOptionalInt returns 0 for a field that is absent or corrupt, which must not fail a page.
func parseOptionalInt(field command.Reply) int64 {
	if field.IsNil() {
		return 0
	}
	value, _ := field.ParseInt()
	return value
}

// FormatIDList returns the stored form of a list of IDs, in which a space precedes and follows each.
func FormatIDList(ids []int64) string {
	var text []byte
	for _, id := range ids {
		text = strconv.AppendInt(append(text, ' '), id, 10)
	}
	if text == nil {
		return ""
	}
	return string(append(text, ' '))
}

func parseIDList(field command.Reply) (ids []int64) {
	for text := range strings.FieldsSeq(field.Text()) {
		if id, err := strconv.ParseInt(text, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// A Store reads records.
type Store struct {
	Client *rdb.Client
	Prefix keys.Prefix
}

// GetContent returns only the author, time, origin and content of a record, or ErrNotFound.
func (s *Store) GetContent(ctx context.Context, kind keys.Template, id int64) (Record, error) {
	fields, err := s.Client.ExecOne(ctx, command.New("HMGET", s.Prefix.Key(kind, id), contentFields...))
	if err != nil {
		return Record{}, err
	}
	r, err := parseRecord(kind, id, fields)
	if err == nil && !r.Exists() {
		return Record{}, errs.NewNotFound(kind, id)
	}
	return r, err
}

// QueueRecord reads a whole record into r in the next round trip of batch.
func (s *Store) QueueRecord(batch *rdb.Batch, kind keys.Template, id int64, r *Record) {
	batch.Queue(command.New("HMGET", s.Prefix.Key(kind, id), indexFields...), func(fields command.Reply) (err error) {
		*r, err = parseRecord(kind, id, fields)
		posted := fields.At(len(displayFields))
		r.IsPublished = kind == keys.Message && !posted.IsNil()
		if string(posted.Bytes()) != postedFlag {
			r.RequestTag = posted.Text()
		}
		r.PushedToIDs = parseIDList(fields.At(len(displayFields) + 1))
		r.TopicIDs = parseIDList(fields.At(len(displayFields) + 2))
		return err
	})
}

// LoadRecords returns a whole record for each ID, whether or not it exists.
func (s *Store) LoadRecords(ctx context.Context, kind keys.Template, ids ...int64) ([]Record, error) {
	records := make([]Record, len(ids))
	batch := s.Client.NewBatch()
	for i, id := range ids {
		s.QueueRecord(batch, kind, id, &records[i])
	}
	return records, batch.ExecPending(ctx)
}

// LoadRecord is [Store.LoadRecords] for one ID.
func (s *Store) LoadRecord(ctx context.Context, kind keys.Template, id int64) (Record, error) {
	records, err := s.LoadRecords(ctx, kind, id)
	return records[0], err
}

// GetRecord returns a whole record, or ErrNotFound.
func (s *Store) GetRecord(ctx context.Context, kind keys.Template, id int64) (Record, error) {
	r, err := s.LoadRecord(ctx, kind, id)
	if err == nil && !r.Exists() {
		err = errs.NewNotFound(kind, id)
	}
	return r, err
}

// A RepostChain is a message, followed by its origin for as long as the last is a plain repost. It
// ends before the first message that is missing.
type RepostChain []Record

// LoadRepostChain returns the chain that starts at message id.
func (s *Store) LoadRepostChain(ctx context.Context, id int64) (chain RepostChain, err error) {
	for {
		r, err := s.LoadRecord(ctx, keys.Message, id)
		if err != nil || !r.Exists() {
			return chain, err
		}
		chain = append(chain, r)
		if !r.IsPlainRepost() {
			return chain, nil
		}
		id = r.OriginID
	}
}

// GetAuthorIDs returns the authors of the first and the last message. It omits those of the
// plain reposts in between, because a script cannot hold a check for each of any number.
func (c RepostChain) GetAuthorIDs() (authorIDs []int64) {
	for i, r := range c {
		if i == 0 || i == len(c)-1 {
			authorIDs = append(authorIDs, r.AuthorID)
		}
	}
	return authorIDs
}

// ResolveMessage returns the message that id stands for: the origin of a plain repost, or else
// that message itself. It returns ErrNotFound if either is missing.
func (s *Store) ResolveMessage(ctx context.Context, id int64) (Record, error) {
	chain, err := s.LoadRepostChain(ctx, id)
	if err != nil {
		return Record{}, err
	}
	if len(chain) == 0 || chain[len(chain)-1].IsPlainRepost() {
		return Record{}, errs.NewNotFound(keys.Message, id)
	}
	return chain[len(chain)-1], nil
}
