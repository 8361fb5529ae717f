package account_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func makeUserInfo(id weibo.UserID) weibo.UserInfo {
	return weibo.UserInfo{ID: id, Name: fmt.Sprint("User ", id), Email: fmt.Sprint(id, "@example.com")}
}

func TestImport_FirstLoginReplacesHash(t *testing.T) {
	const password = "cafe\u0301 secret" // other libraries hash these bytes without normalizing them
	bcryptTail := string(newResult(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)).Must(t)[4:])
	hashes := []string{"$2a$" + bcryptTail, "$2b$" + bcryptTail, "$2y$" + bcryptTail,
		makeArgon2idHash(password, 1, 32), makeArgon2idHash(password, 4, 16), makeArgon2idHash(password, 2, 64)}
	forEachFixture(t, func(t *testing.T, f fixture) {
		for i, hash := range hashes {
			user := makeUserInfo(weibo.UserID(i + 1))
			readStoredHash := func() string { return f.db.Strings("HMGET", f.db.Key("user::{%d}", user.ID), "password")[0] }
			require.NoError(t, f.Import(ctx, user, hash))
			require.ErrorIs(t, newResult(f.users.TryLogin(ctx, user.Email, "wrong")).Err, weibo.ErrBadCredentials)
			require.Contains(t, readStoredHash(), hash)

			require.Equal(t, user, newResult(f.users.TryLogin(ctx, user.Email, password)).Must(t))
			nativeHash := readStoredHash()
			require.NotContains(t, nativeHash, hash)
			require.True(t, strings.HasPrefix(nativeHash, "$argon2id$v=19$m=8,t=1,p=1$"), nativeHash)
			for _, input := range []string{password, "café secret"} {
				require.Equal(t, user, newResult(f.users.TryLogin(ctx, user.Email, input)).Must(t))
			}
			require.Equal(t, nativeHash, readStoredHash())
		}
	})
}

func TestImport_EmptyHashAllowsNoLoginUntilSetPassword(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		user := makeUserInfo(lin)
		require.NoError(t, f.Import(ctx, user, ""))
		require.ErrorIs(t, newResult(f.users.TryLogin(ctx, user.Email, "new")).Err, weibo.ErrBadCredentials)
		require.NoError(t, f.SetPassword(ctx, lin, "new"))
		require.Equal(t, user, newResult(f.users.TryLogin(ctx, user.Email, "new")).Must(t))
	})
}

func TestImport_RejectsUnknownFormatsAndExcessiveCosts(t *testing.T) {
	db, validHash := redistest.StartMiniredis(t), makeArgon2idHash("old", 1, 32)
	f := newFixture(t, db)
	for _, hash := range []string{
		"old", "5f4dcc3b5aa765d61d8327deb882cf99", "$2x$04$" + strings.Repeat("a", 53), "$2b$04$short", "$2b$17$" + strings.Repeat("a", 53),
		strings.Replace(validHash, "argon2id", "argon2i", 1), strings.Replace(validHash, "m=8", "m=262145", 1), strings.Replace(validHash, "m=8,t=1", "m=262144,t=17", 1),
	} {
		var invalid *weibo.InvalidError
		require.ErrorAs(t, f.Import(ctx, makeUserInfo(lin), hash), &invalid, hash)
		assert.Equal(t, "hash", invalid.Field)
	}
	assert.Empty(t, db.Dump())
}

func TestImport_IsIdempotent(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		runImport := func(password string) {
			importTime := time.Date(2015, time.March, 1, 0, 0, 0, 0, time.UTC)
			for id := lin; id <= kai; id++ {
				require.NoError(t, f.Import(ctx, makeUserInfo(id), makeArgon2idHash(password, 1, 32)))
			}
			newResult(f.feed.Follow(ctx, mei, lin)).Must(t)
			posted := newResult(f.feed.Post(ctx, lin, "Hello", feed.At(importTime), feed.RequestID("1"))).Must(t).ID
			newResult(f.feed.Repost(ctx, kai, "", posted, feed.At(importTime.Add(time.Hour)), feed.RequestID("2"))).Must(t)
			newResult(f.feed.AddComment(ctx, mei, posted, "Welcome", feed.At(importTime.Add(time.Hour)), feed.RequestID("1"))).Must(t)
			newResult(f.feed.Like(ctx, mei, posted)).Must(t)
		}
		dumpData := func() map[string][]string {
			dump := f.db.Dump()
			delete(dump, "clock::message") // a retry may skip an ID
			delete(dump, "clock::comment")
			return dump
		}
		runImport("old")
		require.NoError(t, f.SetPassword(ctx, lin, "new"))
		before := dumpData()
		runImport("other")
		assert.Equal(t, before, dumpData())
	})
}

