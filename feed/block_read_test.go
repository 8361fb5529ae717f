package feed_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// storeBlocks writes the sets of blocks by user. Unlike BlockUser it ends no follow, so only
// the read path can hide the targets.
func (fx fixture) storeBlocks(user weibo.UserID, targets ...weibo.UserID) {
	for _, target := range targets {
		fx.db.Do("SADD", fx.db.Key("user::{%d}::blocking", user), int64(target))
		fx.db.Do("SADD", fx.db.Key("user::{%d}::blocked_by", target), int64(user))
	}
}

func TestLists_OmitBothSidesOfViewerBlocks(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, shared fixture) {
		for _, name := range listNames {
			l, viewer := newFixture(t, shared.db.WithNewPrefix(t)).newListFixture(name), mei
			if name == "Home" {
				viewer = lin
			}
			if strings.HasPrefix(name, "Comments") {
				l.Feed = l.ExcludeBlocked(viewer)
			}
			newer := l.readPage("", 1).Newer
			ids, authors := l.addItems(5), *l.authors
			l.storeBlocks(viewer, authors[0])
			l.storeBlocks(authors[2], viewer)
			l.storeBlocks(kai, authors[1])
			expected := []int64{ids[1], ids[3], ids[4]}
			if l.isSingleAuthor {
				expected = []int64{}
			}
			for _, after := range []feed.Cursor{"", newer} {
				actual, _ := l.readFrom(after, 2)
				assert.Equal(t, expected, actual, name)
			}
			if name == "Home" {
				assert.Equal(t, len(expected), newResult(l.CountNewer(ctx, viewer, newer, 9)).Must(t))
			}
		}
	})
}

func TestExcludeBlocked_AddsToOtherFilters(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		var ids []weibo.MessageID
		for author := range weibo.UserID(5) {
			ids = append(ids, fx.postMessages(10+author, 1)...)
		}
		var base, view *feed.Feed
		assert.Empty(t, fx.recordCommands(func(fx fixture) {
			base = fx.ExcludeBlocked(lin).ExcludeBlocked(0)
			view = base.Without(13).ExcludeBlocked(mei)
		}))
		fx.storeBlocks(lin, 10)
		fx.storeBlocks(11, mei)
		fx.storeBlocks(kai, 12)
		assert.Equal(t, ids[4:], getEntryIDs(newResult(view.Entries(ctx, kai, ids)).Must(t)))
		assert.Equal(t, ids[1:], getEntryIDs(newResult(base.Entries(ctx, 0, ids)).Must(t)))
		assert.Equal(t, ids, getEntryIDs(newResult(fx.Entries(ctx, 0, ids)).Must(t)))

		invalid := fx.ExcludeBlocked(-1).Without(kai)
		assert.ErrorIs(t, newResult(invalid.Comments(ctx, ids[0], "", 9)).Err, weibo.ErrInvalid)
		assert.ErrorIs(t, newResult(invalid.ListBlockedUsers(ctx, lin, "", 9)).Err, weibo.ErrInvalid)
		assert.ErrorContains(t, newResult(invalid.GetComment(ctx, 1)).Err, "invalid viewer")
	})
}

func TestProfiles_ShowDirectionOfBlock(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		read := func(viewer weibo.UserID, users ...weibo.UserID) []feed.Profile {
			return newResult(fx.Profiles(ctx, viewer, users)).Must(t)
		}
		fx.storeBlocks(lin, mei, kai)
		assert.Equal(t, []feed.Profile{{ID: mei, Blocked: true}, {ID: zoe}}, read(lin, mei, zoe))
		assert.Equal(t, []feed.Profile{{ID: lin, BlocksViewer: true}, {ID: kai}}, read(mei, lin, kai))
		fx.storeBlocks(kai, lin)
		assert.Equal(t, []feed.Profile{{ID: kai, Blocked: true, BlocksViewer: true}, {ID: mei, Blocked: true}}, read(lin, kai, mei))
		assert.Equal(t, []feed.Profile{{ID: lin}}, read(0, lin))
	})
}

