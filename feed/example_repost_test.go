package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func ExampleFeed_Repost() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	if _, err := f.Repost(ctx, mei, "Meet Lin", hello); err != nil {
		log.Fatal(err)
	}
	page, err := f.Home(ctx, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	e := page.Items[0]
	fmt.Printf("%s: %s\n> %s: %s\n", e.AuthorName, e.Content, e.Original.AuthorName, e.Original.Content)
	// Output:
	// Mei: Meet Lin
	// > Lin: Hello
}

// Reposts and Reposted are what a repost button shows.
func ExampleEntry_reposts() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	for range 2 { // a repeated call creates no second plain repost
		if _, err := f.Repost(ctx, mei, "", hello); err != nil {
			log.Fatal(err)
		}
	}
	entries, err := f.Entries(ctx, mei, []weibo.MessageID{hello})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entries[0].Reposts, entries[0].Reposted)
	// Output: 1 true
}

func ExampleFeed_Unrepost() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	if _, err := f.Repost(ctx, mei, "", hello); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Unrepost(ctx, mei, hello))
	fmt.Println(f.Unrepost(ctx, mei, hello))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleFeed_Reposts() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	f := feed.New(c)
	if _, err := f.Repost(ctx, mei, "Meet Lin", hello); err != nil {
		log.Fatal(err)
	}
	if _, err := f.Repost(ctx, kai, "", hello); err != nil {
		log.Fatal(err)
	}
	page, err := f.Reposts(ctx, lin, hello, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range page.Items {
		fmt.Printf("%s: %q\n", e.AuthorName, e.Content)
	}
	// Output:
	// Kai: ""
	// Mei: "Meet Lin"
}
