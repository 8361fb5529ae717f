package feed_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// newRaces returns one scenario for each sequence of competitors.
func newRaces(setup sequence, action step, competitorSequences []sequence) (scenarios []scenario) {
	for _, competitors := range competitorSequences {
		scenarios = append(scenarios, scenario{setup: setup, action: action, competitors: competitors})
	}
	return scenarios
}

// newNarrowRaces is newRaces for races whose window may be a single command. An exhaustive run tests
// every breakpoint on a cluster, whatever the test's sampling.
func newNarrowRaces(setup sequence, action step, competitorSequences []sequence) []scenario {
	scenarios := newRaces(setup, action, competitorSequences)
	for i := range scenarios {
		scenarios[i].isUnsampled = redistest.IsExhaustive()
	}
	return scenarios
}

// newCompetitorHook returns a hook that runs the competitors at breakpoint. See [limitHookToCall] for disable.
func (sc scenario) newCompetitorHook(s seededFixture, breakpoint int) (hook breakpointHook, disable func() (hasRun bool)) {
	runCompetitors, disable := limitHookToCall(s.t, func() error {
		s.runConflictingSteps(sc.competitors...)
		return nil
	})
	return hookAtBreakpoint(breakpoint, runCompetitors), disable
}

// requireSerializable checks that each of outcomes is in allowed, or is the state that the
// action leaves when it runs atomically before, between or after the competitors.
func (base baseline) requireSerializable(t *testing.T, outcomes []stateDigest, allowed ...stateDigest) {
	for index := 0; ; index++ {
		outcomes = slices.DeleteFunc(outcomes, func(outcome stateDigest) bool { return slices.Contains(allowed, outcome) })
		if len(outcomes) == 0 {
			return
		}
		require.LessOrEqual(t, index, len(base.competitors), "no serial order gives the state:\n%s\nSerial orders give:\n%s", outcomes[0], allowed)
		serialOrder := slices.Insert(slices.Clone(base.competitors), index, base.action)
		allowed = append(allowed, base.runSerially(t, base.db, serialOrder...))
	}
}

// getRejectionOutcomes returns the state in which a Delete has rejected an unchecked write of package weibo. No serial
// order gives it: once the message is deleted too, that package accepts its ID as one that the caller chose.
func (base baseline) getRejectionOutcomes(t *testing.T) []stateDigest {
	steps := append(sequence{base.action}, base.competitors...)
	checkedSteps := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.skipsMessageCheck })
	if len(checkedSteps) == len(steps) || !slices.ContainsFunc(steps, func(s step) bool { return s.deletesAccount }) {
		return nil
	}
	return []stateDigest{base.runSerially(t, base.db, checkedSteps...)}
}

// runRaces pauses each action at a breakpoint while its competitors run, and checks that the outcome is serializable.
func runRaces(t *testing.T, sample sampling, scenarioGroups ...[]scenario) {
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		runScenarios(t, db, slices.Concat(scenarioGroups...), sample, func(t *testing.T, base baseline) {
			var outcomes []stateDigest
			base.forEachBreakpoint(t, "", func(t *testing.T, s seededFixture, breakpoint int) bool {
				hook, disableHook := base.newCompetitorHook(s, breakpoint)
				require.NoError(t, ignoreConflictError(base.runAction(s, hook)))
				reached := disableHook()
				outcome := base.audit(s)
				if reached {
					outcomes = append(outcomes, outcome)
				}
				if base.action.erasedUser == lin {
					s.requireNewPostsSurviveRepair()
				}
				return reached
			})
			base.requireSerializable(t, outcomes, base.getRejectionOutcomes(t)...)
		})
	})
}

