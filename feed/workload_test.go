package feed_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

const (
	workloadUserCount = 9
	erasingWorker     = workloadUserCount // calls Erase at random, so its acknowledged writes are not verified
)

type recentMessages [5]atomic.Int64

// A workload runs one worker goroutine for each user, on several clients, and records the acknowledged
// writes.
type workload struct {
	fixture
	workers      []*worker
	successCount atomic.Int64
	recent       recentMessages
	stop         func()

	mu   sync.Mutex
	errs []error
}

// A worker makes random calls as one user. Its maps hold only acknowledged results: a failed write removes
// its entry.
type worker struct {
	fixture
	user             weibo.UserID
	random           *rand.Rand
	ownMessages      []weibo.MessageID
	exists           map[weibo.MessageID]bool
	follows          map[weibo.UserID]bool
	likes            map[weibo.MessageID]bool
	reposts          map[weibo.MessageID]bool // by origin; nil after an error, because an interrupted repost can commit later
	comments         map[weibo.CommentID]weibo.MessageID
	permanentMessage weibo.MessageID // never deleted, so it is safe for the unchecked writes of package weibo
}

// startWorkload starts the workers. useRootAPI must be false in a test that injects faults, because no
// recovery completes the multi-call sequences of package weibo.
func startWorkload(fx fixture, useRootAPI bool) *workload {
	load := &workload{fixture: fx}
	first := fx.postMessages(lin, 1)[0] // its ID also seeds the workers
	for i := range load.recent {
		load.recent[i].Store(int64(first))
	}
	runCtx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	load.stop = func() { cancel(); wg.Wait() }
	clients := []*weibo.Client{fx.db.NewClient(), fx.db.NewClient(), fx.db.NewClient()}
	fx.t.Cleanup(load.stop)
	for user := lin; user <= workloadUserCount; user++ {
		w := &worker{fixture: fx.withClient(clients[user%3]), user: user, random: rand.New(rand.NewPCG(uint64(user), uint64(first))),
			exists: map[weibo.MessageID]bool{}, follows: map[weibo.UserID]bool{},
			likes: map[weibo.MessageID]bool{}, reposts: map[weibo.MessageID]bool{},
			comments: map[weibo.CommentID]weibo.MessageID{}, permanentMessage: first}
		load.workers = append(load.workers, w)
		wg.Go(func() {
			for runCtx.Err() == nil {
				load.recordResult(w.runRandomCall(&load.recent, useRootAPI))
			}
		})
	}
	return load
}

func (load *workload) recordResult(err error) {
	if err == nil || errors.Is(err, weibo.ErrNotFound) { // another worker may have deleted the message
		load.successCount.Add(1)
		return
	}
	load.mu.Lock()
	load.errs = append(load.errs, err)
	load.mu.Unlock()
	time.Sleep(10 * time.Millisecond) // avoids a busy loop during an outage
}

// takeErrors returns the errors recorded since its previous call.
func (load *workload) takeErrors() (errs []error) {
	load.mu.Lock()
	defer load.mu.Unlock()
	errs, load.errs = load.errs, nil
	return errs
}

// waitForSuccesses waits until n more calls have succeeded.
func (load *workload) waitForSuccesses(n int64) {
	target := load.successCount.Load() + n
	require.NoError(load.t, redistest.WaitUntil("calls to succeed", func() bool { return load.successCount.Load() >= target }))
}

func recordOutcome[K comparable, V any](acknowledged map[K]V, key K, value V, err error) error {
	acknowledged[key] = value
	if err != nil {
		delete(acknowledged, key)
	}
	return err
}

