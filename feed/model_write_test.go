package feed_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// A writeMethod selects the API that creates a message or a comment.
type writeMethod int

const (
	viaFeed writeMethod = iota
	viaImport
	viaRootAPI
	viaCreateOnly // creates the record but does not publish it
)

func (method writeMethod) usesRootAPI() bool { return method == viaRootAPI || method == viaCreateOnly }

func (m *model) pickWriteMethod() writeMethod {
	return pickOne(m, viaFeed, viaFeed, viaFeed, viaFeed, viaImport, viaRootAPI, viaRootAPI, viaCreateOnly)
}

// pickContent sometimes returns content that is too long to cache.
func (m *model) pickContent() string {
	return strings.Repeat(" 1,", pickOne(m, 0, 0, 0, 1, 1, 2, 2, 400)) + fmt.Sprint("写", m.sequenceNumber)
}

// pickImportTime often returns one of three values, so that timestamps collide.
func (m *model) pickImportTime() time.Time {
	return importTime.Add(time.Duration(m.random.Int64N(pickOne[int64](m, 3, 1<<48, 1<<48))) * time.Microsecond)
}

func (m *model) pickMetadata() string {
	return fmt.Sprintf(`{"图":%q}`, strings.Repeat("x", pickOne(m, 1, 2, 3, 1100)))
}

// pickTopicSpelling returns a name that matches the canonical one.
func (m *model) pickTopicSpelling(name string) string {
	return pickOne(m, name, strings.ToUpper(name), " "+strings.ReplaceAll(name, "g", "Ｇ"))
}

// messageDetails are the optional values of a write. A zero field stands for an option that is not given.
type messageDetails struct {
	metadata  *string
	topics    []string // in canonical form, sorted
	requestID string
}

func (m *model) pickDetails() (details messageDetails) {
	if m.oneIn(4) {
		details.metadata = newPointer(pickOne(m, "", m.pickMetadata(), m.pickMetadata()))
	}
	if m.oneIn(2) {
		details.topics = slices.DeleteFunc(slices.Clone(topicNames), func(string) bool { return m.oneIn(2) })
	}
	return details
}

func (m *model) newWriteOptions(details messageDetails) (opts []feed.WriteOption) {
	if details.metadata != nil {
		opts = append(opts, feed.WithMetadata(*details.metadata))
	}
	if details.topics != nil {
		var names []string
		for _, name := range details.topics {
			names = append(names, m.pickTopicSpelling(name), name)
		}
		opts = append(opts, feed.WithTopics(names...))
	}
	if details.requestID != "" {
		opts = append(opts, feed.RequestID(details.requestID))
	}
	return opts
}

func (m *model) hasBlock(user, otherUser weibo.UserID) bool {
	return m.blocks[modelBlock{user, otherUser}] > 0 || m.blocks[modelBlock{otherUser, user}] > 0
}

// checkTombstones checks that err is ErrNotFound if one of users is deleted, and otherwise nil, which it reports.
func (m *model) checkTombstones(err error, users ...weibo.UserID) (isAccepted bool) {
	if slices.ContainsFunc(users, func(user weibo.UserID) bool { return m.isDeleted[user] }) {
		require.ErrorIs(m.t, err, weibo.ErrNotFound)
		m.recordCase(caseDeletedUserWrite, true)
		return false
	}
	require.NoError(m.t, err)
	return true
}

// checkInteraction is checkTombstones for a write by actor that a block with one of targets rejects.
func (m *model) checkInteraction(err error, actor weibo.UserID, targets ...weibo.UserID) (isAccepted bool) {
	if slices.ContainsFunc(targets, func(target weibo.UserID) bool { return m.hasBlock(actor, target) }) {
		require.ErrorIs(m.t, err, feed.ErrBlocked)
		m.recordCase(caseBlockedWrite, true)
		return false
	}
	return m.checkTombstones(err, append(targets, actor)...)
}

