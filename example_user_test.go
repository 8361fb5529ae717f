package weibo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weibo/weibo"
)

func ExampleNewUser() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	users := weibo.NewUser(c) // all the accounts, not one of them
	_, err := users.TryLogin(ctx, "nobody@example.com", "correct horse")
	fmt.Println(errors.Is(err, weibo.ErrBadCredentials))
	// Output: true
}

func ExampleUser_Create() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	users := weibo.NewUser(c)
	if _, err := users.Create(ctx, "Lin", "lin@example.com", "correct horse"); err != nil {
		log.Fatal(err)
	}
	_, err := users.Create(ctx, " ＬＩＮ ", "other@example.com", "battery staple")
	fmt.Println("name taken:", errors.Is(err, weibo.ErrNameTaken))
	_, err = users.Create(ctx, "Other", "LIN@example.com", "battery staple")
	fmt.Println("email taken:", errors.Is(err, weibo.ErrEmailTaken))
	// Output:
	// name taken: true
	// email taken: true
}

func ExampleUser_TryLogin() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	users := weibo.NewUser(c)
	if _, err := users.Create(ctx, "Lin", "Lin@Example.com", "correct horse"); err != nil {
		log.Fatal(err)
	}
	lin, err := users.TryLogin(ctx, "lin@example.com", "correct horse")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lin.Name, lin.Email)
	_, err = users.TryLogin(ctx, "lin@example.com", "wrong")
	fmt.Println(errors.Is(err, weibo.ErrBadCredentials))
	// Output:
	// Lin Lin@Example.com
	// true
}
