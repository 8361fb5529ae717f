package graph

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/width"

	"github.com/weibo/weibo"
)

// Columns describes how the columns of an edge list were interpreted.
type Columns struct {
	Header   string // the line of column names, or "" if there is none
	HasExtra bool   // an edge had more than two columns
}

// String states which column was taken as the follower.
func (c Columns) String() string {
	description := "column 1 is the follower, and column 2 is the user followed"
	if c.HasExtra {
		description += "; later columns are ignored"
	}
	if c.Header != "" {
		description += fmt.Sprintf("; the header is %.60q", c.Header)
	}
	return description
}

// LoadFile is [ParseEdgeList] for a file, which is gzipped if path ends in ".gz".
// It writes the graph's size and the interpretation of the columns to report.
func LoadFile(path string, report io.Writer) (*Graph, error) {
	g, err := parseFile(path)
	if err != nil {
		return nil, fmt.Errorf("read edge list %s: %w", path, err)
	}
	_, err = fmt.Fprintf(report, "%s: %d users and %d follows; %d self-loops and duplicates skipped; %v\n",
		path, g.UserCount, len(g.Edges), g.SkippedCount, g.Columns)
	return g, err
}

func parseFile(path string) (_ *Graph, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if !strings.HasSuffix(strings.ToLower(path), ".gz") {
		return ParseEdgeList(file)
	}
	decompressed, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return ParseEdgeList(decompressed)
}

// ParseEdgeList reads lines that start with two non-negative integers, the follower
// and the user followed, separated by commas, semicolons or white space. It ignores
// later columns (weights, timestamps, attributes), blank lines, comments from # or %
// to the end of the line, and a first line of column names. It renumbers the users from 1.
func ParseEdgeList(input io.Reader) (*Graph, error) {
	userIDs := map[uint64]weibo.UserID{}
	var edges []Edge
	var columns Columns
	lines := bufio.NewScanner(transform.NewReader(input, transform.Chain(xunicode.BOMOverride(transform.Nop), width.Fold)))
	lineNumber := 1
	for ; lines.Scan(); lineNumber++ {
		line := trimLine(lines.Text())
		if line == "" {
			continue
		}
		if len(edges) == 0 && columns.Header == "" && isHeader(line) {
			columns.Header = strings.TrimSpace(lines.Text())
			continue
		}
		sourceIDs, hasExtra, ok := parseEdge(line)
		if !ok {
			return nil, fmt.Errorf("line %d: expected two non-negative integers, the follower and the user followed, got %.60q", lineNumber, lines.Text())
		}
		for _, sourceID := range sourceIDs {
			if userIDs[sourceID] == 0 {
				userIDs[sourceID] = weibo.UserID(len(userIDs) + 1)
			}
		}
		edges = append(edges, Edge{Fan: userIDs[sourceIDs[0]], Target: userIDs[sourceIDs[1]]})
		columns.HasExtra = columns.HasExtra || hasExtra
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", lineNumber, err)
	}
	g, err := newGraph(len(userIDs), edges)
	if err != nil {
		return nil, err
	}
	g.Columns = columns
	return g, nil
}

func isDelimiter(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }

// trimLine removes a comment, empty trailing columns and leading white space.
func trimLine(line string) string {
	if commentIndex := strings.IndexAny(line, "#%"); commentIndex >= 0 {
		line = line[:commentIndex]
	}
	return strings.TrimSpace(strings.TrimRightFunc(line, isDelimiter))
}

const (
	idPattern        = `(\d+|"\d+")`
	delimiterPattern = `([\s\pZ]*[,;][\s\pZ]*|[\s\pZ]+)`
)

var edgePattern = regexp.MustCompile(`^` + idPattern + delimiterPattern + idPattern + `(?:$|` + delimiterPattern + `)`)

// parseEdge requires the same delimiter before and after the second column, so that
// a thousands separator, as in "1,234 5", is an error and not the edge from 1 to 234.
func parseEdge(line string) (sourceIDs [2]uint64, hasExtra, ok bool) {
	groups := edgePattern.FindStringSubmatch(line)
	if groups == nil {
		return sourceIDs, false, false
	}
	hasExtra = groups[4] != ""
	if hasExtra && strings.TrimSpace(groups[2]) != strings.TrimSpace(groups[4]) {
		return sourceIDs, false, false
	}
	fan, fanErr := strconv.ParseUint(strings.Trim(groups[1], `"`), 10, 64)
	target, targetErr := strconv.ParseUint(strings.Trim(groups[3], `"`), 10, 64)
	return [2]uint64{fan, target}, hasExtra, fanErr == nil && targetErr == nil
}

// isHeader distinguishes column names, such as "id_1,id_2" or "node 1,node 2", from
// a corrupt edge and from an edge with attributes, such as "1 2 {'color': 'red'}".
// line must have a character that is not a delimiter.
func isHeader(line string) bool {
	fields := strings.FieldsFunc(line, isDelimiter)
	hasLetter := func(field string) bool { return strings.ContainsFunc(field, unicode.IsLetter) }
	return hasLetter(fields[0]) && slices.ContainsFunc(fields[1:], hasLetter)
}
