package feed_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

const (
	// pushLimit is the largest number of followers that is served by fan-out on write.
	pushLimit = 5000
	// firstSyntheticID is the lowest ID of a synthetic follower: one that exists only in an author's follower keys.
	firstSyntheticID = 1_000_000
)

// A fixture is a feed and its client, under a key prefix that belongs to one test.
// Its helper methods fail the test on an error.
type fixture struct {
	*feed.Feed
	t      *testing.T
	db     *redistest.DB
	client *weibo.Client

	hasLostWrites bool // see [fixture.withLostWrites]
}

func newFixture(t *testing.T, db *redistest.DB) fixture {
	return fixture{t: t, db: db}.withClient(db.NewClient())
}

// withClient returns a fixture that accesses the same data through client.
func (fx fixture) withClient(client *weibo.Client) fixture {
	fx.Feed, fx.client = feed.New(client), client
	return fx
}

// withNewClient closes the fixture's client, which stops its background recovery,
// and returns a fixture with a new client.
func (fx fixture) withNewClient() fixture {
	require.NoError(fx.t, fx.client.Close())
	return fx.withClient(fx.db.NewClient())
}

// runOnFakeClock calls test with a new client of the same data. See [redistest.DB.RunOnFakeClock]: there,
// a call waits for all of the recovery that it triggers.
func (fx fixture) runOnFakeClock(test func(*testing.T, fixture)) {
	fx.db.RunOnFakeClock(func(t *testing.T, db *redistest.DB) { test(t, newFixture(t, db)) })
}

// A seededFixture is a fixture with the data that [newSeededFixture] writes.
type seededFixture struct {
	fixture
	message                weibo.MessageID  // posted by Lin
	meiComment, kaiComment weibo.CommentID  // added to message, in this order
	otherMessage           *weibo.MessageID // posted by Zoe; 0 until stepPostOtherMessage has run
	consumer               *eventConsumer   // nil unless the event log is enabled
}

// newSeededFixture writes test data under a new prefix. Mei follows Lin, Kai follows
// both, and every user but Kai has an inbox. Lin's only message has Mei's like and two comments.
func newSeededFixture(t *testing.T, db *redistest.DB) seededFixture {
	return newFixture(t, db.WithNewPrefix(t)).writeSeedData()
}

func (fx fixture) writeSeedData() seededFixture {
	t, s := fx.t, seededFixture{fixture: fx, otherMessage: new(weibo.MessageID)}
	s.followUsers(mei, lin)
	s.followUsers(kai, lin, mei)
	s.message = s.postMessages(lin, 1)[0]
	newResult(s.Like(ctx, mei, s.message)).Must(t)
	s.meiComment = newResult(s.AddComment(ctx, mei, s.message, "one")).Must(t).ID
	s.kaiComment = newResult(s.AddComment(ctx, kai, s.message, "two")).Must(t).ID
	for _, reader := range []weibo.UserID{lin, mei, zoe} {
		s.readHomeIDs(reader, 10)
	}
	return s
}

func (s seededFixture) withClient(client *weibo.Client) seededFixture {
	s.fixture = s.fixture.withClient(client)
	return s
}

// postMessages posts count messages as author and returns their IDs, newest first.
func (fx fixture) postMessages(author weibo.UserID, count int) []weibo.MessageID {
	ids := make([]weibo.MessageID, count)
	for i := range ids {
		ids[count-1-i] = newResult(fx.Post(ctx, author, fmt.Sprint("post ", i))).Must(fx.t).ID
	}
	return ids
}

// publishWithRootAPI publishes a message with the call sequence that package weibo documents.
func (fx fixture) publishWithRootAPI(author weibo.UserID, content string, origin weibo.MessageID) (message weibo.MessageInfo, err error) {
	messages, timeline := weibo.NewMessage(fx.client), weibo.NewTimeline(fx.client)
	var fans []weibo.UserID
	for _, call := range []func(){
		func() { message.ID, err = messages.Create(ctx, author, content, origin) },
		func() { message, err = messages.GetByID(ctx, message.ID) },
		func() { err = timeline.PersonalPush(ctx, author, message.ID, message.Time) },
		func() { err = timeline.CustomPush(ctx, author, message.ID, message.Time) },
		func() { fans, err = weibo.NewRelationShip(fx.client).GetAllFans(ctx, author) },
		func() { err = timeline.Broadcast(ctx, message.ID, message.Time, removeSynthetic(fans)...) },
	} {
		call()
		if err != nil {
			break
		}
	}
	return message, err
}

func (fx fixture) followUsers(fan weibo.UserID, targets ...weibo.UserID) {
	for _, target := range targets {
		newResult(fx.Follow(ctx, fan, target)).Must(fx.t)
	}
}

func isSynthetic(user weibo.UserID) bool {
	return user >= firstSyntheticID && user < 2*firstSyntheticID
}

// removeSynthetic returns a copy of users without the synthetic followers.
func removeSynthetic(users []weibo.UserID) []weibo.UserID {
	return slices.DeleteFunc(slices.Clone(users), isSynthetic)
}

