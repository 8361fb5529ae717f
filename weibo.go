// Package weibo gives a service a microblog on Redis: accounts, follows,
// messages, reposts, timelines, likes and comments.
//
// It has the [Client] and eight low-level types. Most services use it to connect,
// sign up and log in, and use these packages, which share its data, for the rest:
//
//   - [github.com/weibo/weibo/feed]: crash-safe writes, and pages that are ready to display.
//   - [github.com/weibo/weibo/account]: looking up, updating, importing and deleting accounts.
//   - [github.com/weibo/weibo/events]: a log of writes, for notifications and search indexes.
//
// # Connecting
//
// Create one [Client] per process. [Open] takes the URL of a server, a cluster or
// Sentinel, and [NewClient] takes an existing redigo pool. Unit tests can use
// miniredis: see Example_unitTest in example_client_test.go.
//
//	c, err := weibo.Open(ctx, "redis://localhost:6379")
//	...
//	defer c.Close()
//
// # Accounts
//
// [User] creates accounts and checks passwords. Accounts are optional: every other
// type accepts any positive [UserID].
//
//	users := weibo.NewUser(c)
//	lin, err := users.Create(ctx, "Lin", "lin@example.com", "correct horse")
//	mei, err := users.TryLogin(ctx, "mei@example.com", "battery staple")
//
// # Follows
//
// [RelationShip] records who follows whom. A user's followers are called fans.
//
//	relations := weibo.NewRelationShip(c)
//	err = relations.Follow(ctx, mei.ID, lin)
//	fans, err := relations.GetAllFans(ctx, lin)
//
// # Messages
//
// [Message] stores messages. A repost is a message that has another as its origin.
//
//	messages := weibo.NewMessage(c)
//	id, err := messages.Create(ctx, lin, "Hello", weibo.NoOrigin)
//	repostID, err := messages.Create(ctx, mei.ID, "Meet Lin", id)
//	message, err := messages.GetByID(ctx, id)
//
// # Timelines
//
// [Timeline] keeps two lists of message IDs per user: the personal timeline has
// their own messages, and the custom timeline is their home feed. To publish a
// message, push it to both, then read the fans and broadcast it to them.
//
//	timeline := weibo.NewTimeline(c)
//	err = timeline.PersonalPush(ctx, lin, id, message.Time)
//	err = timeline.CustomPush(ctx, lin, id, message.Time)
//	fans, err = relations.GetAllFans(ctx, lin)
//	err = timeline.Broadcast(ctx, id, message.Time, fans...)
//	ids, err := timeline.CustomPaging(ctx, mei.ID, 1, 20)
//
// This sequence is not crash-safe: if the process dies between two calls, nothing
// completes the rest. [github.com/weibo/weibo/feed.Feed.Post] publishes in one call, and is crash-safe.
//
// # Likes
//
// [LikeMessage] is the set of users who like one message.
//
//	likes := weibo.NewLikeMessage(c, id)
//	err = likes.Like(ctx, mei.ID)
//	likeCount, err := likes.Count(ctx)
//
// # Comments
//
// [Comment] stores comments, and [CommentList] lists them on one message.
//
//	commentID, err := weibo.NewComment(c).Create(ctx, mei.ID, "Welcome")
//	err = weibo.NewCommentList(c, id).Push(ctx, commentID)
//
// # Unique sets
//
// [UniqueSet] is a set of strings for your own uniqueness checks.
//
//	added, err := weibo.NewUniqueSet(c, "redeemed_invitations").Add(ctx, code)
//
// # Mixing with package feed
//
// There are three differences:
//
//   - Feed.Post does not write the custom timelines that [Timeline.CustomPaging] reads,
//     so move a service's readers to feed before its writers.
//   - This package's likes and pushes do not check that a message exists.
//   - Feed.Home requires a message to have the same time in every push.
//
// # IDs
//
// Generated IDs increase, lie between 2^50 and 2^53, and are never reused. They
// derive from the server's clock, so an ID reveals when its account, message or
// comment was created, and is not a secret.
//
// In JSON, the IDs in a struct are strings, but a slice of IDs is numbers.
//
// # Conventions
//
// Every type is safe for concurrent use, and no New function does I/O. Pages
// are numbered from 1, hold 1 to 10,000 items, newest first, and are empty
// past the end. Sets are returned in ascending order.
//
// # Errors
//
// Match errors with [errors.Is]. Invalid input returns an [InvalidError] before
// anything is written. An outage is never reported as [ErrNotFound],
// [ErrBadCredentials] or an empty result. A write by or to a deleted account is
// [ErrNotFound], and one between users with a block is package feed's ErrBlocked.
//
// A call that fails may or may not take effect, but does not stay partially applied:
// after ten seconds, later writes of the same type complete it. The exceptions are
// [Timeline.PersonalPush] and [Timeline.Broadcast]: if one fails, call it again.
//
// # Python-style names
//
// For programs ported from the Python-style form of this API, these are the equivalents:
//
//	UniqueSet(client, key)             NewUniqueSet
//	    is_include                     UniqueSet.IsInclude
//	    add                            UniqueSet.Add
//	User(client)                       NewUser
//	    create                         User.Create
//	    try_login                      User.TryLogin
//	RelationShip(client)               NewRelationShip
//	    follow                         RelationShip.Follow
//	    is_following                   RelationShip.IsFollowing
//	    is_following_each_other        RelationShip.IsFollowingEachOther
//	    get_all_following              RelationShip.GetAllFollowing
//	    get_all_fans                   RelationShip.GetAllFans
//	    common_following               RelationShip.CommonFollowing
//	Message(client)                    NewMessage
//	    create                         Message.Create
//	    get_by_id                      Message.GetByID
//	Timeline(client)                   NewTimeline
//	    custom_push                    Timeline.CustomPush
//	    personal_push                  Timeline.PersonalPush
//	    broadcast                      Timeline.Broadcast
//	    custom_paging                  Timeline.CustomPaging
//	    personal_paging                Timeline.PersonalPaging
//	LikeMessage(client, msg_id)        NewLikeMessage
//	    like                           LikeMessage.Like
//	    is_liking                      LikeMessage.IsLiking
//	    undo                           LikeMessage.Undo
//	    count                          LikeMessage.Count
//	    get_all_liking_user            LikeMessage.GetAllLikingUser
//	Comment(client)                    NewComment
//	    create                         Comment.Create
//	    get_by_id                      Comment.GetByID
//	CommentList(client, message_id)    NewCommentList
//	    push                           CommentList.Push
//	    count                          CommentList.Count
//	    paging                         CommentList.Paging
package weibo

