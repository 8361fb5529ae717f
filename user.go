package weibo

import (
	"cmp"
	"context"

	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// A UserID comes from [User.Create], or is chosen by the service. Generated IDs are
// above 2^50, so they never collide with a service's smaller IDs.
type UserID int64

// UserInfo is an account. Name is as it was entered, without outer spaces. Email keeps
// its letter case, and has no invisible characters or full-width forms.
type UserInfo struct {
	ID    UserID `json:"id,string"`
	Name  string `json:"name"`
	Email string `json:"email"`
}

// User creates accounts and checks their passwords.
type User struct{ engine *engine.Engine }

// NewUser returns the accounts of c.
func NewUser(c *Client) *User { return &User{engine.FromClient(c)} }

// Create creates an account and returns its ID. If it returns [ErrEmailTaken] or
// [ErrNameTaken], it has reserved neither value.
//
// name is 1 to 64 code points, at least one of them visible. It must not contain a control
// character, a bidirectional embedding, override or isolate, a blank filler such as U+3164,
// or a CJK radical that NFKC does not map. It may contain spaces and punctuation, so
// restrict it further if you use names in mentions or URLs. email is one bare address of up to 254 bytes.
// password is 1 to 1,024 bytes, and is stored as an Argon2id hash.
//
// Names and emails are unique regardless of letter case (İ equals i), character width,
// Unicode form, outer or repeated spaces and invisible characters. Domains are compared by IDNA2008.
// Look-alike letters of different scripts, such as Latin a and Cyrillic а, are distinct.
func (u *User) Create(ctx context.Context, name, email, password string) (_ UserID, err error) {
	defer errs.Wrap(&err, "weibo: User.Create")
	parsedName, nameErr := validate.ParseName(name)
	address, emailErr := validate.ParseEmail(email)
	if err := cmp.Or(nameErr, emailErr, validate.CheckPassword(password)); err != nil {
		return 0, err
	}
	id, err := u.engine.Users.SignUp(ctx, parsedName, address, password)
	return UserID(id), err
}

// TryLogin returns the account that has email and password. An unknown email and a
// wrong password both return [ErrBadCredentials], in about the same time. password
// must match exactly, except that composed and decomposed accents are equal. An email
// or a password that no account can have is [ErrInvalid].
func (u *User) TryLogin(ctx context.Context, email, password string) (_ UserInfo, err error) {
	defer errs.Wrap(&err, "weibo: User.TryLogin")
	address, err := validate.ParseLoginEmail(email)
	if err := cmp.Or(err, validate.CheckPassword(password)); err != nil {
		return UserInfo{}, err
	}
	account, err := u.engine.Users.Login(ctx, address, password)
	if err != nil {
		return UserInfo{}, err
	}
	return UserInfo{UserID(account.ID), account.GetName(), account.GetEmail()}, nil
}