func TestWrites_MessageRacesAreSerializable(t *testing.T) {
	t.Parallel()
	runRaces(t, selectByMode(sampling{150, 45, 60}, sampling{20, 1, 1}),
		newRaces(nil, stepPost, []sequence{
			{stepDeleteNewMessages},
			{stepFollow, stepReadAllHomes},
			{stepUnfollow, stepReadAllHomes, stepUndoUnfollow},
			{stepReadColdHome},
			{stepReadAllHomes, stepPost},
			{stepRepair},
			{stepRepair, stepDeleteNewMessages},
		}),
		newRaces(sequence{stepImportLin}, stepPost, []sequence{{stepSetName}}),
		newRaces(sequence{stepImportLin}, stepSetName, []sequence{{stepPost}}),
		newRaces(nil, stepPostBackdated, []sequence{{stepReadColdHome}, {stepDeleteNewMessages}}),
		newRaces(nil, stepRootPublish, []sequence{{stepFollow, stepReadAllHomes}, {stepReadColdHome}}),
		newRaces(nil, stepPostWithRequestID, []sequence{{stepPostWithRequestID}, {stepPostWithRequestID, stepDeleteNewMessages}}),
		newRaces(nil, stepRootCreateMessage, []sequence{{stepDeleteNewMessages}}),
		newRaces(nil, stepDeleteMessage, []sequence{
			{stepAddComment, stepLike, stepReadAllHomes},
			{stepDeleteMessage},
			{stepRepost, stepQuote},
			{stepRootLike},
		}),
		newRaces(nil, stepRepost, []sequence{
			{stepRepost},
			{stepRepost, stepUnrepost},
			{stepUnrepost},
			{stepDeleteMessage},
			{stepRepost, stepDeleteMessage},
			{stepRepair, stepRepost},
		}),
		newRaces(nil, stepRepostWithRequestID, []sequence{{stepRepostWithRequestID}, {stepRepost}}),
		newRaces(nil, stepQuote, []sequence{{stepDeleteMessage}, {stepDeleteNewMessages}}),
		newRaces(nil, stepRootCreateRepost, []sequence{{stepDeleteMessage}, {stepUnrepost}}),
		newRaces(sequence{stepRepost}, stepRepost, []sequence{{stepUnrepost}}),
		newRaces(sequence{stepRepost}, stepUnrepost, []sequence{{stepRepost}, {stepUnrepost}, {stepDeleteMessage}}),
		newRaces(sequence{interrupt(stepPost)}, stepRepair, []sequence{{stepDeleteNewMessages}}),
		newRaces(sequence{interrupt(stepRepost)}, stepRepair, []sequence{{stepRepost}, {stepRepost, stepUnrepost}}),
		newRaces(sequence{stepExceedPushLimit, stepPost, stepReadAllHomes}, stepPost, []sequence{
			{stepReadAllHomes},
			{stepFollow, stepReadAllHomes},
		}),
	)
}

func TestWrites_RelationRacesAreSerializable(t *testing.T) {
	t.Parallel()
	runRaces(t, selectByMode(sampling{150, 45, 60}, sampling{20, 1, 1}),
		[]scenario{
			// The inbox includes a follow that is not yet in the follower index.
			{action: stepFollow, competitors: sequence{stepReadAllHomes, stepPost}, isUnsampled: true},
			// The primary data changes after Repair has read it.
			{setup: sequence{interrupt(stepFollow)}, action: stepRepair, competitors: sequence{stepUndoFollow}, isUnsampled: true},
		},
		newRaces(nil, stepFollow, []sequence{{stepUndoFollow}, {stepFollow}}),
		newRaces(nil, stepUnfollow, []sequence{{stepUndoUnfollow, stepReadAllHomes, stepPost}}),
		newRaces(sequence{interrupt(stepUnfollow)}, stepRepair, []sequence{{stepUndoUnfollow, stepReadAllHomes, stepPost}}),
		newRaces(nil, stepLike, []sequence{{stepUndoLike}, {stepRootLike}, {stepDeleteMessage}}),
		newRaces(nil, stepRootLike, []sequence{{stepUndoLike}, {stepDeleteMessage}}),
		newRaces(nil, stepUnlike, []sequence{{stepUndoUnlike}, {stepDeleteMessage}}),
		newRaces(nil, stepRootUnlike, []sequence{{stepUndoUnlike}, {stepDeleteMessage}}),
		newRaces(sequence{interrupt(stepLike)}, stepRepair, []sequence{{stepUndoLike}, {stepDeleteMessage}}),
		newRaces(sequence{interrupt(stepUnlike)}, stepRepair, []sequence{{stepUndoUnlike}}),
		newRaces(nil, stepAddComment, []sequence{{stepDeleteMessage}, {stepRepair}, {stepDeleteNewComments}}),
		newRaces(nil, stepAddCommentBackdated, []sequence{{stepDeleteMessage}}),
		newRaces(nil, stepAddCommentWithRequestID, []sequence{
			{stepAddCommentWithRequestID},
			{stepAddCommentWithRequestID, stepDeleteNewComments},
		}),
		newRaces(sequence{stepRootCreateComment}, stepRootPushComment, []sequence{
			{stepDeleteMessage},
			{stepDeleteNewComments},
			{stepRootPushComment},
			{stepRepair},
		}),
		newRaces(nil, stepDeleteComment, []sequence{{stepDeleteMessage}, {stepDeleteComment}}),
		newRaces(sequence{interrupt(stepAddComment)}, stepRepair, []sequence{{stepDeleteMessage}}),
		newRaces(nil, stepCreateUser, []sequence{{stepCreateDuplicateUser}, {stepRepair}}),
	)
}

