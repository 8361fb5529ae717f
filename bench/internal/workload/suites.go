package workload

import (
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/measure"
)

const (
	rueidis       = implementation.Rueidis
	rueidisCached = implementation.RueidisCached
	redigo        = implementation.Redigo

	defaultUserCount = 3000
)

// Options selects the graphs that the mixed workload runs on besides the default one.
type Options struct {
	UserCount, MedianFollowing int // of the second generated graph
	GraphSeed                  uint64
	EdgeListPath               string // optional
}

// ListSuites returns every suite. No data is generated until a suite is seeded.
func ListSuites(options Options) []Suite {
	suites := []Suite{
		newDefaultGraphSuite(),
		{ShardCount: 3, Seed: seedDefaultGraph, Cases: newMixedCases("Mixed workload, 3 shards", Targets{rueidis: 1.8, rueidisCached: 0}, 0)},
		newPullModeSuite(500, Case{Name: "Home, following 500 pull-mode authors", Targets: Targets{rueidis: 1, rueidisCached: 0}, runCall: newScrollCall(1)}),
		newPullModeSuite(100, Case{Name: "Three pages, following 100 pull-mode authors", Targets: Targets{rueidis: 1.5, rueidisCached: 0}, runCall: newScrollCall(3)}),
		newWellLikedSuite(),
		newFollowing300Suite(),
		newFollowing5000Suite(),
		newUncachedMessageSuite(),
		newActiveFanSuite(),
		newManyFanSuite(),
		newBroadcastSuite(),
		newGraphSuite("second graph", func() (*graph.Graph, error) {
			return graph.Generate(options.UserCount, options.MedianFollowing, options.GraphSeed)
		}),
	}
	if options.EdgeListPath != "" {
		suites = append(suites, newGraphSuite(filepath.Base(options.EdgeListPath), func() (*graph.Graph, error) {
			return graph.LoadFile(options.EdgeListPath, io.Discard)
		}))
	}
	return suites
}

func seedDefaultGraph(e *Environment) {
	e.seedGraph(measure.Must(graph.Generate(defaultUserCount, 50, 1)))
}

func newGraphSuite(graphName string, loadGraph func() (*graph.Graph, error)) Suite {
	return Suite{
		Seed:  func(e *Environment) { e.seedGraph(measure.Must(loadGraph())) },
		Cases: newMixedCases("Mixed workload, "+graphName, Targets{rueidis: 0, rueidisCached: 0}, 0),
	}
}

// beforeEachBatch adapts steps that do not depend on the call number to Case.prepareBatch.
func beforeEachBatch(steps ...func(*Environment)) func(*Environment, int) {
	return func(e *Environment, _ int) {
		for _, step := range steps {
			step(e)
		}
	}
}

func newPublishStep(messageCount int) func(*Environment) {
	return func(e *Environment) { e.publishMessages(messageCount, drawTypicalLikeCount) }
}

// newDefaultGraphSuite ends with the cases that leave the data unlike that of a running service.
func newDefaultGraphSuite() Suite {
	const smallReadBatchSize = 15_000
	smallReadTargets := Targets{rueidis: 0, redigo: 0}
	return Suite{Seed: seedDefaultGraph, Cases: slices.Concat(
		newMixedCases("Mixed workload", Targets{rueidis: 2, rueidisCached: 2}, 0),
		newMixedCases("Mixed workload, 1 ms RTT", Targets{rueidis: 1.8, rueidisCached: 0}, time.Millisecond),
		[]Case{
			{Name: "Home, single caller", Targets: Targets{rueidis: 0, rueidisCached: 0}, BatchSize: 750, runCall: call.readHome, singleCaller: true},
			{Name: "IsFollowing, single caller, external pool", Targets: smallReadTargets, BatchSize: 2000, runCall: call.checkFollowing,
				singleCaller: true, externalPool: true},
			{Name: "IsFollowing", Targets: smallReadTargets, BatchSize: smallReadBatchSize, runCall: call.checkFollowing, shortCalls: true},
			{Name: "IsLiking", Targets: smallReadTargets, BatchSize: smallReadBatchSize, runCall: call.checkLiking, shortCalls: true},
			{Name: "Count", Targets: smallReadTargets, BatchSize: smallReadBatchSize, runCall: call.countLikes, shortCalls: true},
			{Name: "GetByID", Targets: Targets{rueidis: 0, rueidisCached: 0, redigo: 0}, BatchSize: smallReadBatchSize, runCall: call.getMessage, shortCalls: true},
			{Name: "Home, no inbox", Targets: Targets{rueidis: 0}, BatchSize: defaultUserCount / readerInterval, runCall: call.readHome,
				prepareBatch: beforeEachBatch((*Environment).deleteReaderInboxes)},
			{Name: "Like", Targets: Targets{rueidis: 0.75}, BatchSize: 7500, runCall: call.likeMessage, shortCalls: true},
			{Name: "Follow", Targets: Targets{rueidis: 0}, BatchSize: 3000, runCall: call.followAuthor, shortCalls: true},
			{Name: "Follow of a user with no posts", Targets: Targets{rueidis: 0.75}, BatchSize: 7500, runCall: call.followUserWithoutPosts, shortCalls: true},
		},
	)}
}

