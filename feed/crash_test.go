package feed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/internal/redistest"
)

// writeScenarios has a scenario for every write. The crash and slot migration tests run them.
var writeScenarios = []scenario{
	{action: stepPost, isUnsampled: true},
	{action: stepPostWithRequestID},
	{action: stepPostBackdated},
	{action: stepRootCreateMessage},
	{action: stepDeleteMessage},
	{action: stepRepost},
	{action: stepRepostWithRequestID},
	{action: stepRepostBackdated},
	{action: stepQuote},
	{action: stepRootCreateRepost},
	{setup: sequence{stepRepost}, action: stepUnrepost},
	{setup: sequence{stepQuote}, action: stepDeleteNewMessages},
	{setup: sequence{stepRepost, stepQuote}, action: stepDeleteMessage},
	{action: stepFollow},
	{action: stepUnfollow},
	{action: stepLike},
	{action: stepRootLike},
	{action: stepUnlike},
	{action: stepRootUnlike},
	{action: stepAddComment},
	{action: stepAddCommentWithRequestID},
	{action: stepAddCommentBackdated},
	{action: stepDeleteComment},
	{action: stepRootCreateComment},
	{setup: sequence{stepRootCreateComment}, action: stepRootPushComment},
	{setup: sequence{stepRootCreateComment, stepRootPushComment}, action: stepDeleteNewComments},
	{action: stepCreateUser},
	{action: stepImportLin},
	{setup: sequence{stepImportLin, stepPost}, action: stepSetName},
	{action: stepPostWithTopics},
	{action: stepEdit},
	{setup: sequence{stepEdit}, action: stepEditAgain},
	{setup: sequence{stepEdit}, action: stepDeleteMessage},
	{setup: sequence{stepPostOtherMessage}, action: stepShareComment},
	{setup: sequence{stepPostOtherMessage, stepShareComment}, action: stepDeleteMessage},
	{setup: sequence{stepPostOtherMessage, stepShareComment}, action: stepDeleteComment},
	{setup: sequence{stepFollowMeiAsLin}, action: stepBlockMei},
	{setup: sequence{stepBlockMei}, action: stepUnblockMei},
	{setup: sequence{stepRootCreateRepost}, action: stepRepost},
	{setup: sequence{stepImportZoe, stepDeleteZoe}, action: stepImportZoe},
}

// runCrashScenarios runs scenarios on every backend. A crash after a read leaves the same
// state as a crash before it, so only writes are breakpoints.
func runCrashScenarios(t *testing.T, scenarios []scenario, sample sampling, test func(*testing.T, baseline)) {
	scenarios = slices.Clone(scenarios)
	for i := range scenarios {
		scenarios[i].writesOnly = true
	}
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { runScenarios(t, db, scenarios, sample, test) })
}

// crashAction crashes the action at breakpoint, and reports whether the action reached it.
// An action that returns nil must be complete, even if it crashed.
func (base baseline) crashAction(s seededFixture, breakpoint int) (reached bool) {
	var hasCrashed atomic.Bool
	err := base.runAction(s, hookAtBreakpoint(breakpoint, func() error {
		hasCrashed.Store(true)
		return redistest.InjectCrash()
	}))
	if err != nil {
		require.ErrorIs(s.t, err, redistest.ErrDisconnected)
	} else {
		require.Equal(s.t, base.after, base.audit(s))
	}
	s.runSteps(stepReadAllHomes) // builds inboxes from the partially applied write
	return hasCrashed.Load()
}

// Only recoverByWriting writes as these users.
const recoveryAuthor, recoveryOtherUser = 801, 802

