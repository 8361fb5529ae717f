package account_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
)

// This is a whole program. The other examples use its openDemoClient.
func Example() {
	ctx := context.Background()
	c, lin, closeAll := openDemoClient()
	defer closeAll()

	accounts := account.New(c)
	if err := accounts.SetName(ctx, lin, "Lin Wei"); err != nil {
		log.Fatal(err)
	}
	user, err := accounts.ByID(ctx, lin)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(user.Name, user.Email)
	// Output: Lin Wei lin@example.com
}

// openDemoClient returns a client of a new miniredis on which Lin has signed up, and a function that
// closes both. A service leaves the password cost at its default.
func openDemoClient() (c *weibo.Client, lin weibo.UserID, closeAll func()) {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	c, err = weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithPasswordCost(8, 1))
	if err != nil {
		log.Fatal(err)
	}
	lin, err = weibo.NewUser(c).Create(ctx, "Lin", "lin@example.com", "correct horse")
	if err != nil {
		log.Fatal(err)
	}
	return c, lin, func() {
		defer server.Close()
		if err := c.Close(); err != nil {
			log.Fatal(err)
		}
	}
}
