package account_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

// These calls apply to Lin's account, unless their name mentions another.
var (
	changeName     = call{operation: opSetName, id: lin, name: "zoe"}
	restoreName    = call{operation: opSetName, id: lin, name: "lin"}
	capitalizeName = call{operation: opSetName, id: lin, name: "LIN"}
	changeEmail    = call{operation: opSetEmail, id: lin, email: "zoe"}
	changePassword = call{operation: opSetPassword, id: lin, password: "new"}
	logInAndRehash = call{operation: opLogIn, email: "lin", password: "old"}
	postMessage    = call{operation: opPost, id: lin}
	deleteAccount  = call{operation: opDelete, id: lin}
	renameMeiToZoe = call{operation: opSetName, id: mei, name: "Zoe"}
	renameMeiToLin = call{operation: opSetName, id: mei, name: "Lin"}
	signUpZoe      = call{opSignUp, 0, "zoe", "zoe", "new"}
	signUpLin      = call{opSignUp, 0, "lin", "lin", "new"}
	importZoe      = call{opImport, kai, "zoe", "kai", "old"}
)

// newSeededFixture imports Lin and Mei under a new prefix, and has Lin post.
func newSeededFixture(t *testing.T, db *redistest.DB) (f fixture, m model) {
	f = newFixture(t, db.WithNewPrefix(t))
	for _, c := range []call{{opImport, lin, "lin", "lin", "old"}, {opImport, mei, "mei", "mei", "old"}, postMessage} {
		require.NoError(t, c.executeCall(f))
		m, _ = m.applyCall(c)
	}
	return f, m
}

// A scenario runs a call, and injects a crash or other calls after commandCount of its commands.
type scenario func(t *testing.T, db *redistest.DB, commandCount int) (reached bool)

// The intervals between the commands at which a scenario is run.
const everyCommand, samplingInterval = 1, 24

// runScenarios runs each scenario at one command in every interval, and at least once. An exhaustive
// run uses every command, except on miniredis, which is slow and receives the same commands as one server.
func runScenarios(t *testing.T, interval int, scenarios map[string]scenario) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		interval := interval
		if redistest.IsExhaustive() && db.Miniredis == nil {
			interval = everyCommand
		}
		for index, name := range slices.Sorted(maps.Keys(scenarios)) {
			t.Run(name, func(t *testing.T) {
				first := 1 + index*5%interval // varies, so that similar scenarios cover different commands
				redistest.RunAtCommands(t, first, interval, func(t *testing.T, commandCount int) bool { return scenarios[name](t, db, commandCount) })
			})
		}
	})
}

func TestAccounts_InterruptedWriteIsAtomic(t *testing.T) {
	recoverByRepair := func(f fixture, _ call) { newResult(f.feed.Repair(ctx)).Must(f.t) }
	recoverByRetry := func(f fixture, c call) {
		if err := c.executeCall(f); c.operation != opDelete || !errors.Is(err, weibo.ErrNotFound) {
			require.NoError(f.t, err)
		}
	}
	recoverByWriting := func(f fixture, _ call) {
		f.db.ExpireJournalEntries()
		require.NoError(f.t, redistest.WaitUntil("later writes to recover the journal entry", func() bool {
			require.NoError(f.t, f.SetName(ctx, mei, "mei"))
			return len(f.db.Keys("journal::signup")) == 0
		}))
	}
	scenarios := map[string]scenario{}
	addScenarios := func(recoveryName string, recoverWrite func(fixture, call), calls ...call) {
		for _, c := range calls {
			scenarios[fmt.Sprint(c, " then ", recoveryName)] = func(t *testing.T, db *redistest.DB, commandCount int) bool {
				f, before := newSeededFixture(t, db)
				after, _ := before.applyCall(c)
				interceptor, interrupted := f.newInterceptor(), c
				reached := interceptor.RunAfterCommand(commandCount, redistest.InjectCrash)
				err := interrupted.executeCall(f.withClient(interceptor.Client))
				allowedStates := []string{after.String()}
				if err != nil {
					require.ErrorIs(t, err, redistest.ErrDisconnected)
					f.tryAllLogins()
					recoverWrite(f, c)
					if recoveryName != "retrying" {
						allowedStates = append(allowedStates, before.String())
					}
				}
				require.Contains(t, allowedStates, f.auditAccounts().String())
				return reached()
			}
		}
	}
	addScenarios("Repair", recoverByRepair, changeName, changeEmail, changePassword, logInAndRehash, signUpZoe, importZoe, deleteAccount)
	addScenarios("retrying", recoverByRetry, changeName, changeEmail, importZoe, deleteAccount)
	addScenarios("later writes", recoverByWriting, changeName, capitalizeName, signUpZoe, importZoe)
	runScenarios(t, samplingInterval, scenarios)
}

