package workload

import (
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/internal/redistest"
)

func TestNewMixedCases_OneVisitInTwentyBuildsAnInbox(t *testing.T) {
	node := redistest.StartDedicated(t, redistest.Config{}).Nodes[0]
	countInboxes := func() int {
		keys, err := redis.Strings(node.Do("KEYS", storedkeys.InboxPattern))
		require.NoError(t, err)
		return len(keys)
	}
	g, err := graph.Generate(170, 3, 1)
	require.NoError(t, err)
	e := NewEnvironment(implementation.Library, []string{node.Addr})
	t.Cleanup(func() { require.NoError(t, e.service.Close()) })
	e.seedGraph(g)

	mixedCase := newMixedCases("Mixed workload", nil, 0)[1]
	for batchIndex := range 3 { // the last batch reuses some of the 127 users who are not readers
		firstCallNumber := batchIndex * mixedCase.BatchSize
		mixedCase.PrepareBatch(e, firstCallNumber)
		require.Equal(t, len(e.readers), countInboxes(), "before batch %d", batchIndex)
		require.Len(t, mixedCase.RunBatch(e, firstCallNumber).Latencies, mixedCase.BatchSize)
		require.Equal(t, len(e.readers)+mixedCase.BatchSize/20, countInboxes(), "after batch %d", batchIndex)
	}
}

func TestListSuites_CaseNamesAreUnique(t *testing.T) {
	isUsed := map[string]bool{}
	for _, suite := range ListSuites(Options{EdgeListPath: "edges.txt"}) {
		for _, c := range suite.Cases {
			require.False(t, isUsed[c.Name], c.Name)
			isUsed[c.Name] = true
		}
	}
	require.Contains(t, isUsed, "Mixed workload, edges.txt")
}
