package feed_test

import (
	"errors"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/redistest"
)

// A step is one operation on a [seededFixture]. Scenarios are built from steps.
type step struct {
	name string // appears in subtest names, and has no other effect on behavior than to seed the sample
	run  func(seededFixture) error

	isExpensive       bool         // it writes a large data set, or sends over 100 commands
	skipsMessageCheck bool         // it may add a like or a comment to a deleted message, as package weibo does
	isRecovery        bool         // it has nothing to do unless an earlier write was interrupted
	retryNeedsRepair  bool         // a retry cannot find an interrupted attempt, so Repair has to remove that
	erasedUser        weibo.UserID // the user whose data it erases, or 0
	deletesAccount    bool         // it also replaces the account of erasedUser with a tombstone
	homeReader        weibo.UserID // the user whose Home it reads, or 0
	homePageSize      int
}

// A sequence is a list of steps that run in order.
type sequence []step

func (steps sequence) String() string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.name
	}
	return strings.Join(names, ",")
}

// newContent is the content of the messages and comments that steps create.
const newContent = "new"

var (
	withRequestID   = feed.RequestID("r")
	withImportTime  = feed.At(importTime)
	withMetadata    = feed.WithMetadata(`{"image":1}`)
	withTopics      = feed.WithTopics(topicNames[:2]...)
	withOtherTopics = feed.WithTopics(topicNames[1:]...) // one of them is also in withTopics
)

// Steps that write messages.
var (
	stepPost              = newPostStep("Post", lin, newContent)
	stepPostWithRequestID = newPostStep("PostWithRequestID", lin, newContent, withRequestID)
	stepPostBackdated     = newPostStep("PostBackdated", lin, newContent, withImportTime)
	stepPostAsZoe         = newPostStep("PostAsZoe", zoe, "by Zoe")
	stepPostWithTopics    = newPostStep("PostWithTopics", lin, newContent, withTopics, withMetadata)

	stepPostOtherMessage = step{name: "PostOtherMessage", run: func(s seededFixture) error {
		*s.otherMessage = s.postMessages(zoe, 1)[0]
		return nil
	}}
	stepDeleteOtherMessage = step{name: "DeleteOtherMessage", run: func(s seededFixture) error {
		return s.DeleteMessage(ctx, zoe, *s.otherMessage)
	}}
	stepEdit            = newEditStep("Edit", "edited", withTopics, withMetadata)
	stepEditAgain       = newEditStep("EditAgain", "edited again", withOtherTopics)
	stepEditContent     = newEditStep("EditContent", "edited content")
	stepEditNewMessages = newStepForNewMessages("EditNewMessages", func(s seededFixture, message storedMessage) error {
		return newResult(s.EditMessage(ctx, message.Author, message.ID, newContent, withOtherTopics)).Err
	})
	stepRootPersonalPush = step{name: "RootPersonalPush", run: func(s seededFixture) error {
		const callerChosenID = 77
		return weibo.NewTimeline(s.client).PersonalPush(ctx, lin, callerChosenID, importTime)
	}}

	stepRepost              = step{name: "Repost", run: newRepostCall(""), retryNeedsRepair: true}
	stepRepostWithRequestID = step{name: "RepostWithRequestID", run: newRepostCall("", withRequestID)}
	stepRepostBackdated     = step{name: "RepostBackdated", run: newRepostCall("", withImportTime)}
	stepQuote               = step{name: "Quote", run: newRepostCall(newContent)}

	stepUnrepost = step{name: "Unrepost", run: func(s seededFixture) error {
		return newResult(s.Unrepost(ctx, mei, s.message)).Err
	}}
	stepRootPublish = step{name: "RootPublish", run: func(s seededFixture) error {
		return newResult(s.publishWithRootAPI(lin, newContent, weibo.NoOrigin)).Err
	}}
	stepRootCreateMessage = step{name: "RootCreateMessage", run: func(s seededFixture) error {
		return newResult(weibo.NewMessage(s.client).Create(ctx, lin, newContent, weibo.NoOrigin)).Err
	}}
	stepRootCreateRepost = step{name: "RootCreateRepost", run: func(s seededFixture) error {
		return newResult(weibo.NewMessage(s.client).Create(ctx, mei, "", s.message)).Err
	}}
	stepDeleteMessage = step{name: "DeleteMessage", run: func(s seededFixture) error {
		return s.DeleteMessage(ctx, lin, s.message)
	}}
	stepDeleteNewMessages = newStepForNewMessages("DeleteNewMessages", func(s seededFixture, message storedMessage) error {
		return s.DeleteMessage(ctx, message.Author, message.ID)
	})
)

