package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"regexp"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
)

func ExampleFeed_EditMessage() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	entry, err := f.EditMessage(ctx, lin, hello, "Hello, world")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entry.Content, entry.EditedAt.After(entry.Time))
	_, err = f.EditMessage(ctx, mei, hello, "Goodbye")
	fmt.Println(errors.Is(err, feed.ErrNotAuthor))
	// Output:
	// Hello, world true
	// true
}

func ExampleFeed_BlockUser() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	fmt.Println(f.BlockUser(ctx, lin, mei))
	_, err := f.Like(ctx, mei, hello)
	fmt.Println(errors.Is(err, feed.ErrBlocked))
	// Output:
	// true <nil>
	// true
}

func ExampleFeed_UnblockUser() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	if _, err := f.BlockUser(ctx, lin, mei); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.UnblockUser(ctx, lin, mei))
	fmt.Println(f.Like(ctx, mei, hello))
	// Output:
	// true <nil>
	// true <nil>
}

func ExampleWithMetadata() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	f := feed.New(c)
	if _, err := f.Post(ctx, lin, "Boil the water first.", feed.WithMetadata(`{"title":"Tea"}`)); err != nil {
		log.Fatal(err)
	}
	page, err := f.Personal(ctx, 0, lin, "", 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Items[0].Metadata)
	// Output: {"title":"Tea"}
}

func ExampleWithTopics() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin weibo.UserID = 1
	f := feed.New(c)
	if _, err := f.Post(ctx, lin, "Generics at last", feed.WithTopics("Go")); err != nil {
		log.Fatal(err)
	}
	page, err := f.ListTopic(ctx, 0, "ＧＯ", "", 20)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Items[0].Content)
	// Output: Generics at last
}

// Each hashtag is a topic, and so is the public timeline. The "#" keeps a user's "#public" apart from it.
// An edit keeps the old topics unless it passes new ones, so extract them again on every edit.
func Example_hashtags() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	hashtagPattern := regexp.MustCompile(`[#＃][\pL\pM\pN_]{1,60}`) // 60 code points fit in a topic's 256 bytes
	urlPattern := regexp.MustCompile(`https?://\S+`)
	post := func(author weibo.UserID, text string) {
		hashtags := hashtagPattern.FindAllString(urlPattern.ReplaceAllString(text, ""), 31) // a message has at most 32 topics
		if _, err := f.Post(ctx, author, text, feed.WithTopics(append(hashtags, "public")...)); err != nil {
			log.Fatal(err)
		}
	}
	post(lin, "Green #tea")
	post(mei, "Black ＃Tea or #coffee?")
	post(lin, "https://example.com/menu#tea")

	for _, topic := range []string{"#tea", "public"} {
		page, err := f.ListTopic(ctx, mei, topic, "", 20)
		if err != nil {
			log.Fatal(err)
		}
		for _, entry := range page.Items {
			fmt.Printf("%s: %s\n", topic, entry.Content)
		}
	}
	// Output:
	// #tea: Black ＃Tea or #coffee?
	// #tea: Green #tea
	// public: https://example.com/menu#tea
	// public: Black ＃Tea or #coffee?
	// public: Green #tea
}

// Each user's mentions are a topic. Store the Newer cursor of the page that they last saw: a refresh
// from it has the unread mentions. After a burst a refresh can repeat items, so this count is an upper bound.
// For an exact one, store a notification for each event, as in the example of package events.
// The pattern matches only names of letters, digits and "_": restrict names to those at sign-up.
func Example_mentions() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	formatTopic := func(user weibo.UserID) string { return fmt.Sprint("mentions:", user) }
	seen, err := f.ListTopic(ctx, mei, formatTopic(mei), "", 20)
	if err != nil {
		log.Fatal(err)
	}

	text := "Lunch, ＠Mei? And @nobody."
	var topics []string
	for _, match := range regexp.MustCompile(`[@＠]([\pL\pM\pN_]{1,64})`).FindAllStringSubmatch(text, 32) {
		user, err := account.New(c).ByName(ctx, match[1])
		if err == nil {
			topics = append(topics, formatTopic(user.ID))
		} else if !errors.Is(err, weibo.ErrNotFound) {
			log.Fatal(err)
		}
	}
	if _, err := f.Post(ctx, lin, text, feed.WithTopics(topics...)); err != nil {
		log.Fatal(err)
	}

	unread, err := f.ListTopic(ctx, mei, formatTopic(mei), seen.Newer, 99)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("unread:", len(unread.Items))
	// Output: unread: 1
}

// Store the file elsewhere, and describe it in the metadata. The content may then be blank.
func Example_image() {
	ctx := context.Background()
	c, _, closeAll := openDemoClient()
	defer closeAll()

	type attachment struct{ Path, AltText string }
	metadata, err := json.Marshal(attachment{Path: "/images/42.jpg", AltText: "A cat"})
	if err != nil {
		log.Fatal(err)
	}
	const lin weibo.UserID = 1
	f := feed.New(c)
	if _, err := f.Post(ctx, lin, "", feed.WithMetadata(string(metadata))); err != nil {
		log.Fatal(err)
	}

	page, err := f.Home(ctx, lin, "", 1)
	if err != nil {
		log.Fatal(err)
	}
	var image attachment
	if err := json.Unmarshal([]byte(page.Items[0].Metadata), &image); err != nil {
		log.Fatal(err)
	}
	fmt.Println(image.Path, image.AltText)
	// Output: /images/42.jpg A cat
}

// A reply is a comment on the same message, whose metadata has the ID of the comment that it answers.
func Example_reply() {
	ctx := context.Background()
	c, hello, closeAll := openDemoClient()
	defer closeAll()

	const lin, mei weibo.UserID = 1, 2
	f := feed.New(c)
	question, err := f.AddComment(ctx, mei, hello, "Are you new here?")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := f.AddComment(ctx, lin, hello, "Yes", feed.WithMetadata(fmt.Sprint(question.ID))); err != nil {
		log.Fatal(err)
	}

	page, err := f.Comments(ctx, hello, "", 1)
	if err != nil {
		log.Fatal(err)
	}
	reply := page.Items[0]
	var parentID weibo.CommentID
	if _, err := fmt.Sscan(reply.Metadata, &parentID); err != nil {
		log.Fatal(err)
	}
	parent, err := f.GetComment(ctx, parentID) // ErrNotFound if it has been deleted
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s answers %q with %q\n", reply.AuthorName, parent.Content, reply.Content)
	// Output: Lin answers "Are you new here?" with "Yes"
}
