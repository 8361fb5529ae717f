// Package account looks up, updates, imports and deletes the accounts that [weibo.User.Create] makes.
//
//	accounts := account.New(client)
//	lin, err := accounts.ByName(ctx, "lin")
//	err = accounts.SetEmail(ctx, lin.ID, "lin@example.org")
//
// Names, emails and passwords follow the rules of [weibo.User.Create], and get its
// errors. An unknown account is [weibo.ErrNotFound], but looking up a name or an
// email that no account could have is [weibo.ErrInvalid]. An update releases the old name or
// email, shows on the next page read, and leaves each account with exactly one of
// each, under any race or crash.
//
// The package does not check who is asking. Login tokens, confirming an email and
// sending a link for a reset are the caller's.
package account

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/weibo/weibo"
	users "github.com/weibo/weibo/internal/domain/user"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	passwords "github.com/weibo/weibo/internal/password"
	"github.com/weibo/weibo/internal/validate"
)

// ErrIDTaken is returned for importing an ID that another account has.
var ErrIDTaken = errs.ErrIDTaken

// Accounts looks up and changes accounts. It is safe for concurrent use.
type Accounts struct{ engine *engine.Engine }

// New returns the accounts of c. It does no I/O.
func New(c *weibo.Client) *Accounts { return &Accounts{engine.FromClient(c)} }

// ByID returns the account that has an ID.
func (a *Accounts) ByID(ctx context.Context, id weibo.UserID) (_ weibo.UserInfo, err error) {
	defer errs.Wrap(&err, "account: ByID")
	if err := validate.CheckID("user", id); err != nil {
		return weibo.UserInfo{}, err
	}
	return newUserInfo(a.engine.Users.GetAccount(ctx, int64(id)))
}

// ByName returns the account that has a name, however it is typed.
func (a *Accounts) ByName(ctx context.Context, name string) (_ weibo.UserInfo, err error) {
	defer errs.Wrap(&err, "account: ByName")
	lookupKey, invalidErr := validate.ParseName(name)
	return a.findAccount(ctx, users.Name, lookupKey, invalidErr)
}

// ByEmail returns the account that has an email, however it is typed.
func (a *Accounts) ByEmail(ctx context.Context, email string) (_ weibo.UserInfo, err error) {
	defer errs.Wrap(&err, "account: ByEmail")
	lookupKey, invalidErr := validate.ParseLoginEmail(email)
	if invalidErr != nil {
		return weibo.UserInfo{}, invalidErr
	}
	_, invalidErr = validate.ParseEmail(email)
	return a.findAccount(ctx, users.Email, lookupKey, invalidErr)
}

// findAccount returns invalidErr, if that is not nil, unless an account that predates the rule has an equivalent value.
func (a *Accounts) findAccount(ctx context.Context, field users.Field, lookupKey validate.Identity, invalidErr error) (weibo.UserInfo, error) {
	if lookupKey.Canonical == "" {
		return weibo.UserInfo{}, invalidErr
	}
	found, err := a.engine.Users.FindAccounts(ctx, field, lookupKey)
	for _, account := range found {
		_, storedNameErr := validate.ParseName(account.GetName())
		if invalidErr == nil || field == users.Email || storedNameErr != nil {
			return newUserInfo(account, err)
		}
	}
	return weibo.UserInfo{}, cmp.Or(err, invalidErr, weibo.ErrNotFound)
}

func newUserInfo(account users.Account, err error) (weibo.UserInfo, error) {
	if err != nil {
		return weibo.UserInfo{}, err
	}
	return weibo.UserInfo{ID: weibo.UserID(account.ID), Name: account.GetName(), Email: account.GetEmail()}, nil
}

// ScanAccounts yields every account, in any order and with bounded memory. It may yield one twice, and may
// omit one that is created or deleted meanwhile. It ends after yielding an error.
func (a *Accounts) ScanAccounts(ctx context.Context) iter.Seq2[weibo.UserInfo, error] {
	return func(yield func(weibo.UserInfo, error) bool) {
		errStopped := errors.New("the caller has ended its loop")
		err := a.engine.Users.ScanAccounts(ctx, func(account users.Account) error {
			if !yield(newUserInfo(account, nil)) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			errs.Wrap(&err, "account: ScanAccounts")
			yield(weibo.UserInfo{}, err)
		}
	}
}

// Import makes an account that keeps its ID and its password, and hashes nothing.
// The first login replaces the hash with the library's own. The hash is one of
// these, and any other is [weibo.ErrInvalid]:
//
//   - bcrypt ($2a$, $2b$ or $2y$), at a cost of up to 16;
//   - Argon2id in PHC format, with up to 256 MiB, and 4 GiB for memory times passes;
//   - "", for an account that cannot log in until [Accounts.SetPassword].
//
// A hash may be wrapped as by Django ("argon2$", "bcrypt$") or Spring Security ("{bcrypt}"), and may be of
// either Unicode form of its password. A bcrypt hash stays if the password has 72 bytes or more, because
// it cannot confirm the rest. Until it is replaced, a wrong password takes as long as the imported hash does.
//
// The email may be empty: the account then cannot log in until [Accounts.SetEmail]. Importing the ID of a
// deleted account makes that ID usable again.
//
// Importing the same ID, name and email again, however they are typed, changes
// nothing, not even the password. An ID whose account has another name or email is
// [ErrIDTaken]. The repository's docs/import.md shows a whole import.
func (a *Accounts) Import(ctx context.Context, user weibo.UserInfo, hash string) (err error) {
	defer errs.Wrap(&err, "account: Import")
	name, nameErr := validate.ParseName(user.Name)
	email, emailErr := validate.ParseEmail(user.Email)
	if strings.TrimSpace(user.Email) == "" {
		email, emailErr = validate.Identity{}, nil
	}
	stored, hashErr := passwords.Imported(hash)
	if err := cmp.Or(validate.CheckID("user", user.ID), nameErr, emailErr, hashErr); err != nil {
		return err
	}
	if err := a.engine.Eraser.CompleteDeletion(ctx, int64(user.ID)); err != nil {
		return err
	}
	return a.engine.Users.Import(ctx, int64(user.ID), name, email, stored)
}

// Delete deletes an account, all that [github.com/weibo/weibo/feed.Feed.Erase] deletes, and the
// blocks against the user. The name and the email can then be taken again.
//
// It first writes a tombstone, which holds only the ID. From then on a login fails, and a write by or to that
// ID, through any package, is [weibo.ErrNotFound]. If the call is interrupted after that, later calls complete
// it, and so does calling it again.
func (a *Accounts) Delete(ctx context.Context, id weibo.UserID) (err error) {
	defer errs.Wrap(&err, "account: Delete")
	if err := validate.CheckID("user", id); err != nil {
		return err
	}
	return a.engine.Eraser.DeleteAccount(ctx, int64(id))
}
