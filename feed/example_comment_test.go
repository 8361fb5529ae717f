package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func ExampleFeed_AddComment() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	comment, err := feed.New(c).AddComment(ctx, mei, hello, "Welcome")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comment.Author, comment.Content)
	// Output: 2 Welcome
}

func ExampleFeed_DeleteComment() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	f := feed.New(c)
	comment, err := f.AddComment(ctx, kai, hello, "Buy my book")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.DeleteComment(ctx, mei, hello, comment.ID))
	fmt.Println(f.DeleteComment(ctx, lin, hello, comment.ID)) // the message's author may
	// Output:
	// feed: DeleteComment: not the author
	// <nil>
}

func ExampleFeed_Comments() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	for _, content := range []string{"Welcome", "Lunch?"} {
		if _, err := f.AddComment(ctx, mei, hello, content); err != nil {
			log.Fatal(err)
		}
	}
	page, err := f.Comments(ctx, hello, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, comment := range page.Items {
		fmt.Printf("%s: %s\n", comment.AuthorName, comment.Content)
	}
	// Output:
	// Mei: Lunch?
	// Mei: Welcome
}

func ExampleFeed_CommentsBy() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	if _, err := f.AddComment(ctx, mei, hello, "Welcome"); err != nil {
		log.Fatal(err)
	}
	page, err := f.CommentsBy(ctx, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, comment := range page.Items {
		fmt.Println(comment.Content)
	}
	// Output: Welcome
}

// The field Message identifies the message that a comment is on.
func ExampleComment_message() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	if _, err := f.AddComment(ctx, mei, hello, "Welcome"); err != nil {
		log.Fatal(err)
	}
	page, err := f.CommentsBy(ctx, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	comment := page.Items[0]
	on, err := f.Entries(ctx, mei, []weibo.MessageID{comment.Message})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q on %q\n", comment.Content, on[0].Content)
	// Output: "Welcome" on "Hello"
}
