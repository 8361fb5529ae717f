package feed_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

// setOOM lowers maxmemory so that node rejects every command that may allocate memory.
func setOOM(node *redistest.Node) error {
	return newResult(node.Do("CONFIG", "SET", "maxmemory", 1)).Err
}

// forEachDedicatedServer runs test on a dedicated standalone server and on a dedicated cluster.
func forEachDedicatedServer(t *testing.T, test func(*testing.T, *redistest.DB)) {
	t.Parallel()
	for name, shards := range map[string]int{"server": 0, "cluster": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, redistest.StartDedicated(t, redistest.Config{Shards: shards}))
		})
	}
}

func clearOOM(db *redistest.DB) { db.DoOnAllNodes("CONFIG", "SET", "maxmemory", 0) }

// runWithOOMAfterCommand puts node out of memory after commandCount commands of write, and reports
// whether write sent that many.
func runWithOOMAfterCommand(t *testing.T, db *redistest.DB, write verifiableWrite, node *redistest.Node, commandCount int) bool {
	clearOOM(db)
	db.DoOnAllNodes("FLUSHALL")
	s := newExtendedFixture(t, db)
	interceptor, intercepted := s.db.NewInterceptor(), s
	intercepted.seededFixture = s.withClient(interceptor.Client)
	hasRunHook := interceptor.RunAfterCommand(commandCount, func() error { return setOOM(node) })
	if commandCount == 0 {
		require.NoError(t, setOOM(node))
	}
	err := write.run(intercepted)
	reached := hasRunHook() || commandCount == 0
	if err == nil || write.isRemoval {
		require.NoError(t, err)
		require.True(t, write.isApplied(s), "a write that returns nil must be applied")
	} else {
		require.ErrorContains(t, err, "OOM")
	}
	s.audit(zoe)
	if newResult(s.Repair(ctx)).Must(t) > 0 {
		s.audit(zoe)
	}

	clearOOM(db)
	if err != nil && !write.isApplied(s) {
		require.NoError(t, write.run(s))
		require.True(t, write.isApplied(s), "the write must take effect once memory is available")
	}
	post := s.postMessages(lin, 1)[0]
	require.Equal(t, post, s.readHomeIDs(mei, 20)[0])
	return reached
}

func TestWrites_OOMAtSampledCommands(t *testing.T) {
	forEachDedicatedServer(t, func(t *testing.T, db *redistest.DB) {
		for i, name := range slices.Sorted(maps.Keys(verifiableWrites)) {
			if !redistest.IsExhaustive() && i%3 != db.Shards%2 { // a quick run tests a different third of the writes on each backend
				continue
			}
			t.Run(name, func(t *testing.T) {
				write := verifiableWrites[name]
				// A removal may send a hundred commands, none of which is rejected, so the interval grows.
				getNextCommandCount := func(commandCount int) int { return commandCount + 1 + commandCount/8 }
				if !redistest.IsExhaustive() {
					getNextCommandCount = func(commandCount int) int { return 4*commandCount + 3 + i%4 }
				}
				for commandCount, reached := 0, true; reached && !t.Failed(); commandCount = getNextCommandCount(commandCount) {
					nodes := db.Nodes
					if !redistest.IsExhaustive() || write.isRemoval {
						nodes = nodes[(i+commandCount)%len(nodes):][:1]
					}
					for _, node := range nodes {
						t.Run(fmt.Sprint(commandCount), func(t *testing.T) { reached = runWithOOMAfterCommand(t, db, write, node, commandCount) })
					}
					reached = reached && (redistest.IsExhaustive() || commandCount == 0 || !write.isRemoval)
				}
			})
		}
	})
}

func TestWrites_RecoveryAndRemovalsSucceedAtOOM(t *testing.T) {
	forEachDedicatedServer(t, func(t *testing.T, db *redistest.DB) {
		s := newExtendedFixture(t, db)
		s.postInterruptedBeforeFanOut("interrupted")
		for _, node := range db.Nodes {
			require.NoError(t, setOOM(node))
		}
		db.DoOnAllNodes("SCRIPT", "FLUSH")
		require.ErrorContains(t, newResult(s.Post(ctx, lin, "rejected")).Err, "OOM")
		require.Equal(t, 1, newResult(s.Repair(ctx)).Must(t))
		require.True(t, s.homeContains(mei, "interrupted"))
		for _, name := range []string{"unlike", "delete comment", "unrepost", "unfollow", "unblock", "erase", "delete", "delete account"} {
			require.False(t, name != "erase" && verifiableWrites[name].isApplied(s), name)
			require.NoError(t, verifiableWrites[name].run(s), name)
			require.True(t, verifiableWrites[name].isApplied(s), name)
			s.audit(zoe)
		}
		require.NoError(t, s.Erase(ctx, lin))
		require.Empty(t, getStoredIDs[weibo.MessageID](s.fixture, "message", ""))
		s.requireRebuildConverges(zoe)
	})
}

// A reader has no inbox, an inbox that needs compaction or has an invalidation event, or an inbox that
// needs a backfill.
func TestHome_CompleteWhenShardIsOOM(t *testing.T) {
	forEachDedicatedServer(t, func(t *testing.T, db *redistest.DB) {
		fx := newFixture(t, db)
		posts := fx.postMessages(lin, 200)
		for i, node := range db.Nodes {
			first := weibo.UserID(100 * (i + 1))
			for reader := first; reader < first+9; reader++ {
				if reader%3 == 0 {
					fx.readHomeIDs(reader, 10)
				}
				fx.followUsers(reader, lin)
				if reader%3 == 1 {
					newResult(fx.Home(ctx, reader, "", 10)).Must(t)
				}
			}
			posts = append(fx.postMessages(lin, 30), posts...)
			require.NoError(t, setOOM(node))
			for reader := first; reader < first+9; reader++ {
				require.Equal(t, posts, fx.readHomeIDs(reader, 100), "Home of %d", reader)
			}
			clearOOM(db)
			posts = append(fx.postMessages(lin, 1), posts...)
			for reader := first; reader < first+9; reader++ {
				require.Equal(t, posts[:40], getEntryIDs(newResult(fx.Home(ctx, reader, "", 40)).Must(t).Items), "Home of %d", reader)
			}
		}
	})
}

func TestPost_OOMDuringSwitchToPullMode(t *testing.T) {
	skipUnlessExhaustive(t)
	forEachDedicatedServer(t, func(t *testing.T, db *redistest.DB) {
		s := newSeededFixture(t, db)
		s.exceedPushLimit(lin)
		interceptor := s.db.NewInterceptor()
		interceptor.SetHook(func(command []string, forward func() error) error {
			if command[0] == "SRANDMEMBER" { // the message is committed, and fan-out is reading the followers
				for _, node := range db.Nodes {
					if err := setOOM(node); err != nil {
						return err
					}
				}
				defer interceptor.SetHook(nil)
			}
			return forward()
		})
		newResult(s.withClient(interceptor.Client).Post(ctx, lin, "pull mode")).Must(t)
		require.ErrorContains(t, newResult(s.Post(ctx, lin, "rejected")).Err, "OOM")
		s.audit(zoe)
		clearOOM(db)
		s.readHomeIDs(mei, 10)
		s.postMessages(lin, 1)
		s.audit(zoe)
	})
}
