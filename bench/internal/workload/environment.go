package workload

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/baseline"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/storedkeys"
)

var (
	setupContext   = context.Background()
	messageContent = strings.Repeat("Some words. ", 10)
)

// An Environment is one implementation, connected to its own servers, and the
// IDs that it has generated. Its methods panic on an error.
type Environment struct {
	name    implementation.Name
	config  implementation.ConnConfig
	service implementation.Implementation

	users             []weibo.UserID
	readers, authors  []weibo.UserID   // subsets of users
	unfollowedAuthors [][]weibo.UserID // by index in readers
	messages          []weibo.MessageInfo

	graph      *graph.Graph // its user n is users[n-1]
	addedEdges sync.Map     // the set of graph.Edge that calls have added

	hasDeletedCacheKeys bool
}

// NewEnvironment connects the named implementation to the servers at addresses.
func NewEnvironment(name implementation.Name, addresses []string) *Environment {
	e := &Environment{name: name}
	e.connect(implementation.ConnConfig{Addresses: addresses})
	return e
}

func (e *Environment) connect(config implementation.ConnConfig) {
	if e.service != nil {
		measure.Check(e.service.Close())
	}
	e.config = config
	if e.name == implementation.Library {
		e.service = measure.Must(implementation.OpenLibrary(config))
	} else {
		e.service = measure.Must(baseline.Open(e.name, config))
	}
}

// hashSeed maps consecutive integers to seeds that differ in many bits.
func hashSeed(seed int) uint64 { return uint64(seed+1) * 0x9e3779b97f4a7c15 }

func newRandom(seed int) *rand.Rand { return rand.New(rand.NewPCG(hashSeed(seed), 1)) }

func pickElement[T any](random *rand.Rand, elements []T) T {
	return elements[random.IntN(len(elements))]
}

func (e *Environment) createUsers(count int) []weibo.UserID {
	ids := measure.Collect(count, func(i int) weibo.UserID {
		return measure.Must(e.service.CreateUser(setupContext, fmt.Sprint("user", len(e.users)+i)))
	})
	e.users = append(e.users, ids...)
	return ids
}

// getSyntheticUser returns an ID that has no account.
func getSyntheticUser(index int) weibo.UserID { return weibo.UserID(10_000_000 + index) }

func getSyntheticUsers(count int) []weibo.UserID {
	ids := make([]weibo.UserID, count)
	for i := range ids {
		ids[i] = getSyntheticUser(i)
	}
	return ids
}

// listEdges returns the edges from fans[i] to getTargets(i), for each index i.
func listEdges(fans []weibo.UserID, getTargets func(fanIndex int) []weibo.UserID) (edges []graph.Edge) {
	for i, fan := range fans {
		for _, target := range getTargets(i) {
			edges = append(edges, graph.Edge{Fan: fan, Target: target})
		}
	}
	return edges
}

// seedTimelines stores edges and messageCount messages, and reads each reader's first page.
func (e *Environment) seedTimelines(edges []graph.Edge, messageCount int, drawLikeCount func(*rand.Rand) int) {
	measure.Check(e.service.LoadFollows(setupContext, edges, func() { e.publishMessages(messageCount, drawLikeCount) }))
	e.readFirstPages()
}

func (e *Environment) getAllAuthors(int) []weibo.UserID { return e.authors }

// drawTypicalLikeCount gives half of the messages no like, and 1% of them 50 or more.
func drawTypicalLikeCount(random *rand.Rand) int { return int(min(0.5/random.Float64(), 500)) }

// drawHighLikeCount gives 90% of the messages over 32 likes.
func drawHighLikeCount(random *rand.Rand) int {
	if random.IntN(10) == 0 {
		return random.IntN(33)
	}
	return 33 + drawTypicalLikeCount(random)
}

// publishMessages posts count messages, round-robin over the authors, and adds their likes.
func (e *Environment) publishMessages(count int, drawLikeCount func(*rand.Rand) int) {
	firstIndex := len(e.messages)
	for len(e.messages) < firstIndex+count {
		previous := e.messages
		batch := measure.Collect(min(firstIndex+count-len(previous), 256), func(i int) weibo.MessageInfo {
			random := newRandom(len(previous) + i)
			var candidate weibo.MessageInfo
			if len(previous) > 0 {
				candidate = pickElement(random, previous[max(0, len(previous)-2000):])
			}
			// The prime step keeps the most followed authors, which come first, from posting consecutively.
			author := e.authors[(len(previous)+i)*104_729%len(e.authors)]
			return e.postOrRepost(setupContext, random, author, candidate)
		})
		e.messages = append(e.messages, batch...)
	}

	type like struct {
		user weibo.UserID
		id   weibo.MessageID
	}
	var likes []like
	random := newRandom(-len(e.messages))
	for _, message := range e.messages[firstIndex:] {
		firstUserIndex := random.IntN(len(e.users))
		for i := range min(drawLikeCount(random), len(e.users)) {
			likes = append(likes, like{user: e.users[(firstUserIndex+i)%len(e.users)], id: resolvePlainRepost(message)})
		}
	}
	measure.RunParallel(len(likes), func(i int) { measure.Must(e.service.LikeMessage(setupContext, likes[i].user, likes[i].id)) })
}

// resolvePlainRepost returns the ID that receives the likes and comments of message: its origin, if it is a plain repost.
func resolvePlainRepost(message weibo.MessageInfo) weibo.MessageID {
	if message.Origin != weibo.NoOrigin && message.Content == "" {
		return message.Origin
	}
	return message.ID
}

// postOrRepost reposts candidate, unless it is zero, with probability 0.1, and
// otherwise posts a new message. Half of the reposts are plain.
func (e *Environment) postOrRepost(ctx context.Context, random *rand.Rand, author weibo.UserID, candidate weibo.MessageInfo) weibo.MessageInfo {
	choice := random.IntN(20)
	if choice >= 2 || candidate.ID == 0 {
		return measure.Must(e.service.PostMessage(ctx, author, messageContent, weibo.NoOrigin))
	}
	origin := candidate.ID
	if candidate.Origin != weibo.NoOrigin {
		origin = candidate.Origin
	}
	return measure.Must(e.service.PostMessage(ctx, author, messageContent[:40*choice], origin))
}

// readFirstPages reads each reader's first page, which builds the library's inboxes.
func (e *Environment) readFirstPages() {
	measure.RunParallel(len(e.readers), func(i int) { measure.Must(e.service.GetHomePage(setupContext, e.readers[i], "")) })
}

// deleteReaderInboxes simulates readers whose inboxes have expired.
func (e *Environment) deleteReaderInboxes() {
	e.deleteCacheKeys(storedkeys.FormatAll(storedkeys.Inbox, e.readers))
}

// deleteMessageCaches simulates messages whose cache entries have expired.
func (e *Environment) deleteMessageCaches() {
	keys := make([]string, len(e.messages))
	for i, message := range e.messages {
		keys[i] = storedkeys.Format(storedkeys.MessageCache, message.ID)
	}
	e.deleteCacheKeys(keys)
}

// deleteCacheKeys deletes keys that only the library has. The first call must
// find one of them, so that a renamed key cannot turn a cold read into a warm one.
func (e *Environment) deleteCacheKeys(keys []string) {
	if e.name != implementation.Library {
		return
	}
	deletedCount := measure.Must(e.config.DeleteKeys(keys))
	if deletedCount == 0 && !e.hasDeletedCacheKeys {
		log.Panicf("none of %d cache keys such as %s exists", len(keys), keys[0])
	}
	e.hasDeletedCacheKeys = true
}
