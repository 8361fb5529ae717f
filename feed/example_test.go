package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
)

// This is a whole program. The other examples use its helper.
func Example() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	if _, err := f.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	if _, err := f.Like(ctx, mei, hello); err != nil {
		log.Fatal(err)
	}
	page, err := f.Home(ctx, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range page.Items {
		fmt.Printf("%s: %s (likes: %d)\n", e.AuthorName, e.Content, e.Likes)
	}
	// Output: Lin: Hello (likes: 1)
}

// openDemoClient returns a client of a new miniredis, and a function that closes both. Lin, Mei and
// Kai are the users 1, 2 and 3, and Lin has posted "Hello".
func openDemoClient() (c *weibo.Client, hello weibo.MessageID, closeAll func()) {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	c, err = weibo.Open(ctx, "redis://"+server.Addr())
	if err != nil {
		log.Fatal(err)
	}
	// Importing lets the examples choose the IDs. People sign up with weibo.User.Create.
	for i, name := range []string{"Lin", "Mei", "Kai"} {
		user := weibo.UserInfo{ID: weibo.UserID(i + 1), Name: name, Email: name + "@example.com"}
		if err := account.New(c).Import(ctx, user, ""); err != nil {
			log.Fatal(err)
		}
	}
	post, err := feed.New(c).Post(ctx, 1, "Hello")
	if err != nil {
		log.Fatal(err)
	}
	return c, post.ID, func() {
		defer server.Close()
		if err := c.Close(); err != nil {
			log.Fatal(err)
		}
	}
}
