package content

import (
	"context"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// insertMessage completes mutation, which stores r, and runs it. Topics are many and on any shard, so
// they are not steps but are added together afterwards.
func (s *Service) insertMessage(ctx context.Context, r record.Record, author fanout.Author, mutation journal.Mutation) (journal.Result, error) {
	in := newMessageIntent(r, opCreate)
	if r.IsPublished {
		in.operation = opPublish
	}
	mutation.Intent, mutation.Event = in, in.newEvent()
	s.Indexes.AppendAddSteps(&mutation, relations.GetNewMessageEntries(r)...)
	return s.Journal.Exec(ctx, journal.Scope{}, journal.Write{
		Kind: MessageWrites, Mutations: []journal.Mutation{mutation}, SkipJournalIfAtomic: !r.IsPublished,
		AfterCommit: func(result *journal.Result) (err error) {
			switch {
			case !result.IsCommitted:
				return nil
			case result.Status == journal.StatusTaken:
				return s.DeleteRecords(ctx, journal.Scope{}, r)
			case s.Client.IsSharded():
				if result.Status, err = s.reconcileNewMessage(ctx, journal.Scope{}, r); err != nil || result.Status != journal.StatusOK {
					return err
				}
			}
			return s.publishMessage(ctx, journal.Scope{}, r, author)
		},
	})
}

// publishMessage adds a new message to its topics and delivers it, if package feed created it.
func (s *Service) publishMessage(ctx context.Context, scope journal.Scope, r record.Record, author fanout.Author) error {
	if _, err := s.Indexes.ReconcileEntries(ctx, relations.NewTopicEntries(r.ID, r.TopicIDs, r.Time)); err != nil || !r.IsPublished {
		return err
	}
	return s.Fanout.DeliverMessage(ctx, scope, codec.ItemRef{Time: r.Time, ID: r.ID, AuthorID: r.AuthorID}, author)
}

// reconcileNewMessage reconciles the entries of a message whose creation is incomplete. If it has to
// roll the creation back, it returns a status other than StatusOK.
func (s *Service) reconcileNewMessage(ctx context.Context, scope journal.Scope, r record.Record) (journal.Status, error) {
	for {
		result, err := s.reconcileNewRecord(ctx, scope, r, relations.GetNewMessageEntries(r))
		if err != nil || result.Status != journal.StatusOK || result.Rejected == nil {
			return result.Status, err
		}
		other, err := s.findPlainRepost(ctx, r.AuthorID, r.OriginID)
		if err != nil {
			return "", err
		}
		if other.Exists() && other.ID != r.ID {
			return journal.StatusTaken, s.DeleteRecords(ctx, scope, r)
		}
	}
}

// recoverMessage completes a write of a message that exists, and removes the traces of one that does not.
func (s *Service) recoverMessage(ctx context.Context, scope journal.Scope, in messageIntent) (eventlog.Event, error) {
	r, err := s.Records.LoadRecord(ctx, keys.Message, in.messageID)
	if err != nil {
		return eventlog.Event{}, err
	}
	exists, entries := r.AuthorID == in.authorID, relations.NewTopicEntries(in.messageID, in.topicIDs, index.RemoveOnly)
	if exists {
		entries = relations.NewTopicEntries(in.messageID, in.topicIDs, r.Time)
	} else {
		entries = append(entries, in.getRemovableEntries()...)
	}
	_, err = s.Indexes.ReconcileEntries(ctx, entries)
	switch {
	case err != nil:
	case in.operation == opDelete && !exists:
		return in.newEvent(), s.DeleteDependents(ctx, scope, in.messageID)
	case in.operation == opEdit && r.EditTime != 0:
		return in.newEvent(), nil
	case exists && (in.operation == opPublish || in.operation == opCreate):
		return s.recoverNewMessage(ctx, scope, in, r)
	}
	return eventlog.Event{}, err
}

func (s *Service) recoverNewMessage(ctx context.Context, scope journal.Scope, in messageIntent, r record.Record) (eventlog.Event, error) {
	r.IsPublished = in.operation == opPublish
	if status, err := s.reconcileNewMessage(ctx, scope, r); err != nil || status != journal.StatusOK {
		return eventlog.Event{}, err
	}
	var author fanout.Author
	batch := s.Client.NewBatch()
	batch.Queue(command.New("DEL", s.Prefix.Key(keys.MessageCache, r.ID)), nil) // it may have missed a change of name
	s.Fanout.QueueAuthor(batch, r.AuthorID, &author)
	if err := batch.ExecPending(ctx); err != nil {
		return eventlog.Event{}, err
	}
	r.TopicIDs = nil // those of the intent are reconciled, and an edit has its own entry for any others
	return in.newEvent(), s.publishMessage(ctx, scope, r, author)
}
