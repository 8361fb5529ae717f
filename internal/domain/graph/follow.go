package graph

import (
	"context"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
)

var (
	addFollow    = scripts.MustLoad("add_follow")
	removeFollow = scripts.MustLoad("remove_follow")

	maxInboxLength = command.FormatInt(fanout.MaxInboxLength)
)

// Follows relates a user, as the owner, to their fans.
var Follows = newRelation(&Relation{
	Indexes: &index.Relation{
		Primary:   &index.Index{Order: keys.FollowingOrder, Set: keys.Following, Add: newFollowBuilder(addFollow), Remove: newFollowBuilder(removeFollow)},
		Secondary: newFansIndex(),
	},
	journalName: "follow", addedKind: eventlog.Followed, removedKind: eventlog.Unfollowed,
	isBlockable: true, afterReconcile: (*Service).invalidateInboxes,
})

func newFollowBuilder(script *command.Script) index.CommandBuilder {
	return func(p keys.Prefix, e index.Entry) command.Command {
		return script.Call(p.Key(keys.FollowingOrder, e.OwnerID), p.Key(keys.Following, e.OwnerID), p.Key(keys.Inbox, e.OwnerID),
			command.FormatInt(e.MemberID), codec.EncodeInvalidation(e.MemberID), maxInboxLength)
	}
}

func newFansIndex() *index.Index {
	fans := index.NewOrderedSet(keys.FanOrder, keys.Fans)
	fans.Check = index.NewCheck(keys.FanOrder, keys.Fans, "SCARD")
	return fans
}

// invalidateInboxes invalidates each target again. A reader may have applied the first
// invalidation before the target's fans were updated, and so have missed a post.
func (s *Service) invalidateInboxes(ctx context.Context, entries []index.Entry) error {
	var commands []command.Command
	for _, e := range entries {
		commands = append(commands, s.Fanout.NewAppendCommands([]int64{e.MemberID}, codec.EncodeInvalidation(e.OwnerID))...)
	}
	return s.Fanout.AppendToInboxes(ctx, commands)
}

// Follow makes fanID follow targetID, and reports whether that is new.
func (s *Service) Follow(ctx context.Context, fanID, targetID int64) (changed bool, err error) {
	if err := checkUserPair("fan", fanID, targetID); err != nil {
		return false, err
	}
	p := pair{relation: Follows, memberID: fanID, ownerID: targetID}
	return reportChange(s.addPair(ctx, p, Follows.Indexes.Primary.Add(s.Prefix, p.getEntry().Reverse()), p.newInvariantChecks(s.Prefix)...))
}

// Unfollow ends a follow, and reports whether there was one.
func (s *Service) Unfollow(ctx context.Context, fanID, targetID int64) (changed bool, err error) {
	if err := checkUserPair("fan", fanID, targetID); err != nil {
		return false, err
	}
	return reportChange(s.removePair(ctx, pair{relation: Follows, memberID: fanID, ownerID: targetID}))
}

// NewIsFollowingCommand returns a command that replies 1 if fanID follows targetID.
func NewIsFollowingCommand(p keys.Prefix, fanID, targetID int64) command.Command {
	return Follows.Indexes.Primary.NewContainsCommand(p, fanID, targetID)
}