// resolveTarget returns the message that a write to id is stored on, and the users with whom it interacts. Package feed
// resolves a plain repost. Package weibo writes to the plain repost, but must not bypass a block by the origin's author.
func (m *model) resolveTarget(id weibo.MessageID, method writeMethod) (target *modelMessage, authors []weibo.UserID) {
	if id == weibo.NoOrigin {
		return &modelMessage{}, nil
	}
	resolved := m.resolveMessage(id)
	if !method.usesRootAPI() {
		return resolved, []weibo.UserID{resolved.Author}
	}
	for message := m.findMessage(id); message != resolved; message = m.findMessage(message.Origin) {
		authors = append(authors, message.Author)
	}
	return m.findMessage(id), append(authors, resolved.Author)
}

func (m *model) postMessage(author weibo.UserID) {
	m.writeMessage(author, weibo.NoOrigin, m.pickContent(), m.pickWriteMethod())
}

// writeMessage is writeMessageWithDetails with random details. Blank content gets no metadata, so it makes a plain repost.
func (m *model) writeMessage(author weibo.UserID, origin weibo.MessageID, content string, method writeMethod) *modelMessage {
	if method.usesRootAPI() {
		return m.writeMessageWithDetails(author, origin, content, method, messageDetails{})
	}
	details := m.pickDetails()
	if strings.TrimSpace(content) == "" {
		details.metadata = nil
	}
	if m.oneIn(4) {
		details.requestID = fmt.Sprint(m.sequenceNumber)
	}
	return m.writeMessageWithDetails(author, origin, content, method, details)
}

// writeMessageWithDetails creates a message, or returns nil if a block or a tombstone rejects it. It passes
// origin unresolved, because package feed must resolve a plain repost itself.
func (m *model) writeMessageWithDetails(author weibo.UserID, origin weibo.MessageID, content string, method writeMethod, details messageDetails) *modelMessage {
	target, targetAuthors := m.resolveTarget(origin, method)
	expected := weibo.MessageInfo{Author: author, Content: content, Origin: target.ID}
	opts := m.newWriteOptions(details)
	if method == viaImport {
		expected.Time = m.pickImportTime()
		if m.oneIn(4) && len(m.messages) > 0 {
			expected.Time = m.pickMessage().Time
			m.recordCase(caseEqualTimestamps, true)
		}
		opts = append(opts, feed.At(expected.Time))
		m.recordCase(casePullModeImport, m.isPullMode[author])
		m.recordCase(casePushModeImport, !m.isPullMode[author])
	}
	info, err := m.sendMessage(author, origin, content, method, opts)
	if !m.checkInteraction(err, author, targetAuthors...) {
		return nil
	}
	expected.ID = info.ID
	if method != viaImport {
		expected.Time = info.Time
		m.postCount++
	}
	require.Equal(m.t, expected, info)
	if len(m.messages) > 0 {
		require.Greater(m.t, info.ID, m.messages[len(m.messages)-1].ID)
	}
	message := &modelMessage{
		MessageInfo: info, sequenceNumber: m.nextSequenceNumber(), likers: map[weibo.UserID]int{},
		imported: method == viaImport, usedRootAPI: method == viaRootAPI, unpublished: method == viaCreateOnly,
		metadata: *cmp.Or(details.metadata, newPointer("")), topics: details.topics, requestID: details.requestID,
	}
	m.messages = append(m.messages, message)
	return message
}

func (m *model) sendMessage(author weibo.UserID, origin weibo.MessageID, content string, method writeMethod, opts []feed.WriteOption) (weibo.MessageInfo, error) {
	switch {
	case method == viaRootAPI:
		return m.publishWithRootAPI(author, content, origin)
	case method == viaCreateOnly:
		id, err := weibo.NewMessage(m.client).Create(ctx, author, content, origin)
		if err != nil {
			return weibo.MessageInfo{}, err
		}
		return weibo.NewMessage(m.client).GetByID(ctx, id)
	case origin == weibo.NoOrigin:
		return m.Post(ctx, author, content, opts...)
	}
	return m.Repost(ctx, author, content, origin, opts...)
}

// retryRequest repeats the request that created message, if it had an ID, with other content and then with another origin.
func (m *model) retryRequest(message *modelMessage) {
	if message.requestID == "" {
		return
	}
	opts := []feed.WriteOption{feed.RequestID(message.requestID)}
	require.Equal(m.t, message.MessageInfo, newResult(m.sendMessage(message.Author, message.Origin, "retry", viaFeed, opts)).Must(m.t))
	if !message.isPlainRepost() {
		require.ErrorIs(m.t, newResult(m.Repost(ctx, message.Author, "retry", message.ID, opts...)).Err, weibo.ErrInvalid)
	}
	m.recordCase(caseRetriedRequest, true)
}

