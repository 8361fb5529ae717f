package weibo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weibo/weibo"
)

func ExampleNewRelationShip() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2 // a service's own IDs need no accounts
	relations := weibo.NewRelationShip(c)
	if err := relations.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	fmt.Println(relations.GetAllFans(ctx, lin))
	// Output: [2] <nil>
}

func ExampleRelationShip_Follow() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	relations := weibo.NewRelationShip(c)
	fmt.Println(relations.Follow(ctx, mei, lin))
	fmt.Println(relations.Follow(ctx, mei, lin)) // changes nothing
	fmt.Println(errors.Is(relations.Follow(ctx, mei, mei), weibo.ErrInvalid))
	// Output:
	// <nil>
	// <nil>
	// true
}

func ExampleRelationShip_IsFollowing() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	relations := weibo.NewRelationShip(c)
	if err := relations.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	fmt.Println(relations.IsFollowing(ctx, mei, lin))
	fmt.Println(relations.IsFollowing(ctx, lin, mei))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleRelationShip_IsFollowingEachOther() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	relations := weibo.NewRelationShip(c)
	if err := relations.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	fmt.Println(relations.IsFollowingEachOther(ctx, lin, mei))
	if err := relations.Follow(ctx, lin, mei); err != nil {
		log.Fatal(err)
	}
	fmt.Println(relations.IsFollowingEachOther(ctx, lin, mei))
	// Output:
	// false <nil>
	// true <nil>
}

func ExampleRelationShip_GetAllFollowing() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	relations := weibo.NewRelationShip(c)
	for _, target := range []weibo.UserID{kai, mei} {
		if err := relations.Follow(ctx, lin, target); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(relations.GetAllFollowing(ctx, lin))
	// Output: [2 3] <nil>
}

func ExampleRelationShip_GetAllFans() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	relations := weibo.NewRelationShip(c)
	for _, fan := range []weibo.UserID{kai, mei} {
		if err := relations.Follow(ctx, fan, lin); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(relations.GetAllFans(ctx, lin))
	// Output: [2 3] <nil>
}

func ExampleRelationShip_CommonFollowing() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei, kai weibo.UserID = 1, 2, 3
	relations := weibo.NewRelationShip(c)
	for _, follow := range []struct{ fan, target weibo.UserID }{{lin, mei}, {lin, kai}, {mei, kai}} {
		if err := relations.Follow(ctx, follow.fan, follow.target); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(relations.CommonFollowing(ctx, lin, mei))
	// Output: [3] <nil>
}
