package main

import (
	"context"
	"fmt"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

// runFeedSteps continues with the same users and messages.
func runFeedSteps(ctx context.Context, c *weibo.Client, ids tourUsers) {
	f := feed.New(c)
	fmt.Println("\n== Package feed, on the same data")
	first := must(f.Home(ctx, ids.kai, "", 20))
	printPage("Kai's home feed", first)

	typo := must(f.Post(ctx, ids.lin, "Lnuch, anyone?", feed.WithMetadata(`{"image":"noodles.jpg"}`)))
	must(f.AddComment(ctx, ids.mei, typo.ID, "You mean lunch"))
	printPage("Kai refreshes, after Lin posts again", must(f.Home(ctx, ids.kai, first.Newer, 20)))

	exitOnError(f.DeleteMessage(ctx, ids.lin, typo.ID))
	must(f.Unfollow(ctx, ids.kai, ids.mei))
	printPage("Kai's home feed, after Lin deletes that and Kai unfollows 小梅", must(f.Home(ctx, ids.kai, "", 20)))

	fmt.Println("\nLin's fans")
	for _, p := range must(f.Fans(ctx, ids.lin, ids.lin, "", 20)).Items {
		fmt.Printf("  %s  [messages: %d, following: %d]\n", p.Name, p.Messages, p.Following)
	}
}

func printPage(title string, page feed.Page[feed.Entry]) {
	fmt.Printf("\n%s\n", title)
	for _, e := range page.Items {
		fmt.Printf("  %s: %s  [likes: %d, comments: %d, reposts: %d, liked: %t]\n", e.AuthorName, e.Content, e.Likes, e.Comments, e.Reposts, e.Liked)
		if e.Metadata != "" {
			fmt.Println("    metadata:", e.Metadata)
		}
		if e.Original != nil {
			fmt.Printf("    > %s: %s\n", e.Original.AuthorName, e.Original.Content)
		}
	}
}
