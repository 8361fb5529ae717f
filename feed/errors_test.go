package feed_test

import (
	"cmp"
	"context"
	"maps"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/redistest"
)

// arguments holds the arguments of every method. The defaults in callMethod are valid on a seededFixture.
type arguments struct {
	ctx            context.Context
	user, viewer   weibo.UserID
	message        weibo.MessageID
	comment        weibo.CommentID
	content, topic string
	after, newer   feed.Cursor
	count          int
	option         feed.WriteOption
}

func (s seededFixture) callMethod(method string, modify func(*arguments)) error {
	a := arguments{ctx: ctx, user: lin, viewer: kai, message: s.message, comment: s.meiComment, content: "hello", topic: "go", count: 10}
	modify(&a)
	return methods[method](s.Feed, a)
}

func keepArguments(*arguments) {}

// blockTarget is the target of BlockUser and UnblockUser in methods. No other method involves that user.
const blockTarget = zoe + 1

var methods = map[string]func(*feed.Feed, arguments) error{
	"Post": func(f *feed.Feed, a arguments) error {
		return newResult(f.Post(a.ctx, a.user, a.content, a.option)).Err
	},
	"Repost": func(f *feed.Feed, a arguments) error {
		return newResult(f.Repost(a.ctx, a.user, a.content, a.message, a.option)).Err
	},
	"Unrepost":      func(f *feed.Feed, a arguments) error { return newResult(f.Unrepost(a.ctx, a.user, a.message)).Err },
	"DeleteMessage": func(f *feed.Feed, a arguments) error { return f.DeleteMessage(a.ctx, a.user, a.message) },
	"Follow":        func(f *feed.Feed, a arguments) error { return newResult(f.Follow(a.ctx, a.user, zoe)).Err },
	"Unfollow":      func(f *feed.Feed, a arguments) error { return newResult(f.Unfollow(a.ctx, mei, a.user)).Err },
	"Like":          func(f *feed.Feed, a arguments) error { return newResult(f.Like(a.ctx, a.user, a.message)).Err },
	"Unlike":        func(f *feed.Feed, a arguments) error { return newResult(f.Unlike(a.ctx, a.user, a.message)).Err },
	"AddComment": func(f *feed.Feed, a arguments) error {
		return newResult(f.AddComment(a.ctx, a.user, a.message, a.content, a.option)).Err
	},
	"DeleteComment": func(f *feed.Feed, a arguments) error { return f.DeleteComment(a.ctx, a.user, a.message, a.comment) },
	"EditMessage": func(f *feed.Feed, a arguments) error {
		return newResult(f.EditMessage(a.ctx, a.user, a.message, a.content, a.option)).Err
	},
	"BlockUser":   func(f *feed.Feed, a arguments) error { return newResult(f.BlockUser(a.ctx, a.user, blockTarget)).Err },
	"UnblockUser": func(f *feed.Feed, a arguments) error { return newResult(f.UnblockUser(a.ctx, a.user, blockTarget)).Err },
	"Home":        func(f *feed.Feed, a arguments) error { return newResult(f.Home(a.ctx, a.user, a.after, a.count)).Err },
	"Personal": func(f *feed.Feed, a arguments) error {
		return newResult(f.Personal(a.ctx, a.viewer, a.user, a.after, a.count)).Err
	},
	"Liked": func(f *feed.Feed, a arguments) error {
		return newResult(f.Liked(a.ctx, a.viewer, a.user, a.after, a.count)).Err
	},
	"Fans": func(f *feed.Feed, a arguments) error {
		return newResult(f.Fans(a.ctx, a.viewer, a.user, a.after, a.count)).Err
	},
	"Following": func(f *feed.Feed, a arguments) error {
		return newResult(f.Following(a.ctx, a.viewer, a.user, a.after, a.count)).Err
	},
	"Likers": func(f *feed.Feed, a arguments) error {
		return newResult(f.Likers(a.ctx, a.viewer, a.message, a.after, a.count)).Err
	},
	"Reposts": func(f *feed.Feed, a arguments) error {
		return newResult(f.Reposts(a.ctx, a.viewer, a.message, a.after, a.count)).Err
	},
	"Comments": func(f *feed.Feed, a arguments) error {
		return newResult(f.Comments(a.ctx, a.message, a.after, a.count)).Err
	},
	"CommentsBy": func(f *feed.Feed, a arguments) error {
		return newResult(f.CommentsBy(a.ctx, a.user, a.after, a.count)).Err
	},
	"GetComment": func(f *feed.Feed, a arguments) error { return newResult(f.GetComment(a.ctx, a.comment)).Err },
	"ListTopic": func(f *feed.Feed, a arguments) error {
		return newResult(f.ListTopic(a.ctx, a.viewer, a.topic, a.after, a.count)).Err
	},
	"ListBlockedUsers": func(f *feed.Feed, a arguments) error {
		return newResult(f.ListBlockedUsers(a.ctx, a.user, a.after, a.count)).Err
	},
	"CountNewer": func(f *feed.Feed, a arguments) error {
		return newResult(f.CountNewer(a.ctx, a.user, cmp.Or(a.after, a.newer), a.count)).Err
	},
	"Entries": func(f *feed.Feed, a arguments) error {
		return newResult(f.Entries(a.ctx, a.viewer, slices.Repeat([]weibo.MessageID{a.message}, a.count))).Err
	},
	"Profiles": func(f *feed.Feed, a arguments) error {
		return newResult(f.Profiles(a.ctx, a.viewer, slices.Repeat([]weibo.UserID{a.user}, a.count))).Err
	},
	"Erase":   func(f *feed.Feed, a arguments) error { return f.Erase(a.ctx, a.user) },
	"Repair":  func(f *feed.Feed, a arguments) error { return newResult(f.Repair(a.ctx)).Err },
	"Rebuild": func(f *feed.Feed, a arguments) error { return newResult(f.Rebuild(a.ctx, nil)).Err },
}

