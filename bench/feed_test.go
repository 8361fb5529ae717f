package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/feed"
)

// historySizes are for the calls whose work grows with the data.
var historySizes = []int{10, 10_000}

func (f benchmarkFixture) addReposts(origin weibo.MessageID) weibo.MessageID {
	measure.RunParallel(f.size, func(i int) { measure.Must(f.Repost(ctx, fixture.GetUserID(i), "", origin)) })
	return origin
}

func BenchmarkFeedWrites(b *testing.B) {
	runAtSizes(b, "Post", "fans", []int{10, 5000, 100_000}, func(f benchmarkFixture) {
		f.AddFans(mainUser, f.size)
		f.AddPost(mainUser)
		f.timeCalls(func(int) error { return getError(f.Post(ctx, mainUser, fixture.Content)) })
	})
	runAtSizes(b, "Post/with RequestID", "bytes", contentSizes, func(f benchmarkFixture) {
		text := f.makeText()
		f.timeCalls(func(i int) error { return getError(f.Post(ctx, mainUser, text, feed.RequestID(fmt.Sprint(i)))) })
	})
	runAtSizes(b, "DeleteMessage", "likes and comments", historySizes, func(f benchmarkFixture) {
		var id weibo.MessageID
		f.timeCallsWithSetup(func() { id = f.AddLikers(f.AddComments(f.AddPost(mainUser), f.size), f.size) }, func(int) error { return f.DeleteMessage(ctx, mainUser, id) })
	})

	// Each method of a pair undoes the other, so every timed call changes data of a constant size.
	runInversePair := func(name, inverseName, unit string, sizes []int, newCalls func(benchmarkFixture) (do, undo func() error)) {
		runAtSizes(b, name, unit, sizes, func(f benchmarkFixture) {
			do, undo := newCalls(f)
			measure.Check(do())
			f.timeCallsWithSetup(func() { measure.Check(undo()) }, func(int) error { return do() })
		})
		runAtSizes(b, inverseName, unit, sizes, func(f benchmarkFixture) {
			do, undo := newCalls(f)
			f.timeCallsWithSetup(func() { measure.Check(do()) }, func(int) error { return undo() })
		})
	}
	runInversePair("Follow", "Unfollow", "fans", listSizes, func(f benchmarkFixture) (do, undo func() error) {
		f.AddFans(mainUser, f.size)
		return func() error { return getError(f.Follow(ctx, otherUser, mainUser)) }, func() error { return getError(f.Unfollow(ctx, otherUser, mainUser)) }
	})
	runInversePair("Like", "Unlike", "likes", listSizes, func(f benchmarkFixture) (do, undo func() error) {
		id := f.AddLikers(f.AddPost(mainUser), f.size)
		return func() error { return getError(f.Like(ctx, otherUser, id)) }, func() error { return getError(f.Unlike(ctx, otherUser, id)) }
	})
	runInversePair("Repost", "Unrepost", "reposts", historySizes, func(f benchmarkFixture) (do, undo func() error) {
		id := f.addReposts(f.AddPost(mainUser))
		return func() error { return getError(f.Repost(ctx, otherUser, "", id)) }, func() error { return getError(f.Unrepost(ctx, otherUser, id)) }
	})
	runInversePair("AddComment", "DeleteComment", "comments", listSizes, func(f benchmarkFixture) (do, undo func() error) {
		var c weibo.CommentInfo
		id := f.AddComments(f.AddPost(mainUser), f.size)
		return func() (err error) { c, err = f.AddComment(ctx, otherUser, id, "hello"); return err },
			func() error { return f.DeleteComment(ctx, otherUser, id, c.ID) }
	})

	runAtSizes(b, "Erase", "fans", historySizes, func(f benchmarkFixture) {
		f.timeCallsWithSetup(func() { f.AddHistory(mainUser, f.size) }, func(int) error { return f.Erase(ctx, mainUser) })
	})
	runAtSizes(b, "Rebuild", "fans", historySizes, func(f benchmarkFixture) {
		f.AddHistory(mainUser, f.size)
		f.timeCalls(func(int) error { return getError(f.Rebuild(ctx, nil)) })
	})
	runAtSizes(b, "Repair", "writes", []int{0, 1000}, func(f benchmarkFixture) {
		journalArgs := []any{storedkeys.FollowJournal}
		for i := range f.size {
			journalArgs = append(journalArgs, 0, fmt.Sprintf("%d %d 0 0:dead", fixture.GetUserID(i), mainUser))
		}
		f.timeCallsWithSetup(func() {
			if f.size > 0 {
				measure.Must(f.Node.Do("ZADD", journalArgs...))
			}
		}, func(int) error {
			recoveredCount, err := f.Repair(ctx)
			if err == nil && recoveredCount != f.size {
				err = fmt.Errorf("expected %d recovered writes, got %d", f.size, recoveredCount)
			}
			return err
		})
	})
}

