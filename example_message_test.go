package weibo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weibo/weibo"
)

func ExampleNewMessage() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	messages := weibo.NewMessage(c) // all the messages, not one of them
	_, err := messages.GetByID(ctx, 99)
	fmt.Println(errors.Is(err, weibo.ErrNotFound))
	// Output: true
}

// A repost is a message with an origin.
func ExampleMessage_Create() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	messages := weibo.NewMessage(c)
	hello, err := messages.Create(ctx, lin, "Hello", weibo.NoOrigin)
	if err != nil {
		log.Fatal(err)
	}
	id, err := messages.Create(ctx, mei, "Meet Lin", hello)
	if err != nil {
		log.Fatal(err)
	}
	repost, err := messages.GetByID(ctx, id)
	fmt.Println(repost.Content, repost.Origin == hello, err)
	// Output: Meet Lin true <nil>
}

func ExampleMessage_GetByID() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	messages := weibo.NewMessage(c)
	id, err := messages.Create(ctx, lin, "Hello", weibo.NoOrigin)
	if err != nil {
		log.Fatal(err)
	}
	message, err := messages.GetByID(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(message.Author, message.Content, message.Time.Location())
	// Output: 1 Hello UTC
}
