package weibo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
)

func ExampleNewUniqueSet() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	topics, cities := weibo.NewUniqueSet(c, "topics"), weibo.NewUniqueSet(c, "cities")
	if _, err := topics.Add(ctx, "golang"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(cities.IsInclude(ctx, "golang"))
	// Output: false <nil>
}

func ExampleUniqueSet_Add() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	topics := weibo.NewUniqueSet(c, "topics")
	fmt.Println(topics.Add(ctx, "golang"))
	fmt.Println(topics.Add(ctx, "golang"))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleUniqueSet_IsInclude() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	topics := weibo.NewUniqueSet(c, "topics")
	if _, err := topics.Add(ctx, "golang"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(topics.IsInclude(ctx, "golang"))
	fmt.Println(topics.IsInclude(ctx, "Golang"))
	// Output:
	// true <nil>
	// false <nil>
}