func TestErase_RacesAreSerializable(t *testing.T) {
	t.Parallel()
	runRaces(t, selectByMode(sampling{100, 30, 30}, sampling{40, 1, 1}),
		newRaces(nil, stepEraseLin, []sequence{{stepFollow}, {stepLike}, {stepAddComment}, {stepQuote}, {stepEraseLin}, {stepRepair}}),
		newRaces(nil, stepEraseMei, []sequence{{stepDeleteMessage}}),
		newRaces(sequence{interrupt(stepEraseLin)}, stepRepair, []sequence{{stepEraseLin, stepPost}}),
		newRaces(nil, stepFollow, []sequence{{stepEraseLin}, {stepEraseZoe}}),
		newRaces(nil, stepLike, []sequence{{stepEraseLin}, {stepEraseKai}}),
		newRaces(nil, stepAddComment, []sequence{{stepEraseLin}, {stepEraseZoe}}),
		newRaces(nil, stepRepost, []sequence{{stepEraseLin}, {stepEraseMei}}),
		newRaces(nil, stepPost, []sequence{{stepEraseLin}}),
		newRaces(sequence{stepRootCreateComment}, stepRootPushComment, []sequence{{stepEraseZoe}}),
	)
}

// The audit checks that only the tombstone remains, whichever call ends last.
func TestDelete_RacesAreSerializable(t *testing.T) {
	t.Parallel()
	withLin, withZoe := sequence{stepImportLin}, sequence{stepImportZoe}
	withUnlistedComment := sequence{stepImportLin, stepImportZoe, stepRootCreateComment}
	runRaces(t, selectByMode(sampling{300, 90, 45}, sampling{90, 6, 2}),
		newRaces(withLin, stepDeleteLin, []sequence{
			{stepPostWithTopics, stepRootPersonalPush, stepFollowZoeAsLin, stepBlockKai},
			{stepFollow, stepLike, stepAddComment, stepRepost, stepBlockLinAsZoe},
			{stepDeleteLin},
			{stepImportLin},
			{stepDeleteLin, stepImportLin, stepPostWithRequestID, stepFollowZoeAsLin},
		}),
		newRaces(withUnlistedComment, stepDeleteLin, []sequence{{stepRootPushComment}}),
		newRaces(sequence{stepImportLin, stepDeleteLin}, stepImportLin, []sequence{{stepDeleteLin}, {stepImportLin, stepPost}}),
		newNarrowRaces(withLin, stepPostWithTopics, []sequence{{stepDeleteLin}}),
		newNarrowRaces(withLin, stepPostWithRequestID, []sequence{{stepDeleteLin}, {stepDeleteLin, stepImportLin, stepPostWithRequestID}}),
		newRaces(withLin, stepRootCreateMessage, []sequence{{stepDeleteLin}}),
		newRaces(withLin, stepRootPersonalPush, []sequence{{stepDeleteLin}}),
		newRaces(withLin, stepEdit, []sequence{{stepDeleteLin}}),
		newRaces(sequence{stepImportLin, stepImportKai}, stepLike, []sequence{{stepDeleteLin}, {stepDeleteKai}}),
		newRaces(sequence{stepImportLin, stepImportMei}, stepRepost, []sequence{{stepDeleteLin}, {stepDeleteMei}}),
		newRaces(sequence{stepImportMei}, stepUnfollow, []sequence{{stepDeleteMei}}),
		newRaces(sequence{stepImportLin, stepImportZoe}, stepFollow, []sequence{{stepDeleteLin}, {stepDeleteZoe}}),
		newRaces(sequence{stepImportLin, stepImportZoe}, stepBlockZoe, []sequence{{stepDeleteLin}, {stepDeleteZoe}}),
		newRaces(sequence{stepImportLin, stepImportZoe}, stepAddComment, []sequence{{stepDeleteLin}, {stepDeleteZoe}}),
		newRaces(withZoe, stepAddCommentWithRequestID, []sequence{{stepDeleteZoe}}),
		newRaces(withUnlistedComment, stepRootPushComment, []sequence{{stepDeleteLin}, {stepDeleteZoe}}),
	)
}

