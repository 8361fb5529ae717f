package feed_test

import (
	"context"
	"testing"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

// These users have no account unless a test imports one.
const (
	lin weibo.UserID = 1 + iota
	mei
	kai
	zoe
)

var (
	ctx = context.Background()

	// baseTime is the initial server time in tests that set the miniredis clock.
	baseTime = time.Date(2026, time.May, 4, 12, 0, 0, 0, time.UTC)
	// importTime is the timestamp that tests pass to feed.At.
	importTime = time.Date(2015, time.March, 1, 8, 0, 0, 0, time.UTC)

	// topicNames are the topics whose pages the audit reads, in canonical form.
	topicNames = []string{"go", "redis", "话题"}
)

func newResult[T any](value T, err error) redistest.Result[T] { return redistest.NewResult(value, err) }

// selectByMode returns exhaustive if WEIBO_TEST_ALL is set, and quick otherwise.
func selectByMode[T any](quick, exhaustive T) T {
	if redistest.IsExhaustive() {
		return exhaustive
	}
	return quick
}

func skipUnlessExhaustive(t *testing.T) {
	t.Helper()
	if !redistest.IsExhaustive() {
		t.Skip("slow: set WEIBO_TEST_ALL=1 to run it")
	}
}

// forEachBackend runs test on miniredis, a standalone server and a cluster.
func forEachBackend(t *testing.T, test func(*testing.T, fixture)) {
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { test(t, newFixture(t, db)) })
}

// forEachBackendOnFakeClock is [forEachBackend] with [fixture.runOnFakeClock].
func forEachBackendOnFakeClock(t *testing.T, test func(*testing.T, fixture)) {
	forEachBackend(t, func(_ *testing.T, fx fixture) { fx.runOnFakeClock(test) })
}

// forEachRealServer is [forEachBackend] for a test that is slow on miniredis, where
// only the exhaustive run includes it.
func forEachRealServer(t *testing.T, test func(*testing.T, fixture)) {
	forEachBackend(t, func(t *testing.T, fx fixture) {
		if fx.db.Miniredis != nil {
			skipUnlessExhaustive(t)
		}
		test(t, fx)
	})
}

// runOnStandaloneServer runs test on the standalone server only.
func runOnStandaloneServer(t *testing.T, test func(*testing.T, fixture)) {
	forEachBackend(t, func(t *testing.T, fx fixture) {
		if fx.db.Miniredis != nil || fx.db.Shards > 0 {
			t.Skip("runs on the standalone server only")
		}
		test(t, fx)
	})
}

func (fx fixture) skipOnMiniredis() {
	if fx.db.Miniredis != nil {
		fx.t.Skip("miniredis runs scripts too slowly for this number of writes")
	}
}

// scaleForBackend returns count on a real server, and count/5 on miniredis.
func (fx fixture) scaleForBackend(count int) int {
	if fx.db.Miniredis != nil {
		return count / 5
	}
	return count
}

func newPointer[T any](value T) *T { return &value }
