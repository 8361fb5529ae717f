package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

// An export reads every page of a user's lists. CommentsBy, Following and Fans
// are read in the same way.
func Example_export() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	f := feed.New(c)
	if _, err := f.Like(ctx, lin, hello); err != nil {
		log.Fatal(err)
	}

	type list func(context.Context, weibo.UserID, weibo.UserID, feed.Cursor, int) (feed.Page[feed.Entry], error)
	export := map[string][]string{}
	for name, read := range map[string]list{"messages": f.Personal, "likes": f.Liked} {
		for after := feed.Cursor(""); ; {
			page, err := read(ctx, lin, lin, after, 1000)
			if err != nil {
				log.Fatal(err)
			}
			for _, e := range page.Items {
				export[name] = append(export[name], e.Content)
			}
			after = page.Next
			if after == "" {
				break
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(export); err != nil {
		log.Fatal(err)
	}
	// Output: {"likes":["Hello"],"messages":["Hello"]}
}

func ExampleFeed_Erase() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	if _, err := f.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	if err := f.Erase(ctx, lin); err != nil {
		log.Fatal(err)
	}
	profiles, err := f.Profiles(ctx, mei, []weibo.UserID{lin})
	if err != nil {
		log.Fatal(err)
	}
	p := profiles[0] // the account stays
	fmt.Printf("%s (messages: %d, fans: %d)\n", p.Name, p.Messages, p.Fans)
	// Output: Lin (messages: 0, fans: 0)
}

// At startup, recover the writes that the previous process left partially applied.
func ExampleFeed_Repair() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	recoveredCount, err := feed.New(c).Repair(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(recoveredCount, "writes were recovered")
	// Output: 0 writes were recovered
}

// Run it after a failover that may have lost writes. Here nothing was lost.
func ExampleFeed_Rebuild() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	percent := 0
	fixed, err := feed.New(c).Rebuild(ctx, func(done, total int) { percent = 100 * done / max(total, 1) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d%% checked, %d fixed\n", percent, fixed)
	// Output: 100% checked, 0 fixed
}

// Rebuild returns a ConflictError only after Redis has lost writes.
func ExampleConflictError_Error() {
	var err error = &feed.ConflictError{UserIDs: []weibo.UserID{7, 9}}

	var conflict *feed.ConflictError
	if errors.As(err, &conflict) {
		fmt.Println(conflict.UserIDs) // give each a new name or email, with package account
	}
	fmt.Println(err)
	// Output:
	// [7 9]
	// accounts with the name or the email of another: 2, including [7 9]
}