func TestImport_ConflictChangesNothing(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		user, other := f.createAccount("Lin"), makeUserInfo(mei)
		before := f.db.Dump()
		for conflicting, expected := range map[weibo.UserInfo]error{
			{ID: user.ID, Name: other.Name, Email: other.Email}: account.ErrIDTaken,
			{ID: user.ID, Name: user.Name, Email: other.Email}:  account.ErrIDTaken,
			{ID: user.ID, Name: other.Name, Email: user.Email}:  account.ErrIDTaken,
			{ID: mei, Name: "LIN", Email: other.Email}:          weibo.ErrNameTaken,
			{ID: mei, Name: other.Name, Email: user.Email}:      weibo.ErrEmailTaken,
		} {
			assert.ErrorIs(t, f.Import(ctx, conflicting, ""), expected, conflicting)
		}
		assert.Equal(t, before, f.db.Dump())
	})
}

func TestImport_SignUpSkipsImportedID(t *testing.T) {
	db := redistest.StartMiniredis(t)
	db.Miniredis.SetTime(time.Now()) // freezes the clock, so that IDs are consecutive
	f := newFixture(t, db)
	next := makeUserInfo(f.createAccount("Lin").ID + 1)
	require.NoError(t, f.Import(ctx, next, ""))
	assert.Equal(t, next.ID+1, f.createAccount("Mei").ID)
	assert.Equal(t, next, newResult(f.ByID(ctx, next.ID)).Must(t))
}

func TestImport_InheritsNothingFromInterruptedDelete(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		old, user := makeUserInfo(lin), weibo.UserInfo{ID: lin, Name: "New", Email: "new@example.com"}
		require.NoError(t, f.Import(ctx, old, ""))
		f.interruptDelete(lin, func() bool { return len(f.db.Keys("user::{1}")) == 0 })

		require.NoError(t, f.Import(ctx, user, ""))
		assert.Equal(t, user, newResult(f.ByID(ctx, lin)).Must(t))
		assert.Equal(t, user, newResult(f.ByEmail(ctx, user.Email)).Value)
		assert.ErrorIs(t, newResult(f.ByEmail(ctx, old.Email)).Err, weibo.ErrNotFound)
		assert.ErrorIs(t, newResult(f.ByName(ctx, old.Name)).Err, weibo.ErrNotFound)
	})
}

// An earlier release's Delete has the operation 1, and its recovery writes the tombstone and may then stop.
func TestImport_IsNotDeletedByPartlyRecoveredDeleteOfEarlierRelease(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		f.db.Do("SET", f.db.Key("user::{%d}::deleted", lin), int64(lin))
		f.db.Do("ZADD", f.db.Key("journal::erase"), 0, "1 1 0 0:")
		require.NoError(t, f.Import(ctx, makeUserInfo(lin), ""))

		newResult(f.feed.Repair(ctx)).Must(t)
		assert.Equal(t, makeUserInfo(lin), newResult(f.ByID(ctx, lin)).Must(t))
	})
}

func TestImport_LoginThatDiffersPastBcryptLimitKeepsPassword(t *testing.T) {
	password, mistyped := strings.Repeat("梅", 26), strings.Repeat("梅", 25)+"林"
	hash := newResult(bcrypt.GenerateFromPassword([]byte(password[:72]), bcrypt.MinCost)).Must(t)
	forEachFixture(t, func(t *testing.T, f fixture) {
		user := makeUserInfo(lin)
		require.NoError(t, f.Import(ctx, user, string(hash)))
		for _, input := range []string{mistyped, password} { // bcrypt cannot distinguish them
			assert.Equal(t, user, newResult(f.users.TryLogin(ctx, user.Email, input)).Must(t))
		}
	})
}

func TestImport_WrappedHashAcceptsEitherUnicodeForm(t *testing.T) {
	forms := []string{"café", "cafe\u0301"}
	forEachFixture(t, func(t *testing.T, f fixture) {
		var id weibo.UserID
		for _, original := range forms {
			bcryptHash := string(newResult(bcrypt.GenerateFromPassword([]byte(original), bcrypt.MinCost)).Must(t))
			for _, hash := range []string{"argon2" + makeArgon2idHash(original, 1, 32), "bcrypt$" + bcryptHash, "{bcrypt}" + bcryptHash} {
				for _, firstLogin := range forms {
					id++
					user := makeUserInfo(id)
					require.NoError(t, f.Import(ctx, user, hash))
					for _, password := range []string{firstLogin, original} {
						assert.Equal(t, newResult(user, nil), newResult(f.users.TryLogin(ctx, user.Email, password)), "%+q for %s", password, hash)
					}
				}
			}
		}
	})
}
