// Tour follows three users through the packages weibo, feed and account. It runs
// on an embedded miniredis, or with -redis URL on a real server or cluster, under
// a new prefix that it prints.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"

	"github.com/weibo/weibo"
)

func main() {
	log.SetFlags(0)
	url := flag.String("redis", "", "`URL` of a server or cluster (default: an embedded miniredis)")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: give a server as -redis URL", flag.Arg(0))
	}
	if *url == "" {
		server := must(miniredis.Run())
		defer server.Close()
		*url = "redis://" + server.Addr()
	}
	runTour(context.Background(), *url)
}

func runTour(ctx context.Context, url string) {
	prefix := "weibo-tour-" + rand.Text()[:8]
	client := must(weibo.Open(ctx, url, weibo.WithPrefix(prefix)))
	fmt.Printf("Every key starts with %s::\n", prefix)

	runSteps(ctx, client)
	exitOnError(client.Close())
}

func runSteps(ctx context.Context, c *weibo.Client) {
	ids := runWeiboSteps(ctx, c)
	runFeedSteps(ctx, c, ids)
	runAccountSteps(ctx, c, ids)
}

// exitOnError keeps the tour short. A service would handle the error.
func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	exitOnError(err)
	return value
}
