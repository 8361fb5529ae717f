package erase

import (
	"context"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/journal"
)

// DeleteAccount replaces an account with a tombstone, and erases the user. Without an account it returns
// ErrNotFound, unless it completes an interrupted deletion. Either way, nothing of a deleted user remains.
func (s *Service) DeleteAccount(ctx context.Context, userID int64) error {
	hasAccount, err := s.hasKey(ctx, keys.User, userID)
	if err != nil {
		return err
	}
	if hasAccount {
		return s.Journal.Run(ctx, erasures, intent{userID: userID, operation: opDelete}, func() (eventlog.Event, error) {
			return s.runDeletion(ctx, journal.Scope{}, userID)
		})
	}
	resumedCount, err := s.resumeErasures(ctx, journal.Scope{}, userID, opDelete, opLegacyDelete)
	if err != nil || resumedCount > 0 {
		return err
	}
	if err := s.CompleteDeletion(ctx, userID); err != nil {
		return err
	}
	return errs.NewNotFound(keys.User, userID)
}

// CompleteDeletion deletes whatever remains of a user, if that user has a tombstone.
func (s *Service) CompleteDeletion(ctx context.Context, userID int64) error {
	if isDeleted, err := s.hasKey(ctx, keys.Tombstone, userID); err != nil || !isDeleted {
		return err
	}
	if resumedCount, err := s.resumeErasures(ctx, journal.Scope{}, userID, opDelete, opLegacyDelete); err != nil || resumedCount > 0 {
		return err
	}
	// If this is interrupted, the tombstone remains as the record of what is to be done.
	_, err := s.eraseDeletedUser(ctx, journal.Scope{}, userID)
	return err
}

func (s *Service) runDeletion(ctx context.Context, scope journal.Scope, userID int64) (eventlog.Event, error) {
	if err := s.Users.DeleteAccount(ctx, userID); err != nil {
		return eventlog.Event{}, err
	}
	return s.eraseDeletedUser(ctx, scope, userID)
}

// eraseDeletedUser erases a user who has a tombstone. One without has not been deleted after all, or has
// been imported again.
func (s *Service) eraseDeletedUser(ctx context.Context, scope journal.Scope, userID int64) (eventlog.Event, error) {
	if err := s.recoverUserWrites(ctx, scope, userID); err != nil {
		return eventlog.Event{}, err
	}
	c, err := s.readCutoff(ctx, userID)
	if err != nil {
		return eventlog.Event{}, err
	}
	// A tombstone that is read after the cutoff shows that the cutoff precedes any import.
	if isDeleted, err := s.hasKey(ctx, keys.Tombstone, userID); err != nil || !isDeleted {
		return eventlog.Event{}, err
	}
	event, err := s.runErasure(ctx, scope, intent{userID: userID, operation: opDelete, cutoff: c})
	if err == nil {
		_, err = s.resumeErasures(ctx, scope, userID, opErase)
	}
	return event, err
}

func (s *Service) hasKey(ctx context.Context, template keys.Template, userID int64) (bool, error) {
	exists, err := s.Client.ExecOne(ctx, command.New("EXISTS", s.Prefix.Key(template, userID)))
	return exists.Bool(), err
}
