package weibo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weibo/weibo"
)

// Publishing is storing a message, pushing it to its author's two timelines,
// and broadcasting it to the fans, all with the message's own time.
func Example_publish() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	relations, messages, timeline := weibo.NewRelationShip(c), weibo.NewMessage(c), weibo.NewTimeline(c)
	publish := func(author weibo.UserID, content string) error {
		id, err := messages.Create(ctx, author, content, weibo.NoOrigin)
		if err != nil {
			return err
		}
		message, err := messages.GetByID(ctx, id)
		if err != nil {
			return err
		}
		if err := timeline.PersonalPush(ctx, author, id, message.Time); err != nil {
			return err
		}
		if err := timeline.CustomPush(ctx, author, id, message.Time); err != nil {
			return err
		}
		// Read the fans last, so that package feed misses no one who follows meanwhile.
		fans, err := relations.GetAllFans(ctx, author)
		if err != nil {
			return err
		}
		return timeline.Broadcast(ctx, id, message.Time, fans...)
	}

	const lin, mei weibo.UserID = 1, 2
	if err := relations.Follow(ctx, mei, lin); err != nil {
		log.Fatal(err)
	}
	if err := publish(lin, "Hello from Lin"); err != nil {
		log.Fatal(err)
	}
	if err := publish(mei, "Hello from Mei"); err != nil {
		log.Fatal(err)
	}
	ids, err := timeline.CustomPaging(ctx, mei, 1, 20)
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range ids {
		message, err := messages.GetByID(ctx, id)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(message.Content)
	}
	// Output:
	// Hello from Mei
	// Hello from Lin
}
