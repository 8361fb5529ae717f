package validate_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/validate"
)

func TestNormalizeStored_KeysOfBothFormats(t *testing.T) {
	t.Parallel()
	for input, expected := range map[string]validate.Identity{
		"Lin@Example.com":        {Display: "Lin@Example.com", Canonical: "lin@example.com", LegacyCanonical: "lin@example.com"},
		"ada@grün.example":       {Display: "ada@grün.example", Canonical: "ada@xn--grn-ioa.example", LegacyCanonical: "ada@grün.example"},
		"a@faß.de":               {Display: "a@faß.de", Canonical: "a@xn--fa-hia.de", LegacyCanonical: "a@fass.de"},
		"İlkay@example.com":      {Display: "İlkay@example.com", Canonical: "ilkay@example.com", LegacyCanonical: "i\u0307lkay@example.com"},
		"\u200bＮoor@example。com": {Display: "Noor@example.com", Canonical: "noor@example.com", LegacyCanonical: "noor@example.com"},
		"Una\u0378@example.com":  {Display: "Una\u0378@example.com", Canonical: "una\u0378@example.com", LegacyCanonical: "una\u0378@example.com"},
		"Puny@XN--A.example":     {Display: "Puny@XN--A.example", Canonical: "puny@xn--a.example", LegacyCanonical: "puny@xn--a.example"},
		"a@\u10a0\u10a1.example": {Display: "a@\u10a0\u10a1.example", Canonical: "a@xn--rkjc.example", LegacyCanonical: "a@\u2d00\u2d01.example"},
	} {
		assert.Equal(t, expected, validate.NormalizeStoredEmail(input))
		login, err := validate.ParseLoginEmail(" " + input + "\n")
		assert.NoError(t, err)
		assert.Equal(t, expected, login)
	}
	assert.Equal(t, validate.Identity{Display: "İpek", Canonical: "ipek", LegacyCanonical: "i\u0307pek"}, validate.NormalizeStoredName("İpek"))
	assert.Equal(t, validate.Identity{Display: "\u2067No\u2069", Canonical: "no", LegacyCanonical: "no"}, validate.NormalizeStoredName("\u2067No\u2069"))
}

// Keys are stored, so a new release of Go or x/text must not change any.
func TestNormalizeStored_KeysAreStableForAllCodePoints(t *testing.T) {
	t.Parallel()
	sum := sha256.New()
	for r := range rune(0x20000) {
		// Four symbols have a different IDNA status in later Unicode versions. No format accepts them in a domain.
		if unicode.Is(unicode.Cs, r) || strings.ContainsRune("\u1806≠≮≯", r) {
			continue
		}
		name, email := validate.NormalizeStoredName("I"+string(r)+"\u0323").Canonical, validate.NormalizeStoredEmail(string(r)+"@a"+string(r)+".cn").Canonical
		_, _ = fmt.Fprintln(sum, name, email)
	}
	assert.Equal(t, "8519f727f86c4524dd957cc22b0817b4ea32b7ce2ea79321d4517371cb0e8049", fmt.Sprintf("%x", sum.Sum(nil)))
}

func generateText(random *rand.Rand, alphabet []rune) string {
	var text strings.Builder
	for range 1 + random.IntN(4) {
		r := alphabet[random.IntN(len(alphabet))]
		if r > unicode.MaxASCII && random.IntN(6) == 0 {
			r = random.Int32N(0x3400)
		}
		text.WriteRune(r)
		if unicode.IsMark(r) && random.IntN(8) == 0 {
			text.WriteString(strings.Repeat(string(r), 31))
		}
	}
	return text.String()
}

func TestNormalizeStored_IsIdempotent(t *testing.T) {
	t.Parallel()
	random, acceptedCount := rand.New(rand.NewPCG(1, 2)), 0
	alphabet := []rune("aiIİıßẞςΣᎠꭰǅﬁＡｶﾞ한ำ्कهא1-.。 ¨\u0307\u0323\u0301\u0345\u200b\u200c\u200d\u0378\ua7cb")
	for range 10_000 {
		input := generateText(random, alphabet) + "@" + generateText(random, alphabet) + ".cn"
		name := validate.NormalizeStoredName(input)
		require.Equal(t, name.Canonical, validate.NormalizeStoredName(name.Canonical).Canonical, "%+q", input)

		email, err := validate.ParseLoginEmail(input)
		if err != nil {
			require.Error(t, getError(validate.ParseEmail(input)), "%+q", input)
			continue
		}
		acceptedCount++
		require.Equal(t, email, validate.NormalizeStoredEmail(strings.TrimSpace(input)), "%+q", input)
		require.Equal(t, email.Canonical, validate.NormalizeStoredEmail(email.Canonical).Canonical, "%+q", input)
		renormalized := validate.NormalizeStoredEmail(email.Display)
		require.Equal(t, []string{email.Display, email.Canonical}, []string{renormalized.Display, renormalized.Canonical}, "%+q", input)
		if getError(validate.ParseEmail(input)) == nil {
			require.NoError(t, getError(validate.ParseEmail(email.Display)), "%+q", input)
		}
	}
	assert.Greater(t, acceptedCount, 1000)
}

func TestNormalizeStored_ASCIIKeysMatchFormat1(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	var alphabet []rune
	for r := range rune(unicode.MaxASCII + 1) {
		alphabet = append(alphabet, r)
	}
	for range 10_000 {
		input := generateText(random, alphabet) + []string{"@", "@xn--", "@XN--grn-"}[random.IntN(3)] + generateText(random, alphabet)
		name := validate.NormalizeStoredName(input)
		require.Equal(t, name.LegacyCanonical, name.Canonical, "%q", input)
		if email, err := validate.ParseLoginEmail(input); err == nil {
			require.Equal(t, email.LegacyCanonical, email.Canonical, "%q", input)
		}
	}
}
