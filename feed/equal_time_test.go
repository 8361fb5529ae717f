package feed_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/keys"
)

// A timedItem is a message or a comment that a test stores directly.
type timedItem struct {
	id, time int64
	author   weibo.UserID
}

// A timedList is a list that can have equal timestamps.
type timedList struct {
	recordKind string
	getKey     func(fx fixture, author weibo.UserID) string
	read       func(f *feed.Feed, after feed.Cursor, count int) (feed.Page[int64], error)
}

// timedListParent is the message that owns the reposts and the comments of timedLists.
const timedListParent = 1 << 30

var timedLists = map[string]timedList{
	"Personal": {"message",
		func(fx fixture, _ weibo.UserID) string { return fx.db.Key("user::%d::personal_timeline", lin) },
		func(f *feed.Feed, after feed.Cursor, count int) (feed.Page[int64], error) {
			return toEntryIDPage(f.Personal(ctx, zoe, lin, after, count))
		}},
	"Home": {"message",
		func(fx fixture, author weibo.UserID) string { return fx.db.Key("user::%d::personal_timeline", author) },
		func(f *feed.Feed, after feed.Cursor, count int) (feed.Page[int64], error) {
			return toEntryIDPage(f.Home(ctx, zoe, after, count))
		}},
	"Reposts": {"message",
		func(fx fixture, _ weibo.UserID) string { return fx.db.Key("message::{%d}::reposts", timedListParent) },
		func(f *feed.Feed, after feed.Cursor, count int) (feed.Page[int64], error) {
			return toEntryIDPage(f.Reposts(ctx, zoe, timedListParent, after, count))
		}},
	"ListTopic": {"message",
		func(fx fixture, _ weibo.UserID) string { return fx.db.Key("topic::{%d}", keys.HashTopic("go")) },
		func(f *feed.Feed, after feed.Cursor, count int) (feed.Page[int64], error) {
			return toEntryIDPage(f.ListTopic(ctx, zoe, "go", after, count))
		}},
	"Comments": {"comment",
		func(fx fixture, _ weibo.UserID) string {
			return fx.db.Key("message::{%d}::comment_order", timedListParent)
		},
		func(f *feed.Feed, after feed.Cursor, count int) (feed.Page[int64], error) {
			return toCommentIDPage(f.Comments(ctx, timedListParent, after, count))
		}},
}

// storeIndex adds items to the sorted sets of the list, and makes Zoe follow their authors.
func (l timedList) storeIndex(fx fixture, items []timedItem) {
	fx.db.Do("HSET", fx.db.Key("message::{%d}", timedListParent), "author", lin, "time", 1, "origin", 0, "content", "parent")
	itemsByAuthor := map[weibo.UserID][]timedItem{}
	for _, item := range items {
		itemsByAuthor[item.author] = append(itemsByAuthor[item.author], item)
	}
	for author, items := range itemsByAuthor {
		for chunk := range slices.Chunk(items, 5000) {
			var pairs []any
			for _, item := range chunk {
				pairs = append(pairs, item.time, item.id)
			}
			fx.db.Do("ZADD", l.getKey(fx, author), pairs...)
		}
		// A push that changes the timeline rewrites the author's outbox.
		fx.db.Do("ZREM", fx.db.Key("user::%d::personal_timeline", author), timedListParent+1)
		require.NoError(fx.t, weibo.NewTimeline(fx.client).PersonalPush(ctx, author, timedListParent+1, importTime.AddDate(-9, 0, 0)))
		fx.followUsers(zoe, author)
	}
}

func (l timedList) storeRecords(fx fixture, items []timedItem) {
	for _, item := range items {
		fx.db.Do("HSET", fx.db.Key("%s::{%d}", l.recordKind, item.id), "author", item.author, "time", item.time, "origin", 0, "content", "text")
	}
}

func getTimedItemIDs(items []timedItem) []int64 {
	ids := []int64{}
	for _, item := range items {
		ids = append(ids, item.id)
	}
	return ids
}

