package weibo_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var (
	ctx      = context.Background()
	baseTime = time.Date(2026, time.May, 4, 12, 0, 0, 0, time.UTC)

	withLongTimeouts = weibo.WithDialOptions(redistest.GetLongTimeouts()...)
)

// forEachClient runs test on every backend, with a new client.
func forEachClient(t *testing.T, test func(*testing.T, *redistest.DB, *weibo.Client)) {
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { test(t, db, db.NewClient()) })
}

func newResult[T any](value T, err error) redistest.Result[T] { return redistest.NewResult(value, err) }

// makeIDRange returns the IDs in [start, end).
func makeIDRange[T ~int64](start, end T) []T {
	ids := []T{}
	for id := start; id < end; id++ {
		ids = append(ids, id)
	}
	return ids
}

// listClientCalls returns a valid call of every method that sends a command, by the operation name in its errors.
func listClientCalls(c *weibo.Client) map[string]func(context.Context) error {
	set, users, relations := weibo.NewUniqueSet(c, "tags"), weibo.NewUser(c), weibo.NewRelationShip(c)
	messages, timeline, likes := weibo.NewMessage(c), weibo.NewTimeline(c), weibo.NewLikeMessage(c, 1)
	comments, list := weibo.NewComment(c), weibo.NewCommentList(c, 1)
	loadSeeds := func() seedRecords {
		stored, _ := seedRecordsByClient.LoadOrStore(c, seedRecords{1, 1, 1})
		return stored.(seedRecords)
	}
	type C = context.Context
	return map[string]func(C) error{
		"UniqueSet.IsInclude":               func(ctx C) error { return newResult(set.IsInclude(ctx, "go")).Err },
		"UniqueSet.Add":                     func(ctx C) error { return newResult(set.Add(ctx, "go")).Err },
		"User.Create":                       func(ctx C) error { return newResult(users.Create(ctx, "Kai", "kai@example.com", "pw")).Err },
		"User.TryLogin":                     func(ctx C) error { return newResult(users.TryLogin(ctx, "lin@example.com", "pw")).Err },
		"RelationShip.Follow":               func(ctx C) error { return relations.Follow(ctx, 1, 2) },
		"RelationShip.IsFollowing":          func(ctx C) error { return newResult(relations.IsFollowing(ctx, 1, 2)).Err },
		"RelationShip.IsFollowingEachOther": func(ctx C) error { return newResult(relations.IsFollowingEachOther(ctx, 1, 2)).Err },
		"RelationShip.GetAllFollowing":      func(ctx C) error { return newResult(relations.GetAllFollowing(ctx, 1)).Err },
		"RelationShip.GetAllFans":           func(ctx C) error { return newResult(relations.GetAllFans(ctx, 2)).Err },
		"RelationShip.CommonFollowing":      func(ctx C) error { return newResult(relations.CommonFollowing(ctx, 1, 2)).Err },
		"Message.Create":                    func(ctx C) error { return newResult(messages.Create(ctx, 1, "again", loadSeeds().message)).Err },
		"Message.GetByID":                   func(ctx C) error { return newResult(messages.GetByID(ctx, loadSeeds().message)).Err },
		"Timeline.CustomPush":               func(ctx C) error { return timeline.CustomPush(ctx, 1, 1, baseTime) },
		"Timeline.PersonalPush":             func(ctx C) error { return timeline.PersonalPush(ctx, 1, 1, baseTime) },
		"Timeline.Broadcast":                func(ctx C) error { return timeline.Broadcast(ctx, 1, baseTime, 1, 2, 3) },
		"Timeline.CustomPaging":             func(ctx C) error { return newResult(timeline.CustomPaging(ctx, 1, 1, 10)).Err },
		"Timeline.PersonalPaging":           func(ctx C) error { return newResult(timeline.PersonalPaging(ctx, 1, 1, 10)).Err },
		"LikeMessage.Like":                  func(ctx C) error { return likes.Like(ctx, 2) },
		"LikeMessage.IsLiking":              func(ctx C) error { return newResult(likes.IsLiking(ctx, 1)).Err },
		"LikeMessage.Undo":                  func(ctx C) error { return likes.Undo(ctx, 1) },
		"LikeMessage.Count":                 func(ctx C) error { return newResult(likes.Count(ctx)).Err },
		"LikeMessage.GetAllLikingUser":      func(ctx C) error { return newResult(likes.GetAllLikingUser(ctx)).Err },
		"Comment.Create":                    func(ctx C) error { return newResult(comments.Create(ctx, 1, "again")).Err },
		"Comment.GetByID":                   func(ctx C) error { return newResult(comments.GetByID(ctx, loadSeeds().comment)).Err },
		"CommentList.Push":                  func(ctx C) error { return list.Push(ctx, 1) },
		"CommentList.Count":                 func(ctx C) error { return newResult(list.Count(ctx)).Err },
		"CommentList.Paging":                func(ctx C) error { return newResult(list.Paging(ctx, 1, 10)).Err },
	}
}

// seedRecords are the IDs of the records that createSeedRecords stored.
type seedRecords struct {
	user    weibo.UserID
	message weibo.MessageID
	comment weibo.CommentID
}

// seedRecordsByClient maps a *weibo.Client to its seedRecords.
var seedRecordsByClient sync.Map

// createSeedRecords stores the records that the calls of listClientCalls read.
func createSeedRecords(t *testing.T, c *weibo.Client) seedRecords {
	seeds := seedRecords{
		newResult(weibo.NewUser(c).Create(ctx, "Lin", "lin@example.com", "pw")).Must(t),
		newResult(weibo.NewMessage(c).Create(ctx, 1, "first", weibo.NoOrigin)).Must(t),
		newResult(weibo.NewComment(c).Create(ctx, 1, "first")).Must(t),
	}
	seedRecordsByClient.Store(c, seeds)
	return seeds
}
