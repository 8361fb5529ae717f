package user

import (
	"cmp"
	"context"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/validate"
)

var (
	commitUpdate   = scripts.MustLoad("commit_update")
	writeTombstone = scripts.MustLoad("write_tombstone")
	deleteUser     = scripts.MustLoad("delete_user")
)

// An Update describes a change of an account. A nil field is left unchanged.
type Update struct {
	Identity           [len(uniqueFields)]*validate.Identity // indexed by Field
	Password, Metadata *string
}

// UpdateAccount applies all of update or none of it, and returns the account.
func (s *Service) UpdateAccount(ctx context.Context, id int64, update Update) (Account, error) {
	var passwordHash string
	for {
		account, err := s.GetAccount(ctx, id) // first, so that an unknown ID costs no hashing
		if err == nil && update.Password != nil && passwordHash == "" {
			passwordHash, err = s.Cost.Hash(ctx, *update.Password)
		}
		if err != nil {
			return Account{}, err
		}
		switch status, err := s.attemptUpdate(ctx, &account, update, passwordHash); {
		case err != nil || status == journal.StatusOK:
			return account, err
		case status == "name taken":
			return Account{}, errs.ErrNameTaken
		case status == "email taken":
			return Account{}, errs.ErrEmailTaken
		}
	}
}

// attemptUpdate commits update unless account has changed since it was read, and sets its new identity.
func (s *Service) attemptUpdate(ctx context.Context, account *Account, update Update, passwordHash string) (journal.Status, error) {
	stored, err := s.Client.ExecOne(ctx, command.New("HMGET", s.Prefix.Key(keys.User, account.ID), "version", "metadata"))
	if err != nil {
		return "", err
	}
	oldIdentity := account.identity
	var fieldArgs []string
	for field, value := range update.Identity {
		args, err := s.setField(ctx, account, Field(field), value)
		if err != nil {
			return "", err
		}
		fieldArgs = append(fieldArgs, args...)
	}
	// Metadata that seems unchanged is omitted only if nothing else changes. A concurrent update may replace it first.
	hasOtherChange := passwordHash != "" || account.identity != oldIdentity || account.hasQueuedUpdate
	if update.Metadata != nil && *update.Metadata == stored.At(1).Text() && !hasOtherChange {
		update.Metadata = nil
	}
	in := intent{userID: account.ID, operation: opUpdate}
	if update.Identity[Name] != nil {
		in.operation = opRename
	}
	p := s.Prefix
	result, err := s.writeAccount(ctx, in, journal.Mutation{Commit: commitUpdate.Call(append([]string{
		p.Identities(), p.Names(), p.Emails(), p.AccountUpdates(), command.FormatInt(account.ID),
		oldIdentity.encode(), account.identity.encode(), cmp.Or(stored.At(0).Text(), "0"), encodeHashChanges(passwordHash, update.Metadata),
	}, fieldArgs...)...)})
	return result.Status, err
}

// setField sets a field of account to value, unless that is nil, and returns the field's arguments of
// commit_update.lua.
func (s *Service) setField(ctx context.Context, account *Account, field Field, value *validate.Identity) ([]string, error) {
	if value == nil {
		return []string{"", "", "", ""}, nil
	}
	old, action := account.identity.normalize(field), "change"
	if value.Display == account.identity[field] {
		action = "keep"
	}
	if value.LegacyCanonical != value.Canonical && value.Canonical != old.Canonical {
		// A migrated account may have only the legacy key, which the script does not check.
		owners, err := s.FindAccounts(ctx, field, *value)
		if err != nil || owners != nil && owners[0].ID != account.ID {
			return nil, cmp.Or(err, uniqueFields[field].errTaken)
		}
	}
	account.identity[field] = value.Display
	return []string{action, value.Canonical, old.Canonical, old.LegacyCanonical}, nil
}

// DeleteAccount replaces an account with a tombstone, and releases its name and email. It leaves the
// user's other data.
func (s *Service) DeleteAccount(ctx context.Context, id int64) error {
	commit := writeTombstone.Call(s.Prefix.Key(keys.Tombstone, id), s.Prefix.Key(keys.User, id), s.Prefix.Key(keys.Name, id), command.FormatInt(id))
	_, err := s.writeAccount(ctx, intent{userID: id, operation: opDelete}, journal.Mutation{Commit: commit.AllowOOM()})
	return err
}

func (s *Service) newDeleteCommand(id int64, onlyIfPending bool) command.Command {
	return deleteUser.Call(s.Prefix.Key(keys.User, id), s.Prefix.Key(keys.Name, id), command.FormatBool(onlyIfPending))
}
