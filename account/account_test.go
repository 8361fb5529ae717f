package account_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

// listMethodCalls returns a call of each method by name, with arguments taken from u and password.
func (f fixture) listMethodCalls(ctx context.Context, u weibo.UserInfo, password string) map[string]func() error {
	return map[string]func() error{
		"ByID":        func() error { return newResult(f.ByID(ctx, u.ID)).Err },
		"ByName":      func() error { return newResult(f.ByName(ctx, u.Name)).Err },
		"ByEmail":     func() error { return newResult(f.ByEmail(ctx, u.Email)).Err },
		"SetName":     func() error { return f.SetName(ctx, u.ID, u.Name) },
		"SetEmail":    func() error { return f.SetEmail(ctx, u.ID, u.Email) },
		"SetPassword": func() error { return f.SetPassword(ctx, u.ID, password) },
		"Import":      func() error { return f.Import(ctx, u, "") },
		"Delete":      func() error { return f.Delete(ctx, u.ID) },
	}
}

func TestAccounts_MethodSet(t *testing.T) {
	var methods []string
	accountsType := reflect.TypeOf(fixture{}.Accounts)
	for i := range accountsType.NumMethod() {
		methods = append(methods, accountsType.Method(i).Name)
	}
	assert.Equal(t, []string{"ByEmail", "ByID", "ByName", "Delete", "Import", "ScanAccounts", "SetEmail", "SetName", "SetPassword", "UpdateAccount"}, methods)
}

func TestAccounts_WorkOverTLSWithDocumentedACL(t *testing.T) {
	t.Parallel()
	redistest.ForEachSecureBackend(t, func(t *testing.T, db *redistest.DB) {
		f := newFixture(t, db)
		require.NoError(t, f.Import(ctx, weibo.UserInfo{ID: lin, Name: "Old", Email: "old@example.com"}, ""))
		newResult(f.feed.Post(ctx, lin, "Hello")).Must(t)
		methods := f.listMethodCalls(ctx, weibo.UserInfo{ID: lin, Name: "lin", Email: "lin@example.com"}, "new")
		for _, name := range []string{"SetName", "SetEmail", "SetPassword", "ByID", "ByName", "ByEmail"} {
			require.NoError(t, methods[name]())
		}
		require.Equal(t, model{{lin, "lin", "lin", "new", 1}}, f.auditAccounts())
		require.NoError(t, f.Delete(ctx, lin))
		require.Empty(t, f.auditAccounts())
	})
}

func TestAccounts_InvalidInputChangesNothing(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		user := f.createAccount("Lin")
		before := f.db.Dump()
		requireInvalid := func(field string, u weibo.UserInfo, password string, methods ...string) {
			for _, name := range methods {
				err := f.listMethodCalls(ctx, u, password)[name]()
				var invalid *weibo.InvalidError
				require.ErrorAs(t, err, &invalid, "%s of %+v", name, u)
				assert.Equal(t, field, invalid.Field)
				assert.ErrorContains(t, err, "account: "+name+": ")
			}
		}
		for _, id := range []weibo.UserID{0, -1} {
			requireInvalid("user", weibo.UserInfo{ID: id, Name: "Mei", Email: "mei@example.com"}, "new",
				"ByID", "SetName", "SetEmail", "SetPassword", "Import", "Delete")
		}
		for _, name := range []string{"", " ", "\u200b", "a\nb", "\xff", strings.Repeat("x", 65), "Lin\u202b", "Li\u3164n", "\u2ed3", "\u2067n\u200fi\u200fL\u2069"} {
			requireInvalid("name", weibo.UserInfo{ID: user.ID, Name: name, Email: user.Email}, "", "ByName", "SetName", "Import")
		}
		requireInvalid("email", weibo.UserInfo{ID: user.ID}, "", "ByEmail", "SetEmail") // Import accepts an empty email
		for _, email := range []string{"lin", "Lin <lin@example.com>", "lin@example.com,", "a\nb@example.com",
			"lin\u0378@example.com", strings.Repeat("x", 243) + "@example.com"} {
			requireInvalid("email", weibo.UserInfo{ID: user.ID, Name: user.Name, Email: email}, "", "ByEmail", "SetEmail", "Import")
		}
		for _, password := range []string{"", strings.Repeat("x", 1025)} {
			requireInvalid("password", user, password, "SetPassword")
		}
		assert.Equal(t, before, f.db.Dump())
	})
}

func TestAccounts_UnknownAccountIsNotFoundAndNotCreated(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		f.createAccount("Lin")
		newResult(f.feed.Post(ctx, 99, "by a service's own user")).Must(t)
		before := f.db.Dump()
		for name, method := range f.listMethodCalls(ctx, weibo.UserInfo{ID: 99, Name: "Nobody", Email: "nobody@example.com"}, "new") {
			if name != "Import" {
				assert.ErrorIs(t, method(), weibo.ErrNotFound, name)
			}
		}
		assert.Equal(t, before, f.db.Dump())
	})
}

