package codec

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
)

// Each format has two fuzz targets: one decodes arbitrary bytes, and one checks the round trip.

// generateRefs returns count sorted refs with distinct IDs, gaps of every magnitude, and some equal times.
func generateRefs(seed uint64, count int) []ItemRef {
	random := rand.New(rand.NewPCG(seed, 0))
	generateInt := func(maxBits int) int64 { return random.Int64N(1 << random.IntN(maxBits+1)) }
	refs, isUsed := make([]ItemRef, count), map[int64]bool{0: true}
	refTime, gapBits := random.Int64N(MaxTime), random.IntN(45)
	for i := range refs {
		id := refTime
		if seed%2 == 1 {
			id = generateInt(62)
		}
		for isUsed[id] {
			id++
		}
		isUsed[id] = true
		refs[i] = ItemRef{Time: refTime, ID: id, AuthorID: 1 + generateInt(62)}
		refTime = max(refTime-generateInt(gapBits), 0)
	}
	slices.SortFunc(refs, CompareNewestFirst)
	return refs
}

func addSeeds(f *testing.F, counts ...uint16) {
	for seed := range uint64(20) {
		for _, count := range counts {
			f.Add(seed, count)
		}
	}
}

func FuzzParseCursor(f *testing.F) {
	for _, cursor := range []Cursor{
		{Position: ItemRef{Time: 5, ID: 6}},
		{Position: ItemRef{Time: -1}},
		{Position: MaxPosition, InboxIsCurrent: true},
		{Position: MaxPosition, Window: RefreshWindow{IsRefresh: true, MinTime: 7, MaxSeenID: 8, SeenIDs: []int64{9, 1 << 50}}},
		{Position: MaxPosition, Window: RefreshWindow{IsRefresh: true, SeenIDs: []int64{9, 9}}},
		{Position: MaxPosition, Window: RefreshWindow{IsRefresh: true, MinTime: -1}},
	} {
		encoded, err := base64.RawURLEncoding.DecodeString(cursor.Encode("list"))
		require.NoError(f, err)
		f.Add(encoded[:len(encoded)-crc32.Size])
	}
	f.Add([]byte("AAZQ_KuHEAIAAAAAAAAAA7zY9t8"))
	f.Add(append(make([]byte, positionSize), isRefreshFlag))
	f.Fuzz(func(t *testing.T, body []byte) {
		// The fuzzer would not find a valid checksum.
		withChecksum := binary.BigEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(slices.Concat(body, []byte("list"))))
		for _, text := range []string{string(body), base64.RawURLEncoding.EncodeToString(withChecksum)} {
			cursor, err := ParseCursor(text, "list")
			if err != nil {
				require.ErrorIs(t, err, errs.ErrInvalid)
			} else if text != "" {
				require.Equal(t, text, cursor.Encode("list"))
				require.LessOrEqual(t, len(text), maxCursorLength)
				require.GreaterOrEqual(t, min(cursor.Position.Time, cursor.Window.MinTime, cursor.Window.MaxSeenID), int64(0))
				require.IsIncreasing(t, append([]int64{cursor.Window.MaxSeenID}, cursor.Window.SeenIDs...))
			}
		}
	})
}

func FuzzCursorRoundTrip(f *testing.F) {
	addSeeds(f, 0, 5, MaxSeenIDs, 300)
	f.Fuzz(func(t *testing.T, seed uint64, count uint16) {
		refs := generateRefs(seed, 1+int(count%400))
		last := refs[len(refs)-1]
		expected := Cursor{Position: ItemRef{Time: last.Time, ID: last.ID}, InboxIsCurrent: seed%3 == 0}
		if seed%4 != 0 {
			expected.Window = expected.Window.Advance(refs, refs[len(refs)*int(seed%5)/5].Time)
			expected.Window.SeenIDs = append([]int64(nil), expected.Window.SeenIDs...) // an empty list decodes as nil
		}
		text := expected.Encode("list")
		actual, err := ParseCursor(text, "list")
		require.NoError(t, err)
		require.Equal(t, expected, actual)

		_, err = ParseCursor(text, "other list")
		require.ErrorIs(t, err, errs.ErrInvalid)
		corrupt := []byte(text)
		corrupt[seed%uint64(len(text))] ^= 1 << (count % 7)
		_, err = ParseCursor(string(corrupt), "list")
		require.ErrorIs(t, err, errs.ErrInvalid)
	})
}

func parseInboxList(list ...string) (Inbox, bool) {
	return ParseInbox(len(list), func(i int) []byte { return []byte(list[i]) })
}

