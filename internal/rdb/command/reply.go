package command

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"
)

// maxScore is the largest integer that a sorted set's score represents exactly.
const maxScore = 1 << 53

// A Reply is a Redis reply: nil, an integer, a bulk string, an error or a list of
// replies. An accessor for another type returns its zero value.
type Reply struct{ value any }

// NewReply wraps a value as redigo returns it: nil, int64, []byte, error or []any.
func NewReply(value any) Reply { return Reply{value} }

// Value returns the value that [NewReply] wrapped.
func (r Reply) Value() any { return r.value }

// IsNil reports whether r is the nil reply.
func (r Reply) IsNil() bool { return r.value == nil }

// Int returns an integer reply.
func (r Reply) Int() int64 {
	integer, _ := r.value.(int64)
	return integer
}

// Bool reports whether an integer reply is greater than 0.
func (r Reply) Bool() bool { return r.Int() > 0 }

// Bytes returns a bulk string reply without copying it.
func (r Reply) Bytes() []byte {
	bytes, _ := r.value.([]byte)
	return bytes
}

// Text returns a copy of a bulk string reply.
func (r Reply) Text() string { return string(r.Bytes()) }

// Len returns the length of a list.
func (r Reply) Len() int {
	list, _ := r.value.([]any)
	return len(list)
}

// At returns the element of a list at index, or the nil reply if there is none.
func (r Reply) At(index int) Reply {
	list, _ := r.value.([]any)
	if index < 0 || index >= len(list) {
		return Reply{}
	}
	return Reply{list[index]}
}

// Slice returns the elements of a list from index start to before end.
func (r Reply) Slice(start, end int) Reply {
	list, _ := r.value.([]any)
	return Reply{list[start:end]}
}

// Last returns the last element of a list.
func (r Reply) Last() Reply { return r.At(r.Len() - 1) }

// GetField returns the value of name in a list of alternating names and values.
func (r Reply) GetField(name string) Reply {
	for i := 0; i < r.Len(); i += 2 {
		if string(r.At(i).Bytes()) == name {
			return r.At(i + 1)
		}
	}
	return Reply{}
}

// Sum returns the sum of the integer replies in a list.
func (r Reply) Sum() (sum int64) {
	for i := range r.Len() {
		sum += r.At(i).Int()
	}
	return sum
}

// Err returns the error of an error reply, or nil.
func (r Reply) Err() error {
	err, _ := r.value.(error)
	return err
}

// scriptErrorPattern matches how Redis 6 wraps the error of a command in a script.
var scriptErrorPattern = regexp.MustCompile(`^ERR Error running script \(call to \w+\): (?:@user_script: ?\d+: )+-?([A-Z]{3,}) `)

// ErrorCode returns the first word of an error reply, such as "OOM", or "" for any
// other reply. For a failed script it is the code of the command that failed.
func (r Reply) ErrorCode() string {
	message, isError := r.value.(redis.Error)
	if !isError {
		return ""
	}
	if match := scriptErrorPattern.FindStringSubmatch(string(message)); match != nil {
		return match[1]
	}
	code, _, _ := strings.Cut(string(message), " ")
	return code
}

// IsNotPrimary reports whether r is an error that a demoted or restarting primary
// returns. The rejected command has changed nothing.
func (r Reply) IsNotPrimary() bool {
	code := r.ErrorCode()
	return code == "READONLY" || code == "NOREPLICAS" || code == "MASTERDOWN" || code == "LOADING"
}

// ParseInt parses a bulk string that holds a non-negative decimal integer, such as an ID.
func (r Reply) ParseInt() (int64, error) {
	integer, err := strconv.ParseUint(string(r.Bytes()), 10, 63)
	if err != nil {
		return 0, fmt.Errorf("stored value %.40q is not a non-negative integer", r.Bytes())
	}
	return int64(integer), nil
}

// ParseScore parses a sorted set score, which some servers print in exponent form.
func (r Reply) ParseScore() (int64, error) {
	if integer, err := strconv.ParseUint(string(r.Bytes()), 10, 63); err == nil {
		return int64(integer), nil
	}
	score, err := strconv.ParseFloat(string(r.Bytes()), 64)
	if err == nil && score >= 0 && score <= maxScore {
		return int64(score), nil
	}
	return 0, fmt.Errorf("stored score %.40q is out of range: expected 0 to 2^53", r.Bytes())
}

// ParseTime parses the reply of TIME, as Unix microseconds.
func (r Reply) ParseTime() (int64, error) {
	seconds, secondsErr := r.At(0).ParseInt()
	microseconds, microsecondsErr := r.At(1).ParseInt()
	return seconds*1_000_000 + microseconds, cmp.Or(secondsErr, microsecondsErr)
}

// AppendIDs parses each element of list with [Reply.ParseInt] and appends it to dst.
func AppendIDs[T ~int64](dst []T, list Reply) ([]T, error) {
	for i := range list.Len() {
		id, err := list.At(i).ParseInt()
		if err != nil {
			return nil, err
		}
		dst = append(dst, T(id))
	}
	return dst, nil
}
