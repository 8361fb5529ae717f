package feed_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/redistest"
)

// TestFeed_RandomOperationsMatchModel compares every field of every result with an
// in-memory model. The model's writes are in model_write_test.go, and its lists in model_read_test.go.
func TestFeed_RandomOperationsMatchModel(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		firstSeed, roundCount := uint64(100+100*db.Shards), selectByMode(1, 2)
		if db.Shards > 0 {
			roundCount = selectByMode(0, 2)
		}
		if db.Miniredis != nil {
			firstSeed, roundCount = 0, 0 // miniredis runs scripts too slowly for a long feed
		}
		for i := range selectByMode[uint64](1, 5) {
			t.Run(fmt.Sprint("seed", firstSeed+i), func(t *testing.T) {
				m := newModel(newFixture(t, db.WithNewPrefix(t)), firstSeed+i)
				m.runOperations(selectByMode(200, 400))
				m.checkReplica()
				m.runRefreshRound()
				m.runRepostRound()
				m.runEditRound()
				m.runBlockRound()
				m.checkReplica()
				for range roundCount {
					m.runLongFeedRound()
				}
				if roundCount > 0 {
					m.requireCoverage(longFeedCases, 2, m.runLongFeedRound)
				}
				m.eraseUser(m.pickUser())
				m.runOperations(50)
				m.runDeletionRound()
				m.requireCoverage(basicCases, 100, func() { m.runOperations(20) })
				m.readAllLists()
				m.checkReplica()
				require.Zero(t, newResult(m.Rebuild(ctx, nil)).Must(t), "number of repairs by Rebuild")
				m.audit(0)
			})
		}
	})
}

// A modelCase is a situation that the model test must cover.
type modelCase string

const (
	caseExpiredInbox        modelCase = "expired inbox"
	caseExpiredCache        modelCase = "expired cached message"
	caseUncacheable         modelCase = "message too long to cache"
	caseInvalidation        modelCase = "invalidation event in an inbox"
	casePushModeImport      modelCase = "import by a push-mode author"
	caseEqualTimestamps     modelCase = "messages with equal timestamps"
	caseRootAPIMessage      modelCase = "message published with package weibo"
	caseUnpublished         modelCase = "unpublished message"
	caseWriteBetweenPages   modelCase = "write between pages"
	caseOriginal            modelCase = "entry with an Original"
	caseReposted            modelCase = "entry reposted by its viewer"
	caseDuplicateRepost     modelCase = "duplicate plain repost"
	caseRepostOfPlainRepost modelCase = "repost of a plain repost"
	caseUnrepost            modelCase = "Unrepost of an existing repost"
	caseHidden              modelCase = "message hidden by Without"
	caseErase               modelCase = "Erase"
	caseMultiPageRefresh    modelCase = "refresh of several pages"
	caseCountNewer          modelCase = "positive CountNewer"

	caseCascadedRepost       modelCase = "plain repost deleted with its origin"
	caseLikeOfPlainRepost    modelCase = "like that resolves a plain repost"
	caseCommentOnPlainRepost modelCase = "comment that resolves a plain repost"
	caseSharedComment        modelCase = "comment that outlives one of its messages"
	caseRetriedRequest       modelCase = "retry of a request ID"
	caseMetadata             modelCase = "entry with metadata"
	caseBlankQuote           modelCase = "quote with only metadata"
	caseEdited               modelCase = "edited entry"
	caseTopicRemoved         modelCase = "edit that removes a topic"
	caseEditOfPlainRepost    modelCase = "edit of a plain repost"
	caseBlockEndsFollow      modelCase = "block that ends a follow"
	caseBlockedWrite         modelCase = "write rejected by a block"
	caseUndoDuringBlock      modelCase = "unlike during a block"
	caseHiddenByBlock        modelCase = "user hidden by a block"
	caseEraseKeepsBlock      modelCase = "Erase of a blocked user"
	caseDeleteRemovesBlock   modelCase = "Delete of a blocked user"
	caseDeletedUserWrite     modelCase = "write rejected by a tombstone"
	caseRequestIDAfterImport modelCase = "request ID reused after Delete and Import"

	caseInboxOverflow            modelCase = "inbox overflow"
	caseInboxBackfill            modelCase = "inbox backfill"
	casePageBelowFullInbox       modelCase = "page below a full inbox"
	casePullModeAuthor           modelCase = "message by a followed pull-mode author"
	casePullModePostBetweenPages modelCase = "post by a pull-mode author between pages"
	casePullModeImport           modelCase = "import by a pull-mode author"
)