// The IDs have 1 to 18 digits. After every other page, the item at the cursor leaves the index.
func TestLists_EqualTimestampsCauseNoDuplicateOrGap(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, shared fixture) {
		for name, l := range timedLists {
			fx, random := newFixture(t, shared.db.WithNewPrefix(t)), rand.New(rand.NewPCG(1, 2))
			var items []timedItem
			for i := range int64(fx.scaleForBackend(250)) {
				id := i + 1 + 1000*random.Int64N(1<<random.IntN(49))
				items = append(items, timedItem{id: id, time: importTime.UnixMicro() + max(random.Int64N(12)-8, 0)%3, author: lin + weibo.UserID(random.IntN(3))})
			}
			l.storeIndex(fx, items)
			l.storeRecords(fx, items)
			slices.SortFunc(items, func(a, b timedItem) int {
				return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(strconv.FormatInt(b.id, 10), strconv.FormatInt(a.id, 10)))
			})

			actual := []int64{}
			for after := feed.Cursor(""); after != "" || len(actual) == 0; {
				page := newResult(l.read(fx.Feed, after, 1+random.IntN(12))).Must(t)
				actual, after = append(actual, page.Items...), page.Next
				require.NotEmpty(t, actual, name)
				require.LessOrEqual(t, len(actual), len(items), name)
				if last := items[len(actual)-1]; random.IntN(2) == 0 {
					fx.db.Do("ZREM", l.getKey(fx, last.author), last.id)
				}
			}
			require.Equal(t, getTimedItemIDs(items), actual, name)
		}
	})
}

// newTimedItems returns itemCount items, newest first, whose times differ by timeStep.
func newTimedItems(itemCount, authorCount int, timeStep int64) []timedItem {
	items := make([]timedItem, itemCount)
	for i := range items {
		items[i] = timedItem{id: baseTime.UnixMicro() - 997*int64(i), time: importTime.UnixMicro() - timeStep*int64(i), author: 100 + weibo.UserID(i%authorCount)}
	}
	return items
}

// measurePageBytes returns the bytes received for a page of 20 at the start, the middle and the end of items.
// Only those pages have records, so it obtains each cursor while the index ends at that page.
func (l timedList) measurePageBytes(fx fixture, items []timedItem) (byteCounts [3]int) {
	const pageSize = 20
	offsets, cursors := [3]int{0, len(items) / 2, len(items) - pageSize - 1}, [3]feed.Cursor{}
	for i, offset := range slices.Backward(offsets[:]) {
		l.storeRecords(fx, items[max(offset-1, 0):offset+pageSize])
		if offset > 0 {
			l.storeIndex(fx, items[offset-1:offset+1])
			fx.db.Do("DEL", fx.inboxKey(zoe))
			cursors[i] = newResult(l.read(fx.Feed, "", 1)).Must(fx.t).Next
		}
	}
	l.storeIndex(fx, items)
	fx.db.Do("DEL", fx.inboxKey(zoe))
	for i, offset := range offsets {
		read := func(fx fixture) {
			require.Equal(fx.t, getTimedItemIDs(items[offset:offset+pageSize]), newResult(l.read(fx.Feed, cursors[i], pageSize)).Must(fx.t).Items)
		}
		for range 10 { // fills the inbox and loads the scripts
			read(fx)
		}
		byteCounts[i] = fx.countReceivedBytes(read)
	}
	return byteCounts
}

func TestLists_PageCostIndependentOfEqualTimestamps(t *testing.T) {
	t.Parallel()
	forEachRealServer(t, func(t *testing.T, fx fixture) {
		if fx.db.Shards > 0 {
			skipUnlessExhaustive(t)
		}
		measure := func(name string, authorCount int, timeStep int64) [3]int {
			items := newTimedItems(selectByMode(4000, 100_000), authorCount, timeStep)
			return timedLists[name].measurePageBytes(newFixture(t, fx.db.WithNewPrefix(t)), items)
		}
		compare := func(name string, authorCount int) {
			distinct, equal := measure(name, authorCount, 1_000_000), measure(name, authorCount, 0)
			description := fmt.Sprintf("%s of %d authors: %v bytes with equal times, %v with distinct times", name, authorCount, equal, distinct)
			t.Log(description)
			for i := range equal {
				assert.Less(t, equal[i], 3*distinct[i], description)
			}
		}
		for name := range timedLists {
			compare(name, 1)
		}
		compare("Home", 10)
		compare("Home", 200)
	})
}