func TestHome_CostIndependentOfBlockCount(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		expected := fx.postMessages(lin, 3)
		read := func(fx fixture) { require.Equal(t, expected, fx.readHomeIDs(mei, 9)) }
		recordBlockCommands := func() [][]string {
			return slices.DeleteFunc(fx.recordCommands(read), func(command []string) bool { return !strings.Contains(strings.Join(command, " "), "::block") })
		}
		addBlocks := func(count int) {
			for _, set := range []string{"blocking", "blocked_by"} {
				fx.db.AddRangeToSet(fx.db.Key("user::{%d}::%s", mei, set), firstSyntheticID, firstSyntheticID+count)
			}
		}
		read(fx)
		require.Len(t, recordBlockCommands(), 1, "commands for a viewer with no blocks")
		addBlocks(1)
		commands, byteCount := recordBlockCommands(), fx.countReceivedBytes(read)
		require.Len(t, commands, 3)
		addBlocks(10_000)
		assert.Equal(t, commands, recordBlockCommands())
		assert.InDelta(t, byteCount, fx.countReceivedBytes(read), 5) // the microseconds of TIME have 1 to 6 digits
	})
}

func TestHome_BlocksAddNoRoundTripToPageWithQuotes(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	roundTripCount := 0
	fx := newFixture(t, db).withClient(db.Open(db.URL(), weibo.WithObserver(func(context.Context, weibo.RoundTrip) { roundTripCount++ })))
	fx.followUsers(mei, lin)
	quote := newResult(fx.Repost(ctx, lin, "a quote", fx.postMessages(kai, 1)[0])).Must(t)
	countRoundTrips := func() int {
		roundTripCount = 0
		require.Equal(t, []weibo.MessageID{quote.ID}, fx.readHomeIDs(mei, 9))
		return roundTripCount
	}
	countRoundTrips() // builds the inbox
	expected := countRoundTrips()
	newResult(fx.BlockUser(ctx, mei, zoe)).Must(t)
	assert.Equal(t, expected, countRoundTrips())
	newResult(fx.BlockUser(ctx, kai, mei)).Must(t)
	assert.Empty(t, fx.readHomeIDs(mei, 9))
}

func TestGetComment_ReturnsListedCommentUnlessOmitted(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		s := newSeededFixture(t, fx.db)
		for _, expected := range newResult(s.Comments(ctx, s.message, "", 9)).Must(t).Items {
			assert.Equal(t, expected, newResult(s.GetComment(ctx, expected.ID)).Must(t))
		}
		s.storeBlocks(mei, zoe)
		assert.ErrorIs(t, newResult(s.ExcludeBlocked(zoe).GetComment(ctx, s.meiComment)).Err, weibo.ErrNotFound)
		assert.ErrorIs(t, newResult(s.Without(mei).GetComment(ctx, s.meiComment)).Err, weibo.ErrNotFound)
		assert.Equal(t, "two", newResult(s.ExcludeBlocked(zoe).GetComment(ctx, s.kaiComment)).Must(t).Content)
		require.NoError(t, s.DeleteComment(ctx, kai, s.message, s.kaiComment))
		assert.ErrorIs(t, newResult(s.GetComment(ctx, s.kaiComment)).Err, weibo.ErrNotFound)
		assert.ErrorIs(t, newResult(s.GetComment(ctx, 0)).Err, weibo.ErrInvalid)
	})
}

func TestListBlockedUsers_ListsOwnBlocksNewestFirst(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		readAll := func(view *feed.Feed, user weibo.UserID) []feed.Profile {
			return readAllPages(t, 1, func(after feed.Cursor, count int) (feed.Page[feed.Profile], error) {
				return view.ListBlockedUsers(ctx, user, after, count)
			})
		}
		newResult(fx.BlockUser(ctx, lin, kai)).Must(t)
		newer := newResult(fx.ListBlockedUsers(ctx, lin, "", 9)).Must(t).Newer
		newResult(fx.BlockUser(ctx, lin, mei)).Must(t)
		newResult(fx.BlockUser(ctx, kai, lin)).Must(t)
		newResult(fx.BlockUser(ctx, zoe, lin)).Must(t)

		expected := []feed.Profile{{ID: mei, Blocked: true}, {ID: kai, Blocked: true, BlocksViewer: true}}
		assert.Equal(t, expected, readAll(fx.Feed, lin))
		assert.Equal(t, expected, readAll(fx.ExcludeBlocked(lin), lin))
		assert.Equal(t, expected[:1], readAll(fx.Without(kai), lin))
		assert.Equal(t, expected[:1], newResult(fx.ListBlockedUsers(ctx, lin, newer, 9)).Must(t).Items)
		assert.Empty(t, readAll(fx.Feed, mei))
		newResult(fx.UnblockUser(ctx, lin, mei)).Must(t)
		assert.Equal(t, expected[1:], readAll(fx.Feed, lin))
	})
}
