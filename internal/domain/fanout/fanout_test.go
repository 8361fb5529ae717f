package fanout_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/journal"
)

func TestMain(m *testing.M) { redistest.Main(m) }

const authorID, fanID = 1, 2

func newService(db *redistest.DB) *fanout.Service { return engine.FromClient(db.NewClient()).Fanout }

func newPost(id int) codec.ItemRef {
	return codec.ItemRef{Time: int64(id), ID: int64(id), AuthorID: authorID}
}

func readLog(t *testing.T, s *fanout.Service) (log fanout.LogSegment) {
	batch := s.Client.NewBatch()
	s.QueueLogRead(batch, &log)
	assert.NoError(t, batch.Flush(t.Context()))
	return log
}

func getPostIDs(log fanout.LogSegment) (ids []int64) {
	for _, entry := range log {
		ids = append(ids, entry.Post.ID)
	}
	return ids
}

func TestQueueLogRead_HasNoGapsUnderConcurrentAppendsAndReads(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		const workerCount, postCount = 8, 15
		s := newService(db)
		var logs [workerCount * postCount]fanout.LogSegment
		redistest.RunConcurrently(workerCount, func(worker int) {
			for id := worker * postCount; id < (worker+1)*postCount; id++ {
				assert.NoError(t, s.AppendToPullLog(t.Context(), newPost(id)))
				logs[id] = readLog(t, s)
			}
		})
		stored := readLog(t, newService(db))
		require.Len(t, stored, len(logs))
		for id, log := range logs {
			require.Contains(t, getPostIDs(log), int64(id))
			firstIndex := slices.Index(stored, log[0])
			require.Equal(t, stored[firstIndex:firstIndex+len(log)], log)
		}
	})
}

func TestQueueLogRead_BoundsStoredAndCachedEntries(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	s := newService(db)
	var log fanout.LogSegment
	const postsPerRead = fanout.MaxStoredLogLength - 1
	for id := 0; id <= fanout.MaxCachedLogLength; id += postsPerRead {
		redistest.RunConcurrently(postsPerRead, func(i int) { assert.NoError(t, s.AppendToPullLog(t.Context(), newPost(id+i))) })
		log = readLog(t, s)
	}
	assert.Len(t, log, fanout.MaxCachedLogLength)
	assert.Equal(t, fanout.MaxStoredLogLength, db.Int("ZCARD", s.Prefix.PullLog()))

	redistest.RunConcurrently(postsPerRead+1, func(i int) { assert.NoError(t, s.AppendToPullLog(t.Context(), newPost(i))) })
	_, isCovered := readLog(t, s).GetEntriesAfter(log.GetLastPosition())
	assert.False(t, isCovered, "the cached entries no longer overlap the stored ones")
}

func TestGetEntriesAfter_RejectsScoreReusedAfterLostWrite(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	db.Miniredis.SetTime(time.Unix(1_800_000_000, 0))
	s := newService(db)
	require.NoError(t, s.AppendToPullLog(t.Context(), newPost(1)))
	lostPosition := readLog(t, s).GetLastPosition()
	db.Do("DEL", s.Prefix.PullLog())
	require.NoError(t, s.AppendToPullLog(t.Context(), newPost(1)))
	log := readLog(t, s)
	require.Equal(t, lostPosition.Score, log.GetLastPosition().Score)
	_, isCovered := log.GetEntriesAfter(lostPosition)
	assert.False(t, isCovered)
}

func TestAppendToPullLog_KeepsOrderAndExpiresOldEntries(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	s, start := newService(db), time.Unix(1_800_000_000, 0)
	for id, offset := range []time.Duration{0, 20 * time.Hour, -time.Hour, 37 * time.Hour} {
		db.Miniredis.SetTime(start.Add(offset))
		require.NoError(t, s.AppendToPullLog(t.Context(), newPost(id)))
	}
	assert.Equal(t, []int64{1, 2, 3}, getPostIDs(readLog(t, s)))
	assert.Equal(t, 36*time.Hour, db.Miniredis.TTL(s.Prefix.PullLog()))
}

