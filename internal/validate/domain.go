package validate

import (
	"regexp"
	"strings"

	"golang.org/x/net/idna"

	"github.com/weibo/weibo/internal/errs"
)

const (
	maxLabelBytes  = 63
	maxDomainBytes = 253

	invalidDomainReason = "must have a domain that IDNA2008 allows"

	// labelCharacters are letters, digits, and the punctuation and symbols that
	// RFC 5892 allows: always for the last three, and in some contexts for the others.
	labelCharacters = `\pL\pN\x{B7}\x{375}\x{5F3}\x{5F4}\x{30FB}\x{6FD}\x{6FE}\x{F0B}`
)

var (
	// domainPattern matches the end of an address. It rejects punctuation that package mail accepts.
	domainPattern = regexp.MustCompile(`@(\.?[` + labelCharacters + `]+(-*[\pM` + labelCharacters + `])*)+$`)

	// invalidContextPattern matches a label that breaks a rule in appendix A of RFC 5892, which package idna does not check.
	invalidContextPattern = regexp.MustCompile(strings.Join([]string{
		`(^|[^l])\x{B7}|\x{B7}([^l]|$)`,  // a middle dot must be between two l's
		`\x{375}(\P{Greek}|$)`,           // a keraia must precede a Greek character
		`(^|\P{Hebrew})[\x{5F3}\x{5F4}]`, // a geresh or gershayim must follow a Hebrew character
		`^[^\p{Hiragana}\p{Katakana}\p{Han}]*\x{30FB}[^\p{Hiragana}\p{Katakana}\p{Han}]*$`, // a katakana middle dot needs a Japanese label
	}, "|"))

	// Host names such as ab--cd.example exist, so only domainPattern checks hyphens.
	idna2008 = idna.New(idna.MapForLookup(), idna.Transitional(false), idna.BidiRule(), idna.CheckHyphens(false))

	// IDNA2008 defines no upper case. Mail software would map İ and ẞ to other domains
	// than those of i and ß, and for ẞ the result depends on its Unicode version.
	upperCaseReplacer = strings.NewReplacer("İ", "I", "ẞ", "ß")
)

// checkDomain applies the length limits of the DNS and the contextual rules of IDNA2008 to a result of encodeDomain.
func checkDomain(encoded string) error {
	if len(encoded) > maxDomainBytes {
		return errs.NewInvalid("email", "must have a domain of at most %d bytes in ASCII form, got %d bytes", maxDomainBytes, len(encoded))
	}
	for label := range strings.SplitSeq(encoded, ".") {
		if len(label) > maxLabelBytes {
			return errs.NewInvalid("email", "must have domain labels of at most %d bytes in ASCII form, got %d bytes", maxLabelBytes, len(label))
		}
		if !strings.HasPrefix(label, "xn--") {
			continue
		}
		if decoded, err := idna.ToUnicode(label); err != nil || invalidContextPattern.MatchString(decoded) {
			return errs.NewInvalid("email", invalidDomainReason)
		}
	}
	return nil
}

// normalizeDomain returns the display form of a domain. It removes invisible characters,
// except for a joiner that IDNA2008 treats as part of the spelling, as in Persian and Sinhala.
func normalizeDomain(input string) string {
	const zeroWidthJoiners = "\u200c\u200d"
	var result strings.Builder
	for index, r := range input {
		shouldKeep := !isIgnorable(r)
		if strings.ContainsRune(zeroWidthJoiners, r) {
			_, shouldKeep = encodeDomain(composeDomain(result.String() + string(r) + removeIgnorable(input[index:])))
		}
		if shouldKeep {
			result.WriteRune(r)
		}
	}
	return composeDomain(result.String())
}

// composeDomain trims domain, converts it to form NFC and applies upperCaseReplacer.
func composeDomain(domain string) string {
	domain = composeNFC(strings.TrimSpace(domain))
	for strings.ContainsAny(domain, "İẞ") { // a second combining dot composes İ again
		domain = composeNFC(upperCaseReplacer.Replace(domain))
	}
	return domain
}

// encodeDomain returns the lower-case ASCII form of domain, or domain itself if IDNA2008 rejects it.
func encodeDomain(domain string) (encoded string, isValidIDNA bool) {
	encoded, err := idna2008.ToASCII(domain)
	switch {
	case err != nil || strings.ContainsFunc(domain, isUnassigned):
		return domain, false
	case isASCII(domain):
		return strings.ToLower(domain), true
	}
	return encoded, true
}
