package main

import (
	"context"
	"fmt"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
)

// runAccountSteps changes one of those users, and deletes another.
func runAccountSteps(ctx context.Context, c *weibo.Client, ids tourUsers) {
	accounts, f := account.New(c), feed.New(c)

	fmt.Println("\n== Package account")
	exitOnError(accounts.SetName(ctx, ids.lin, "Lin Wei"))
	printPage("Kai's home feed, after Lin changes name", must(f.Home(ctx, ids.kai, "", 20)))

	exitOnError(accounts.Delete(ctx, ids.mei))
	printPage("Kai's home feed, after 小梅's account is deleted, with its like and its repost", must(f.Home(ctx, ids.kai, "", 20)))
	_, err := accounts.ByName(ctx, "小梅")
	fmt.Println("\nLooking up 小梅 gives:", err)
}
