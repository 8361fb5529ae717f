package weibo

import (
	"strings"

	"github.com/weibo/weibo/internal/errs"
)

const defaultPrefix = "weibo"

// WithPrefix sets the key prefix, which "::" follows in every key. The default is
// "weibo". prefix must not be empty or contain braces, which would put every key
// in one slot of a cluster.
//
// The timelines are "<prefix>::user::<id>::custom_timeline" and
// "<prefix>::user::<id>::personal_timeline". docs/keys.md lists all keys.
func WithPrefix(prefix string) Option {
	return func(s *settings) { s.prefix = prefix }
}

func checkPrefix(prefix string) error {
	if prefix == "" || strings.ContainsAny(prefix, "{}") {
		return errs.NewInvalid("prefix", "must not be empty or have braces, got %.60q", prefix)
	}
	return nil
}
