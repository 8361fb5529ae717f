package weibo

import (
	"cmp"
	"context"
	"time"

	contentservice "github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

// A MessageID comes from [Message.Create].
type MessageID int64

// NoOrigin is the origin of a message that is not a repost.
const NoOrigin MessageID = 0

// MessageInfo is a stored message. Time is the server's, in UTC. It increases with the
// ID, unless the message was imported with its own time or the server's clock has
// been set back by over a second.
type MessageInfo struct {
	ID      MessageID `json:"id,string"`
	Author  UserID    `json:"author,string"`
	Content string    `json:"content"`
	Time    time.Time `json:"time"`
	Origin  MessageID `json:"origin,string"`
}

// Message stores messages and reposts.
type Message struct{ engine *engine.Engine }

// NewMessage returns the messages of c.
func NewMessage(c *Client) *Message { return &Message{engine.FromClient(c)} }

// Create stores a message and returns its ID. It adds the message to no timeline.
//
// origin is [NoOrigin], or the message that this one reposts; an unknown origin is
// [ErrNotFound]. content is valid UTF-8 of up to 64 KiB, is stored unchanged, and may
// be blank only in a repost.
func (m *Message) Create(ctx context.Context, author UserID, content string, origin MessageID) (_ MessageID, err error) {
	defer errs.Wrap(&err, "weibo: Message.Create")
	if err := cmp.Or(validate.CheckID("author", author), validate.CheckOptionalID("origin", origin),
		validate.CheckContent(content, origin != NoOrigin)); err != nil {
		return 0, err
	}
	r, err := m.engine.Content.CreateRecord(ctx, contentservice.CreateParams{
		Record: record.Record{Kind: keys.Message, AuthorID: int64(author), OriginID: int64(origin), Content: content},
	})
	return MessageID(r.ID), err
}

// GetByID returns a message, or [ErrNotFound].
func (m *Message) GetByID(ctx context.Context, id MessageID) (_ MessageInfo, err error) {
	defer errs.Wrap(&err, "weibo: Message.GetByID")
	if err := validate.CheckID("message", id); err != nil {
		return MessageInfo{}, err
	}
	r, err := m.engine.Records.GetContent(ctx, keys.Message, int64(id))
	if err != nil {
		return MessageInfo{}, err
	}
	return MessageInfo{id, UserID(r.AuthorID), r.Content, time.UnixMicro(r.Time).UTC(), MessageID(r.OriginID)}, nil
}
