// Package graph reads and generates follower graphs.
package graph

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weibo/weibo"
)

// An Edge is one follow.
type Edge struct{ Fan, Target weibo.UserID }

// A Graph has the users from 1 to UserCount, and distinct edges in ascending order.
type Graph struct {
	UserCount    int
	Edges        []Edge
	SkippedCount int // self-loops and duplicate edges in the input

	// Columns describes the columns of the edge list that the graph was read from.
	Columns Columns
}

func compareEdges(a, b Edge) int {
	return cmp.Or(cmp.Compare(a.Fan, b.Fan), cmp.Compare(a.Target, b.Target))
}

func newGraph(userCount int, edges []Edge) (*Graph, error) {
	inputCount := len(edges)
	slices.SortFunc(edges, compareEdges)
	edges = slices.DeleteFunc(slices.Compact(edges), func(edge Edge) bool { return edge.Fan == edge.Target })
	if len(edges) == 0 {
		return nil, errors.New("the graph has no follows")
	}
	return &Graph{UserCount: userCount, Edges: edges, SkippedCount: inputCount - len(edges)}, nil
}

// HasEdge reports whether edge is in the graph.
func (g *Graph) HasEdge(edge Edge) bool {
	_, found := slices.BinarySearchFunc(g.Edges, edge, compareEdges)
	return found
}

// GroupEdges returns the adjacency lists of edges in both directions, each in the order of edges.
func GroupEdges(edges []Edge) (targetsByFan, fansByTarget map[weibo.UserID][]weibo.UserID) {
	targetsByFan = map[weibo.UserID][]weibo.UserID{}
	fansByTarget = map[weibo.UserID][]weibo.UserID{}
	for _, edge := range edges {
		targetsByFan[edge.Fan] = append(targetsByFan[edge.Fan], edge.Target)
		fansByTarget[edge.Target] = append(fansByTarget[edge.Target], edge.Fan)
	}
	return targetsByFan, fansByTarget
}

// Generate returns a graph whose in-degree and out-degree are both heavy-tailed.
// The median user follows about medianFollowing others, and no user follows more
// than half of userCount.
func Generate(userCount, medianFollowing int, seed uint64) (*Graph, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	popularity := rand.NewZipf(random, 1.05, 20, uint64(userCount-1))
	var edges []Edge
	for fan := 1; fan <= userCount; fan++ {
		followingCount := min(int(float64(medianFollowing)*math.Exp(1.1*random.NormFloat64()))+1, userCount/2)
		isExcluded := map[int]bool{fan: true}
		for len(isExcluded) <= followingCount {
			target := 1 + int(popularity.Uint64())
			if !isExcluded[target] {
				isExcluded[target] = true
				edges = append(edges, Edge{Fan: weibo.UserID(fan), Target: weibo.UserID(target)})
			}
		}
	}
	return newGraph(userCount, edges)
}