// followAuthors makes mainUser follow authorCount users, who have accounts and post postCount messages round-robin.
func (f benchmarkFixture) followAuthors(authorCount, postCount int) []weibo.MessageID {
	f.AddAccounts(authorCount)
	f.AddFollowing(mainUser, authorCount)
	return f.AddPosts(authorCount, postCount)
}

// checkPageLength returns an error unless a page has count items.
func checkPageLength[T any](count int, page feed.Page[T], err error) error {
	if err == nil && len(page.Items) != count {
		err = fmt.Errorf("expected %d items in the page, got %d", count, len(page.Items))
	}
	return err
}

func (f benchmarkFixture) newHomeCall(after feed.Cursor, count int) func(int) error {
	return func(int) error {
		page, err := f.Home(ctx, mainUser, after, count)
		return checkPageLength(count, page, err)
	}
}

func BenchmarkHome(b *testing.B) {
	followingSizes := []int{20, 5000}
	runAtSizes(b, "warm", "count", pageSizes, func(f benchmarkFixture) {
		f.followAuthors(20, 10_000)
		f.timeCalls(f.newHomeCall("", f.size))
	})
	runAtSizes(b, "warm", "following", followingSizes, func(f benchmarkFixture) {
		f.followAuthors(f.size, 4*f.size)
		f.timeCalls(f.newHomeCall("", 20))
	})
	runAtSizes(b, "no inbox", "following", followingSizes, func(f benchmarkFixture) {
		f.followAuthors(f.size, 4*f.size)
		f.timeCallsWithSetup(func() { measure.Must(f.Node.Do("DEL", storedkeys.Format(storedkeys.Inbox, mainUser))) }, f.newHomeCall("", 20))
	})
	runAtSizes(b, "uncached messages", "count", []int{20, 1000}, func(f benchmarkFixture) {
		f.ExpireMessageCaches(f.followAuthors(20, f.size))
		f.timeCalls(f.newHomeCall("", f.size))
	})
	runAtSizes(b, "following 200", "depth", []int{100, 5000}, func(f benchmarkFixture) {
		f.followAuthors(200, 10_000)
		f.timeCalls(f.newHomeCall(measure.Must(f.Home(ctx, mainUser, "", f.size)).Next, 20))
	})
	runAtSizes(b, "pull-mode authors", "following", []int{20, 500}, func(f benchmarkFixture) {
		f.AddPullModeFans(f.size)
		f.followAuthors(f.size, 10*f.size)
		f.timeCalls(f.newHomeCall("", 20))
	})
	runAtSizes(b, "reposts", "count", []int{20, 1000}, func(f benchmarkFixture) {
		measure.RunParallel(f.size, func(i int) { measure.Must(f.Repost(ctx, mainUser, "look", f.AddPost(fixture.GetUserID(i)))) })
		f.timeCalls(f.newHomeCall("", f.size))
	})
	runAtSizes(b, "unfollowed", "broadcasts", historySizes, func(f benchmarkFixture) {
		f.followAuthors(20, 20)
		measure.RunParallel(f.size, func(int) {
			measure.Check(weibo.NewTimeline(f.Client).Broadcast(ctx, f.AddPost(otherUser), time.Now(), mainUser))
		})
		f.timeCalls(f.newHomeCall("", 20))
	})
	runAtSizes(b, "Without", "hidden posts", historySizes, func(f benchmarkFixture) {
		f.followAuthors(20, 20)
		measure.Must(f.Follow(ctx, mainUser, otherUser))
		measure.RunParallel(f.size, func(int) { f.AddPost(otherUser) })
		f.Feed = f.Without(otherUser)
		f.timeCalls(f.newHomeCall("", 20))
	})
}

