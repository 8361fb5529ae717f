package account_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
)

func ExampleAccounts_UpdateAccount() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	name, metadata := "Lin Wei", `{"bio":"Tea drinker"}`
	user, err := account.New(c).UpdateAccount(ctx, lin, account.Update{Name: &name, Metadata: &metadata})
	if err != nil {
		log.Fatal(err)
	}
	profiles, err := feed.New(c).Profiles(ctx, 0, []weibo.UserID{lin})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(user.Name, user.Email, profiles[0].Metadata)
	// Output: Lin Wei lin@example.com {"bio":"Tea drinker"}
}

func ExampleAccounts_ScanAccounts() {
	c, _, closeAll := openDemoClient()
	defer closeAll()

	for user, err := range account.New(c).ScanAccounts(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(user.Name, user.Email)
	}
	// Output: Lin lin@example.com
}
