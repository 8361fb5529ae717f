package journal

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type numericIntent StoredIntent

func (n numericIntent) Encode() StoredIntent  { return slices.Clone(StoredIntent(n)) }
func (numericIntent) InvolvesUser(int64) bool { return false }

func TestParseEntry_ReversesFormatEntry(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		length := 1 + random.IntN(7)
		expected := make(StoredIntent, max(length, minStoredLength))
		for i := range length {
			expected[i] = random.Int64() * (random.Int64N(3) - 1)
		}
		intent := numericIntent(expected[:length])
		privateEntry, sharedEntry := formatEntry(intent, false), formatEntry(intent, true)
		require.NotEqual(t, privateEntry, formatEntry(intent, false))
		require.Equal(t, sharedEntry, formatEntry(intent, true))
		for _, entry := range []string{privateEntry, sharedEntry} {
			actual, ok := parseEntry(entry)
			require.True(t, ok, entry)
			require.Equal(t, expected, actual)
		}
	}
	assert.Equal(t, "1 2 0 0:", formatEntry(numericIntent{1, 2}, true))
}
