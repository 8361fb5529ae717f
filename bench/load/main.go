// Load stores an edge list on a real server that it starts, through the public API.
// The 1,000 most followed users then post and broadcast, and every user's timelines
// are verified against the edge list.
//
//	go -C bench run ./load EDGE_LIST
//
// Each line starts with two integers: the follower and the user followed. Later
// columns, comments and a header line are ignored. The file may be gzipped.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/internal/redistest"
)

var ctx = context.Background()

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: load EDGE_LIST")
	}
	g, err := graph.LoadFile(os.Args[1], os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
	server, err := redistest.Start(redistest.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { measure.Check(server.Stop()) }()
	client := measure.Must(weibo.Open(ctx, server.URL()))

	runPhase("follows", len(g.Edges), func(i int) int {
		measure.Check(weibo.NewRelationShip(client).Follow(ctx, g.Edges[i].Fan, g.Edges[i].Target))
		return 1
	})
	targetsByFan, fansByTarget := graph.GroupEdges(g.Edges)
	postByAuthor := publishMessages(client, g.UserCount, fansByTarget)
	verifyTimelines(client, g.UserCount, targetsByFan, postByAuthor)
	fmt.Printf("All timelines match the edge list. Redis uses %s.\n", server.Nodes[0].Info("used_memory_human", "INFO"))
}

// runPhase makes callCount calls, each of which returns how many units of work it did, and prints their rate.
func runPhase(unit string, callCount int, call func(index int) int) {
	var completedCalls, completedUnits atomic.Int64
	start := time.Now()
	measure.RunParallel(callCount, func(i int) {
		completedUnits.Add(int64(call(i)))
		completedCount := completedCalls.Add(1)
		if completedCount%100_000 == 0 {
			log.Printf("  %s: %d%%", unit, 100*completedCount/int64(callCount))
		}
	})
	seconds := time.Since(start).Seconds()
	fmt.Printf("%d %s in %.2f s: %.0f per second\n", completedUnits.Load(), unit, seconds, float64(completedUnits.Load())/seconds)
}

// publishMessages returns each user's message, indexed by user ID, or 0 for a user who did not post.
func publishMessages(client *weibo.Client, userCount int, fansByTarget map[weibo.UserID][]weibo.UserID) []weibo.MessageID {
	authors := make([]weibo.UserID, userCount)
	for i := range authors {
		authors[i] = weibo.UserID(i + 1)
	}
	slices.SortStableFunc(authors, func(a, b weibo.UserID) int { return cmp.Compare(len(fansByTarget[b]), len(fansByTarget[a])) })
	authors = authors[:min(1000, len(authors))]

	postByAuthor := make([]weibo.MessageID, userCount+1)
	messages, timeline := weibo.NewMessage(client), weibo.NewTimeline(client)
	runPhase(fmt.Sprintf("deliveries of %d posts", len(authors)), len(authors), func(i int) int {
		author := authors[i]
		id := measure.Must(messages.Create(ctx, author, fmt.Sprint("Hello from user ", author), weibo.NoOrigin))
		postedAt := measure.Must(messages.GetByID(ctx, id)).Time
		measure.Check(timeline.PersonalPush(ctx, author, id, postedAt))
		measure.Check(timeline.CustomPush(ctx, author, id, postedAt))
		fans := measure.Must(weibo.NewRelationShip(client).GetAllFans(ctx, author))
		measure.Check(timeline.Broadcast(ctx, id, postedAt, fans...))
		postByAuthor[author] = id
		return len(fans)
	})
	return postByAuthor
}

func verifyTimelines(client *weibo.Client, userCount int, targetsByFan map[weibo.UserID][]weibo.UserID, postByAuthor []weibo.MessageID) {
	requirePostsBy := func(user weibo.UserID, actual []weibo.MessageID, authors ...weibo.UserID) {
		var expected []weibo.MessageID
		for _, author := range authors {
			if postByAuthor[author] != 0 {
				expected = append(expected, postByAuthor[author])
			}
		}
		slices.Sort(expected)
		slices.Reverse(expected)
		if !slices.Equal(actual, expected) {
			log.Panicf("timeline of user %d: expected messages %v, got %v", user, expected, actual)
		}
	}
	timeline := weibo.NewTimeline(client)
	runPhase("timeline reads", userCount, func(i int) int {
		user := weibo.UserID(i + 1)
		requirePostsBy(user, measure.Must(timeline.CustomPaging(ctx, user, 1, 10_000)), append(targetsByFan[user], user)...)
		requirePostsBy(user, measure.Must(timeline.PersonalPaging(ctx, user, 1, 10_000)), user)
		return 2
	})
}
