package validate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/validate"
)

func TestNormalizeTopic_MatchesUserNameNormalization(t *testing.T) {
	t.Parallel()
	random, alphabet := rand.New(rand.NewPCG(5, 6)), []rune("aİßΣＡｶﾞ한#: \u3000\u0301\u200b")
	for range 2000 {
		input := generateText(random, alphabet)
		if len(input) > 256 {
			continue
		}
		topic, err := validate.NormalizeTopic(input)
		require.Equal(t, validate.IsBlank(input), err != nil, "%+q", input)
		require.Equal(t, validate.NormalizeStoredName(input).Canonical, topic, "%+q", input)
	}
}

func TestNormalizeTopic_Limits(t *testing.T) {
	t.Parallel()
	assert.NoError(t, getError(validate.NormalizeTopic(" "+strings.Repeat("x", 256)+"\n")))
	for input, reason := range map[string]string{
		"":                       "must not be blank",
		" \u200b\u3164":          "must not be blank",
		"a\xff":                  "must be valid UTF-8",
		strings.Repeat("x", 257): "must be at most 256 bytes, got 257 bytes",
	} {
		assert.EqualError(t, getError(validate.NormalizeTopic(input)), "invalid topic: "+reason)
		assert.EqualError(t, getError(validate.NormalizeTopics([]string{"go", input})), "invalid topics: name at index 1 "+reason)
	}
}

func TestNormalizeTopics_CountsDistinctTopics(t *testing.T) {
	t.Parallel()
	topics, err := validate.NormalizeTopics([]string{"Redis", "Go", " ＧＯ ", "mentions:42", "REDIS"})
	require.NoError(t, err)
	assert.Equal(t, []string{"redis", "go", "mentions:42"}, topics)

	topics, err = validate.NormalizeTopics(nil)
	require.NoError(t, err)
	assert.Empty(t, topics)

	var names []string
	for index := range 32 {
		names = append(names, fmt.Sprint("topic ", index))
	}
	topics, err = validate.NormalizeTopics(slices.Repeat(names, 32))
	require.NoError(t, err)
	assert.Equal(t, names, topics)
	assert.EqualError(t, getError(validate.NormalizeTopics(slices.Repeat(names, 33))), "invalid topics: must have at most 1024 names including duplicates, got 1056")
	assert.EqualError(t, getError(validate.NormalizeTopics(append(names, "extra"))), "invalid topics: must have at most 32 distinct names, got 33")
}
