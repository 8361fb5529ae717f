package weibo

import (
	"context"

	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb/command"
)

// A UniqueSet is a set of strings, compared byte for byte.
type UniqueSet struct {
	engine *engine.Engine
	key    string
}

// NewUniqueSet returns the set named key. It is stored under the client's prefix
// in a namespace of its own, so no key collides with the library's keys.
func NewUniqueSet(c *Client, key string) *UniqueSet {
	e := engine.FromClient(c)
	return &UniqueSet{e, e.Prefix.UniqueSet(key)}
}

// IsInclude reports whether element is in the set.
func (s *UniqueSet) IsInclude(ctx context.Context, element string) (_ bool, err error) {
	defer errs.Wrap(&err, "weibo: UniqueSet.IsInclude")
	reply, err := s.engine.Client.ExecOne(ctx, command.New("SISMEMBER", s.key, element))
	return reply.Bool(), err
}

// Add adds element to the set, and reports whether it is new. Of concurrent calls
// that add the same new element, exactly one returns true.
func (s *UniqueSet) Add(ctx context.Context, element string) (added bool, err error) {
	defer errs.Wrap(&err, "weibo: UniqueSet.Add")
	reply, err := s.engine.Client.ExecOne(ctx, command.New("SADD", s.key, element))
	return reply.Bool(), err
}