// recoverByWriting expires the journal entries, and then makes unrelated writes until
// the recovery that they trigger has emptied every journal. It undoes those writes.
func (fx fixture) recoverByWriting() {
	const author, otherUser = recoveryAuthor, recoveryOtherUser
	fx.db.ExpireJournalEntries()
	fx = fx.withClient(fx.db.NewClient())
	var undoCalls []func() error
	require.NoError(fx.t, redistest.WaitUntil("later writes to empty the journals", func() bool {
		journalKeys := strings.Join(fx.db.Keys("journal::*"), " ")
		if journalKeys == "" {
			return true
		}
		id := fx.postMessages(author, 1)[0]
		undoCalls = append(undoCalls, func() error { return fx.DeleteMessage(ctx, author, id) })
		if strings.Contains(journalKeys, "follow") {
			fx.followUsers(author, otherUser)
			newResult(fx.Unfollow(ctx, author, otherUser)).Must(fx.t)
		}
		if strings.Contains(journalKeys, "block") {
			newResult(fx.BlockUser(ctx, author, otherUser)).Must(fx.t)
			newResult(fx.UnblockUser(ctx, author, otherUser)).Must(fx.t)
		}
		newResult(fx.Like(ctx, otherUser, id)).Must(fx.t)
		newResult(fx.AddComment(ctx, otherUser, id, "later")).Must(fx.t)
		if strings.Contains(journalKeys, "signup") {
			name := fmt.Sprint("later", rand.Uint64())
			user := newResult(weibo.NewUser(fx.client).Create(ctx, name, name+"@example.com", "pw")).Must(fx.t)
			undoCalls = append(undoCalls, func() error {
				defer fx.db.Do("DEL", fx.db.Key("user::{%d}::deleted", user))
				return account.New(fx.client).Delete(ctx, user)
			})
		}
		return len(fx.db.Keys("journal::*")) == 0
	}))
	for _, undo := range undoCalls {
		require.NoError(fx.t, undo())
	}
}

var stepRecoverByWriting = step{name: "RecoverByWriting", run: func(s seededFixture) error {
	s.recoverByWriting()
	return nil
}}

// checkCrashRecovery checks that after recovery a crashed action is applied entirely or
// not at all, and that a later post is delivered.
func checkCrashRecovery(t *testing.T, base baseline) {
	for i, recovery := range []step{stepRepair, stepRecoverByWriting} {
		subset := base
		// The two kinds of recovery alternate, except for the basic writes in an exhaustive run on a cluster.
		if len(base.setup) > 0 || base.db.Shards == 0 || !redistest.IsExhaustive() {
			subset.breakpoints = nil
			for j := (i + base.breakpoints[0]) % 2; j < len(base.breakpoints); j += 2 {
				subset.breakpoints = append(subset.breakpoints, base.breakpoints[j])
			}
		}
		subset.forEachBreakpoint(t, recovery.name+"_", func(t *testing.T, s seededFixture, breakpoint int) bool {
			reached := base.crashAction(s, breakpoint)
			s.runSteps(recovery)
			require.Contains(t, []stateDigest{base.before, base.after}, base.audit(s))
			s.postMessages(lin, 1)
			s.auditHomes(zoe)
			return reached
		})
	}
}

func TestWrites_CrashAtSampledCommandsIsAtomic(t *testing.T) {
	t.Parallel()
	runCrashScenarios(t, append([]scenario{
		{setup: sequence{stepFillInbox}, action: stepPost},
		{setup: sequence{stepExceedPushLimit, stepPost, stepReadAllHomes}, action: stepPost},
		{setup: sequence{interrupt(stepPost), stepExpireJournal}, action: stepRepair},
		{setup: sequence{interrupt(stepDeleteMessage), stepExpireJournal}, action: stepRepair},
		{setup: sequence{interrupt(stepFollow), stepExpireJournal}, action: stepRepair},
		{setup: sequence{interrupt(stepLike), stepExpireJournal}, action: stepRepair},
		{setup: sequence{interrupt(stepRepost), stepRepost, stepExpireJournal}, action: stepRepair},
		{action: stepReadColdHome},
		{setup: sequence{stepPostBurst}, action: stepReadWarmHome},
		{setup: sequence{stepPostPastInboxCapacity}, action: stepReadTwoHomePages},
		{setup: sequence{stepPostAsZoe, stepFollowZoeAsMei}, action: stepReadWarmHome},
		{setup: sequence{stepExceedPushLimit, stepPost, stepReadAllHomes, stepPost}, action: stepReadWarmHome},
	}, writeScenarios...), selectByMode(sampling{150, 27, 30}, sampling{15, 1, 1}), checkCrashRecovery)
}

func TestPost_CrashDuringSwitchToPullMode(t *testing.T) {
	t.Parallel()
	scenarios := []scenario{{setup: sequence{stepExceedPushLimit}, action: stepPost}}
	runCrashScenarios(t, scenarios, selectByMode(sampling{100, 0, 100}, sampling{100, 1, 1}), checkCrashRecovery)
}