func TestAppendToPullLog_SucceedsAtMaxMemory(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	s := newService(db)
	db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 1)
	require.NoError(t, s.AppendToPullLog(t.Context(), newPost(1)))
	assert.Equal(t, []int64{1}, getPostIDs(readLog(t, s)))
	assert.Positive(t, db.Int("TTL", s.Prefix.PullLog()))
}

func readInbox(t *testing.T, s *fanout.Service) codec.Inbox {
	list := redistest.NewResult(s.Client.ExecOne(t.Context(), command.New("LRANGE", s.Prefix.Key(keys.Inbox, fanID), "0", "-1"))).Must(t)
	inbox, ok := fanout.ParseInbox(list)
	require.True(t, ok)
	return inbox
}

// createInbox stores an inbox for fanID that has snapshot and no events.
func createInbox(t *testing.T, s *fanout.Service, snapshot codec.Snapshot) {
	inbox := redistest.NewResult(s.CreateInbox(t.Context(), fanID)).Must(t)
	inbox.Snapshot = snapshot
	require.True(t, redistest.NewResult(s.Client.ExecOne(t.Context(), fanout.NewSaveCommand(s.Prefix.Key(keys.Inbox, fanID), &inbox))).Must(t).Bool())
}

func TestDeliverMessage_AppendsToInboxesOrToPullLog(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s := newService(db)
		createInbox(t, s, codec.Snapshot{})
		db.Do("SADD", s.Prefix.Key(keys.Fans, authorID), fanID)
		require.NoError(t, s.DeliverMessage(t.Context(), journal.Scope{}, newPost(1), fanout.Author{}))
		assert.Empty(t, readLog(t, s))

		// The outbox is not in pull mode, so this post switches it.
		require.NoError(t, s.DeliverMessage(t.Context(), journal.Scope{}, newPost(2), fanout.Author{IsPullMode: true}))
		require.NoError(t, s.DeliverMessage(t.Context(), journal.Scope{}, newPost(3), fanout.Author{IsPullMode: true}))
		assert.Equal(t, []int64{2, 3}, slices.Compact(getPostIDs(readLog(t, s))))
		inbox := readInbox(t, s)
		assert.Equal(t, []codec.ItemRef{{Time: 1, ID: 1, AuthorID: authorID, NeedsFollowCheck: true}}, inbox.Posts)
		assert.Equal(t, []int64{authorID}, inbox.InvalidatedAuthorIDs)
	})
}

// Two posts each find the inbox too long, and the second has trimmed it before the first reads it.
func TestAppendToInboxes_ConcurrentPostsTrimOnce(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		s, interceptor := newService(db), db.NewInterceptor()
		authors, position := []codec.PullModeAuthor{{ID: 9, Fingerprint: 1}}, codec.LogPosition{Score: 5, Token: 6}
		snapshot := codec.Snapshot{LogPosition: position}
		snapshot.SetAuthors(authors)
		createInbox(t, s, snapshot)
		appendPost := func(s *fanout.Service, id int) error {
			return s.AppendToInboxes(t.Context(), s.NewAppendCommands([]int64{fanID}, codec.EncodePost(newPost(id))))
		}
		for id := 1; id <= fanout.MaxInboxLength-2; id++ {
			require.NoError(t, appendPost(s, id))
		}
		var hasRaced atomic.Bool
		interceptor.SetHook(func(command []string, forward func() error) error {
			if command[0] == "LRANGE" && !hasRaced.Swap(true) {
				assert.NoError(t, appendPost(s, fanout.MaxInboxLength))
			}
			return forward()
		})
		require.NoError(t, appendPost(engine.FromClient(interceptor.Client).Fanout, fanout.MaxInboxLength-1))
		require.True(t, hasRaced.Load())

		inbox := readInbox(t, s)
		assert.Len(t, inbox.Posts, fanout.MaxInboxLength-64)
		assert.Equal(t, codec.ItemRef{Time: 65}, inbox.Snapshot.End)
		assert.Equal(t, authors, inbox.Snapshot.DecodeAuthors())
		assert.Equal(t, position, inbox.Snapshot.LogPosition)
	})
}
