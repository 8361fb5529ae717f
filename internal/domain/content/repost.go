package content

import (
	"context"

	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// findPlainRepost returns a user's plain repost of a message. The record does not exist if there is none.
func (s *Service) findPlainRepost(ctx context.Context, userID, originID int64) (record.Record, error) {
	score := command.FormatInt(originID)
	for {
		members, err := s.Client.ExecOne(ctx, command.New("ZRANGEBYSCORE", s.Prefix.Key(keys.PlainReposts, userID), score, score, "LIMIT", "0", "1"))
		if err != nil || members.Len() == 0 {
			return record.Record{}, err
		}
		repostID, err := members.At(0).ParseInt()
		if err != nil {
			return record.Record{}, err
		}
		repost, err := s.Records.LoadRecord(ctx, keys.Message, repostID)
		if err != nil || repost.Exists() {
			return repost, err
		}
		dangling := index.Entry{Relation: relations.PlainReposts, OwnerID: userID, MemberID: repostID, Score: index.RemoveOnly}
		if _, err := s.Indexes.ReconcileEntries(ctx, []index.Entry{dangling}); err != nil {
			return record.Record{}, err
		}
	}
}

// reusePlainRepost returns the plain repost that draft would duplicate, which may not exist, if checks pass.
// It publishes one that package weibo created, because that may be on no timeline.
func (s *Service) reusePlainRepost(ctx context.Context, draft record.Record, checks []command.Command) (record.Record, error) {
	r, err := s.findPlainRepost(ctx, draft.AuthorID, draft.OriginID)
	if err != nil || !r.Exists() {
		return r, err
	}
	if err := s.completeEarlierWrites(ctx, r, checks...); err != nil || r.IsPublished {
		return r, err
	}
	in := newMessageIntent(r, opPublish)
	return r, s.Journal.Run(ctx, MessageWrites, in, func() (eventlog.Event, error) {
		_, err := s.recoverMessage(ctx, journal.Scope{}, in)
		return eventlog.Event{}, err // its creation has been logged
	})
}

// Unrepost deletes a user's plain reposts of a message, and reports whether there were any. If
// originID is itself a plain repost that the user has not reposted, it stands for its origin.
func (s *Service) Unrepost(ctx context.Context, userID, originID int64) (changed bool, err error) {
	if err := access.RequireNotDeleted(ctx, s.Client, s.Prefix, userID); err != nil {
		return false, err
	}
	for {
		repost, err := s.findPlainRepost(ctx, userID, originID)
		if err != nil {
			return false, err
		}
		if repost.Exists() {
			if err := s.DeleteRecords(ctx, journal.Scope{}, repost); err != nil {
				return false, err
			}
			changed = true
			continue
		}
		if changed {
			return true, nil
		}
		origin, err := s.Records.GetRecord(ctx, keys.Message, originID)
		if err != nil || !origin.IsPlainRepost() {
			return false, err
		}
		originID = origin.OriginID
	}
}
