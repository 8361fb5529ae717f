package weibo

import (
	"cmp"
	"context"

	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/validate"
)

// LikeMessage is the set of users who like one message.
type LikeMessage struct {
	engine    *engine.Engine
	messageID int64
}

// NewLikeMessage returns the likes of a message.
func NewLikeMessage(c *Client, id MessageID) *LikeMessage {
	return &LikeMessage{engine.FromClient(c), int64(id)}
}

// Like records that user likes the message. Liking again changes nothing. It
// does not check that the message exists.
func (l *LikeMessage) Like(ctx context.Context, user UserID) (err error) {
	defer errs.Wrap(&err, "weibo: LikeMessage.Like")
	if err := l.checkIDs(user); err != nil {
		return err
	}
	_, err = l.engine.Graph.Like(ctx, graph.LikeParams{MessageID: l.messageID, UserID: int64(user)})
	return err
}

// IsLiking reports whether user likes the message.
func (l *LikeMessage) IsLiking(ctx context.Context, user UserID) (_ bool, err error) {
	defer errs.Wrap(&err, "weibo: LikeMessage.IsLiking")
	if err := l.checkIDs(user); err != nil {
		return false, err
	}
	reply, err := l.engine.Client.ExecOne(ctx, command.New("SISMEMBER", l.engine.Prefix.Key(keys.Likes, l.messageID), command.FormatInt(user)))
	return reply.Bool(), err
}

// Undo removes the user's like, if there is one.
func (l *LikeMessage) Undo(ctx context.Context, user UserID) (err error) {
	defer errs.Wrap(&err, "weibo: LikeMessage.Undo")
	if err := l.checkIDs(user); err != nil {
		return err
	}
	_, err = l.engine.Graph.Unlike(ctx, graph.LikeParams{MessageID: l.messageID, UserID: int64(user)})
	return err
}

// Count returns how many users like the message.
func (l *LikeMessage) Count(ctx context.Context) (_ int, err error) {
	defer errs.Wrap(&err, "weibo: LikeMessage.Count")
	if err := l.checkIDs(); err != nil {
		return 0, err
	}
	reply, err := l.engine.Client.ExecOne(ctx, command.New("SCARD", l.engine.Prefix.Key(keys.Likes, l.messageID)))
	return int(reply.Int()), err
}

// GetAllLikingUser returns everyone who likes the message, in ascending order.
func (l *LikeMessage) GetAllLikingUser(ctx context.Context) (_ []UserID, err error) {
	defer errs.Wrap(&err, "weibo: LikeMessage.GetAllLikingUser")
	if err := l.checkIDs(); err != nil {
		return nil, err
	}
	return rdb.ReadSetIDs[UserID](ctx, l.engine.Client, l.engine.Prefix.Key(keys.Likes, l.messageID))
}

func (l *LikeMessage) checkIDs(user ...UserID) error {
	return cmp.Or(validate.CheckID("message", l.messageID), validate.CheckID("user", user...))
}