func TestEditMessage_RacesAreSerializable(t *testing.T) {
	t.Parallel()
	runRaces(t, selectByMode(sampling{150, 45, 45}, sampling{60, 2, 2}),
		newRaces(sequence{stepEdit}, stepEditAgain, []sequence{
			{stepDeleteMessage}, {stepEditContent}, {stepEditContent, stepEdit}, {stepLike, stepReadAllHomes}, {stepEraseLin},
		}),
		newRaces(nil, stepEdit, []sequence{{stepEditAgain}, {stepEdit}}),
		newRaces(nil, stepLike, []sequence{{stepEdit}}),
		newRaces(sequence{stepEdit}, stepDeleteMessage, []sequence{{stepEditAgain}}),
		newRaces(sequence{stepEdit}, stepEraseLin, []sequence{{stepEditAgain}}),
		newRaces(nil, stepPostWithTopics, []sequence{{stepDeleteNewMessages}, {stepEditNewMessages}, {stepEraseLin}}),
		newRaces(sequence{interrupt(stepPostWithTopics)}, stepRepair, []sequence{{stepDeleteNewMessages}, {stepEditNewMessages}}),
	)
}

func TestBlockUser_RacesAreSerializable(t *testing.T) {
	t.Parallel()
	runRaces(t, selectByMode(sampling{150, 45, 45}, sampling{60, 2, 2}),
		newRaces(nil, stepBlockZoe, []sequence{
			{stepFollow}, {stepFollowZoeAsLin}, {stepAddComment}, {stepBlockLinAsZoe}, {stepEraseLin},
		}),
		newNarrowRaces(nil, stepBlockZoe, []sequence{{stepUnblockZoe, stepFollow}}),
		newRaces(nil, stepBlockKai, []sequence{{stepLike}}),
		newRaces(sequence{stepFollowMeiAsLin}, stepBlockMei, []sequence{{stepUnblockMei}, {stepReadAllHomes, stepPost}}),
		newRaces(sequence{stepBlockZoe}, stepUnblockZoe, []sequence{{stepBlockZoe}, {stepFollow}}),
		newRaces(nil, stepFollow, []sequence{{stepBlockZoe}, {stepBlockLinAsZoe}, {stepBlockZoe, stepUnblockZoe}}),
		newRaces(nil, stepLike, []sequence{{stepBlockKai}}),
		newRaces(nil, stepAddComment, []sequence{{stepBlockZoe}}),
		newRaces(nil, stepRepost, []sequence{{stepBlockMei}}),
	)
}