func getRefreshCase(listName string) modelCase { return modelCase("non-empty refresh of " + listName) }

var (
	// basicCases must be covered by every seed on every backend.
	basicCases = []modelCase{
		caseExpiredInbox, caseExpiredCache, caseUncacheable, caseInvalidation, casePushModeImport, caseEqualTimestamps,
		caseRootAPIMessage, caseUnpublished, caseWriteBetweenPages, caseOriginal, caseReposted, caseDuplicateRepost,
		caseRepostOfPlainRepost, caseUnrepost, caseHidden, caseErase, caseMultiPageRefresh, caseCountNewer,
		getRefreshCase("Home"), getRefreshCase("Personal"), getRefreshCase("Reposts"), getRefreshCase("Liked"), getRefreshCase("Comments"),
		getRefreshCase("CommentsBy"), getRefreshCase("Fans"), getRefreshCase("Following"), getRefreshCase("Likers"),
		getRefreshCase("ListTopic"), getRefreshCase("ListBlockedUsers"),
		caseCascadedRepost, caseLikeOfPlainRepost, caseCommentOnPlainRepost, caseSharedComment, caseRetriedRequest, caseMetadata, caseBlankQuote,
		caseEdited, caseTopicRemoved, caseEditOfPlainRepost, caseBlockEndsFollow, caseBlockedWrite, caseUndoDuringBlock, caseHiddenByBlock,
		caseEraseKeepsBlock, caseDeleteRemovesBlock, caseDeletedUserWrite, caseRequestIDAfterImport,
	}
	// longFeedCases must be covered by every seed that builds a long feed.
	longFeedCases = []modelCase{
		caseInboxOverflow, caseInboxBackfill, casePageBelowFullInbox, casePullModeAuthor, casePullModePostBetweenPages, casePullModeImport,
	}
)

type (
	modelFollow struct{ fan, target weibo.UserID }
	modelBlock  struct{ user, target weibo.UserID }

	modelMessage struct {
		weibo.MessageInfo
		sequenceNumber                     int
		imported, usedRootAPI, unpublished bool
		likers                             map[weibo.UserID]int // the sequence number of each like
		metadata                           string
		topics                             []string // in canonical form, sorted
		editedAt                           time.Time
		requestID                          string
	}

	modelComment struct {
		weibo.CommentInfo
		metadata        string
		parents         []weibo.MessageID       // the messages that list it, in order of addition
		sequenceNumbers map[weibo.MessageID]int // of its addition to each parent, and under 0 of its creation
		imported        bool
	}
)

// A model is the expected state. Each of its write methods calls the library, checks the result and updates the model.
type model struct {
	fixture
	random       *rand.Rand
	coveredCases map[modelCase]bool
	consumer     *eventConsumer

	users          []weibo.UserID // the first accountCount of them have an account
	names          map[weibo.UserID]string
	isDeleted      map[weibo.UserID]bool
	isPullMode     map[weibo.UserID]bool
	blocks         map[modelBlock]int  // the sequence number of each block
	follows        map[modelFollow]int // the sequence number of each follow
	messages       []*modelMessage     // the existing messages, in ascending order of ID
	comments       []*modelComment
	postCount      int // of the messages ever created with the server's time
	sequenceNumber int // a logical clock that orders writes and first-page reads

	savedCursors map[listKey]*savedCursors
}

