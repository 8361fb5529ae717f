package validate

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weibo/weibo/internal/errs"
)

const (
	maxNameLength = 64                 // in code points, in form NFC
	maxNameBytes  = 16 * maxNameLength // no decomposed character takes 16 bytes
)

// An Identity is a user name or an email, with the keys under which it is indexed.
type Identity struct {
	// Display is a name as entered without outer spaces, or an email address that mail can be sent to.
	Display string

	// Canonical is the index key. It is equal for all equivalent spellings.
	Canonical string

	// LegacyCanonical is the index key that format 1 used. Two identities can share it:
	// format 1 treated gießerei.example and giesserei.example as one domain.
	LegacyCanonical string
}

// ParseName validates and normalizes a new user name. Unless input is too long, it
// returns the Identity even with an error, so that an existing account can be looked up.
func ParseName(input string) (Identity, error) {
	display := strings.TrimSpace(input)
	if len(display) > maxNameBytes {
		return Identity{}, errs.NewInvalid("name", "must be at most %d characters, got %d bytes", maxNameLength, len(display))
	}
	if length := utf8.RuneCountInString(norm.NFC.String(display)); length > maxNameLength {
		return Identity{}, errs.NewInvalid("name", "must be at most %d characters, got %d", maxNameLength, length)
	}
	name := NormalizeStoredName(display)
	return name, cmp.Or(
		checkNoControlCharacters("name", display),
		checkCodePoints("name", display, "control characters that set the direction of text", isBidiEmbeddingOrIsolate),
		Require(name.Canonical != "" && strings.ContainsFunc(display, isBaseCharacter), "name", "must have a visible character"),
		checkCodePoints("name", display, "filler that is drawn as a blank", isBlankFiller),
		checkCodePoints("name", display, "CJK radical in place of an ideograph", isUnmappedRadical),
	)
}

// NormalizeStoredName returns the keys of an existing account's name, even if [ParseName] would reject it.
func NormalizeStoredName(display string) Identity {
	return Identity{Display: display, Canonical: normalizeKey(display), LegacyCanonical: normalizeLegacyKey(display)}
}

func checkNoControlCharacters(field, text string) error {
	return cmp.Or(checkUTF8(field, text), checkCodePoints(field, text, "control characters", isControl))
}

// isControl includes the bidirectional overrides, with which "niL" is rendered as "Lin".
func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) || r == '\u202d' || r == '\u202e'
}

// isBidiEmbeddingOrIsolate reports whether r can reorder a name or the text that follows it.
func isBidiEmbeddingOrIsolate(r rune) bool {
	return r >= '\u202a' && r <= '\u202c' || r >= '\u2066' && r <= '\u2069'
}

func isBaseCharacter(r rune) bool { return isVisible(r) && !unicode.IsMark(r) }

// isBlankFiller reports whether r looks like a space, although normalizeKey does not map it to one.
func isBlankFiller(r rune) bool {
	const (
		hangulFillers = "\u115f\u1160\u3164\uffa0"
		otherBlanks   = "\u2800\U00013441\U00013442\U00016fe4\U0001d159" // Braille, Egyptian, Khitan and musical notation
	)
	return strings.ContainsRune(hangulFillers+otherBlanks, r)
}

// isUnmappedRadical reports whether r looks like an ideograph, although NFKC does not map it to that ideograph.
func isUnmappedRadical(r rune) bool {
	return unicode.Is(unicode.Radical, r) && norm.NFKC.IsNormalString(string(r))
}