// Space-separated lists of method names.
const (
	pagedMethods   = "Home Personal Liked Fans Following Likers Reposts Comments CommentsBy CountNewer ListTopic ListBlockedUsers"
	readMethods    = pagedMethods + " Entries Profiles GetComment"
	contentMethods = "Post Repost AddComment EditMessage"
)

// withNewerCursor returns a function that sets the user argument, and the newer argument to a refresh
// cursor of that user's Home.
func (s seededFixture) withNewerCursor(user weibo.UserID) func(*arguments) {
	newer := newResult(s.Home(ctx, user, "", 1)).Must(s.t).Newer
	return func(a *arguments) { a.user, a.newer = user, newer }
}

func TestFeed_MethodSet(t *testing.T) {
	t.Parallel()
	var names []string
	for kind, i := reflect.TypeFor[*feed.Feed](), 0; i < kind.NumMethod(); i++ {
		names = append(names, kind.Method(i).Name)
	}
	assert.ElementsMatch(t, append(slices.Collect(maps.Keys(methods)), "ExcludeBlocked", "Without"), names)
}

func TestFeed_RejectedCallsWriteNothing(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s := newSeededFixture(t, db)
		posted := s.postMessages(lin, 2)
		other, deleted := posted[0], posted[1]
		newResult(s.AddComment(ctx, lin, other, "on another message")).Must(t)
		require.NoError(t, s.DeleteMessage(ctx, lin, deleted))
		const blockedUser, deletedUser = 11, 12
		newResult(s.BlockUser(ctx, lin, blockedUser)).Must(t)
		newResult(s.BlockUser(ctx, blockedUser, zoe)).Must(t)
		accounts := account.New(s.client)
		require.NoError(t, accounts.Import(ctx, weibo.UserInfo{ID: deletedUser, Name: "Deleted", Email: "deleted@example.com"}, ""))
		require.NoError(t, accounts.Delete(ctx, deletedUser))
		first, foreign, setValidCursor := newResult(s.Home(ctx, lin, "", 1)).Must(t), newResult(s.Home(ctx, mei, "", 1)).Must(t), s.withNewerCursor(lin)
		before := s.db.Dump()
		expectError := func(expected error, names string, modify func(*arguments)) {
			t.Helper()
			for _, name := range strings.Fields(names) {
				err := s.callMethod(name, func(a *arguments) { setValidCursor(a); modify(a) })
				assert.ErrorIs(t, err, expected, name)
				assert.ErrorContains(t, err, "feed: "+name+": ")
			}
		}
		const messageMethods = "Repost Unrepost DeleteMessage EditMessage Like Unlike AddComment DeleteComment Comments Likers Reposts"
		for _, n := range []int{0, -1} {
			expectError(weibo.ErrInvalid, contentMethods+" Unrepost DeleteMessage Follow Unfollow Like Unlike DeleteComment Erase BlockUser UnblockUser"+
				" Home Personal Liked Fans Following CommentsBy CountNewer Profiles ListBlockedUsers", func(a *arguments) { a.user = weibo.UserID(n) })
			expectError(weibo.ErrInvalid, messageMethods+" Entries", func(a *arguments) { a.message = weibo.MessageID(n) })
			expectError(weibo.ErrInvalid, "DeleteComment GetComment", func(a *arguments) { a.comment = weibo.CommentID(n) })
			expectError(weibo.ErrInvalid, pagedMethods, func(a *arguments) { a.count = n })
		}
		expectError(weibo.ErrInvalid, "Personal Liked Fans Following Likers Reposts Entries Profiles ListTopic", func(a *arguments) { a.viewer = -1 })
		expectError(weibo.ErrInvalid, pagedMethods+" Entries Profiles", func(a *arguments) { a.count = 10_001 })
		expectError(weibo.ErrInvalid, "Follow", func(a *arguments) { a.user = zoe })
		expectError(weibo.ErrInvalid, "BlockUser UnblockUser", func(a *arguments) { a.user = blockTarget })
		for _, topic := range []string{"", " \u3000", "\xff", strings.Repeat("x", 257)} {
			expectError(weibo.ErrInvalid, contentMethods+" ListTopic", func(a *arguments) { a.topic, a.option = topic, feed.WithTopics("go", topic) })
		}
		expectError(weibo.ErrInvalid, "AddComment", func(a *arguments) { a.option = feed.WithTopics("go") })
		for _, option := range []feed.WriteOption{withRequestID, withImportTime} {
			expectError(weibo.ErrInvalid, "EditMessage", func(a *arguments) { a.option = option })
		}
		expectError(weibo.ErrInvalid, "Post AddComment EditMessage", func(a *arguments) { a.content = " \u3000\n" })
		expectError(weibo.ErrInvalid, contentMethods, func(a *arguments) { a.content = "\xff" })
		expectError(weibo.ErrInvalid, contentMethods, func(a *arguments) { a.content = strings.Repeat("x", 64<<10+1) })
		for _, option := range []feed.WriteOption{feed.RequestID(""), feed.At(time.Time{}), feed.At(time.UnixMicro(-1)),
			feed.At(time.Now().Add(time.Hour)), feed.At(time.Unix(1<<62, 0)), feed.WithMetadata("\xff"), feed.WithMetadata(strings.Repeat("x", 16<<10+1))} {
			expectError(weibo.ErrInvalid, contentMethods, func(a *arguments) { a.option = option })
		}
		cursors := []feed.Cursor{"0", "+inf", foreign.Next, foreign.Newer, feed.Cursor(strings.Repeat("A", 1<<20))}
		for _, validCursor := range []feed.Cursor{first.Next, first.Newer} {
			cursors = append(cursors, validCursor[1:], validCursor[:len(validCursor)-1], validCursor+"A", validCursor+"\n", "B"+validCursor[1:], feed.Cursor(strings.Repeat("_", len(validCursor))))
			expectError(weibo.ErrInvalid, "Personal Liked Fans Following Likers Reposts Comments CommentsBy ListTopic ListBlockedUsers", func(a *arguments) { a.after = validCursor })
		}
		for _, after := range cursors {
			expectError(weibo.ErrInvalid, pagedMethods, func(a *arguments) { a.after = after })
		}
		for _, notNewer := range []feed.Cursor{"", first.Next} {
			expectError(weibo.ErrInvalid, "CountNewer", func(a *arguments) { a.newer = notNewer })
		}
		for _, missingID := range []weibo.MessageID{deleted, 99} {
			expectError(weibo.ErrNotFound, messageMethods, func(a *arguments) { a.message = missingID })
			expectError(weibo.ErrNotFound, "Repost AddComment", func(a *arguments) { a.message, a.option = missingID, withRequestID })
		}
		expectError(weibo.ErrNotFound, "DeleteComment", func(a *arguments) { a.message = other })
		expectError(weibo.ErrNotFound, "DeleteComment GetComment", func(a *arguments) { a.comment = 99 })
		expectError(feed.ErrNotAuthor, "DeleteMessage DeleteComment EditMessage", func(a *arguments) { a.user = kai })
		for _, name := range strings.Fields(readMethods) {
			assert.NoError(t, s.callMethod(name, func(a *arguments) { setValidCursor(a); a.count = s.scaleForBackend(10_000) }), name)
		}

		userIDs := make([]weibo.UserID, 10_001)
		for i := range userIDs {
			userIDs[i] = weibo.UserID(100 + i)
		}
		unfiltered := s.Feed
		for _, view := range []*feed.Feed{s.Without(0), s.Without(mei, -1).Without(kai), s.Without(userIDs...), s.Without(userIDs[1:]...).Without(mei), s.ExcludeBlocked(-1)} {
			s.Feed = view
			expectError(weibo.ErrInvalid, pagedMethods+" Entries GetComment", keepArguments)
		}
		assert.Equal(t, before, s.db.Dump())

		s.Feed = unfiltered
		expectError(feed.ErrBlocked, "Repost Like AddComment Follow", func(a *arguments) { a.user = blockedUser })
		for _, option := range []feed.WriteOption{nil, withRequestID} {
			expectError(weibo.ErrNotFound, "Post Repost AddComment", func(a *arguments) { a.user, a.option = deletedUser, option })
		}
		expectError(weibo.ErrNotFound, "EditMessage Unrepost DeleteMessage Follow Unfollow Like Unlike DeleteComment Erase BlockUser UnblockUser",
			func(a *arguments) { a.user = deletedUser })
		// A block or a tombstone rejects a write after its ID is allocated.
		after := s.db.Dump()
		after["clock::message"], after["clock::comment"] = before["clock::message"], before["clock::comment"]
		assert.Equal(t, before, after)
	})
}