func newModel(fx fixture, seed uint64) *model {
	m := &model{
		fixture: fx, random: rand.New(rand.NewPCG(seed, 0)), coveredCases: map[modelCase]bool{}, names: map[weibo.UserID]string{},
		isPullMode: map[weibo.UserID]bool{}, follows: map[modelFollow]int{}, savedCursors: map[listKey]*savedCursors{},
		isDeleted: map[weibo.UserID]bool{}, blocks: map[modelBlock]int{}, consumer: startEventConsumer(fx),
	}
	for i, name := range accountNames {
		id := newResult(weibo.NewUser(fx.client).Create(ctx, name, fmt.Sprint(i, "@example.com"), "pw")).Must(fx.t)
		m.users = append(m.users, id)
		m.names[id] = name
	}
	m.users = append(m.users, 9, 10)
	return m
}

var accountNames = [accountCount]string{"Lin", "小 梅", "Kai", "Zoë"}

const accountCount = 4

func pickOne[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) pickUser() weibo.UserID { return pickOne(m, m.users...) }

// pickActiveUser returns a user who is not deleted.
func (m *model) pickActiveUser() weibo.UserID {
	return pickOne(m, slices.DeleteFunc(slices.Clone(m.users), func(user weibo.UserID) bool { return m.isDeleted[user] })...)
}

// oneIn returns true with probability 1/n.
func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

// pickMessage favors recent messages, and the oldest one so that its lists grow long.
func (m *model) pickMessage() *modelMessage {
	if len(m.messages) == 0 {
		m.postMessage(m.pickActiveUser())
	}
	if m.oneIn(3) {
		return m.messages[0]
	}
	return pickOne(m, m.messages[max(len(m.messages)-pickOne(m, 2, 20, 10_000), 0):]...)
}

// findMessage returns nil if there is no message with that ID.
func (m *model) findMessage(id weibo.MessageID) *modelMessage {
	index, found := slices.BinarySearchFunc(m.messages, id, func(message *modelMessage, id weibo.MessageID) int { return cmp.Compare(message.ID, id) })
	if !found {
		return nil
	}
	return m.messages[index]
}

func (m *model) nextSequenceNumber() int {
	m.sequenceNumber++
	return m.sequenceNumber
}

func (m *model) recordCase(name modelCase, isCovered bool) {
	if isCovered {
		m.coveredCases[name] = true
	}
}

// requireCoverage calls runMore until every required case is covered, and fails after
// maxRuns calls. The seeds therefore need no tuning when an operation is added.
func (m *model) requireCoverage(required []modelCase, maxRuns int, runMore func()) {
	for runCount := 0; ; runCount++ {
		missing := slices.DeleteFunc(slices.Clone(required), func(name modelCase) bool { return m.coveredCases[name] })
		if len(missing) == 0 {
			return
		}
		require.Less(m.t, runCount, maxRuns, "cases not covered: %q", missing)
		runMore()
	}
}

// operands are the random arguments of one model operation. user may equal otherUser.
type operands struct {
	user, otherUser weibo.UserID
	message         *modelMessage
}

// A modelOperation is chosen with a probability that is proportional to its weight.
type modelOperation struct {
	weight int
	run    func(*model, operands)
}