// editMessage edits message as its author. If user is someone else, it first checks that their edit is rejected.
func (m *model) editMessage(user weibo.UserID, message *modelMessage, content string, details messageDetails) {
	opts := m.newWriteOptions(details)
	if user != message.Author {
		require.ErrorIs(m.t, newResult(m.EditMessage(ctx, user, message.ID, content, opts...)).Err, m.getNotAuthorError(user))
	}
	actual := newResult(m.EditMessage(ctx, message.Author, message.ID, content, opts...))
	edited := *message
	edited.Content, edited.metadata = content, *cmp.Or(details.metadata, &message.metadata)
	if details.topics != nil {
		edited.topics = details.topics
	}
	if message.isPlainRepost() || edited.isPlainRepost() {
		require.ErrorIs(m.t, actual.Err, weibo.ErrInvalid)
		m.recordCase(caseEditOfPlainRepost, message.isPlainRepost())
		return
	}
	if edited.Content != message.Content || edited.metadata != message.metadata || !slices.Equal(edited.topics, message.topics) {
		edited.editedAt = actual.Must(m.t).EditedAt
		require.True(m.t, edited.editedAt.After(cmp.Or(message.editedAt, message.Time)), "EditedAt %v of %+v", edited.editedAt, message)
	}
	for _, name := range topicNames {
		wasListed, isListed := slices.Contains(message.topics, name), slices.Contains(edited.topics, name)
		m.recordCase(caseTopicRemoved, wasListed && !isListed)
		if isListed && !wasListed { // it keeps its old timestamp, so a refresh may or may not return it
			m.discardRefreshCursors(func(key listKey) bool { return key.list == "ListTopic" })
		}
	}
	*message = edited
	require.Equal(m.t, m.getExpectedEntry(m.addBlockedUsers(0, message.Author), message.Author, message.ID), actual.Must(m.t))
}

// getNotAuthorError returns the error for a change by user to someone else's record.
func (m *model) getNotAuthorError(user weibo.UserID) error {
	if m.isDeleted[user] {
		return weibo.ErrNotFound
	}
	return feed.ErrNotAuthor
}

// discardRefreshCursors makes the next read of the selected lists a first page or a later one, not a refresh.
func (m *model) discardRefreshCursors(isSelected func(listKey) bool) {
	for key, saved := range m.savedCursors {
		if isSelected(key) {
			saved.newer, saved.refreshNext = modelCursor{}, modelCursor{}
		}
	}
}

func (message *modelMessage) isPlainRepost() bool {
	return strings.TrimSpace(message.Content) == "" && message.metadata == ""
}

func (m *model) findPlainRepost(user weibo.UserID, origin weibo.MessageID) *modelMessage {
	for _, message := range m.messages {
		if message.Origin == origin && message.Author == user && message.isPlainRepost() {
			return message
		}
	}
	return nil
}

func (m *model) repostMessage(user weibo.UserID, message *modelMessage, content string, method writeMethod) {
	origin := m.resolveMessage(message.ID)
	switch {
	case method.usesRootAPI() || m.hasBlock(user, origin.Author):
		m.writeMessage(user, message.ID, content, method)
	case strings.TrimSpace(content) == "" && m.findPlainRepost(user, origin.ID) != nil:
		first := m.findPlainRepost(user, origin.ID)
		require.Equal(m.t, first.MessageInfo, newResult(m.Repost(ctx, user, content, message.ID)).Must(m.t))
		if first.unpublished { // Repost publishes it with its old timestamp, so a refresh may or may not return it
			first.unpublished = false
			maps.DeleteFunc(m.savedCursors, func(key listKey, _ *savedCursors) bool { return key.list == "Home" || key.list == "Personal" })
		}
		m.recordCase(caseDuplicateRepost, true)
	default:
		m.writeMessage(user, message.ID, content, method)
		m.recordCase(caseRepostOfPlainRepost, origin != message)
	}
}

