package feed_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

var storedKeyPattern = regexp.MustCompile(`^(\w+)::\{?(\d+)\}?(?:::(\w+))?$`)

// A keyFamily identifies the keys that differ only in their ID: {"message", "likes"} is message::{ID}::likes.
type keyFamily struct{ kind, suffix string }

// scanKeyFamilies returns the IDs in the keys that match pattern, by family.
func (fx fixture) scanKeyFamilies(pattern string) map[keyFamily][]int64 {
	idsByFamily := map[keyFamily][]int64{}
	for _, key := range fx.db.Keys(pattern) {
		if match := storedKeyPattern.FindStringSubmatch(key[len(fx.db.Key("")):]); match != nil {
			family := keyFamily{match[1], match[3]}
			idsByFamily[family] = append(idsByFamily[family], parseIDs[int64](fx, match[2])...)
		}
	}
	return idsByFamily
}

// getStoredIDs returns the IDs in the keys of one family, in descending order.
func getStoredIDs[T ~int64](fx fixture, kind, suffix string) []T {
	ids := []T{}
	for _, id := range fx.scanKeyFamilies(kind + "::*")[keyFamily{kind, suffix}] {
		ids = append(ids, T(id))
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	return ids
}

func parseIDs[T ~int64](fx fixture, decimals ...string) (ids []T) {
	for _, decimal := range decimals {
		id, err := strconv.ParseInt(decimal, 10, 64)
		if err != nil { // require is slow, and this runs for every stored member
			require.NoError(fx.t, err)
		}
		ids = append(ids, T(id))
	}
	return ids
}

// A storedMessage is the hash of a message. A comment's hash has a subset of its fields.
type storedMessage struct {
	weibo.MessageInfo
	metadata string
	editedAt time.Time
	topicIDs []int64
}

func (message storedMessage) isPlainRepost() bool {
	return message.Origin != weibo.NoOrigin && strings.TrimSpace(message.Content) == "" && message.metadata == ""
}

// A storedState is the primary data, read directly from Redis. The audit derives
// every expected result from it.
type storedState struct {
	fixture
	idsByFamily map[keyFamily][]int64
	users       []weibo.UserID // ascending, without synthetic followers
	names       map[weibo.UserID]string
	isDeleted   map[weibo.UserID]bool // the user has a tombstone

	messages           []storedMessage // newest first
	messagesByID       map[weibo.MessageID]storedMessage
	isPublished        map[weibo.MessageID]bool
	reposts            map[weibo.MessageID][]weibo.MessageID // by origin, newest first
	topics             map[int64][]weibo.MessageID           // by topic ID, newest first
	plainRepostOrigins map[weibo.UserID][]weibo.MessageID
	feedPlainReposts   []string // "ORIGIN by AUTHOR" for each plain repost that package feed created

	comments          []feed.Comment                        // newest first
	commentedMessages []weibo.MessageID                     // the parent of each comment that package feed created
	commentsByMessage map[weibo.MessageID][]weibo.CommentID // according to the comment records
	commentLists      map[weibo.MessageID][]weibo.CommentID // according to the lists, with one element for each push

	following, fans     map[weibo.UserID][]weibo.UserID
	blocking, blockedBy map[weibo.UserID][]weibo.UserID
	likers              map[weibo.MessageID][]weibo.UserID
	liked               map[weibo.UserID][]weibo.MessageID
}

// readStoredState reads all primary data. Its users are 1 to lastUser, and every other user in that data.
func (fx fixture) readStoredState(lastUser weibo.UserID) *storedState {
	state := &storedState{fixture: fx, idsByFamily: fx.scanKeyFamilies("*")}
	for user := lin; user <= lastUser; user++ {
		state.users = append(state.users, user)
	}
	state.readAccounts()
	state.readMessages()
	state.readComments()
	state.readRelations()
	state.users = removeSynthetic(sortUnique(state.users))
	return state
}

// sortUnique returns a sorted copy of values without duplicates.
func sortUnique[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func (state *storedState) hasKey(family keyFamily, id int64) bool {
	return slices.Contains(state.idsByFamily[family], id)
}

func (state *storedState) hasMessage(id weibo.MessageID) bool { return state.messagesByID[id].ID != 0 }

func (state *storedState) hasComment(id weibo.CommentID) bool {
	return state.hasKey(keyFamily{"comment", ""}, int64(id))
}

// readSet returns the members of the set of family that belongs to ownerID.
func readSet[T, Owner ~int64](state *storedState, family keyFamily, ownerID Owner) []T {
	return readMembers[T](state, family, int64(ownerID), "SMEMBERS")
}

// readSortedSet is [readSet] for a sorted set. It omits the metadata members, whose scores are negative.
func readSortedSet[T, Owner ~int64](state *storedState, family keyFamily, ownerID Owner) []T {
	return readMembers[T](state, family, int64(ownerID), "ZRANGEBYSCORE", 0, "+inf")
}

func readMembers[T ~int64](state *storedState, family keyFamily, ownerID int64, command string, args ...any) []T {
	if !state.hasKey(family, ownerID) {
		return nil
	}
	key := state.db.Key("%s::{%d}::%s", family.kind, ownerID, family.suffix)
	return parseIDs[T](state.fixture, state.db.Strings(command, key, args...)...)
}

func (state *storedState) readAccountField(user weibo.UserID, field string) string {
	return state.db.Strings("HMGET", state.db.Key("user::{%d}", user), field)[0]
}

func (state *storedState) readAccounts() {
	state.names = map[weibo.UserID]string{}
	for _, id := range state.idsByFamily[keyFamily{"user", ""}] {
		user := weibo.UserID(id)
		state.names[user] = state.readAccountField(user, "name")
		state.users = append(state.users, user)
	}
	state.isDeleted = map[weibo.UserID]bool{}
	for _, id := range state.idsByFamily[keyFamily{"user", "deleted"}] {
		state.isDeleted[weibo.UserID(id)] = true
	}
}

// readRecord returns the hash of a message or a comment, and the value of its extraField.
func (state *storedState) readRecord(kind string, id int64, extraField string) (record storedMessage, extraValue string) {
	fields := state.db.Strings("HMGET", state.db.Key("%s::{%d}", kind, id), "author", "time", "origin", "content", "metadata", "edited", "topics", extraField)
	numbers := parseIDs[int64](state.fixture, fields[:3]...)
	record.MessageInfo = weibo.MessageInfo{
		ID: weibo.MessageID(id), Author: weibo.UserID(numbers[0]), Time: time.UnixMicro(numbers[1]).UTC(),
		Origin: weibo.MessageID(numbers[2]), Content: fields[3],
	}
	record.metadata = fields[4]
	if fields[5] != "" {
		record.editedAt = time.UnixMicro(parseIDs[int64](state.fixture, fields[5])[0]).UTC()
	}
	record.topicIDs = parseIDs[int64](state.fixture, strings.Fields(fields[6])...)
	state.users = append(state.users, record.Author)
	return record, fields[7]
}

func (state *storedState) readMessages() {
	state.messagesByID = map[weibo.MessageID]storedMessage{}
	state.isPublished = map[weibo.MessageID]bool{}
	state.reposts = map[weibo.MessageID][]weibo.MessageID{}
	state.topics = map[int64][]weibo.MessageID{}
	state.plainRepostOrigins = map[weibo.UserID][]weibo.MessageID{}
	for _, id := range state.idsByFamily[keyFamily{"message", ""}] {
		message, postedFlag := state.readRecord("message", id, "posted")
		isFromFeed := postedFlag != ""
		state.messagesByID[message.ID] = message
		// A message that package weibo created is published once the caller has pushed it.
		state.isPublished[message.ID] = isFromFeed || state.db.Do("ZSCORE", state.db.Key("user::%d::personal_timeline", message.Author), id) != nil
		if message.isPlainRepost() {
			state.plainRepostOrigins[message.Author] = append(state.plainRepostOrigins[message.Author], message.Origin)
			if isFromFeed {
				state.feedPlainReposts = append(state.feedPlainReposts, fmt.Sprint(message.Origin, " by ", message.Author))
			}
		}
	}
	state.messages = slices.SortedFunc(maps.Values(state.messagesByID), func(a, b storedMessage) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID))
	})
	for _, message := range state.messages {
		state.reposts[message.Origin] = append(state.reposts[message.Origin], message.ID)
		for _, topicID := range message.topicIDs {
			state.topics[topicID] = append(state.topics[topicID], message.ID)
		}
	}
}

