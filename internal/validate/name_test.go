package validate_test

import (
	"fmt"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/unicode/rangetable"

	"github.com/weibo/weibo/internal/validate"
)

func TestParseName_RejectsBlankFillersButReturnsIdentity(t *testing.T) {
	t.Parallel()
	for _, filler := range "\u115f\u1160\u3164\uffa0\u2800\U00013441\U00013442\U00016fe4\U0001d159" {
		for _, format := range []string{"Li%cNa", "%cLi", "Li%c"} {
			input := fmt.Sprintf(format, filler)
			name, err := validate.ParseName(input)
			assert.EqualError(t, err, fmt.Sprintf("invalid name: must have no filler that is drawn as a blank, got %U", filler))
			assert.Equal(t, validate.NormalizeStoredName(input), name)
			assert.NotEmpty(t, name.Canonical)
		}
	}
}

func TestParseName_RadicalIsRejectedOrMappedToIdeograph(t *testing.T) {
	t.Parallel()
	rejectedCount := 0
	rangetable.Visit(unicode.Radical, func(radical rune) {
		name, err := validate.ParseName(string(radical))
		assert.Equal(t, validate.NormalizeStoredName(string(radical)), name)
		if err == nil {
			assert.True(t, unicode.Is(unicode.Unified_Ideograph, []rune(name.Canonical)[0]), "%U", radical)
			return
		}
		rejectedCount++
		assert.ErrorContains(t, err, fmt.Sprintf("CJK radical in place of an ideograph, got %U", radical))
	})
	assert.Equal(t, 113, rejectedCount, "all 115 of the CJK Radicals Supplement except U+2E9F and U+2EF3")
}