func (m *model) unrepostMessage(user weibo.UserID, message *modelMessage) {
	actual, origin := newResult(m.Unrepost(ctx, user, message.ID)), message.ID
	if !m.checkTombstones(actual.Err, user) {
		return
	}
	for m.findPlainRepost(user, origin) == nil && message.isPlainRepost() {
		origin, message = message.Origin, m.findMessage(message.Origin)
	}
	hasRepost := m.findPlainRepost(user, origin) != nil
	require.Equal(m.t, hasRepost, actual.Must(m.t))
	m.removeMessages(func(r *modelMessage) bool { return r.Origin == origin && r.Author == user && r.isPlainRepost() })
	m.recordCase(caseUnrepost, hasRepost)
}

// removeMessages removes messages from the model, with their plain reposts and the comments that no other message lists.
func (m *model) removeMessages(shouldDelete func(*modelMessage) bool) {
	isRemoved := map[weibo.MessageID]bool{}
	for _, message := range m.messages { // an origin precedes its reposts
		isCascaded := message.isPlainRepost() && isRemoved[message.Origin]
		isRemoved[message.ID] = isCascaded || shouldDelete(message)
		m.recordCase(caseCascadedRepost, isCascaded)
	}
	m.messages = slices.DeleteFunc(m.messages, func(message *modelMessage) bool { return isRemoved[message.ID] })
	m.comments = slices.DeleteFunc(m.comments, func(c *modelComment) bool {
		parentCount := len(c.parents)
		c.parents = slices.DeleteFunc(c.parents, func(id weibo.MessageID) bool { return isRemoved[id] })
		m.recordCase(caseSharedComment, len(c.parents) > 0 && len(c.parents) < parentCount)
		return parentCount > 0 && len(c.parents) == 0
	})
}

func (m *model) deleteMessage(user weibo.UserID, message *modelMessage) {
	if user != message.Author {
		require.ErrorIs(m.t, m.DeleteMessage(ctx, user, message.ID), m.getNotAuthorError(user))
	}
	if message != m.messages[0] || m.oneIn(4) { // the oldest message is rarely deleted, so that its lists grow long
		require.NoError(m.t, m.DeleteMessage(ctx, message.Author, message.ID))
		m.removeMessages(func(other *modelMessage) bool { return other == message })
	}
}

// setRelation adds key to relation with a new sequence number, or removes it, and reports whether relation changed.
func setRelation[K comparable](m *model, relation map[K]int, key K, isPresent bool) (changed bool) {
	if isPresent == (relation[key] > 0) {
		return false
	}
	if isPresent {
		relation[key] = m.nextSequenceNumber()
	} else {
		delete(relation, key)
	}
	return true
}

func (m *model) setFollow(f modelFollow, isPresent bool) {
	var actual redistest.Result[bool]
	usesRootAPI := isPresent && m.oneIn(2)
	switch {
	case usesRootAPI:
		actual.Err = weibo.NewRelationShip(m.client).Follow(ctx, f.fan, f.target)
	case isPresent:
		actual = newResult(m.Follow(ctx, f.fan, f.target))
	default:
		actual = newResult(m.Unfollow(ctx, f.fan, f.target))
	}
	if isPresent && !m.checkInteraction(actual.Err, f.fan, f.target) || !m.checkTombstones(actual.Err, f.fan, f.target) {
		return
	}
	changed := setRelation(m, m.follows, f, isPresent)
	require.True(m.t, usesRootAPI || changed == actual.Value, "changed is %t for %+v", actual.Value, f)
	m.recordCase(caseInvalidation, changed && m.db.Int("EXISTS", m.inboxKey(f.fan)) == 1)
	if changed && isPresent { // it is unspecified whether a refresh returns the target's recent posts
		m.discardRefreshCursors(func(key listKey) bool { return key.list == "Home" && key.owner == int64(f.fan) })
	}
}

func (m *model) setBlock(b modelBlock, isPresent bool) {
	call := m.UnblockUser
	if isPresent {
		call = m.BlockUser
	}
	changed, err := call(ctx, b.user, b.target)
	if !m.checkTombstones(err, b.user, b.target) {
		return
	}
	require.Equal(m.t, setRelation(m, m.blocks, b, isPresent), changed)
	for _, f := range []modelFollow{{b.user, b.target}, {b.target, b.user}} {
		m.recordCase(caseBlockEndsFollow, isPresent && setRelation(m, m.follows, f, false))
	}
	if changed && !isPresent { // it is unspecified whether a refresh returns recent items that were hidden
		m.discardRefreshCursors(func(listKey) bool { return true })
	}
}

