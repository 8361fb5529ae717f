package weibo_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestAPI_MethodSetMatchesSpecification(t *testing.T) {
	t.Parallel()
	var methods []string
	for _, value := range []any{&weibo.UniqueSet{}, &weibo.User{}, &weibo.RelationShip{}, &weibo.Message{},
		&weibo.Timeline{}, &weibo.LikeMessage{}, &weibo.Comment{}, &weibo.CommentList{}, &weibo.Client{}} {
		pointerType := reflect.TypeOf(value)
		for i := range pointerType.NumMethod() {
			methods = append(methods, pointerType.Elem().Name()+"."+pointerType.Method(i).Name)
		}
	}
	specified := slices.Collect(maps.Keys(listClientCalls(redistest.StartMiniredis(t).NewClient())))
	assert.Len(t, specified, 27)
	assert.ElementsMatch(t, append(specified, "Client.Close"), methods)
}

func TestJSON_IDsAreStringsAndEmptyListsAreArrays(t *testing.T) {
	t.Parallel()
	c := redistest.StartMiniredis(t).NewClient()
	encoded := newResult(json.Marshal([]any{
		weibo.UserInfo{ID: 1<<53 + 1, Name: "Lin", Email: "lin@example.com"},
		weibo.MessageInfo{ID: 2, Author: 3, Content: "hi", Time: baseTime},
		weibo.CommentInfo{ID: 4, Author: 5, Content: "yo", Time: baseTime},
		newResult(weibo.NewRelationShip(c).GetAllFans(ctx, 1)).Must(t),
		newResult(weibo.NewRelationShip(c).CommonFollowing(ctx, 1, 2)).Must(t),
		newResult(weibo.NewTimeline(c).CustomPaging(ctx, 1, 1, 1)).Must(t),
		newResult(weibo.NewCommentList(c, 1).Paging(ctx, 1, 1)).Must(t),
	})).Must(t)
	assert.JSONEq(t, `[
		{"id": "9007199254740993", "name": "Lin", "email": "lin@example.com"},
		{"id": "2", "author": "3", "content": "hi", "time": "2026-05-04T12:00:00Z", "origin": "0"},
		{"id": "4", "author": "5", "content": "yo", "time": "2026-05-04T12:00:00Z"},
		[], [], [], []]`, string(encoded))
}

func TestWithPrefix_AppliesToEveryKey(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	c := db.NewClient()
	createSeedRecords(t, c)
	for name, call := range listClientCalls(c) {
		require.NoError(t, call(ctx), name)
	}
	require.NotEmpty(t, db.Miniredis.Keys())
	for _, key := range db.Miniredis.Keys() {
		assert.True(t, strings.HasPrefix(key, db.Prefix+"::"), key)
	}
}

func TestWithPrefix_IsolatesClients(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		seeds := createSeedRecords(t, c)
		other := db.WithNewPrefix(t).NewClient()
		assert.ErrorIs(t, newResult(weibo.NewMessage(other).GetByID(ctx, seeds.message)).Err, weibo.ErrNotFound)
		createSeedRecords(t, other)
	})
}

// Package account tests that the accounts log in after the migration.
func TestFormat1_EveryMethodRequiresMigration(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.LoadFormat1()
		keysBefore := db.Keys("*")
		for name, call := range listClientCalls(db.NewClient()) {
			err := call(ctx)
			assert.ErrorIs(t, err, weibo.ErrMigrationRequired, name)
			assert.ErrorContains(t, err, "Rebuild", name)
		}
		assert.Equal(t, keysBefore, db.Keys("*"))
	})
}
