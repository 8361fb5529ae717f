package weibo_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestTryLogin_NormalizesEmail(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		users := weibo.NewUser(c)
		id := newResult(users.Create(ctx, " Lin\u3000", " Lin@Example.com\n", "pw")).Must(t)
		for _, email := range []string{"lin@example.com", "LIN@EXAMPLE.COM", "\tlin@example.com\u00a0",
			"ｌｉｎ＠ｅｘａｍｐｌｅ．ｃｏｍ", "lin@example。com", "\ufefflin@exam\u200bple.com"} {
			assert.Equal(t, weibo.UserInfo{ID: id, Name: "Lin", Email: "Lin@Example.com"}, newResult(users.TryLogin(ctx, email, "pw")).Must(t))
			assert.ErrorIs(t, newResult(users.Create(ctx, "Other", email, "pw")).Err, weibo.ErrEmailTaken, email)
		}
	})
}

func TestUserCreate_RejectsStrayPunctuationAndBidiOverrides(t *testing.T) {
	t.Parallel()
	users := weibo.NewUser(redistest.StartMiniredis(t).NewClient())
	for _, email := range []string{"lin@qq.com！", "lin@qq、com", "lin@qq.com，", "lin@-", "lin@qq-.com", "lin@qq.com/", "lin@qq·com", "lin@qq・com", "\u202elin@qq.com"} {
		assert.ErrorContains(t, newResult(users.Create(ctx, "Lin", email, "pw")).Err, "email", email)
	}
	assert.ErrorContains(t, newResult(users.Create(ctx, "\u202eniL", "lin@qq.com", "pw")).Err, "control")
	for i, email := range []string{"o'lin+x@mail-1.example.com", "林@例子.中国", "lin@xn--fsqu00a.xn--fiqs8s", "lin@ab--cd.example",
		"lin@उदाहरण.भारत", "lin@localhost", "lin@col·legi.cat", "lin@ジェット・スター.jp"} {
		assert.NoError(t, newResult(users.Create(ctx, fmt.Sprint(i), email, "pw")).Err, email)
	}
}

func TestUserCreate_RejectsBidiControlsInName(t *testing.T) {
	t.Parallel()
	users := weibo.NewUser(redistest.StartMiniredis(t).NewClient())
	names := []string{"\u2067a\u200fr\u200fo\u200fN\u2069"}
	for _, r := range "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069" {
		names = append(names, "Tomas"+string(r), "To"+string(r)+"mas", string(r)+"Tomas")
	}
	for _, name := range names {
		err := newResult(users.Create(ctx, name, "lin@example.com", "pw")).Err
		assert.ErrorIs(t, err, weibo.ErrInvalid, "%+q", name)
		assert.ErrorContains(t, err, "name: must have no control characters", "%+q", name)
	}
	for i, name := range []string{"نورا", "נורה\u200f", "علی\u200cرضا"} {
		assert.NoError(t, newResult(users.Create(ctx, name, fmt.Sprint(i, "@example.com"), "pw")).Err, name)
	}
}

func TestUserCreate_RejectsLookAlikeNames(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		users := weibo.NewUser(c)
		newResult(users.Create(ctx, "Li Na", "li@example.com", "pw")).Must(t)
		newResult(users.Create(ctx, "长风", "chang@example.com", "pw")).Must(t)
		before := db.Dump()
		for name, codePoint := range map[string]string{"Li\u3164Na": "U+3164", "Li\u2800Na": "U+2800", "\u2ed3\u2edb": "U+2ED3"} {
			err := newResult(users.Create(ctx, name, "other@example.com", "pw")).Err
			assert.ErrorIs(t, err, weibo.ErrInvalid)
			assert.ErrorContains(t, err, codePoint)
		}
		assert.Equal(t, before, db.Dump())
	})
}

