package account_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/internal/redistest"
)

// newFullUpdate sets every field from value.
func newFullUpdate(value string) account.Update {
	email := value + "@example.com"
	return account.Update{Name: &value, Email: &email, Password: &value, Metadata: &value}
}

// requireFullUpdate checks that all four fields of an account come from one newFullUpdate, and returns its value.
func (f fixture) requireFullUpdate(id weibo.UserID) string {
	f.t.Helper()
	user := newResult(f.ByID(ctx, id)).Must(f.t)
	profile := newResult(f.feed.Profiles(ctx, 0, []weibo.UserID{id})).Must(f.t)[0]
	require.Equal(f.t, user, newResult(f.users.TryLogin(ctx, user.Name+"@example.com", user.Name)).Must(f.t))
	require.Equal(f.t, user, newResult(f.ByName(ctx, user.Name)).Must(f.t))
	require.Equal(f.t, [2]string{user.Name, user.Name}, [2]string{profile.Name, profile.Metadata})
	require.Empty(f.t, f.db.Keys("{accounts}::updates"))
	return user.Name
}

func newUpdatedFixture(t *testing.T, db *redistest.DB) fixture {
	f := newFixture(t, db.WithNewPrefix(t))
	require.NoError(t, f.Import(ctx, makeUserInfo(lin), ""))
	newResult(f.UpdateAccount(ctx, lin, newFullUpdate("old"))).Must(t)
	return f
}

func TestUpdateAccount_RejectedUpdateChangesNothing(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		f = newUpdatedFixture(t, f.db)
		other, tooLong, blank, old := f.createAccount("taken"), strings.Repeat("x", 16<<10+1), "", "old"
		before := f.db.Dump()
		for _, test := range []struct {
			change   func(*account.Update)
			expected error
		}{
			{func(u *account.Update) { u.Name = &other.Name }, weibo.ErrNameTaken},
			{func(u *account.Update) { u.Email = &other.Email }, weibo.ErrEmailTaken},
			{func(u *account.Update) { u.Metadata = &tooLong }, weibo.ErrInvalid},
			{func(u *account.Update) { u.Email = &blank }, weibo.ErrInvalid},
			{func(u *account.Update) { u.Password = &blank }, weibo.ErrInvalid},
			{func(u *account.Update) { *u = account.Update{} }, nil},
			{func(u *account.Update) { *u = account.Update{Name: &old, Metadata: &old} }, nil},
		} {
			update := newFullUpdate("new")
			test.change(&update)
			assert.ErrorIs(t, newResult(f.UpdateAccount(ctx, lin, update)).Err, test.expected)
		}
		assert.ErrorIs(t, newResult(f.UpdateAccount(ctx, mei, newFullUpdate("new"))).Err, weibo.ErrNotFound)
		assert.Equal(t, before, f.db.Dump())

		user := newResult(f.UpdateAccount(ctx, lin, account.Update{Metadata: &blank})).Must(t)
		assert.Equal(t, weibo.UserInfo{ID: lin, Name: "old", Email: "old@example.com"}, user)
		assert.Empty(t, newResult(f.feed.Profiles(ctx, 0, []weibo.UserID{lin})).Must(t)[0].Metadata)
	})
}