var modelOperations = []modelOperation{
	{18, func(m *model, o operands) { m.postMessage(o.user) }},
	{14, func(m *model, o operands) {
		m.repostMessage(o.user, o.message, pickOne(m, "", "", " \n", m.pickContent()), m.pickWriteMethod())
	}},
	{4, func(m *model, o operands) { m.unrepostMessage(o.user, o.message) }},
	{5, func(m *model, o operands) { m.deleteMessage(o.user, o.message) }},
	{12, func(m *model, o operands) {
		if o.user != o.otherUser {
			m.setFollow(modelFollow{o.user, o.otherUser}, !m.oneIn(3))
		}
	}},
	{18, func(m *model, o operands) { m.setLike(o.user, o.message, !m.oneIn(3)) }},
	{12, func(m *model, o operands) {
		for range 1 + m.random.IntN(3) {
			m.addComment(o.user, o.message, m.pickWriteMethod())
		}
	}},
	{4, func(m *model, o operands) { m.deleteComment(o.user) }},
	{1, func(m *model, o operands) { m.renameUser(o.user) }},
	{2, func(m *model, o operands) { m.shareComment(o.message) }},
	{3, func(m *model, o operands) { m.retryRequest(o.message) }},
	{6, func(m *model, o operands) {
		m.editMessage(o.user, o.message, pickOne(m, "", m.pickContent(), m.pickContent()), m.pickDetails())
	}},
	{6, func(m *model, o operands) {
		if o.user != o.otherUser {
			m.setBlock(modelBlock{o.user, o.otherUser}, m.oneIn(4))
		}
	}},
	{2, func(m *model, o operands) {
		m.recordCase(caseExpiredInbox, m.db.Int("PEXPIRE", m.inboxKey(o.user), 0) == 1)
	}},
	{3, func(m *model, o operands) {
		m.recordCase(caseExpiredCache, m.db.Int("PEXPIRE", m.db.Key("message::{%d}::view", o.message.ID), 0) == 1)
	}},
	{6, func(m *model, o operands) {
		m.checkLookups(m.pickView(), pickOne(m, 0, o.user), o.otherUser, o.message.ID)
	}},
	{33, func(m *model, o operands) { m.newHomeList(m.pickView(), o.user).readRandomPage() }},
	{10, func(m *model, o operands) {
		m.newTopicList(m.pickView(), pickOne(m, 0, o.user), pickOne(m, topicNames...)).readRandomPage()
	}},
	{70, func(m *model, o operands) {
		viewer := pickOne(m, 0, o.user, o.user)
		pickOne(m, m.newLists(m.pickView(), viewer, o.otherUser, o.message)...).readRandomPage()
	}},
}

func (m *model) runOperations(count int) {
	var weighted []modelOperation
	for _, operation := range modelOperations {
		weighted = append(weighted, slices.Repeat([]modelOperation{operation}, operation.weight)...)
	}
	for range count {
		arguments := operands{m.pickUser(), m.pickUser(), m.pickMessage()}
		m.consumer.consumeEvents()
		pickOne(m, weighted...).run(m, arguments)
		// No operation undoes its own writes, so without faults each event reports the current state.
		m.consumer.history = []replica{m.consumer.rows}
		m.consumer.checkEventsOccurred(m.consumer.consumeEvents())
	}
}

// checkReplica checks that the replica of the event consumer equals the stored state.
func (m *model) checkReplica() {
	m.consumer.resetHistory()
	m.consumer.observeState()
	m.consumer.requireReplicaMatches()
}

// runRefreshRound adds an item to every kind of list, and then refreshes each list.
func (m *model) runRefreshRound() {
	user, otherUser := m.users[0], m.users[1]
	m.removeBlocks()
	m.setFollow(modelFollow{user, otherUser}, false)
	m.setFollow(modelFollow{otherUser, user}, false)
	message := m.writeMessage(user, weibo.NoOrigin, m.pickContent(), viaFeed)
	lists := append(m.newLists(0, user, user, message), m.newTopicList(0, user, topicNames[0]))
	for _, list := range lists {
		list.readFirstPage(20)
	}
	m.setFollow(modelFollow{user, otherUser}, true)
	m.setFollow(modelFollow{otherUser, user}, true)
	m.setBlock(modelBlock{user, m.users[2]}, true)
	// A follow discards the saved refresh cursor of Home, so Home is read after the follows.
	home := m.newHomeList(0, user)
	home.readFirstPage(20)
	m.setLike(user, message, true)
	for range 2 {
		m.writeMessageWithDetails(user, message.ID, m.pickContent(), viaFeed, messageDetails{topics: topicNames})
		m.addComment(user, message, viaFeed)
	}
	for _, list := range append(lists, home) {
		for hasMore := list.readRefreshPage(1); hasMore; {
			hasMore = list.readNextRefreshPage(1)
		}
	}
}

