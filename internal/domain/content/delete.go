package content

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

var (
	deleteMessage   = scripts.MustLoad("delete_message")
	checkDependents = scripts.MustLoad("check_dependents")
)

// DeleteMessage deletes a message, or returns ErrNotAuthor if authorID did not write it.
func (s *Service) DeleteMessage(ctx context.Context, authorID, messageID int64) error {
	r, err := s.getOwnMessage(ctx, authorID, messageID)
	if err != nil {
		return err
	}
	return s.DeleteRecords(ctx, journal.Scope{}, r)
}

// DeleteRecords deletes records of one kind, with their index entries and dependents.
func (s *Service) DeleteRecords(ctx context.Context, scope journal.Scope, records ...record.Record) (err error) {
	if len(records) > 0 && records[0].Kind == keys.Comment {
		return s.deleteComments(ctx, scope, records)
	}
	for len(records) > 0 && err == nil {
		records, err = s.deleteMessages(ctx, scope, records)
	}
	return err
}

// deleteMessages returns those of records that a concurrent edit kept it from deleting, as they now are.
// It leaves the IDs in inboxes and custom timelines, where readers skip them.
func (s *Service) deleteMessages(ctx context.Context, scope journal.Scope, records []record.Record) (edited []record.Record, err error) {
	p, mutations, ids := s.Prefix, make([]journal.Mutation, len(records)), make([]int64, len(records))
	var topicEntries []index.Entry
	for i, r := range records {
		in := newMessageIntent(r, opDelete)
		ids[i] = r.ID
		mutations[i] = journal.Mutation{Intent: in, Commit: deleteMessage.Call(p.Key(keys.Message, r.ID), p.Key(keys.MessageCache, r.ID),
			p.Key(keys.Likes, r.ID), p.Key(keys.Comments, r.ID), p.Key(keys.Reposts, r.ID), p.Key(keys.Message.CommitMarker(), r.ID), command.FormatInt(r.EditTime))}
		if scope.IsWithinErasure || !scope.IsCascade {
			mutations[i].Event = in.newEvent()
		}
		s.Indexes.AppendRemoveSteps(&mutations[i], in.getRemovableEntries()...)
		topicEntries = append(topicEntries, relations.NewTopicEntries(r.ID, r.TopicIDs, index.RemoveOnly)...)
	}
	_, err = s.Journal.Exec(ctx, scope, journal.Write{
		Kind: MessageWrites, Mutations: mutations, AllowOOM: true,
		AfterCommit: func(first *journal.Result) (err error) {
			if _, err := s.Indexes.ReconcileEntries(ctx, topicEntries); err != nil {
				return err
			}
			if len(ids) > 1 || first.Status == journal.StatusStale {
				if edited, err = s.Records.LoadRecords(ctx, keys.Message, ids...); err != nil {
					return err
				}
			}
			return s.DeleteDependents(ctx, scope, ids...)
		},
	})
	return slices.DeleteFunc(edited, func(r record.Record) bool { return !r.Exists() }), err
}

// DeleteDependents deletes the dependents of those messages that do not exist. The caller must have
// evidence that they were deleted.
func (s *Service) DeleteDependents(ctx context.Context, scope journal.Scope, messageIDs ...int64) error {
	scope.IsCascade = true
	p, commands := s.Prefix, make([]command.Command, len(messageIDs))
	for i, id := range messageIDs {
		commands[i] = checkDependents.Call(p.Key(keys.Message, id), p.Key(keys.Comments, id),
			p.Key(keys.LikeOrder, id), p.Key(keys.CommentOrder, id), p.Key(keys.Reposts, id))
	}
	hasDependents, err := s.Client.Exec(ctx, commands...)
	var idsToRecheck []int64
	for i := 0; i < len(messageIDs) && err == nil; i++ {
		if hasDependents.At(i).Bool() {
			idsToRecheck = append(idsToRecheck, messageIDs[i])
			err = s.deleteDependentsOnce(ctx, scope, messageIDs[i])
		}
	}
	if err != nil || idsToRecheck == nil {
		return err
	}
	return s.DeleteDependents(ctx, scope, idsToRecheck...)
}

func (s *Service) deleteDependentsOnce(ctx context.Context, scope journal.Scope, messageID int64) error {
	err := s.DeleteIndexedRecords(ctx, scope, relations.MessageComments, messageID, func(_ index.Entry, comment record.Record) Action {
		switch {
		case !comment.IsListedOn(messageID):
			return RemoveEntry
		case len(comment.GetParentIDs()) > 1:
			return removeParent
		}
		return DeleteRecord
	})
	if err != nil {
		return err
	}
	err = s.DeleteIndexedRecords(ctx, scope, relations.Reposts, messageID, func(_ index.Entry, repost record.Record) Action {
		if repost.IsPlainRepost() && repost.OriginID == messageID {
			return DeleteRecord
		}
		return RemoveEntry
	})
	if err != nil {
		return err
	}
	return s.Graph.RemoveRange(ctx, scope, graph.Likes, index.Range{Index: graph.Likes.Indexes.Primary, OwnerID: messageID, MaxScore: index.MaxScore})
}

// An Action is what [Service.DeleteIndexedRecords] does with one entry.
type Action int

// The actions.
const (
	KeepEntry    Action = iota
	RemoveEntry         // and keep the record, if there is one
	DeleteRecord        // which removes the entry too
	removeParent        // from a comment; the entry is then selected again
)

// DeleteIndexedRecords applies selectAction to each of an owner's entries in indexed. The
// record that it passes may not exist.
func (s *Service) DeleteIndexedRecords(ctx context.Context, scope journal.Scope, indexed *index.Relation, ownerID int64,
	selectAction func(index.Entry, record.Record) Action,
) error {
	entryRange := index.Range{Index: indexed.Secondary, OwnerID: ownerID, MaxScore: index.MaxScore}
	return s.Indexes.RemoveInBatches(ctx, scope, entryRange, func(entries []index.Entry) (keptCount int, err error) {
		ids := make([]int64, len(entries))
		for i, e := range entries {
			ids[i] = e.MemberID
		}
		records, err := s.Records.LoadRecords(ctx, indexed.Record, ids...)
		if err != nil {
			return 0, err
		}
		var recordsToDelete []record.Record
		var removals []command.Command
		for i, e := range entries {
			switch selectAction(e, records[i]) {
			case KeepEntry:
				keptCount++
			case RemoveEntry:
				removals = append(removals, indexed.Secondary.Remove(s.Prefix, e))
			case removeParent:
				removals = append(removals, relations.NewRemoveParentCommand(s.Prefix, e.MemberID, ownerID).AllowOOM())
			case DeleteRecord:
				recordsToDelete = append(recordsToDelete, records[i])
			}
		}
		if _, err := s.Client.Exec(ctx, removals...); err != nil {
			return 0, err
		}
		return keptCount, s.DeleteRecords(ctx, scope, recordsToDelete...)
	})
}
