package graph_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/bench/internal/graph"
)

func requirePathGraph(t *testing.T, text string) *graph.Graph {
	t.Helper()
	g, err := graph.ParseEdgeList(strings.NewReader(text))
	require.NoError(t, err, text)
	require.Equal(t, 3, g.UserCount, text)
	require.Equal(t, []graph.Edge{{Fan: 1, Target: 2}, {Fan: 2, Target: 3}}, g.Edges, text)
	return g
}

func TestParseEdgeList_AcceptsCommonFormats(t *testing.T) {
	for _, text := range []string{
		"id_1,id_2\n0,7\n7,9\n",
		"\ufeff\"from\",\"to\"\r\n0,7\r\n7,9\r\n",
		"% KONECT\n\nnode 1\tnode 2\n0\t7\n# more\n7, 9",
		"0\t7\n7\t9\n",
		"# SNAP\r\n0 7\r\n\r\n 7  9 ",
		"\ufeff0,7\n\"7\";\"9\"",
		"０，７\n７\u3000９",
		"0 0\n0 7\n7 9\n0 7",
		"0 7 # a trailing comment\n  % an indented one\n7 9%another",
		"0,7,,\n,,,\n7,9,,",
	} {
		assert.False(t, requirePathGraph(t, text).Columns.HasExtra, text)
	}
}

func TestParseEdgeList_IgnoresColumnsAfterSecond(t *testing.T) {
	for _, text := range []string{
		"% asym positive\n% 2 3 3\n0 7 1 1234567890\n7 9 -1 1234567891\n", // KONECT
		"0 7 {}\n7 9 {}\n", // NetworkX
		"0 7 {'weight': 0.5, 'color': 'red'}\n7 9 {'color': '#fff'}\n",
		"source,target,weight\n0,7,1e-3\n7,9,\n",
		"0;7;1,5\n7;9;2,5\n",
	} {
		assert.True(t, requirePathGraph(t, text).Columns.HasExtra, text)
	}
}

func TestParseEdgeList_ErrorNamesInvalidLine(t *testing.T) {
	for _, line := range []string{
		"1", "a b", "-1 2", "1.5 2", "1 x 3", "1,,3", ",2,3", "1 # 2",
		`"1,234","5"`, "1,234\t5", "5;1,234", "5 1,234", "1 99999999999999999999", "1 2" + strings.Repeat(" ", 1<<16),
	} {
		_, err := graph.ParseEdgeList(strings.NewReader("1 2\n" + line))
		assert.ErrorContains(t, err, "line 2", "%.20q", line)
	}
	for text, expected := range map[string]string{
		"# nothing":                             "no follows",
		"id_1,id_2\n":                           "no follows",
		"1,x\n1,2":                              "line 1",
		"1,x,y\n1,2":                            "line 1",
		"-1,-2\n1,2":                            "line 1",
		"id_1,id_2\nid_1,id_2\n1,2":             "line 2",
		"# a\r\nid_1,id_2\r\n1,2\r\n3,four\r\n": `line 4: expected two non-negative integers, the follower and the user followed, got "3,four"`,
	} {
		_, err := graph.ParseEdgeList(strings.NewReader(text))
		assert.ErrorContains(t, err, expected, text)
	}
}

func TestLoadFile_DecompressesAndReportsColumns(t *testing.T) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte("to,from,weight\r\n5,6,1\r\n5,5,1\r\n"))
	require.NoError(t, errors.Join(err, writer.Close()))
	path := filepath.Join(t.TempDir(), "edges.csv.gz")

	require.NoError(t, os.WriteFile(path, compressed.Bytes(), 0o600))
	var report strings.Builder
	g, err := graph.LoadFile(path, &report)
	require.NoError(t, err)
	assert.True(t, g.HasEdge(graph.Edge{Fan: 1, Target: 2}))
	assert.False(t, g.HasEdge(graph.Edge{Fan: 2, Target: 1}))
	assert.Equal(t, path+": 2 users and 1 follows; 1 self-loops and duplicates skipped; column 1 is the follower, "+
		`and column 2 is the user followed; later columns are ignored; the header is "to,from,weight"`+"\n", report.String())

	require.NoError(t, os.WriteFile(path, compressed.Bytes()[:compressed.Len()-4], 0o600))
	_, err = graph.LoadFile(path, io.Discard)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestGenerate_DegreesAreHeavyTailed(t *testing.T) {
	g, err := graph.Generate(3000, 50, 1)
	require.NoError(t, err)
	targetsByFan, fansByTarget := graph.GroupEdges(g.Edges)
	assert.Greater(t, len(fansByTarget[1]), 10*len(g.Edges)/g.UserCount)
	var followingCounts []int
	for _, targets := range targetsByFan {
		followingCounts = append(followingCounts, len(targets))
	}
	slices.Sort(followingCounts)
	assert.InDelta(t, 50, followingCounts[len(followingCounts)/2], 3)
	assert.Greater(t, followingCounts[len(followingCounts)-5], 1000)
}
