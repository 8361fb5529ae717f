package weibo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/weibo/weibo"
)

// This is a whole program. The other examples use its connect.
func Example() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	lin, err := weibo.NewUser(c).Create(ctx, "Lin", "lin@example.com", "correct horse")
	if err != nil {
		log.Fatal(err)
	}
	messages := weibo.NewMessage(c)
	id, err := messages.Create(ctx, lin, "Hello", weibo.NoOrigin)
	if err != nil {
		log.Fatal(err)
	}
	message, err := messages.GetByID(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(message.Content, message.Author == lin)
	// Output: Hello true
}

// openDemoClient returns a client of a new miniredis, and a function that closes both. A service
// opens its own Redis, and leaves the password cost at its default.
func openDemoClient() (c *weibo.Client, closeAll func()) {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	c, err = weibo.Open(context.Background(), "redis://"+server.Addr(), weibo.WithPasswordCost(8, 1))
	if err != nil {
		log.Fatal(err)
	}
	return c, func() {
		defer server.Close()
		if err := c.Close(); err != nil {
			log.Fatal(err)
		}
	}
}
