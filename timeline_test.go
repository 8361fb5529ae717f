package weibo_test

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestTimelinePush_UsesSpecifiedKeysAndScores(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, db *redistest.DB, c *weibo.Client) {
		pushTime := baseTime.Add(123456789).In(time.FixedZone("CST", 8*3600))
		require.NoError(t, weibo.NewTimeline(c).CustomPush(ctx, 7, 42, pushTime))
		require.NoError(t, weibo.NewTimeline(c).PersonalPush(ctx, 7, 42, pushTime))
		dump := db.Dump()
		assert.Len(t, dump, 3)
		assert.Contains(t, dump, "outbox::{"+db.Key("user::7::personal_timeline")+"}")
		for _, key := range []string{"user::7::custom_timeline", "user::7::personal_timeline"} {
			require.Len(t, dump[key], 2)
			assert.Equal(t, "42", dump[key][0])
			assert.InDelta(t, baseTime.UnixMicro()+123456, newResult(strconv.ParseFloat(dump[key][1], 64)).Must(t), 0)
		}
	})
}

func TestCustomPaging_PreservesIDsAboveFloatPrecision(t *testing.T) {
	t.Parallel()
	forEachClient(t, func(t *testing.T, _ *redistest.DB, c *weibo.Client) {
		timeline := weibo.NewTimeline(c)
		require.NoError(t, timeline.Broadcast(ctx, 1<<53, baseTime, 1))
		require.NoError(t, timeline.Broadcast(ctx, 1<<53+1, baseTime, 1))
		for page, expected := range map[int][]weibo.MessageID{1: {1<<53 + 1}, 2: {1 << 53}, 3: {}, math.MaxInt: {}} {
			assert.Equal(t, expected, newResult(timeline.CustomPaging(ctx, 1, page, 1)).Must(t))
		}
		assert.Empty(t, newResult(timeline.CustomPaging(ctx, 1, math.MaxInt, 10_000)).Must(t))
	})
}

func TestPersonalPaging_KeepsOrderWhileClockIsFrozen(t *testing.T) {
	t.Parallel()
	db := redistest.StartMiniredis(t)
	db.Miniredis.SetTime(baseTime)
	c := db.NewClient()
	var ids []weibo.MessageID
	for range 12 {
		id := newResult(weibo.NewMessage(c).Create(ctx, 1, "hello", weibo.NoOrigin)).Must(t)
		require.NoError(t, weibo.NewTimeline(c).PersonalPush(ctx, 1, id, newResult(weibo.NewMessage(c).GetByID(ctx, id)).Must(t).Time))
		ids = slices.Insert(ids, 0, id)
	}
	for i, expected := range [][]weibo.MessageID{ids[:5], ids[5:10], ids[10:]} {
		assert.Equal(t, expected, newResult(weibo.NewTimeline(c).PersonalPaging(ctx, 1, i+1, 5)).Must(t))
	}
}

func TestBroadcast_RetryCompletesInterruptedCall(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		interceptor, fans := db.NewInterceptor(), makeIDRange[weibo.UserID](1, 2502)
		newResult(weibo.NewTimeline(interceptor.Client).CustomPaging(ctx, 1, 1, 1)).Must(t) // a first call also checks the stored format
		interceptor.RunAfterCommand(1200, redistest.InjectCrash)
		require.ErrorIs(t, weibo.NewTimeline(interceptor.Client).Broadcast(ctx, 5, baseTime, fans...), redistest.ErrDisconnected)
		assert.Len(t, db.Keys("*"), 1200)

		timeline := weibo.NewTimeline(db.NewClient())
		require.NoError(t, timeline.Broadcast(ctx, 5, baseTime, fans...))
		require.NoError(t, timeline.Broadcast(ctx, 6, baseTime))
		for _, fan := range fans {
			require.Equal(t, []weibo.MessageID{5}, newResult(timeline.CustomPaging(ctx, fan, 1, 10)).Must(t))
		}
	})
}