func (state *storedState) readComments() {
	state.commentsByMessage = map[weibo.MessageID][]weibo.CommentID{}
	state.commentLists = map[weibo.MessageID][]weibo.CommentID{}
	for _, id := range state.idsByFamily[keyFamily{"comment", ""}] {
		record, pushTargets := state.readRecord("comment", id, "pushed")
		parents := parseIDs[weibo.MessageID](state.fixture, strings.Fields(pushTargets)...)
		if record.Origin != 0 {
			parents = slices.Insert(parents, 0, record.Origin)
			state.commentedMessages = append(state.commentedMessages, record.Origin)
		}
		for _, parent := range parents {
			state.commentsByMessage[parent] = append(state.commentsByMessage[parent], weibo.CommentID(id))
		}
		state.comments = append(state.comments, feed.Comment{
			CommentInfo: weibo.CommentInfo{ID: weibo.CommentID(id), Author: record.Author, Content: record.Content, Time: record.Time},
			AuthorName:  state.names[record.Author], Message: cmp.Or(parents...), Metadata: record.metadata,
		})
	}
	slices.SortFunc(state.comments, func(a, b feed.Comment) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	for _, id := range state.idsByFamily[keyFamily{"message", "comments"}] {
		message := weibo.MessageID(id)
		state.commentLists[message] = newResult(weibo.NewCommentList(state.client, message).Paging(ctx, 1, 10_000)).Must(state.t)
	}
}

func (state *storedState) readRelations() {
	state.following, state.fans = readRelation[weibo.UserID](state, keyFamily{"user", "following"})
	state.likers, state.liked = readRelation[weibo.MessageID](state, keyFamily{"message", "likes"})
	state.blocking, state.blockedBy = readRelation[weibo.UserID](state, keyFamily{"user", "blocking"})
	for _, relation := range []map[weibo.UserID][]weibo.UserID{state.following, state.fans, state.blocking, state.blockedBy} {
		state.users = slices.AppendSeq(state.users, maps.Keys(relation))
	}
	state.users = slices.AppendSeq(state.users, maps.Keys(state.liked))
}

// readRelation reads the primary sets of a relation, and computes the reverse mapping from them.
func readRelation[Owner ~int64](state *storedState, family keyFamily) (primary map[Owner][]weibo.UserID, reverse map[weibo.UserID][]Owner) {
	primary, reverse = map[Owner][]weibo.UserID{}, map[weibo.UserID][]Owner{}
	for _, id := range state.idsByFamily[family] {
		owner := Owner(id)
		primary[owner] = readSet[weibo.UserID](state, family, owner)
		for _, user := range primary[owner] {
			reverse[user] = append(reverse[user], owner)
		}
	}
	return primary, reverse
}

// getPublishedIDs returns the published messages of authors, newest first.
func (state *storedState) getPublishedIDs(authors ...weibo.UserID) []weibo.MessageID {
	ids := []weibo.MessageID{}
	for _, message := range state.messages {
		if state.isPublished[message.ID] && slices.Contains(authors, message.Author) {
			ids = append(ids, message.ID)
		}
	}
	return ids
}

func (state *storedState) getExpectedHome(user weibo.UserID) []weibo.MessageID {
	return state.filterVisibleMessages(user, state.getPublishedIDs(slices.Concat(state.following[user], []weibo.UserID{user})...))
}

func (state *storedState) getCommentsBy(author weibo.UserID) []feed.Comment {
	return slices.DeleteFunc(slices.Clone(state.comments), func(comment feed.Comment) bool { return comment.Author != author })
}

// resolveMessage returns the message that id stands for: the origin of a plain repost, or else id. It
// returns 0 if that message is missing.
func (state *storedState) resolveMessage(id weibo.MessageID) weibo.MessageID {
	message := state.messagesByID[id]
	if message.isPlainRepost() {
		return state.resolveMessage(message.Origin)
	}
	return message.ID
}

// hasBlock reports whether either user blocks the other.
func (state *storedState) hasBlock(user, otherUser weibo.UserID) bool {
	return slices.Contains(state.blocking[user], otherUser) || slices.Contains(state.blockedBy[user], otherUser)
}

// hasBlockedAuthor reports whether viewer has a block with the author of id, or of a message that id stands for.
func (state *storedState) hasBlockedAuthor(viewer weibo.UserID, id weibo.MessageID) bool {
	message := state.messagesByID[id]
	return state.hasBlock(viewer, message.Author) || message.isPlainRepost() && state.hasBlockedAuthor(viewer, message.Origin)
}

// isVisible reports whether a list may show a message to viewer. A plain repost is visible only if its origin is.
func (state *storedState) isVisible(viewer weibo.UserID, id weibo.MessageID) bool {
	message := state.messagesByID[id]
	if message.ID == 0 || state.hasBlock(viewer, message.Author) || state.hasBlockedAuthor(viewer, message.Origin) {
		return false
	}
	return !message.isPlainRepost() || state.isVisible(viewer, message.Origin)
}

func (state *storedState) filterVisibleMessages(viewer weibo.UserID, ids []weibo.MessageID) []weibo.MessageID {
	return slices.DeleteFunc(append([]weibo.MessageID{}, ids...), func(id weibo.MessageID) bool { return !state.isVisible(viewer, id) })
}

func (state *storedState) filterVisibleUsers(viewer weibo.UserID, users []weibo.UserID) []weibo.UserID {
	return slices.DeleteFunc(slices.Clone(users), func(user weibo.UserID) bool { return state.hasBlock(viewer, user) })
}

// countComments returns the number of different comments that exist and that a message lists.
func (state *storedState) countComments(id weibo.MessageID) int {
	return len(slices.DeleteFunc(sortUnique(state.commentLists[id]), func(comment weibo.CommentID) bool { return !state.hasComment(comment) }))
}

// getExpectedEntry returns the entry that viewer must see for a message, without its Original.
func (state *storedState) getExpectedEntry(viewer weibo.UserID, id weibo.MessageID) feed.Entry {
	message := state.messagesByID[id]
	id = state.resolveMessage(id)
	return feed.Entry{
		MessageInfo: message.MessageInfo,
		Metadata:    message.metadata,
		EditedAt:    message.editedAt,
		AuthorName:  state.names[message.Author],
		Likes:       len(state.likers[id]),
		Comments:    state.countComments(id),
		Reposts:     len(state.reposts[id]),
		Liked:       slices.Contains(state.liked[viewer], id),
		Reposted:    slices.Contains(state.plainRepostOrigins[viewer], id),
	}
}

// getExpectedProfile returns the profile that viewer must see for user.
func (state *storedState) getExpectedProfile(viewer, user weibo.UserID) feed.Profile {
	return feed.Profile{
		ID:            user,
		Name:          state.names[user],
		Following:     len(state.following[user]),
		Fans:          len(state.fans[user]),
		Messages:      len(state.getPublishedIDs(user)),
		Followed:      slices.Contains(state.following[viewer], user),
		FollowsViewer: slices.Contains(state.following[user], viewer),
		Blocked:       slices.Contains(state.blocking[viewer], user),
		BlocksViewer:  slices.Contains(state.blocking[user], viewer),
	}
}

// A stateDigest is a canonical text of a storedState. It has no generated ID and no
// timestamp, so the digests of two runs can be compared.
type stateDigest string

func (state *storedState) getDigest() stateDigest {
	var lines []string
	addLine := func(words ...any) { lines = append(lines, fmt.Sprintln(words...)) }
	describeMessage := func(id weibo.MessageID) string {
		return fmt.Sprintf("%d:%q", state.messagesByID[id].Author, state.messagesByID[id].Content)
	}
	for _, message := range state.messages {
		addLine("message", describeMessage(message.ID), "origin", describeMessage(message.Origin), "published", state.isPublished[message.ID],
			"metadata", message.metadata, "topics", message.topicIDs, "edited", !message.editedAt.IsZero())
	}
	for _, comment := range state.comments {
		var parents []string
		for id, commentIDs := range state.commentsByMessage {
			if slices.Contains(commentIDs, comment.ID) {
				parents = append(parents, describeMessage(id))
			}
		}
		addLine("comment", comment.Author, comment.Content, "metadata", comment.Metadata, "on", slices.Sorted(slices.Values(parents)))
	}
	for user := range state.isDeleted {
		addLine("tombstone", user)
	}
	for _, user := range state.users {
		for _, target := range state.following[user] {
			addLine(user, "follows", target)
		}
		for _, target := range state.blocking[user] {
			addLine(user, "blocks", target)
		}
		for _, id := range state.liked[user] {
			addLine(user, "likes", describeMessage(id))
		}
		if state.names[user] != "" {
			addLine("account", state.names[user])
		}
	}
	slices.Sort(lines)
	return stateDigest(strings.Join(lines, ""))
}
