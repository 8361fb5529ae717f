package account_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

// checkLookups checks that the format 1 account is found by its original ID, name and email, and logs in.
func (f fixture) checkLookups(legacyAccount redistest.Format1Account) {
	user := newResult(f.ByID(ctx, legacyAccount.ID)).Must(f.t)
	assert.Equal(f.t, legacyAccount.Name, user.Name)
	for call, actual := range map[string]redistest.Result[weibo.UserInfo]{
		"TryLogin": newResult(f.users.TryLogin(ctx, legacyAccount.Email, legacyAccount.Password)),
		"ByName":   newResult(f.ByName(ctx, legacyAccount.Name)),
		"ByEmail":  newResult(f.ByEmail(ctx, legacyAccount.Email)),
	} {
		assert.Equal(f.t, newResult(user, nil), actual, "%s of %s", call, legacyAccount.Label)
	}
}

func TestFormat1_EveryMethodRequiresMigration(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		existing := f.db.LoadFormat1().Accounts[0]
		for name, method := range f.listMethodCalls(ctx, weibo.UserInfo{ID: existing.ID, Name: existing.Name, Email: existing.Email}, "new") {
			assert.ErrorIs(t, method(), weibo.ErrMigrationRequired, name)
		}
	})
}

func TestFormat1_AccountsWorkAfterRebuild(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		hasServer := newResult(redistest.FindServerProgram()).Err == nil
		if !redistest.IsExhaustive() && (f.db.Miniredis != nil && hasServer || f.db.Shards > 0) {
			t.Skip("migrating 5,001 fans is slow, so a quick run uses one backend")
		}
		legacy := f.db.LoadFormat1()
		newResult(f.feed.Rebuild(ctx, nil)).Must(t)
		plainCount := 0
		for _, legacyAccount := range legacy.Accounts {
			f.checkLookups(legacyAccount)
			if legacyAccount.Plain {
				plainCount++
				expected := weibo.UserInfo{ID: legacyAccount.ID, Name: legacyAccount.Name, Email: legacyAccount.Email}
				assert.Equal(t, expected, newResult(f.users.TryLogin(ctx, strings.ToUpper(expected.Email), legacyAccount.Password)).Must(t))
				assert.ErrorIs(t, newResult(f.users.TryLogin(ctx, expected.Email, "wrong")).Err, weibo.ErrBadCredentials)
				assert.ErrorIs(t, newResult(f.users.Create(ctx, expected.Name, "new@example.com", "pw")).Err, weibo.ErrNameTaken)
			}
		}
		assert.Equal(t, 5, plainCount)
		assert.Equal(t, "noor@example.com", newResult(f.ByID(ctx, legacy.UserIDs["zero-width"])).Must(t).Email)
		assert.Equal(t, legacy.UserIDs["dotted-alone"], newResult(f.ByEmail(ctx, "irem@example.com")).Must(t).ID)
		assert.ErrorIs(t, f.SetName(ctx, lin, "irem"), weibo.ErrNameTaken)

		// If two accounts have equal keys in format 2, either can be deleted. The other keeps its name and email, and they stay reserved.
		isDeleted := map[weibo.UserID]bool{}
		for _, label := range []string{"ada-punycode", "ilkay-dotted", "ipek"} {
			isDeleted[legacy.UserIDs[label]] = true
			require.NoError(t, f.Delete(ctx, legacy.UserIDs[label]))
		}
		for _, legacyAccount := range legacy.Accounts {
			if !isDeleted[legacyAccount.ID] {
				f.checkLookups(legacyAccount)
			}
		}
		for _, email := range []string{"ada@grün.example", "ilkay@example.com"} {
			assert.ErrorIs(t, f.SetEmail(ctx, lin, email), weibo.ErrEmailTaken, email)
		}
		assert.ErrorIs(t, f.SetName(ctx, lin, "İpek"), weibo.ErrNameTaken)

		// Each can change its email, even if its name is now invalid, and then its name. No format 1 index entry remains.
		for _, legacyAccount := range legacy.Accounts {
			if !isDeleted[legacyAccount.ID] {
				legacyAccount.Email = makeUserInfo(legacyAccount.ID).Email
				require.NoError(t, f.SetEmail(ctx, legacyAccount.ID, legacyAccount.Email), legacyAccount.Label)
				f.checkLookups(legacyAccount)
				require.NoError(t, f.SetName(ctx, legacyAccount.ID, fmt.Sprint(legacyAccount.ID)), legacyAccount.Label)
			}
		}
		for _, index := range []string{"names", "emails", "identities"} {
			assert.Equal(t, len(legacy.Accounts)-len(isDeleted), f.db.Int("HLEN", f.db.Key("{accounts}::%s", index)), index)
		}
	})
}

// The format 2 release accepted these names, which a new account cannot have.
// Format 1 data with only follows is not detected until a deletion, after its tombstone, finds a set without an order.
func TestRebuild_CompletesDeletionThatRequiredMigration(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		user := makeDeletedUser(0)
		f.db.Do("SADD", f.db.Key("user::{%d}::following", user.ID), int64(mei))
		f.db.Do("SADD", f.db.Key("user::{%d}::fans", mei), int64(user.ID))
		require.NoError(t, f.Import(ctx, user, ""))
		require.ErrorIs(t, f.Delete(ctx, user.ID), weibo.ErrMigrationRequired)

		newResult(f.feed.Rebuild(ctx, nil)).Must(t)
		f.requireOnlyTombstone(user.ID)
	})
}

func TestByName_FindsExistingNameThatIsNowInvalid(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		f.db.LoadDump(newResult(os.ReadFile("../feed/testdata/format2/dump.json")).Must(t))
		for input, expected := range map[string]string{
			"Li\u3164Na": "Li\u3164Na", " li\u3164NA ": "Li\u3164Na", "LiNa": "Li\u3164Na", "\u2ed3\u2edb": "\u2ed3\u2edb",
		} {
			assert.Equal(t, expected, newResult(f.ByName(ctx, input)).Value.Name, "%+q", input)
		}
		assert.ErrorIs(t, newResult(f.ByName(ctx, "L\u3164in")).Err, weibo.ErrInvalid, "Lin's name is valid, so an invalid one must not find it")
	})
}