func TestFeed_ReadsFailOnDisconnectAtEveryCommand(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		s := newSeededFixture(t, db)
		setValidCursor := s.withNewerCursor(kai)
		s.followUsers(zoe, kai)
		newResult(s.Like(ctx, kai, newResult(s.Repost(ctx, kai, "", s.message)).Must(t).ID)).Must(t)
		newResult(s.publishWithRootAPI(mei, "not cached", s.message)).Must(t)
		newResult(s.Post(ctx, mei, "in a topic", feed.WithTopics("go"))).Must(t)
		newResult(s.BlockUser(ctx, kai, blockTarget)).Must(t)
		for _, name := range strings.Fields(readMethods + " Repair") {
			t.Run(name, func(t *testing.T) {
				redistest.RunAtCommands(t, 1, selectByMode(3, 1), func(t *testing.T, n int) bool {
					s.db.Do("DEL", s.inboxKey(kai))
					interceptor := s.db.NewInterceptor()
					var commandCount atomic.Int64
					interceptor.SetHook(func(command []string, forward func() error) error {
						// A read ignores errors in the recovery that it triggers. The other lists need the result of the format
						// probe.
						isOptional := strings.HasPrefix(command[0], "EVAL") && isJournalProbe(command) ||
							isFormatProbe(command) && slices.Contains([]string{"Home", "Personal", "CountNewer"}, name)
						if !isOptional && commandCount.Add(1) >= int64(n) {
							return redistest.ErrDisconnected
						}
						return forward()
					})
					err := s.withClient(interceptor.Client).callMethod(name, func(a *arguments) { setValidCursor(a); a.count = 2 })
					reached := commandCount.Load() >= int64(n)
					if reached {
						require.ErrorIs(t, err, redistest.ErrDisconnected)
					}
					return reached
				})
			})
		}
	})
}

