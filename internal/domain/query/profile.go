package query

import (
	"context"

	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

// A Profile is a user as a viewer sees them.
type Profile struct {
	ID                                     int64
	Name, Metadata                         string
	FollowingCount, FanCount, MessageCount int
	IsFollowed, FollowsViewer              bool
	IsBlocked, BlocksViewer                bool
}

// GetAuthorID implements [Item].
func (p Profile) GetAuthorID() int64 { return p.ID }

// IsBackdated implements [Item].
func (Profile) IsBackdated() bool { return false }

// LoadProfiles is the [Loader] of users.
func (v *View) LoadProfiles(ctx context.Context, refs []codec.ItemRef, profiles []Profile) error {
	var viewerBlocks *blockChecker
	if v.viewerID != 0 {
		viewerBlocks = v.getBlockChecker(v.viewerID)
	}
	prefix, userIDs := v.service.Prefix, make([]int64, len(refs))
	for i, ref := range refs {
		profile := &profiles[i]
		profile.ID, userIDs[i] = ref.ID, ref.ID
		v.batch.QueueInt(command.New("SCARD", prefix.Key(keys.Following, ref.ID)), &profile.FollowingCount)
		v.batch.QueueInt(command.New("SCARD", prefix.Key(keys.Fans, ref.ID)), &profile.FanCount)
		v.batch.QueueInt(command.New("ZCARD", prefix.Key(keys.PersonalTimeline, ref.ID)), &profile.MessageCount)
		v.batch.Queue(command.New("HGET", prefix.Key(keys.User, ref.ID), "metadata"), func(metadata command.Reply) error {
			profile.Metadata = metadata.Text()
			return nil
		})
		v.requestBlockCheck(ref.ID)
		if v.viewerID != 0 {
			v.batch.QueueBool(graph.NewIsFollowingCommand(prefix, ref.ID, v.viewerID), &profile.FollowsViewer)
		}
	}
	v.batch.QueueStrings(prefix.Keys(keys.Name, userIDs), func(i int, name command.Reply) error {
		profiles[i].Name = name.Text()
		return nil
	})
	v.queueViewerMembership(keys.Following, userIDs, func(i int) { profiles[i].IsFollowed = true })
	v.queueUserReads()
	if err := v.batch.Flush(ctx); err != nil || viewerBlocks == nil {
		return err
	}
	for i, userID := range userIDs {
		flags := viewerBlocks.flagsByUser[userID]
		profiles[i].IsBlocked, profiles[i].BlocksViewer = flags&isBlocking != 0, flags&isBlockedBy != 0
	}
	return nil
}
