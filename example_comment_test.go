package weibo_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weibo/weibo"
)

func ExampleNewComment() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	comments := weibo.NewComment(c) // all the comments, not one of them
	_, err := comments.GetByID(ctx, 99)
	fmt.Println(errors.Is(err, weibo.ErrNotFound))
	// Output: true
}

// To comment on a message, create the comment and push it to the message's list.
func ExampleComment_Create() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	hello, err := weibo.NewMessage(c).Create(ctx, lin, "Hello", weibo.NoOrigin)
	if err != nil {
		log.Fatal(err)
	}
	id, err := weibo.NewComment(c).Create(ctx, mei, "Welcome")
	if err != nil {
		log.Fatal(err)
	}
	list := weibo.NewCommentList(c, hello)
	if err := list.Push(ctx, id); err != nil {
		log.Fatal(err)
	}
	fmt.Println(list.Count(ctx))
	// Output: 1 <nil>
}

func ExampleComment_GetByID() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const mei weibo.UserID = 2
	comments := weibo.NewComment(c)
	id, err := comments.Create(ctx, mei, "Welcome")
	if err != nil {
		log.Fatal(err)
	}
	comment, err := comments.GetByID(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comment.Author, comment.Content)
	// Output: 2 Welcome
}

// A list holds only IDs, so the examples of its methods use arbitrary IDs.
func ExampleNewCommentList() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	hello, err := weibo.NewMessage(c).Create(ctx, lin, "Hello", weibo.NoOrigin)
	if err != nil {
		log.Fatal(err)
	}
	list := weibo.NewCommentList(c, hello)
	fmt.Println(list.Count(ctx))
	// Output: 0 <nil>
}

func ExampleCommentList_Push() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	list := weibo.NewCommentList(c, 101)
	if err := list.Push(ctx, 201); err != nil {
		log.Fatal(err)
	}
	if err := list.Push(ctx, 202); err != nil {
		log.Fatal(err)
	}
	fmt.Println(list.Paging(ctx, 1, 20))
	// Output: [202 201] <nil>
}

func ExampleCommentList_Count() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	list := weibo.NewCommentList(c, 101)
	for _, comment := range []weibo.CommentID{201, 202, 203} {
		if err := list.Push(ctx, comment); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(list.Count(ctx))
	// Output: 3 <nil>
}

func ExampleCommentList_Paging() {
	ctx := context.Background()
	c, closeAll := openDemoClient()
	defer closeAll()

	list := weibo.NewCommentList(c, 101)
	for _, comment := range []weibo.CommentID{201, 202, 203} {
		if err := list.Push(ctx, comment); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(list.Paging(ctx, 1, 2))
	fmt.Println(list.Paging(ctx, 2, 2))
	// Output:
	// [203 202] <nil>
	// [201] <nil>
}