// removeBlocks ends every block, so that a round can rely on its writes.
func (m *model) removeBlocks() {
	for _, user := range m.users {
		for _, target := range m.users {
			if block := (modelBlock{user, target}); m.blocks[block] > 0 {
				m.setBlock(block, false)
			}
		}
	}
}

func (m *model) setLike(user weibo.UserID, message *modelMessage, isPresent bool) {
	m.setLikeWith(pickOne(m, viaFeed, viaRootAPI), user, message, isPresent)
}

func (m *model) setLikeWith(method writeMethod, user weibo.UserID, message *modelMessage, isPresent bool) {
	feedCall, rootCall := m.Unlike, weibo.NewLikeMessage(m.client, message.ID).Undo
	if isPresent {
		feedCall, rootCall = m.Like, weibo.NewLikeMessage(m.client, message.ID).Like
	}
	var actual redistest.Result[bool]
	if method == viaFeed {
		actual = newResult(feedCall(ctx, user, message.ID))
	} else {
		actual.Err = rootCall(ctx, user)
	}
	target, targetAuthors := m.resolveTarget(message.ID, method)
	if isPresent && !m.checkInteraction(actual.Err, user, targetAuthors...) || !m.checkTombstones(actual.Err, user) {
		return
	}
	changed := setRelation(m, target.likers, user, isPresent)
	for repost := message; !isPresent && repost != target; repost = m.findMessage(repost.Origin) { // Unlike also reaches a like on a plain repost
		changed = setRelation(m, repost.likers, user, false) || changed
	}
	require.True(m.t, method != viaFeed || changed == actual.Value, "changed is %t for user %d and message %d", actual.Value, user, message.ID)
	m.recordCase(caseLikeOfPlainRepost, changed && target != message)
	m.recordCase(caseUndoDuringBlock, changed && m.hasBlock(user, target.Author))
}

func (m *model) addComment(user weibo.UserID, message *modelMessage, method writeMethod) {
	comment := &modelComment{CommentInfo: weibo.CommentInfo{Author: user, Content: m.pickContent()}, imported: method == viaImport}
	comment.sequenceNumbers = map[weibo.MessageID]int{0: m.nextSequenceNumber()}
	var actual redistest.Result[weibo.CommentInfo]
	if method.usesRootAPI() {
		id, err := weibo.NewComment(m.client).Create(ctx, user, comment.Content)
		if !m.checkTombstones(err, user) {
			return
		}
		actual = newResult(weibo.NewComment(m.client).GetByID(ctx, id))
	} else {
		comment.metadata = pickOne(m, "", "", m.pickMetadata())
		opts := []feed.WriteOption{feed.WithMetadata(comment.metadata)}
		if comment.imported {
			comment.Time = m.pickImportTime()
			opts = append(opts, feed.At(comment.Time))
		}
		actual = newResult(m.AddComment(ctx, user, message.ID, comment.Content, opts...))
		parent, parentAuthors := m.resolveTarget(message.ID, method)
		if !m.checkInteraction(actual.Err, user, parentAuthors...) {
			return
		}
		m.addParent(comment, parent)
		m.recordCase(caseCommentOnPlainRepost, parent != message)
	}
	comment.ID, comment.Time = actual.Value.ID, cmp.Or(comment.Time, actual.Value.Time)
	require.Equal(m.t, comment.CommentInfo, actual.Must(m.t))
	m.comments = append(m.comments, comment)
	if method == viaRootAPI {
		m.pushComment(comment, message)
	}
}

func (m *model) addParent(comment *modelComment, parent *modelMessage) {
	if !slices.Contains(comment.parents, parent.ID) {
		comment.parents = append(comment.parents, parent.ID)
		comment.sequenceNumbers[parent.ID] = m.nextSequenceNumber()
	}
}

// pushComment lists a comment on message with package weibo. The message may already list it.
func (m *model) pushComment(comment *modelComment, message *modelMessage) {
	_, authors := m.resolveTarget(message.ID, viaRootAPI)
	if m.checkInteraction(weibo.NewCommentList(m.client, message.ID).Push(ctx, comment.ID), comment.Author, authors...) {
		m.addParent(comment, message)
	}
}