// createRandomGraph creates readers and authors, and returns the edges from each reader
// to followingCount random authors. Each reader has unfollowedCount others to follow later.
func (e *Environment) createRandomGraph(readerCount, authorCount, followingCount, unfollowedCount int) []graph.Edge {
	e.readers = e.createUsers(readerCount)
	e.authors = e.createUsers(authorCount)
	return listEdges(e.readers, func(readerIndex int) []weibo.UserID {
		var targets []weibo.UserID
		for _, authorIndex := range newRandom(readerIndex).Perm(authorCount)[:followingCount+unfollowedCount] {
			targets = append(targets, e.authors[authorIndex])
		}
		e.unfollowedAuthors = append(e.unfollowedAuthors, slices.Clone(targets[followingCount:]))
		return targets[:followingCount]
	})
}

// newPullModeSuite gives each author 5,001 fans. In each batch, 1,000
// of them make one call, after ten new posts. A baseline has only those 1,000,
// because the others would slow its set-up without changing its reads.
func newPullModeSuite(authorCount int, pageCase Case) Suite {
	const readerCount = 1000
	pageCase.BatchSize = readerCount
	pageCase.prepareBatch = beforeEachBatch(newPublishStep(10))
	return Suite{Cases: []Case{pageCase}, Seed: func(e *Environment) {
		e.readers = e.createUsers(readerCount)
		e.authors = e.createUsers(authorCount)
		fans := e.readers
		if e.name == implementation.Library {
			fans = slices.Concat(e.readers, getSyntheticUsers(implementation.PullModeFanCount-readerCount))
		}
		edges := listEdges(fans, e.getAllAuthors)
		e.seedTimelines(edges, 1000, drawTypicalLikeCount)
	}}
}

// newWellLikedSuite posts before each batch, so that every page has an entry to like.
func newWellLikedSuite() Suite {
	const readerCount = 3000
	publish := beforeEachBatch(func(e *Environment) { e.publishMessages(50, drawHighLikeCount) })
	targets := Targets{rueidis: 2, rueidisCached: 0}
	return Suite{
		Seed: func(e *Environment) {
			edges := e.createRandomGraph(readerCount, 1000, 50, 0)
			e.seedTimelines(edges, 2000, drawHighLikeCount)
		},
		Cases: []Case{
			{Name: "Home of well-liked posts", Targets: targets, BatchSize: readerCount, runCall: newScrollCall(1), prepareBatch: publish},
			{Name: "Home of well-liked posts, with a like", Targets: targets, BatchSize: readerCount, runCall: call.readHomeAndLike, prepareBatch: publish},
		},
	}
}

func newFollowing300Suite() Suite {
	const readerCount = 256
	targets := Targets{rueidis: 1.3, rueidisCached: 0}
	return Suite{
		Seed: func(e *Environment) {
			edges := e.createRandomGraph(readerCount, 2000, 300, 1000)
			e.seedTimelines(edges, 10*len(e.authors), drawTypicalLikeCount)
		},
		Cases: []Case{
			{Name: "First scroll of ten pages, following 300", Targets: targets, BatchSize: readerCount, runCall: newScrollCall(10),
				prepareBatch: beforeEachBatch((*Environment).deleteReaderInboxes, (*Environment).readFirstPages)},
			{Name: "Home, no inbox, following 300", Targets: Targets{rueidis: 0}, BatchSize: readerCount, runCall: newScrollCall(1),
				prepareBatch: beforeEachBatch((*Environment).deleteReaderInboxes)},
			{Name: "Follow, then Home", Targets: targets, BatchSize: 4 * readerCount, runCall: call.followAndReadHome},
		},
	}
}

