package fanout

import (
	"cmp"
	"context"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
)

// PushToTimeline adds any message ID to a user's personal timeline, without appending it to any inbox.
func (s *Service) PushToTimeline(ctx context.Context, userID, messageID, time int64) error {
	timeline, e := PersonalTimeline.Secondary, index.Entry{OwnerID: userID, MemberID: messageID, Score: time}
	check := access.NewTombstoneChecks(s.Prefix, userID)[0]
	post := codec.ItemRef{Time: time, ID: messageID, AuthorID: userID}
	steps := []command.Command{check, s.NewPushCommand(post)}
	if s.Client.IsSharded() {
		steps = append(steps, check)
	}
	replies, err := s.Client.ExecSteps(ctx, steps)
	deletedErr := access.GetError(journal.GetStatus(replies.At(0).Last()))
	if deletedErr != nil && replies.At(0).Len() > 1 { // the deletion began during the push, and may have missed it
		_, err = s.Client.ExecOne(ctx, timeline.Remove(s.Prefix, e))
	} else if isPullMode := replies.At(0).At(1).Bool(); isPullMode {
		err = s.AppendToPullLog(ctx, post)
	}
	return cmp.Or(err, deletedErr)
}
