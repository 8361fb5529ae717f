package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
)

func BenchmarkClient(b *testing.B) {
	runAtSizes(b, "OpenAndClose", "fans", listSizes, func(f benchmarkFixture) {
		f.AddFans(mainUser, f.size)
		f.timeCalls(func(int) error { return measure.Must(weibo.Open(ctx, f.Servers.URL())).Close() })
	})
}

func BenchmarkUniqueSet(b *testing.B) {
	runMethod := func(name string, call func(*weibo.UniqueSet, string) (bool, error)) {
		runAtSizes(b, name, "members", listSizes, func(f benchmarkFixture) {
			s := weibo.NewUniqueSet(f.Client, "s")
			measure.RunParallel(f.size, func(i int) { measure.Must(s.Add(ctx, fmt.Sprint("member", i))) })
			f.timeCalls(func(i int) error { return getError(call(s, fmt.Sprint("member", i%20))) })
		})
	}
	runMethod("Add", func(s *weibo.UniqueSet, member string) (bool, error) { return s.Add(ctx, member) })
	runMethod("IsInclude", func(s *weibo.UniqueSet, member string) (bool, error) { return s.IsInclude(ctx, member) })
}

// runAtPasswordCosts runs a benchmark at the minimum and at the default password cost, with one account.
func runAtPasswordCosts(b *testing.B, name string, call func(c *weibo.Client, id weibo.UserID, i int) error) {
	runAtSizes(b, name, "KiB", []int{8, 19 << 10}, func(f benchmarkFixture) {
		c := measure.Must(weibo.Open(ctx, f.Servers.URL(), weibo.WithPasswordCost(uint32(f.size), 2)))
		defer c.Close()
		id := measure.Must(weibo.NewUser(c).Create(ctx, "Lin", "lin@example.com", fixture.Password))
		f.timeCalls(func(i int) error { return call(c, id, i) })
	})
}

func BenchmarkUser(b *testing.B) {
	runAtPasswordCosts(b, "Create", func(c *weibo.Client, _ weibo.UserID, i int) error {
		return getError(weibo.NewUser(c).Create(ctx, fmt.Sprint("用户", i), fmt.Sprint(i, "@example.com"), fixture.Password))
	})
	runAtPasswordCosts(b, "TryLogin", func(c *weibo.Client, _ weibo.UserID, _ int) error {
		return getError(weibo.NewUser(c).TryLogin(ctx, "lin@example.com", fixture.Password))
	})
}

func BenchmarkRelationShip(b *testing.B) {
	runAtSizes(b, "Follow", "fans", listSizes, func(f benchmarkFixture) {
		f.AddFans(mainUser, f.size)
		f.timeCallsWithSetup(func() { measure.Must(f.Unfollow(ctx, otherUser, mainUser)) }, func(int) error { return weibo.NewRelationShip(f.Client).Follow(ctx, otherUser, mainUser) })
	})
	runAtSizes(b, "GetAllFans", "fans", listSizes, func(f benchmarkFixture) {
		f.AddFans(mainUser, f.size)
		f.timeCalls(func(int) error { return getError(weibo.NewRelationShip(f.Client).GetAllFans(ctx, mainUser)) })
	})
	runMethod := func(name string, call func(*weibo.RelationShip) error) {
		runAtSizes(b, name, "following", listSizes, func(f benchmarkFixture) {
			f.AddFollowing(mainUser, f.size)
			f.AddFollowing(otherUser, 10)
			f.timeCalls(func(int) error { return call(weibo.NewRelationShip(f.Client)) })
		})
	}
	runMethod("IsFollowing", func(s *weibo.RelationShip) error { return getError(s.IsFollowing(ctx, mainUser, fixture.GetUserID(0))) })
	runMethod("IsFollowingEachOther", func(s *weibo.RelationShip) error {
		return getError(s.IsFollowingEachOther(ctx, mainUser, fixture.GetUserID(0)))
	})
	runMethod("GetAllFollowing", func(s *weibo.RelationShip) error { return getError(s.GetAllFollowing(ctx, mainUser)) })
	runMethod("CommonFollowing/with ten", func(s *weibo.RelationShip) error { return getError(s.CommonFollowing(ctx, mainUser, otherUser)) })
	runMethod("CommonFollowing/with as many", func(s *weibo.RelationShip) error { return getError(s.CommonFollowing(ctx, mainUser, mainUser)) })
}

func BenchmarkMessage(b *testing.B) {
	runAtSizes(b, "Create", "bytes", contentSizes, func(f benchmarkFixture) {
		text := f.makeText()
		f.timeCalls(func(int) error {
			return getError(weibo.NewMessage(f.Client).Create(ctx, mainUser, text, weibo.NoOrigin))
		})
	})
	runAtSizes(b, "GetByID", "bytes", contentSizes, func(f benchmarkFixture) {
		id := measure.Must(weibo.NewMessage(f.Client).Create(ctx, mainUser, f.makeText(), weibo.NoOrigin))
		f.timeCalls(func(int) error { return getError(weibo.NewMessage(f.Client).GetByID(ctx, id)) })
	})
}

