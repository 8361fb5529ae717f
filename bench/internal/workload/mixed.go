package workload

import (
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/feed"
)

const (
	readerInterval    = 4  // every fourth user of a graph is a reader, and has an inbox
	coldVisitInterval = 20 // every twentieth visit is by another user, who has no inbox
	visitBatchSize    = 1000
)

// newMixedCases returns the mixed workload without and with the visits by users who have no inbox.
func newMixedCases(name string, targets Targets, latency time.Duration) []Case {
	return []Case{
		{Name: name + ", readers only", Targets: targets, BatchSize: visitBatchSize, latency: latency, runCall: call.runReaderVisit},
		{Name: name, Targets: targets, BatchSize: visitBatchSize, latency: latency, runCall: call.runAnyVisit, prepareBatch: newColdInboxReset()},
	}
}

// seedGraph loads g. Each user posts one to five messages: fewer if g has more edges.
func (e *Environment) seedGraph(g *graph.Graph) {
	e.graph = g
	e.authors = e.createUsers(g.UserCount)
	for i := 0; i < g.UserCount; i += readerInterval {
		e.readers = append(e.readers, e.users[i])
	}
	edges := make([]graph.Edge, len(g.Edges))
	for i, edge := range g.Edges {
		edges[i] = graph.Edge{Fan: e.users[edge.Fan-1], Target: e.users[edge.Target-1]}
	}
	e.seedTimelines(edges, g.UserCount*min(max(2_000_000/len(edges), 1), 5), drawTypicalLikeCount)
}

// getColdUserIndex returns the index in e.users of the user who makes the cold
// visit that has callNumber. It takes the users who are not readers round-robin.
func (e *Environment) getColdUserIndex(callNumber int) int {
	ordinal := callNumber / coldVisitInterval % (len(e.users) - len(e.readers))
	return ordinal + ordinal/(readerInterval-1) + 1
}

// newColdInboxReset returns a function that deletes the inboxes built by the cold
// visits of the previous batch, so that the number of inboxes stays constant, and
// those of the next batch's cold users.
func newColdInboxReset() func(e *Environment, firstCallNumber int) {
	var previousKeys []string
	return func(e *Environment, firstCallNumber int) {
		var nextKeys []string
		for number := firstCallNumber; number < firstCallNumber+visitBatchSize; number++ {
			if number%coldVisitInterval == 0 {
				nextKeys = append(nextKeys, storedkeys.Format(storedkeys.Inbox, e.users[e.getColdUserIndex(number)]))
			}
		}
		if previousKeys != nil {
			e.deleteCacheKeys(append(previousKeys, nextKeys...))
		}
		previousKeys = nextKeys
	}
}

func (c call) runAnyVisit() {
	if c.number%coldVisitInterval == 0 {
		c.runVisit(c.getColdUserIndex(c.number))
	} else {
		c.runReaderVisit()
	}
}

func (c call) runReaderVisit() { c.runVisit(c.random.IntN(len(c.readers)) * readerInterval) }

func (c call) drawEvent(probability float64) bool { return c.random.Float64() < probability }

// runVisit makes the calls of one visit by c.users[userIndex].
func (c call) runVisit(userIndex int) {
	viewer := c.users[userIndex]
	viewed := c.browseHome(viewer)
	if c.drawEvent(0.5) {
		user := c.pickUser()
		if viewed.ID != 0 {
			user = viewed.Author
		}
		measure.Must(c.service.GetProfile(c.ctx, viewer, user))
		measure.Must(c.service.GetPersonalPage(c.ctx, viewer, user, ""))
	}
	if c.drawEvent(0.3) {
		c.postOrRepost(c.ctx, c.random, viewer, viewed)
	}
	if c.drawEvent(0.2) {
		c.followNewTarget(userIndex)
	}
}

// browseHome reads pages, and likes and comments on some entries. It returns one
// message of the last page that has any, or the zero value.
func (c call) browseHome(viewer weibo.UserID) (viewed weibo.MessageInfo) {
	var after feed.Cursor
	for {
		page := measure.Must(c.service.GetHomePage(c.ctx, viewer, after))
		if len(page.Items) == 0 {
			return viewed
		}
		viewed = pickElement(c.random, page.Items).MessageInfo
		if c.drawEvent(0.4) {
			c.likeEntry(viewer, page)
		}
		if c.drawEvent(0.04) {
			measure.Must(c.service.AddComment(c.ctx, viewer, resolvePlainRepost(viewed), messageContent[:60]))
		}
		after = page.Next
		if !c.drawEvent(0.6) || after == "" {
			return viewed
		}
	}
}

// followNewTarget makes c.users[fanIndex] follow another user, chosen in proportion
// to fan count. It does nothing if 100 choices are all followed already.
func (c call) followNewTarget(fanIndex int) {
	for range 100 {
		edge := graph.Edge{Fan: weibo.UserID(fanIndex + 1), Target: pickElement(c.random, c.graph.Edges).Target}
		if edge.Fan == edge.Target || c.graph.HasEdge(edge) {
			continue
		}
		if _, isAdded := c.addedEdges.LoadOrStore(edge, true); !isAdded {
			measure.Must(c.service.FollowUser(c.ctx, c.users[edge.Fan-1], c.users[edge.Target-1]))
			return
		}
	}
}
