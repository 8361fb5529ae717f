package feed_test

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/keys"
)

// auditPageSize is the page size with which the audit reads whole lists.
const auditPageSize = 50

// An auditor compares indexes and API results with a storedState.
type auditor struct {
	*storedState
	// externalMessages may have likes and comments without a record, because package weibo does not check that a message exists.
	externalMessages []weibo.MessageID
}

// audit checks that no write is partially applied: every index, list and count must
// match the primary data. It covers the users of [fixture.readStoredState].
func (fx fixture) audit(lastUser weibo.UserID, externalMessages ...weibo.MessageID) stateDigest {
	fx.t.Helper()
	a := auditor{storedState: fx.readStoredState(lastUser), externalMessages: externalMessages}
	a.runChecks()
	return a.getDigest()
}

// withLostWrites returns a fixture whose audit accepts the primary data that Rebuild keeps after a
// shard has lost writes: dangling IDs in timelines and comment lists, comments on and plain reposts of a
// missing message, and duplicate plain reposts. Pages must still skip those IDs, and secondary indexes
// must not contain them. A crash or a race loses no write, so those tests must not use it.
func (fx fixture) withLostWrites() fixture {
	fx.hasLostWrites = true
	return fx
}

// auditHomes is the part of the audit that reads Home.
func (fx fixture) auditHomes(lastUser weibo.UserID) {
	a := auditor{storedState: fx.readStoredState(lastUser)}
	for _, user := range a.users {
		a.checkHome(user)
	}
}

// runChecks lists every check of the audit.
func (a auditor) runChecks() {
	a.checkAccounts()
	a.checkDeletedUsers()
	a.checkNoOrphanedMessageKeys()
	a.checkCachedMessages()
	a.checkTopics()
	if !a.hasLostWrites {
		a.checkPlainRepostsAreUnique()
		a.checkNoOrphanedComments()
		a.checkNoOrphanedPlainReposts()
	}
	for _, message := range a.messages {
		viewer := a.users[int(message.ID)%len(a.users)]
		a.checkUnpublishedIsIndexed(message)
		a.checkMessageIndexes(message.ID)
		if a.resolveMessage(message.ID) == message.ID { // a plain repost has the pages of its origin
			a.checkLikers(viewer, message.ID)
			a.checkReposts(viewer, message.ID)
			a.checkComments(message.ID)
		}
	}
	for i, user := range a.users {
		viewer := a.users[(i+1)%len(a.users)]
		a.checkUserIndexes(user)
		a.checkHome(user)
		a.checkPersonal(viewer, user)
		a.checkFollows(viewer, user)
		a.checkBlocks(user)
		a.checkLiked(user)
		a.checkCommentsBy(user)
	}
}

// requireSameIDs compares two lists in any order. Like several checks in this file, it
// calls require only on a mismatch, because require is slow.
func requireSameIDs[T, Owner ~int64](a auditor, expected, actual []T, listName string, ownerID Owner) {
	expected, actual = slices.Sorted(slices.Values(expected)), slices.Sorted(slices.Values(actual))
	if !slices.Equal(expected, actual) {
		require.Equal(a.t, expected, actual, "%s of %d", listName, ownerID)
	}
}

// readWholeList returns every item that readPage lists for viewer and owner.
func readWholeList[T, Owner any](
	a auditor, readPage func(context.Context, weibo.UserID, Owner, feed.Cursor, int) (feed.Page[T], error), viewer weibo.UserID, owner Owner,
) []T {
	return readAllPages(a.t, auditPageSize, func(after feed.Cursor, count int) (feed.Page[T], error) {
		return readPage(ctx, viewer, owner, after, count)
	})
}

// checkEntries checks every field of entries, and returns their IDs.
func (a auditor) checkEntries(viewer weibo.UserID, entries []feed.Entry) []weibo.MessageID {
	for _, actual := range entries {
		var original feed.Entry
		if actual.Original != nil {
			original, actual.Original = *actual.Original, nil
		}
		if expected := a.getExpectedEntry(viewer, actual.ID); actual != expected {
			require.Equal(a.t, expected, actual, "entry for viewer %d", viewer)
		}
		var expectedOriginal feed.Entry
		if originalID := a.resolveMessage(actual.Origin); a.isVisible(viewer, originalID) {
			expectedOriginal = a.getExpectedEntry(viewer, originalID)
		}
		if original != expectedOriginal {
			require.Equal(a.t, expectedOriginal, original, "Original of message %d for viewer %d", actual.ID, viewer)
		}
	}
	return getEntryIDs(entries)
}