// Steps that write follows, blocks and likes. In the seeded data Mei follows Lin and likes the
// message, Zoe does not follow Lin, and Kai does not like the message.
var (
	stepFollow         = newFollowStep("Follow", zoe, lin)
	stepUndoFollow     = newUnfollowStep("UndoFollow", zoe, lin)
	stepUnfollow       = newUnfollowStep("Unfollow", mei, lin)
	stepFollowZoeAsKai = newFollowStep("FollowZoeAsKai", kai, zoe)
	stepFollowZoeAsMei = newFollowStep("FollowZoeAsMei", mei, zoe)
	stepFollowZoeAsLin = newFollowStep("FollowZoeAsLin", lin, zoe)
	stepFollowMeiAsLin = newFollowStep("FollowMeiAsLin", lin, mei)
	stepUndoUnfollow   = step{name: "UndoUnfollow", run: func(s seededFixture) error {
		return weibo.NewRelationShip(s.client).Follow(ctx, mei, lin)
	}}

	stepBlockMei      = newBlockStep("BlockMei", lin, mei)
	stepBlockKai      = newBlockStep("BlockKai", lin, kai)
	stepBlockZoe      = newBlockStep("BlockZoe", lin, zoe)
	stepBlockLinAsZoe = newBlockStep("BlockLinAsZoe", zoe, lin)
	stepUnblockMei    = newUnblockStep("UnblockMei", lin, mei)
	stepUnblockZoe    = newUnblockStep("UnblockZoe", lin, zoe)

	stepLike       = newLikeStep("Like", kai)
	stepUndoLike   = newUnlikeStep("UndoLike", kai)
	stepUnlike     = newUnlikeStep("Unlike", mei)
	stepUndoUnlike = newLikeStep("UndoUnlike", mei)
	stepRootLike   = step{name: "RootLike", skipsMessageCheck: true, run: func(s seededFixture) error {
		return weibo.NewLikeMessage(s.client, s.message).Like(ctx, kai)
	}}
	stepRootUnlike = step{name: "RootUnlike", skipsMessageCheck: true, run: func(s seededFixture) error {
		return weibo.NewLikeMessage(s.client, s.message).Undo(ctx, mei)
	}}
)

// Steps that write comments.
var (
	stepAddComment              = newCommentStep("AddComment")
	stepAddCommentWithRequestID = newCommentStep("AddCommentWithRequestID", withRequestID)
	stepAddCommentBackdated     = newCommentStep("AddCommentBackdated", withImportTime)

	stepRootCreateComment = step{name: "RootCreateComment", run: func(s seededFixture) error {
		return newResult(weibo.NewComment(s.client).Create(ctx, zoe, newContent)).Err
	}}
	stepRootPushComment = step{name: "RootPushComment", skipsMessageCheck: true, run: func(s seededFixture) error {
		newestComment := getStoredIDs[weibo.CommentID](s.fixture, "comment", "")[0]
		return weibo.NewCommentList(s.client, s.message).Push(ctx, newestComment)
	}}
	// stepShareComment lists Mei's comment on the other message too, if that comment exists.
	stepShareComment = step{name: "ShareComment", skipsMessageCheck: true, run: func(s seededFixture) error {
		if s.db.Int("EXISTS", s.db.Key("comment::{%d}", s.meiComment)) == 0 {
			return nil
		}
		return weibo.NewCommentList(s.client, *s.otherMessage).Push(ctx, s.meiComment)
	}}
	stepDeleteComment = step{name: "DeleteComment", run: func(s seededFixture) error {
		return s.DeleteComment(ctx, mei, s.message, s.meiComment)
	}}
	stepDeleteNewComments = step{name: "DeleteNewComments", run: func(s seededFixture) (err error) {
		for _, id := range getStoredIDs[weibo.CommentID](s.fixture, "comment", "") {
			if id > s.kaiComment {
				err = errors.Join(err, s.DeleteComment(ctx, lin, s.message, id))
			}
		}
		return err
	}}
)