func TestAccounts_OutageIsNeverNotFound(t *testing.T) {
	f := newFixture(t, redistest.StartMiniredis(t))
	user := f.createAccount("Lin")
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	for name, method := range f.listMethodCalls(canceled, user, "new") {
		assert.ErrorIs(t, method(), context.Canceled, name)
	}
	f.db.Miniredis.SetError("ERR injected failure")
	for name, method := range f.listMethodCalls(ctx, user, "new") {
		err := method()
		assert.ErrorContains(t, err, "injected failure", name)
		assert.NotErrorIs(t, err, weibo.ErrNotFound, name)
	}
	require.NoError(t, f.client.Close())
	for name, method := range f.listMethodCalls(ctx, user, "new") {
		assert.ErrorIs(t, method(), weibo.ErrClosed, name)
	}
}

func TestSetNameAndSetEmail_NormalizeInput(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		id, other := f.createAccount("Lin").ID, f.createAccount("Mei").ID
		for _, test := range []struct{ input, display, equivalent string }{
			{" Kai  Zoë ", "Kai  Zoë", "KAI ZOE\u0308"}, {"Ｗｅｉ", "Ｗｅｉ", "w\u200bei"}, {"İpek", "İpek", "ipek"}, {"*{a}'\"", "*{a}'\"", "*{A}'\""},
		} {
			require.NoError(t, f.SetName(ctx, id, test.input))
			assert.Equal(t, test.display, newResult(f.ByName(ctx, test.equivalent)).Must(t).Name)
			assert.ErrorIs(t, f.SetName(ctx, other, test.equivalent), weibo.ErrNameTaken)
		}
		for _, test := range []struct{ input, display, equivalent string }{
			{"\u200bNoor@Example.com ", "Noor@Example.com", "noor@example.com"}, {"ｗｅｉ＠ｅｘａｍｐｌｅ。ｃｏｍ", "wei@example.com", "WEI@example.com"},
			{"ada@grün.example", "ada@grün.example", "ada@xn--grn-ioa.example"}, {"ilkay@example.com", "ilkay@example.com", "İlkay@example.com"},
			{"post@gießerei.example", "post@gießerei.example", "POST@gießerei.example"},
		} {
			require.NoError(t, f.SetEmail(ctx, id, test.input))
			assert.Equal(t, test.display, newResult(f.ByEmail(ctx, test.equivalent)).Must(t).Email)
			assert.Equal(t, id, newResult(f.users.TryLogin(ctx, test.equivalent, "old")).Must(t).ID)
			assert.ErrorIs(t, f.SetEmail(ctx, other, test.equivalent), weibo.ErrEmailTaken)
		}

		// These two share a format 1 key. Changing either must not release the other's index entry.
		require.NoError(t, f.SetEmail(ctx, other, "post@giesserei.example"))
		assert.Equal(t, id, newResult(f.ByEmail(ctx, "post@gießerei.example")).Must(t).ID)
		require.NoError(t, f.SetEmail(ctx, id, "lin@example.com"))
		assert.ErrorIs(t, newResult(f.users.TryLogin(ctx, "post@gießerei.example", "old")).Err, weibo.ErrBadCredentials)
		assert.Equal(t, other, newResult(f.ByEmail(ctx, "post@giesserei.example")).Must(t).ID)
	})
}

func TestSetName_IsVisibleOnNextRead(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		id := f.createAccount("Lin").ID
		newResult(f.feed.Follow(ctx, mei, id)).Must(t)
		posted := newResult(f.feed.Post(ctx, id, "Hello")).Must(t).ID
		unpublished := newResult(weibo.NewMessage(f.client).Create(ctx, id, "Not published", weibo.NoOrigin)).Must(t)
		newResult(f.feed.Repost(ctx, mei, "Meet Lin", posted)).Must(t)
		newResult(f.feed.AddComment(ctx, id, posted, "Me again")).Must(t)
		newResult(f.feed.Like(ctx, id, posted)).Must(t)
		for _, name := range []string{"Lin", "LIN", "A much longer name, 林", "L"} {
			require.NoError(t, f.withClient(f.db.NewClient()).SetName(ctx, id, name))
			home := newResult(f.feed.Home(ctx, mei, "", 10)).Must(t).Items
			for i, actual := range []string{
				home[0].Original.AuthorName, home[1].AuthorName,
				newResult(f.feed.Entries(ctx, 0, []weibo.MessageID{unpublished})).Must(t)[0].AuthorName,
				newResult(f.feed.Liked(ctx, 0, id, "", 10)).Must(t).Items[0].AuthorName,
				newResult(f.feed.Comments(ctx, posted, "", 10)).Must(t).Items[0].AuthorName,
				newResult(f.feed.Likers(ctx, 0, posted, "", 10)).Must(t).Items[0].Name,
				newResult(f.feed.Following(ctx, 0, mei, "", 10)).Must(t).Items[0].Name,
			} {
				assert.Equal(t, name, actual, i)
			}
			assert.Equal(t, "Hello", home[1].Content)
		}
	})
}
