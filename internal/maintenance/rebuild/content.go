package rebuild

import (
	"context"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
)

var (
	recountMessage         = scripts.MustLoad("recount_message")
	restoreReposted        = scripts.MustLoad("restore_reposted")
	detectUnfinishedDelete = scripts.MustLoad("detect_unfinished_delete")
)

// repairRecords adds messages or comments to their indexes, and corrects messages' counters. A
// comment whose message is missing stays, unlisted.
func (r *run) repairRecords(ctx context.Context, kind keys.Template, ids []int64) error {
	records, err := r.Records.LoadRecords(ctx, kind, ids...)
	if err == nil {
		records, err = r.deleteOrphanedRecords(ctx, records)
	}
	if err != nil {
		return err
	}
	p := r.Prefix
	var entries []index.Entry
	var fixes []command.Command
	for _, stored := range records {
		entries = append(entries, relations.GetEntries(stored)...)
		if kind != keys.Message {
			continue
		}
		fixes = append(fixes, recountMessage.Call(p.Key(keys.Message, stored.ID), p.Key(keys.Likes, stored.ID),
			p.Key(keys.CommentOrder, stored.ID), p.Key(keys.Reposts, stored.ID)).AllowOOM())
		if stored.IsPlainRepost() {
			fixes = append(fixes, restoreReposted.Call(p.Key(keys.PlainReposts, stored.AuthorID), p.Key(keys.Reposted, stored.AuthorID),
				command.FormatInt(stored.OriginID)).AllowOOM())
		}
	}
	if err := r.reconcileEntries(ctx, entries); err != nil {
		return err
	}
	return r.execFixes(ctx, fixes...)
}

// repairRecordIndex repairs an owner's index of records. Timelines and comment lists are primary
// data, so only the other indexes lose entries.
func (r *run) repairRecordIndex(ctx context.Context, relation *index.Relation, ownerID int64) error {
	switch relation {
	case fanout.PersonalTimeline:
		return r.execFixes(ctx, r.Fanout.NewRebuildOutboxCommand(ownerID, false))
	case relations.MessageComments:
		return r.repairCommentList(ctx, ownerID)
	case relations.Reposts:
		if err := r.completeDelete(ctx, ownerID, command.New("ZSCORE", r.Prefix.Key(keys.Reposts, ownerID), "deleted")); err != nil {
			return err
		}
	}
	return r.removeDanglingEntries(ctx, relation, ownerID)
}

func (r *run) removeDanglingEntries(ctx context.Context, relation *index.Relation, ownerID int64) error {
	return r.Client.ScanCollectionIDs(ctx, "ZSCAN", r.Prefix.Key(relation.Secondary.Order, ownerID), func(ids []int64) error {
		entries := make([]index.Entry, len(ids))
		for i, id := range ids {
			entries[i] = index.Entry{Relation: relation, OwnerID: ownerID, MemberID: id, Score: index.RemoveOnly}
		}
		return r.reconcileMismatches(ctx, entries, index.Entry.NewPrimaryCommand)
	})
}

// repairCommentList marks which listed comments exist, and records messageID in each. Format 1 did not,
// and a failover may lose it.
func (r *run) repairCommentList(ctx context.Context, messageID int64) error {
	err := r.Client.ScanCollectionIDs(ctx, "ZSCAN", r.Prefix.Key(keys.CommentOrder, messageID), func(commentIDs []int64) error {
		exists, err := r.checkExistence(ctx, keys.Comment, commentIDs)
		if err != nil {
			return err
		}
		var fixes []command.Command
		for i, commentID := range commentIDs {
			fixes = append(fixes, relations.NewMarkCommentCommand(r.Prefix, messageID, commentID, exists.At(i).Bool()).AllowOOM(),
				relations.NewAddParentCommand(r.Prefix, commentID, messageID).AllowOOM())
		}
		return r.execFixes(ctx, fixes...)
	})
	if err != nil {
		return err
	}
	return r.completeDelete(ctx, messageID, r.newDetectDeleteCommand(keys.CommentOrder, keys.Comments, messageID))
}

func (r *run) newDetectDeleteCommand(order, members keys.Template, messageID int64) command.Command {
	return detectUnfinishedDelete.Call(r.Prefix.Key(order, messageID), r.Prefix.Key(members, messageID), r.Prefix.Key(keys.Message, messageID))
}

// completeDelete deletes the dependents of a message if readEvidence, on the message's own shard, shows
// that its deletion began.
func (r *run) completeDelete(ctx context.Context, messageID int64, readEvidence command.Command) error {
	evidence, err := r.Client.ExecOne(ctx, readEvidence)
	if err != nil || !index.IsPresent(evidence) {
		return err
	}
	r.fixedCount.Add(1)
	return r.Content.DeleteDependents(ctx, journal.Scope{}, messageID)
}
