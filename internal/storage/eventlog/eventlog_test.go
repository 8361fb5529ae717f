package eventlog

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
)

func FuzzDecodeEvent(f *testing.F) {
	f.Add([]byte(Event{Kind: Unblocked, ActorID: math.MaxInt64, TargetID: 1}.encode()))
	f.Add([]byte(Event{Kind: CommentCreated, ActorID: 1, MessageID: 1 << 50, CommentID: 1<<50 + 1}.encode()))
	f.Add([]byte{byte(Unblocked) + 1, 0, 0, 0, 0})
	f.Add([]byte{byte(Liked), 0x80})
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if event, err := decodeEvent(encoded); err == nil {
			assert.Equal(t, string(encoded), event.encode())
			assert.True(t, event.Kind > None && event.Kind <= Unblocked)
		}
	})
}

func TestDecodeEvent_ReversesEncode(t *testing.T) {
	expected := Event{Kind: Followed, ActorID: math.MaxInt64, TargetID: 2, MessageID: 3, CommentID: 4}
	actual, err := decodeEvent([]byte(expected.encode()))
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
}

func TestParseCursor_RejectsEveryChangedCharacter(t *testing.T) {
	expected := cursor{EpochChecksum: 7}
	for i := range expected.Positions {
		expected.Positions[i] = streamID{Millis: 1_800_000_000_000 + uint64(i), Sequence: uint64(i)}
	}
	text := expected.encode("prefix")
	actual, err := parseCursor(text, "prefix")
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
	for i := range text {
		corrupt := []byte(text)
		corrupt[i] ^= 1
		_, err := parseCursor(string(corrupt), "prefix")
		assert.ErrorIs(t, err, errs.ErrInvalid, "index %d", i)
	}
}