// runPageBenchmark times one page that holds an entire list, which seedList stores.
func runPageBenchmark[T any](b *testing.B, name string, seedList func(benchmarkFixture) weibo.MessageID, readPage func(benchmarkFixture, weibo.MessageID) (feed.Page[T], error)) {
	runAtSizes(b, name, "count", pageSizes, func(f benchmarkFixture) {
		f.AddAccounts(f.size)
		id := seedList(f)
		f.timeCalls(func(int) error {
			page, err := readPage(f, id)
			return checkPageLength(f.size, page, err)
		})
	})
}

func BenchmarkFeedReads(b *testing.B) {
	type (
		id       = weibo.MessageID
		entries  = feed.Page[feed.Entry]
		profiles = feed.Page[feed.Profile]
		comments = feed.Page[feed.Comment]
	)
	runPageBenchmark(b, "Personal", func(f benchmarkFixture) id { return f.AddPosts(1, f.size)[0] },
		func(f benchmarkFixture, _ id) (entries, error) {
			return f.Personal(ctx, mainUser, fixture.GetUserID(0), "", f.size)
		})
	runPageBenchmark(b, "Reposts", func(f benchmarkFixture) id { return f.addReposts(f.AddPost(mainUser)) },
		func(f benchmarkFixture, m id) (entries, error) { return f.Reposts(ctx, mainUser, m, "", f.size) })
	runPageBenchmark(b, "Liked", func(f benchmarkFixture) id { f.AddLiked(otherUser, f.size); return 0 },
		func(f benchmarkFixture, _ id) (entries, error) { return f.Liked(ctx, mainUser, otherUser, "", f.size) })
	runPageBenchmark(b, "Fans", func(f benchmarkFixture) id { f.AddFans(otherUser, f.size); return 0 },
		func(f benchmarkFixture, _ id) (profiles, error) { return f.Fans(ctx, mainUser, otherUser, "", f.size) })
	runPageBenchmark(b, "Following", func(f benchmarkFixture) id { f.AddFollowing(otherUser, f.size); return 0 },
		func(f benchmarkFixture, _ id) (profiles, error) {
			return f.Following(ctx, mainUser, otherUser, "", f.size)
		})
	runPageBenchmark(b, "Likers", func(f benchmarkFixture) id { return f.AddLikers(f.AddPost(otherUser), f.size) },
		func(f benchmarkFixture, m id) (profiles, error) { return f.Likers(ctx, mainUser, m, "", f.size) })
	runPageBenchmark(b, "Comments", func(f benchmarkFixture) id { return f.AddComments(f.AddPost(otherUser), f.size) },
		func(f benchmarkFixture, m id) (comments, error) { return f.Comments(ctx, m, "", f.size) })
	runPageBenchmark(b, "CommentsBy", func(f benchmarkFixture) id {
		m := f.AddPost(mainUser)
		measure.RunParallel(f.size, func(int) { measure.Must(f.AddComment(ctx, otherUser, m, "hello")) })
		return m
	}, func(f benchmarkFixture, _ id) (comments, error) { return f.CommentsBy(ctx, otherUser, "", f.size) })

	runAtSizes(b, "Entries", "ids", pageSizes, func(f benchmarkFixture) {
		ids := f.followAuthors(20, f.size)
		f.timeCalls(func(int) error { return getError(f.Entries(ctx, mainUser, ids)) })
	})
	runAtSizes(b, "Profiles", "users", pageSizes, func(f benchmarkFixture) {
		f.followAuthors(f.size, f.size)
		users := measure.Collect(f.size, fixture.GetUserID)
		f.timeCalls(func(int) error { return getError(f.Profiles(ctx, mainUser, users)) })
	})
	runAtSizes(b, "CountNewer", "new", pageSizes, func(f benchmarkFixture) {
		newer := measure.Must(f.Home(ctx, mainUser, "", 20)).Newer
		f.followAuthors(20, f.size)
		f.timeCalls(func(int) error { return getError(f.CountNewer(ctx, mainUser, newer, f.size)) })
	})
	runAtSizes(b, "Without", "users", pageSizes, func(f benchmarkFixture) {
		users := measure.Collect(f.size, fixture.GetUserID)
		f.timeCalls(func(int) error { f.Without(users...); return nil })
	})
}
