package content

import (
	"cmp"
	"context"
	"slices"

	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// maxScannedListLength bounds the list elements that one round trip of deletes makes Redis scan, because
// LREM scans a whole list and Redis serves no other client meanwhile.
const maxScannedListLength = 250_000

var deleteComment = scripts.MustLoad("delete_comment")

// insertComment completes mutation, which stores r, and runs it.
func (s *Service) insertComment(ctx context.Context, r record.Record, mutation journal.Mutation) (journal.Result, error) {
	in := commentIntent{messageID: r.OriginID, commentID: r.ID, authorID: r.AuthorID, operation: opCreateComment}
	mutation.Intent, mutation.Event = in, in.newEvent()
	s.Indexes.AppendAddSteps(&mutation, relations.GetEntries(r)...)
	return s.Journal.Exec(ctx, journal.Scope{}, journal.Write{
		Kind: commentWrites, Mutations: []journal.Mutation{mutation}, SkipJournalIfAtomic: true,
		AfterCommit: func(result *journal.Result) error {
			if !result.IsCommitted {
				return nil
			}
			reconciled, err := s.reconcileNewRecord(ctx, journal.Scope{}, r, relations.GetEntries(r))
			result.Status = reconciled.Status
			return err
		},
	})
}

// PushComment adds commentID to the start of a message's list. Neither has to exist.
func (s *Service) PushComment(ctx context.Context, messageID, commentID int64) error {
	e := index.Entry{Relation: relations.PushedComments, OwnerID: messageID, MemberID: commentID, Score: index.ScoreNow}
	comment, err := s.Records.LoadRecord(ctx, keys.Comment, commentID)
	if err != nil {
		return err
	}
	if !comment.Exists() { // the ID is the caller's own, so recovery must never remove it
		_, err := s.Client.ExecOne(ctx, relations.PushedIDs.Secondary.Add(s.Prefix, e))
		return err
	}
	chain, err := s.Records.LoadRepostChain(ctx, messageID)
	if err != nil {
		return err
	}
	in := commentIntent{messageID: messageID, commentID: commentID, authorID: comment.AuthorID, operation: opPushComment}
	mutation := journal.Mutation{
		Intent: in, Commit: relations.NewAddParentCommand(s.Prefix, commentID, messageID),
		Preconditions: append(access.NewInteractionChecks(s.Prefix, comment.AuthorID, chain.GetAuthorIDs()...), journal.RequireKey(s.Prefix.Key(keys.Comment, commentID))),
	}
	if !comment.IsListedOn(messageID) {
		mutation.Event = in.newEvent()
	}
	s.Indexes.AppendAddSteps(&mutation, e)
	result, err := s.Journal.Exec(ctx, journal.Scope{}, journal.Write{
		Kind: commentWrites, Mutations: []journal.Mutation{mutation}, SkipJournalIfAtomic: true,
		AfterCommit: func(*journal.Result) error {
			_, err := s.recoverComment(ctx, journal.Scope{}, in)
			return err
		},
	})
	return cmp.Or(err, access.GetError(result.Status)) // a comment that was deleted meanwhile is not listed
}

// recoverComment adds or removes the entries that an intent names, to match the comment's hash. It leaves
// the comment's other entries, because no journal entry would lead recovery to them.
func (s *Service) recoverComment(ctx context.Context, scope journal.Scope, in commentIntent) (eventlog.Event, error) {
	r, err := s.Records.LoadRecord(ctx, keys.Comment, in.commentID)
	if err != nil {
		return eventlog.Event{}, err
	}
	entries := in.getRemovableEntries()
	hasTakenEffect := in.operation == opDeleteComment
	if r.Exists() {
		entries = slices.DeleteFunc(relations.GetEntries(r), func(e index.Entry) bool {
			e.Score = index.RemoveOnly
			return !slices.Contains(entries, e)
		})
		hasTakenEffect = in.operation != opDeleteComment && (in.messageID == 0 || r.IsListedOn(in.messageID))
	}
	var result index.ReconcileResult
	if r.Exists() && in.operation == opCreateComment {
		result, err = s.reconcileNewRecord(ctx, scope, r, entries)
	} else {
		_, err = s.Indexes.ReconcileEntries(ctx, entries)
	}
	if !hasTakenEffect || result.Status != journal.StatusOK {
		return eventlog.Event{}, err
	}
	return in.newEvent(), err
}

// DeleteComment deletes a comment on a message or, if that is a plain repost, on its origin. It returns
// ErrNotAuthor unless userID wrote the comment or the message that lists it.
func (s *Service) DeleteComment(ctx context.Context, userID, messageID, commentID int64) error {
	var comment, message record.Record
	var isListed command.Reply
	batch := s.Client.NewBatch()
	access.QueueTombstoneCheck(batch, s.Prefix, userID)
	s.Records.QueueRecord(batch, keys.Comment, commentID, &comment)
	s.Records.QueueRecord(batch, keys.Message, messageID, &message)
	batch.QueueReply(relations.MessageComments.Secondary.NewContainsCommand(s.Prefix, messageID, commentID), &isListed)
	switch err := batch.ExecPending(ctx); {
	case err != nil:
		return err
	case !message.Exists():
		return errs.NewNotFound(keys.Message, messageID)
	case !index.IsPresent(isListed) && message.IsPlainRepost():
		return s.DeleteComment(ctx, userID, message.OriginID, commentID)
	case !comment.Exists() || !index.IsPresent(isListed):
		return errs.NewNotFound(keys.Comment, commentID)
	case userID != comment.AuthorID && userID != message.AuthorID:
		return errs.ErrNotAuthor
	}
	return s.DeleteRecords(ctx, journal.Scope{}, comment)
}

// deleteComments deletes records in as many writes as it takes to keep each one short. A cascade keeps
// those that have been pushed since they were read, and selects them again. Any other delete has one record.
func (s *Service) deleteComments(ctx context.Context, scope journal.Scope, records []record.Record) error {
	listLengths := make([]int, len(records)) // of each comment's messages together
	batch := s.Client.NewBatch()
	for i := 0; i < len(records) && len(records) > 1; i++ {
		for _, messageID := range records[i].GetParentIDs() {
			batch.Queue(command.New("LLEN", s.Prefix.Key(keys.Comments, messageID)), func(length command.Reply) error {
				listLengths[i] += int(length.Int())
				return nil
			})
		}
	}
	err := batch.Flush(ctx)
	for i := 0; i < len(records) && err == nil; {
		start := i
		for scannedLength := 0; i < len(records) && (scannedLength == 0 || scannedLength+listLengths[i] <= maxScannedListLength); i++ {
			scannedLength += listLengths[i]
		}
		var result journal.Result
		result, err = s.execCommentDeletes(ctx, scope, records[start:i])
		if result.Status == journal.StatusStale && !scope.IsCascade {
			r, err := s.Records.LoadRecord(ctx, keys.Comment, records[0].ID)
			if err != nil || !r.Exists() {
				return err
			}
			return s.deleteComments(ctx, scope, []record.Record{r})
		}
	}
	return err
}

// execCommentDeletes deletes records in one write. The lists of a comment's other messages may be
// many, so they are not steps but are updated together afterwards.
func (s *Service) execCommentDeletes(ctx context.Context, scope journal.Scope, records []record.Record) (journal.Result, error) {
	var mutations []journal.Mutation
	var otherEntries []index.Entry
	for _, r := range records {
		commentKey, parentIDs := s.Prefix.Key(keys.Comment, r.ID), r.GetParentIDs()
		in := commentIntent{messageID: cmp.Or(parentIDs...), commentID: r.ID, authorID: r.AuthorID, operation: opDeleteComment}
		mutation := journal.Mutation{Commit: deleteComment.Call(commentKey, s.Prefix.Key(keys.Comment.CommitMarker(), r.ID), record.FormatIDList(r.PushedToIDs))}
		s.Indexes.AppendRemoveSteps(&mutation, in.getRemovableEntries()...)
		if len(parentIDs) > 1 {
			in.otherMessageIDs = parentIDs[1:]
			otherEntries = append(otherEntries, in.getRemovableEntries()...)
		}
		mutation.Intent = in
		if !scope.IsCascade {
			mutation.Event = in.newEvent()
		}
		if !scope.IsCascade && !s.Client.IsSharded() {
			mutation.Preconditions = []command.Command{journal.RequireKey(commentKey).AllowOOM()}
		}
		mutations = append(mutations, mutation)
	}
	return s.Journal.Exec(ctx, scope, journal.Write{
		Kind: commentWrites, Mutations: mutations, AllowOOM: true, SkipJournalIfAtomic: otherEntries == nil,
		AfterCommit: func(*journal.Result) error {
			_, err := s.Indexes.ReconcileEntries(ctx, otherEntries)
			return err
		},
	})
}