// runRepostRound covers the cases of plain reposts that random operations rarely reach.
func (m *model) runRepostRound() {
	user, otherUser := m.users[0], m.users[1]
	m.removeBlocks()
	origin := m.writeMessage(m.pickUser(), weibo.NoOrigin, m.pickContent(), viaFeed)
	plainRepost := m.writeMessage(user, origin.ID, "", viaFeed)
	m.repostMessage(user, origin, "", viaFeed)
	m.repostMessage(otherUser, plainRepost, "", viaFeed)
	m.setLikeWith(viaFeed, otherUser, plainRepost, true)
	m.addComment(otherUser, plainRepost, viaFeed)
	m.editMessage(user, plainRepost, m.pickContent(), messageDetails{})
	m.checkLookups(0, otherUser, user, plainRepost.ID)
	m.unrepostMessage(user, origin)

	quote := m.writeMessageWithDetails(user, origin.ID, "", viaFeed, messageDetails{metadata: newPointer(m.pickMetadata())})
	m.pushComment(m.comments[len(m.comments)-1], quote)
	m.deleteMessage(origin.Author, origin)
	m.checkLookups(0, otherUser, user, quote.ID)
}

// runEditRound moves a message between topics, and reads it after each edit.
func (m *model) runEditRound() {
	user := m.pickUser()
	message := m.writeMessageWithDetails(user, weibo.NoOrigin, m.pickContent(), viaFeed, messageDetails{topics: topicNames[:2], requestID: "edited"})
	for _, details := range []messageDetails{{topics: topicNames[1:]}, {metadata: newPointer(m.pickMetadata())}, {topics: []string{}}} {
		m.editMessage(user, message, m.pickContent(), details)
		m.retryRequest(message)
		m.checkLookups(0, user, user, message.ID)
		for _, name := range topicNames {
			m.newTopicList(0, user, name).readFirstPage(5)
		}
	}
}

// interactWithEachOther makes every write between two users, in both directions.
func (m *model) interactWithEachOther(messages [2]*modelMessage) {
	for i, message := range messages {
		user := messages[1-i].Author
		m.setFollow(modelFollow{user, message.Author}, true)
		m.setLike(user, message, true)
		m.addComment(user, message, pickOne(m, viaFeed, viaRootAPI))
		m.repostMessage(user, message, pickOne(m, "", m.pickContent()), pickOne(m, viaFeed, viaRootAPI))
		m.checkLookups(0, user, message.Author, message.ID)
	}
}

// runBlockRound makes two users interact before and during a block, and then erases the blocked one.
func (m *model) runBlockRound() {
	user, target := m.users[0], m.users[1]
	m.removeBlocks()
	messages := [2]*modelMessage{
		m.writeMessage(user, weibo.NoOrigin, m.pickContent(), viaFeed), m.writeMessage(target, weibo.NoOrigin, m.pickContent(), viaFeed),
	}
	m.interactWithEachOther(messages)
	m.setBlock(modelBlock{user, target}, true)
	m.interactWithEachOther(messages)
	m.setLike(target, messages[0], false)
	for _, list := range append(m.newLists(0, user, target, messages[0]), m.newHomeList(0, target)) {
		list.readFirstPage(20)
	}
	m.eraseUser(target)
	m.setFollow(modelFollow{target, user}, true)
}