func TestDeleteMessage_CascadeRacesAreSerializable(t *testing.T) {
	t.Parallel()
	withOtherMessage, withSharedComment := sequence{stepPostOtherMessage}, sequence{stepPostOtherMessage, stepShareComment}
	runRaces(t, selectByMode(sampling{150, 45, 45}, sampling{60, 2, 2}),
		newRaces(sequence{stepRepost}, stepDeleteMessage, []sequence{{stepUnrepost, stepRepost}}),
		newRaces(nil, stepDeleteMessage, []sequence{{stepRootCreateRepost}}),
		newRaces(withSharedComment, stepDeleteMessage, []sequence{{stepDeleteOtherMessage}}),
		newRaces(withSharedComment, stepDeleteOtherMessage, []sequence{{stepDeleteMessage}, {stepDeleteComment}}),
		newNarrowRaces(withOtherMessage, stepDeleteMessage, []sequence{{stepShareComment}}),
		newNarrowRaces(withOtherMessage, stepDeleteComment, []sequence{{stepShareComment}}),
		newRaces(withOtherMessage, stepShareComment, []sequence{{stepDeleteMessage}, {stepDeleteOtherMessage}, {stepDeleteComment}}),
	)
}

func TestRequestID_RacesAreSerializable(t *testing.T) {
	t.Parallel()
	withFirstAttempt := sequence{stepPostWithRequestID}
	runRaces(t, selectByMode(sampling{150, 45, 45}, sampling{60, 2, 2}),
		newNarrowRaces(nil, stepPostWithRequestID, []sequence{{stepEraseLin, stepPostWithRequestID}}),
		newRaces(nil, stepPostWithRequestID, []sequence{{stepPostWithRequestID, stepDeleteNewMessages, stepPostWithRequestID}}),
		newRaces(withFirstAttempt, stepPostWithRequestID, []sequence{{stepDeleteNewMessages}, {stepEraseLin}}),
		newRaces(withFirstAttempt, stepDeleteNewMessages, []sequence{{stepPostWithRequestID}}),
		newRaces(withFirstAttempt, stepEraseLin, []sequence{{stepPostWithRequestID}}),
		newRaces(nil, stepAddCommentWithRequestID, []sequence{{stepEraseZoe, stepAddCommentWithRequestID}, {stepDeleteMessage}}),
	)
}

func TestPost_RaceDuringSwitchToPullMode(t *testing.T) {
	t.Parallel()
	runRaces(t, selectByMode(sampling{100, 0, 100}, sampling{100, 8, 8}),
		newRaces(sequence{stepExceedPushLimit}, stepPost, []sequence{{stepFollow, stepReadAllHomes, stepPost}}),
	)
}

// The pages contain, once each and in order, every message that was in the feed for the
// whole read, and no message that was never in it. The inbox is correct afterwards.
func TestHome_ConsistentDuringConcurrentWrites(t *testing.T) {
	t.Parallel()
	scenarios := slices.Concat(
		newRaces(nil, stepReadColdHome, []sequence{
			{stepPost},
			{stepPostBackdated},
			{stepRootPublish},
			{stepDeleteMessage},
			{stepLike, stepAddComment},
			{stepFollowZoeAsKai, stepPostAsZoe},
			{stepFollowZoeAsKai, stepPostAsZoe, stepReadAllHomes},
			{stepReadAllHomes, stepPost},
		}),
		newRaces(sequence{stepPostBurst}, stepReadWarmHome, []sequence{
			{stepPost},
			{stepReadAllHomes, stepPost},
			{stepUnfollow},
			{stepPostAsZoe, stepFollowZoeAsMei},
		}),
		newRaces(sequence{stepPostAsZoe, stepFollowZoeAsMei}, stepReadWarmHome, []sequence{
			{stepPostAsZoe},
			{stepReadAllHomes, stepPostAsZoe},
			{stepUnfollow},
			{stepEraseZoe},
		}),
		newRaces(sequence{stepPostPastInboxCapacity}, stepReadTwoHomePages, []sequence{
			{stepPostBackdated},
			{stepUnfollow, stepReadAllHomes, stepUndoUnfollow},
		}),
		newRaces(sequence{stepExceedPushLimit, stepPost, stepReadAllHomes, stepPost}, stepReadWarmHome, []sequence{
			{stepPost},
			{stepReadAllHomes, stepPost},
			{stepDeleteMessage},
		}),
		newRaces(sequence{stepExceedPushLimit, stepPost, stepReadAllHomes, stepPostBurst}, stepReadWarmHome, []sequence{{stepPostBurst}}),
	)
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		runScenarios(t, db, scenarios, selectByMode(sampling{100, 33, 39}, sampling{40, 1, 1}), func(t *testing.T, base baseline) {
			base.forEachBreakpoint(t, "", base.checkHomeDuringWrites)
		})
	})
}

