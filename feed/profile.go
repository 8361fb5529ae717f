package feed

import (
	"cmp"
	"context"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// A Profile is a user as a viewer sees them.
type Profile struct {
	ID            weibo.UserID `json:"id,string"`
	Name          string       `json:"name"` // "" for a user with no account
	Following     int          `json:"following"`
	Fans          int          `json:"fans"`
	Messages      int          `json:"messages"`
	Followed      bool         `json:"followed"` // by the viewer
	FollowsViewer bool         `json:"follows_viewer"`
	Blocked       bool         `json:"blocked"` // by the viewer
	BlocksViewer  bool         `json:"blocks_viewer"`
	Metadata      string       `json:"metadata"` // the account's, as set by UpdateAccount of package account
}

// Profiles returns a profile for each of up to 10,000 users, in order. It omits
// nobody: for a block, see the fields Blocked and BlocksViewer.
func (f *Feed) Profiles(ctx context.Context, viewer weibo.UserID, users []weibo.UserID) (_ []Profile, err error) {
	defer errs.Wrap(&err, "feed: Profiles")
	if err := cmp.Or(validate.CheckOptionalID("viewer", viewer), validate.CheckIDList("users", users)); err != nil {
		return nil, err
	}
	profiles := make([]query.Profile, len(users))
	if err := f.engine.Query.NewView(int64(viewer), query.Filter{}).LoadProfiles(ctx, newRefs(users), profiles); err != nil {
		return nil, err
	}
	return convertItems(profiles, newProfile), nil
}

func (f *Feed) readProfiles(ctx context.Context, request pageRequest) (Page[Profile], error) {
	return readPage(ctx, f, request, (*query.View).LoadProfiles, newProfile)
}

func newProfile(p *query.Profile) Profile {
	return Profile{
		ID: weibo.UserID(p.ID), Name: p.Name, Following: p.FollowingCount, Fans: p.FanCount, Messages: p.MessageCount,
		Followed: p.IsFollowed, FollowsViewer: p.FollowsViewer, Blocked: p.IsBlocked, BlocksViewer: p.BlocksViewer, Metadata: p.Metadata,
	}
}