// runDeletionRound deletes an account, runs random operations while it has a tombstone, and imports it again.
func (m *model) runDeletionRound() {
	order := m.random.Perm(accountCount)
	user, blocker := m.users[order[0]], m.users[order[1]]
	details := messageDetails{requestID: "deleted", topics: topicNames}
	first := m.writeMessageWithDetails(user, weibo.NoOrigin, m.pickContent(), viaFeed, details)
	m.setBlock(modelBlock{blocker, user}, true)
	m.deleteAccount(user)
	m.setFollow(modelFollow{blocker, user}, true)
	m.postMessage(user)
	m.runOperations(selectByMode(60, 200))
	m.requireOnlyTombstone(user, "home")
	m.importAccount(user)
	second := m.writeMessageWithDetails(user, weibo.NoOrigin, m.pickContent(), viaFeed, details)
	m.recordCase(caseRequestIDAfterImport, second.ID != first.ID)
}

// runLongFeedRound builds a home feed that exceeds the capacity of an inbox and includes a
// pull-mode author, and pages through it between other operations.
func (m *model) runLongFeedRound() {
	order := m.random.Perm(accountCount) // generated IDs take the most space in an inbox
	reader, pushAuthor, pullAuthor := m.users[order[0]], m.users[order[1]], m.users[order[2]]
	m.removeBlocks()
	m.setFollow(modelFollow{reader, pushAuthor}, true)
	m.setFollow(modelFollow{reader, pullAuthor}, true)
	m.newHomeList(0, reader).readFirstPage(20)
	m.switchToPullMode(pullAuthor)
	m.newHomeList(0, reader).readFirstPage(20)
	const overflowCount = 210
	for range overflowCount {
		m.writeMessage(pickOne(m, pushAuthor, reader), weibo.NoOrigin, m.pickContent(), viaFeed)
	}
	m.recordCase(caseInboxOverflow, m.db.Int("LLEN", m.inboxKey(reader)) < overflowCount)
	m.newHomeList(0, reader).readFirstPage(pickOne(m, 20, 250))
	for range 330 {
		m.writeMessage(pickOne(m, pushAuthor, pullAuthor, reader), weibo.NoOrigin, m.pickContent(), viaImport)
	}
	m.scrollHome(reader, func() {
		m.writeMessage(pickOne(m, pushAuthor, pullAuthor), weibo.NoOrigin, m.pickContent(), pickOne(m, viaFeed, viaImport))
	})
	m.runOperations(selectByMode(250, 500))
	m.scrollHome(reader, func() { m.runOperations(3) })
	m.eraseUser(pickOne(m, pushAuthor, pullAuthor))
	m.runOperations(selectByMode(100, 200))
}

// scrollHome reads every page of reader's Home, and calls betweenPages before each page but the first.
func (m *model) scrollHome(reader weibo.UserID, betweenPages func()) {
	getSnapshotSize := func() int {
		if elements := m.db.Strings("LRANGE", m.inboxKey(reader), 1, 1); len(elements) > 0 {
			return len(elements[0])
		}
		return 0
	}
	home := m.newHomeList(0, reader)
	for hasMore := home.readFirstPage(40); hasMore; {
		betweenPages()
		previousSize := getSnapshotSize()
		hasMore = home.readNextPage(40)
		m.recordCase(caseInboxBackfill, previousSize > 0 && getSnapshotSize() > previousSize+2000)
		m.recordCase(casePageBelowFullInbox, !hasMore && getSnapshotSize() > 7900)
	}
}

// readAllLists reads every page of each user's lists, and of the lists of some messages.
func (m *model) readAllLists() {
	for _, user := range m.users {
		lists := append(m.newLists(0, m.pickUser(), user, m.pickMessage()), m.newHomeList(0, user), m.newTopicList(0, user, pickOne(m, topicNames...)))
		for _, list := range lists {
			for hasMore := list.readFirstPage(200); hasMore; {
				hasMore = list.readNextPage(200)
			}
		}
	}
}