func (base baseline) checkHomeDuringWrites(t *testing.T, s seededFixture, breakpoint int) (reached bool) {
	reader := base.action.homeReader
	versions := [][]weibo.MessageID{s.readStoredState(zoe).getExpectedHome(reader)}
	runCompetitors, disableHook := limitHookToCall(t, func() error {
		for _, competitor := range base.competitors {
			s.runConflictingSteps(competitor)
			versions = append(versions, s.readStoredState(zoe).getExpectedHome(reader))
		}
		return nil
	})
	client := base.newHookedClient(s, hookAtBreakpoint(breakpoint, runCompetitors))
	actual := s.withClient(client).readHomeIDs(reader, base.action.homePageSize)
	reached = disableHook()
	require.Subset(t, slices.Concat(versions...), actual)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(actual))), len(actual), "duplicate IDs in %v", actual)
	isTransient := func(id weibo.MessageID) bool {
		return slices.ContainsFunc(versions, func(home []weibo.MessageID) bool { return !slices.Contains(home, id) })
	}
	require.Equal(t, slices.DeleteFunc(slices.Clone(versions[0]), isTransient), slices.DeleteFunc(actual, isTransient))
	base.audit(s)
	return reached
}

// A pull-mode author pushes nothing to inboxes, and only a first page reads the outbox.
func TestHome_PullModeAuthorPostsBetweenPages(t *testing.T) {
	t.Parallel()
	forEachRealServer(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin, zoe)
		fx.exceedPushLimit(lin)
		for _, postCount := range []int{1, 7, 8, 9} { // an outbox holds 8 messages
			fx.postMessages(lin, 2)
			fx.postMessages(zoe, 2)
			expected := fx.readStoredState(zoe).getExpectedHome(mei)
			var newer feed.Cursor
			var posted []weibo.MessageID
			actual := readAllPages(t, len(expected)/3+1, func(after feed.Cursor, count int) (feed.Page[feed.Entry], error) {
				page, err := fx.Home(ctx, mei, after, count)
				posted = append(fx.postMessages(lin, postCount), posted...)
				if after == "" {
					newer = page.Newer
				} else {
					fx.readHomeIDs(mei, 100) // the same user, on another device
				}
				return page, err
			})
			require.Equal(t, expected, getEntryIDs(actual))
			require.Equal(t, posted, getEntryIDs(newResult(fx.Home(ctx, mei, newer, 100)).Must(t).Items))
		}
		fx.audit(zoe)
	})
}