// A retry of these calls completes the interrupted attempt, without Repair.
func TestWrites_RetryAfterCrashAppliesOnce(t *testing.T) {
	t.Parallel()
	scenarios := []scenario{
		{action: stepPostWithRequestID}, {action: stepAddCommentWithRequestID}, {action: stepRepost}, {action: stepRepostWithRequestID},
		{action: stepFollow}, {action: stepUnfollow}, {action: stepLike}, {action: stepUnlike},
		{setup: sequence{stepEdit}, action: stepEditAgain}, {action: stepBlockMei}, {setup: sequence{stepBlockMei}, action: stepUnblockMei},
	}
	runCrashScenarios(t, scenarios, selectByMode(sampling{33, 18, 18}, sampling{6, 1, 1}), func(t *testing.T, base baseline) {
		base.forEachBreakpoint(t, "", func(t *testing.T, s seededFixture, breakpoint int) bool {
			reached := base.crashAction(s, breakpoint)
			s.runSteps(base.action)
			if base.action.retryNeedsRepair {
				s.runSteps(stepRepair)
			}
			require.Equal(t, base.after, base.audit(s))
			return reached
		})
	})
}

// requireNoKeysOf checks that every remaining key of user has a TTL, and that no erasure is pending.
// It allows a tombstone, and the blocks against user, which Erase keeps.
// Together with an audit, this shows that user has no record and no relation.
func (fx fixture) requireNoKeysOf(user weibo.UserID) {
	fx.t.Helper()
	for _, key := range fx.db.Keys(fmt.Sprintf("*user::*%d[:}]*", user)) {
		if strings.HasSuffix(key, "::deleted") || strings.Contains(key, "::blocked_by") {
			continue
		}
		if strings.Contains(key, fmt.Sprintf("user::{%d}", user)) || strings.Contains(key, fmt.Sprintf("user::%d::", user)) {
			require.Positive(fx.t, fx.db.Int("TTL", key), "TTL of key %s", key)
		}
	}
	require.Empty(fx.t, fx.db.Keys("journal::erase"))
}

// requireNewPostsSurviveRepair checks that no pending erasure deletes Lin's next post. If Lin is
// deleted, it first imports the account again.
func (s seededFixture) requireNewPostsSurviveRepair() {
	if s.db.Int("EXISTS", s.db.Key("user::{%d}::deleted", lin)) == 1 {
		s.runSteps(stepImportLin)
	}
	earlier := s.readPersonalIDs(lin, 10)
	expected := append(s.postMessages(lin, 1), earlier...)
	s.runSteps(stepExpireJournal, stepRepair)
	require.Equal(s.t, expected, s.readPersonalIDs(lin, 10))
}

func TestErase_CompletesAfterCrash(t *testing.T) {
	t.Parallel()
	scenarios := []scenario{{setup: sequence{stepWriteEveryRelation}, action: stepEraseLin}}
	runCrashScenarios(t, scenarios, selectByMode(sampling{200, 60, 120}, sampling{45, 3, 3}), checkErasureRecovery)
}

func TestDelete_CompletesAfterCrash(t *testing.T) {
	t.Parallel()
	scenarios := []scenario{{setup: sequence{stepImportLin, stepWriteEveryRelation}, action: stepDeleteLin}}
	runCrashScenarios(t, scenarios, selectByMode(sampling{200, 60, 120}, sampling{45, 3, 3}), checkErasureRecovery)
}

// checkErasureRecovery checks that Repair, a retry and unrelated writes each complete a crashed Erase or Delete of Lin.
func checkErasureRecovery(t *testing.T, base baseline) {
	for i, recovery := range []step{stepRepair, base.action, stepRecoverByWriting} {
		shifted := base // adjacent breakpoints get different kinds of recovery
		shifted.breakpoints = nil
		for _, breakpoint := range base.breakpoints {
			shifted.breakpoints = append(shifted.breakpoints, breakpoint+i)
		}
		shifted.forEachBreakpoint(t, recovery.name+"_", func(t *testing.T, s seededFixture, breakpoint int) bool {
			reached := base.crashAction(s, breakpoint)
			hasBegun := s.readDigest() != base.before
			s.runConflictingSteps(recovery) // a retry of a Delete that is complete is ErrNotFound
			if !hasBegun && s.readDigest() == base.before {
				// The action crashed before it had stored its cutoff or its tombstone.
				require.Equal(t, base.before, base.audit(s))
				s.runSteps(base.action)
			}
			require.Equal(t, base.after, s.readDigest())
			s.requireNoKeysOf(lin)
			if recovery.erasedUser != 0 { // a retry leaves a crashed delete of another user's comment or like to recovery
				s.runSteps(stepRepair)
			}
			require.Equal(t, base.after, base.audit(s))
			s.requireNewPostsSurviveRepair()
			return reached
		})
	}
}

