package codec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRefreshWindow_AdvanceSelectsEveryUnreadRecentItem(t *testing.T) {
	const now = 1 << 50
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var readRefs, lateRefs []ItemRef
		maxIDGap, id := int64(1)<<random.IntN(50), int64(0)
		for range random.IntN(1000) {
			id += 1 + random.Int64N(maxIDGap)
			ref := ItemRef{ID: id, Time: now - random.Int64N(LateArrivalWindow)}
			if random.IntN(10) == 0 {
				lateRefs = append(lateRefs, ref)
			} else {
				readRefs = append(readRefs, ref)
			}
		}
		slices.SortFunc(readRefs, CompareNewestFirst)
		encoded := (&Cursor{Position: MaxPosition, Window: new(RefreshWindow).Advance(readRefs, now)}).Encode("list")
		cursor, err := ParseCursor(encoded, "list")
		require.NoError(t, err, "seed %d", seed)

		require.Equal(t, int64(now-LateArrivalWindow), cursor.Window.MinTime, "seed %d", seed)
		require.Equal(t, lateRefs, cursor.Window.RemoveSeen(slices.Clone(lateRefs)), "seed %d", seed)
		if len(readRefs) <= MaxSeenIDs && maxIDGap <= LateArrivalWindow {
			require.Empty(t, cursor.Window.RemoveSeen(readRefs), "seed %d", seed)
		}
	}
}
