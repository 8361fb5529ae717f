package journal_test

import (
	"context"
	"errors"
	"testing"
	"testing/fstest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/journal"
)

const prefix keys.Prefix = "p"

var (
	baseTime       = time.Unix(1_800_000_000, 0)
	errInterrupted = errors.New("interrupted by the test")

	incrementScript = command.NewScriptSet(fstest.MapFS{
		"lua/increment.lua": {Data: []byte("-- Increments key.\n--@keys key\n--@returns the new value\nreturn redis.call('INCR', key)")},
	}).MustLoad("increment")

	testKind = &journal.Kind{Name: "test", PartitionCount: 3, Decode: func(stored journal.StoredIntent, _ int64) journal.Intent {
		return userIntent(stored[0])
	}}
)

type userIntent int64

func (u userIntent) Encode() journal.StoredIntent   { return journal.StoredIntent{int64(u)} }
func (u userIntent) InvolvesUser(userID int64) bool { return int64(u) == userID }

type fixture struct {
	t         *testing.T
	server    *miniredis.Miniredis
	client    *rdb.Client
	journal   *journal.Journal
	recovered []userIntent
	failing   userIntent // the handler returns errInterrupted for this intent
}

func newFixture(t *testing.T) *fixture {
	db := redistest.StartMiniredis(t)
	client := redistest.NewResult(rdb.Open(t.Context(), db.URL(), rdb.Config{})).Must(t)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	db.Miniredis.SetTime(baseTime)
	f := &fixture{t: t, server: db.Miniredis, client: client, journal: journal.New(client, prefix, nil, nil)}
	journal.RegisterHandler(f.journal, testKind, func(_ context.Context, _ journal.Scope, intent userIntent) (eventlog.Event, error) {
		if intent == f.failing {
			return eventlog.Event{}, errInterrupted
		}
		f.recovered = append(f.recovered, intent)
		return eventlog.Event{}, nil
	})
	return f
}

func (f *fixture) interruptWrites(intents ...userIntent) {
	for _, intent := range intents {
		err := f.journal.Run(f.t.Context(), testKind, intent, func() (eventlog.Event, error) { return eventlog.Event{}, errInterrupted })
		require.ErrorIs(f.t, err, errInterrupted)
	}
}

func (f *fixture) expireLeases() { f.server.SetTime(baseTime.Add(9 * time.Second)) }

func newWrite(preconditions ...command.Command) journal.Write {
	return journal.Write{Kind: testKind, Mutations: []journal.Mutation{{
		Intent: userIntent(1), Preconditions: preconditions, Commit: incrementScript.Call("primary"),
		IndexUpdates: []command.Command{incrementScript.Call("secondary")},
		Event:        eventlog.Event{Kind: eventlog.Followed, ActorID: 1, TargetID: 2},
	}}}
}

func TestExec_CommitsAndLogsEventOnlyIfPreconditionsPass(t *testing.T) {
	for _, skipJournal := range []bool{false, true} {
		f := newFixture(t)
		log := eventlog.Log{Client: f.client, Prefix: prefix}
		require.NoError(t, log.Enable(t.Context(), time.Hour))
		expectedKeys := f.server.Keys()
		write := newWrite(journal.RequireKey("required"))
		write.SkipJournalIfAtomic = skipJournal

		result := redistest.NewResult(f.journal.Exec(t.Context(), journal.Scope{}, write)).Must(t)
		assert.Equal(t, journal.Result{Status: journal.StatusMissing}, result)
		assert.Equal(t, expectedKeys, f.server.Keys())

		require.NoError(t, f.server.Set("required", "1"))
		result = redistest.NewResult(f.journal.Exec(t.Context(), journal.Scope{}, write)).Must(t)
		assert.Equal(t, journal.Result{IsCommitted: true, IsChanged: true}, result)
		assert.ElementsMatch(t, append(expectedKeys, "required", "primary", "secondary"), f.server.Keys())
		entries, _, err := log.ReadEntries(t.Context(), "", 10)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		assert.Equal(t, write.Mutations[0].Event, entries[0].Event)
	}
}

func TestExec_LeavesEntryForRepairIfAfterCommitFails(t *testing.T) {
	f := newFixture(t)
	write := newWrite()
	write.AfterCommit = func(*journal.Result) error { return errInterrupted }
	_, err := f.journal.Exec(t.Context(), journal.Scope{}, write)
	require.ErrorIs(t, err, errInterrupted)

	// An unexpired entry stays after its recovery, because its writer may still be running.
	assert.Equal(t, 1, redistest.NewResult(f.journal.Repair(t.Context())).Must(t))
	f.expireLeases()
	assert.Equal(t, 1, redistest.NewResult(f.journal.Repair(t.Context())).Must(t))
	assert.Equal(t, []userIntent{1, 1}, f.recovered)
	assert.Equal(t, []string{"primary", "secondary"}, f.server.Keys())
}

func TestRepair_ContinuesAfterHandlerErrorAndKeepsThatEntry(t *testing.T) {
	f := newFixture(t)
	f.interruptWrites(1, 2, 3)
	f.expireLeases()
	f.failing = 2
	recoveredCount, err := f.journal.Repair(t.Context())
	assert.ErrorIs(t, err, errInterrupted)
	assert.Equal(t, 2, recoveredCount)

	f.failing = 0
	assert.Equal(t, 1, redistest.NewResult(f.journal.Repair(t.Context())).Must(t))
	assert.Equal(t, []userIntent{1, 3, 2}, f.recovered)
}

func TestRepair_RemovesCorruptEntriesWithoutCallingHandler(t *testing.T) {
	f := newFixture(t)
	for _, entry := range []string{"", "1 2:token", "1 2 x:token", "1 2 9223372036854775808:"} {
		redistest.NewResult(f.server.ZAdd(prefix.Journal(testKind.Name, 2), 0, entry)).Must(t)
	}
	assert.Zero(t, redistest.NewResult(f.journal.Repair(t.Context())).Must(t))
	assert.Empty(t, f.recovered)
	assert.Empty(t, f.server.Keys())
}

func TestRecoverMatching_LeavesUnselectedEntries(t *testing.T) {
	f := newFixture(t)
	f.interruptWrites(1, 2)
	f.expireLeases()
	filter := func(intent journal.Intent) bool { return intent.InvolvesUser(2) }
	assert.Zero(t, redistest.NewResult(f.journal.RecoverMatching(t.Context(), journal.Scope{}, filter, &journal.Kind{Name: "other"})).Must(t))
	assert.Equal(t, 1, redistest.NewResult(f.journal.RecoverMatching(t.Context(), journal.Scope{}, filter, testKind)).Must(t))
	assert.Equal(t, 1, redistest.NewResult(f.journal.Repair(t.Context())).Must(t))
	assert.Equal(t, []userIntent{2, 1}, f.recovered)
}
