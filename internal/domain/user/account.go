package user

import (
	"cmp"
	"context"
	"embed"
	"strings"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/password"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

//go:embed lua
var luaFiles embed.FS

var scripts = command.NewScriptSet(luaFiles, idgen.Scripts)

// A Service reads and writes accounts. It is safe for concurrent use.
type Service struct {
	Client  *rdb.Client
	Prefix  keys.Prefix
	IDs     *idgen.Generator
	Journal *journal.Journal
	Records *record.Store
	Cost    password.Cost
}

// A Field is one of the two values that no two accounts share.
type Field int

// The unique fields.
const (
	Name Field = iota
	Email
)

var uniqueFields = [...]struct {
	getIndexKey func(keys.Prefix) string
	normalize   func(stored string) validate.Identity
	errTaken    error
}{
	Name:  {keys.Prefix.Names, validate.NormalizeStoredName, errs.ErrNameTaken},
	Email: {keys.Prefix.Emails, validate.NormalizeStoredEmail, errs.ErrEmailTaken},
}

// An identity is an account's name and email, indexed by [Field].
type identity [len(uniqueFields)]string

func (i identity) encode() string { return i[Name] + "\n" + i[Email] }

func (i identity) normalize(field Field) validate.Identity {
	return uniqueFields[field].normalize(i[field])
}

func parseIdentity(stored string) identity {
	name, email, _ := strings.Cut(stored, "\n")
	return identity{Name: name, Email: email}
}

// isRejected reports whether a stored identity is the empty one, with which format 2 marks an
// interrupted sign-up that lost the race for its name or email.
func isRejected(storedIdentity command.Reply) bool {
	return !storedIdentity.IsNil() && len(storedIdentity.Bytes()) == 0
}

// An Account is a stored user.
type Account struct {
	ID           int64
	identity     identity
	passwordHash string
	exists       bool
	isPending    bool

	hasQueuedUpdate bool
}

// GetName returns the name as it was typed.
func (a Account) GetName() string { return a.identity[Name] }

// GetEmail returns the address to send mail to.
func (a Account) GetEmail() string { return a.identity.normalize(Email).Display }

func (s *Service) newReadHashCommand(id int64) command.Command {
	return command.New("HMGET", s.Prefix.Key(keys.User, id), "name", "email", "password", "pending")
}

func parseHash(id int64, fields command.Reply) Account {
	return Account{
		ID: id, identity: identity{Name: fields.At(0).Text(), Email: fields.At(1).Text()},
		passwordHash: fields.At(2).Text(), exists: !fields.At(1).IsNil(), isPending: !fields.At(3).IsNil(),
	}
}

func (s *Service) newReadIdentityCommand(id int64) command.Command {
	return command.New("HGET", s.Prefix.Identities(), command.FormatInt(id))
}

// loadAccounts returns an Account for each ID, whether or not it exists.
func (s *Service) loadAccounts(ctx context.Context, ids ...int64) ([]Account, error) {
	var commands []command.Command
	for _, id := range ids {
		commands = append(commands, s.newReadHashCommand(id), s.newReadIdentityCommand(id), s.newReadQueuedUpdateCommand(id))
	}
	replies, err := s.Client.Exec(ctx, commands...)
	accounts := make([]Account, len(ids))
	for i, id := range ids {
		accounts[i] = parseHash(id, replies.At(3*i))
		if storedIdentity := replies.At(3*i + 1); !storedIdentity.IsNil() {
			accounts[i].identity = parseIdentity(storedIdentity.Text())
			accounts[i].exists = accounts[i].exists && !isRejected(storedIdentity)
		}
		queuedUpdate := replies.At(3*i + 2).Text()
		accounts[i].passwordHash = cmp.Or(getQueuedPasswordHash(queuedUpdate), accounts[i].passwordHash)
		accounts[i].hasQueuedUpdate = queuedUpdate != ""
	}
	return accounts, err
}

// GetAccount returns an account, or ErrNotFound.
func (s *Service) GetAccount(ctx context.Context, id int64) (Account, error) {
	accounts, err := s.loadAccounts(ctx, id)
	if err == nil && !accounts[0].exists {
		err = errs.NewNotFound(keys.User, id)
	}
	return accounts[0], err
}
