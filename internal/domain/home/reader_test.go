package home_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/redistest"
)

// Concurrent posts reach an inbox out of order, so a trim can leave it fewer than a refresh window lists.
func TestReader_FirstPageAfterUnorderedBurstReadsOnlyInbox(t *testing.T) {
	forEachRealFixture(t, func(t *testing.T, f *fixture) {
		// The deliveries of the first 30 posts are undone, and repeated after those of 64 later posts.
		var deliveries [][]string
		recorder := f.db.NewInterceptor()
		recorder.SetHook(func(command []string, forward func() error) error {
			err := forward()
			if command[0] == "RPUSHX" && command[1] == f.getInboxKey() {
				deliveries = append(deliveries, command)
			}
			return err
		})
		for range 30 {
			f.expectIDs(redistest.NewResult(feed.New(recorder.Client).Post(t.Context(), pushAuthor, "text")).Must(t).ID)
		}
		recorder.SetHook(nil)
		f.db.Do("LTRIM", f.getInboxKey(), 0, 1)
		f.postFollowed(pushAuthor, 64)
		for _, command := range deliveries {
			f.db.Do(command[0], command[1], command[2])
		}
		f.postFollowed(pushAuthor, fanout.MaxInboxLength-94)
		require.Less(t, f.db.Int("LLEN", f.getInboxKey()), fanout.MaxInboxLength, "the inbox must have been trimmed")

		var page feed.Page[feed.Entry]
		assert.NotContains(t, f.recordCommands(func() {
			page = redistest.NewResult(feed.New(f.reader.Client).Home(t.Context(), viewer, "", 20)).Must(t)
		}), "personal_timeline")
		var actualIDs []weibo.MessageID
		for _, entry := range page.Items {
			actualIDs = append(actualIDs, entry.ID)
		}
		assert.Equal(t, f.expectedIDs[:20], actualIDs)
		f.checkHome()
	})
}

func TestReader_LaterPagesSkipLogOnceItsPostsAreRead(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		f.postFollowed(pullAuthor, 3)
		var after feed.Cursor
		var readsLog []bool
		for expectedIDs := range slices.Chunk(f.expectedIDs, 2) {
			commands := f.recordCommands(func() {
				page := redistest.NewResult(feed.New(f.reader.Client).Home(t.Context(), viewer, after, 2)).Must(t)
				require.Equal(t, expectedIDs[0], page.Items[0].ID)
				after = page.Next
			})
			readsLog = append(readsLog, strings.Contains(commands, "pull_log"))
		}
		assert.Equal(t, []bool{true, true, false}, readsLog)
	})
}
