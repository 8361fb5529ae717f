package weibo_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func assertInvalid(t *testing.T, field string, errs ...error) {
	t.Helper()
	for i, err := range errs {
		var invalid *weibo.InvalidError
		if assert.ErrorAs(t, err, &invalid, "%s, case %d", field, i) {
			assert.ErrorIs(t, err, weibo.ErrInvalid)
			assert.Equal(t, field, invalid.Field, "case %d", i)
			assert.Less(t, len(err.Error()), 200)
		}
	}
}

func TestAPI_InvalidInputSendsNoCommand(t *testing.T) {
	t.Parallel()
	interceptor := redistest.StartMiniredis(t).NewInterceptor()
	hasSentCommand := interceptor.RunAfterCommand(1, redistest.InjectCrash)
	c := interceptor.Client
	users, relations, messages := weibo.NewUser(c), weibo.NewRelationShip(c), weibo.NewMessage(c)
	timeline, comments := weibo.NewTimeline(c), weibo.NewComment(c)
	likes, list := weibo.NewLikeMessage(c, 1), weibo.NewCommentList(c, 1)

	for _, content := range []string{"", " \t\r\n", "\u3000", "\u200b", "a\xff", strings.Repeat("x", 64<<10+1)} {
		assertInvalid(t, "content", newResult(messages.Create(ctx, 1, content, weibo.NoOrigin)).Err, newResult(comments.Create(ctx, 1, content)).Err)
	}
	assertInvalid(t, "content", newResult(messages.Create(ctx, 1, "\xff", 1)).Err)
	for _, name := range []string{"", "  ", "\u200b\u200d", "\u3164", "\u0301", "a\nb", "a\x00", "a\u2028b", "a\xff",
		strings.Repeat("梅", 65), strings.Repeat("x", 1<<20)} {
		assertInvalid(t, "name", newResult(users.Create(ctx, name, "lin@example.com", "pw")).Err)
	}
	for _, email := range []string{"", "lin", "lin@", "@example.com", "a@b@example.com", "Lin <lin@example.com>", "<lin@example.com>",
		"lin@example.com (Lin)", "a@example.com, b@example.com", "lin @example.com", "lin@example.com\r\nBcc: x", "\xff@example.com",
		strings.Repeat("x", 243) + "@example.com"} {
		assertInvalid(t, "email", newResult(users.Create(ctx, "Lin", email, "pw")).Err, newResult(users.TryLogin(ctx, email, "pw")).Err)
	}
	for _, password := range []string{"", strings.Repeat("x", 1025)} {
		assertInvalid(t, "password", newResult(users.Create(ctx, "Lin", "lin@example.com", password)).Err, newResult(users.TryLogin(ctx, "lin@example.com", password)).Err)
	}
	callPagingMethods := func(page, count int) []error {
		return []error{newResult(timeline.CustomPaging(ctx, 1, page, count)).Err, newResult(timeline.PersonalPaging(ctx, 1, page, count)).Err,
			newResult(list.Paging(ctx, page, count)).Err}
	}
	assertInvalid(t, "count", callPagingMethods(1, 10_001)...)
	for _, pushTime := range []time.Time{{}, time.Unix(0, -1), time.Date(2201, 1, 1, 0, 0, 0, 0, time.UTC)} {
		assertInvalid(t, "time", timeline.CustomPush(ctx, 1, 1, pushTime), timeline.PersonalPush(ctx, 1, 1, pushTime), timeline.Broadcast(ctx, 1, pushTime, 1))
	}
	for _, n := range []int{0, -1} {
		assertInvalid(t, "page", callPagingMethods(n, 1)...)
		assertInvalid(t, "count", callPagingMethods(1, n)...)
		u, m, commentID := weibo.UserID(n), weibo.MessageID(n), weibo.CommentID(n)
		assertInvalid(t, "fan", relations.Follow(ctx, u, 1))
		assertInvalid(t, "target", relations.Follow(ctx, 1, u), relations.Follow(ctx, 1, 1))
		assertInvalid(t, "a", newResult(relations.IsFollowing(ctx, u, 1)).Err, newResult(relations.IsFollowingEachOther(ctx, u, 1)).Err, newResult(relations.CommonFollowing(ctx, u, 1)).Err)
		assertInvalid(t, "b", newResult(relations.IsFollowing(ctx, 1, u)).Err, newResult(relations.IsFollowingEachOther(ctx, 1, u)).Err, newResult(relations.CommonFollowing(ctx, 1, u)).Err)
		assertInvalid(t, "user", newResult(relations.GetAllFans(ctx, u)).Err, newResult(relations.GetAllFollowing(ctx, u)).Err,
			timeline.CustomPush(ctx, u, 1, baseTime), timeline.PersonalPush(ctx, u, 1, baseTime),
			newResult(timeline.CustomPaging(ctx, u, 1, 1)).Err, newResult(timeline.PersonalPaging(ctx, u, 1, 1)).Err,
			likes.Like(ctx, u), likes.Undo(ctx, u), newResult(likes.IsLiking(ctx, u)).Err)
		assertInvalid(t, "fans", timeline.Broadcast(ctx, 1, baseTime, append(makeIDRange[weibo.UserID](1, 3000), u)...))
		assertInvalid(t, "author", newResult(messages.Create(ctx, u, "hi", weibo.NoOrigin)).Err, newResult(comments.Create(ctx, u, "hi")).Err)
		assertInvalid(t, "comment", newResult(comments.GetByID(ctx, commentID)).Err, list.Push(ctx, commentID))
		likes, list := weibo.NewLikeMessage(c, m), weibo.NewCommentList(c, m)
		assertInvalid(t, "message", newResult(messages.GetByID(ctx, m)).Err,
			timeline.CustomPush(ctx, 1, m, baseTime), timeline.PersonalPush(ctx, 1, m, baseTime), timeline.Broadcast(ctx, m, baseTime, 1),
			likes.Like(ctx, 1), likes.Undo(ctx, 1), newResult(likes.IsLiking(ctx, 1)).Err, newResult(likes.Count(ctx)).Err, newResult(likes.GetAllLikingUser(ctx)).Err,
			list.Push(ctx, 1), newResult(list.Count(ctx)).Err, newResult(list.Paging(ctx, 1, 1)).Err)
	}
	assertInvalid(t, "origin", newResult(messages.Create(ctx, 1, "hi", -1)).Err)
	assert.False(t, hasSentCommand())
}