func TestFeed_CallsHonorDeadlineOnUnresponsiveServer(t *testing.T) {
	t.Parallel()
	s, addr := newSeededFixture(t, redistest.StartMiniredis(t)), redistest.StartUnresponsiveServer(t)
	setValidCursor := s.withNewerCursor(lin)
	s = s.withClient(newResult(weibo.NewClient(&redis.Pool{Dial: func() (redis.Conn, error) { return redis.Dial("tcp", addr) }}, weibo.WithPrefix(s.db.Prefix))).Must(t))
	for name := range methods {
		assert.ErrorIs(t, redistest.RunWithTimeout(5*time.Millisecond, func(timeoutCtx context.Context) error {
			return s.callMethod(name, func(a *arguments) { setValidCursor(a); a.ctx = timeoutCtx })
		}), context.DeadlineExceeded, name)
	}
}

// callEveryMethod calls before and then one method, for every method. The methods that delete data come
// last.
func (s seededFixture) callEveryMethod(before func()) {
	setValidCursor, deleteMethods := s.withNewerCursor(lin), []string{"DeleteComment", "DeleteMessage", "Erase"}
	for _, name := range append(slices.DeleteFunc(slices.Sorted(maps.Keys(methods)), func(name string) bool { return slices.Contains(deleteMethods, name) }), deleteMethods...) {
		before()
		require.NoError(s.t, s.callMethod(name, setValidCursor), name)
		if name == "Unrepost" || name == "Erase" || redistest.IsExhaustive() { // the last method of each group
			s.audit(zoe)
		}
	}
}

