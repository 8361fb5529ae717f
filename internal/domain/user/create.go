package user

import (
	"context"
	"errors"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/validate"
)

var (
	activateUser      = scripts.MustLoad("activate_user")
	insertUser        = scripts.MustLoad("insert_user")
	requireNoIdentity = scripts.MustLoad("require_no_identity")
)

// insertAccount creates a complete account, or reserves neither the name nor the email.
func (s *Service) insertAccount(ctx context.Context, id int64, values identity, passwordHash string, checks ...command.Command) (isCreated bool, err error) {
	result, err := s.writeAccount(ctx, intent{userID: id, operation: opCreate}, journal.Mutation{
		Preconditions: append(checks, requireNoIdentity.Call(s.Prefix.Identities(), command.FormatInt(id))),
		Commit:        insertUser.Call(s.Prefix.Key(keys.User, id), s.Prefix.Key(keys.Name, id), values[Name], values[Email], passwordHash),
		IndexUpdates:  []command.Command{s.newReserveCommand(id, values, true, false), activateUser.Call(s.Prefix.Key(keys.User, id), s.Prefix.Key(keys.Tombstone, id))},
	})
	return err == nil && result.Status == journal.StatusOK, err
}

// SignUp creates an account with a new ID.
func (s *Service) SignUp(ctx context.Context, name, email validate.Identity, plainPassword string) (int64, error) {
	var passwordHash string
	for { // an attempt fails if another sign-up came first, or if an imported account has or had the ID
		err := s.CheckAvailability(ctx, name, email) // first, so that a rejection costs no hashing
		if err == nil && passwordHash == "" {
			passwordHash, err = s.Cost.Hash(ctx, plainPassword)
		}
		if err != nil {
			return 0, err
		}
		allocation, err := s.IDs.AllocateID(ctx, s.Client.NewBatch(), keys.User, nil)
		if err != nil {
			return 0, err
		}
		isCreated, err := s.insertAccount(ctx, allocation.ID, identity{Name: name.Display, Email: email.Display}, passwordHash,
			access.NewTombstoneChecks(s.Prefix, allocation.ID)...)
		if err != nil {
			return 0, err
		}
		if isCreated {
			return allocation.ID, nil
		}
	}
}

// Import creates an account with the given ID, unless an account with that ID, name and email exists.
func (s *Service) Import(ctx context.Context, id int64, name, email validate.Identity, passwordHash string) error {
	var existing Account
	for {
		takenErr := s.CheckAvailability(ctx, name, email)
		if takenErr != nil && !errors.Is(takenErr, errs.ErrNameTaken) && !errors.Is(takenErr, errs.ErrEmailTaken) {
			return takenErr
		}
		if takenErr == nil || existing.isPending { // an attempt also completes or removes a pending account
			if isCreated, err := s.insertAccount(ctx, id, identity{Name: name.Display, Email: email.Display}, passwordHash); err != nil || isCreated {
				return err
			}
		}
		accounts, err := s.loadAccounts(ctx, id)
		existing = accounts[0]
		switch {
		case err != nil:
			return err
		case existing.isPending:
		case existing.exists && existing.identity.normalize(Name).Canonical == name.Canonical && existing.identity.normalize(Email).Canonical == email.Canonical:
			return nil
		case existing.exists:
			return errs.ErrIDTaken
		case takenErr != nil:
			return takenErr
		}
	}
}
