package events_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/events"
	"github.com/weibo/weibo/feed"
)

// This is a whole program: notifications that survive a restart. The other examples use its helpers.
func Example() {
	ctx := context.Background()
	c, done := openDemoClient()
	defer done()
	f, eventLog := feed.New(c), events.New(c)

	// A service keeps both in its own database, and commits them in one transaction.
	var storedCursor events.Cursor
	isNotified := map[string]bool{}

	runConsumer := func() {
		for {
			batch, next, err := eventLog.ReadEvents(ctx, storedCursor, 100)
			requireNoError(err)
			if len(batch) == 0 {
				return // a service sleeps here, and then polls again
			}
			for _, event := range batch {
				key := fmt.Sprint(event.Actor, event.Message)
				if event.Kind != events.Liked || isNotified[key] { // an event can repeat
					continue
				}
				// The like, the message or a block may have changed since, so read them as the actor sees them now.
				entries, err := f.Entries(ctx, event.Actor, []weibo.MessageID{event.Message})
				requireNoError(err)
				if len(entries) == 1 && entries[0].Liked && entries[0].Author != event.Actor {
					isNotified[key] = true
					fmt.Printf("to user %d: user %d likes %q\n", entries[0].Author, event.Actor, entries[0].Content)
				}
			}
			storedCursor = next
		}
	}

	post, err := f.Post(ctx, 1, "Hello")
	requireNoError(err)
	_, err = f.Like(ctx, 2, post.ID)
	requireNoError(err)
	runConsumer()

	// While the consumer is down:
	for _, user := range []weibo.UserID{1, 3, 4, 5} {
		_, err = f.Like(ctx, user, post.ID)
		requireNoError(err)
	}
	_, err = f.Unlike(ctx, 4, post.ID)
	requireNoError(err)
	_, err = f.BlockUser(ctx, 1, 5)
	requireNoError(err)
	runConsumer()
	// Output:
	// to user 1: user 2 likes "Hello"
	// to user 1: user 3 likes "Hello"
}

// openDemoClient returns a client of a new miniredis whose log is enabled, and a function that closes both.
func openDemoClient() (c *weibo.Client, done func()) {
	ctx := context.Background()
	server, err := miniredis.Run()
	requireNoError(err)
	c, err = weibo.Open(ctx, "redis://"+server.Addr())
	requireNoError(err)
	requireNoError(events.New(c).EnableLog(ctx, 24*time.Hour))
	return c, func() {
		defer server.Close()
		requireNoError(c.Close())
	}
}

func requireNoError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
