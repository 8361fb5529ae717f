package account_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
)

func ExampleAccounts_SetName() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	accounts := account.New(c)
	mei, err := weibo.NewUser(c).Create(ctx, "Mei", "mei@example.com", "battery staple")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(errors.Is(accounts.SetName(ctx, mei, "lin"), weibo.ErrNameTaken))
	fmt.Println(accounts.SetName(ctx, lin, "Lin Wei"))
	fmt.Println(accounts.SetName(ctx, mei, "lin")) // it is free now
	// Output:
	// true
	// <nil>
	// <nil>
}

func ExampleAccounts_SetEmail() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	if err := account.New(c).SetEmail(ctx, lin, "lin@example.org"); err != nil {
		log.Fatal(err)
	}
	user, err := weibo.NewUser(c).TryLogin(ctx, "lin@example.org", "correct horse")
	fmt.Println(user.Name, err)
	_, err = weibo.NewUser(c).TryLogin(ctx, "lin@example.com", "correct horse")
	fmt.Println(errors.Is(err, weibo.ErrBadCredentials))
	// Output:
	// Lin <nil>
	// true
}

func ExampleAccounts_SetPassword() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	if err := account.New(c).SetPassword(ctx, lin, "battery staple"); err != nil {
		log.Fatal(err)
	}
	user, err := weibo.NewUser(c).TryLogin(ctx, "lin@example.com", "battery staple")
	fmt.Println(user.Name, err)
	// Output: Lin <nil>
}

// To ask for the old password, log in with it first.
func ExampleAccounts_SetPassword_change() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	change := func(email, oldPassword, newPassword string) error {
		user, err := weibo.NewUser(c).TryLogin(ctx, email, oldPassword)
		if err != nil {
			return err
		}
		return account.New(c).SetPassword(ctx, user.ID, newPassword)
	}
	fmt.Println(change("lin@example.com", "a guess", "battery staple"))
	fmt.Println(change("lin@example.com", "correct horse", "battery staple"))
	// Output:
	// weibo: User.TryLogin: wrong email or password
	// <nil>
}

// The tokens and the mail are the caller's. A service lets a token expire, and
// answers the same whether or not the email has an account.
func ExampleAccounts_SetPassword_reset() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	accounts, tokens := account.New(c), map[string]weibo.UserID{}

	// Lin asks for a link. It goes to the account's address, never to what was typed.
	user, err := accounts.ByEmail(ctx, "LIN@example.com")
	if err != nil {
		log.Fatal(err)
	}
	token := rand.Text() // from crypto/rand
	tokens[token] = user.ID
	fmt.Println("mail the link to", user.Email)

	// Lin opens the link, which works once.
	if id, ok := tokens[token]; ok {
		delete(tokens, token)
		fmt.Println(accounts.SetPassword(ctx, id, "battery staple"))
	}
	// Output:
	// mail the link to lin@example.com
	// <nil>
}

func ExampleAccounts_Import() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	mei := weibo.UserInfo{ID: 42, Name: "Mei", Email: "mei@example.com"}
	const hash = "$2a$04$E3IXtnxO5xQr57t2AsHJBuf.Nl2AJ081F/CKI4zblGFFnd4tJWFjS" // of "battery staple"
	if err := account.New(c).Import(ctx, mei, hash); err != nil {
		log.Fatal(err)
	}
	fmt.Println(weibo.NewUser(c).TryLogin(ctx, "mei@example.com", "battery staple"))
	// Output: {42 Mei mei@example.com} <nil>
}

func ExampleAccounts_Delete() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	accounts := account.New(c)
	if err := accounts.Delete(ctx, lin); err != nil {
		log.Fatal(err)
	}
	_, err := accounts.ByID(ctx, lin)
	fmt.Println(errors.Is(err, weibo.ErrNotFound))
	_, err = weibo.NewUser(c).Create(ctx, "Lin", "lin@example.com", "open sesame") // both are free
	fmt.Println(err)
	// Output:
	// true
	// <nil>
}