// checkProfiles checks every field of profiles, and returns their IDs. It skips synthetic followers.
func (a auditor) checkProfiles(viewer weibo.UserID, profiles []feed.Profile) (ids []weibo.UserID) {
	for _, actual := range profiles {
		ids = append(ids, actual.ID)
		if isSynthetic(actual.ID) {
			continue
		}
		expected := a.getExpectedProfile(viewer, actual.ID)
		if actual.Fans > expected.Fans { // synthetic followers have no primary data
			syntheticCount := a.db.Int("ZCOUNT", a.db.Key("user::{%d}::fan_order", actual.ID), firstSyntheticID, 2*firstSyntheticID)
			expected.Fans = len(removeSynthetic(a.fans[actual.ID])) + syntheticCount
		}
		if a.hasLostWrites {
			expected.Messages += a.countDanglingTimelineIDs(actual.ID)
		}
		if actual != expected {
			require.Equal(a.t, expected, actual, "profile for viewer %d", viewer)
		}
	}
	return ids
}

func (a auditor) countDanglingTimelineIDs(user weibo.UserID) int {
	timeline := parseIDs[weibo.MessageID](a.fixture, a.db.Strings("ZRANGE", a.db.Key("user::%d::personal_timeline", user), 0, -1)...)
	return len(slices.DeleteFunc(timeline, a.hasMessage))
}

func (a auditor) checkAccounts() {
	accounts, userIDs := account.New(a.client), a.idsByFamily[keyFamily{"user", ""}]
	for user, name := range a.names {
		expected := weibo.UserInfo{ID: user, Name: name, Email: a.readAccountField(user, "email")}
		require.Equal(a.t, expected, newResult(accounts.ByName(ctx, expected.Name)).Must(a.t))
		require.Equal(a.t, expected, newResult(accounts.ByEmail(ctx, expected.Email)).Must(a.t))
	}
	require.ElementsMatch(a.t, userIDs, a.idsByFamily[keyFamily{"user", "name"}], "users with a denormalized name")
	for index, command := range map[string]string{"emails": "HVALS", "names": "HVALS", "identities": "HKEYS"} {
		indexedIDs := parseIDs[int64](a.fixture, a.db.Strings(command, a.db.Key("{accounts}::%s", index))...)
		require.ElementsMatch(a.t, userIDs, indexedIDs, "users in the %s index", index)
	}
}

// checkDeletedUsers checks that only the tombstone remains of a deleted user. A later read of
// Home creates an inbox, which expires. The checks of the indexes cover the IDs in other users' keys.
func (a auditor) checkDeletedUsers() {
	for user := range a.isDeleted {
		for family, ids := range a.idsByFamily {
			isAllowed := family.kind != "user" || family.suffix == "deleted" || family.suffix == "home"
			require.True(a.t, isAllowed || !slices.Contains(ids, int64(user)), "deleted user %d still has the key %q", user, family.suffix)
		}
		require.Zero(a.t, a.db.Int("EXISTS", a.outboxKey(user)), "outbox of deleted user %d", user)
		require.False(a.t, slices.ContainsFunc(a.messages, func(message storedMessage) bool { return message.Author == user }),
			"deleted user %d still has a message", user)
		require.Empty(a.t, a.getCommentsBy(user), "comments by deleted user %d", user)
		require.Empty(a.t, a.liked[user], "likes by deleted user %d", user)
		require.Empty(a.t, a.fans[user], "followers of deleted user %d", user)
		require.Empty(a.t, a.blockedBy[user], "blocks against deleted user %d", user)
	}
	if len(a.isDeleted) > 0 && !a.hasLostWrites {
		a.checkNoOrphanedCommitMarkers()
	}
}

