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
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

var editMessage = scripts.MustLoad("edit_message")

// EditParams describes an edit. A nil field is left unchanged.
type EditParams struct {
	AuthorID, MessageID int64
	Content             string
	Metadata            *string
	TopicIDs            *[]int64 // in ascending order
}

// EditMessage replaces the content of a message, and its metadata and topics if they are given.
func (s *Service) EditMessage(ctx context.Context, params EditParams) error {
	for {
		old, err := s.getOwnMessage(ctx, params.AuthorID, params.MessageID)
		if err != nil {
			return err
		}
		edited := old
		edited.Content = params.Content
		edited.Metadata = *cmp.Or(params.Metadata, &old.Metadata)
		edited.TopicIDs = *cmp.Or(params.TopicIDs, &old.TopicIDs)
		if old.IsPlainRepost() {
			return errs.NewInvalid("message", "must not be a plain repost, got %d", old.ID)
		}
		if err := validate.CheckContent(edited.Content, edited.Metadata != ""); err != nil {
			return err
		}
		if edited.Content == old.Content && edited.Metadata == old.Metadata && slices.Equal(edited.TopicIDs, old.TopicIDs) {
			return s.completeEarlierWrites(ctx, old) // this may be the retry of an interrupted edit
		}
		status, err := s.commitEdit(ctx, old, edited)
		if err := cmp.Or(err, access.GetError(status)); err != nil || status == journal.StatusOK {
			return err
		}
	}
}

func (s *Service) commitEdit(ctx context.Context, old, edited record.Record) (journal.Status, error) {
	in := newMessageIntent(old, opEdit)
	in.topicIDs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old.TopicIDs, edited.TopicIDs))))
	result, err := s.Journal.Exec(ctx, journal.Scope{}, journal.Write{
		Kind: MessageWrites,
		Mutations: []journal.Mutation{{
			Intent: in, Event: in.newEvent(), Preconditions: access.NewTombstoneChecks(s.Prefix, old.AuthorID),
			Commit: editMessage.Call(s.Prefix.Key(keys.Message, old.ID), s.Prefix.Key(keys.MessageCache, old.ID),
				command.FormatInt(old.EditTime), edited.Content, edited.Metadata, record.FormatIDList(edited.TopicIDs)),
		}},
		AfterCommit: func(*journal.Result) error {
			_, err := s.Indexes.ReconcileEntries(ctx, relations.NewTopicEntries(old.ID, in.topicIDs, old.Time))
			return err
		},
	})
	return result.Status, err
}

// getOwnMessage returns a message, ErrNotFound, or ErrNotAuthor if authorID did not write it.
func (s *Service) getOwnMessage(ctx context.Context, authorID, messageID int64) (record.Record, error) {
	var r record.Record
	batch := s.Client.NewBatch()
	access.QueueTombstoneCheck(batch, s.Prefix, authorID)
	s.Records.QueueRecord(batch, keys.Message, messageID, &r)
	switch err := batch.ExecPending(ctx); {
	case err != nil:
		return r, err
	case !r.Exists():
		return r, errs.NewNotFound(keys.Message, messageID)
	case r.AuthorID != authorID:
		return r, errs.ErrNotAuthor
	}
	return r, nil
}