// matchesSerialOrder reports whether executing calls in order returns errs and leaves the accounts
// actual. The result of a call that crashed is unknown, so it matches any error.
func (m model) matchesSerialOrder(calls []call, errs []error, order []int, actual model) bool {
	for _, index := range order {
		var expected error
		m, expected = m.applyCall(calls[index])
		if !errors.Is(errs[index], expected) && !errors.Is(errs[index], redistest.ErrDisconnected) {
			return false
		}
	}
	return m.String() == actual.String()
}

// requireLinearizable checks that errs and actual are the result of executing calls[1:] in order, and
// calls[0] atomically before, between or after them. If calls[0] crashed, it may also have had no effect.
func (m model) requireLinearizable(t *testing.T, calls []call, errs []error, actual model) {
	t.Helper()
	var others []int
	for index := 1; index < len(calls); index++ {
		require.NotErrorIs(t, errs[index], redistest.ErrDisconnected)
		others = append(others, index)
	}
	isLinearizable := errors.Is(errs[0], redistest.ErrDisconnected) && m.matchesSerialOrder(calls, errs, others, actual)
	for position := range calls {
		isLinearizable = isLinearizable || m.matchesSerialOrder(calls, errs, slices.Insert(slices.Clone(others), position, 0), actual)
	}
	require.True(t, isLinearizable, "no serial order of %v returns the errors %v and leaves the accounts %v", calls, errs, actual)
}

// newRaceScenario pauses the first call while the others run.
func newRaceScenario(racingCalls []call) scenario {
	return func(t *testing.T, db *redistest.DB, commandCount int) bool {
		f, before := newSeededFixture(t, db)
		calls, errs, interceptor := slices.Clone(racingCalls), []error{nil}, f.newInterceptor()
		reached := interceptor.RunAfterCommand(commandCount, func() error {
			for index := 1; index < len(calls); index++ {
				errs = append(errs, calls[index].executeCall(f))
			}
			return nil
		})
		firstErr := calls[0].executeCall(f.withClient(interceptor.Client))
		hasRaced := reached()
		if !hasRaced {
			calls = calls[:1]
		}
		require.Len(t, errs, len(calls), "number of calls that ran")
		errs[0] = firstErr
		before.requireLinearizable(t, calls, errs, f.auditAccounts())
		return hasRaced
	}
}

func newRaceScenarios(lists ...[]call) map[string]scenario {
	scenarios := map[string]scenario{}
	for _, calls := range lists {
		scenarios[fmt.Sprint(calls)] = newRaceScenario(calls)
	}
	return scenarios
}

func TestTryLogin_RehashRevertsNoWriteAtEveryCommand(t *testing.T) {
	runScenarios(t, everyCommand, newRaceScenarios([]call{logInAndRehash, changePassword}, []call{logInAndRehash, deleteAccount}))
}

func TestSetName_RevertsNoSetEmailAtEveryCommand(t *testing.T) {
	runScenarios(t, everyCommand, newRaceScenarios([]call{changeName, changeEmail}))
}

