package index_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
)

const (
	prefix  keys.Prefix = "p"
	ownerID int64       = 1000
)

var follows = &index.Relation{
	Primary:   index.NewOrderedSet(keys.FollowingOrder, keys.Following),
	Secondary: index.NewOrderedSet(keys.FanOrder, keys.Fans),
}

func newStore(t *testing.T) (*index.Store, *redistest.DB) {
	db := redistest.StartMiniredis(t)
	client := redistest.NewResult(rdb.Open(t.Context(), db.URL(), rdb.Config{})).Must(t)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return &index.Store{Client: client, Prefix: prefix}, db
}

func execCommand(t *testing.T, store *index.Store, cmd command.Command) command.Reply {
	return redistest.NewResult(store.Client.ExecOne(t.Context(), cmd)).Must(t)
}

func newEntry(memberID, score int64) index.Entry {
	return index.Entry{Relation: follows, OwnerID: ownerID, MemberID: memberID, Score: score}
}

func readFanOrder(db *redistest.DB) []string {
	return db.Strings("ZRANGEBYSCORE", prefix.Key(keys.FanOrder, ownerID), 0, "+inf")
}

func TestNewOrderedSet_KeepsInsertionOrderAcrossClockChanges(t *testing.T) {
	store, db := newStore(t)
	random := rand.New(rand.NewPCG(1, 1))
	var legacyMembers, currentMembers []string
	for _, memberID := range random.Perm(80) {
		db.Miniredis.SetTime(time.Unix(1_800_000_000+random.Int64N(5), 0))
		score, members := index.ScoreNow, &currentMembers
		if random.IntN(4) == 0 {
			score, members = index.ScoreLegacy, &legacyMembers
		}
		*members = append(*members, strconv.Itoa(memberID))
		require.True(t, execCommand(t, store, follows.Secondary.Add(prefix, newEntry(int64(memberID), score))).Bool())
	}
	assert.Equal(t, slices.Concat(legacyMembers, currentMembers), readFanOrder(db))
	assert.Zero(t, execCommand(t, store, follows.Secondary.NewCountUnorderedCommand(prefix, ownerID)).Int())
}

func TestNewAddPrimaryCommand_KeepsPositionOfPresentMember(t *testing.T) {
	store, db := newStore(t)
	var statuses []journal.Status
	for _, memberID := range []int64{2, 1, 2} {
		reply := execCommand(t, store, follows.Secondary.NewAddPrimaryCommand(prefix, newEntry(memberID, index.ScoreNow)))
		statuses = append(statuses, journal.GetStatus(reply))
	}
	assert.Equal(t, []journal.Status{journal.StatusOK, journal.StatusOK, journal.StatusUnchanged}, statuses)
	assert.Equal(t, []string{"2", "1"}, readFanOrder(db))
}

func TestReconcileEntries_MatchesSecondaryIndexToPrimaryData(t *testing.T) {
	store, db := newStore(t)
	consistent, missing, extra, absent, removeOnly := newEntry(1, 10), newEntry(2, 20), newEntry(3, 30), newEntry(4, 40), newEntry(5, index.RemoveOnly)
	for _, entry := range []index.Entry{consistent, missing, removeOnly} {
		execCommand(t, store, follows.Primary.NewAddPrimaryCommand(prefix, entry.Reverse()))
	}
	for _, entry := range []index.Entry{consistent, extra} {
		execCommand(t, store, follows.Secondary.Add(prefix, entry))
	}
	for _, expectedCount := range []int{2, 0} {
		result, err := store.ReconcileEntries(t.Context(), []index.Entry{consistent, missing, extra, absent, removeOnly})
		require.NoError(t, err)
		assert.Equal(t, index.ReconcileResult{FixedCount: expectedCount}, result)
		assert.Equal(t, []string{"1", "2"}, readFanOrder(db))
		assert.ElementsMatch(t, []string{"1", "2"}, db.Strings("SMEMBERS", prefix.Key(keys.Fans, ownerID)))
	}
}

func TestReconcileEntries_ReportsRejectedEntry(t *testing.T) {
	store, db := newStore(t)
	rejecting := index.NewSortedSet(keys.CommentOrder)
	rejecting.Add = func(p keys.Prefix, e index.Entry) command.Command {
		return journal.RequireKey(p.Key(keys.Message, e.OwnerID))
	}
	entries := []index.Entry{{Relation: &index.Relation{Secondary: rejecting, Record: keys.Comment}, OwnerID: ownerID, MemberID: 1, Score: 1}}
	db.Do("HSET", prefix.Key(keys.Comment, 1), "author", 1)
	result, err := store.ReconcileEntries(t.Context(), entries)
	require.NoError(t, err)
	assert.Equal(t, index.ReconcileResult{Rejected: entries}, result)
}

func TestRemoveInBatches_VisitsEachEntryInRangeOnce(t *testing.T) {
	const entryCount, maxScore = 600, 550
	store, db := newStore(t)
	orderKey := prefix.Key(keys.FanOrder, ownerID)
	db.Do("ZADD", orderKey, -1, "last")
	var expected, actual []index.Entry
	for score := range int64(entryCount) {
		redistest.NewResult(db.Miniredis.ZAdd(orderKey, float64(score), command.FormatInt(entryCount-score))).Must(t)
		expected = append(expected, index.Entry{OwnerID: ownerID, MemberID: entryCount - score, Score: score})
	}
	removeOddScores := func(entries []index.Entry) (keptCount int, err error) {
		actual = append(actual, entries...)
		require.LessOrEqual(t, len(actual), entryCount)
		for _, entry := range entries {
			if entry.Score%2 == 0 {
				keptCount++
			} else {
				db.Do("ZREM", orderKey, entry.MemberID)
			}
		}
		return keptCount, nil
	}
	entryRange := index.Range{Index: follows.Secondary, OwnerID: ownerID, MaxScore: maxScore}
	require.NoError(t, store.RemoveInBatches(t.Context(), journal.Scope{}, entryRange, removeOddScores))
	assert.Equal(t, expected[:maxScore+1], actual)
}
