package validate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/idna"

	"github.com/weibo/weibo/internal/validate"
)

func TestParseEmail_AcceptsPunctuationThatIDNA2008Allows(t *testing.T) {
	t.Parallel()
	for domain, equivalents := range map[string][]string{
		"col·legi.cat":       {"COL·LEGI.CAT", "coŀlegi.cat"},
		"ジェット・スター.jp":        {"ｼﾞｪｯﾄ･ｽﾀｰ.jp"},
		"\u0375α.gr":         nil,
		"צ\u05f3יפס.example": nil,
		"צה\u05f4ל.example":  nil,
		"س\u06fdن.example":   nil,
		"བོད\u0f0bཡིག.cn":    nil,
	} {
		encoded, err := idna.ToASCII(domain)
		require.NoError(t, err)
		for _, input := range append(equivalents, domain, encoded) {
			email, err := validate.ParseEmail("a@" + input)
			assert.NoError(t, err, input)
			assert.Equal(t, "a@"+encoded, email.Canonical, input)
		}
	}
}

func TestParseEmail_RejectsPunctuationOutsideItsContext(t *testing.T) {
	t.Parallel()
	for _, domain := range []string{
		"qq·com", "col·egi.cat", "co·legi.cat", "col·.cat", "·legi.cat", "col··legi.cat", "col·.legi.cat",
		"qq・com", "スター.jp・", "\u0375a.gr", "α\u0375.gr", "\u05f3א.example",
	} {
		encoded, err := idna.ToASCII(domain)
		require.NoError(t, err)
		for _, input := range []string{domain, encoded} {
			assert.EqualError(t, getError(validate.ParseEmail("a@"+input)), "invalid email: must have a domain that IDNA2008 allows", input)
		}
		assert.NoError(t, getError(validate.ParseLoginEmail("a@"+encoded)), "an earlier release accepted the ASCII form of %s", domain)
	}
}

func TestParseEmail_DNSLengthLimitsApplyOnlyToNewEmails(t *testing.T) {
	t.Parallel()
	for _, domain := range []string{strings.Repeat("a", 63) + ".cn", strings.Repeat("梅", 50) + ".cn"} {
		assert.NoError(t, getError(validate.ParseEmail("a@"+domain)), domain)
	}
	for domain, reason := range map[string]string{
		strings.Repeat("a", 64) + ".cn":  "labels of at most 63 bytes in ASCII form, got 64 bytes",
		"cn." + strings.Repeat("a", 64):  "labels of at most 63 bytes in ASCII form, got 64 bytes",
		strings.Repeat("a", 56) + "é.cn": "labels of at most 63 bytes in ASCII form, got 64 bytes",
		strings.Repeat("é.", 32) + "cn":  "domain of at most 253 bytes in ASCII form, got 258 bytes",
	} {
		assert.ErrorContains(t, getError(validate.ParseEmail("a@"+domain)), reason)
		email, err := validate.ParseLoginEmail("a@" + domain)
		assert.NoError(t, err)
		assert.Equal(t, validate.NormalizeStoredEmail("a@"+domain), email)
	}
}
