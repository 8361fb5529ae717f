package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func ExampleFeed_Post() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	message, err := f.Post(ctx, mei, "Good morning")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(message.Author, message.Content)
	_, err = f.Post(ctx, mei, "  ")
	fmt.Println(err)
	// Output:
	// 2 Good morning
	// feed: Post: invalid content: must not be blank
}

// Content is stored unchanged, so it can be JSON. To keep attachments apart from the text, use WithMetadata.
func ExampleFeed_Post_images() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	type body struct {
		Text   string   `json:"text"`
		Images []string `json:"images"`
	}
	const mei weibo.UserID = 2
	f := feed.New(c)
	content, err := json.Marshal(body{"Lunch", []string{"/img/noodles.jpg"}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := f.Post(ctx, mei, string(content)); err != nil {
		log.Fatal(err)
	}

	page, err := f.Home(ctx, mei, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	var shown body
	if err := json.Unmarshal([]byte(page.Items[0].Content), &shown); err != nil {
		log.Fatal(err)
	}
	fmt.Println(shown.Text, shown.Images)
	// Output: Lunch [/img/noodles.jpg]
}

// The client generates one ID for each submission, and reuses it in every retry.
func ExampleRequestID() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	f := feed.New(c)
	first, err := f.Post(ctx, mei, "Good morning", feed.RequestID("9f2c41"))
	if err != nil {
		log.Fatal(err)
	}
	retry, err := f.Post(ctx, mei, "Good morning", feed.RequestID("9f2c41"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(retry.ID == first.ID)
	// Output: true
}

func ExampleAt() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	f := feed.New(c)
	then := time.Date(2015, time.March, 1, 9, 0, 0, 0, time.UTC)
	if _, err := f.Post(ctx, lin, "From my old blog", feed.At(then)); err != nil {
		log.Fatal(err)
	}
	page, err := f.Home(ctx, lin, "", 20)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Items[0].Content)
	fmt.Println(page.Items[1].Content, page.Items[1].Time)
	// Output:
	// Hello
	// From my old blog 2015-03-01 09:00:00 +0000 UTC
}

// A moderator removes a message on its author's behalf. The caller must
// authorize the moderator.
func ExampleFeed_DeleteMessage_moderator() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	reported, err := weibo.NewMessage(c).GetByID(ctx, hello)
	if err != nil {
		log.Fatal(err)
	}
	if err := feed.New(c).DeleteMessage(ctx, reported.Author, reported.ID); err != nil {
		log.Fatal(err)
	}
	_, err = weibo.NewMessage(c).GetByID(ctx, hello)
	fmt.Println(errors.Is(err, weibo.ErrNotFound))
	// Output: true
}

func ExampleFeed_DeleteMessage() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	fmt.Println(errors.Is(f.DeleteMessage(ctx, mei, hello), feed.ErrNotAuthor))
	fmt.Println(f.DeleteMessage(ctx, lin, hello))
	fmt.Println(errors.Is(f.DeleteMessage(ctx, lin, hello), weibo.ErrNotFound))
	// Output:
	// true
	// <nil>
	// true
}