// checkNoOrphanedCommitMarkers checks that each commit marker expires, or belongs to a stored request ID. In
// the stored format, a request's value starts with the ID of its record in seven bytes.
func (a auditor) checkNoOrphanedCommitMarkers() {
	var requestedIDs []int64
	for _, user := range a.idsByFamily[keyFamily{"user", "requests"}] {
		for _, value := range a.db.Strings("HVALS", a.db.Key("user::{%d}::requests", user)) {
			requestedIDs = append(requestedIDs, int64(binary.BigEndian.Uint64([]byte(value))>>8))
		}
	}
	for _, kind := range []string{"message", "comment"} {
		for _, id := range a.idsByFamily[keyFamily{kind, "written"}] {
			if !slices.Contains(requestedIDs, id) {
				require.Positive(a.t, a.db.Int("TTL", a.db.Key("%s::{%d}::written", kind, id)), "TTL of the commit marker of %s %d, which has no request", kind, id)
			}
		}
	}
}

// checkCachedMessages checks that each cache entry agrees with its hash, as Entries reads the cache first.
func (a auditor) checkCachedMessages() {
	var ids []weibo.MessageID
	for _, id := range a.idsByFamily[keyFamily{"message", "view"}] {
		ids = append(ids, weibo.MessageID(id))
	}
	require.Equal(a.t, a.filterVisibleMessages(0, ids), a.checkEntries(0, newResult(a.Entries(ctx, 0, ids)).Must(a.t)), "Entries of cached messages")
}

// checkTopics checks that each topic's index has exactly the messages whose hashes name it.
func (a auditor) checkTopics() {
	for _, topicID := range sortUnique(slices.AppendSeq(slices.Clone(a.idsByFamily[keyFamily{"topic", ""}]), maps.Keys(a.topics))) {
		indexedIDs := parseIDs[weibo.MessageID](a.fixture, a.db.Strings("ZRANGE", a.db.Key("topic::{%d}", topicID), 0, -1)...)
		requireSameIDs(a, a.topics[topicID], indexedIDs, "topic index", topicID)
	}
	for i, name := range topicNames {
		if ids := a.topics[keys.HashTopic(name)]; ids != nil {
			viewer := a.users[i%len(a.users)]
			require.Equal(a.t, a.filterVisibleMessages(viewer, ids), a.checkEntries(viewer, readWholeList(a, a.ListTopic, viewer, name)), "ListTopic of %q", name)
		}
	}
}

// checkBlocks checks that both sides of a user's blocks agree, and that no follow crosses one.
func (a auditor) checkBlocks(user weibo.UserID) {
	state := a.storedState
	requireSameIDs(a, a.blockedBy[user], readSet[weibo.UserID](state, keyFamily{"user", "blocked_by"}, user), "blocked_by set", user)
	requireSameIDs(a, a.blockedBy[user], readSortedSet[weibo.UserID](state, keyFamily{"user", "blocked_by_order"}, user), "blocked_by_order index", user)
	requireSameIDs(a, a.filterVisibleUsers(user, a.following[user]), a.following[user], "follows that cross no block", user)
	if a.blocking[user] != nil || a.hasKey(keyFamily{"user", "blocking_order"}, int64(user)) {
		profiles := readAllPages(a.t, auditPageSize, func(after feed.Cursor, count int) (feed.Page[feed.Profile], error) {
			return a.ListBlockedUsers(ctx, user, after, count)
		})
		requireSameIDs(a, a.blocking[user], a.checkProfiles(user, profiles), "ListBlockedUsers", user)
	}
}

func (a auditor) checkNoOrphanedPlainReposts() {
	for _, message := range a.messages {
		if message.isPlainRepost() && !a.hasMessage(message.Origin) {
			require.Failf(a.t, "orphaned plain repost", "deleted message %d still has the plain repost %d", message.Origin, message.ID)
		}
	}
}

func (a auditor) checkPlainRepostsAreUnique() {
	require.Len(a.t, sortUnique(a.feedPlainReposts), len(a.feedPlainReposts), "duplicate plain repost in %v", a.feedPlainReposts)
}

func (a auditor) checkNoOrphanedComments() {
	for _, id := range a.commentedMessages {
		require.True(a.t, a.hasMessage(id), "deleted message %d still has a comment", id)
	}
}

