package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

var blockCounts = []int{20, 10_000}

// addBlocks makes mainUser block f.size users who are not among the first firstIndex.
func (f benchmarkFixture) addBlocks(firstIndex int) {
	measure.RunParallel(f.size, func(i int) { measure.Must(f.BlockUser(ctx, mainUser, fixture.GetUserID(firstIndex+i))) })
}

func formatTopics(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func BenchmarkBlocks(b *testing.B) {
	runAtSizes(b, "BlockUser", "blocks", blockCounts, func(f benchmarkFixture) {
		f.addBlocks(0)
		f.timeCallsWithSetup(func() { measure.Must(f.UnblockUser(ctx, mainUser, otherUser)) }, func(int) error { return getError(f.BlockUser(ctx, mainUser, otherUser)) })
	})
	runAtSizes(b, "UnblockUser", "blocks", blockCounts, func(f benchmarkFixture) {
		f.addBlocks(0)
		f.timeCallsWithSetup(func() { measure.Must(f.BlockUser(ctx, mainUser, otherUser)) }, func(int) error { return getError(f.UnblockUser(ctx, mainUser, otherUser)) })
	})
	runAtSizes(b, "ListBlockedUsers", "blocks", blockCounts, func(f benchmarkFixture) {
		f.addBlocks(0)
		f.timeCalls(func(int) error {
			page, err := f.ListBlockedUsers(ctx, mainUser, "", 20)
			return checkPageLength(min(20, f.size), page, err)
		})
	})
	runAtSizes(b, "ExcludeBlocked", "blocks", blockCounts, func(f benchmarkFixture) {
		id := f.AddComments(f.AddPost(otherUser), 100)
		f.addBlocks(100)
		f.timeCalls(func(int) error {
			page, err := f.ExcludeBlocked(mainUser).Comments(ctx, id, "", 20)
			return checkPageLength(20, page, err)
		})
	})
	runAtSizes(b, "Home", "blocks", []int{0, 10_000}, func(f benchmarkFixture) {
		f.followAuthors(20, 400)
		f.addBlocks(20)
		f.timeCalls(f.newHomeCall("", 20))
	})
	runAtSizes(b, "Home with quotes", "blocks", []int{0, 10_000}, func(f benchmarkFixture) {
		f.followAuthors(20, 400)
		for i := range 20 {
			if i%5 == 0 {
				measure.Must(f.Repost(ctx, fixture.GetUserID(i), fixture.Content, f.AddPost(fixture.GetUserID(20+i))))
			} else {
				f.AddPost(fixture.GetUserID(i))
			}
		}
		f.addBlocks(40)
		f.timeCalls(f.newHomeCall("", 20))
	})
}

func BenchmarkTopics(b *testing.B) {
	runAtSizes(b, "Post", "topics", []int{1, 32}, func(f benchmarkFixture) {
		topics := feed.WithTopics(formatTopics("topic", f.size)...)
		f.timeCalls(func(int) error { return getError(f.Post(ctx, mainUser, fixture.Content, topics)) })
	})
	runAtSizes(b, "EditMessage", "topics", []int{1, 32}, func(f benchmarkFixture) {
		id := f.AddPost(mainUser)
		f.timeCalls(func(i int) error {
			return getError(f.EditMessage(ctx, mainUser, id, fmt.Sprint("edit ", i), feed.WithTopics(formatTopics(fmt.Sprint(i%2, "-"), f.size)...)))
		})
	})
	runAtSizes(b, "ListTopic", "messages", []int{1000, 1_000_000}, func(f benchmarkFixture) {
		measure.RunParallel(f.size, func(i int) {
			measure.Must(f.Post(ctx, fixture.GetUserID(i%20), fixture.Content, feed.WithTopics("public")))
		})
		f.timeCalls(func(int) error {
			page, err := f.ListTopic(ctx, mainUser, "public", "", 20)
			return checkPageLength(min(20, f.size), page, err)
		})
	})
}

func BenchmarkMetadata(b *testing.B) {
	metadataSizes := []int{100, 16 << 10}
	runAtSizes(b, "Post", "bytes", metadataSizes, func(f benchmarkFixture) {
		metadata := feed.WithMetadata(f.makeText())
		f.timeCalls(func(int) error { return getError(f.Post(ctx, mainUser, fixture.Content, metadata)) })
	})
	runAtSizes(b, "GetComment", "bytes", metadataSizes, func(f benchmarkFixture) {
		comment := measure.Must(f.AddComment(ctx, mainUser, f.AddPost(otherUser), fixture.Content, feed.WithMetadata(f.makeText())))
		f.timeCalls(func(int) error { return getError(f.GetComment(ctx, comment.ID)) })
	})
}

// BenchmarkEqualTimes reads the first and the middle page of 100,000 imported messages, which have one
// timestamp if their interval is 0.
func BenchmarkEqualTimes(b *testing.B) {
	messageCount := fixture.ScaleSize(100_000, *scale)
	for _, authorCount := range []int{1, 200} {
		for _, interval := range []time.Duration{time.Second, 0} {
			b.Run(fmt.Sprintf("authors=%d/interval=%v", authorCount, interval), func(b *testing.B) {
				f := benchmarkFixture{Fixture: fixture.Start(redistest.Config{})}
				defer f.Stop()
				f.AddFollowing(mainUser, authorCount)
				measure.RunParallel(messageCount, func(i int) {
					measure.Must(f.Post(ctx, fixture.GetUserID(i%authorCount), fixture.Content, feed.At(time.Unix(1e9, 0).Add(time.Duration(i)*interval))))
				})
				var middle feed.Cursor
				for range 100 {
					middle = measure.Must(f.Home(ctx, mainUser, middle, messageCount/200)).Next
				}
				for _, after := range []feed.Cursor{"", middle} {
					b.Run(fmt.Sprint("first=", after == ""), func(b *testing.B) {
						f.b = b
						f.timeCalls(f.newHomeCall(after, 20))
					})
				}
			})
		}
	}
}
