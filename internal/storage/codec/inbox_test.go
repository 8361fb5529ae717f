package codec_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/storage/codec"
)

func parseElements(elements ...string) (codec.Inbox, bool) {
	return codec.ParseInbox(len(elements), func(i int) []byte { return []byte(elements[i]) })
}

func TestParseInbox_ReturnsEncodedSnapshot(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		refs, authors := make([]codec.ItemRef, 1+random.IntN(50)), make([]codec.PullModeAuthor, 1+random.IntN(50))
		for i := range refs {
			refs[i] = codec.ItemRef{Time: random.Int64N(codec.MaxTime), ID: random.Int64(), AuthorID: random.Int64()}
		}
		slices.SortFunc(refs, codec.CompareNewestFirst)
		var authorIDs []int64
		for i := range authors {
			authors[i] = codec.PullModeAuthor{ID: random.Int64(), Fingerprint: random.Int64()}
			authorIDs = append(authorIDs, authors[i].ID)
		}
		position := []codec.LogPosition{{}, {Score: random.Int64(), Token: random.Int64()}}[random.IntN(2)]
		snapshot := codec.Snapshot{LogPosition: position}
		snapshot.SetAuthors(authors)
		snapshot.SetRefs(refs, codec.ItemRef{})

		inbox, ok := parseElements(codec.NewVersionToken(), snapshot.Encode())
		require.True(t, ok)
		require.Equal(t, position, inbox.Snapshot.LogPosition)
		require.Equal(t, authors, inbox.Snapshot.DecodeAuthors())
		require.Equal(t, slices.Sorted(slices.Values(authorIDs)), inbox.Snapshot.AppendAuthorIDs(nil))
		require.Equal(t, refs, slices.Collect(inbox.Snapshot.DecodeRefs()))
		require.Equal(t, refs[0].Time, inbox.Snapshot.GetNewestTime())

		_, ok = parseElements(codec.NewVersionToken(), snapshot.Encode()[:random.IntN(len(snapshot.Encode()))])
		require.False(t, ok, "a truncated snapshot")
	}
}

func TestParseLogEntry_RejectsTruncatedEntry(t *testing.T) {
	t.Parallel()
	post := codec.ItemRef{Time: 1_800_000_000_000_000, ID: 32, AuthorID: 1 << 62}
	member := []byte("17 " + codec.EncodeLogPayload(post))
	entry, ok := codec.ParseLogEntry(member)
	require.True(t, ok)
	assert.Equal(t, post, entry.Post)
	assert.EqualValues(t, 17, entry.Position.Score)
	for length := range member {
		_, ok := codec.ParseLogEntry(member[:length])
		assert.False(t, ok, "length %d", length)
	}
}
