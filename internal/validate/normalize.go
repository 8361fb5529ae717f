package validate

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// normalizeKey removes differences of case, width, Unicode form, repeated or outer
// spaces and invisible characters. Its results are stored, so they must never change.
func normalizeKey(text string) string {
	if isASCII(text) {
		return collapseSpaces(strings.ToLower(text))
	}
	// Package norm reorders at most 30 combining marks at a time, so iterate to a fixed point.
	for range len(text) {
		normalized := collapseSpaces(mapAssignedRuns(removeIgnorable(text), func(run string) string {
			return norm.NFKC.String(removeDotAboveI(foldCase(run)))
		}))
		if normalized == text {
			break
		}
		text = normalized
	}
	return text
}

// normalizeLegacyKey is the normalization that format 1 used.
func normalizeLegacyKey(text string) string {
	return collapseSpaces(norm.NFKC.String(foldCase(removeIgnorable(text))))
}

// foldCase decomposes text and applies Unicode case folding. ToLower is needed for
// Cherokee, whose upper and lower case cases.Fold swaps.
func foldCase(text string) string {
	return strings.ToLower(cases.Fold().String(norm.NFKD.String(text)))
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }

// removeDotAboveI removes the combining dot that decomposing İ leaves on an i.
func removeDotAboveI(decomposed string) string {
	const dotAbove, combiningClassAbove = '\u0307', 230
	followsI := false
	return strings.Map(func(r rune) rune {
		if followsI && r == dotAbove {
			return -1
		}
		combiningClass := norm.NFD.PropertiesString(string(r)).CCC()
		followsI = r == 'i' || followsI && combiningClass != 0 && combiningClass != combiningClassAbove
		return r
	}, decomposed)
}

// Unicode keeps case folding and normalization stable only for assigned code points,
// and Go's tables change between releases. Keys therefore map only those of Unicode 15.
var assignedInUnicode15 = rangetable.Assigned("15.0.0")

func isUnassigned(r rune) bool { return r >= utf8.RuneSelf && !unicode.Is(assignedInUnicode15, r) }

// mapAssignedRuns applies transform to each run of assigned code points in text, and copies the others.
func mapAssignedRuns(text string, transform func(string) string) string {
	var result strings.Builder
	runStart := 0
	for index, r := range text {
		if isUnassigned(r) {
			result.WriteString(transform(text[runStart:index]))
			result.WriteRune(r)
			runStart = index + utf8.RuneLen(r)
		}
	}
	return result.String() + transform(text[runStart:])
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func isVisible(r rune) bool { return !unicode.IsSpace(r) && !isIgnorable(r) }

// isIgnorable reports whether r has no visible glyph, although it is not white space.
func isIgnorable(r rune) bool {
	const braillePatternBlank = '\u2800'
	return r >= utf8.RuneSelf && (r == braillePatternBlank ||
		unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}

func removeIgnorable(text string) string {
	return strings.Map(func(r rune) rune {
		if isIgnorable(r) {
			return -1
		}
		return r
	}, text)
}