// addSyntheticFollowers gives author count followers, which sort after every real follower.
func (fx fixture) addSyntheticFollowers(author weibo.UserID, count int) {
	fx.db.AddRangeToSet(fx.db.Key("user::{%d}::fans", author), firstSyntheticID, firstSyntheticID+count)
	var scoresAndMembers []any
	for id := firstSyntheticID; id < firstSyntheticID+count; id++ {
		scoresAndMembers = append(scoresAndMembers, id, id)
	}
	fx.db.Do("ZADD", fx.db.Key("user::{%d}::fan_order", author), scoresAndMembers...)
}

// fanOutModes maps a subtest name to whether its author is in pull mode.
var fanOutModes = map[string]bool{"push mode": false, "pull mode": true}

// exceedPushLimit adds so many followers that the next post switches author to pull mode.
func (fx fixture) exceedPushLimit(author weibo.UserID) { fx.addSyntheticFollowers(author, pushLimit+1) }

// withPullModeAuthor calls post while author has more than pushLimit followers, and
// then removes them. The author stays in pull mode.
func (fx fixture) withPullModeAuthor(author weibo.UserID, post func()) {
	fansKey, followers := fx.db.Key("user::{%d}::fans", author), make([]any, pushLimit+1)
	for i := range followers {
		followers[i] = firstSyntheticID + i
	}
	fx.db.Do("SADD", fansKey, followers...)
	post()
	fx.db.Do("SREM", fansKey, followers...)
	require.Equal(fx.t, 1, fx.db.Int("EXISTS", fx.db.Key("user::{%d}::large", author)), "pull-mode flag of user %d", author)
}

func (fx fixture) inboxKey(user weibo.UserID) string { return fx.db.Key("user::{%d}::home", user) }

func (fx fixture) outboxKey(author weibo.UserID) string {
	return fx.db.Key("outbox::{%s}", fx.db.Key("user::%d::personal_timeline", author))
}

// findNode returns the cluster node that owns the slot of key.
func (fx fixture) findNode(key string) *redistest.Node {
	index := slices.IndexFunc(fx.db.Nodes, func(node *redistest.Node) bool { return newResult(node.Do("EXISTS", key)).Err == nil })
	require.GreaterOrEqual(fx.t, index, 0, "no node owns key %s", key)
	return fx.db.Nodes[index]
}

// readAllPages returns every item of a list, and checks that every page but the last has pageSize items.
func readAllPages[T any](t *testing.T, pageSize int, readPage func(feed.Cursor, int) (feed.Page[T], error)) (items []T) {
	t.Helper()
	for after := feed.Cursor(""); ; {
		page := newResult(readPage(after, pageSize)).Must(t)
		items = append(items, page.Items...)
		if page.Next == "" {
			require.LessOrEqual(t, len(page.Items), pageSize)
			return items
		}
		require.Len(t, page.Items, pageSize)
		after = page.Next
	}
}

func (fx fixture) readHomeIDs(viewer weibo.UserID, pageSize int) []weibo.MessageID {
	fx.t.Helper()
	return getEntryIDs(readAllPages(fx.t, pageSize, func(after feed.Cursor, count int) (feed.Page[feed.Entry], error) {
		return fx.Home(ctx, viewer, after, count)
	}))
}

func (fx fixture) readPersonalIDs(author weibo.UserID, pageSize int) []weibo.MessageID {
	fx.t.Helper()
	return getEntryIDs(readAllPages(fx.t, pageSize, func(after feed.Cursor, count int) (feed.Page[feed.Entry], error) {
		return fx.Personal(ctx, 0, author, after, count)
	}))
}

func (fx fixture) readCommentIDs(message weibo.MessageID, pageSize int) []weibo.CommentID {
	fx.t.Helper()
	comments := readAllPages(fx.t, pageSize, func(after feed.Cursor, count int) (feed.Page[feed.Comment], error) {
		return fx.Comments(ctx, message, after, count)
	})
	ids := []weibo.CommentID{}
	for _, comment := range comments {
		ids = append(ids, comment.ID)
	}
	return ids
}

// readRepostIDs also checks the length of the list against Entry.Reposts.
func (fx fixture) readRepostIDs(message weibo.MessageID) []weibo.MessageID {
	fx.t.Helper()
	ids := getEntryIDs(newResult(fx.Reposts(ctx, 0, message, "", 99)).Must(fx.t).Items)
	require.Len(fx.t, ids, fx.getEntry(0, message).Reposts)
	return ids
}

func (fx fixture) getEntry(viewer weibo.UserID, id weibo.MessageID) feed.Entry {
	fx.t.Helper()
	entries := newResult(fx.Entries(ctx, viewer, []weibo.MessageID{id})).Must(fx.t)
	require.Len(fx.t, entries, 1)
	return entries[0]
}

func getEntryIDs(entries []feed.Entry) []weibo.MessageID {
	ids := []weibo.MessageID{}
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	return ids
}