// Repair must not remove the journal entry of a writer that is only slow, because that writer may crash later.
func TestRepair_RecoversCrashAfterRace(t *testing.T) {
	t.Parallel()
	scenarios := slices.Concat(
		newRaces(nil, stepPost, []sequence{{stepRepair}, {stepRepair, stepDeleteNewMessages}}),
		newRaces(nil, stepDeleteMessage, []sequence{{stepRepair}}),
		newRaces(nil, stepRootCreateMessage, []sequence{{stepRepair, stepDeleteNewMessages}}),
		newRaces(nil, stepRepost, []sequence{{stepRepost, stepRepair}, {stepRepair, stepUnrepost}, {stepRepair, stepDeleteMessage}}),
		newRaces(sequence{stepRepost}, stepUnrepost, []sequence{{stepRepair, stepRepost}}),
		newRaces(nil, stepFollow, []sequence{{stepRepair}, {stepUndoFollow, stepRepair}, {stepEraseZoe}}),
		newRaces(nil, stepUnfollow, []sequence{{stepUndoUnfollow, stepRepair}}),
		newRaces(nil, stepLike, []sequence{{stepUndoLike, stepRepair}, {stepRepair, stepDeleteMessage}}),
		newRaces(nil, stepUnlike, []sequence{{stepUndoUnlike, stepRepair}}),
		newRaces(nil, stepAddComment, []sequence{{stepRepair, stepDeleteMessage}}),
		newRaces(nil, stepDeleteComment, []sequence{{stepRepair}}),
		newRaces(nil, stepCreateUser, []sequence{{stepRepair, stepCreateDuplicateUser}}),
		newRaces(sequence{stepImportLin}, stepPost, []sequence{{stepSetName, stepRepair}}),
		newRaces(sequence{interrupt(stepFollow)}, stepRepair, []sequence{{stepUndoFollow}}),
		newRaces(sequence{stepImportLin}, stepPostWithTopics, []sequence{{stepDeleteLin}, {stepRepair, stepEditNewMessages}, {stepRepair, stepDeleteNewMessages}}),
		newRaces(sequence{stepImportLin, stepImportZoe}, stepFollow, []sequence{{stepDeleteLin}, {stepDeleteZoe}, {stepBlockZoe}}),
		newRaces(sequence{stepImportKai}, stepLike, []sequence{{stepDeleteKai}}),
		newRaces(sequence{stepImportZoe}, stepAddComment, []sequence{{stepDeleteZoe}}),
		newRaces(sequence{stepImportZoe}, stepBlockZoe, []sequence{{stepDeleteZoe}, {stepRepair, stepFollow}}),
		newRaces(sequence{stepEdit}, stepEditAgain, []sequence{{stepRepair, stepDeleteMessage}, {stepEditContent, stepRepair}}),
		newRaces(sequence{stepEdit}, stepDeleteMessage, []sequence{{stepEditAgain}}),
		newRaces(nil, stepRepost, []sequence{{stepDeleteMessage}}),
		newRaces(sequence{stepPostOtherMessage, stepShareComment}, stepDeleteOtherMessage, []sequence{{stepDeleteMessage}}),
		// The journal entry of a push has no author.
		[]scenario{{
			setup: sequence{stepRootCreateComment}, action: stepRootPushComment,
			competitors: sequence{stepRepair, stepDeleteNewComments}, isUnsampled: true,
		}},
	)
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		runScenarios(t, db, scenarios, selectByMode(sampling{150, 45, 60}, sampling{45, 1, 1}), checkCrashAfterRace)
	})
}

// checkCrashAfterRace runs the competitors at a breakpoint, and crashes the action after its next write.
func checkCrashAfterRace(t *testing.T, base baseline) {
	var outcomes []stateDigest
	base.forEachBreakpoint(t, "", func(t *testing.T, s seededFixture, raceBreakpoint int) bool {
		hook, disableHook := base.newCompetitorHook(s, raceBreakpoint)
		err := base.runAction(s, func(breakpoint int, isWrite bool) error {
			if breakpoint > raceBreakpoint && isWrite {
				return redistest.InjectCrash()
			}
			return hook(breakpoint, isWrite)
		})
		reached := disableHook()
		if ignoreConflictError(err) != nil {
			require.ErrorIs(t, err, redistest.ErrDisconnected)
		}
		s.runSteps(stepRepair)
		outcome := base.audit(s)
		if reached {
			outcomes = append(outcomes, outcome)
		}
		return reached
	})
	withoutAction := base.runSerially(t, base.db, base.competitors...)
	base.requireSerializable(t, outcomes, withoutAction)
}