func TestUpdateAccount_IsAtomicAtEveryCommand(t *testing.T) {
	runUpdate := func(f fixture, commandCount int, hook func() error) (reached bool, err error) {
		interceptor := f.newInterceptor()
		isReached := interceptor.RunAfterCommand(commandCount, hook)
		_, err = f.withClient(interceptor.Client).UpdateAccount(ctx, lin, newFullUpdate("new"))
		return isReached(), err
	}
	runScenarios(t, everyCommand, map[string]scenario{
		"crash": func(t *testing.T, db *redistest.DB, commandCount int) bool {
			f := newUpdatedFixture(t, db)
			reached, err := runUpdate(f, commandCount, redistest.InjectCrash)
			name := newResult(f.ByID(ctx, lin)).Must(t).Name
			assert.NoError(t, newResult(f.users.TryLogin(ctx, name+"@example.com", name)).Err, "login before recovery")
			newResult(f.feed.Repair(ctx)).Must(t)
			assert.Equal(t, name, f.requireFullUpdate(lin))
			assert.True(t, err != nil || name == "new")
			return reached
		},
		"another update": func(t *testing.T, db *redistest.DB, commandCount int) bool {
			f := newUpdatedFixture(t, db)
			reached, err := runUpdate(f, commandCount, func() error { return newResult(f.UpdateAccount(ctx, lin, newFullUpdate("other"))).Err })
			require.NoError(t, err)
			assert.Contains(t, []string{"new", "other"}, f.requireFullUpdate(lin))
			return reached
		},
		"Delete": func(t *testing.T, db *redistest.DB, commandCount int) bool {
			f := newUpdatedFixture(t, db)
			reached, err := runUpdate(f, commandCount, func() error { return f.Delete(ctx, lin) })
			if err != nil {
				require.ErrorIs(t, err, weibo.ErrNotFound)
			}
			if reached {
				assert.Equal(t, []string{f.db.Key("user::{1}::deleted")}, append(f.db.Keys("user::*"), f.db.Keys("{accounts}*")...))
			}
			return reached
		},
	})
}

// One update repeats the stored metadata while another replaces it. Whichever is later sets all its fields.
func TestUpdateAccount_UnchangedMetadataIsAtomicWithOtherFieldsAtEveryCommand(t *testing.T) {
	oldValue, newValue, otherValue := "old", "new", " = other\n"
	newScenario := func(update, concurrentUpdate account.Update) scenario {
		return func(t *testing.T, db *redistest.DB, commandCount int) bool {
			f := newUpdatedFixture(t, db)
			interceptor := f.newInterceptor()
			isReached := interceptor.RunAfterCommand(commandCount, func() error { return newResult(f.UpdateAccount(ctx, lin, concurrentUpdate)).Err })
			newResult(f.withClient(interceptor.Client).UpdateAccount(ctx, lin, update)).Must(t)

			profile := newResult(f.feed.Profiles(ctx, 0, []weibo.UserID{lin})).Must(t)[0]
			expectedMetadata := otherValue
			if profile.Name == newValue || newResult(f.users.TryLogin(ctx, "old@example.com", newValue)).Err == nil {
				expectedMetadata = oldValue
			}
			assert.Equal(t, expectedMetadata, profile.Metadata)
			return isReached()
		}
	}
	runScenarios(t, everyCommand, map[string]scenario{
		"password": newScenario(account.Update{Password: &newValue, Metadata: &oldValue}, account.Update{Password: &otherValue, Metadata: &otherValue}),
		"name":     newScenario(account.Update{Name: &newValue, Metadata: &oldValue}, account.Update{Name: &oldValue, Metadata: &otherValue}),
	})
}

func TestUpdateAccount_IsAtomicWhenServersRunOutOfMemory(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 3})
	redistest.RunAtCommands(t, 1, 1, func(t *testing.T, commandCount int) bool {
		f := newUpdatedFixture(t, db)
		interceptor := f.newInterceptor()
		isReached := interceptor.RunAfterCommand(commandCount, func() error {
			db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 1)
			return nil
		})
		_, err := f.withClient(interceptor.Client).UpdateAccount(ctx, lin, newFullUpdate("new"))
		newResult(f.feed.Repair(ctx)).Must(t)
		assert.Equal(t, err == nil, f.requireFullUpdate(lin) == "new", err)
		db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 0)
		return isReached()
	})
}