func FuzzParseInbox(f *testing.F) {
	var snapshot Snapshot
	snapshot.SetAuthors([]PullModeAuthor{{ID: 3, Fingerprint: 4}})
	snapshot.SetRefs(generateRefs(1, 3), ItemRef{})
	f.Add([]byte(snapshot.Encode()[snapshotHeaderSize:]), EncodePost(ItemRef{Time: 1, ID: 2, AuthorID: 3}))
	snapshot.LogPosition = LogPosition{Score: 5, Token: 6}
	f.Add([]byte(snapshot.Encode()[snapshotHeaderSize:]), EncodeInvalidation(7))
	f.Add([]byte{0, 0, 9}, "")
	f.Add([]byte{0, 0, 1, 0x80, 0x80}, "x")
	f.Add(appendInts(nil, -1, 0, 0), "p")
	f.Add(appendInts(nil, 0, -1, 0), "n")
	f.Fuzz(func(t *testing.T, body []byte, event string) {
		lists := [][]string{{}, {event}, {"t", event}}
		for _, tag := range []byte{snapshotTag, format2Tag} {
			element := string(binary.BigEndian.AppendUint32([]byte{tag}, crc32.ChecksumIEEE(body))) + string(body)
			lists = append(lists, []string{"t", element}, []string{"t", element, event})
		}
		for _, list := range lists {
			inbox, ok := parseInboxList(list...)
			if !ok {
				continue
			}
			s := inbox.Snapshot
			require.Len(t, list, 2+len(inbox.Posts)+len(inbox.InvalidatedAuthorIDs))
			require.True(t, s.End.Time >= 0 && s.End.Time <= MaxTime, "End.Time %d", s.End.Time)
			require.True(t, s.RefCount >= 0 && s.RefCount <= maxSnapshotBytes, "RefCount %d", s.RefCount)
			authorCount := max(len(s.DecodeAuthors()), len(s.AppendAuthorIDs(nil)))
			require.LessOrEqual(t, authorCount+len(slices.Collect(s.DecodeRefs())), len(list[1]))
		}
	})
}

func FuzzInboxRoundTrip(f *testing.F) {
	addSeeds(f, 0, 5, 1500)
	f.Fuzz(func(t *testing.T, seed uint64, count uint16) {
		refs := generateRefs(seed, 1+int(count%2000))
		post, refs := refs[0], refs[1:]
		authors := []PullModeAuthor{{ID: post.AuthorID, Fingerprint: post.Time}, {ID: post.AuthorID + 1}}
		var snapshot Snapshot
		snapshot.SetAuthors([]PullModeAuthor{authors[1], authors[0]})
		snapshot.SetRefs(refs, ItemRef{})
		require.False(t, snapshot.IsOversized())

		inbox, ok := parseInboxList("token", snapshot.Encode(), EncodePost(post), EncodeInvalidation(post.AuthorID))
		require.True(t, ok)
		post.NeedsFollowCheck = true
		require.Equal(t, []ItemRef{post}, inbox.Posts)
		require.Equal(t, []int64{post.AuthorID}, inbox.InvalidatedAuthorIDs)
		require.Equal(t, authors, inbox.Snapshot.DecodeAuthors())
		refCount := inbox.Snapshot.RefCount
		require.Equal(t, refs[:refCount], slices.AppendSeq([]ItemRef{}, inbox.Snapshot.DecodeRefs()))
		var expectedEnd ItemRef
		if refCount < len(refs) {
			expectedEnd = ItemRef{Time: refs[refCount-1].Time, ID: refs[refCount-1].ID}
		}
		require.Equal(t, expectedEnd, inbox.Snapshot.End)

		corrupt := []byte(snapshot.Encode())
		corrupt[seed%uint64(len(corrupt))] ^= 1 << (count % 8)
		_, ok = parseInboxList("token", string(corrupt))
		require.False(t, ok)
	})
}

func FuzzParseOutbox(f *testing.F) {
	for _, text := range []string{"", "1 9 ", "0 -1", "0 2 1800000000000001  7 1.7e+15", "0 1 5 nan", "0 1 5 -inf", "0 1 99999999999999999999 1"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		outbox, ok := ParseOutbox(text)
		require.True(t, !ok || outbox.version >= 0, "version %d", outbox.version)
		for ok {
			unreadSize := len(outbox.entries)
			var id, entryTime int64
			id, entryTime, ok = outbox.ReadEntry()
			require.Equal(t, ok, len(outbox.entries) < unreadSize, "ReadEntry must remove only a valid entry")
			require.True(t, !ok || min(id, entryTime) >= 0, "ID %d, time %d", id, entryTime)
		}
	})
}

