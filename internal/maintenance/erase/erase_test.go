package erase_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/index"
)

// newEngineWithRelations returns an engine in which user 1 follows user 2, blocks user 3, and is blocked by user 4.
func newEngineWithRelations(t *testing.T) (*engine.Engine, *redistest.DB) {
	db := redistest.StartMiniredis(t)
	e := engine.FromClient(db.NewClient())
	redistest.NewResult(e.Graph.Follow(t.Context(), 1, 2)).Must(t)
	redistest.NewResult(e.Graph.Block(t.Context(), 1, 3)).Must(t)
	redistest.NewResult(e.Graph.Block(t.Context(), 4, 1)).Must(t)
	return e, db
}

func TestEraseUser_KeepsOnlyBlocksByOtherUsers(t *testing.T) {
	e, db := newEngineWithRelations(t)
	db.Do("ZADD", e.Prefix.Key(keys.CustomTimeline, 1), index.MaxScore-1, 50) // a score after the server's time

	require.NoError(t, e.Eraser.EraseUser(t.Context(), 1))
	assert.ElementsMatch(t, []string{e.Prefix.Key(keys.BlockedBy, 1), e.Prefix.Key(keys.BlockedByOrder, 1)}, db.Keys("user::{1}*"))
	assert.Equal(t, []string{e.Prefix.Key(keys.Blocking, 4)}, db.Keys("*::blocking"))
	assert.Empty(t, db.Keys("*::fans"))
	assert.Empty(t, db.Keys("*::custom_timeline"))
}

func TestEraseUser_RequiresMigrationOfUnorderedSet(t *testing.T) {
	e, db := newEngineWithRelations(t)
	db.Do("DEL", e.Prefix.Key(keys.FollowingOrder, 1)) // format 1 has no orders

	assert.ErrorIs(t, e.Eraser.EraseUser(t.Context(), 1), errs.ErrMigrationRequired)
	assert.Equal(t, []string{"3"}, db.Strings("SMEMBERS", e.Prefix.Key(keys.Blocking, 1)))
}

func TestCompleteDeletion_ErasesOnlyUserWithTombstone(t *testing.T) {
	e, db := newEngineWithRelations(t)
	expectedDump := db.Dump()
	require.NoError(t, e.Eraser.CompleteDeletion(t.Context(), 1))
	assert.Equal(t, expectedDump, db.Dump())

	tombstoneKey := e.Prefix.Key(keys.Tombstone, 1)
	db.Do("SET", tombstoneKey, 1)
	require.NoError(t, e.Eraser.CompleteDeletion(t.Context(), 1))
	assert.Equal(t, []string{tombstoneKey}, db.Keys("user::{1}*"))
	assert.Empty(t, db.Keys("*::blocking"))
}
