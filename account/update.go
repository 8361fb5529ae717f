package account

import (
	"cmp"
	"context"

	"github.com/weibo/weibo"
	users "github.com/weibo/weibo/internal/domain/user"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// An Update is the new values of an account's fields. A nil field is left unchanged. Metadata is up to 16 KiB
// of valid UTF-8 that the library does not interpret, such as a bio; package feed's Profile has it, so it is public.
type Update struct{ Name, Email, Password, Metadata *string }

// UpdateAccount applies all of update or none of it, also if the process crashes, and returns the account. A
// name or an email that another account has is [weibo.ErrNameTaken] or [weibo.ErrEmailTaken].
func (a *Accounts) UpdateAccount(ctx context.Context, id weibo.UserID, update Update) (_ weibo.UserInfo, err error) {
	defer errs.Wrap(&err, "account: UpdateAccount")
	return newUserInfo(a.applyUpdate(ctx, id, update))
}

// SetName changes an account's name, even if only in its letter case. A name that
// another account has is [weibo.ErrNameTaken].
func (a *Accounts) SetName(ctx context.Context, id weibo.UserID, name string) (err error) {
	defer errs.Wrap(&err, "account: SetName")
	_, err = a.applyUpdate(ctx, id, Update{Name: &name})
	return err
}

// SetEmail changes the email that an account logs in with. One that another
// account has is [weibo.ErrEmailTaken].
func (a *Accounts) SetEmail(ctx context.Context, id weibo.UserID, email string) (err error) {
	defer errs.Wrap(&err, "account: SetEmail")
	_, err = a.applyUpdate(ctx, id, Update{Email: &email})
	return err
}

// SetPassword replaces an account's password. It does not ask for the old one:
// to require that, call [weibo.User.TryLogin] first.
func (a *Accounts) SetPassword(ctx context.Context, id weibo.UserID, password string) (err error) {
	defer errs.Wrap(&err, "account: SetPassword")
	_, err = a.applyUpdate(ctx, id, Update{Password: &password})
	return err
}

func (a *Accounts) applyUpdate(ctx context.Context, id weibo.UserID, update Update) (users.Account, error) {
	parsed, invalidErr := users.Update{Password: update.Password, Metadata: update.Metadata}, validate.CheckID("user", id)
	if update.Name != nil {
		name, err := validate.ParseName(*update.Name)
		parsed.Identity[users.Name], invalidErr = &name, cmp.Or(invalidErr, err)
	}
	if update.Email != nil {
		email, err := validate.ParseEmail(*update.Email)
		parsed.Identity[users.Email], invalidErr = &email, cmp.Or(invalidErr, err)
	}
	if update.Password != nil {
		invalidErr = cmp.Or(invalidErr, validate.CheckPassword(*update.Password))
	}
	if update.Metadata != nil {
		invalidErr = cmp.Or(invalidErr, validate.CheckMetadata(*update.Metadata))
	}
	if invalidErr != nil {
		return users.Account{}, invalidErr
	}
	return a.engine.Users.UpdateAccount(ctx, int64(id), parsed)
}
