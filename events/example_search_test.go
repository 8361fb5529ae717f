package events_test

import (
	"context"
	"fmt"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/events"
	"github.com/weibo/weibo/feed"
)

// A search index takes a cursor, then backfills, then follows the log from that cursor. A write during the
// backfill is indexed twice, which is harmless because each event reads the current state.
func Example_searchIndex() {
	ctx := context.Background()
	c, done := openDemoClient()
	defer done()
	accounts, f, eventLog := account.New(c), feed.New(c), events.New(c)
	requireNoError(accounts.Import(ctx, weibo.UserInfo{ID: 1, Name: "Lin"}, ""))
	oldPost, err := f.Post(ctx, 1, "Green tea")
	requireNoError(err)

	documents := map[weibo.MessageID]string{} // in place of a search engine
	cursor, err := eventLog.GetLatestCursor(ctx)
	requireNoError(err)
	for user, err := range accounts.ScanAccounts(ctx) {
		requireNoError(err)
		for after, hasMore := feed.Cursor(""), true; hasMore; hasMore = after != "" {
			page, err := f.Personal(ctx, 0, user.ID, after, 1000)
			requireNoError(err)
			for _, entry := range page.Items {
				documents[entry.ID] = entry.Content
			}
			after = page.Next
		}
	}
	fmt.Printf("after the backfill: %q\n", documents[oldPost.ID])

	newPost, err := f.Post(ctx, 1, "Black cofee")
	requireNoError(err)
	_, err = f.EditMessage(ctx, 1, newPost.ID, "Black coffee")
	requireNoError(err)
	requireNoError(f.DeleteMessage(ctx, 1, oldPost.ID))

	batch, _, err := eventLog.ReadEvents(ctx, cursor, 1000)
	requireNoError(err)
	for _, event := range batch {
		if event.Kind == events.MessageCreated || event.Kind == events.MessageEdited || event.Kind == events.MessageDeleted {
			entries, err := f.Entries(ctx, 0, []weibo.MessageID{event.Message})
			requireNoError(err)
			delete(documents, event.Message)
			for _, entry := range entries {
				documents[entry.ID] = entry.Content
			}
		}
	}
	fmt.Printf("after the events: %d document, %q\n", len(documents), documents[newPost.ID])
	// Output:
	// after the backfill: "Green tea"
	// after the events: 1 document, "Black coffee"
}
