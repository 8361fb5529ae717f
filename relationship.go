package weibo

import (
	"cmp"
	"context"

	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/validate"
)

// RelationShip records who follows whom.
type RelationShip struct{ engine *engine.Engine }

// NewRelationShip returns the follows of c.
func NewRelationShip(c *Client) *RelationShip { return &RelationShip{engine.FromClient(c)} }

// Follow makes fan follow target. Following again changes nothing, and
// following oneself is [ErrInvalid].
func (r *RelationShip) Follow(ctx context.Context, fan, target UserID) (err error) {
	defer errs.Wrap(&err, "weibo: RelationShip.Follow")
	_, err = r.engine.Graph.Follow(ctx, int64(fan), int64(target))
	return err
}

// IsFollowing reports whether a follows b.
func (r *RelationShip) IsFollowing(ctx context.Context, a, b UserID) (_ bool, err error) {
	defer errs.Wrap(&err, "weibo: RelationShip.IsFollowing")
	if err := checkPair(a, b); err != nil {
		return false, err
	}
	reply, err := r.engine.Client.ExecOne(ctx, graph.NewIsFollowingCommand(r.engine.Prefix, int64(a), int64(b)))
	return reply.Bool(), err
}

// IsFollowingEachOther reports whether a follows b and b follows a.
func (r *RelationShip) IsFollowingEachOther(ctx context.Context, a, b UserID) (_ bool, err error) {
	defer errs.Wrap(&err, "weibo: RelationShip.IsFollowingEachOther")
	if err := checkPair(a, b); err != nil {
		return false, err
	}
	replies, err := r.engine.Client.Exec(ctx, graph.NewIsFollowingCommand(r.engine.Prefix, int64(a), int64(b)), graph.NewIsFollowingCommand(r.engine.Prefix, int64(b), int64(a)))
	return replies.At(0).Bool() && replies.At(1).Bool(), err
}

// GetAllFollowing returns everyone whom user follows, in ascending order.
func (r *RelationShip) GetAllFollowing(ctx context.Context, user UserID) (_ []UserID, err error) {
	defer errs.Wrap(&err, "weibo: RelationShip.GetAllFollowing")
	if err := validate.CheckID("user", user); err != nil {
		return nil, err
	}
	return rdb.ReadSetIDs[UserID](ctx, r.engine.Client, r.engine.Prefix.Key(keys.Following, int64(user)))
}

// GetAllFans returns everyone who follows user, in ascending order. A large
// set is read in batches, so a concurrent follow may be omitted.
func (r *RelationShip) GetAllFans(ctx context.Context, user UserID) (_ []UserID, err error) {
	defer errs.Wrap(&err, "weibo: RelationShip.GetAllFans")
	if err := validate.CheckID("user", user); err != nil {
		return nil, err
	}
	return rdb.ReadSetIDs[UserID](ctx, r.engine.Client, r.engine.Prefix.Key(keys.Fans, int64(user)))
}

// CommonFollowing returns the users whom both a and b follow, in ascending order.
func (r *RelationShip) CommonFollowing(ctx context.Context, a, b UserID) (_ []UserID, err error) {
	defer errs.Wrap(&err, "weibo: RelationShip.CommonFollowing")
	if err := checkPair(a, b); err != nil {
		return nil, err
	}
	return rdb.IntersectSetIDs[UserID](ctx, r.engine.Client, r.engine.Prefix.Key(keys.Following, int64(a)), r.engine.Prefix.Key(keys.Following, int64(b)))
}

func checkPair(a, b UserID) error { return cmp.Or(validate.CheckID("a", a), validate.CheckID("b", b)) }