func TestSetName_CommandCountIndependentOfOldPosts(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		postCount := 2000
		if redistest.IsExhaustive() && f.db.Miniredis == nil {
			postCount = 100_000
		}
		f = newUpdatedFixture(t, f.db)
		var oldPosts []any
		for id := 1; id <= postCount; id++ {
			oldPosts = append(oldPosts, id, id)
		}
		f.db.Do("ZADD", f.db.Key("user::%d::personal_timeline", lin), oldPosts...)
		newResult(f.feed.Post(ctx, lin, "cached")).Must(t)

		var commandCount atomic.Int32
		interceptor := f.newInterceptor()
		interceptor.SetHook(func(_ []string, forward func() error) error {
			commandCount.Add(1)
			return forward()
		})
		require.NoError(t, f.withClient(interceptor.Client).SetEmail(ctx, lin, "new@example.com"))
		emailCount := commandCount.Swap(0)
		assert.Len(t, f.db.Keys("*::view"), 1)
		require.NoError(t, f.withClient(interceptor.Client).SetName(ctx, lin, "new"))
		t.Logf("%d old posts: SetEmail sent %d commands, and SetName %d", postCount, emailCount, commandCount.Load())
		assert.Less(t, emailCount, int32(40))
		assert.Less(t, commandCount.Load(), int32(140))
		assert.Equal(t, "new", newResult(f.feed.Personal(ctx, 0, lin, "", 1)).Must(t).Items[0].AuthorName)
	})
}

func TestImport_AcceptsAccountsWithoutEmail(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		for range 2 {
			require.NoError(t, f.Import(ctx, weibo.UserInfo{ID: lin, Name: "Lin"}, makeArgon2idHash("old", 1, 32)))
			require.NoError(t, f.Import(ctx, weibo.UserInfo{ID: mei, Name: "Mei", Email: " "}, ""))
		}
		assert.Zero(t, newResult(f.feed.Rebuild(ctx, nil)).Must(t))
		assert.Empty(t, f.db.Keys("{accounts}::emails"))
		assert.Equal(t, weibo.UserInfo{ID: mei, Name: "Mei"}, newResult(f.ByName(ctx, "mei")).Must(t))
		assert.ErrorIs(t, newResult(f.users.TryLogin(ctx, "", "old")).Err, weibo.ErrInvalid)
		assert.ErrorIs(t, newResult(f.ByEmail(ctx, "")).Err, weibo.ErrInvalid)

		require.NoError(t, f.SetName(ctx, mei, "May"))
		require.NoError(t, f.Delete(ctx, mei))
		require.NoError(t, f.SetEmail(ctx, lin, "lin@example.com"))
		assert.Equal(t, lin, newResult(f.users.TryLogin(ctx, "lin@example.com", "old")).Must(t).ID)
	})
}

func TestScanAccounts_YieldsEveryAccountAndErrors(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		accountCount := 1200 // more than one page
		if f.db.Miniredis != nil {
			accountCount = 20
		}
		expected := map[weibo.UserID]weibo.UserInfo{}
		for id := weibo.UserID(1); len(expected) < accountCount; id++ {
			expected[id] = weibo.UserInfo{ID: id, Name: fmt.Sprint("user", id), Email: fmt.Sprint(id, "@example.com")}
		}
		redistest.RunConcurrently(accountCount, func(i int) { assert.NoError(t, f.Import(ctx, expected[weibo.UserID(i+1)], "")) })
		require.NoError(t, f.Delete(ctx, mei))
		delete(expected, mei)

		actual := map[weibo.UserID]weibo.UserInfo{}
		for user, err := range f.ScanAccounts(ctx) {
			require.NoError(t, err)
			actual[user.ID] = user
		}
		assert.Equal(t, expected, actual)
		for range f.ScanAccounts(ctx) {
			break // the iterator would panic if it went on
		}
		require.NoError(t, f.client.Close())
		var errs []error
		for _, err := range f.ScanAccounts(ctx) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 1)
		assert.ErrorIs(t, errs[0], weibo.ErrClosed)
	})
}