// Only scripts write outboxes, so this target builds the text that the comment on Outbox specifies.
func FuzzOutboxRoundTrip(f *testing.F) {
	addSeeds(f, 0, 1, OutboxSize)
	f.Fuzz(func(t *testing.T, seed uint64, version uint16) {
		refs := generateRefs(seed, int(version%(OutboxSize+1)))
		text := fmt.Appendf(nil, "%d %d", seed%2, version)
		for _, ref := range refs {
			text = fmt.Appendf(text, " %d ", ref.ID)
			if ref.Time != ref.ID {
				text = strconv.AppendInt(text, ref.Time, 10)
			}
		}
		outbox, ok := ParseOutbox(text)
		require.True(t, ok)
		require.Equal(t, seed%2 == 1, outbox.IsPullMode)
		for addedCount, expected := range map[int64]bool{-1: false, 0: true, OutboxSize - 1: true, OutboxSize: false} {
			later := Outbox{version: int64(version) + addedCount}
			require.Equal(t, expected, later.HasAllEntriesSince(outbox.GetFingerprint()), "%d entries added", addedCount)
		}
		for _, ref := range refs {
			id, entryTime, ok := outbox.ReadEntry()
			require.True(t, ok)
			require.Equal(t, []int64{ref.ID, ref.Time}, []int64{id, entryTime})
		}
		require.False(t, outbox.HasUnreadBytes())
	})
}

func FuzzDecodeCache(f *testing.F) {
	const id, counters = 1 << 50, "000000000100000000020000000003"
	f.Add([]byte((&Message{ID: id, Time: id, AuthorID: 1, AuthorName: "Lin", Metadata: "{}"}).EncodeCacheHeader() + "hello"))
	for _, text := range []string{"", counters, counters + "\x00\x00\x00\x00", counters + "\x01\x00\x00\x09short", "-" + counters[1:] + "\x01\x00\x00\x00"} {
		f.Add([]byte(text))
	}
	f.Add(appendInts([]byte(counters), 1, 0, 0, -1))
	f.Fuzz(func(t *testing.T, cached []byte) {
		m := Message{Content: "previous"}
		if !m.DecodeCache(id, cached) {
			require.Equal(t, Message{Content: "previous"}, m)
			return
		}
		require.Equal(t, string(cached[:3*counterWidth]), fmt.Sprintf("%010d%010d%010d", m.LikeCount, m.CommentCount, m.RepostCount))
		require.True(t, m.ID == id && m.AuthorID > 0 && m.OriginID >= 0 && m.LikeCount >= 0, "%+v", m)
		require.True(t, strings.HasSuffix(string(cached), m.AuthorName+m.Metadata+m.Content), "%+v", m)
	})
}

func FuzzCacheRoundTrip(f *testing.F) {
	f.Add(uint64(1), uint32(0), "", "", "")
	f.Add(uint64(2), uint32(math.MaxInt32), "小 梅", `{"a":1}`, " 1 2\x00")
	f.Add(uint64(3), uint32(7), strings.Repeat("n", 300), strings.Repeat("m", 1000), "hello")
	f.Fuzz(func(t *testing.T, seed uint64, likeCount uint32, name, metadata, content string) {
		ref := generateRefs(seed, 1)[0]
		expected := Message{
			ID: ref.ID, Time: ref.Time, AuthorID: ref.AuthorID, OriginID: int64(seed >> 1), OriginAuthorID: int64(likeCount % 3),
			AuthorName: name[:min(len(name), 1<<nameLengthBits-1)], Metadata: metadata, Content: content, LikeCount: int(likeCount % (1 << 31)),
		}
		cached := fmt.Appendf(nil, "%010d%s%s", expected.LikeCount, expected.EncodeCacheHeader()[counterWidth:], content)
		var actual Message
		require.True(t, actual.DecodeCache(expected.ID, cached))
		require.Equal(t, expected, actual)
	})
}

func FuzzParseLogEntry(f *testing.F) {
	for _, member := range []string{"", "1 ", "0 \x01\x01\x01\x01", "-1 \x01\x01\x01\x01", "17 \x01\x01\x01\x01", "17 \x01\x01\x01\x80"} {
		f.Add([]byte(member))
	}
	f.Fuzz(func(t *testing.T, member []byte) {
		entry, ok := ParseLogEntry(member)
		if !ok {
			return
		}
		require.Positive(t, entry.Position.Score)
		actual, ok := ParseLogEntry([]byte("1 " + EncodeLogPayload(entry.Post)))
		require.True(t, ok)
		require.Equal(t, entry.Post, actual.Post)
	})
}
