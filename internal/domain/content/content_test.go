package content_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

type fixture struct {
	*content.Service
	t  *testing.T
	db *redistest.DB
}

func newFixture(t *testing.T) fixture {
	db := redistest.StartMiniredis(t)
	return fixture{Service: engine.FromClient(db.NewClient()).Content, t: t, db: db}
}

// storeRecord creates r as a record of kind, and publishes it if it is a message.
func (f fixture) storeRecord(kind keys.Template, r record.Record) record.Record {
	r.Kind, r.IsPublished = kind, kind == keys.Message
	return redistest.NewResult(f.CreateRecord(f.t.Context(), content.CreateParams{Record: r})).Must(f.t)
}

func (f fixture) reloadRecord(r record.Record) record.Record {
	return redistest.NewResult(f.Records.LoadRecord(f.t.Context(), r.Kind, r.ID)).Must(f.t)
}

func TestCreateRecord_ResolvesPlainRepostToOrigin(t *testing.T) {
	f := newFixture(t)
	origin := f.storeRecord(keys.Message, record.Record{AuthorID: 1, Content: "text"})
	repost := f.storeRecord(keys.Message, record.Record{AuthorID: 2, OriginID: origin.ID})

	comment := f.storeRecord(keys.Comment, record.Record{AuthorID: 3, OriginID: repost.ID, Content: "comment"})
	assert.Equal(t, origin.ID, f.reloadRecord(comment).OriginID)
	duplicate := f.storeRecord(keys.Message, record.Record{AuthorID: 2, OriginID: repost.ID})
	assert.Equal(t, repost.ID, duplicate.ID)
	assert.Equal(t, 1, f.db.Int("HGET", f.Prefix.Key(keys.Message, origin.ID), "reposts"))
}

func TestCreateRecord_RetryDoesNotRestoreDeletedMessage(t *testing.T) {
	f := newFixture(t)
	params := content.CreateParams{Record: record.Record{Kind: keys.Message, AuthorID: 1, Content: "text", IsPublished: true}, RequestID: "request"}
	first := redistest.NewResult(f.CreateRecord(t.Context(), params)).Must(t)
	require.NoError(t, f.DeleteMessage(t.Context(), 1, first.ID))

	retried := redistest.NewResult(f.CreateRecord(t.Context(), params)).Must(t)
	assert.Equal(t, first.ID, retried.ID)
	assert.Equal(t, first.Time, retried.Time)
	assert.False(t, f.reloadRecord(first).Exists())
}

func TestDeleteMessage_KeepsQuotesAndCommentsWithAnotherParent(t *testing.T) {
	f := newFixture(t)
	origin := f.storeRecord(keys.Message, record.Record{AuthorID: 1, Content: "text"})
	repost := f.storeRecord(keys.Message, record.Record{AuthorID: 2, OriginID: origin.ID})
	quote := f.storeRecord(keys.Message, record.Record{AuthorID: 2, OriginID: origin.ID, Content: "quote"})
	comment := f.storeRecord(keys.Comment, record.Record{AuthorID: 3, OriginID: origin.ID, Content: "one parent"})
	pushed := f.storeRecord(keys.Comment, record.Record{AuthorID: 3, OriginID: origin.ID, Content: "two parents"})
	require.NoError(t, f.PushComment(t.Context(), quote.ID, pushed.ID))

	require.ErrorIs(t, f.DeleteMessage(t.Context(), 2, origin.ID), errs.ErrNotAuthor)
	require.NoError(t, f.DeleteMessage(t.Context(), 1, origin.ID))
	assert.False(t, f.reloadRecord(repost).Exists())
	assert.False(t, f.reloadRecord(comment).Exists())
	assert.True(t, f.reloadRecord(quote).Exists())
	assert.Equal(t, []int64{quote.ID}, f.reloadRecord(pushed).GetParentIDs())
}

func TestDeleteRecords_RemovesTopicsAddedAfterRecordWasRead(t *testing.T) {
	f := newFixture(t)
	stale := f.storeRecord(keys.Message, record.Record{AuthorID: 1, Content: "text", TopicIDs: []int64{7}})
	require.NoError(t, f.EditMessage(t.Context(), content.EditParams{AuthorID: 1, MessageID: stale.ID, Content: "edited", TopicIDs: &[]int64{8}}))
	require.Equal(t, []string{f.Prefix.Key(keys.Topic, 8)}, f.db.Keys("topic::*"))

	require.NoError(t, f.DeleteRecords(t.Context(), journal.Scope{}, stale))
	assert.False(t, f.reloadRecord(stale).Exists())
	assert.Empty(t, f.db.Keys("topic::*"))
}

func TestUnrepost_RemovesDanglingEntryWithoutReportingChange(t *testing.T) {
	f := newFixture(t)
	origin := f.storeRecord(keys.Message, record.Record{AuthorID: 1, Content: "text"})
	repost := f.storeRecord(keys.Message, record.Record{AuthorID: 2, OriginID: origin.ID})
	f.db.Do("DEL", f.Prefix.Key(keys.Message, repost.ID))
	repostedKey := f.Prefix.Key(keys.Reposted, 2)
	require.Equal(t, []string{command.FormatInt(origin.ID)}, f.db.Strings("SMEMBERS", repostedKey))

	assert.False(t, redistest.NewResult(f.Unrepost(t.Context(), 2, origin.ID)).Must(t))
	assert.Empty(t, f.db.Strings("SMEMBERS", repostedKey))
}

// A request's tag has 15 bits, so another author's record that took a lost ID can have the same one.
func TestCreateRecord_RetryDoesNotReturnAnotherAuthorsRecordWithSameTag(t *testing.T) {
	f := newFixture(t)
	params := content.CreateParams{Record: record.Record{Kind: keys.Message, AuthorID: 1, Content: "text", IsPublished: true}, RequestID: "request"}
	first := redistest.NewResult(f.CreateRecord(t.Context(), params)).Must(t)
	f.db.Do("HSET", f.Prefix.Key(keys.Message, first.ID), "author", 2, "content", "other text")

	retried := redistest.NewResult(f.CreateRecord(t.Context(), params)).Must(t)
	assert.NotEqual(t, first.ID, retried.ID)
	assert.Equal(t, "text", retried.Content)
}