// Steps that write accounts, erase users or run recovery.
var (
	stepCreateUser          = newCreateUserStep("CreateUser", "Lin", "lin@example.com")
	stepCreateDuplicateUser = newCreateUserStep("CreateDuplicateUser", "LIN", "duplicate@example.com")

	stepImportLin = newImportStep("Lin", lin)
	stepImportMei = newImportStep("Mei", mei)
	stepImportKai = newImportStep("Kai", kai)
	stepImportZoe = newImportStep("Zoe", zoe)

	stepDeleteLin = newDeleteAccountStep("DeleteLin", lin)
	stepDeleteMei = newDeleteAccountStep("DeleteMei", mei)
	stepDeleteKai = newDeleteAccountStep("DeleteKai", kai)
	stepDeleteZoe = newDeleteAccountStep("DeleteZoe", zoe)

	stepSetName = step{name: "SetName", run: func(s seededFixture) error {
		return account.New(s.client).SetName(ctx, lin, "Linh")
	}}

	stepEraseLin = newEraseStep("EraseLin", lin)
	stepEraseMei = newEraseStep("EraseMei", mei)
	stepEraseKai = newEraseStep("EraseKai", kai)
	stepEraseZoe = newEraseStep("EraseZoe", zoe)

	stepRepair = step{name: "Repair", isRecovery: true, run: func(s seededFixture) error {
		return newResult(s.Repair(ctx)).Err
	}}
)

// Steps that read Home, which also writes the reader's inbox.
var (
	stepReadColdHome = newReadHomeStep("ReadColdHome", kai, 10, 1)
	stepReadWarmHome = newReadHomeStep("ReadWarmHome", mei, 10, 1)
	// After stepPostPastInboxCapacity, the second page is below the inbox's low watermark.
	stepReadTwoHomePages = newReadHomeStep("ReadTwoHomePages", mei, 100, 2)

	stepReadAllHomes = step{name: "ReadAllHomes", run: func(s seededFixture) (err error) {
		for user := lin; user <= zoe; user++ {
			err = errors.Join(err, newResult(s.Home(ctx, user, "", 10)).Err)
		}
		return err
	}}
)

// Steps that prepare data.
var (
	stepExceedPushLimit = step{name: "ExceedPushLimit", isExpensive: true, run: func(s seededFixture) error {
		s.exceedPushLimit(lin)
		return nil
	}}
	stepExpireJournal = step{name: "ExpireJournal", run: func(s seededFixture) error {
		s.db.ExpireJournalEntries()
		return nil
	}}
	// After this many posts, the next read compacts the inbox.
	stepPostBurst = step{name: "PostBurst", run: func(s seededFixture) error {
		s.postMessages(lin, 25)
		return nil
	}}
	stepPostPastInboxCapacity = step{name: "PostPastInboxCapacity", isExpensive: true, run: func(s seededFixture) error {
		s.postMessages(lin, 170)
		s.db.Do("DEL", s.inboxKey(mei))
		return newResult(s.Home(ctx, mei, "", 1)).Err
	}}
	stepFillInbox = step{name: "FillInbox", run: func(s seededFixture) error {
		const invalidationOfUser9 = "n9"
		freeCount := fanout.MaxInboxLength - s.db.Int("LLEN", s.inboxKey(mei))
		s.db.Do("RPUSH", s.inboxKey(mei), slices.Repeat([]any{invalidationOfUser9}, freeCount)...)
		return nil
	}}
	// Lin becomes the source and the target of every kind of relation.
	stepWriteEveryRelation = step{name: "WriteEveryRelation", run: func(s seededFixture) error {
		zoeMessage := s.postMessages(zoe, 1)[0]
		comment := newResult(weibo.NewComment(s.client).Create(ctx, lin, "pushed")).Must(s.t)
		s.followUsers(lin, zoe)
		return errors.Join(
			newResult(s.Like(ctx, lin, zoeMessage)).Err,
			newResult(s.AddComment(ctx, lin, zoeMessage, "added")).Err,
			weibo.NewCommentList(s.client, zoeMessage).Push(ctx, comment),
			newResult(s.Repost(ctx, lin, "", zoeMessage)).Err,
			newResult(s.Repost(ctx, kai, "", s.message)).Err,
			newResult(s.publishWithRootAPI(lin, "published", zoeMessage)).Err,
			newResult(weibo.NewMessage(s.client).Create(ctx, lin, "unpublished", weibo.NoOrigin)).Err,
			newResult(weibo.NewComment(s.client).Create(ctx, lin, "unlisted")).Err,
			newResult(s.Post(ctx, lin, "in topics", withTopics, withMetadata, feed.RequestID("relation"))).Err,
			newResult(s.BlockUser(ctx, lin, zoe+1)).Err,
			newResult(s.BlockUser(ctx, zoe+2, lin)).Err,
		)
	}}
)

func newPostStep(name string, author weibo.UserID, content string, options ...feed.WriteOption) step {
	return step{name: name, run: func(s seededFixture) error { return newResult(s.Post(ctx, author, content, options...)).Err }}
}

func newEditStep(name, content string, options ...feed.WriteOption) step {
	return step{name: name, run: func(s seededFixture) error {
		return newResult(s.EditMessage(ctx, lin, s.message, content, options...)).Err
	}}
}