func TestUserCreate_EmailEquivalenceClasses(t *testing.T) {
	t.Parallel()
	equivalenceClasses := [][]string{
		{"ada@grün.example", "ada@xn--grn-ioa.example", "ADA@XN--GRN-IOA.EXAMPLE", "ada@GRU\u0308N.example", "ada@ｘｎ－－grn-ioa。example"},
		{"ada@grun.example"},
		{"yu@xn--fsqu00a.xn--fiqs8s", "yu@例子.中国", "yu@例子｡xn--fiqs8s"},
		{"post@gießerei.example", "post@xn--gieerei-2va.example", "POST@GIEẞEREI.EXAMPLE"},
		{"post@giesserei.example", "POST@GIESSEREI.EXAMPLE"},
		{"a@βόλος.example", "a@xn--nxasmm1c.example"},
		{"a@βόλοσ.example", "a@ΒΌΛΟΣ.example", "a@xn--nxasmq6b.example"},
		{"a@نامه\u200cای.example", "a@xn--mgba3gch31f060k.example", "a@نامه\u200cای.exam\u200cple"},
		{"a@نامهای.example"},
		{"a@ශ්\u200dරී.example", "a@xn--10cl1a0b660p.example"},
		{"a@ශ්රී.example"},
		{"ilkay@example.com", "İlkay@example.com", "I\u0307LKAY@example.com", "i\u0307lkay@example.com", "ilkay@exam\u200dple.com"},
		{"ılkay@example.com"},
		{"ali@gmail.example", "ALİ@GMAİL.EXAMPLE", "ali@gmaI\u0307l.example"},
		{"ali@gmai\u0307l.example"},
		{"аda@grün.example"}, // Cyrillic а
		{"straße@example.com", "STRASSE@example.com"},
	}
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		users := weibo.NewUser(c)
		for i, equivalents := range equivalenceClasses {
			name := fmt.Sprint("user", i)
			expected := weibo.UserInfo{ID: newResult(users.Create(ctx, name, equivalents[0], "pw")).Must(t), Name: name, Email: equivalents[0]}
			for _, email := range equivalents {
				assert.Equal(t, expected, newResult(users.TryLogin(ctx, email, "pw")).Value, "%+q", email)
				assert.ErrorIs(t, newResult(users.Create(ctx, "Other", email, "pw")).Err, weibo.ErrEmailTaken, "%+q", email)
			}
		}
	})
}

func TestTryLogin_ReturnsDeliverableEmail(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	for input, expected := range map[string]string{
		"\u200bnoor@example.com":               "noor@example.com",
		"\ufeff No\u00ador@Example.com \u200b": "Noor@Example.com",
		"\u202anoor@exam\u200dple.com\u202c":   "noor@example.com",
		"\u2066no\u200cor\ufe0f@example.com":   "noor@example.com",
		"Ｎｏｏｒ．Ｋ＋１＠Ｅｘａｍｐｌｅ。ｃｏｍ":                 "Noor.K+1@Example.com",
		"noor﹫ofﬁce․example":                   "noor@office.example",
		"ｶﾞﾝ@ﾃｽﾄ｡example":                      "ガン@テスト.example",
		"Zoe\u0308@Gru\u0308n.example":         "Zoë@Grün.example",
		"İlkay@GMAİL.example":                  "İlkay@GMAIL.example",
		"POST@GIEẞEREI.example":                "POST@GIEßEREI.example",
		"น้ำ@example.com":                      "น้ำ@example.com",
		"ada@xn--grn-ioa.example":              "ada@xn--grn-ioa.example",
	} {
		users := weibo.NewUser(db.WithNewPrefix(t).NewClient())
		newResult(users.Create(ctx, "Noor", input, "pw")).Must(t)
		for _, email := range []string{input, expected} {
			assert.Equal(t, expected, newResult(users.TryLogin(ctx, email, "pw")).Must(t).Email, "%+q", email)
		}
	}
}

// An existing account can have such an email, so TryLogin looks it up.
func TestTryLogin_AcceptsEmailsThatCreateRejects(t *testing.T) {
	t.Parallel()
	users := weibo.NewUser(redistest.StartMiniredis(t).NewClient())
	for email, cause := range map[string]string{
		"una\u0378@example.com":                       "unassigned",
		"una\u2065@example.com":                       "unassigned",
		"una\uffff@example.com":                       "unassigned",
		"una\ua7cb@example.com":                       "unassigned", // until Unicode 16
		"una\U0001fae9@example.com":                   "unassigned", // likewise
		"una@xn--a.example":                           "IDNA2008",
		"una@" + strings.Repeat("a", 64) + ".example": "at most 63 bytes",
		"una@aא.example":                              "IDNA2008",
	} {
		err := newResult(users.Create(ctx, "Una", email, "pw")).Err
		assert.ErrorIs(t, err, weibo.ErrInvalid, "%+q", email)
		assert.ErrorContains(t, err, cause, "%+q", email)
		assert.ErrorIs(t, newResult(users.TryLogin(ctx, email, "pw")).Err, weibo.ErrBadCredentials, "%+q", email)
	}
}