func (w *worker) runRandomCall(recent *recentMessages, useRootAPI bool) error {
	other := 1 + (w.user+weibo.UserID(w.random.IntN(workloadUserCount-1)))%workloadUserCount
	id := weibo.MessageID(recent[w.random.IntN(len(recent))].Load())
	recordMessage := func(m weibo.MessageInfo, err error) error {
		if err == nil {
			w.ownMessages = append(w.ownMessages, m.ID)
			recent[w.random.IntN(len(recent))].Store(int64(m.ID))
		}
		return recordOutcome(w.exists, m.ID, true, err)
	}
	switch n := w.random.IntN(100); {
	case n < 10:
		return recordMessage(w.Post(ctx, w.user, "post"))
	case n < 11:
		return recordMessage(w.Post(ctx, w.user, "backdated", feed.At(time.Unix(1e9+w.random.Int64N(1e8), 0))))
	case n < 12:
		createdID, err := weibo.NewMessage(w.client).Create(ctx, w.user, "unpublished", id)
		return recordMessage(weibo.MessageInfo{ID: createdID}, err)
	case n < 16:
		return recordMessage(w.Repost(ctx, w.user, "quote", id, feed.RequestID(fmt.Sprint(w.random.Uint64()))))
	case n < 18 && useRootAPI && w.user != erasingWorker:
		return recordMessage(w.publishWithRootAPI(w.user, "root API", weibo.NoOrigin))
	case n < 23 && len(w.ownMessages) > 0:
		id, w.ownMessages = w.ownMessages[len(w.ownMessages)-1], w.ownMessages[:len(w.ownMessages)-1]
		return recordOutcome(w.exists, id, false, w.DeleteMessage(ctx, w.user, id))
	case n < 27:
		return recordOutcome(w.follows, other, true, newResult(w.Follow(ctx, w.user, other)).Err)
	case n < 29:
		return recordOutcome(w.follows, other, false, newResult(w.Unfollow(ctx, w.user, other)).Err)
	case n < 39:
		return recordOutcome(w.likes, id, true, newResult(w.Like(ctx, w.user, id)).Err)
	case n < 42:
		return recordOutcome(w.likes, id, false, newResult(w.Unlike(ctx, w.user, id)).Err)
	case n < 52:
		c, err := w.AddComment(ctx, w.user, id, "comment")
		if err == nil && w.random.IntN(3) == 0 {
			return w.DeleteComment(ctx, w.user, id, c.ID)
		}
		return recordOutcome(w.comments, c.ID, id, err)
	case n < 57:
		return newResult(w.Comments(ctx, id, "", 5)).Err
	case n < 59:
		name := fmt.Sprint(w.random.Uint64())
		return newResult(weibo.NewUser(w.client).Create(ctx, name, name+"@example.com", "pw")).Err
	case n < 60:
		return newResult(w.Repair(ctx)).Err
	case n < 64:
		return w.recordRepost(id, true, newResult(w.Repost(ctx, w.user, "", id)).Err)
	case n < 67:
		return w.recordRepost(id, false, newResult(w.Unrepost(ctx, w.user, id)).Err)
	case n < 69 && useRootAPI:
		return recordOutcome(w.likes, w.permanentMessage, true, weibo.NewLikeMessage(w.client, w.permanentMessage).Like(ctx, w.user))
	case n < 70 && useRootAPI:
		return recordOutcome(w.likes, w.permanentMessage, false, weibo.NewLikeMessage(w.client, w.permanentMessage).Undo(ctx, w.user))
	case n < 72 && useRootAPI:
		c, err := weibo.NewComment(w.client).Create(ctx, w.user, "pushed")
		if err == nil {
			err = weibo.NewCommentList(w.client, w.permanentMessage).Push(ctx, c)
		}
		return recordOutcome(w.comments, c, w.permanentMessage, err)
	case n < 77 && w.user == erasingWorker:
		return w.Erase(ctx, w.user)
	default:
		return newResult(w.Home(ctx, 1+weibo.UserID(w.random.IntN(workloadUserCount)), "", 10)).Err
	}
}

func (w *worker) recordRepost(origin weibo.MessageID, isReposted bool, err error) error {
	if ignoreConflictError(err) != nil {
		w.reposts = nil
	} else if err == nil && w.reposts != nil {
		w.reposts[origin] = isReposted
	}
	return err
}

// verify stops the workload, runs the audit, and checks every acknowledged write.
func (load *workload) verify() {
	load.stop()
	load.audit(workloadUserCount)
	t, isStored := load.t, map[weibo.MessageID]bool{}
	for _, id := range getStoredIDs[weibo.MessageID](load.fixture, "message", "") {
		isStored[id] = true
	}
	for _, w := range load.workers[:erasingWorker-1] {
		for _, e := range newResult(load.Entries(ctx, w.user, slices.Collect(maps.Keys(w.reposts)))).Must(t) {
			require.Equal(t, w.reposts[e.ID], e.Reposted, "repost of %d by %d", e.ID, w.user)
		}
		delete(w.follows, erasingWorker)
		for id, expected := range w.exists {
			require.Equal(t, expected, isStored[id], "message %d", id)
		}
		for target, expected := range w.follows {
			require.Equal(t, expected, newResult(weibo.NewRelationShip(load.client).IsFollowing(ctx, w.user, target)).Must(t))
		}
		for id, expected := range w.likes {
			require.Equal(t, expected && isStored[id], newResult(weibo.NewLikeMessage(load.client, id).IsLiking(ctx, w.user)).Must(t))
		}
		for comment, id := range w.comments {
			if isStored[id] {
				require.Contains(t, load.readCommentIDs(id, 100), comment)
			}
		}
	}
}

// The audit after each round checks the inboxes that the concurrent calls have built.
func TestWorkload_ConcurrentClients(t *testing.T) {
	t.Parallel()
	forEachRealServer(t, func(t *testing.T, fx fixture) {
		rounds := selectByMode(2, 6)
		for round := range rounds {
			load := startWorkload(fx, true)
			load.waitForSuccesses(100)
			if round == rounds/2 {
				fx.exceedPushLimit(mei)
			}
			load.waitForSuccesses(200)
			load.verify()
			assert.Empty(t, load.takeErrors())
		}
	})
}
