package weibo_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func getPage[T any](items []T, page, count int) []T {
	return append([]T{}, items[min((page-1)*count, len(items)):min(page*count, len(items))]...)
}

// The model covers follows, likes, timelines and comment lists.
func TestAPI_RandomCallsMatchModel(t *testing.T) {
	t.Parallel()
	type follow struct{ fan, target weibo.UserID }
	const userCount = 12
	filterUsers := func(isIncluded func(weibo.UserID) bool) []weibo.UserID {
		return slices.DeleteFunc(makeIDRange[weibo.UserID](1, userCount+1), func(u weibo.UserID) bool { return !isIncluded(u) })
	}
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		random := rand.New(rand.NewPCG(27, 8))
		relations, likes := weibo.NewRelationShip(c), weibo.NewLikeMessage(c, 1)
		timeline, list := weibo.NewTimeline(c), weibo.NewCommentList(c, 1)
		follows, isLiking, pushTimes := map[follow]bool{}, map[weibo.UserID]bool{}, map[weibo.MessageID]time.Time{}
		var comments []weibo.CommentID
		for range 300 {
			a, b := 1+weibo.UserID(random.IntN(userCount)), 1+weibo.UserID(random.IntN(userCount))
			id, pushTime := 1+random.Int64N(30), baseTime.Add(time.Duration(random.Int64N(1e12))*time.Microsecond)
			switch action := random.IntN(5); {
			case action == 0 && a != b:
				require.NoError(t, relations.Follow(ctx, a, b))
				follows[follow{a, b}] = true
			case action == 1:
				require.NoError(t, likes.Like(ctx, a))
				isLiking[a] = true
			case action == 2:
				require.NoError(t, likes.Undo(ctx, a))
				isLiking[a] = false
			case action == 3:
				require.NoError(t, timeline.CustomPush(ctx, 1, weibo.MessageID(id), pushTime))
				pushTimes[weibo.MessageID(id)] = pushTime
			default:
				require.NoError(t, list.Push(ctx, weibo.CommentID(id)))
				comments = slices.Insert(comments, 0, weibo.CommentID(id))
			}

			require.Equal(t, follows[follow{a, b}], newResult(relations.IsFollowing(ctx, a, b)).Must(t))
			require.Equal(t, follows[follow{a, b}] && follows[follow{b, a}], newResult(relations.IsFollowingEachOther(ctx, a, b)).Must(t))
			require.Equal(t, filterUsers(func(u weibo.UserID) bool { return follows[follow{a, u}] }), newResult(relations.GetAllFollowing(ctx, a)).Must(t))
			require.Equal(t, filterUsers(func(u weibo.UserID) bool { return follows[follow{u, b}] }), newResult(relations.GetAllFans(ctx, b)).Must(t))
			require.Equal(t, filterUsers(func(u weibo.UserID) bool { return follows[follow{a, u}] && follows[follow{b, u}] }),
				newResult(relations.CommonFollowing(ctx, a, b)).Must(t))

			likers := filterUsers(func(u weibo.UserID) bool { return isLiking[u] })
			require.Equal(t, isLiking[a], newResult(likes.IsLiking(ctx, a)).Must(t))
			require.Equal(t, likers, newResult(likes.GetAllLikingUser(ctx)).Must(t))
			require.Equal(t, len(likers), newResult(likes.Count(ctx)).Must(t))

			page, count := 1+random.IntN(4), 1+random.IntN(12)
			newestFirst := slices.SortedFunc(maps.Keys(pushTimes), func(x, y weibo.MessageID) int { return pushTimes[y].Compare(pushTimes[x]) })
			require.Equal(t, getPage(newestFirst, page, count), newResult(timeline.CustomPaging(ctx, 1, page, count)).Must(t))
			require.Equal(t, getPage(comments, page, count), newResult(list.Paging(ctx, page, count)).Must(t))
			require.Equal(t, len(comments), newResult(list.Count(ctx)).Must(t))
		}
	})
}