import (
	"cmp"
	"context"
	"crypto/tls"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/password"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/dial"
	"github.com/weibo/weibo/internal/validate"
)

// The errors that callers act on. Match them with [errors.Is].
var (
	ErrInvalid        = errs.ErrInvalid  // see InvalidError
	ErrNotFound       = errs.ErrNotFound // there is no such message, comment or account
	ErrNameTaken      = errs.ErrNameTaken
	ErrEmailTaken     = errs.ErrEmailTaken
	ErrBadCredentials = errs.ErrBadCredentials
	ErrClosed         = errs.ErrClosed

	// ErrMigrationRequired means that the stored data is in format 1 (see CHANGELOG.md). Every
	// call except package feed's Rebuild and Repair returns it, until Rebuild has migrated the data.
	ErrMigrationRequired = errs.ErrMigrationRequired
)

// An InvalidError names the input that was rejected and the reason. It is returned as a
// pointer, matches [ErrInvalid], and has two fields:
//
//	Field  string // such as "email"
//	Reason string // such as "must be at most 254 bytes, got 300 bytes"
type InvalidError = errs.InvalidError

// A Client holds the connections to Redis and a key prefix. Share one per process:
// it pipelines concurrent calls into common round trips.
type Client struct{ holder }

type holder = engine.Holder

// An Option configures a [Client].
type Option func(*settings)

type settings struct {
	prefix   string
	dial     dial.Config
	cost     password.Cost
	onError  func(context.Context, error)
	observer rdb.Observer
}

// WithDialOptions passes options to redigo when [Open] dials, such as timeouts or a
// dialer. They override the default timeouts of five seconds, and the URL's credentials
// and database override them. [NewClient] does not dial, and ignores them.
func WithDialOptions(opts ...redis.DialOption) Option {
	return func(s *settings) { s.dial.Options = append(s.dial.Options, opts...) }
}

// WithTLSConfig makes [Open] use TLS with a copy of config, for every node and sentinel,
// even if the URL's scheme is redis. A nil config has no effect. [NewClient] does not
// dial, and ignores it.
func WithTLSConfig(config *tls.Config) Option {
	if config == nil {
		return WithDialOptions()
	}
	return WithDialOptions(redis.DialUseTLS(true), redis.DialTLSConfig(config.Clone()))
}

// WithCredentialsProvider makes [Open] call provider for each new connection, for
// credentials that expire, such as IAM or Entra tokens. No connection is used for over
// two minutes. The result overrides the credentials in the URL and the dial options.
//
// provider is called concurrently, with a context that ends after five seconds and may
// lack the values of a call's context. It should cache its token. Its error fails the
// calls that needed the connection. A sentinel is sent these credentials only if it
// rejects those of [WithDialOptions]. [NewClient] does not dial, and ignores provider.
func WithCredentialsProvider(provider func(ctx context.Context) (username, password string, err error)) Option {
	return func(s *settings) { s.dial.CredentialsProvider = provider }
}