func TestTryLogin_RandomEmailVariantsAreEquivalent(t *testing.T) {
	t.Parallel()
	users, random := weibo.NewUser(redistest.StartMiniredis(t).NewClient()), rand.New(rand.NewPCG(5, 6))
	generateWord := func() (word string) {
		letters := []rune("abiİXéÅñжЖ林ガ1")
		for range 1 + random.IntN(5) {
			word += string(letters[random.IntN(len(letters))])
		}
		return word
	}
	transforms := []func(string) string{
		strings.ToUpper, strings.ToLower, norm.NFD.String, width.Widen.String, width.Narrow.String,
		func(s string) string { return strings.ReplaceAll(s, ".", "。") },
		func(s string) string { return strings.Join(strings.Split(s, ""), "\u200d") },
	}
	for i := range 100 {
		local, domain := fmt.Sprint(i, ".", generateWord(), "@"), generateWord()+".cn"
		id := newResult(users.Create(ctx, fmt.Sprint(i), local+domain, "pw")).Must(t)
		if random.IntN(2) == 0 {
			domain = newResult(idna.ToASCII(strings.ToLower(domain))).Must(t)
		}
		// Change case before applying NFD, because in IDNA2008 i with a dot above is not i.
		variant := local + domain
		for _, j := range slices.Sorted(slices.Values(random.Perm(len(transforms))[:3])) {
			variant = transforms[j](variant)
		}
		require.Equal(t, id, newResult(users.TryLogin(ctx, variant, "pw")).Value.ID, "%+q as %+q", local+domain, variant)
	}
}

func TestUserCreate_NameEquivalenceClasses(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		users := weibo.NewUser(c)
		for i, equivalents := range [][]string{
			{"Lin", "LIN", " lin ", "Ｌｉｎ", "L\u200bin", "Lin\u2060", "\u200eLin"},
			{"Lin Yu", "lin\u3000yu", "Lin\u00a0Yu", "Lin  Yu"},
			{"Zoë", "Zoe\u0308", "ZOË"},
			{"Zoe"},
			{"İpek", "ipek", "IPEK", "I\u0307pek", "i\u0307pek"},
			{"ıpek"},
			{"Ị\u0307x", "İ\u0323x", "ịx"},
			{"Żak"},
			{"Zak"},
			{"Lin\U0001fae9", "LIN\U0001fae9"}, // an emoji of Unicode 16
			{"Straße", "STRASSE"},
			{"ΟΔΥΣΣΕΥΣ", "οδυσσευς"},
			{"小梅", "小\u200d梅"},
			{"ガンダム", "ｶﾞﾝﾀﾞﾑ"},
			{"❤️", "❤"},
			{"🐼"},
			{"') redis.call('PING') -- {x}*"},
		} {
			email := fmt.Sprintf("user%d@example.com", i)
			newResult(users.Create(ctx, equivalents[0], email, "pw")).Must(t)
			assert.Equal(t, equivalents[0], newResult(users.TryLogin(ctx, email, "pw")).Must(t).Name)
			for _, name := range equivalents {
				assert.ErrorIs(t, newResult(users.Create(ctx, name, "other@example.com", "pw")).Err, weibo.ErrNameTaken, "%+q", name)
			}
		}
		newResult(users.Create(ctx, "Other", "other@example.com", "pw")).Must(t) // no rejected call reserved the email
	})
}

func TestUserCreate_RandomNameVariantsAreEquivalent(t *testing.T) {
	t.Parallel()
	users, random := weibo.NewUser(redistest.StartMiniredis(t).NewClient()), rand.New(rand.NewPCG(1, 2))
	letters := []rune("abciİXYZéÅñßΣςжЖ林梅ガｱ한🐼1_")
	transforms := []func(string) string{
		strings.ToUpper, strings.ToLower, norm.NFD.String, norm.NFKC.String, width.Widen.String, width.Narrow.String,
		func(s string) string { return " " + s + "\u3000" },
		func(s string) string { return strings.Join(strings.Split(s, ""), "\u200b") },
		func(s string) string { return strings.Map(unicode.ToTitle, s) },
	}
	for i := range 150 {
		name := fmt.Sprint(i, ".")
		for range 1 + random.IntN(6) {
			name += string(letters[random.IntN(len(letters))])
		}
		newResult(users.Create(ctx, name, fmt.Sprintf("%d@example.com", i), "pw")).Must(t)
		variant := name
		for _, j := range random.Perm(len(transforms))[:3] {
			variant = transforms[j](variant)
		}
		require.ErrorIs(t, newResult(users.Create(ctx, variant, "other@example.com", "pw")).Err, weibo.ErrNameTaken, "%+q as %+q", name, variant)
	}
}

func TestTryLogin_PasswordMatchesExactlyExceptUnicodeForm(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		users := weibo.NewUser(c)
		newResult(users.Create(ctx, "Lin", "lin@example.com", "café secret")).Must(t)
		newResult(users.TryLogin(ctx, "lin@example.com", "cafe\u0301 secret")).Must(t)
		unknownEmailErr := newResult(users.TryLogin(ctx, "mei@example.com", "café secret")).Err
		require.ErrorIs(t, unknownEmailErr, weibo.ErrBadCredentials)
		for _, wrong := range []string{"cafe secret", "Café secret", "café secret ", "café secret\x00", "\xff"} {
			assert.EqualError(t, newResult(users.TryLogin(ctx, "lin@example.com", wrong)).Err, unknownEmailErr.Error())
		}
		assert.NotContains(t, fmt.Sprint(db.Dump(), unknownEmailErr), "secret")
	})
}

