package topology

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weibo/weibo/internal/rdb/dial"
	"github.com/weibo/weibo/internal/rdb/pipeline"
)

const (
	minRefreshInterval = 50 * time.Millisecond
	refreshTimeout     = time.Second
	hedgeDelay         = 100 * time.Millisecond // after which the next source is queried too

	// replacementGracePeriod is how long a cluster must fail every query before the client
	// accepts another at a seed's address. One failure may be only a closed connection or a slow command.
	replacementGracePeriod = dial.DefaultTimeout
)

// A Refresh is one discovery in the background.
type Refresh struct {
	done      chan struct{}
	startedAt time.Time
	isOverdue bool // the previous discovery succeeded, but more than maxPrimaryAge ago

	// Guarded by Topology.mu.
	isFinished, hasFailed bool
}

// Wait returns nil when the refresh has ended, successfully or not, or the error of ctx.
func (r *Refresh) Wait(ctx context.Context) error {
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// RefreshAfterFailure starts a refresh because a node failed. It begins with the
// next sentinel, as the previous one may be partitioned together with that node.
func (t *Topology) RefreshAfterFailure() *Refresh { return t.startRefresh(true) }

// startRefresh returns the refresh that is running or has just ended, or else starts one.
func (t *Topology) startRefresh(shouldRotateSentinel bool) *Refresh {
	t.mu.Lock()
	defer t.mu.Unlock()
	previous, age := t.latestRefresh, t.getDiscoveryAge()
	if previous != nil && (!previous.isFinished || age < minRefreshInterval) {
		return previous
	}
	if shouldRotateSentinel {
		t.sentinelIndex = (t.sentinelIndex + 1) % len(t.dialer.Seeds())
	}
	refresh := &Refresh{done: make(chan struct{}), startedAt: time.Now()}
	refresh.isOverdue = age > maxPrimaryAge && (previous == nil || !previous.hasFailed)
	t.latestRefresh = refresh
	go func() {
		err := t.Discover(t.ctx, refreshTimeout) // on failure, calls report the errors of the old map's nodes
		t.mu.Lock()
		defer t.mu.Unlock()
		refresh.isFinished = true
		refresh.hasFailed = err != nil
		close(refresh.done)
	}()
	return refresh
}

func (t *Topology) getDiscoveryAge() time.Duration { return time.Since(*t.discoveredAt.Load()) }

// Discover applies the slot assignment of the first source that responds within timeout.
func (t *Topology) Discover(ctx context.Context, timeout time.Duration) error {
	query := t.queryClusterNode
	if t.usesSentinel() {
		query = t.querySentinel
	}
	graceEndsAt := time.Now().Add(replacementGracePeriod)
	assignment, err := queryHedged(ctx, timeout, t.listSources(), query)
	var replaced clusterReplacedError
	for errors.As(err, &replaced) && time.Now().Before(graceEndsAt) {
		time.Sleep(minRefreshInterval)
		assignment, err = queryHedged(ctx, timeout, t.listSources(), query)
	}
	if errors.As(err, &replaced) && pipeline.GetContextError(ctx) == nil {
		assignment, err = replaced.assignment, nil
	}
	if err == nil {
		t.applyAssignment(assignment)
	}
	now := time.Now()
	t.discoveredAt.Store(&now)
	return err
}

// listSources returns the addresses to query, in order.
func (t *Topology) listSources() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	seeds := t.dialer.Seeds()
	if t.usesSentinel() {
		return slices.Concat(seeds[t.sentinelIndex:], seeds[:t.sentinelIndex])
	}
	sources := slices.Concat(seeds, t.memberAddresses)
	rand.Shuffle(len(sources), func(i, j int) { sources[i], sources[j] = sources[j], sources[i] })
	return sources
}

type queryFunc func(ctx context.Context, address string) (slotAssignment, error)

// queryHedged returns the first successful response. It queries the next source when
// one fails or is slow, so that all have been queried after half of timeout.
func queryHedged(ctx context.Context, timeout time.Duration, sources []string, query queryFunc) (slotAssignment, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type response struct {
		assignment slotAssignment
		err        error
	}
	responses := make(chan response, len(sources))
	delay := min(hedgeDelay, timeout/2/time.Duration(len(sources)))
	var failures []error
	for nextIndex := 0; len(failures) < len(sources); nextIndex++ {
		var hedgeTimer <-chan time.Time
		if nextIndex < len(sources) {
			source := sources[nextIndex]
			hedgeTimer = time.After(delay)
			go func() {
				assignment, err := query(ctx, source)
				assignment.sourceAddress = source
				responses <- response{assignment, err}
			}()
		}
		select {
		case received := <-responses:
			if received.err == nil {
				return received.assignment, nil
			}
			failures = append(failures, fmt.Errorf("node %s: %w", received.assignment.sourceAddress, received.err))
		case <-hedgeTimer:
		}
	}
	return slotAssignment{}, errors.Join(failures...)
}