// checkNoOrphanedMessageKeys checks that a deleted message has no key but its commit marker.
func (a auditor) checkNoOrphanedMessageKeys() {
	for family, ids := range a.idsByFamily {
		if family.kind != "message" || family.suffix == "written" {
			continue
		}
		for _, id := range ids {
			message := weibo.MessageID(id)
			require.True(a.t, a.hasMessage(message) || slices.Contains(a.externalMessages, message),
				"deleted message %d still has its %s key", id, family.suffix)
		}
	}
}

// checkUnpublishedIsIndexed checks that Erase can find a message that is in no timeline.
func (a auditor) checkUnpublishedIsIndexed(message storedMessage) {
	if !a.isPublished[message.ID] {
		require.Contains(a.t, readSortedSet[weibo.MessageID](a.storedState, keyFamily{"user", "created"}, message.Author), message.ID)
	}
}

// checkUserIndexes reads the secondary indexes directly, because pages skip a dangling entry without an error.
func (a auditor) checkUserIndexes(user weibo.UserID) {
	state := a.storedState
	requireSameIDs(a, a.liked[user], readSet[weibo.MessageID](state, keyFamily{"user", "liked"}, user), "liked set", user)
	requireSameIDs(a, a.liked[user], readSortedSet[weibo.MessageID](state, keyFamily{"user", "liked_order"}, user), "liked_order index", user)
	requireSameIDs(a, sortUnique(a.plainRepostOrigins[user]), readSet[weibo.MessageID](state, keyFamily{"user", "reposted"}, user), "reposted set", user)
	for _, index := range []string{"created", "plain_reposts"} {
		for _, id := range readSortedSet[weibo.MessageID](state, keyFamily{"user", index}, user) {
			require.Equal(a.t, user, a.messagesByID[id].Author, "author of message %d in the %s index", id, index)
		}
	}
	var commentIDs []weibo.CommentID
	for _, comment := range a.getCommentsBy(user) {
		commentIDs = append(commentIDs, comment.ID)
	}
	requireSameIDs(a, commentIDs, readSortedSet[weibo.CommentID](state, keyFamily{"user", "comments"}, user), "comments index", user)
}

// hasMessageKey reports whether a message has a key with one of suffixes. The audit does
// not read a list that has neither a key nor an expected item; checkEntries covers its count.
func (a auditor) hasMessageKey(id weibo.MessageID, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return a.hasKey(keyFamily{"message", suffix}, int64(id)) })
}

func (a auditor) checkLikers(viewer weibo.UserID, id weibo.MessageID) {
	if a.hasMessageKey(id, "like_order", "likes") {
		requireSameIDs(a, a.filterVisibleUsers(viewer, a.likers[id]), a.checkProfiles(viewer, readWholeList(a, a.Likers, viewer, id)), "Likers", id)
	}
}

// checkMessageIndexes reads a message's indexes directly, because pages skip dangling and hidden entries, and
// show those of the origin for a plain repost.
func (a auditor) checkMessageIndexes(id weibo.MessageID) {
	state := a.storedState
	requireSameIDs(a, a.likers[id], readSortedSet[weibo.UserID](state, keyFamily{"message", "like_order"}, id), "like_order index", id)
	requireSameIDs(a, a.reposts[id], readSortedSet[weibo.MessageID](state, keyFamily{"message", "reposts"}, id), "reposts index", id)
	requireSameIDs(a, a.commentsByMessage[id], a.getListedComments(id), "CommentList", id)
}

func (a auditor) checkReposts(viewer weibo.UserID, id weibo.MessageID) {
	if a.reposts[id] != nil {
		require.Equal(a.t, a.filterVisibleMessages(viewer, a.reposts[id]), a.checkEntries(viewer, readWholeList(a, a.Reposts, viewer, id)), "Reposts of %d", id)
	}
}

// getListedComments returns each comment in a message's list, at the position of its first push.
func (a auditor) getListedComments(id weibo.MessageID) []weibo.CommentID {
	listed := []weibo.CommentID{}
	for i, comment := range a.commentLists[id] {
		if !slices.Contains(a.commentLists[id][i+1:], comment) && (!a.hasLostWrites || a.hasComment(comment)) {
			listed = append(listed, comment)
		}
	}
	return listed
}

