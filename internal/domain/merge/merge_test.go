package merge_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/domain/merge"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/codec"
)

func TestMain(m *testing.M) { redistest.Main(m) }

const authorCount = 6

// generateRefs returns count sorted refs with distinct IDs, and times from 1 to maxTime.
func generateRefs(random *rand.Rand, count int, maxTime int64) []codec.ItemRef {
	refs := make([]codec.ItemRef, count)
	for i := range refs {
		refs[i] = codec.ItemRef{Time: 1 + random.Int64N(maxTime), ID: int64(i + 1), AuthorID: 1 + random.Int64N(1+random.Int64N(authorCount))}
	}
	slices.SortFunc(refs, codec.CompareNewestFirst)
	return refs
}

// configureRandomly sets the position, the limits and the filter of m, and returns its expected result among allRefs.
func configureRandomly(random *rand.Rand, m *merge.Merge, allRefs []codec.ItemRef) (expected []codec.ItemRef) {
	m.After, m.Limit = codec.MaxPosition, 1+random.IntN(40)
	m.HiddenUserIDs = map[int64]bool{1 + random.Int64N(2*authorCount): true}
	switch pivot := allRefs[random.IntN(len(allRefs))]; random.IntN(3) {
	case 0:
		m.After = pivot
	case 1:
		m.MinTime = pivot.Time
	default:
		m.RecentTime = pivot.Time
	}
	for _, ref := range allRefs {
		isNeeded := len(expected) < m.Limit || len(expected) < codec.MaxSeenIDs && ref.Time >= m.RecentTime
		if isNeeded && ref.Time >= m.MinTime && codec.CompareNewestFirst(ref, m.After) > 0 && !m.HiddenUserIDs[ref.AuthorID] {
			expected = append(expected, ref)
		}
	}
	return expected
}

func requireEqualRefs(t *testing.T, expected, actual []codec.ItemRef, iteration int) {
	t.Helper()
	require.Equal(t, append([]codec.ItemRef{}, expected...), append([]codec.ItemRef{}, actual...), "iteration %d", iteration)
}

func TestAddInbox_MatchesSortedUnion(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for iteration := range 2000 {
		allRefs := generateRefs(random, 1+random.IntN(300), []int64{20, 1 << 40}[iteration%2])
		var inbox codec.Inbox
		var snapshotRefs []codec.ItemRef
		newestCount := random.IntN(len(allRefs)) * random.IntN(2)
		for i, ref := range allRefs {
			choice := random.IntN(20) // 0 is a late post, and 1 a post that the snapshot also has
			if i < newestCount || choice <= 1 {
				inbox.Posts = append(inbox.Posts, ref)
			}
			if i >= newestCount && choice >= 1 {
				snapshotRefs = append(snapshotRefs, ref)
			}
		}
		random.Shuffle(len(inbox.Posts), func(i, j int) { inbox.Posts[i], inbox.Posts[j] = inbox.Posts[j], inbox.Posts[i] })
		inbox.Snapshot.SetRefs(snapshotRefs, codec.ItemRef{})

		m := merge.New(nil, "", codec.MaxPosition, 0, 1)
		expected := configureRandomly(random, m, allRefs)
		m.AddInbox(&inbox)
		m.Prune()
		requireEqualRefs(t, expected, m.Refs, iteration)
	}
}

func TestPrune_KeepsNewestRefOfRepeatedID(t *testing.T) {
	t.Parallel()
	m := merge.New(nil, "", codec.MaxPosition, 0, 10)
	for _, ref := range []codec.ItemRef{{Time: 1, ID: 7}, {Time: 2, ID: 8}, {Time: 3, ID: 7}} {
		m.AddCandidate(ref)
	}
	m.Prune()
	assert.Equal(t, []codec.ItemRef{{Time: 3, ID: 7}, {Time: 2, ID: 8}}, m.Refs)
}

func TestReadUntilFull_MatchesSortedUnionOfTimelines(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		random := rand.New(rand.NewPCG(2, 2))
		for _, maxTime := range []int64{10, 1 << 40} {
			e := engine.FromClient(db.WithNewPrefix(t).NewClient())
			allRefs := generateRefs(random, 160, maxTime)
			var pushes []command.Command
			for _, ref := range allRefs {
				pushes = append(pushes, e.Fanout.NewPushCommand(ref))
			}
			redistest.NewResult(e.Client.Exec(t.Context(), pushes...)).Must(t)
			for iteration := range 40 {
				m := merge.New(e.Client.NewBatch(), e.Prefix, codec.MaxPosition, 0, 1)
				expected := configureRandomly(random, m, allRefs)
				for authorID := int64(1); authorID <= authorCount; authorID++ {
					outbox := redistest.NewResult(e.Client.ExecOne(t.Context(), command.New("GET", e.Prefix.Key(keys.Outbox, authorID)))).Must(t).Bytes()
					if random.IntN(4) == 0 {
						outbox = []byte("corrupt") // the merge must then read the timeline
					}
					m.AddAuthor(authorID, outbox)
				}
				require.NoError(t, m.ReadUntilFull(t.Context()))
				requireEqualRefs(t, expected, m.Refs, iteration)
			}
		}
	})
}
