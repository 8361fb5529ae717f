package command

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Command is one Redis command or script call.
type Command struct {
	name   string
	key    string // the first key, which selects the node
	args   []string
	script *Script

	omitsKey    bool // key is used only for routing, and is not sent
	sendsSource bool // the script is sent with EVAL instead of EVALSHA
	isAsking    bool // ASKING precedes the command
}

// New returns the command "name key args...".
func New(name, key string, args ...string) Command {
	return Command{name: name, key: key, args: args}
}

// NewMGet returns a command that reads one or more string keys, which may be in
// different slots. Its reply lists their values in order.
func NewMGet(keys []string) Command { return newFromList("MGET", keys) }

// NewTime returns a TIME command for the server that has key. Its reply lists
// the seconds and the microseconds.
func NewTime(key string) Command { return Command{name: "TIME", key: key, omitsKey: true} }

func newFromList(name string, keysAndArgs []string) Command {
	if len(keysAndArgs) == 0 {
		return Command{name: name, omitsKey: true}
	}
	return New(name, keysAndArgs[0], keysAndArgs[1:]...)
}

// FormatInt formats value as a command argument.
func FormatInt[T ~int | ~int64](value T) string { return strconv.FormatInt(int64(value), 10) }

// FormatInts formats values as command arguments, which share one allocation.
func FormatInts(values []int64) []string {
	const generatedIDLength = 16
	var all strings.Builder
	all.Grow(generatedIDLength * len(values))
	args := make([]string, len(values))
	for i, value := range values {
		var buffer [20]byte
		start := all.Len()
		all.Write(strconv.AppendInt(buffer[:0], value, 10))
		args[i] = all.String()[start:]
	}
	return args
}

// FormatBool formats value as the argument "1" or "0".
func FormatBool(value bool) string {
	if value {
		return "1"
	}
	return "0"
}

// FormatSeconds formats a TTL as a number of seconds.
func FormatSeconds(ttl time.Duration) string { return FormatInt(ttl / time.Second) }

// Name returns the name of the Redis command.
func (c Command) Name() string { return c.name }

// IsScript reports whether c calls a script.
func (c Command) IsScript() bool { return c.script != nil }

// Key returns the first key, which selects the node.
func (c Command) Key() string { return c.key }

// Args returns the keys and arguments after the first key.
func (c Command) Args() []string { return c.args }

// String identifies the command in error messages. It omits the arguments, which
// may be users' text.
func (c Command) String() string {
	if c.script != nil {
		return fmt.Sprintf("script %s on %.200s", c.script.name, c.key)
	}
	return fmt.Sprintf("%s %.200s", c.name, c.key)
}

// AllowOOM returns a script call that also runs when Redis is at maxmemory. Redis
// checks memory only at a script's first write, so the returned script starts
// with PERSIST, which is never rejected. The first key must therefore have no TTL.
// A command that is not a script call must have only that key.
func (c Command) AllowOOM() Command {
	c = c.toScriptCall()
	if c.script.oomVariant != nil {
		c.script = c.script.oomVariant
	}
	return c
}

// WithSource returns a script call that sends the script's source instead of its
// hash. It reports false if c is not a script call, or already sends the source.
func (c Command) WithSource() (Command, bool) {
	if c.script == nil || c.sendsSource {
		return c, false
	}
	c.sendsSource = true
	return c, true
}

// WithAsking sets whether ASKING precedes c, as an ASK redirection requires.
func (c Command) WithAsking(isAsking bool) Command {
	c.isAsking = isAsking
	return c
}

// IsAsking reports whether ASKING must precede c.
func (c Command) IsAsking() bool { return c.isAsking }

// Validate returns an error if c calls a script with a number of keys and
// arguments other than its header declares.
func (c Command) Validate() error {
	if c.script == nil {
		return nil
	}
	actualCount := 1 + len(c.args)
	if c.omitsKey {
		actualCount = 0
	}
	if expectedCount := c.script.keyCount + c.script.argCount; actualCount != expectedCount {
		return fmt.Errorf("script %s: expected %d keys and arguments, got %d", c.script.name, expectedCount, actualCount)
	}
	return nil
}

// EstimateSize returns the approximate number of bytes that c takes in RESP.
func (c Command) EstimateSize() int {
	size := 32 + len(c.key)
	for _, arg := range c.args {
		size += 8 + len(arg)
	}
	return size
}

// CountEncodedArgs returns an upper bound on the values that [Command.Encode] appends.
func (c Command) CountEncodedArgs() int {
	if c.script != nil {
		return 3 + len(c.args)
	}
	return 1 + len(c.args)
}

// Encode returns the name and the arguments to pass to redigo's Send. It appends
// the arguments to buffer.
func (c Command) Encode(buffer []any) (name string, args []any) {
	name, args = c.name, buffer
	if c.sendsSource {
		name = "EVAL"
		args = append(args, c.script.source, c.script.keyCount)
	} else if c.script != nil {
		args = append(args, c.script.hash, c.script.keyCount)
	}
	if !c.omitsKey {
		args = append(args, c.key)
	}
	for _, arg := range c.args {
		args = append(args, arg)
	}
	return name, args
}
