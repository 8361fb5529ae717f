package weibo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
)

// A like does not check that its message exists, so the other examples use
// an arbitrary message ID.
func ExampleNewLikeMessage() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	hello, err := weibo.NewMessage(c).Create(ctx, lin, "Hello", weibo.NoOrigin)
	if err != nil {
		log.Fatal(err)
	}
	likes := weibo.NewLikeMessage(c, hello)
	fmt.Println(likes.Count(ctx))
	// Output: 0 <nil>
}

func ExampleLikeMessage_Like() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	likes := weibo.NewLikeMessage(c, 101)
	for range 2 { // the second changes nothing
		if err := likes.Like(ctx, mei); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(likes.Count(ctx))
	// Output: 1 <nil>
}

func ExampleLikeMessage_IsLiking() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const mei, kai weibo.UserID = 2, 3
	likes := weibo.NewLikeMessage(c, 101)
	if err := likes.Like(ctx, mei); err != nil {
		log.Fatal(err)
	}
	fmt.Println(likes.IsLiking(ctx, mei))
	fmt.Println(likes.IsLiking(ctx, kai))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleLikeMessage_Undo() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	likes := weibo.NewLikeMessage(c, 101)
	if err := likes.Like(ctx, mei); err != nil {
		log.Fatal(err)
	}
	if err := likes.Undo(ctx, mei); err != nil {
		log.Fatal(err)
	}
	fmt.Println(likes.IsLiking(ctx, mei))
	// Output: false <nil>
}

func ExampleLikeMessage_Count() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	likes := weibo.NewLikeMessage(c, 101)
	for _, user := range []weibo.UserID{1, 2, 3} {
		if err := likes.Like(ctx, user); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(likes.Count(ctx))
	// Output: 3 <nil>
}

func ExampleLikeMessage_GetAllLikingUser() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	likes := weibo.NewLikeMessage(c, 101)
	for _, user := range []weibo.UserID{3, 1, 2} {
		if err := likes.Like(ctx, user); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(likes.GetAllLikingUser(ctx))
	// Output: [1 2 3] <nil>
}
