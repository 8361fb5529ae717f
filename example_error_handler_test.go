package weibo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func ExampleWithErrorHandler() {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	// The post of message 7 was interrupted, and its hash has since been corrupted.
	server.HSet("weibo::message::{7}", "author", "1", "time", "?", "origin", "0")
	if _, err := server.ZAdd("weibo::journal::message", 0, "1 7 1 0:"); err != nil {
		log.Fatal(err)
	}

	recoveryErrs := make(chan error, 1) // a real handler writes to the service's log
	c, err := weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithErrorHandler(func(_ context.Context, err error) { recoveryErrs <- err }))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	_, err = feed.New(c).Post(ctx, 2, "Hello") // triggers that recovery, but does not fail with it
	fmt.Println(err)
	fmt.Println(<-recoveryErrs)
	// Output:
	// <nil>
	// weibo: recover an interrupted write in the message journal: message 7 is corrupt: stored value "?" is not a non-negative integer
}
