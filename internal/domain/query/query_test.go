package query

import (
	"context"
	"slices"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

const testPrefix keys.Prefix = "test"

func newTestService(t *testing.T) (*Service, *miniredis.Miniredis) {
	server := miniredis.RunT(t)
	client, err := rdb.Open(t.Context(), "redis://"+server.Addr(), rdb.Config{KeyPrefix: string(testPrefix)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return &Service{Client: client, Prefix: testPrefix}, server
}

func TestReadPage_ExaminesBoundedRefsAndOmitsNoItem(t *testing.T) {
	const itemCount, count = 5000, 3
	s, server := newTestService(t)
	for id := 1; id <= itemCount; id++ {
		_, err := server.ZAdd(testPrefix.Key(keys.LikedOrder, 1), float64(id), command.FormatInt(id))
		require.NoError(t, err)
	}
	// The first request examines the IDs from 5000 to 2998.
	visibleIDs := []int64{4000, 2998, 2997, 2996, 2995, 2994, 1}
	var loadedCount int
	loadVisible := func(_ *View, _ context.Context, refs []codec.ItemRef, profiles []Profile) error {
		loadedCount += len(refs)
		for i, ref := range refs {
			if slices.Contains(visibleIDs, ref.ID) {
				profiles[i].ID = ref.ID
			}
		}
		return nil
	}

	request := Request{List: Liked, OwnerID: 1, Count: count}
	for i, expectedIDs := range [][]int64{{4000, 2998}, {2997, 2996, 2995}, {2994}, {1}} {
		loadedCount = 0
		page, err := ReadPage(t.Context(), s.NewView(0, Filter{}), request, loadVisible)
		require.NoError(t, err)
		var actualIDs []int64
		for _, profile := range page.Items {
			actualIDs = append(actualIDs, profile.ID)
		}
		assert.Equal(t, expectedIDs, actualIDs)
		assert.LessOrEqual(t, loadedCount, count+maxSkippedItems)
		assert.Equal(t, i == 0, page.Newer != "", "Newer of page %d", i)
		request.Cursor = page.Next
	}
	assert.Empty(t, request.Cursor)
}

func TestReadPage_RejectsCursorOfAnotherList(t *testing.T) {
	s, _ := newTestService(t)
	page, err := ReadPage(t.Context(), s.NewView(0, Filter{}), Request{List: Liked, OwnerID: 1, Count: 1}, (*View).LoadProfiles)
	require.NoError(t, err)
	assert.True(t, s.IsNewerCursor(Liked, 1, page.Newer))
	for _, request := range []Request{{List: Liked, OwnerID: 2}, {List: Blocked, OwnerID: 1}, {List: Topic, OwnerID: 1}} {
		request.Cursor, request.Count = page.Newer, 1
		_, err := ReadPage(t.Context(), s.NewView(0, Filter{}), request, (*View).LoadProfiles)
		assert.ErrorIs(t, err, errs.ErrInvalid)
	}
}

func TestFilter_ExcludeBlockedSharesNoState(t *testing.T) {
	base := Filter{}.ExcludeBlocked(1).ExcludeBlocked(2).ExcludeBlocked(3).ExcludeBlocked(0).ExcludeBlocked(2)
	first, second := base.ExcludeBlocked(4), base.ExcludeBlocked(5)
	assert.Equal(t, []int64{1, 2, 3, 4}, first.BlockViewerIDs)
	assert.Equal(t, []int64{1, 2, 3, 5}, second.BlockViewerIDs)
}

func TestBlockChecker_ReadsOnlyExistingSets(t *testing.T) {
	for _, test := range []struct {
		sets          []keys.Template
		expectedFlags blockFlags
	}{
		{nil, 0},
		{[]keys.Template{keys.Blocking}, isBlocking},
		{[]keys.Template{keys.BlockedBy}, isBlockedBy},
		{[]keys.Template{keys.Blocking, keys.BlockedBy}, isBlocking | isBlockedBy},
	} {
		s, server := newTestService(t)
		for _, set := range test.sets {
			_, err := server.SAdd(testPrefix.Key(set, 1), "2")
			require.NoError(t, err)
		}
		batch, initialCommandCount := s.Client.NewBatch(), server.CommandCount()
		checker := newBlockChecker(batch, testPrefix, 1)
		for range 2 { // the second request must send nothing
			checker.requestCheck(2)
			checker.requestCheck(3)
			checker.queueChecks()
			require.NoError(t, batch.Flush(t.Context()))
		}
		assert.Equal(t, test.expectedFlags, checker.flagsByUser[2])
		assert.Zero(t, checker.flagsByUser[3])
		assert.Equal(t, 1+len(test.sets), server.CommandCount()-initialCommandCount)
	}
}

func TestAttachOrigin_SelectsEntryAndOrigin(t *testing.T) {
	const author, hiddenAuthor, skipped = 7, 8, -1
	const visibleID, hiddenID, missingID, plainID, hiddenPlainID, quoteOfHiddenID, orphanedPlainID = 1, 2, 3, 4, 5, 6, 7
	v := &View{filter: Filter{HiddenUserIDs: map[int64]bool{hiddenAuthor: true}}, origins: map[int64]*Entry{}}
	for _, message := range []codec.Message{
		{ID: visibleID, AuthorID: author, Content: "text"},
		{ID: hiddenID, AuthorID: hiddenAuthor, Content: "text"},
		{ID: missingID},
		{ID: plainID, AuthorID: author, OriginID: visibleID},
		{ID: hiddenPlainID, AuthorID: hiddenAuthor, OriginID: visibleID},
		{ID: quoteOfHiddenID, AuthorID: author, OriginID: hiddenID, Metadata: "{}"},
		{ID: orphanedPlainID, AuthorID: author, OriginID: missingID},
	} {
		v.origins[message.ID] = &Entry{Message: message}
	}
	getAttachedID := func(originID int64, content string) int64 {
		entry := Entry{Message: codec.Message{ID: 99, AuthorID: author, OriginID: originID, Content: content}}
		v.attachOrigin(&entry)
		if entry.GetAuthorID() == 0 {
			return skipped
		}
		if entry.Origin == nil {
			return 0
		}
		return entry.Origin.Message.ID
	}
	for originID, expected := range map[int64]struct{ plain, quote int64 }{
		visibleID:       {visibleID, visibleID},
		hiddenID:        {skipped, skipped},
		missingID:       {skipped, 0},
		plainID:         {visibleID, visibleID},
		hiddenPlainID:   {skipped, skipped},
		quoteOfHiddenID: {skipped, 0},
		orphanedPlainID: {skipped, 0},
	} {
		assert.Equal(t, expected.plain, getAttachedID(originID, ""), "plain repost of %d", originID)
		assert.Equal(t, expected.quote, getAttachedID(originID, "text"), "quote of %d", originID)
	}
}
