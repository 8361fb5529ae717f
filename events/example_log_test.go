package events_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/events"
	"github.com/weibo/weibo/feed"
)

// One polling loop in each process serves all of that process's connected users.
func Example_liveUpdates() {
	ctx := context.Background()
	c, done := openDemoClient()
	defer done()
	eventLog := events.New(c)

	// Each WebSocket or server-sent event stream has a channel.
	subscribers := map[weibo.UserID]chan events.Event{1: make(chan events.Event, 16)}
	cursor, err := eventLog.GetLatestCursor(ctx)
	requireNoError(err)
	pollCtx, stop := context.WithCancel(ctx)
	var poller sync.WaitGroup
	poller.Go(func() {
		for pollCtx.Err() == nil {
			batch, next, err := eventLog.ReadEvents(pollCtx, cursor, 1000)
			if errors.Is(err, events.ErrCursorExpired) { // a live view can skip what it missed
				next, _ = eventLog.GetLatestCursor(pollCtx)
			}
			cursor = next // after any other error it is unchanged, and the next poll tries again
			for _, event := range batch {
				select {
				case subscribers[event.Target] <- event:
				default: // that user is not connected, or is too slow
				}
			}
			if len(batch) == 0 {
				time.Sleep(20 * time.Millisecond)
			}
		}
	})
	defer poller.Wait()
	defer stop()

	_, err = feed.New(c).Follow(ctx, 2, 1)
	requireNoError(err)
	event := <-subscribers[1]
	fmt.Println(event.Kind, "by user", event.Actor)
	// Output: Followed by user 2
}

func ExampleNew() {
	c, done := openDemoClient()
	defer done()

	batch, _, err := events.New(c).ReadEvents(context.Background(), "", 100)
	fmt.Println(batch, err)
	// Output: [] <nil>
}

func ExampleLog_EnableLog() {
	c, done := openDemoClient()
	defer done()

	// A consumer that is down for longer than this gets ErrCursorExpired.
	fmt.Println(events.New(c).EnableLog(context.Background(), 3*24*time.Hour))
	// Output: <nil>
}

func ExampleLog_DisableLog() {
	ctx := context.Background()
	c, done := openDemoClient()
	defer done()

	eventLog := events.New(c)
	requireNoError(eventLog.DisableLog(ctx))
	_, _, err := eventLog.ReadEvents(ctx, "", 100)
	fmt.Println(errors.Is(err, events.ErrDisabled))
	// Output: true
}

func ExampleLog_GetLatestCursor() {
	ctx := context.Background()
	c, done := openDemoClient()
	defer done()

	f, eventLog := feed.New(c), events.New(c)
	_, err := f.Follow(ctx, 2, 1)
	requireNoError(err)
	cursor, err := eventLog.GetLatestCursor(ctx)
	requireNoError(err)
	_, err = f.Unfollow(ctx, 2, 1)
	requireNoError(err)

	batch, _, err := eventLog.ReadEvents(ctx, cursor, 100)
	requireNoError(err)
	fmt.Println(len(batch), batch[0].Kind)
	// Output: 1 Unfollowed
}

func ExampleLog_ReadEvents() {
	ctx := context.Background()
	c, done := openDemoClient()
	defer done()

	_, err := feed.New(c).Follow(ctx, 2, 1)
	requireNoError(err)
	eventLog := events.New(c)
	batch, cursor, err := eventLog.ReadEvents(ctx, "", 100)
	requireNoError(err)
	fmt.Println(batch[0].Actor, batch[0].Kind, batch[0].Target)

	batch, _, err = eventLog.ReadEvents(ctx, cursor, 100)
	fmt.Println(len(batch), err)
	// Output:
	// 2 Followed 1
	// 0 <nil>
}
