package feed_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/feed"
)

// maxSkippedItems is how many items a call examines beyond its count.
const maxSkippedItems = 2000

func TestComments_ShortPageAfterManyHiddenComments(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.db.SkipMiniredisInQuickRun()
		const pageSize = 20
		l, items := timedLists["Comments"], newTimedItems(selectByMode(2100, 20_000), 1, 1)
		items[0].author, items[len(items)-1].author = lin, lin
		l.storeIndex(fx, items)
		l.storeRecords(fx, items)

		var pages [][]int64
		for after := feed.Cursor(""); after != "" || pages == nil; {
			commands := fx.recordCommands(func(fx fixture) {
				page := newResult(l.read(fx.Without(items[1].author), after, pageSize)).Must(t)
				pages, after = append(pages, page.Items), page.Next
			})
			loads := slices.DeleteFunc(commands, func(command []string) bool { return command[0] != "HMGET" })
			require.LessOrEqual(t, len(loads), pageSize+maxSkippedItems)
		}
		assert.Equal(t, []int64{items[0].id, items[len(items)-1].id}, slices.Concat(pages...))
		assert.Len(t, pages, len(items)/(pageSize+maxSkippedItems)+1)
	})
}

// The skipped items have no records.
func TestLists_PageIsFullUpToSkipLimit(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, shared fixture) {
		for _, name := range []string{"Home", "ListTopic"} {
			l, fx := timedLists[name], newFixture(t, shared.db.WithNewPrefix(t))
			items := newTimedItems(maxSkippedItems+3, 2, 1)
			l.storeIndex(fx, items)
			l.storeRecords(fx, items[maxSkippedItems+1:])
			expected := getTimedItemIDs(items[maxSkippedItems+1:])

			short := newResult(l.read(fx.Feed, "", 2)).Must(t)
			require.Equal(t, expected[:1], short.Items, name)
			require.NotEmpty(t, short.Next, name)
			assert.Equal(t, expected[1:], newResult(l.read(fx.Feed, short.Next, 2)).Must(t).Items, name)

			l.storeRecords(fx, items[:1])
			assert.Equal(t, []int64{items[0].id, expected[0]}, newResult(l.read(fx.Feed, "", 2)).Must(t).Items, name)
		}
	})
}

func TestPersonal_BlockedAuthorIsOneEmptyPage(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		timedLists["Personal"].storeIndex(fx, newTimedItems(2*maxSkippedItems, 1, 1))
		fx.storeBlocks(lin, zoe)
		commands := fx.recordCommands(func(fx fixture) {
			page := newResult(fx.Personal(ctx, zoe, lin, "", 5)).Must(t)
			assert.Empty(t, page.Items)
			assert.Empty(t, page.Next)
		})
		assert.Less(t, len(commands), 20)
	})
}
