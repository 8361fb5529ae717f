package baseline_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/baseline"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// openImplementation connects the named implementation to new servers, whose addresses it adds to config.
func openImplementation(t *testing.T, name implementation.Name, shardCount int, config implementation.ConnConfig) implementation.Implementation {
	for _, node := range redistest.StartDedicated(t, redistest.Config{Shards: shardCount}).Nodes {
		config.Addresses = append(config.Addresses, node.Addr)
	}
	var service implementation.Implementation
	var err error
	if name == implementation.Library {
		service, err = implementation.OpenLibrary(config)
	} else {
		service, err = baseline.Open(name, config)
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, service.Close()) })
	return service
}

// A transcript is the results of a seeded sequence of calls, without timestamps,
// and with each ID replaced by its index in the order of creation.
type transcript struct {
	t        *testing.T
	users    []weibo.UserID
	messages []weibo.MessageID
	results  []any
}

func (r *transcript) normalizeUser(id weibo.UserID) weibo.UserID {
	return weibo.UserID(slices.Index(r.users, id))
}

func (r *transcript) normalizeMessage(message weibo.MessageInfo) weibo.MessageInfo {
	require.WithinDuration(r.t, time.Now(), message.Time, time.Hour)
	return weibo.MessageInfo{
		ID:      weibo.MessageID(1 + slices.Index(r.messages, message.ID)),
		Author:  r.normalizeUser(message.Author),
		Content: message.Content,
		Origin:  weibo.MessageID(1 + slices.Index(r.messages, message.Origin)),
	}
}

func (r *transcript) normalizeEntry(entry feed.Entry) feed.Entry {
	entry.MessageInfo = r.normalizeMessage(entry.MessageInfo)
	if entry.Original != nil {
		original := r.normalizeEntry(*entry.Original)
		entry.Original = &original
	}
	return entry
}

func (r *transcript) appendResult(result any, err error) {
	require.NoError(r.t, err)
	r.results = append(r.results, result)
}

// appendPages appends every page that has entries.
func (r *transcript) appendPages(readPage func(feed.Cursor) (implementation.Page, error)) {
	for after, hasMore := feed.Cursor(""), true; hasMore; hasMore = after != "" {
		page, err := readPage(after)
		require.NoError(r.t, err)
		for i, entry := range page.Items {
			page.Items[i] = r.normalizeEntry(entry)
		}
		if len(page.Items) > 0 {
			r.appendResult(page.Items, nil)
		}
		after = page.Next
	}
}

func recordTranscript(t *testing.T, service implementation.Implementation) []any {
	r, ctx, random := &transcript{t: t}, t.Context(), rand.New(rand.NewPCG(1, 1))
	for i := range 12 {
		id, err := service.CreateUser(ctx, fmt.Sprint("user", i))
		require.NoError(t, err)
		r.users = append(r.users, id)
	}
	edges := []graph.Edge{{Fan: r.users[0], Target: r.users[1]}, {Fan: r.users[0], Target: r.users[3]}, {Fan: r.users[2], Target: r.users[0]}}
	require.NoError(t, service.LoadFollows(ctx, edges, func() {
		for _, author := range slices.Repeat(r.users[:4], 2) {
			message, err := service.PostMessage(ctx, author, "An early post", weibo.NoOrigin)
			require.NoError(t, err)
			r.messages = append(r.messages, message.ID)
		}
	}))
	var idsWithContent []weibo.MessageID // all but plain reposts, which the workloads resolve to their origins
	pickUser := func() weibo.UserID { return r.users[random.IntN(len(r.users))] }
	pickMessage := func() weibo.MessageID { return idsWithContent[random.IntN(len(idsWithContent))] }
	hasPlainRepost := map[[2]int64]bool{}
	for i := range 200 {
		author, content, origin := pickUser(), fmt.Sprint("post ", i), weibo.NoOrigin
		if i%3 == 2 {
			origin = pickMessage()
			repostKey := [2]int64{int64(author), int64(origin)}
			if i%2 == 0 && !hasPlainRepost[repostKey] {
				content = ""
				hasPlainRepost[repostKey] = true
			}
		}
		message, err := service.PostMessage(ctx, author, content, origin)
		require.NoError(t, err)
		r.messages = append(r.messages, message.ID)
		if content != "" {
			idsWithContent = append(idsWithContent, message.ID)
		}
		r.appendResult(r.normalizeMessage(message), nil)

		likedID, commentedID, viewer, other := pickMessage(), pickMessage(), pickUser(), pickUser()
		r.appendResult(service.LikeMessage(ctx, pickUser(), likedID))
		comment, err := service.AddComment(ctx, viewer, commentedID, "A comment")
		r.appendResult([]any{r.normalizeUser(comment.Author), comment.Content}, err)
		if i%3 == 0 && viewer != other {
			r.appendResult(service.FollowUser(ctx, viewer, other))
		}
		// With the client-side cache, each of these replies follows the invalidation
		// of that message on its connection, so the pages below have no stale count.
		for _, changedID := range []weibo.MessageID{likedID, commentedID, max(origin, idsWithContent[0])} {
			r.appendResult(service.CountLikes(ctx, changedID))
		}
		r.appendPages(func(after feed.Cursor) (implementation.Page, error) { return service.GetHomePage(ctx, viewer, after) })
		r.appendPages(func(after feed.Cursor) (implementation.Page, error) {
			return service.GetPersonalPage(ctx, viewer, other, after)
		})
		profile, err := service.GetProfile(ctx, viewer, other)
		profile.ID = r.normalizeUser(profile.ID)
		r.appendResult(profile, err)
		r.appendResult(service.IsFollowing(ctx, pickUser(), pickUser()))
		r.appendResult(service.IsLiking(ctx, pickUser(), likedID))
		r.appendResult(nil, service.BroadcastMessage(ctx, message.ID, message.Time, 100, 101))
		message, err = service.GetMessage(ctx, r.messages[random.IntN(len(r.messages))])
		r.appendResult(r.normalizeMessage(message), err)
	}

	unknownID := slices.Max(r.messages) + 1
	_, likeErr := service.LikeMessage(ctx, pickUser(), unknownID)
	_, commentErr := service.AddComment(ctx, pickUser(), unknownID, "A comment")
	_, getErr := service.GetMessage(ctx, unknownID)
	_, repostErr := service.PostMessage(ctx, pickUser(), "", unknownID)
	for _, err := range []error{likeErr, commentErr, getErr, repostErr} {
		require.ErrorIs(t, err, weibo.ErrNotFound)
	}
	return r.results
}