func (a auditor) checkComments(id weibo.MessageID) {
	if !a.hasMessageKey(id, "comment_order", "comments") && a.commentsByMessage[id] == nil {
		return
	}
	listed, paged := a.getListedComments(id), a.readCommentIDs(id, auditPageSize)
	requireSameIDs(a, a.commentsByMessage[id], paged, "Comments", id)
	// CommentList is in push order, whereas Comments sorts a backdated comment by its timestamp.
	require.Equal(a.t, slices.DeleteFunc(listed, a.isBackdated), slices.DeleteFunc(paged, a.isBackdated), "order of the comments on %d", id)
}

// isBackdated reports whether a comment's timestamp came from feed.At. In the stored format, a
// generated ID is the server time in microseconds plus a multiple of offsetIncrement.
func (a auditor) isBackdated(id weibo.CommentID) bool {
	const minGeneratedID, offsetIncrement = 1 << 50, 1 << 32
	return id >= minGeneratedID && slices.ContainsFunc(a.comments, func(comment feed.Comment) bool {
		return comment.ID == id && (int64(id)-comment.Time.UnixMicro())%offsetIncrement != 0
	})
}

func (a auditor) checkHome(user weibo.UserID) {
	// A small page is served from the inbox alone, and a large one may need a backfill.
	const smallPageSize = 20
	expected := a.getExpectedHome(user)
	firstPage := newResult(a.Home(ctx, user, "", smallPageSize)).Must(a.t)
	require.Equal(a.t, expected[:min(smallPageSize, len(expected))], a.checkEntries(user, firstPage.Items), "first page of Home of %d", user)
	if firstPage.Next != "" || len(expected) > smallPageSize {
		require.Equal(a.t, expected, a.readHomeIDs(user, auditPageSize), "Home of %d", user)
	}
}

func (a auditor) checkPersonal(viewer, user weibo.UserID) {
	expected := a.getPublishedIDs(user)
	require.Equal(a.t, a.filterVisibleMessages(viewer, expected), a.checkEntries(viewer, readWholeList(a, a.Personal, viewer, user)), "Personal of %d", user)
	timeline := newResult(weibo.NewTimeline(a.client).PersonalPaging(ctx, user, 1, 10_000)).Must(a.t)
	if a.hasLostWrites {
		timeline = slices.DeleteFunc(timeline, func(id weibo.MessageID) bool { return !a.hasMessage(id) })
	}
	require.Equal(a.t, expected, timeline, "PersonalPaging of %d", user)
}

func (a auditor) checkFollows(viewer, user weibo.UserID) {
	requireSameIDs(a, a.filterVisibleUsers(viewer, a.following[user]), a.checkProfiles(viewer, readWholeList(a, a.Following, viewer, user)), "Following", user)
	// Synthetic followers sort last, so this page contains at most one of them.
	fans := removeSynthetic(a.fans[user])
	page := newResult(a.Fans(ctx, viewer, user, "", len(fans)+1)).Must(a.t)
	visibleFans := a.filterVisibleUsers(viewer, fans)
	requireSameIDs(a, visibleFans, removeSynthetic(a.checkProfiles(viewer, page.Items)), "Fans", user)
	if len(page.Items) == len(visibleFans) {
		requireSameIDs(a, fans, newResult(weibo.NewRelationShip(a.client).GetAllFans(ctx, user)).Must(a.t), "GetAllFans", user)
	}
	a.checkProfiles(viewer, newResult(a.Profiles(ctx, viewer, []weibo.UserID{user})).Must(a.t))
}

func (a auditor) checkLiked(user weibo.UserID) {
	expected := a.filterVisibleMessages(user, a.liked[user])
	requireSameIDs(a, expected, a.checkEntries(user, readWholeList(a, a.Liked, user, user)), "Liked", user)
}

func (a auditor) checkCommentsBy(user weibo.UserID) {
	actual := readAllPages(a.t, auditPageSize, func(after feed.Cursor, count int) (feed.Page[feed.Comment], error) {
		return a.CommentsBy(ctx, user, after, count)
	})
	if expected := a.getCommentsBy(user); !slices.Equal(expected, actual) {
		require.Equal(a.t, expected, actual, "CommentsBy of %d", user)
	}
}
