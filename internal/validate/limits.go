package validate

import (
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weibo/weibo/internal/errs"
)

const (
	maxContentBytes  = 64 << 10
	maxMetadataBytes = 16 << 10
	maxPasswordBytes = 1024
	maxItemCount     = 10_000

	// A sorted set's score holds the Unix microseconds of these years exactly.
	minYear, maxYear = 1970, 2200
)

// CheckID requires every ID in ids to be greater than 0.
func CheckID[ID ~int64](field string, ids ...ID) error {
	for _, id := range ids {
		if id <= 0 {
			return errs.NewInvalid(field, "%s must be greater than 0, got %d", describeIDType[ID](), id)
		}
	}
	return nil
}

// CheckOptionalID requires id to be greater than 0, or 0 for none.
func CheckOptionalID[ID ~int64](field string, id ID) error {
	if id < 0 {
		return errs.NewInvalid(field, "%s must be greater than 0, or 0 for none, got %d", describeIDType[ID](), id)
	}
	return nil
}

// describeIDType returns "user ID" for a type named UserID, and "ID" for int64.
func describeIDType[ID ~int64]() string {
	if kind, ok := strings.CutSuffix(reflect.TypeFor[ID]().Name(), "ID"); ok {
		return strings.ToLower(kind) + " ID"
	}
	return "ID"
}

// CheckIDList applies [CheckIDCount] and [CheckID] to ids.
func CheckIDList[ID ~int64](field string, ids []ID) error {
	if err := CheckIDCount(field, len(ids)); err != nil {
		return err
	}
	return CheckID(field, ids...)
}

// CheckIDCount requires idCount, the length of a list of IDs, to be at most 10,000.
func CheckIDCount(field string, idCount int) error {
	if idCount > maxItemCount {
		return errs.NewInvalid(field, "must have at most %d IDs, got %d", maxItemCount, idCount)
	}
	return nil
}

// CheckCount requires count, a page size, to be from 1 to 10,000.
func CheckCount(field string, count int) error {
	if count < 1 || count > maxItemCount {
		return errs.NewInvalid(field, "must be from 1 to %d, got %d", maxItemCount, count)
	}
	return nil
}

// CheckPage requires page to be at least 1, and applies [CheckCount] to count.
func CheckPage(page, count int) error {
	if page < 1 {
		return errs.NewInvalid("page", "must be at least 1, got %d", page)
	}
	return CheckCount("count", count)
}

// CheckTime requires t to be in the years 1970 to 2200 in UTC.
func CheckTime(t time.Time) error {
	if year := t.UTC().Year(); year < minYear || year > maxYear {
		return errs.NewInvalid("time", "must be in the years %d to %d, got %s", minYear, maxYear, t.UTC().Format(time.RFC3339))
	}
	return nil
}

// CheckContent requires the content of a message or a comment to be valid UTF-8 of
// at most 64 KiB, and not blank unless allowBlank is true.
func CheckContent(content string, allowBlank bool) error {
	if err := checkText("content", content, maxContentBytes); err != nil {
		return err
	}
	return Require(allowBlank || !IsBlank(content), "content", "must not be blank")
}

// CheckMetadata requires metadata to be valid UTF-8 of at most 16 KiB. It may be empty.
func CheckMetadata(metadata string) error { return checkText("metadata", metadata, maxMetadataBytes) }

// IsBlank reports whether text has no visible character.
func IsBlank(text string) bool { return !strings.ContainsFunc(text, isVisible) }

// CheckPassword requires password to be 1 to 1,024 bytes long.
func CheckPassword(password string) error {
	if password == "" || len(password) > maxPasswordBytes {
		return errs.NewInvalid("password", "must be 1 to %d bytes, got %d bytes", maxPasswordBytes, len(password))
	}
	return nil
}

// Require returns nil if ok is true, and otherwise an [errs.InvalidError] with field and reason.
func Require(ok bool, field, reason string) error {
	if ok {
		return nil
	}
	return &errs.InvalidError{Field: field, Reason: reason}
}

// checkText requires text to be valid UTF-8 of at most maxBytes.
func checkText(field, text string, maxBytes int) error {
	if err := checkLength(field, text, maxBytes); err != nil {
		return err
	}
	return checkUTF8(field, text)
}

func checkLength(field, text string, maxBytes int) error {
	if len(text) > maxBytes {
		return errs.NewInvalid(field, "must be at most %d bytes, got %d bytes", maxBytes, len(text))
	}
	return nil
}

func checkUTF8(field, text string) error {
	return Require(utf8.ValidString(text), field, "must be valid UTF-8")
}

// checkCodePoints requires that text has no code point for which isForbidden is
// true. The error names the first, after description.
func checkCodePoints(field, text, description string, isForbidden func(rune) bool) error {
	for _, r := range text {
		if isForbidden(r) {
			return errs.NewInvalid(field, "must have no %s, got %U", description, r)
		}
	}
	return nil
}
