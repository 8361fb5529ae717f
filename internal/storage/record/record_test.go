package record_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/record"
)

const prefix keys.Prefix = "p"

type fixture struct {
	*record.Store
	db *redistest.DB
}

func newFixture(t *testing.T) fixture {
	db := redistest.StartMiniredis(t)
	client := redistest.NewResult(rdb.Open(t.Context(), db.URL(), rdb.Config{})).Must(t)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return fixture{&record.Store{Client: client, Prefix: prefix}, db}
}

// storeMessage stores a message by user 7. fields are additional names and values.
func (f fixture) storeMessage(id, originID int64, content string, fields ...any) {
	f.db.Do("HSET", prefix.Key(keys.Message, id), append([]any{"author", 7, "time", id, "origin", originID, "content", content}, fields...)...)
}

func TestGetRecord_ReturnsEveryStoredField(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 1))
	generateIDs := func() (ids []int64) {
		for range random.IntN(4) {
			ids = append(ids, random.Int64())
		}
		return ids
	}
	for i := range 60 {
		id := random.Int64()
		expected := record.Record{
			Kind: keys.Message, ID: id, Time: id, AuthorID: 7, OriginID: random.Int64(), EditTime: random.Int64(),
			Content: fmt.Sprint("内容 ", i), Metadata: fmt.Sprint("\x00", i), TopicIDs: generateIDs(), PushedToIDs: generateIDs(),
			IsPublished: i%3 > 0, RequestTag: []string{"", "", "32767"}[i%3],
		}
		fields := []any{
			"metadata", expected.Metadata, "edited", expected.EditTime,
			"topics", record.FormatIDList(expected.TopicIDs), "pushed", record.FormatIDList(expected.PushedToIDs),
		}
		if posted := expected.FormatPostedField(); posted != "" {
			fields = append(fields, "posted", posted)
		}
		f.storeMessage(id, expected.OriginID, expected.Content, fields...)
		require.Equal(t, expected, redistest.NewResult(f.GetRecord(t.Context(), keys.Message, id)).Must(t))
	}
}

func TestGetRecordAndGetContent_DistinguishMissingFromCorrupt(t *testing.T) {
	f := newFixture(t)
	f.db.Do("HSET", prefix.Key(keys.Message, 2), "author", "x", "time", 1, "origin", 0, "content", "private text")
	for _, get := range []func(context.Context, keys.Template, int64) (record.Record, error){f.GetRecord, f.GetContent} {
		_, err := get(t.Context(), keys.Message, 1)
		assert.ErrorIs(t, err, errs.ErrNotFound)
		_, err = get(t.Context(), keys.Message, 2)
		require.ErrorContains(t, err, "message 2 is corrupt")
		assert.NotErrorIs(t, err, errs.ErrNotFound)
		assert.NotContains(t, err.Error(), "private text")
	}
}

func TestResolveMessage_FollowsOnlyPlainReposts(t *testing.T) {
	f := newFixture(t)
	f.storeMessage(1, 0, "original")
	f.storeMessage(2, 1, "")
	f.storeMessage(3, 2, " ")
	f.storeMessage(4, 1, "quote")
	f.storeMessage(5, 1, "", "metadata", "{}")
	f.storeMessage(6, 6, "") // a corrupt origin must not cause an infinite loop
	f.storeMessage(8, 7, "")
	for id, expectedID := range map[int64]int64{1: 1, 2: 1, 3: 1, 4: 4, 5: 5, 6: 6} {
		assert.Equal(t, expectedID, redistest.NewResult(f.ResolveMessage(t.Context(), id)).Must(t).ID, "message %d", id)
	}
	for _, id := range []int64{7, 8} {
		_, err := f.ResolveMessage(t.Context(), id)
		assert.ErrorIs(t, err, errs.ErrNotFound, "message %d", id)
	}
}

func TestEncodeCacheHeader_OmitsUnpublishedLongAndBackdatedMessages(t *testing.T) {
	cacheable := record.Record{ID: idgen.MinID, Time: idgen.MinID, AuthorID: 7, IsPublished: true, Content: strings.Repeat("a", 1024)}
	assert.NotEmpty(t, cacheable.EncodeCacheHeader("Lin", 0))
	unpublished, long, backdated := cacheable, cacheable, cacheable
	unpublished.IsPublished = false
	long.Metadata = "m"
	backdated.Time--
	for name, r := range map[string]record.Record{"unpublished": unpublished, "long": long, "backdated": backdated} {
		assert.Empty(t, r.EncodeCacheHeader("Lin", 0), name)
	}
}

func TestQueueMessages_ReadsHashIfCacheEntryIsAbsentOrCorrupt(t *testing.T) {
	f := newFixture(t)
	cached := codec.Message{ID: 1, Time: 1, AuthorID: 7, AuthorName: "Lin", Content: "cached"}
	f.db.Do("SET", prefix.Key(keys.MessageCache, 1), cached.EncodeCacheHeader()+cached.Content)
	f.storeMessage(2, 0, "uncached", "likes", 4, "comments", 5, "reposts", 6)
	f.storeMessage(3, 0, "corrupt cache", "likes", "x")
	f.db.Do("SET", prefix.Key(keys.MessageCache, 3), "corrupt")

	batch, actual := f.Client.NewBatch(), map[int]codec.Message{}
	f.QueueMessages(batch, []int64{9, 1, 2, 3}, func(i int, message *codec.Message, isCached bool) {
		actual[i] = *message
		assert.Equal(t, message.ID == cached.ID, isCached, "message %d", message.ID)
	})
	require.NoError(t, batch.Flush(t.Context()))
	assert.Equal(t, map[int]codec.Message{
		1: cached,
		2: {ID: 2, Time: 2, AuthorID: 7, Content: "uncached", LikeCount: 4, CommentCount: 5, RepostCount: 6},
		3: {ID: 3, Time: 3, AuthorID: 7, Content: "corrupt cache"},
	}, actual)
}

func TestInvalidateAuthor_ContinuesPastRecentUncachedMessages(t *testing.T) {
	f := newFixture(t)
	now := time.Unix(1_800_000_000, 0)
	f.db.Miniredis.SetTime(now)
	for age := range int64(200) {
		id := now.UnixMicro() - age
		f.db.Do("ZADD", prefix.Key(keys.PersonalTimeline, 7), id, id)
		if age >= 90 {
			f.db.Do("SET", prefix.Key(keys.MessageCache, id), "cached")
		}
	}
	otherAuthorKey := prefix.Key(keys.MessageCache, 1)
	f.db.Do("SET", otherAuthorKey, "cached")
	require.NoError(t, f.InvalidateAuthor(t.Context(), 7))
	assert.ElementsMatch(t, []string{otherAuthorKey, prefix.Key(keys.PersonalTimeline, 7)}, f.db.Miniredis.Keys())
}
