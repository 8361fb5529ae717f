package account_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/internal/redistest"
)

// Calls use so few values that they conflict often, and that an audit can try them all.
// An email is a candidate name followed by emailSuffix.
var (
	candidateNames     = []string{"lin", "mei", "kai", "zoe"}
	candidatePasswords = []string{"old", "new"}
)

const emailSuffix = "@example.com"

// An accountState is the observable state of an account.
type accountState struct {
	id                    weibo.UserID
	name, email, password string
	postCount             int
}

// A model is the accounts that should exist.
type model []accountState

type operation string

const (
	opSignUp      operation = "sign up"
	opImport      operation = "import"
	opSetName     operation = "set name"
	opSetEmail    operation = "set email"
	opSetPassword operation = "set password"
	opLogIn       operation = "log in"
	opPost        operation = "post"
	opDelete      operation = "delete"
)

// A call is an operation and its arguments. Those that the operation does not take are zero.
type call struct {
	operation             operation
	id                    weibo.UserID
	name, email, password string
}

func (c call) String() string {
	return strings.Join(strings.Fields(fmt.Sprintln(c.operation, c.id, c.name, c.email, c.password)), " ")
}

// executeCall runs c. A sign-up stores the new ID in c.id.
func (c *call) executeCall(f fixture) (err error) {
	switch email := c.email + emailSuffix; c.operation {
	case opSignUp:
		c.id, err = f.users.Create(ctx, c.name, email, c.password)
	case opImport:
		err = f.Import(ctx, weibo.UserInfo{ID: c.id, Name: c.name, Email: email}, makeArgon2idHash(c.password, 1, 16))
	case opSetName:
		err = f.SetName(ctx, c.id, c.name)
	case opSetEmail:
		err = f.SetEmail(ctx, c.id, email)
	case opSetPassword:
		err = f.SetPassword(ctx, c.id, c.password)
	case opLogIn:
		_, err = f.users.TryLogin(ctx, email, c.password)
	case opPost:
		_, err = f.feed.Post(ctx, c.id, "Hello")
	case opDelete:
		err = f.Delete(ctx, c.id)
	}
	return err
}

// applyCall returns the model after c, and the error that c must return.
func (m model) applyCall(c call) (model, error) {
	m = slices.Clone(m)
	ownIndex := slices.IndexFunc(m, func(state accountState) bool { return state.id == c.id })
	nameOwnerIndex := slices.IndexFunc(m, func(state accountState) bool { return strings.EqualFold(state.name, c.name) })
	emailOwnerIndex := slices.IndexFunc(m, func(state accountState) bool { return strings.EqualFold(state.email, c.email) })
	if c.operation == opSignUp {
		ownIndex = -1
	}
	switch {
	case c.operation == opLogIn && (emailOwnerIndex < 0 || m[emailOwnerIndex].password != c.password):
		return m, weibo.ErrBadCredentials
	case c.operation == opLogIn, c.operation == opImport && ownIndex >= 0 && nameOwnerIndex == ownIndex && emailOwnerIndex == ownIndex:
	case c.operation == opImport && ownIndex >= 0:
		return m, account.ErrIDTaken
	case c.operation != opImport && c.operation != opSignUp && ownIndex < 0:
		return m, weibo.ErrNotFound
	case emailOwnerIndex >= 0 && emailOwnerIndex != ownIndex:
		return m, weibo.ErrEmailTaken
	case nameOwnerIndex >= 0 && nameOwnerIndex != ownIndex:
		return m, weibo.ErrNameTaken
	case ownIndex < 0:
		m = append(m, accountState{id: c.id, name: c.name, email: c.email, password: c.password})
	case c.operation == opDelete:
		m = slices.Delete(m, ownIndex, ownIndex+1)
	case c.operation == opPost:
		m[ownIndex].postCount++
	default:
		state := &m[ownIndex]
		state.name, state.email, state.password = cmp.Or(c.name, state.name), cmp.Or(c.email, state.email), cmp.Or(c.password, state.password)
	}
	return m, nil
}