// shareComment pushes a random comment to message, unless it is backdated.
func (m *model) shareComment(message *modelMessage) {
	if len(m.comments) == 0 {
		return
	}
	if comment := pickOne(m, m.comments...); !comment.imported {
		m.pushComment(comment, message)
	}
}

// renameUser does nothing for a user who has no account.
func (m *model) renameUser(user weibo.UserID) {
	if m.names[user] != "" {
		m.names[user] = fmt.Sprint("名 ", m.nextSequenceNumber())
		require.NoError(m.t, account.New(m.client).SetName(ctx, user, m.names[user]))
	}
}

func (m *model) deleteComment(user weibo.UserID) {
	if len(m.comments) == 0 {
		return
	}
	i := m.random.IntN(len(m.comments))
	c := m.comments[i]
	if len(c.parents) == 0 {
		require.ErrorIs(m.t, m.DeleteComment(ctx, c.Author, m.pickMessage().ID, c.ID), weibo.ErrNotFound)
		return
	}
	parent := m.findMessage(pickOne(m, c.parents...))
	if user != c.Author && user != parent.Author {
		require.ErrorIs(m.t, m.DeleteComment(ctx, user, parent.ID, c.ID), m.getNotAuthorError(user))
		return
	}
	require.NoError(m.t, m.DeleteComment(ctx, user, parent.ID, c.ID))
	m.comments = slices.Delete(m.comments, i, i+1)
}

func (m *model) switchToPullMode(author weibo.UserID) {
	m.withPullModeAuthor(author, func() { m.writeMessage(author, weibo.NoOrigin, m.pickContent(), viaFeed) })
	m.isPullMode[author] = true
}

func (m *model) eraseUser(user weibo.UserID) {
	require.NoError(m.t, m.Erase(ctx, user))
	m.removeUserData(user)
	m.recordCase(caseErase, true)
	m.recordCase(caseEraseKeepsBlock, m.addBlockedUsers(0, user) != 0)
}

// removeUserData removes from the model what both Erase and Delete remove.
func (m *model) removeUserData(user weibo.UserID) {
	m.removeMessages(func(message *modelMessage) bool { return message.Author == user })
	m.comments = slices.DeleteFunc(m.comments, func(c *modelComment) bool { return c.Author == user })
	for _, message := range m.messages {
		delete(message.likers, user)
	}
	maps.DeleteFunc(m.follows, func(f modelFollow, _ int) bool { return f.fan == user || f.target == user })
	if m.addBlockedUsers(0, user) != 0 { // as in setBlock
		m.discardRefreshCursors(func(listKey) bool { return true })
	}
	maps.DeleteFunc(m.blocks, func(b modelBlock, _ int) bool { return b.user == user })
	delete(m.isPullMode, user)
}

func (m *model) deleteAccount(user weibo.UserID) {
	require.NoError(m.t, account.New(m.client).Delete(ctx, user))
	m.requireOnlyTombstone(user)
	m.removeUserData(user)
	m.recordCase(caseDeleteRemovesBlock, m.addBlockedUsers(0, user) != 0)
	maps.DeleteFunc(m.blocks, func(b modelBlock, _ int) bool { return b.target == user })
	delete(m.names, user)
	m.isDeleted[user] = true
}

// requireOnlyTombstone checks that user has a tombstone, and no other key but those with one of allowedSuffixes.
func (m *model) requireOnlyTombstone(user weibo.UserID, allowedSuffixes ...string) {
	userKeys := slices.DeleteFunc(m.db.Keys(fmt.Sprintf("*user::*%d*", user)), func(key string) bool {
		return slices.ContainsFunc(allowedSuffixes, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
	})
	require.Equal(m.t, []string{m.db.Key("user::{%d}::deleted", user)}, userKeys)
}

func (m *model) importAccount(user weibo.UserID) {
	m.names[user] = fmt.Sprint("imported ", m.nextSequenceNumber())
	require.NoError(m.t, account.New(m.client).Import(ctx, weibo.UserInfo{ID: user, Name: m.names[user], Email: fmt.Sprint(user, "@example.com")}, ""))
	delete(m.isDeleted, user)
}