func TestOpen_BaselinesReturnSameResultsAsLibrary(t *testing.T) {
	t.Parallel()
	expected := recordTranscript(t, openImplementation(t, implementation.Library, 0, implementation.ConnConfig{}))
	for _, test := range []struct {
		name       implementation.Name
		shardCount int
	}{
		{implementation.Rueidis, 3}, {implementation.RueidisCached, 3},
		{implementation.Rueidis, 0}, {implementation.RueidisCached, 0}, {implementation.Redigo, 0},
	} {
		t.Run(fmt.Sprintf("%s/shards=%d", test.name, test.shardCount), func(t *testing.T) {
			t.Parallel()
			actual := recordTranscript(t, openImplementation(t, test.name, test.shardCount, implementation.ConnConfig{}))
			for i := range min(len(expected), len(actual)) {
				require.Equal(t, expected[i], actual[i], "result %d", i)
			}
			require.Len(t, actual, len(expected))
		})
	}
}

// A trafficRecorder counts a single caller's round trips and HMGET commands. It ignores keep-alive pings.
type trafficRecorder struct {
	roundTripCount, messageReadCount atomic.Int64
	isAwaitingReply                  atomic.Bool // a long pipeline takes several writes
}

type recordedConn struct {
	net.Conn
	recorder *trafficRecorder
}

func (r *trafficRecorder) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	return recordedConn{Conn: conn, recorder: r}, err
}

func (c recordedConn) Write(data []byte) (int, error) {
	if string(data) != "*1\r\n$4\r\nPING\r\n" {
		if !c.recorder.isAwaitingReply.Swap(true) {
			c.recorder.roundTripCount.Add(1)
		}
		c.recorder.messageReadCount.Add(int64(bytes.Count(data, []byte("HMGET"))))
	}
	return c.Conn.Write(data)
}

func (c recordedConn) Read(buffer []byte) (int, error) {
	defer c.recorder.isAwaitingReply.Store(false)
	return c.Conn.Read(buffer)
}

func TestRueidis_RoundTripCountsAndTimelineSize(t *testing.T) {
	t.Parallel()
	ctx, recorder := t.Context(), &trafficRecorder{}
	service := openImplementation(t, implementation.Rueidis, 0, implementation.ConnConfig{Dial: recorder.dial})
	requireRoundTrips := func(expected int64, err error) {
		t.Helper()
		require.NoError(t, err)
		require.Equal(t, expected, recorder.roundTripCount.Swap(0))
	}
	recorder.roundTripCount.Store(0)
	var ids []weibo.MessageID
	for i := range weibo.UserID(2200) {
		message, err := service.PostMessage(ctx, 1+i%2, "Hello", weibo.NoOrigin)
		requireRoundTrips(2, err)
		ids = append(ids, message.ID)
	}
	_, err := service.FollowUser(ctx, 1, 2)
	requireRoundTrips(2, err)
	_, err = service.LikeMessage(ctx, 1, ids[0])
	requireRoundTrips(1, err)
	repost, err := service.PostMessage(ctx, 2, "", ids[0])
	requireRoundTrips(2, err)
	for _, origin := range []weibo.MessageID{ids[0], repost.ID} {
		repeated, err := service.PostMessage(ctx, 2, "", origin)
		require.NoError(t, err)
		require.Equal(t, repost, repeated)
	}

	recorder.roundTripCount.Store(0)
	var homeIDs []weibo.MessageID
	page, err := service.GetHomePage(ctx, 1, "")
	for ; len(page.Items) > 0; page, err = service.GetHomePage(ctx, 1, page.Next) {
		requireRoundTrips(3, err)
		for _, entry := range page.Items {
			homeIDs = append(homeIDs, entry.ID)
		}
	}
	requireRoundTrips(1, err)
	slices.Reverse(homeIDs)
	require.Equal(t, append(ids[len(ids)-999:], repost.ID), homeIDs)
}

func TestRueidisCached_RereadsOnlyChangedMessages(t *testing.T) {
	t.Parallel()
	ctx, recorder := t.Context(), &trafficRecorder{}
	service := openImplementation(t, implementation.RueidisCached, 0, implementation.ConnConfig{Dial: recorder.dial})
	for range implementation.PageSize {
		_, err := service.PostMessage(ctx, 1, "Hello", weibo.NoOrigin)
		require.NoError(t, err)
	}
	readPage := func(expectedReadCount int64) implementation.Page {
		t.Helper()
		page, err := service.GetHomePage(ctx, 1, "")
		require.NoError(t, err)
		require.Equal(t, expectedReadCount, recorder.messageReadCount.Swap(0))
		return page
	}
	readPage(implementation.PageSize)
	_, err := service.LikeMessage(ctx, 2, readPage(0).Items[0].ID)
	require.NoError(t, err)
	require.Equal(t, 1, readPage(1).Items[0].Likes)
}
