package account_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
)

func ExampleNew() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	accounts := account.New(c) // those that weibo.User.Create has made, too
	user, err := accounts.ByID(ctx, lin)
	fmt.Println(user.Name, err)
	// Output: Lin <nil>
}

func ExampleAccounts_ByID() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	accounts := account.New(c)
	user, err := accounts.ByID(ctx, lin)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(user.Name, user.Email)
	_, err = accounts.ByID(ctx, 99)
	fmt.Println(errors.Is(err, weibo.ErrNotFound))
	// Output:
	// Lin lin@example.com
	// true
}

func ExampleAccounts_ByName() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	user, err := account.New(c).ByName(ctx, " ＬＩＮ ")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(user.Name, user.ID == lin)
	// Output: Lin true
}

func ExampleAccounts_ByEmail() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	user, err := account.New(c).ByEmail(ctx, "LIN@Example.com")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(user.Name, user.Email)
	// Output: Lin lin@example.com
}