func TestAccounts_ConcurrentCallsAreLinearizable(t *testing.T) {
	runScenarios(t, samplingInterval, newRaceScenarios([][]call{
		{changeName, renameMeiToZoe}, {changeName, renameMeiToLin}, {changeEmail, changeName}, {changeName, restoreName},
		{changeName, {operation: opSetName, id: lin, name: "kai"}}, {changeEmail, {operation: opSetEmail, id: mei, email: "Zoe"}},
		{capitalizeName, renameMeiToLin}, {capitalizeName, changeName, renameMeiToLin}, {changeName, postMessage}, {postMessage, changeName},

		// Swapping two names requires a third.
		{{operation: opSetName, id: lin, name: "mei"}, renameMeiToLin}, {changeName, renameMeiToLin, {operation: opSetName, id: lin, name: "mei"}},

		{changeName, signUpZoe}, {signUpZoe, changeName}, {changeEmail, signUpZoe}, {signUpZoe, changeEmail},
		{changeEmail, {opSignUp, 0, "kai", "lin", "new"}}, {signUpLin, changeName, changeEmail},

		{changePassword, logInAndRehash}, {logInAndRehash, deleteAccount, {opImport, lin, "lin", "lin", "new"}},
		{logInAndRehash, changeEmail, {operation: opSetEmail, id: mei, email: "lin"}}, {changePassword, deleteAccount},

		{importZoe, importZoe}, {importZoe, signUpZoe}, {signUpZoe, importZoe}, {importZoe, changeName},
		{importZoe, {opImport, kai, "kai", "kai", "new"}}, {importZoe, {opImport, 4, "kai", "kai", "new"}},
		{importZoe, {operation: opSetName, id: kai, name: "kai"}}, {importZoe, {opSignUp, 0, "kai", "kai", "new"}},

		{changeName, deleteAccount}, {changeEmail, deleteAccount, signUpLin}, {deleteAccount, changeName, signUpZoe},
	}...))
}

// Repair must keep the journal entry of a slow caller, which may execute another command and then crash.
func TestAccounts_CrashAfterRepairAndConcurrentCallIsLinearizable(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, pair := range [][2]call{{changeName, deleteAccount}, {changeName, changeEmail}, {signUpZoe, changeName}, {importZoe, signUpZoe}, {importZoe, {operation: opDelete, id: kai}}} {
		scenarios[fmt.Sprint(pair)] = func(t *testing.T, db *redistest.DB, commandCount int) (hasRaced bool) {
			f, before := newSeededFixture(t, db)
			calls, errs, interceptor := slices.Clone(pair[:]), make([]error, 2), f.newInterceptor()
			var repairErr error
			interceptor.RunAfterCommand(commandCount, func() error {
				interceptor.RunAfterCommand(1, redistest.InjectCrash)
				_, repairErr = f.feed.Repair(ctx)
				errs[1], hasRaced = calls[1].executeCall(f), true
				return nil
			})
			errs[0] = calls[0].executeCall(f.withClient(interceptor.Client))
			require.NoError(t, repairErr)
			f.tryAllLogins()
			newResult(f.feed.Repair(ctx)).Must(t)
			if !hasRaced {
				calls = calls[:1]
			}
			before.requireLinearizable(t, calls, errs, f.auditAccounts())
			return hasRaced
		}
	}
	runScenarios(t, samplingInterval, scenarios)
}

func TestAccounts_OneConcurrentCallGetsName(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f fixture) {
		f, _ = newSeededFixture(t, f.db)
		calls := []call{changeName, renameMeiToZoe, signUpZoe, {opSignUp, 0, "ZOE", "kai", "old"}, importZoe, {opImport, 4, "zoE", "kai", "old"}}
		errs := make([]error, len(calls))
		redistest.RunConcurrently(len(calls), func(i int) { errs[i] = calls[i].executeCall(f) })
		winnerIndex := slices.Index(errs, nil)
		require.GreaterOrEqual(t, winnerIndex, 0, errs)
		for _, err := range slices.Delete(errs, winnerIndex, winnerIndex+1) {
			require.True(t, errors.Is(err, weibo.ErrNameTaken) || errors.Is(err, weibo.ErrEmailTaken), err)
		}
		require.Equal(t, calls[winnerIndex].id, newResult(f.ByName(ctx, "zoe")).Must(t).ID)
		f.auditAccounts()
	})
}
