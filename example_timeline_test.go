package weibo_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weibo/weibo"
)

// A timeline holds only IDs, so these examples use arbitrary IDs. The Publish
// example has real messages.
func ExampleNewTimeline() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	timeline := weibo.NewTimeline(c)
	if err := timeline.CustomPush(ctx, lin, 101, time.Now()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(timeline.CustomPaging(ctx, lin, 1, 20))
	fmt.Println(timeline.PersonalPaging(ctx, lin, 1, 20)) // the two timelines are independent
	// Output:
	// [101] <nil>
	// [] <nil>
}

// The time given decides the order.
func ExampleTimeline_CustomPush() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	timeline, now := weibo.NewTimeline(c), time.Now()
	if err := timeline.CustomPush(ctx, lin, 101, now); err != nil {
		log.Fatal(err)
	}
	if err := timeline.CustomPush(ctx, lin, 102, now.Add(-time.Hour)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(timeline.CustomPaging(ctx, lin, 1, 20))
	// Output: [101 102] <nil>
}

func ExampleTimeline_PersonalPush() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	timeline, now := weibo.NewTimeline(c), time.Now()
	for range 2 { // pushing again does not list it twice
		if err := timeline.PersonalPush(ctx, lin, 101, now); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(timeline.PersonalPaging(ctx, lin, 1, 20))
	// Output: [101] <nil>
}

func ExampleTimeline_Broadcast() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const mei, kai weibo.UserID = 2, 3
	timeline := weibo.NewTimeline(c)
	if err := timeline.Broadcast(ctx, 101, time.Now(), mei, kai); err != nil {
		log.Fatal(err)
	}
	fmt.Println(timeline.CustomPaging(ctx, mei, 1, 20))
	fmt.Println(timeline.CustomPaging(ctx, kai, 1, 20))
	// Output:
	// [101] <nil>
	// [101] <nil>
}

func ExampleTimeline_CustomPaging() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	timeline := weibo.NewTimeline(c)
	for i, id := range []weibo.MessageID{101, 102, 103} {
		if err := timeline.CustomPush(ctx, mei, id, time.Date(2025, time.May, 1+i, 0, 0, 0, 0, time.UTC)); err != nil {
			log.Fatal(err)
		}
	}
	for page := 1; page <= 3; page++ {
		fmt.Println(timeline.CustomPaging(ctx, mei, page, 2))
	}
	// Output:
	// [103 102] <nil>
	// [101] <nil>
	// [] <nil>
}

func ExampleTimeline_PersonalPaging() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	timeline := weibo.NewTimeline(c)
	for i, id := range []weibo.MessageID{101, 102, 103} {
		if err := timeline.PersonalPush(ctx, lin, id, time.Date(2025, time.May, 1+i, 0, 0, 0, 0, time.UTC)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(timeline.PersonalPaging(ctx, lin, 1, 2))
	fmt.Println(timeline.PersonalPaging(ctx, lin, 2, 2))
	// Output:
	// [103 102] <nil>
	// [101] <nil>
}
