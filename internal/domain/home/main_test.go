package home_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

const (
	viewer weibo.UserID = iota + 1
	pushAuthor
	pullAuthor
	otherPullAuthor // whom viewer does not follow at first
)

// A fixture has separate clients for writes and for reads, as two processes would.
type fixture struct {
	t      *testing.T
	db     *redistest.DB
	prefix keys.Prefix
	client *weibo.Client
	writer *feed.Feed
	reader *redistest.Interceptor

	expectedIDs []weibo.MessageID // the home feed of viewer, newest first
}

// newFixture returns a fixture in which viewer has an inbox with a log position.
func newFixture(t *testing.T, db *redistest.DB) *fixture {
	client := db.NewClient()
	f := &fixture{t: t, db: db, prefix: keys.Prefix(db.Prefix), client: client, writer: feed.New(client), reader: db.NewInterceptor()}
	for _, author := range []weibo.UserID{pullAuthor, otherPullAuthor} {
		e := engine.FromClient(client)
		redistest.NewResult(e.Client.ExecOne(t.Context(), e.Fanout.NewRebuildOutboxCommand(int64(author), true))).Must(t)
		db.Do("SET", f.prefix.Key(keys.PullMode, int64(author)), "notified")
	}
	for _, author := range []weibo.UserID{pushAuthor, pullAuthor} {
		redistest.NewResult(f.writer.Follow(t.Context(), viewer, author)).Must(t)
		f.postFollowed(author, 1)
	}
	for range 3 { // builds the inbox, caches the log, and saves a position
		f.checkHome()
	}
	return f
}

func forEachFixture(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { test(t, newFixture(t, db)) })
}

// forEachRealFixture omits miniredis, which is too slow for hundreds of posts.
func forEachRealFixture(t *testing.T, test func(*testing.T, *fixture)) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		if f.db.Miniredis != nil {
			t.Skip("miniredis runs scripts too slowly for this number of writes")
		}
		test(t, f)
	})
}

// postMessages returns the IDs of count new messages, newest first.
func (f *fixture) postMessages(author weibo.UserID, count int) (ids []weibo.MessageID) {
	for range count {
		ids = append(ids, redistest.NewResult(f.writer.Post(f.t.Context(), author, "text")).Must(f.t).ID)
	}
	slices.Reverse(ids)
	return ids
}

// postFollowed posts count messages that belong in the home feed of viewer.
func (f *fixture) postFollowed(author weibo.UserID, count int) {
	f.expectIDs(f.postMessages(author, count)...)
}

func (f *fixture) expectIDs(ids ...weibo.MessageID) {
	f.expectedIDs = append(f.expectedIDs, ids...)
	slices.Sort(f.expectedIDs)
	slices.Reverse(f.expectedIDs)
}

// readHomeIDs reads the home feed of viewer to its end.
func (f *fixture) readHomeIDs(client *weibo.Client, pageSize int) (ids []weibo.MessageID) {
	for after, hasMore := feed.Cursor(""), true; hasMore; hasMore = after != "" {
		page := redistest.NewResult(feed.New(client).Home(f.t.Context(), viewer, after, pageSize)).Must(f.t)
		for _, entry := range page.Items {
			ids = append(ids, entry.ID)
		}
		after = page.Next
	}
	return ids
}

// recordCommands returns the commands that the reader sends during call, one on each line.
func (f *fixture) recordCommands(call func()) string {
	var mu sync.Mutex
	var lines []string
	f.reader.SetHook(func(command []string, forward func() error) error {
		mu.Lock()
		lines = append(lines, strings.Join(command, " "))
		mu.Unlock()
		return forward()
	})
	call()
	f.reader.SetHook(nil)
	mu.Lock()
	defer mu.Unlock()
	return strings.Join(lines, "\n")
}

// checkHome checks every page of the home feed, and reports whether that read an outbox.
func (f *fixture) checkHome() (hasReadOutbox bool) {
	f.t.Helper()
	var actualIDs []weibo.MessageID
	commands := f.recordCommands(func() { actualIDs = f.readHomeIDs(f.reader.Client, len(f.expectedIDs)/4+1) })
	require.Equal(f.t, f.expectedIDs, actualIDs)
	return strings.Contains(commands, "::outbox::")
}

func (f *fixture) getInboxKey() string { return f.prefix.Key(keys.Inbox, int64(viewer)) }

func (f *fixture) getVersionToken() string { return f.db.Strings("LRANGE", f.getInboxKey(), 0, 0)[0] }
