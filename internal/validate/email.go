package validate

import (
	"cmp"
	"net/mail"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

const maxEmailBytes = 254

// ParseEmail validates and normalizes a new email: one address with no display name or
// comment. Unless input is too long, it returns the Identity even with an error.
func ParseEmail(input string) (Identity, error) {
	input = strings.TrimSpace(input)
	if err := checkLength("email", input, maxEmailBytes); err != nil {
		return Identity{}, err
	}
	email, isValidIDNA := normalizeEmail(input)
	isUnchangedASCII := email.Display == input && isASCII(input)
	isAddress := isAddrSpec(email.LegacyCanonical) && (isUnchangedASCII || isAddrSpec(removeIgnorable(email.Display)))
	return email, cmp.Or(
		checkNoControlCharacters("email", input),
		checkCodePoints("email", input, "code point that is unassigned in Unicode 15", isUnassigned),
		checkLength("email", email.Display, maxEmailBytes),
		Require(isAddress, "email", "must be one bare address, such as lin@example.com"),
		Require(isValidIDNA, "email", invalidDomainReason),
		checkDomain(email.Canonical[strings.LastIndexByte(email.Canonical, '@')+1:]),
	)
}

// ParseLoginEmail accepts every email that an account can have: those that
// [ParseEmail] accepts, and those that an earlier release accepted.
func ParseLoginEmail(input string) (Identity, error) {
	email, err := ParseEmail(input)
	if err != nil && isAddrSpec(email.LegacyCanonical) && checkNoControlCharacters("email", strings.TrimSpace(input)) == nil {
		return email, nil
	}
	return email, err
}

// NormalizeStoredEmail returns the keys of an existing account's email, even if [ParseEmail]
// would reject it. Format 1 stored emails as entered, so Display can differ from stored.
func NormalizeStoredEmail(stored string) Identity {
	email, _ := normalizeEmail(stored)
	return email
}

// isAddrSpec reports whether address is exactly one addr-spec of RFC 5322, with a host name as its domain.
func isAddrSpec(address string) bool {
	parsed, err := mail.ParseAddress(address)
	return err == nil && parsed.Address == address &&
		!strings.ContainsFunc(address, unicode.IsSpace) && domainPattern.MatchString(address)
}

func normalizeEmail(input string) (_ Identity, isValidIDNA bool) {
	address := mapAssignedRuns(input, foldWidth)
	domainStart := strings.LastIndexByte(address, '@') + 1
	localPart := strings.TrimSpace(composeNFC(removeIgnorable(address[:domainStart]))) // includes the @
	domain := normalizeDomain(address[domainStart:])
	domainKey, isValidIDNA := encodeDomain(domain)
	if !isValidIDNA {
		domainKey, _ = encodeDomain(normalizeKey(domain))
	}
	return Identity{
		Display:         localPart + domain,
		Canonical:       normalizeKey(localPart) + domainKey,
		LegacyCanonical: replaceIdeographicPeriods(normalizeLegacyKey(input)),
	}, isValidIDNA
}

// replaceIdeographicPeriods replaces the period that Chinese and Japanese input methods produce.
func replaceIdeographicPeriods(text string) string { return strings.ReplaceAll(text, "。", ".") }

// foldWidth replaces full-width and half-width forms, and every compatibility form of
// ASCII. It keeps other compatibility forms, such as Thai ำ, which a mailbox name can contain.
func foldWidth(text string) string {
	if isASCII(text) {
		return text
	}
	var result strings.Builder
	for _, r := range text {
		replacement := replaceIdeographicPeriods(norm.NFKC.String(string(r)))
		if !isASCII(replacement) {
			replacement = width.Fold.String(string(r))
		}
		result.WriteString(replacement)
	}
	return result.String()
}

// composeNFC returns text in form NFC. It returns text unchanged if package norm would
// insert an invisible grapheme joiner, as it does in a run of over 30 combining marks.
func composeNFC(text string) string {
	const graphemeJoiner = '\u034f'
	if composed := mapAssignedRuns(text, norm.NFC.String); !strings.ContainsRune(composed, graphemeJoiner) {
		return composed
	}
	return text
}