func BenchmarkTimeline(b *testing.B) {
	runMethod := func(name string, newCalls func(benchmarkFixture) (push, read func(i int) error)) {
		seedTimeline := func(f benchmarkFixture) (push, read func(i int) error) {
			push, read = newCalls(f)
			measure.RunParallel(f.size, func(i int) { measure.Check(push(i)) })
			return push, read
		}
		runAtSizes(b, name+"Push", "entries", listSizes, func(f benchmarkFixture) {
			push, _ := seedTimeline(f)
			f.timeCalls(func(i int) error { return push(i % f.size) }) // rescores an existing entry, so the size is constant
		})
		runAtSizes(b, name+"Paging", "count", pageSizes, func(f benchmarkFixture) {
			_, read := seedTimeline(f)
			f.timeCalls(read)
		})
	}
	runMethod("Custom", func(f benchmarkFixture) (push, read func(int) error) {
		t := weibo.NewTimeline(f.Client)
		return func(i int) error { return t.CustomPush(ctx, mainUser, weibo.MessageID(i+1), time.Now()) },
			func(int) error { return getError(t.CustomPaging(ctx, mainUser, 1, f.size)) }
	})
	runMethod("Personal", func(f benchmarkFixture) (push, read func(int) error) {
		t := weibo.NewTimeline(f.Client)
		return func(i int) error { return t.PersonalPush(ctx, mainUser, weibo.MessageID(i+1), time.Now()) },
			func(int) error { return getError(t.PersonalPaging(ctx, mainUser, 1, f.size)) }
	})
	runAtSizes(b, "Broadcast", "fans", listSizes, func(f benchmarkFixture) {
		id, fans := f.AddPost(mainUser), measure.Collect(f.size, fixture.GetUserID)
		f.timeCalls(func(int) error { return weibo.NewTimeline(f.Client).Broadcast(ctx, id, time.Now(), fans...) })
	})
}

func BenchmarkLikeMessage(b *testing.B) {
	runMethod := func(name string, prepare, call func(*weibo.LikeMessage) error) {
		runAtSizes(b, name, "likes", listSizes, func(f benchmarkFixture) {
			l := weibo.NewLikeMessage(f.Client, f.AddLikers(f.AddPost(mainUser), f.size))
			timedCall := func(int) error { return call(l) }
			if prepare == nil {
				f.timeCalls(timedCall)
			} else {
				f.timeCallsWithSetup(func() { measure.Check(prepare(l)) }, timedCall)
			}
		})
	}
	like := func(l *weibo.LikeMessage) error { return l.Like(ctx, otherUser) }
	undo := func(l *weibo.LikeMessage) error { return l.Undo(ctx, otherUser) }
	runMethod("Like", undo, like)
	runMethod("Undo", like, undo)
	runMethod("IsLiking", nil, func(l *weibo.LikeMessage) error { return getError(l.IsLiking(ctx, fixture.GetUserID(0))) })
	runMethod("Count", nil, func(l *weibo.LikeMessage) error { return getError(l.Count(ctx)) })
	runMethod("GetAllLikingUser", nil, func(l *weibo.LikeMessage) error { return getError(l.GetAllLikingUser(ctx)) })
}

func BenchmarkComment(b *testing.B) {
	runAtSizes(b, "Create", "bytes", contentSizes, func(f benchmarkFixture) {
		text := f.makeText()
		f.timeCalls(func(int) error { return getError(weibo.NewComment(f.Client).Create(ctx, mainUser, text)) })
	})
	runAtSizes(b, "GetByID", "bytes", contentSizes, func(f benchmarkFixture) {
		id := measure.Must(weibo.NewComment(f.Client).Create(ctx, mainUser, f.makeText()))
		f.timeCalls(func(int) error { return getError(weibo.NewComment(f.Client).GetByID(ctx, id)) })
	})
}

func BenchmarkCommentList(b *testing.B) {
	seedList := func(f benchmarkFixture) *weibo.CommentList {
		return weibo.NewCommentList(f.Client, f.AddComments(f.AddPost(mainUser), f.size))
	}
	runAtSizes(b, "Push", "comments", listSizes, func(f benchmarkFixture) {
		var id weibo.CommentID
		l := seedList(f)
		f.timeCallsWithSetup(func() { id = measure.Must(weibo.NewComment(f.Client).Create(ctx, otherUser, "hello")) }, func(int) error { return l.Push(ctx, id) })
	})
	runAtSizes(b, "Count", "comments", listSizes, func(f benchmarkFixture) {
		l := seedList(f)
		f.timeCalls(func(int) error { return getError(l.Count(ctx)) })
	})
	runAtSizes(b, "Paging", "count", pageSizes, func(f benchmarkFixture) {
		l := seedList(f)
		f.timeCalls(func(int) error { return getError(l.Paging(ctx, 1, f.size)) })
	})
}
