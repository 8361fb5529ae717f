package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func ExampleFeed_ListTopic() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const anonymousViewer, lin, mei weibo.UserID = 0, 1, 2
	f := feed.New(c)
	if _, err := f.Post(ctx, lin, "Learning #Go", feed.WithTopics("Go")); err != nil {
		log.Fatal(err)
	}
	if _, err := f.Post(ctx, mei, "#go and #redis", feed.WithTopics("go", "redis")); err != nil {
		log.Fatal(err)
	}
	page, err := f.ListTopic(ctx, anonymousViewer, "GO", "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range page.Items {
		fmt.Printf("%s: %s\n", e.AuthorName, e.Content)
	}
	// Output:
	// Mei: #go and #redis
	// Lin: Learning #Go
}

func ExampleFeed_GetComment() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	added, err := f.AddComment(ctx, mei, hello, "Welcome", feed.WithMetadata(`{"lang":"en"}`))
	if err != nil {
		log.Fatal(err)
	}
	comment, err := f.GetComment(ctx, added.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comment.AuthorName, comment.Content, comment.Metadata, comment.Message == hello)
	// Output: Mei Welcome {"lang":"en"} true
}

func ExampleFeed_ListBlockedUsers() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, kai weibo.UserID = 1, 3
	f := feed.New(c)
	if _, err := f.BlockUser(ctx, lin, kai); err != nil {
		log.Fatal(err)
	}
	page, err := f.ListBlockedUsers(ctx, lin, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range page.Items {
		fmt.Println(p.Name, "is blocked:", p.Blocked)
	}
	// Output: Kai is blocked: true
}

// Comments takes no viewer, so a view applies Mei's blocks.
func ExampleFeed_ExcludeBlocked() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	f := feed.New(c)
	for _, author := range []weibo.UserID{lin, kai} {
		if _, err := f.AddComment(ctx, author, hello, "Hi"); err != nil {
			log.Fatal(err)
		}
	}
	if _, err := f.BlockUser(ctx, mei, kai); err != nil {
		log.Fatal(err)
	}
	page, err := f.ExcludeBlocked(mei).Comments(ctx, hello, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, comment := range page.Items {
		fmt.Printf("%s: %s\n", comment.AuthorName, comment.Content)
	}
	// Output: Lin: Hi
}
