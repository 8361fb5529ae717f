package erase

import (
	"context"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/record"
)

// A cutoff separates what was written before an erasure began from what was written after. Records
// are compared by ID, because an imported one has an older time. Index entries are compared by score.
type cutoff struct {
	time                 int64 // on the user's shard, in Unix microseconds
	messageID, commentID int64

	// topScores has the highest score in each of the user's indexes, which a caller or a wrong clock
	// may have put in the future. It is not stored, so a resumed erasure keeps such entries.
	topScores map[*index.Index]int64
}

func (c cutoff) getMaxScore(x *index.Index) int64 { return max(c.time, c.topScores[x]) }

// includesID reports whether the ID of a message or a comment was allocated before the cutoff.
func (c cutoff) includesID(kind keys.Template, id int64) bool {
	if kind == keys.Comment {
		return id <= c.commentID
	}
	return id <= c.messageID
}

// selectAction decides what an erasure of userID does with an entry of relation, whose record is r.
func (c cutoff) selectAction(userID int64, relation *index.Relation, e index.Entry, r record.Record) content.Action {
	switch {
	case r.AuthorID == userID && c.includesID(r.Kind, r.ID):
		return content.DeleteRecord
	case r.AuthorID == userID || relation.AcceptsCallerIDs && e.Score > c.getMaxScore(relation.Secondary):
		return content.KeepEntry
	}
	return content.RemoveEntry
}

// readCutoff returns a cutoff that follows all completed writes of userID.
func (s *Service) readCutoff(ctx context.Context, userID int64) (cutoff, error) {
	c := cutoff{topScores: map[*index.Index]int64{}}
	batch := s.Client.NewBatch()
	for _, x := range []*index.Index{customTimeline, fanout.PersonalTimeline.Secondary} {
		c.queueTopScore(batch, s.Prefix, x, userID)
	}
	for _, side := range getUserSides() {
		c.queueTopScore(batch, s.Prefix, side.index, userID)
		batch.Queue(side.index.NewCountUnorderedCommand(s.Prefix, userID), func(unorderedCount command.Reply) error {
			if unorderedCount.Bool() { // format 1 data that has only follows or likes left no other sign
				return errs.ErrMigrationRequired
			}
			return nil
		})
	}
	var now command.Reply
	batch.QueueReply(command.NewTime(s.Prefix.Key(keys.User, userID)), &now)
	var err error
	if c.messageID, err = s.IDs.AllocateBoundary(ctx, batch, keys.Message); err != nil {
		return c, err
	}
	if c.commentID, err = s.IDs.AllocateBoundary(ctx, batch, keys.Comment); err != nil {
		return c, err
	}
	c.time, err = now.ParseTime()
	return c, err
}

func (c cutoff) queueTopScore(batch *rdb.Batch, p keys.Prefix, x *index.Index, userID int64) {
	batch.Queue(command.New("ZREVRANGE", p.Key(x.Order, userID), "0", "0", "WITHSCORES"), func(top command.Reply) error {
		c.topScores[x], _ = top.At(1).ParseScore() // 0 if the index has no members
		return nil
	})
}
