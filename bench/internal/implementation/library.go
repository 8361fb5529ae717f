package implementation

import (
	"context"
	"errors"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/feed"
)

// PullModeFanCount is the fewest fans with which the library serves an author by fan-out on read.
const PullModeFanCount = 5001

type library struct {
	config        ConnConfig
	externalPool  *redis.Pool // nil unless config.ExternalPool is set
	client        *weibo.Client
	feed          *feed.Feed
	relationships *weibo.RelationShip
	messages      *weibo.Message
}

// OpenLibrary connects the implementation that uses packages weibo and feed.
func OpenLibrary(config ConnConfig) (_ Implementation, err error) {
	l := &library{config: config}
	minPasswordCost := weibo.WithPasswordCost(8, 1)
	if config.ExternalPool {
		l.externalPool = config.NewPool()
		l.client, err = weibo.NewClient(l.externalPool, minPasswordCost)
	} else {
		l.client, err = weibo.Open(context.Background(), "redis://"+config.Addresses[0], minPasswordCost, weibo.WithDialOptions(config.getDialOptions()...))
	}
	if err != nil {
		return nil, err
	}
	l.feed = feed.New(l.client)
	l.relationships = weibo.NewRelationShip(l.client)
	l.messages = weibo.NewMessage(l.client)
	return l, nil
}

func (l *library) Close() error {
	if l.externalPool != nil {
		return errors.Join(l.client.Close(), l.externalPool.Close())
	}
	return l.client.Close()
}

func (l *library) CreateUser(ctx context.Context, name string) (weibo.UserID, error) {
	return weibo.NewUser(l.client).Create(ctx, name, name+"@example.com", "password")
}

func (l *library) LoadFollows(_ context.Context, edges []graph.Edge, postMessages func()) error {
	if err := WriteLibraryFollows(l.config, edges); err != nil {
		return err
	}
	postMessages()
	return nil
}

// WriteLibraryFollows stores edges as the library's Follow would, with one command
// for each key, so that millions of follows load in seconds. It must precede every
// follow and page of the users involved.
func WriteLibraryFollows(config ConnConfig, edges []graph.Edge) error {
	var commands []keyCommand
	lastScore := time.Now().UnixMicro()
	addIndex := func(setKey, orderKey storedkeys.Template, membersByOwner map[weibo.UserID][]weibo.UserID) {
		for owner, members := range membersByOwner {
			set := keyCommand{name: "SADD", key: storedkeys.Format(setKey, owner)}
			order := keyCommand{name: "ZADD", key: storedkeys.Format(orderKey, owner), args: []any{-lastScore, "last"}}
			for i, member := range members {
				set.args = append(set.args, int64(member))
				order.args = append(order.args, lastScore-int64(len(members)-1-i), int64(member))
			}
			commands = append(commands, set, order)
		}
	}
	targetsByFan, fansByTarget := graph.GroupEdges(edges)
	addIndex(storedkeys.Following, storedkeys.FollowingOrder, targetsByFan)
	addIndex(storedkeys.Fans, storedkeys.FanOrder, fansByTarget)
	_, err := config.execCommands(commands)
	return err
}

func (l *library) GetHomePage(ctx context.Context, viewer weibo.UserID, after feed.Cursor) (Page, error) {
	return l.feed.Home(ctx, viewer, after, PageSize)
}

func (l *library) GetPersonalPage(ctx context.Context, viewer, author weibo.UserID, after feed.Cursor) (Page, error) {
	return l.feed.Personal(ctx, viewer, author, after, PageSize)
}

func (l *library) GetProfile(ctx context.Context, viewer, user weibo.UserID) (feed.Profile, error) {
	profiles, err := l.feed.Profiles(ctx, viewer, []weibo.UserID{user})
	if err != nil {
		return feed.Profile{}, err
	}
	return profiles[0], nil
}

func (l *library) PostMessage(ctx context.Context, author weibo.UserID, content string, origin weibo.MessageID) (weibo.MessageInfo, error) {
	if origin != weibo.NoOrigin {
		return l.feed.Repost(ctx, author, content, origin)
	}
	return l.feed.Post(ctx, author, content)
}

func (l *library) AddComment(ctx context.Context, author weibo.UserID, id weibo.MessageID, content string) (weibo.CommentInfo, error) {
	return l.feed.AddComment(ctx, author, id, content)
}

func (l *library) FollowUser(ctx context.Context, fan, target weibo.UserID) (bool, error) {
	return l.feed.Follow(ctx, fan, target)
}

func (l *library) LikeMessage(ctx context.Context, user weibo.UserID, id weibo.MessageID) (bool, error) {
	return l.feed.Like(ctx, user, id)
}

func (l *library) BroadcastMessage(ctx context.Context, id weibo.MessageID, postedAt time.Time, fans ...weibo.UserID) error {
	return weibo.NewTimeline(l.client).Broadcast(ctx, id, postedAt, fans...)
}

func (l *library) IsFollowing(ctx context.Context, fan, target weibo.UserID) (bool, error) {
	return l.relationships.IsFollowing(ctx, fan, target)
}

func (l *library) IsLiking(ctx context.Context, user weibo.UserID, id weibo.MessageID) (bool, error) {
	return weibo.NewLikeMessage(l.client, id).IsLiking(ctx, user)
}

func (l *library) CountLikes(ctx context.Context, id weibo.MessageID) (int, error) {
	return weibo.NewLikeMessage(l.client, id).Count(ctx)
}

func (l *library) GetMessage(ctx context.Context, id weibo.MessageID) (weibo.MessageInfo, error) {
	return l.messages.GetByID(ctx, id)
}