// String omits generated IDs, because an interrupted sign-up does not return one.
func (m model) String() string {
	var lines []string
	for _, state := range m {
		if state.id > 1<<50 {
			state.id = 0
		}
		lines = append(lines, fmt.Sprintf("%+v", state))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

// tryAllLogins tries every email with every password, and returns the accounts that log in.
// Each must have the email that was used, even while a write is partially applied.
func (f fixture) tryAllLogins() (accounts model) {
	for _, email := range candidateNames {
		for _, password := range candidatePasswords {
			user, err := f.users.TryLogin(ctx, email+emailSuffix, password)
			if errors.Is(err, weibo.ErrBadCredentials) {
				continue
			}
			require.NoError(f.t, err)
			require.Equal(f.t, email+emailSuffix, strings.ToLower(user.Email))
			require.Equal(f.t, user, newResult(f.ByID(ctx, user.ID)).Must(f.t))
			accounts = append(accounts, accountState{id: user.ID, name: user.Name, email: strings.TrimSuffix(user.Email, emailSuffix), password: password})
		}
	}
	return accounts
}

// auditAccounts returns the accounts as the public API reports them. It checks that each has
// exactly one name and one email, in feed pages too, and that no key or index entry is orphaned.
func (f fixture) auditAccounts() model {
	t, m := f.t, f.tryAllLogins()
	for i, state := range m {
		user := weibo.UserInfo{ID: state.id, Name: state.name, Email: state.email + emailSuffix}
		require.Equal(t, user, newResult(f.ByName(ctx, user.Name)).Must(t))
		require.Equal(t, user, newResult(f.ByEmail(ctx, user.Email)).Must(t))
		require.Equal(t, state.name, newResult(f.feed.Profiles(ctx, 0, []weibo.UserID{state.id})).Must(t)[0].Name)
		for _, e := range newResult(f.feed.Personal(ctx, 0, state.id, "", 100)).Must(t).Items {
			require.Equal(t, state.name, e.AuthorName)
			m[i].postCount++
		}
	}
	for _, index := range []string{"names", "emails", "identities"} {
		entries := f.db.Strings("HGETALL", f.db.Key("{accounts}::%s", index))
		require.Len(t, entries, 2*len(m), "the %s of %v", index, m)
	}
	accountKeys := slices.DeleteFunc(f.db.Keys("user::{*"), func(key string) bool {
		return !strings.HasSuffix(key, "}") && !strings.HasSuffix(key, "}::name")
	})
	require.Len(t, accountKeys, 2*len(m), "a hash and a name for each of %v", m)
	return m
}

func generateCall(random *rand.Rand, m model) call {
	pickName := func() string {
		name := candidateNames[random.IntN(len(candidateNames))]
		return []string{name, strings.ToUpper(name)}[random.IntN(2)]
	}
	id, password := weibo.UserID(1+random.IntN(3)), candidatePasswords[random.IntN(2)]
	calls := []call{{opSignUp, 0, pickName(), pickName(), password}, {opImport, id, pickName(), pickName(), password}, {opLogIn, 0, "", pickName(), password}}
	if len(m) > 0 && random.IntN(5) > 0 {
		state := m[random.IntN(len(m))]
		id, calls = state.id, append(calls, call{operation: opPost, id: state.id}, call{opImport, state.id, state.name, state.email, password})
	}
	calls = append(calls, call{operation: opSetName, id: id, name: pickName()}, call{operation: opSetEmail, id: id, email: pickName()},
		call{operation: opSetPassword, id: id, password: password}, call{operation: opDelete, id: id})
	return calls[random.IntN(len(calls))]
}

func TestAccounts_RandomCallsMatchModel(t *testing.T) {
	stepCount := 60
	if redistest.IsExhaustive() {
		stepCount = 250
	}
	forEachFixture(t, func(t *testing.T, f fixture) {
		random, m := rand.New(rand.NewPCG(11, uint64(len(t.Name())))), model{} // a different seed for each backend
		for step := range stepCount {
			c := generateCall(random, m)
			err := c.executeCall(f)
			var expected error
			m, expected = m.applyCall(c)
			require.ErrorIs(t, err, expected, "step %d: %v", step, c)
			if step%3 == 2 { // not after every step, because an audit's logins replace imported hashes
				require.ElementsMatch(t, m, f.auditAccounts(), "step %d: %v", step, c)
			}
		}
	})
}
