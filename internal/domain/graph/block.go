package graph

import (
	"context"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
)

// Blocks relates a user, as the owner, to those who block them.
var Blocks = newRelation(&Relation{
	Indexes: &index.Relation{
		Primary:   index.NewOrderedSet(keys.BlockingOrder, keys.Blocking),
		Secondary: index.NewOrderedSet(keys.BlockedByOrder, keys.BlockedBy),
	},
	journalName: "block", addedKind: eventlog.Blocked, removedKind: eventlog.Unblocked,
	IsRestriction: true,
	afterReconcile: func(s *Service, ctx context.Context, blocks []index.Entry) error {
		_, err := s.EndBlockedFollows(ctx, blocks)
		return err
	},
})

// Block makes userID block targetID, ends the follows between them, and reports whether the block is new.
func (s *Service) Block(ctx context.Context, userID, targetID int64) (changed bool, err error) {
	if err := checkUserPair("user", userID, targetID); err != nil {
		return false, err
	}
	p := pair{relation: Blocks, memberID: userID, ownerID: targetID}
	return reportChange(s.addPair(ctx, p, Blocks.Indexes.Primary.NewAddPrimaryCommand(s.Prefix, p.getEntry().Reverse()), p.newInvariantChecks(s.Prefix)...))
}

// Unblock ends a block, and reports whether there was one.
func (s *Service) Unblock(ctx context.Context, userID, targetID int64) (changed bool, err error) {
	if err := checkUserPair("user", userID, targetID); err != nil {
		return false, err
	}
	p := pair{relation: Blocks, memberID: userID, ownerID: targetID}
	// A block that is interrupted or still in progress has not ended the follows, and would not once it is gone.
	if _, err := s.EndBlockedFollows(ctx, []index.Entry{p.getEntry()}); err != nil {
		return false, err
	}
	return reportChange(s.removePair(ctx, p))
}

// EndBlockedFollows removes the follows, in either direction, between the users of those blocks that
// exist. It returns their number. That includes a follow that is only in the secondary index.
func (s *Service) EndBlockedFollows(ctx context.Context, blocks []index.Entry) (removedCount int, err error) {
	var candidates []pair
	var commands []command.Command
	for _, e := range blocks {
		for _, users := range []index.Entry{e, e.Reverse()} {
			follow := pair{relation: Follows, memberID: users.MemberID, ownerID: users.OwnerID}
			candidates = append(candidates, follow)
			commands = append(commands, e.NewPrimaryCommand(s.Prefix), follow.getEntry().NewPrimaryCommand(s.Prefix), follow.getEntry().NewSecondaryCommand(s.Prefix))
		}
	}
	replies, err := s.Client.Exec(ctx, commands...)
	for i := 0; i < len(candidates) && err == nil; i++ {
		isBlocked, isFollowing, isFan := replies.At(3*i).Bool(), replies.At(3*i+1).Bool(), replies.At(3*i+2).Bool()
		if isBlocked && (isFollowing || isFan) {
			// The reads are not atomic, so the follow may be a new one that an unblock has allowed.
			block := blocks[i/2]
			requireBlock := block.Relation.Primary.NewRequireMemberCheck(s.Prefix, block.Reverse())
			var result journal.Result
			result, err = s.removePairs(ctx, journal.Scope{IsCascade: true}, candidates[i:i+1], requireBlock)
			if result.IsCommitted {
				removedCount++
			}
		}
	}
	return removedCount, err
}
