// Package implementation defines the operations that the benchmarks compare, and
// implements them with the library. Package baseline has the other implementations.
package implementation

import (
	"context"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/feed"
)

// PageSize is the number of entries that every page requests.
const PageSize = 20

// A Page is a page of a timeline.
type Page = feed.Page[feed.Entry]

// A Name identifies an implementation.
type Name string

// The library, and the baselines written in this repository.
const (
	Library       Name = "library"
	Rueidis       Name = "rueidis"
	RueidisCached Name = "rueidis-cached"
	Redigo        Name = "redigo"
)

// An Implementation is a microblog on Redis. All implementations return the
// same fields, but each generates its own IDs.
type Implementation interface {
	GetHomePage(ctx context.Context, viewer weibo.UserID, after feed.Cursor) (Page, error)
	GetPersonalPage(ctx context.Context, viewer, author weibo.UserID, after feed.Cursor) (Page, error)
	GetProfile(ctx context.Context, viewer, user weibo.UserID) (feed.Profile, error)

	PostMessage(ctx context.Context, author weibo.UserID, content string, origin weibo.MessageID) (weibo.MessageInfo, error)
	AddComment(ctx context.Context, author weibo.UserID, id weibo.MessageID, content string) (weibo.CommentInfo, error)
	FollowUser(ctx context.Context, fan, target weibo.UserID) (changed bool, err error)
	LikeMessage(ctx context.Context, user weibo.UserID, id weibo.MessageID) (changed bool, err error)
	BroadcastMessage(ctx context.Context, id weibo.MessageID, postedAt time.Time, fans ...weibo.UserID) error

	IsFollowing(ctx context.Context, fan, target weibo.UserID) (bool, error)
	IsLiking(ctx context.Context, user weibo.UserID, id weibo.MessageID) (bool, error)
	CountLikes(ctx context.Context, id weibo.MessageID) (int, error)
	GetMessage(ctx context.Context, id weibo.MessageID) (weibo.MessageInfo, error)

	CreateUser(ctx context.Context, name string) (weibo.UserID, error)

	// LoadFollows leaves the data as if edges had been followed and then postMessages
	// had run, by the fastest means. It must precede every other follow, post and page.
	LoadFollows(ctx context.Context, edges []graph.Edge, postMessages func()) error

	Close() error
}
