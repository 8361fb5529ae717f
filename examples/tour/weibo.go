package main

import (
	"context"
	"fmt"

	"github.com/weibo/weibo"
)

type tourUsers struct{ lin, mei, kai weibo.UserID }

// runWeiboSteps uses only package weibo.
func runWeiboSteps(ctx context.Context, c *weibo.Client) tourUsers {
	users, relations := weibo.NewUser(c), weibo.NewRelationShip(c)
	messages, timeline := weibo.NewMessage(c), weibo.NewTimeline(c)

	fmt.Println("\n== Package weibo")
	lin := must(users.Create(ctx, "Lin", "Lin@Example.com", "correct horse"))
	mei := must(users.Create(ctx, "小梅", "mei@example.com", "battery staple"))
	kai := must(users.Create(ctx, "Kai", "kai@example.com", "open sesame"))
	names := map[weibo.UserID]string{lin: "Lin", mei: "小梅", kai: "Kai"}
	fmt.Println("Lin, 小梅 and Kai sign up.")
	fmt.Println(must(users.TryLogin(ctx, "lin@example.com", "correct horse")).Name, "logs in.")

	exitOnError(relations.Follow(ctx, mei, lin))
	exitOnError(relations.Follow(ctx, kai, lin))
	exitOnError(relations.Follow(ctx, kai, mei))
	fmt.Printf("小梅 follows Lin, and Kai follows both. Lin has %d fans.\n", len(must(relations.GetAllFans(ctx, lin))))

	publishMessage := func(author weibo.UserID, content string, origin weibo.MessageID) weibo.MessageID {
		id := must(messages.Create(ctx, author, content, origin))
		at := must(messages.GetByID(ctx, id)).Time
		exitOnError(timeline.PersonalPush(ctx, author, id, at))
		exitOnError(timeline.CustomPush(ctx, author, id, at))
		exitOnError(timeline.Broadcast(ctx, id, at, must(relations.GetAllFans(ctx, author))...))
		return id
	}
	hello := publishMessage(lin, "Hello, world", weibo.NoOrigin)
	publishMessage(mei, "今天天气真好", weibo.NoOrigin)
	exitOnError(weibo.NewLikeMessage(c, hello).Like(ctx, mei))
	exitOnError(weibo.NewLikeMessage(c, hello).Like(ctx, kai))
	exitOnError(weibo.NewCommentList(c, hello).Push(ctx, must(weibo.NewComment(c).Create(ctx, kai, "Welcome!"))))
	publishMessage(mei, "Everyone, meet Lin", hello)
	fmt.Println("Lin and 小梅 post. Lin's message is liked, commented on and reposted.")

	printTimeline := func(title string, ids []weibo.MessageID) {
		fmt.Printf("\n%s\n", title)
		for _, id := range ids {
			m := must(messages.GetByID(ctx, id))
			fmt.Printf("  %s: %s  [likes: %d]\n", names[m.Author], m.Content, must(weibo.NewLikeMessage(c, id).Count(ctx)))
			if m.Origin != weibo.NoOrigin {
				original := must(messages.GetByID(ctx, m.Origin))
				fmt.Printf("    > %s: %s\n", names[original.Author], original.Content)
			}
			for _, comment := range must(weibo.NewCommentList(c, id).Paging(ctx, 1, 10)) {
				reply := must(weibo.NewComment(c).GetByID(ctx, comment))
				fmt.Printf("    %s comments: %s\n", names[reply.Author], reply.Content)
			}
		}
	}
	printTimeline("Kai's custom timeline", must(timeline.CustomPaging(ctx, kai, 1, 10)))
	printTimeline("Lin's personal timeline", must(timeline.PersonalPaging(ctx, lin, 1, 10)))
	return tourUsers{lin, mei, kai}
}
