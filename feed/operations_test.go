package feed_test

import (
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

func TestWorkload_DuringSlotMigration(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartDedicated(t, redistest.Config{Shards: 3}))
	load := startWorkload(fx, true)
	load.waitForSuccesses(selectByMode[int64](200, 1000))
	minSlotCount, minKeyCount := selectByMode(100, 2000), selectByMode(5, 50)
	for slot, movedKeyCount := 0, 0; slot < minSlotCount || movedKeyCount <= minKeyCount; slot++ {
		require.Less(t, slot, 16384/3, "the first node has no more slots, after %d keys", movedKeyCount)
		movedKeyCount += redistest.FinishMoves(fx.db.StartMove(slot, fx.db.Nodes[0], fx.db.Nodes[1]))
	}
	load.waitForSuccesses(100)
	load.verify()
	assert.Empty(t, load.takeErrors())
}

// A workload rarely accesses a slot during its migration, so this test migrates every non-empty slot at a
// breakpoint.
func TestWrites_SlotMigrationAtSampledCommands(t *testing.T) {
	t.Parallel()
	db, round := redistest.StartDedicated(t, redistest.Config{Shards: 3}), 0
	scenarios := append([]scenario{
		{action: stepEraseLin},
		{action: stepReadColdHome},
		{setup: sequence{stepPostAsZoe, stepFollowZoeAsMei}, action: stepReadWarmHome},
	}, writeScenarios...)
	for i := range scenarios {
		scenarios[i].isUnsampled = false
	}
	runScenarios(t, db, scenarios, selectByMode(sampling{cluster: 51}, sampling{cluster: 6}), func(t *testing.T, base baseline) {
		base.forEachBreakpoint(t, "", func(t *testing.T, s seededFixture, breakpoint int) bool {
			round++
			var migrations sync.WaitGroup
			defer migrations.Wait()
			startMigration, disableHook := limitHookToCall(t, func() error {
				moves := s.db.StartMoves(db.Nodes[round%3])
				migrations.Go(func() {
					time.Sleep(10 * time.Millisecond) // keeps the slots in the migrating state while the client continues
					redistest.FinishMoves(moves...)
				})
				return nil
			})
			err := base.runAction(s, hookAtBreakpoint(breakpoint, startMigration))
			reached := disableHook()
			migrations.Wait()
			require.NoError(t, err)
			require.Equal(t, base.after, base.audit(s))
			return reached
		})
	})
}

// requireOutageErrors checks that errs is not empty, and that each error names its operation and its cause.
func requireOutageErrors(t *testing.T, errs []error) {
	require.NotEmpty(t, errs)
	for _, err := range errs {
		require.Regexp(t, `^(feed|weibo): [\w.]+: .*(refused|reset|EOF|broken pipe|CLUSTERDOWN|LOADING)`, err.Error())
	}
}

// waitForRecovery waits for 200 consecutive calls to succeed, and returns the errors that preceded them.
func (load *workload) waitForRecovery() (errs []error) {
	require.NoError(load.t, redistest.WaitUntil("errors to stop", func() bool {
		load.waitForSuccesses(200)
		recent := load.takeErrors()
		errs = append(errs, recent...)
		return len(recent) == 0
	}))
	return errs
}

func TestWorkload_DuringClusterFailover(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartDedicated(t, redistest.Config{Shards: 3, Args: []string{"--cluster-replica-validity-factor", "0"}}))
	primary := fx.db.Nodes[0] // also the seed node in the clients' URL
	replica := newResult(fx.db.AddReplica(primary)).Must(t)
	load := startWorkload(fx, false)
	load.waitForSuccesses(selectByMode[int64](200, 1000))

	// Pause writes until the replica has caught up, so that the failover loses none.
	newResult(primary.Do("CLIENT", "PAUSE", 600_000, "WRITE")).Must(t)
	require.NoError(t, redistest.WaitUntil("the replica to catch up", func() bool {
		return primary.Info("master_repl_offset", "INFO") == replica.Info("master_repl_offset", "INFO")
	}))
	primary.Kill()
	fx.db.Nodes = fx.db.Nodes[1:]
	// The timeout is short only during the outage, so that a pause of the machine causes no other.
	fx.db.DoOnAllNodes("CONFIG", "SET", "cluster-node-timeout", 1000)
	require.NoError(t, redistest.WaitUntil("the replica to take over", func() bool { return replica.Info("role", "INFO") == "master" }))
	fx.db.DoOnAllNodes("CONFIG", "SET", "cluster-node-timeout", 15_000)

	requireOutageErrors(t, load.waitForRecovery())
	load.stop()
	newResult(fx.Repair(ctx)).Must(t)
	load.verify()
}

func TestWorkload_DuringServerRestart(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartDedicated(t, redistest.Config{Args: []string{"--appendonly", "yes", "--appendfsync", "always"}}))
	load := startWorkload(fx, false)
	for range selectByMode(1, 3) {
		load.waitForSuccesses(200)
		fx.db.Nodes[0].Kill()
		require.NoError(t, fx.db.Nodes[0].Start())
		requireOutageErrors(t, load.waitForRecovery())
	}
	load.stop()
	// The fixture's client was idle during the restarts, so all its pooled connections are broken.
	fx = fx.withClient(fx.db.NewClient())
	newResult(fx.Repair(ctx)).Must(t)
	load.fixture = fx
	load.verify()
}

func TestWorkload_DataImportedIntoClusterIsIntact(t *testing.T) {
	t.Parallel()
	source, cluster := newFixture(t, redistest.StartDedicated(t, redistest.Config{})), redistest.StartDedicated(t, redistest.Config{Shards: 3})
	id := newResult(weibo.NewUser(source.client).Create(ctx, "Lin", "lin@example.com", "pw")).Must(t)
	load := startWorkload(source, true)
	load.waitForSuccesses(selectByMode[int64](300, 1500))
	load.verify()

	server := newResult(redistest.FindServerProgram()).Must(t)
	cli := server[:strings.LastIndex(server, "server")] + "cli"
	output, err := exec.Command(cli, "--cluster", "import", cluster.Nodes[0].Addr, "--cluster-from", source.db.Nodes[0].Addr, "--cluster-copy").CombinedOutput()
	require.NoError(t, err, "%s", output)

	cluster.Prefix = source.db.Prefix
	destination := newFixture(t, cluster)
	require.Equal(t, source.db.Dump(), destination.db.Dump())
	for user := lin; user <= workloadUserCount; user++ {
		require.Equal(t, newResult(source.Home(ctx, user, "", 10_000)).Must(t).Items, newResult(destination.Home(ctx, user, "", 10_000)).Must(t).Items)
	}
	assert.Equal(t, id, newResult(weibo.NewUser(destination.client).TryLogin(ctx, "lin@example.com", "pw")).Must(t).ID)
	load = startWorkload(destination, true)
	load.waitForSuccesses(100)
	load.verify()
	assert.Empty(t, load.takeErrors())
}
