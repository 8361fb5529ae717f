package user

import (
	"context"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/journal"
)

var markPending = scripts.MustLoad("mark_pending")

var writeKind = &journal.Kind{Name: "signup", PartitionCount: 1, Decode: func(stored journal.StoredIntent, _ int64) journal.Intent {
	return intent{userID: stored[0], operation: operation(stored[1])}
}}

// An operation is what a write does to an account. The values are stored.
type operation int64

const (
	opLegacy operation = iota // any write by an earlier release, which did not mark a new account as pending
	opCreate
	opUpdate
	opRename // an update that includes the name
	opDelete
)

type intent struct {
	userID    int64
	operation operation
}

func (in intent) Encode() journal.StoredIntent {
	return journal.StoredIntent{in.userID, int64(in.operation)}
}
func (in intent) InvolvesUser(userID int64) bool { return in.userID == userID }

// newEvent returns the event for a write that leaves an account. The erasure logs a deletion.
func (in intent) newEvent() eventlog.Event {
	switch in.operation {
	case opCreate:
		return eventlog.Event{Kind: eventlog.AccountCreated, ActorID: in.userID}
	case opDelete:
		return eventlog.Event{}
	}
	return eventlog.Event{Kind: eventlog.AccountUpdated, ActorID: in.userID}
}

// RegisterHandlers registers the recovery of account writes.
func (s *Service) RegisterHandlers() { journal.RegisterHandler(s.Journal, writeKind, s.recoverWrite) }

func (s *Service) recoverWrite(ctx context.Context, _ journal.Scope, in intent) (eventlog.Event, error) {
	if in.operation == opLegacy {
		if _, err := s.Client.ExecOne(ctx, markPending.Call(s.Prefix.Key(keys.User, in.userID)).AllowOOM()); err != nil {
			return eventlog.Event{}, err
		}
	}
	state, err := s.ReconcileAccount(ctx, in.userID)
	if err == nil {
		err = s.invalidateCaches(ctx, in)
	}
	if !state.Exists {
		return eventlog.Event{}, err
	}
	return in.newEvent(), err
}

// writeAccount runs mutation for in. A creation gets StatusOK exactly if it leaves the new account.
func (s *Service) writeAccount(ctx context.Context, in intent, mutation journal.Mutation) (journal.Result, error) {
	mutation.Intent, mutation.Event = in, in.newEvent()
	return s.Journal.Exec(ctx, journal.Scope{}, journal.Write{
		Kind: writeKind, Mutations: []journal.Mutation{mutation}, AllowOOM: in.operation == opDelete,
		AfterCommit: func(result *journal.Result) error {
			if in.operation == opCreate && result.Status == journal.StatusOK { // it was pending throughout, so a concurrent write reconciles after it
				return s.invalidateCaches(ctx, in)
			}
			state, err := s.ReconcileAccount(ctx, in.userID)
			if err != nil {
				return err
			}
			if in.operation == opCreate && result.IsCommitted {
				result.Status = journal.StatusTaken
				if state.Exists {
					result.Status = journal.StatusOK
				}
			}
			return s.invalidateCaches(ctx, in)
		},
	})
}

// invalidateCaches deletes the cached messages that may have another name. An imported ID may have posted before.
func (s *Service) invalidateCaches(ctx context.Context, in intent) error {
	if in.operation == opUpdate {
		return nil
	}
	return s.Records.InvalidateAuthor(ctx, in.userID)
}
