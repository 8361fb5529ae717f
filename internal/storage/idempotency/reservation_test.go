package idempotency

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDecodeReservation_AcceptsOnlyExactEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		id, originID := random.Int64N(1<<53), random.Int64N(1<<53)
		expected := newReservation(id, []int64{id, random.Int64N(1 << 53)}[random.IntN(2)], originID)
		encoded := []byte(expected.encode())
		actual, ok := decodeReservation(encoded)
		require.True(t, ok)
		require.Equal(t, expected, actual)
		require.True(t, actual.HasOrigin(originID))
		require.False(t, actual.HasOrigin(originID+1))
		for _, corrupt := range [][]byte{encoded[:random.IntN(len(encoded))], append(encoded, 0)} {
			_, ok = decodeReservation(corrupt)
			require.False(t, ok, "%x", corrupt)
		}
	}
}

func TestDecodeLegacyReservation_AcceptsOnlyThreeIntegers(t *testing.T) {
	actual, ok := decodeLegacyReservation("5 6 7")
	require.True(t, ok)
	assert.Equal(t, newReservation(5, 6, 7), actual)
	for _, text := range []string{"", "5 6", "5 6 7 8", "5  6 7", "5 6 x", "05 6 7"} {
		_, ok := decodeLegacyReservation(text)
		assert.False(t, ok, "%q", text)
	}
}