// The data of a deleted account must not reappear under an account that is imported with its ID.
func TestImport_CompletesCrashedDelete(t *testing.T) {
	t.Parallel()
	scenarios := []scenario{{setup: sequence{stepImportLin, stepPostWithRequestID}, action: stepDeleteLin}}
	runCrashScenarios(t, scenarios, selectByMode(sampling{100, 30, 60}, sampling{30, 2, 2}), func(t *testing.T, base baseline) {
		expected := base.runSerially(t, base.db, stepDeleteLin, stepImportLin, stepPostWithRequestID)
		base.forEachBreakpoint(t, "", func(t *testing.T, s seededFixture, breakpoint int) bool {
			reached := base.crashAction(s, breakpoint)
			if s.readDigest() == base.before {
				s.runSteps(stepDeleteLin)
			}
			s.runSteps(stepImportLin, stepPostWithRequestID, stepExpireJournal, stepRepair)
			require.Equal(t, expected, base.audit(s))
			return reached
		})
	})
}

func TestErase_RemovesCrashedWrites(t *testing.T) {
	t.Parallel()
	scenarios := []scenario{
		{action: stepPost, competitors: sequence{stepEraseLin}},
		{action: stepRootCreateMessage, competitors: sequence{stepEraseLin}},
		{action: stepDeleteMessage, competitors: sequence{stepEraseLin}},
		{action: stepRepost, competitors: sequence{stepEraseMei}},
		{setup: sequence{stepRepost}, action: stepUnrepost, competitors: sequence{stepEraseMei}},
		{action: stepFollow, competitors: sequence{stepEraseZoe}},
		{action: stepFollow, competitors: sequence{stepEraseLin}},
		{action: stepUnfollow, competitors: sequence{stepEraseMei}},
		{action: stepLike, competitors: sequence{stepEraseKai}},
		{action: stepUnlike, competitors: sequence{stepEraseMei}},
		{action: stepAddComment, competitors: sequence{stepEraseZoe}},
		{action: stepRootCreateComment, competitors: sequence{stepEraseZoe}},
		{action: stepDeleteComment, competitors: sequence{stepEraseMei}},
		{setup: sequence{stepRootCreateComment}, action: stepRootPushComment, competitors: sequence{stepEraseZoe}},
		{action: stepPostWithTopics, competitors: sequence{stepEraseLin}},
		{action: stepPostWithRequestID, competitors: sequence{stepEraseLin}},
		{setup: sequence{stepEdit}, action: stepEditAgain, competitors: sequence{stepEraseLin}},
		{action: stepBlockMei, competitors: sequence{stepEraseLin}},
		{setup: sequence{stepImportLin}, action: stepPostWithTopics, competitors: sequence{stepDeleteLin}},
		{setup: sequence{stepImportLin}, action: stepFollow, competitors: sequence{stepDeleteLin}},
		{setup: sequence{stepImportMei}, action: stepBlockMei, competitors: sequence{stepDeleteMei}},
		{setup: sequence{stepImportKai}, action: stepLike, competitors: sequence{stepDeleteKai}},
		{setup: sequence{stepImportZoe}, action: stepAddCommentWithRequestID, competitors: sequence{stepDeleteZoe}},
	}
	runCrashScenarios(t, scenarios, selectByMode(sampling{69, 36, 36}, sampling{20, 1, 1}), func(t *testing.T, base baseline) {
		erase := base.competitors[0]
		expected := base.runSerially(t, base.db, erase)
		base.forEachBreakpoint(t, "", func(t *testing.T, s seededFixture, breakpoint int) bool {
			reached := base.crashAction(s, breakpoint)
			s.runSteps(erase)
			require.Equal(t, expected, s.readDigest())
			s.requireNoKeysOf(erase.erasedUser)
			s.runSteps(stepRepair)
			require.Equal(t, expected, base.audit(s))
			s.requireNoKeysOf(erase.erasedUser)
			return reached
		})
	})
}