func newFollowing5000Suite() Suite {
	const readerCount = 64
	return Suite{
		Seed: func(e *Environment) {
			edges := e.createRandomGraph(readerCount, 5000, 5000, 0)
			e.seedTimelines(edges, 2*len(e.authors), drawTypicalLikeCount)
		},
		Cases: []Case{
			{Name: "Home, following 5,000", Targets: Targets{rueidis: 0, rueidisCached: 0}, P99Targets: Targets{rueidis: 1.0 / 3},
				MinBatchesPerSample: 6, // over 1,000 posts, within which an inbox may have to be rebuilt
				BatchSize:           8 * readerCount, runCall: newScrollCall(1), prepareBatch: beforeEachBatch(newPublishStep(200))},
			{Name: "Home, no inbox, following 5,000", Targets: Targets{rueidis: 0}, BatchSize: readerCount, runCall: newScrollCall(1),
				prepareBatch: beforeEachBatch((*Environment).deleteReaderInboxes)},
		},
	}
}

// newUncachedMessageSuite gives each reader five authors of its own, so that no
// reader's page fills the cache for another's.
func newUncachedMessageSuite() Suite {
	const readerCount, followingCount = 1000, 5
	return Suite{
		Seed: func(e *Environment) {
			e.readers = e.createUsers(readerCount)
			e.authors = e.createUsers(readerCount * followingCount)
			edges := listEdges(e.readers, func(i int) []weibo.UserID { return e.authors[i*followingCount:][:followingCount] })
			e.seedTimelines(edges, readerCount*implementation.PageSize, drawTypicalLikeCount)
		},
		Cases: []Case{{Name: "Home of uncached messages", Targets: Targets{rueidis: 0}, BatchSize: readerCount, runCall: call.readHome,
			prepareBatch: beforeEachBatch((*Environment).deleteMessageCaches)}},
	}
}

// newActiveFanSuite has every fan read after each 50 posts, so that each post is delivered to all 900 inboxes.
func newActiveFanSuite() Suite {
	const postsPerRead = 50
	return Suite{
		Seed: func(e *Environment) {
			e.seedTimelines(e.createRandomGraph(900, 1, 1, 0), 0, drawTypicalLikeCount)
			for range 1100 / postsPerRead {
				e.readFirstPages()
				for range postsPerRead {
					call{Environment: e, ctx: setupContext}.postMessage()
				}
			}
		},
		Cases: []Case{{Name: "Post to 900 active fans", Targets: Targets{rueidis: 0}, ReportsMemory: true, BatchSize: postsPerRead,
			runCall: call.postMessage, singleCaller: true, prepareBatch: beforeEachBatch((*Environment).readFirstPages)}},
	}
}

func newManyFanSuite() Suite {
	return Suite{
		Seed: func(e *Environment) {
			e.authors = e.createUsers(1)
			e.seedTimelines(listEdges(getSyntheticUsers(200_000), e.getAllAuthors), 0, drawTypicalLikeCount)
		},
		Cases: []Case{{Name: "Post to 200,000 fans", Targets: Targets{rueidis: 0}, BatchSize: 1, LibraryBatchSize: 500,
			runCall: call.postMessage, singleCaller: true}},
	}
}

func newBroadcastSuite() Suite {
	const batchSize = 2
	return Suite{
		Seed: func(e *Environment) {
			e.authors = e.createUsers(1)
			e.readers = getSyntheticUsers(50_000)
		},
		Cases: []Case{{Name: "Broadcast to 50,000 users", Targets: Targets{rueidis: 0}, BatchSize: batchSize,
			runCall: call.broadcastMessage, singleCaller: true, prepareBatch: beforeEachBatch(newPublishStep(batchSize))}},
	}
}