func TestTryLogin_RehashesOnlyWhenCostIncreases(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, _ *weibo.Client) {
		openWithCost := func(memoryKiB uint32) *weibo.User {
			return weibo.NewUser(db.NewClient(weibo.WithPasswordCost(memoryKiB, 1)))
		}
		id := newResult(openWithCost(16).Create(ctx, "Lin", "lin@example.com", "pw")).Must(t)
		readHash := func() string { return db.Strings("HMGET", db.Key("user::{%d}", id), "password")[0] }
		initialHash := readHash()
		newResult(openWithCost(8).TryLogin(ctx, "lin@example.com", "pw")).Must(t)
		require.Error(t, newResult(openWithCost(32).TryLogin(ctx, "lin@example.com", "wrong")).Err)
		assert.Equal(t, initialHash, readHash())
		newResult(openWithCost(32).TryLogin(ctx, "lin@example.com", "pw")).Must(t)
		assert.Regexp(t, `^\$argon2id\$v=19\$m=32,t=1,p=1\$[\w+/]{22}\$[\w+/]{43}$`, readHash())
		newResult(openWithCost(8).TryLogin(ctx, "lin@example.com", "pw")).Must(t)
	})
}

// The allocated memory shows that a hash was computed, without measuring time.
func TestTryLogin_UnknownEmailComputesDefaultHash(t *testing.T) {
	db := redistest.StartMiniredis(t)
	c := newResult(weibo.Open(ctx, db.URL())).Must(t)
	defer func() { assert.NoError(t, c.Close()) }()
	id := newResult(weibo.NewUser(c).Create(ctx, "Lin", "lin@example.com", "pw")).Must(t)
	assert.Contains(t, db.Miniredis.HGet(fmt.Sprintf("weibo::user::{%d}", id), "password"), "$m=19456,t=2,p=1$")
	for _, email := range []string{"lin@example.com", "mei@example.com"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.ErrorIs(t, newResult(weibo.NewUser(c).TryLogin(ctx, email, "wrong")).Err, weibo.ErrBadCredentials)
		runtime.ReadMemStats(&after)
		assert.InDelta(t, 19<<20, after.TotalAlloc-before.TotalAlloc, 2<<20, email)
	}
}

func TestTryLogin_ConcurrentCallsUseBoundedMemory(t *testing.T) {
	const loginCount, hashBytes = 100, 4 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(100)) // the bound below allows for this much garbage
	users := weibo.NewUser(redistest.StartMiniredis(t).NewClient(weibo.WithPasswordCost(hashBytes>>10, 1)))
	runtime.GC()
	var before runtime.MemStats
	runtime.ReadMemStats(&before)
	redistest.RunConcurrently(loginCount, func(int) {
		assert.ErrorIs(t, newResult(users.TryLogin(ctx, "lin@example.com", "pw")).Err, weibo.ErrBadCredentials)
		var now runtime.MemStats
		runtime.ReadMemStats(&now)
		assert.Less(t, now.HeapAlloc, 2*before.HeapAlloc+loginCount*hashBytes/2)
	})
}

func TestUserCreate_OneConcurrentCallGetsNameOrEmail(t *testing.T) {
	t.Parallel()
	for expectedErr, makeIdentity := range map[error]func(i, shared int) (name, email string){
		weibo.ErrEmailTaken: func(i, shared int) (string, string) { return fmt.Sprint("n", i), fmt.Sprint(shared, "@example.com") },
		weibo.ErrNameTaken:  func(i, shared int) (string, string) { return fmt.Sprint("n", shared), fmt.Sprint(i, "@example.com") },
	} {
		forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
			signUp := func(i, shared int) error {
				name, email := makeIdentity(i, shared)
				return newResult(weibo.NewUser(c).Create(ctx, name, email, "pw")).Err
			}
			errs := make([]error, 50)
			redistest.RunConcurrently(50, func(i int) { errs[i] = signUp(i, 99) })
			assert.Len(t, db.Keys("user::{*}"), 1)
			rejectedCount := 0
			for i, err := range errs {
				if errors.Is(err, expectedErr) {
					rejectedCount++
					err = signUp(i, i) // the rejected call did not reserve its other field
				}
				assert.NoError(t, err)
			}
			assert.Equal(t, 49, rejectedCount)
		})
	}
}