func TestAPI_AcceptsInputAtLimits(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		users, timeline := weibo.NewUser(c), weibo.NewTimeline(c)
		for _, u := range []struct{ name, email, password string }{
			{"x", "a@b", " "},
			{strings.Repeat("🐼", 64), strings.Repeat("x", 242) + "@example.com", strings.Repeat("x", 1024)},
			{strings.Repeat("e\u0301", 64), "小梅+tag@例子.中国", "\xff"},
		} {
			id := newResult(users.Create(ctx, u.name, u.email, u.password)).Must(t)
			assert.Equal(t, weibo.UserInfo{ID: id, Name: u.name, Email: u.email}, newResult(users.TryLogin(ctx, u.email, u.password)).Must(t))
		}
		maxTime := time.Date(2200, 12, 31, 23, 59, 59, 999_999_000, time.UTC)
		for i, pushTime := range []time.Time{maxTime, maxTime.Add(-time.Microsecond), time.Unix(0, 0)} {
			assert.NoError(t, timeline.CustomPush(ctx, 1, weibo.MessageID(i+1), pushTime))
		}
		assert.Equal(t, []weibo.MessageID{1, 2, 3}, newResult(timeline.CustomPaging(ctx, 1, 1, 10_000)).Must(t))
	})
}

func TestNewClient_RejectsInvalidOptions(t *testing.T) {
	t.Parallel()
	applyOption := func(opt weibo.Option) error { return newResult(weibo.NewClient(&redis.Pool{}, opt)).Err }
	assertInvalid(t, "pool", newResult(weibo.NewClient(nil)).Err)
	assertInvalid(t, "prefix", applyOption(weibo.WithPrefix("")), applyOption(weibo.WithPrefix("{app}")))
	assertInvalid(t, "password cost", applyOption(weibo.WithPasswordCost(7, 1)), applyOption(weibo.WithPasswordCost(8, 0)),
		applyOption(weibo.WithPasswordCost(2<<20+1, 1)), applyOption(weibo.WithPasswordCost(8, 101)))
}
