package errs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
)

func TestNewInvalid_MatchesErrInvalidAndExposesField(t *testing.T) {
	err := errs.NewInvalid("email", "must be at most %d bytes, got %d", 254, 300)
	assert.EqualError(t, err, "invalid email: must be at most 254 bytes, got 300")
	assert.ErrorIs(t, err, errs.ErrInvalid)
	assert.NotErrorIs(t, err, errs.ErrNotFound)
	var invalid *errs.InvalidError
	require.ErrorAs(t, err, &invalid)
	assert.Equal(t, errs.InvalidError{Field: "email", Reason: "must be at most 254 bytes, got 300"}, *invalid)
}

func TestNewNotFound_NamesKindAndID(t *testing.T) {
	type commentID int64
	err := errs.NewNotFound(keys.Comment, commentID(42))
	assert.EqualError(t, err, "comment 42: not found")
	assert.ErrorIs(t, err, errs.ErrNotFound)
}

func TestWrap_PrefixesReturnedErrorAndPreservesNil(t *testing.T) {
	returnWrapped := func(cause error) (err error) {
		defer errs.Wrap(&err, "weibo: Feed.Post")
		return cause
	}
	assert.NoError(t, returnWrapped(nil))
	err := returnWrapped(errs.NewInvalid("content", "must not be blank"))
	assert.EqualError(t, err, "weibo: Feed.Post: invalid content: must not be blank")
	assert.ErrorIs(t, err, errs.ErrInvalid)
}
