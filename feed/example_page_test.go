package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

// A Feed works on the same data as package weibo.
func ExampleNew() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	if err := weibo.NewLikeMessage(c, hello).Like(ctx, mei); err != nil {
		log.Fatal(err)
	}
	f := feed.New(c)
	entries, err := f.Entries(ctx, mei, []weibo.MessageID{hello})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entries[0].Likes, entries[0].Liked)
	// Output: 1 true
}

func ExampleFeed_Home() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	if _, err := f.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	for _, content := range []string{"Good morning", "Good night"} {
		if _, err := f.Post(ctx, mei, content); err != nil {
			log.Fatal(err)
		}
	}

	var after feed.Cursor
	for number := 1; ; number++ {
		page, err := f.Home(ctx, mei, after, 2)
		if err != nil {
			log.Fatal(err)
		}
		for _, e := range page.Items {
			fmt.Printf("page %d, %s: %s\n", number, e.AuthorName, e.Content)
		}
		after = page.Next
		if after == "" {
			break
		}
	}
	// Output:
	// page 1, Mei: Good night
	// page 1, Mei: Good morning
	// page 2, Lin: Hello
}

// To refresh, pass a first page's Newer to the same call.
func ExamplePage_newer() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	f := feed.New(c)
	shown, err := f.Home(ctx, lin, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := f.Post(ctx, lin, "Anyone here?"); err != nil {
		log.Fatal(err)
	}

	fresh, err := f.Home(ctx, lin, shown.Newer, 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range fresh.Items {
		fmt.Println(e.Content)
	}
	// If more than a page has arrived, fresh.Next reads the rest. Keep fresh.Newer
	// for the next refresh.
	fmt.Println("more in between:", fresh.Next != "")
	// Output:
	// Anyone here?
	// more in between: false
}

func ExampleFeed_CountNewer() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	f := feed.New(c)
	shown, err := f.Home(ctx, lin, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.CountNewer(ctx, lin, shown.Newer, 99))
	if _, err := f.Post(ctx, lin, "Anyone here?"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.CountNewer(ctx, lin, shown.Newer, 99))
	// Output:
	// 0 <nil>
	// 1 <nil>
}

func ExampleFeed_Personal() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	page, err := feed.New(c).Personal(ctx, mei, lin, "", 20) // Mei reads Lin's page
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range page.Items {
		fmt.Printf("%s: %s\n", e.AuthorName, e.Content)
	}
	// Output: Lin: Hello
}

func ExampleFeed_Entries() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const anonymousViewer, unknown = 0, 99
	entries, err := feed.New(c).Entries(ctx, anonymousViewer, []weibo.MessageID{unknown, hello})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range entries {
		fmt.Printf("%s: %s\n", e.AuthorName, e.Content)
	}
	// Output: Lin: Hello
}
