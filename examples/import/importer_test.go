package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

func readExport(t *testing.T) (source export) {
	data, err := os.ReadFile("testdata/export.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &source))
	return source
}

func TestImportAll_ReportsRejectedRowsAndIsIdempotent(t *testing.T) {
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		client := db.NewClient()
		for range 2 {
			var report strings.Builder
			im := newImporter(client, &report)
			require.NoError(t, im.importAll(t.Context(), readExport(t)))

			var reportedRows []string
			for line := range strings.Lines(report.String()) {
				reportedRows = append(reportedRows, strings.TrimSpace(strings.Join(strings.SplitN(line, ":", 3)[:2], ":")))
			}
			assert.Equal(t, []string{
				"user 3: rejected", "post 6: origin 404 is missing", "post 7: origin 404 is missing", "post 7: rejected",
				"follow of user 1 by user 1: rejected", "like of post 7 by user 1: rejected", "comment 1: rejected",
			}, reportedRows)
			assert.Equal(t, im.messageIDs[8], im.messageIDs[9], "plain reposts of one origin by one user are merged")

			page, err := feed.New(client).Home(t.Context(), 1, "", 20)
			require.NoError(t, err)
			var entries []string
			for _, entry := range page.Items {
				entries = append(entries, fmt.Sprintf("%s %s %q %s repost=%t likes=%d comments=%d",
					entry.Time.UTC().Format("01-02"), entry.AuthorName, entry.Content, entry.Metadata, entry.Original != nil, entry.Likes, entry.Comments))
			}
			assert.Equal(t, []string{
				`01-05 Mei ""  repost=true likes=0 comments=0`,
				`01-05 Lin "" {"image": "cat.jpg"} repost=false likes=0 comments=0`,
				`01-03 Mei "A quote of a missing post"  repost=false likes=0 comments=0`,
				`01-02 Mei "A quote with a lower ID than its origin"  repost=true likes=0 comments=0`,
				`01-01 Lin "Hello"  repost=false likes=1 comments=1`,
			}, entries)
		}
	})
}

func TestImportAll_StopsAtAnErrorThatIsNotTheRows(t *testing.T) {
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		err := newImporter(db.NewClient(), t.Output()).importAll(ctx, readExport(t))
		assert.ErrorIs(t, err, context.Canceled)
		assert.ErrorContains(t, err, "user 1: ")
	})
}
