package codec

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseDecimal(f *testing.F) {
	for _, text := range []string{"", "0", "0000000042", "-1", "+1", "1 ", "1/", "1:", "999999999999999999", "9223372036854775807", "9223372036854775808"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		expected, err := strconv.ParseUint(text, 10, 63)
		actual, ok := parseDecimal([]byte(text))
		require.Equal(t, err == nil, ok)
		if ok {
			require.Equal(t, int64(expected), actual)
		}
	})
}
