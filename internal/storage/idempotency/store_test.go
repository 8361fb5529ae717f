package idempotency_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/idempotency"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

const (
	prefix   keys.Prefix = "p"
	authorID int64       = 7
	firstID              = idgen.MinID
	laterID              = firstID + 2_000_000 // the first ID after the reuse window of firstID
)

type fixture struct {
	t     *testing.T
	db    *redistest.DB
	store *idempotency.Store
}

func newFixture(t *testing.T) fixture {
	db := redistest.StartMiniredis(t)
	client := redistest.NewResult(rdb.Open(t.Context(), db.URL(), rdb.Config{})).Must(t)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return fixture{t, db, &idempotency.Store{Client: client, Prefix: prefix, Records: &record.Store{Client: client, Prefix: prefix}}}
}

func (f fixture) loadRequest(kind keys.Template) idempotency.Request {
	return redistest.NewResult(f.store.LoadRequest(f.t.Context(), record.Record{Kind: kind, AuthorID: authorID}, "request")).Must(f.t)
}

func (f fixture) reserveID(kind keys.Template, request idempotency.Request, id int64) (status journal.Status, reservedID int64) {
	r := record.Record{Kind: kind, ID: id, Time: id, AuthorID: authorID}
	status = redistest.NewResult(f.store.ReserveID(f.t.Context(), request, &r)).Must(f.t)
	return status, r.ID
}

func (f fixture) requireReserved(kind keys.Template, id, expectedID int64) {
	f.t.Helper()
	status, reservedID := f.reserveID(kind, f.loadRequest(kind), id)
	require.Equal(f.t, journal.StatusOK, status)
	require.Equal(f.t, expectedID, reservedID)
	require.Equal(f.t, expectedID, f.loadRequest(kind).Reservation.ID)
}

func (f fixture) storeMessage(id int64, requestTag string) {
	f.db.Do("HSET", prefix.Key(keys.Message, id), "author", authorID, "time", id, "origin", 0, "content", "text", "posted", requestTag)
}

func getMarkerKey(kind keys.Template, id int64) string { return prefix.Key(kind.CommitMarker(), id) }

func TestReserveID_ReusesRecentIDAndCancelsOlderID(t *testing.T) {
	f := newFixture(t)
	f.requireReserved(keys.Message, firstID, firstID)
	f.requireReserved(keys.Message, laterID-1, firstID)
	assert.False(t, f.db.Miniredis.Exists(getMarkerKey(keys.Message, firstID)))
	f.requireReserved(keys.Message, laterID, laterID)
	f.db.Miniredis.CheckGet(t, getMarkerKey(keys.Message, firstID), "void")
}

func TestReserveID_StopsIfStateChangedAfterLoadRequest(t *testing.T) {
	f := newFixture(t)
	beforeReservation := f.loadRequest(keys.Message)
	f.requireReserved(keys.Message, firstID, firstID)
	status, _ := f.reserveID(keys.Message, beforeReservation, laterID)
	assert.Equal(t, journal.StatusStale, status)

	beforeCommit := f.loadRequest(keys.Message)
	f.storeMessage(firstID, beforeCommit.Tag)
	status, _ = f.reserveID(keys.Message, beforeCommit, laterID)
	assert.Equal(t, journal.StatusExists, status)
	assert.Equal(t, firstID, f.loadRequest(keys.Message).Reservation.ID)

	beforeDeletion := f.loadRequest(keys.Comment)
	f.db.Do("SET", prefix.Key(keys.Tombstone, authorID), authorID)
	status, _ = f.reserveID(keys.Comment, beforeDeletion, laterID)
	assert.ErrorIs(t, access.GetError(status), errs.ErrNotFound)
	assert.Zero(t, f.loadRequest(keys.Comment).Reservation)
}

func TestLoadRequest_IsCommittedOnlyWithOwnRecordOrMarker(t *testing.T) {
	f := newFixture(t)
	f.requireReserved(keys.Message, firstID, firstID)
	tag := f.loadRequest(keys.Message).Tag
	for storedTag, expected := range map[string]bool{tag: true, tag + "0": false} {
		f.storeMessage(firstID, storedTag)
		assert.Equal(t, expected, f.loadRequest(keys.Message).IsCommitted, "record with tag %s", storedTag)
		f.db.Do("DEL", prefix.Key(keys.Message, firstID))
		assert.False(t, f.loadRequest(keys.Message).IsCommitted, "no record and no marker")
		f.db.Do("SET", getMarkerKey(keys.Message, firstID), storedTag)
		assert.Equal(t, expected, f.loadRequest(keys.Message).IsCommitted, "marker with tag %s", storedTag)
		f.db.Do("DEL", getMarkerKey(keys.Message, firstID))
	}
}

func TestDeleteRequests_DeletesSelectedReservationsAndCancelsUnusedIDs(t *testing.T) {
	f := newFixture(t)
	f.requireReserved(keys.Message, firstID, firstID)
	f.requireReserved(keys.Comment, laterID, laterID)
	f.db.Do("SET", getMarkerKey(keys.Message, firstID), f.loadRequest(keys.Message).Tag)
	deleteKind := func(selected keys.Template) {
		require.NoError(t, f.store.DeleteRequests(t.Context(), journal.Scope{}, authorID, func(kind keys.Template, _ int64) bool { return kind == selected }))
	}
	deleteKind(keys.Comment)
	assert.Zero(t, f.loadRequest(keys.Comment).Reservation)
	assert.True(t, f.loadRequest(keys.Message).IsCommitted)

	deleteKind(keys.Message)
	canceledKey := getMarkerKey(keys.Comment, laterID)
	assert.Equal(t, []string{canceledKey}, f.db.Miniredis.Keys())
	assert.Equal(t, 25*time.Hour, f.db.Miniredis.TTL(canceledKey))
}