// newStepForNewMessages returns a step that calls write for each message whose content is newContent.
func newStepForNewMessages(name string, write func(seededFixture, storedMessage) error) step {
	return step{name: name, run: func(s seededFixture) (err error) {
		// A separate client keeps these reads out of the intercepted commands.
		for _, message := range s.withClient(s.db.NewClient()).readStoredState(zoe).messages {
			if message.Content == newContent {
				err = errors.Join(err, write(s, message))
			}
		}
		return err
	}}
}

func newRepostCall(content string, options ...feed.WriteOption) func(seededFixture) error {
	return func(s seededFixture) error { return newResult(s.Repost(ctx, mei, content, s.message, options...)).Err }
}

func newFollowStep(name string, fan, target weibo.UserID) step {
	return step{name: name, run: func(s seededFixture) error { return newResult(s.Follow(ctx, fan, target)).Err }}
}

func newUnfollowStep(name string, fan, target weibo.UserID) step {
	return step{name: name, run: func(s seededFixture) error { return newResult(s.Unfollow(ctx, fan, target)).Err }}
}

func newBlockStep(name string, user, target weibo.UserID) step {
	return step{name: name, run: func(s seededFixture) error { return newResult(s.BlockUser(ctx, user, target)).Err }}
}

func newUnblockStep(name string, user, target weibo.UserID) step {
	return step{name: name, run: func(s seededFixture) error { return newResult(s.UnblockUser(ctx, user, target)).Err }}
}

func newLikeStep(name string, user weibo.UserID) step {
	return step{name: name, run: func(s seededFixture) error { return newResult(s.Like(ctx, user, s.message)).Err }}
}

func newUnlikeStep(name string, user weibo.UserID) step {
	return step{name: name, run: func(s seededFixture) error { return newResult(s.Unlike(ctx, user, s.message)).Err }}
}

func newCommentStep(name string, options ...feed.WriteOption) step {
	return step{name: name, run: func(s seededFixture) error {
		return newResult(s.AddComment(ctx, zoe, s.message, newContent, options...)).Err
	}}
}

func newCreateUserStep(name, userName, email string) step {
	return step{name: name, run: func(s seededFixture) error {
		return newResult(weibo.NewUser(s.client).Create(ctx, userName, email, "pw")).Err
	}}
}

func newEraseStep(name string, user weibo.UserID) step {
	return step{name: name, erasedUser: user, isExpensive: true, run: func(s seededFixture) error { return s.Erase(ctx, user) }}
}

func newImportStep(userName string, user weibo.UserID) step {
	info := weibo.UserInfo{ID: user, Name: userName, Email: strings.ToLower(userName) + "@example.com"}
	return step{name: "Import" + userName, run: func(s seededFixture) error { return account.New(s.client).Import(ctx, info, "") }}
}

func newDeleteAccountStep(name string, user weibo.UserID) step {
	return step{name: name, erasedUser: user, deletesAccount: true, isExpensive: true, run: func(s seededFixture) error {
		return account.New(s.client).Delete(ctx, user)
	}}
}

func newReadHomeStep(name string, reader weibo.UserID, pageSize, pageCount int) step {
	return step{name: name, homeReader: reader, homePageSize: pageSize, run: func(s seededFixture) error {
		var after feed.Cursor
		for range pageCount {
			page, err := s.Home(ctx, reader, after, pageSize)
			if err != nil {
				return err
			}
			after = page.Next
		}
		return nil
	}}
}

// interrupt returns a step that runs write on [newCrashingClient]. No write is atomic
// on a cluster, so there the step fails unless write is interrupted.
func interrupt(write step) step {
	interrupted := write
	interrupted.name = "Interrupted" + write.name
	interrupted.run = func(s seededFixture) error {
		err := write.run(s.withClient(newCrashingClient(s.db)))
		if errors.Is(err, redistest.ErrDisconnected) {
			return nil
		}
		if err == nil && s.db.Shards > 0 {
			return errors.New("the write completed on a cluster: indexUpdatePattern matches none of its commands")
		}
		return err
	}
	return interrupted
}

// runSteps runs steps in order, and requires each to succeed.
func (s seededFixture) runSteps(steps ...step) {
	s.t.Helper()
	for _, step := range steps {
		s.consumer.observeState()
		require.NoError(s.t, step.run(s), "step %s", step.name)
	}
}

// runConflictingSteps runs steps in order, and accepts the errors that a conflicting
// write causes. A hook may call it from another goroutine.
func (s seededFixture) runConflictingSteps(steps ...step) {
	for _, step := range steps {
		s.consumer.observeState()
		assert.NoError(s.t, ignoreConflictError(step.run(s)), "step %s", step.name)
	}
	s.consumer.observeState()
}