func TestFeed_CallsWorkWithOneConnectionAndEmptyScriptCache(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s := newSeededFixture(t, db)
		if db.Shards == 0 {
			pool := &redis.Pool{Dial: db.Nodes[0].Dial, MaxActive: 1, Wait: true}
			s = s.withClient(newResult(weibo.NewClient(pool, weibo.WithPrefix(s.db.Prefix))).Must(t))
		}
		s.callEveryMethod(func() { db.DoOnAllNodes("SCRIPT", "FLUSH") })
	})
}

func TestFeed_CallsWorkOverTLSWithDocumentedACL(t *testing.T) {
	t.Parallel()
	redistest.ForEachSecureBackend(t, func(t *testing.T, db *redistest.DB) { newSeededFixture(t, db).callEveryMethod(func() {}) })
}

// A read succeeds even if it cannot write its cache.
func TestFeed_ReadsWorkWhenServerRejectsWrites(t *testing.T) {
	t.Parallel()
	for cause, rejectWrites := range map[string]func(*redistest.DB){
		"OOM": func(db *redistest.DB) { db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 1) },
		"READONLY": func(db *redistest.DB) {
			host, port, _ := net.SplitHostPort(redistest.StartUnresponsiveServer(t))
			db.DoOnAllNodes("REPLICAOF", host, port)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			s := newSeededFixture(t, redistest.StartDedicated(t, redistest.Config{}))
			s.postMessages(lin, 30)
			rejectWrites(s.db)
			before := s.db.Dump()
			for _, name := range strings.Fields(contentMethods + " Follow Like BlockUser") {
				assert.ErrorContains(t, s.callMethod(name, keepArguments), cause, name)
			}
			s.audit(zoe)
			assert.Equal(t, before, s.db.Dump())
		})
	}
}

func TestFeed_CallsReportWrongKeyType(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s := newSeededFixture(t, db)
		setValidCursor := s.withNewerCursor(lin)
		for _, key := range append(s.db.Keys("*"), s.db.Key("journal::follow"), s.db.Key("user::{4}::fans"),
			s.db.Key("user::{1}::liked_order"), s.db.Key("user::{1}::following_order"), s.db.Key("user::{1}::comments"),
			s.db.Key("message::{%d}::reposts", s.message), s.db.Key("topic::{%d}", keys.HashTopic("go")),
			s.db.Key("user::{1}::blocking"), s.db.Key("user::{1}::blocking_order")) {
			s.db.Do("SET", key, "foreign")
		}
		for name := range methods {
			assert.ErrorContains(t, s.callMethod(name, setValidCursor), "WRONGTYPE", name)
		}
	})
}
