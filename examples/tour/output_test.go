package main

import (
	"context"

	"github.com/alicebob/miniredis/v2"

	"github.com/weibo/weibo"
)

func Example() {
	ctx, server := context.Background(), must(miniredis.Run())
	defer server.Close()
	c := must(weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithPasswordCost(8, 1)))
	defer c.Close()

	runSteps(ctx, c)
	// Output:
	// == Package weibo
	// Lin, 小梅 and Kai sign up.
	// Lin logs in.
	// 小梅 follows Lin, and Kai follows both. Lin has 2 fans.
	// Lin and 小梅 post. Lin's message is liked, commented on and reposted.
	//
	// Kai's custom timeline
	//   小梅: Everyone, meet Lin  [likes: 0]
	//     > Lin: Hello, world
	//   小梅: 今天天气真好  [likes: 0]
	//   Lin: Hello, world  [likes: 2]
	//     Kai comments: Welcome!
	//
	// Lin's personal timeline
	//   Lin: Hello, world  [likes: 2]
	//     Kai comments: Welcome!
	//
	// == Package feed, on the same data
	//
	// Kai's home feed
	//   小梅: Everyone, meet Lin  [likes: 0, comments: 0, reposts: 0, liked: false]
	//     > Lin: Hello, world
	//   小梅: 今天天气真好  [likes: 0, comments: 0, reposts: 0, liked: false]
	//   Lin: Hello, world  [likes: 2, comments: 1, reposts: 1, liked: true]
	//
	// Kai refreshes, after Lin posts again
	//   Lin: Lnuch, anyone?  [likes: 0, comments: 1, reposts: 0, liked: false]
	//     metadata: {"image":"noodles.jpg"}
	//
	// Kai's home feed, after Lin deletes that and Kai unfollows 小梅
	//   Lin: Hello, world  [likes: 2, comments: 1, reposts: 1, liked: true]
	//
	// Lin's fans
	//   Kai  [messages: 0, following: 1]
	//   小梅  [messages: 2, following: 1]
	//
	// == Package account
	//
	// Kai's home feed, after Lin changes name
	//   Lin Wei: Hello, world  [likes: 2, comments: 1, reposts: 1, liked: true]
	//
	// Kai's home feed, after 小梅's account is deleted, with its like and its repost
	//   Lin Wei: Hello, world  [likes: 1, comments: 1, reposts: 0, liked: true]
	//
	// Looking up 小梅 gives: account: ByName: not found
}
