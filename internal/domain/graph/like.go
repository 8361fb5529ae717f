package graph

import (
	"context"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
)

var (
	addLike    = scripts.MustLoad("add_like")
	removeLike = scripts.MustLoad("remove_like")
)

// Likes relates a user, as the owner, to the messages that they like.
var Likes = newRelation(&Relation{
	Indexes: &index.Relation{
		Primary: &index.Index{Order: keys.LikeOrder, Set: keys.Likes, Remove: func(p keys.Prefix, e index.Entry) command.Command {
			return removeLike.Call(p.Key(keys.LikeOrder, e.OwnerID), p.Key(keys.Likes, e.OwnerID),
				p.Key(keys.Message, e.OwnerID), p.Key(keys.MessageCache, e.OwnerID), command.FormatInt(e.MemberID))
		}},
		Secondary: index.NewOrderedSet(keys.LikedOrder, keys.Liked),
	},
	journalName: "like", addedKind: eventlog.Liked, removedKind: eventlog.Unliked,
})

// The modes and the status of add_like.lua.
const (
	anyMessage      = "any"
	existingMessage = "existing"
	originalMessage = "original"

	statusRepost journal.Status = "repost"
)

// LikeParams identifies a like.
type LikeParams struct {
	MessageID, UserID int64
	RequireMessage    bool // an unknown message is ErrNotFound, and a plain repost stands for its origin
}

// Like adds a like, and reports whether it is new.
func (s *Service) Like(ctx context.Context, like LikeParams) (changed bool, err error) {
	mode := anyMessage
	if like.RequireMessage {
		mode = originalMessage
	}
	// Most likes are of an original, by a user without blocks, and need not read the message first.
	result, err := s.addLike(ctx, like, mode, access.NewUnrestrictedCheck(s.Prefix, like.UserID))
	if result.Status == access.StatusRestricted || result.Status == statusRepost {
		result, err = s.addLikeAfterReading(ctx, like)
	}
	if result.Status == journal.StatusMissing {
		return false, errs.NewNotFound(keys.Message, like.MessageID)
	}
	return reportChange(result, err)
}

func (s *Service) addLikeAfterReading(ctx context.Context, like LikeParams) (journal.Result, error) {
	if !like.RequireMessage {
		chain, err := s.Records.LoadRepostChain(ctx, like.MessageID)
		if err != nil {
			return journal.Result{}, err
		}
		return s.addLike(ctx, like, anyMessage, access.NewInteractionChecks(s.Prefix, like.UserID, chain.GetAuthorIDs()...)...)
	}
	message, err := s.Records.ResolveMessage(ctx, like.MessageID)
	if err != nil {
		return journal.Result{}, err
	}
	like.MessageID = message.ID
	return s.addLike(ctx, like, existingMessage, access.NewInteractionChecks(s.Prefix, like.UserID, message.AuthorID)...)
}

func (s *Service) addLike(ctx context.Context, like LikeParams, mode string, preconditions ...command.Command) (journal.Result, error) {
	p, messageID := s.Prefix, like.MessageID
	commit := addLike.Call(p.Key(keys.LikeOrder, messageID), p.Key(keys.Likes, messageID), p.Key(keys.Message, messageID),
		p.Key(keys.MessageCache, messageID), command.FormatInt(like.UserID), mode)
	return s.addPair(ctx, pair{relation: Likes, memberID: messageID, ownerID: like.UserID}, commit, preconditions...)
}

// Unlike removes a like, and reports whether there was one. With RequireMessage it removes the likes of
// both a plain repost and its origin.
func (s *Service) Unlike(ctx context.Context, like LikeParams) (changed bool, err error) {
	if !like.RequireMessage {
		return reportChange(s.removePair(ctx, pair{relation: Likes, memberID: like.MessageID, ownerID: like.UserID}))
	}
	chain, err := s.Records.LoadRepostChain(ctx, like.MessageID)
	if err == nil && len(chain) == 0 {
		err = errs.NewNotFound(keys.Message, like.MessageID)
	}
	for i := 0; i < len(chain) && err == nil; i++ {
		var isRemoved bool
		isRemoved, err = s.Unlike(ctx, LikeParams{MessageID: chain[i].ID, UserID: like.UserID})
		changed = changed || isRemoved
	}
	return changed && err == nil, err
}
