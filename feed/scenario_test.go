package feed_test

import (
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

// A scenario is an action that a test pauses or crashes at a breakpoint. Breakpoint n
// is the moment after the server has run the action's nth command, before the client
// reads the reply.
type scenario struct {
	setup       sequence // runs first
	action      step
	competitors sequence // runs while action is paused, or after it has crashed

	isUnsampled bool // on a cluster every breakpoint is tested, even in a quick run
	writesOnly  bool // only commands that may write are breakpoints
}

func (sc scenario) String() string {
	name := sc.action.name
	if len(sc.setup) > 0 {
		name += "_after_" + sc.setup.String()
	}
	if len(sc.competitors) > 0 {
		name += "_vs_" + sc.competitors.String()
	}
	return name
}

func (sc scenario) isExpensive() bool {
	return sc.action.isExpensive || slices.ContainsFunc(sc.setup, func(s step) bool { return s.isExpensive })
}

// setUp flushes db, which must be dedicated to the test, and runs the setup steps on new seeded data.
func (sc scenario) setUp(t *testing.T, db *redistest.DB) seededFixture {
	db.DoOnAllNodes("FLUSHALL")
	s := newSeededFixture(t, db)
	s.runSteps(sc.setup...)
	return s
}

// runWithConsumer calls test on data like that of setUp, with an event consumer that polls between all steps. It
// then checks that the consumer's replica equals the stored state, once any interrupted write is recovered.
func (sc scenario) runWithConsumer(t *testing.T, db *redistest.DB, test func(seededFixture) (reached bool)) (reached bool) {
	db.DoOnAllNodes("FLUSHALL")
	consumer := startEventConsumer(newFixture(t, db.WithNewPrefix(t)))
	s := consumer.writeSeedData()
	s.runSteps(sc.setup...)
	s.consumer = consumer
	consumer.resetHistory()
	reached = test(s)
	if len(s.db.Keys("journal::*")) > 0 {
		s.runSteps(stepRepair)
	}
	consumer.observeState()
	consumer.requireReplicaMatches()
	return reached
}

// audit is [fixture.audit], allowing for what the scenario's steps may add to a deleted message.
func (sc scenario) audit(s seededFixture) stateDigest {
	s.t.Helper()
	if sc.action.skipsMessageCheck || slices.ContainsFunc(sc.competitors, func(s step) bool { return s.skipsMessageCheck }) {
		return s.audit(zoe, s.message, *s.otherMessage)
	}
	return s.audit(zoe)
}

// runSerially returns the state after the setup and then steps, with no interleaving.
func (sc scenario) runSerially(t *testing.T, db *redistest.DB, steps ...step) stateDigest {
	s := sc.setUp(t, db)
	s.runConflictingSteps(steps...)
	return s.readDigest()
}

func (s seededFixture) readDigest() stateDigest { return s.readStoredState(zoe).getDigest() }

// A breakpointHook runs at every breakpoint. isWrite tells whether the last command may
// have written. If the hook returns an error, the client crashes: it sends nothing more.
type breakpointHook func(breakpoint int, isWrite bool) error

// hookAtBreakpoint returns a breakpointHook that calls hook at breakpoint target only.
func hookAtBreakpoint(target int, hook func() error) breakpointHook {
	return func(breakpoint int, _ bool) error {
		if breakpoint != target {
			return nil
		}
		return hook()
	}
}

var writeCommands = []string{"EVAL", "EVALSHA", "RPUSHX", "DEL", "UNLINK", "ZADD", "ZREM", "SET"}

// isRepetitive reports whether command is a push to a synthetic follower or a read of a
// cached message. An action may send thousands of these, and they are equivalent.
func (s seededFixture) isRepetitive(command []string) bool {
	if command[0] == "RPUSHX" {
		return len(command[1]) == len(s.inboxKey(firstSyntheticID))
	}
	return strings.HasSuffix(command[0], "GET") && strings.HasSuffix(command[1], "::view")
}

// newHookedClient returns a client that calls hook at each of the scenario's breakpoints.
func (sc scenario) newHookedClient(s seededFixture, hook breakpointHook) *weibo.Client {
	const repetitiveCommandsPerBreakpoint = 2500
	var (
		mu                          sync.Mutex
		breakpoint, repetitiveCount int
		crashErr                    error
	)
	interceptor := s.db.NewInterceptor()
	interceptor.SetHook(func(command []string, forward func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if crashErr != nil {
			return crashErr
		}
		unknownScriptCount := interceptor.UnknownScripts.Load()
		if err := forward(); err != nil {
			return err
		}
		// After NOSCRIPT the client sends the script again, and only that command counts.
		isNoScript := interceptor.UnknownScripts.Load() > unknownScriptCount
		isWrite := slices.Contains(writeCommands, command[0])
		if isNoScript || isJournalProbe(command) || sc.writesOnly && !isWrite {
			return nil
		}
		if s.isRepetitive(command) {
			repetitiveCount++
			if repetitiveCount%repetitiveCommandsPerBreakpoint != 1 {
				return nil
			}
		}
		breakpoint++
		crashErr = hook(breakpoint, isWrite)
		return crashErr
	})
	return interceptor.Client
}

// runAction runs the scenario's action, and calls hook at each breakpoint.
func (sc scenario) runAction(s seededFixture, hook breakpointHook) error {
	return sc.action.run(s.withClient(sc.newHookedClient(s, hook)))
}

// A sampling holds the sampling interval of each backend: one breakpoint in that many
// is tested. An interval of 0 skips a real backend. That of miniredis is positive, so that
// the test also runs on a machine without redis-server.
type sampling struct{ miniredis, server, cluster int }

func (s sampling) getInterval(t *testing.T, db *redistest.DB) int {
	if db.Miniredis != nil {
		require.Positive(t, s.miniredis, "sampling.miniredis")
		return s.miniredis
	}
	if db.Shards == 0 {
		return s.server
	}
	return s.cluster
}

// A sampledScenario is a scenario of which one breakpoint in interval is tested.
type sampledScenario struct {
	scenario
	interval int
}

// selectScenarios applies a sampling interval to scenarios. Each scenario costs a baseline
// run, so a large interval selects fewer scenarios instead of fewer breakpoints in each.
func selectScenarios(db *redistest.DB, scenarios []scenario, interval int) (selected []sampledScenario) {
	const sparseInterval = 3
	scenarioInterval := 1
	if len(scenarios) > 1 && interval > sparseInterval {
		scenarioInterval = min(interval/sparseInterval, len(scenarios))
	}
	// The offset gives each backend different scenarios.
	offset := len(db.Nodes)
	if db.Miniredis != nil {
		offset = 0
	}
	for i, sc := range scenarios {
		sampled := sampledScenario{sc, interval}
		switch {
		case sc.isUnsampled && db.Shards > 0:
			sampled.interval = 1
		case (i+offset)%scenarioInterval != 0:
			continue
		case scenarioInterval > 1 && sc.action.erasedUser != 0: // an erasure has several times as many breakpoints
			sampled.interval = 4 * sparseInterval
		case scenarioInterval > 1:
			sampled.interval = sparseInterval
		case interval < sparseInterval && !sc.writesOnly && sc.isExpensive():
			sampled.interval = interval * sparseInterval
		}
		selected = append(selected, sampled)
	}
	return selected
}

// A baseline is a scenario whose action has run once with no fault and no competitor.
type baseline struct {
	scenario
	db            *redistest.DB
	before, after stateDigest // the state before and after the action
	breakpoints   []int       // the sample to test
}

// runBaseline returns a baseline with no breakpoints if the action had nothing to do.
func (sc sampledScenario) runBaseline(t *testing.T, db *redistest.DB) baseline {
	s := sc.setUp(t, db)
	base := baseline{scenario: sc.scenario, db: db, before: s.readDigest()}
	var lastBreakpoint atomic.Int64
	require.NoError(t, sc.runAction(s, func(breakpoint int, _ bool) error {
		lastBreakpoint.Store(int64(breakpoint))
		return nil
	}))
	breakpointCount := int(lastBreakpoint.Load())
	base.after = s.readDigest()
	if breakpointCount == 0 {
		// On a standalone server most writes are atomic, which leaves nothing to recover.
		require.True(t, sc.action.isRecovery && db.Shards == 0, "action %s sent no command", sc.action.name)
		return base
	}
	seed := int(crc32.ChecksumIEEE([]byte(t.Name())) >> 1)
	for breakpoint := 1 + seed%min(sc.interval, breakpointCount); breakpoint <= breakpointCount; breakpoint += sc.interval {
		base.breakpoints = append(base.breakpoints, breakpoint)
	}
	return base
}

// runScenarios runs test as a subtest for a sample of scenarios. The sample is deterministic.
func runScenarios(t *testing.T, db *redistest.DB, scenarios []scenario, sample sampling, test func(*testing.T, baseline)) {
	db.SkipMiniredisInQuickRun()
	interval := sample.getInterval(t, db)
	if interval == 0 {
		t.Skip("the sampling interval of this backend is 0")
	}
	selected, idleCount := selectScenarios(db, scenarios, interval), 0
	for _, sc := range selected {
		t.Run(sc.String(), func(t *testing.T) {
			base := sc.runBaseline(t, db)
			if len(base.breakpoints) == 0 {
				idleCount++
				t.Skip("the interrupted write is atomic on this backend")
			}
			test(t, base)
		})
	}
	require.Greater(t, len(selected), idleCount, "no scenario in the sample has a breakpoint")
}

// forEachBreakpoint runs test as a subtest for each sampled breakpoint, on new data. test
// reports whether its hook ran. The number of commands depends on which shards the
// generated IDs map to, so an action can return before the breakpoint. The subtest then
// repeats at the preceding breakpoint, and fails if the hook never runs.
func (base baseline) forEachBreakpoint(t *testing.T, namePrefix string, test func(t *testing.T, s seededFixture, breakpoint int) (reached bool)) {
	for i, sampled := range base.breakpoints {
		passed := t.Run(namePrefix+strconv.Itoa(sampled), func(t *testing.T) {
			runTest := func(breakpoint int) (reached bool) {
				if !base.writesOnly && i%2 == 1 { // every other race runs with the event log disabled
					return test(t, base.setUp(t, base.db), breakpoint)
				}
				return base.runWithConsumer(t, base.db, func(s seededFixture) bool { return test(t, s, breakpoint) })
			}
			for breakpoint := sampled; !runTest(breakpoint); breakpoint-- {
				require.Greater(t, breakpoint, 1, "the hook ran at no breakpoint from 1 to %d", sampled)
			}
		})
		if !passed {
			return
		}
	}
}
