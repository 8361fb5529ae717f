package feed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func ExampleFeed_Follow() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	fmt.Println(f.Follow(ctx, mei, lin))
	fmt.Println(f.Follow(ctx, mei, lin))
	page, err := f.Home(ctx, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Items[0].Content) // written before the follow
	// Output:
	// true <nil>
	// false <nil>
	// Hello
}

func ExampleFeed_Unfollow() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	if _, err := f.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Unfollow(ctx, mei, lin))
	fmt.Println(f.Unfollow(ctx, mei, lin))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleFeed_Fans() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	f := feed.New(c)
	for _, fan := range []weibo.UserID{mei, kai} {
		if _, err := f.Follow(ctx, fan, lin); err != nil {
			log.Fatal(err)
		}
	}
	page, err := f.Fans(ctx, lin, lin, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range page.Items {
		fmt.Println(p.Name, "is followed back:", p.Followed)
	}
	// Output:
	// Kai is followed back: false
	// Mei is followed back: false
}

func ExampleFeed_Following() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	f := feed.New(c)
	for _, target := range []weibo.UserID{lin, kai} {
		if _, err := f.Follow(ctx, mei, target); err != nil {
			log.Fatal(err)
		}
	}
	const visitor = 0
	page, err := f.Following(ctx, visitor, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range page.Items {
		fmt.Printf("%s (messages: %d)\n", p.Name, p.Messages)
	}
	// Output:
	// Kai (messages: 0)
	// Lin (messages: 1)
}

func ExampleFeed_Profiles() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	f := feed.New(c)
	if _, err := f.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	profiles, err := f.Profiles(ctx, mei, []weibo.UserID{lin, kai})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range profiles {
		fmt.Printf("%+v\n", p)
	}
	// Output:
	// {ID:1 Name:Lin Following:0 Fans:1 Messages:1 Followed:true FollowsViewer:false Blocked:false BlocksViewer:false Metadata:}
	// {ID:3 Name:Kai Following:0 Fans:0 Messages:0 Followed:false FollowsViewer:false Blocked:false BlocksViewer:false Metadata:}
}

// Lin has muted Kai.
func ExampleFeed_Without() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const mei, kai weibo.UserID = 2, 3
	f := feed.New(c)
	if _, err := f.AddComment(ctx, mei, hello, "Welcome"); err != nil {
		log.Fatal(err)
	}
	if _, err := f.AddComment(ctx, kai, hello, "Buy my book"); err != nil {
		log.Fatal(err)
	}
	page, err := f.Without(kai).Comments(ctx, hello, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, comment := range page.Items {
		fmt.Printf("%s: %s\n", comment.AuthorName, comment.Content)
	}
	// Output: Mei: Welcome
}
