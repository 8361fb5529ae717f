package validate_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

type UserID int64

func getError[T any](_ T, err error) error { return err }

func TestCheck_ErrorGivesLimitAndValue(t *testing.T) {
	t.Parallel()
	for expected, err := range map[string]error{
		"invalid a: user ID must be greater than 0, got -3":                         validate.CheckID[UserID]("a", 1, -3, 0),
		"invalid ids: ID must be greater than 0, got 0":                             validate.CheckIDList("ids", []int64{1, 0}),
		"invalid viewer: user ID must be greater than 0, or 0 for none, got -1":     validate.CheckOptionalID[UserID]("viewer", -1),
		"invalid ids: must have at most 10000 IDs, got 10001":                       validate.CheckIDList("ids", make([]int64, 10_001)),
		"invalid limit: must be from 1 to 10000, got 0":                             validate.CheckCount("limit", 0),
		"invalid count: must be from 1 to 10000, got 10001":                         validate.CheckPage(1, 10_001),
		"invalid page: must be at least 1, got 0":                                   validate.CheckPage(0, 1),
		"invalid time: must be in the years 1970 to 2200, got 1969-12-31T23:59:59Z": validate.CheckTime(time.Unix(-1, 0)),
		"invalid content: must be at most 65536 bytes, got 70000 bytes":             validate.CheckContent(strings.Repeat("x", 70_000), false),
		"invalid content: must be valid UTF-8":                                      validate.CheckContent("\xff", true),
		"invalid content: must not be blank":                                        validate.CheckContent(" \u200b", false),
		"invalid metadata: must be at most 16384 bytes, got 16385 bytes":            validate.CheckMetadata(strings.Repeat("x", 16<<10+1)),
		"invalid metadata: must be valid UTF-8":                                     validate.CheckMetadata("{\xff}"),
		"invalid password: must be 1 to 1024 bytes, got 0 bytes":                    validate.CheckPassword(""),
		"invalid password: must be 1 to 1024 bytes, got 1025 bytes":                 validate.CheckPassword(strings.Repeat("x", 1025)),
		"invalid name: must be at most 64 characters, got 65":                       getError(validate.ParseName(strings.Repeat("梅", 65))),
		"invalid name: must be at most 64 characters, got 2000 bytes":               getError(validate.ParseName(strings.Repeat("x", 2000))),
		"invalid name: must have no control characters, got U+000A":                 getError(validate.ParseName("a\nb")),
		"invalid email: must be at most 254 bytes, got 255 bytes":                   getError(validate.ParseEmail(strings.Repeat("x", 255))),
	} {
		assert.EqualError(t, err, expected)
		assert.ErrorIs(t, err, errs.ErrInvalid)
	}
}

func TestCheck_ValidInputAllocatesNothing(t *testing.T) {
	ids, content, now := []UserID{1, 1 << 60}, strings.Repeat("x", 64<<10), time.Now()
	var err error
	allocationCount := testing.AllocsPerRun(10, func() {
		err = errors.Join(
			validate.CheckID[UserID]("user", 1<<60), validate.CheckOptionalID[UserID]("viewer", 0), validate.CheckIDList("ids", ids),
			validate.CheckIDCount("ids", 10_000), validate.CheckPage(1, 10_000), validate.CheckTime(now),
			validate.CheckContent(content, false), validate.CheckContent("", true), validate.CheckPassword(content[:1024]),
			validate.CheckMetadata(""), validate.CheckMetadata(content[:16<<10]),
		)
	})
	assert.NoError(t, err)
	assert.Zero(t, allocationCount)
}
