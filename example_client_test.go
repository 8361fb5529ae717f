package weibo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo"
)

// A unit test needs no server. In a test function, miniredis.RunT(t) starts
// miniredis and closes it when the test ends.
func Example_unitTest() {
	// The code under test.
	register := func(ctx context.Context, c *weibo.Client, name, email string) (weibo.UserID, error) {
		const announcements weibo.UserID = 1000
		id, err := weibo.NewUser(c).Create(ctx, name, email, "correct horse")
		if err != nil {
			return 0, err
		}
		return id, weibo.NewRelationShip(c).Follow(ctx, id, announcements)
	}

	// The test. A low password cost keeps it quick.
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	c, err := weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithPasswordCost(8, 1))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	id, err := register(ctx, c, "Lin", "lin@example.com")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(weibo.NewRelationShip(c).GetAllFollowing(ctx, id))

	server.SetError("LOADING Redis is loading the dataset in memory")
	_, err = register(ctx, c, "Mei", "mei@example.com")
	fmt.Println("fails in an outage:", err != nil)
	// Output:
	// [1000] <nil>
	// fails in an outage: true
}

func ExampleOpen() {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	server.RequireUserAuth("app", "secret")

	c, err := weibo.Open(ctx, "redis://app:secret@"+server.Addr()+"/2")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if _, err := weibo.NewUniqueSet(c, "topics").Add(ctx, "golang"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.DB(2).Keys())
	// Output: [weibo::set::topics]
}

func ExampleNewClient() {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	pool := &redis.Pool{MaxIdle: 16, DialContext: func(ctx context.Context) (redis.Conn, error) {
		return redis.DialContext(ctx, "tcp", server.Addr(), redis.DialReadTimeout(5*time.Second))
	}}
	defer pool.Close()
	c, err := weibo.NewClient(pool)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(weibo.NewUniqueSet(c, "topics").Add(context.Background(), "golang"))
	// Output: true <nil>
}

func ExampleClient_Close() {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	c, err := weibo.Open(ctx, "redis://"+server.Addr())
	if err != nil {
		log.Fatal(err)
	}

	if err := c.Close(); err != nil {
		log.Fatal(err)
	}
	_, err = weibo.NewUniqueSet(c, "topics").Add(ctx, "golang")
	fmt.Println(errors.Is(err, weibo.ErrClosed))
	// Output: true
}

func ExampleInvalidError() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	_, err := weibo.NewUser(c).Create(ctx, "Lin", "Lin <lin@example.com>", "correct horse")
	var invalid *weibo.InvalidError
	if errors.As(err, &invalid) {
		fmt.Println("field:", invalid.Field)
		fmt.Println("reason:", invalid.Reason)
	}
	// Output:
	// field: email
	// reason: must be one bare address, such as lin@example.com
}

func ExampleInvalidError_Error() {
	err := &weibo.InvalidError{Field: "content", Reason: "must not be blank"}
	fmt.Println(err.Error())
	// Output: invalid content: must not be blank
}

func ExampleInvalidError_Unwrap() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	_, err := weibo.NewMessage(c).Create(ctx, 1, "  ", weibo.NoOrigin)
	fmt.Println(errors.Is(err, weibo.ErrInvalid))
	// Output: true
}
