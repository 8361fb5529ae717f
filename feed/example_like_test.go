package feed_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func ExampleFeed_Like() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	fmt.Println(f.Like(ctx, mei, hello))
	fmt.Println(f.Like(ctx, mei, hello))
	_, err := f.Like(ctx, mei, 99)
	fmt.Println(errors.Is(err, weibo.ErrNotFound))
	// Output:
	// true <nil>
	// false <nil>
	// true
}

func ExampleFeed_Unlike() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	if _, err := f.Like(ctx, mei, hello); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Unlike(ctx, mei, hello))
	fmt.Println(f.Unlike(ctx, mei, hello))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleFeed_Likers() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	f := feed.New(c)
	for _, user := range []weibo.UserID{mei, kai} {
		if _, err := f.Like(ctx, user, hello); err != nil {
			log.Fatal(err)
		}
	}
	page, err := f.Likers(ctx, lin, hello, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range page.Items {
		fmt.Println(p.Name)
	}
	// Output:
	// Kai
	// Mei
}

// Kai is the viewer of the messages that Mei likes.
func ExampleFeed_Liked() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei, kai weibo.UserID = 2, 3
	f := feed.New(c)
	if _, err := f.Like(ctx, mei, hello); err != nil {
		log.Fatal(err)
	}
	page, err := f.Liked(ctx, kai, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range page.Items {
		fmt.Printf("%s: %s (Kai likes it too: %t)\n", e.AuthorName, e.Content, e.Liked)
	}
	// Output: Lin: Hello (Kai likes it too: false)
}