// WithPasswordCost sets the Argon2id cost: memoryKiB from 8 KiB to 2 GiB, and 1 to
// 100 passes. The default is 19 MiB and 2 passes; lower it only in tests. If the
// product of the two increases, each password is rehashed at its next login.
func WithPasswordCost(memoryKiB, passes uint32) Option {
	return func(s *settings) { s.cost = password.Cost{MemoryKiB: memoryKiB, Passes: passes} }
}

// A RoundTrip is one call's commands to one server, and the wait for their
// replies. It holds no keys and no users' text.
type RoundTrip struct {
	Node     string        // the server's host:port or socket path; empty for NewClient
	Commands int           // a script counts as one
	Took     time.Duration // includes any wait for a connection
	Err      error         // the transport error, or the code of an error reply, such as OOM
}

// WithObserver calls fn after each round trip of a call, on the caller's goroutine and
// with the caller's context. On a cluster, a step of a call makes one round trip to each
// node that it needs, concurrently. It does not report connecting, topology discovery,
// the check of the stored format, recovery of other calls' writes, or most of feed's Rebuild.
func WithObserver(fn func(ctx context.Context, trip RoundTrip)) Option {
	var observer rdb.Observer
	if fn != nil {
		observer = func(ctx context.Context, roundTrip rdb.RoundTrip) { fn(ctx, RoundTrip(roundTrip)) }
	}
	return func(s *settings) { s.observer = observer }
}

// WithErrorHandler passes handler the errors of background recovery, in which a call completes
// other calls' interrupted writes. By default they are discarded; either way the recovery is retried
// later. handler runs on a library goroutine, and ctx has the values of the triggering call's context.
func WithErrorHandler(handler func(ctx context.Context, err error)) Option {
	return func(s *settings) { s.onError = handler }
}

func applyOptions(opts []Option) (settings, error) {
	s := settings{prefix: defaultPrefix, cost: password.Cost{MemoryKiB: 19 << 10, Passes: 2}}
	for _, opt := range opts {
		if opt != nil {
			opt(&s)
		}
	}
	if !s.cost.Valid() {
		return s, errs.NewInvalid("password cost", "must be 8 KiB to 2 GiB and 1 to 100 passes, got %d KiB and %d passes", s.cost.MemoryKiB, s.cost.Passes)
	}
	return s, checkPrefix(s.prefix)
}

func (s settings) newClient(redisClient *rdb.Client) *Client {
	return &Client{engine.NewHolder(engine.New(redisClient, engine.Config{Prefix: keys.Prefix(s.prefix), PasswordCost: s.cost, OnError: s.onError}))}
}

// NewClient returns a client that borrows connections from pool, which must
// lead to one server: use [Open] for a cluster, Sentinel or a sharded proxy. The
// pool may have any size. The caller sets its timeouts and its checks on idle
// connections, and must ensure that maxmemory-policy is not allkeys-*.
func NewClient(pool *redis.Pool, opts ...Option) (_ *Client, err error) {
	defer errs.Wrap(&err, "weibo: NewClient")
	s, err := applyOptions(opts)
	if err := cmp.Or(err, validate.Require(pool != nil, "pool", "must not be nil")); err != nil {
		return nil, err
	}
	return s.newClient(rdb.NewFromPool(pool, s.observer)), nil
}

// Open connects to one server, a cluster, or the primary that Sentinel names:
//
//	redis://[user:password@]host[:port][/db]            a server, or any node of a cluster
//	redis://[user:password@]host:port,host:port         a cluster, through any node that responds
//	redis+sentinel://[user:password@]host:port[,...]/name[/db]
//	unix://[user:password@]/path                        a server's Unix socket
//
// For TLS, write rediss in place of redis, or use [WithTLSConfig]. A URL has no query,
// and no error contains its password.
//
// Open rejects deployments that would lose data: a primary that has maxmemory and an
// allkeys-* maxmemory-policy, if the user may run INFO, and a proxy such as twemproxy.
// A sharded proxy is supported if it rejects scripts across slots.
//
// The pools that Open creates have timeouts, and check any connection that has been
// idle for over a second.
//
// While a cluster migrates a slot, a call that needs several of its keys at once
// waits for the migration to end, for up to 30 seconds.
func Open(ctx context.Context, url string, opts ...Option) (_ *Client, err error) {
	defer errs.Wrap(&err, "weibo: Open")
	s, err := applyOptions(opts)
	if err != nil {
		return nil, err
	}
	redisClient, err := rdb.Open(ctx, url, rdb.Config{Dial: s.dial, Observer: s.observer, KeyPrefix: s.prefix})
	if err != nil {
		return nil, err
	}
	return s.newClient(redisClient), nil
}

// Close closes the pools that [Open] created, but not the pool of [NewClient].
// Later calls return [ErrClosed].
func (c *Client) Close() error { return engine.FromClient(c).Client.Close() }
