package errs

import (
	"errors"
	"fmt"
)

// The sentinel errors. The public packages document them.
var (
	ErrInvalid           = errors.New("invalid input")
	ErrNotFound          = errors.New("not found")
	ErrNameTaken         = errors.New("the name is taken")
	ErrEmailTaken        = errors.New("the email is taken")
	ErrIDTaken           = errors.New("the ID is taken")
	ErrBadCredentials    = errors.New("wrong email or password")
	ErrNotAuthor         = errors.New("not the author")
	ErrBlocked           = errors.New("one of the two users blocks the other")
	ErrDisabled          = errors.New("the event log is not enabled")
	ErrCursorExpired     = errors.New("events after the cursor have been removed")
	ErrClosed            = errors.New("the client is closed")
	ErrMigrationRequired = errors.New("the stored data is in format 1: run Rebuild of package feed once to migrate it")
)

// An InvalidError says which input was rejected and why. It is returned as a
// pointer, and matches [ErrInvalid].
type InvalidError struct {
	Field  string // such as "email"
	Reason string // such as "must be at most 254 bytes, got 300"
}

// Error names the field and the reason.
func (e *InvalidError) Error() string { return "invalid " + e.Field + ": " + e.Reason }

// Unwrap returns [ErrInvalid].
func (e *InvalidError) Unwrap() error { return ErrInvalid }

// NewInvalid returns an [InvalidError] for field, with a reason formatted as by [fmt.Sprintf].
func NewInvalid(field, format string, args ...any) error {
	return &InvalidError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

// NewNotFound returns [ErrNotFound] with the kind and the ID of the missing record.
func NewNotFound[ID ~int64](kind fmt.Stringer, id ID) error {
	return fmt.Errorf("%s %d: %w", kind, id, ErrNotFound)
}

// Wrap prefixes *err with operation, unless *err is nil. Every exported method defers it.
func Wrap(err *error, operation string) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", operation, *err)
	}
}
