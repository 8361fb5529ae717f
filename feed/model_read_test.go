package feed_test

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

// A modelView is a bit set of hidden users, by index in model.users.
type modelView uint

func (m *model) pickView() modelView { return pickOne[modelView](m, 0, 0, 0, 0, 0b10, 0b10101) }

func (m *model) isHiddenUser(view modelView, user weibo.UserID) bool {
	return view>>slices.Index(m.users, user)&1 == 1
}

// addBlockedUsers returns view with the other side of each of viewer's blocks hidden too.
func (m *model) addBlockedUsers(view modelView, viewer weibo.UserID) modelView {
	for i, user := range m.users {
		if m.hasBlock(viewer, user) {
			view |= 1 << i
			m.recordCase(caseHiddenByBlock, true)
		}
	}
	return view
}

// newFeedView returns a feed that hides the users of view with Without.
func (m *model) newFeedView(view modelView) *feed.Feed {
	f := m.Feed
	for _, user := range m.users {
		if m.isHiddenUser(view, user) {
			f = f.Without(user)
		}
	}
	return f
}

// A modelItem is the sort key of a list item.
type modelItem struct {
	score, id      int64
	sequenceNumber int
	imported       bool
}

func (a modelItem) compare(b modelItem) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id))
}

// newSequencedItem returns an item that is ordered by sequenceNumber, ahead of every backdated item.
func newSequencedItem[ID ~int64](id ID, sequenceNumber int) modelItem {
	return modelItem{score: 1<<60 + int64(sequenceNumber), id: int64(id), sequenceNumber: sequenceNumber}
}

// A modelCursor is a cursor and the position that it represents.
type modelCursor struct {
	cursor            feed.Cursor
	lastItem          *modelItem // nil for a first page
	minSequenceNumber int        // positive in a refresh, which returns only the items added after it
	createdAt         int        // the sequence number when the cursor was returned
	firstPageAt       int        // the sequence number when the first page was read
	mayRepeat         bool       // it is a refresh of a list with more recent items than a cursor can hold
}

type (
	listKey struct {
		list  string
		owner int64
		view  modelView
	}

	// savedCursors are a reader's cursors in one list: the next page, the next refresh, and the next page of
	// the current refresh.
	savedCursors struct{ next, newer, refreshNext modelCursor }
)

// A modelReader reads a page and compares it with the model. Its methods report whether there is a next
// page.
type modelReader interface {
	readFirstPage(count int) bool
	readNextPage(count int) bool
	readRefreshPage(count int) bool
	readNextRefreshPage(count int) bool
	readRandomPage()
}

type modelList[T any] struct {
	*model
	listKey
	getItems        func() []modelItem // the visible items, in any order
	getExpectedItem func(id int64) T
	read            func(*feed.Feed, feed.Cursor, int) (feed.Page[T], error)
}

func (l modelList[T]) getSavedCursors() *savedCursors {
	if l.savedCursors[l.listKey] == nil {
		l.savedCursors[l.listKey] = &savedCursors{}
	}
	return l.savedCursors[l.listKey]
}

func (l modelList[T]) readFirstPage(count int) bool {
	return l.checkPage(modelCursor{}, count, &l.getSavedCursors().next)
}

func (l modelList[T]) readNextPage(count int) bool {
	return l.checkPage(l.getSavedCursors().next, count, &l.getSavedCursors().next)
}

// readRefreshPage reads the first page of a refresh. On Home it also checks CountNewer.
func (l modelList[T]) readRefreshPage(count int) bool {
	saved := l.getSavedCursors()
	if l.list == "Home" {
		newCount, limit := len(l.getItemsFrom(saved.newer, nil)), pickOne(l.model, 1, 5, 10_000)
		actual := newResult(l.newFeedView(l.view).CountNewer(ctx, weibo.UserID(l.owner), saved.newer.cursor, limit)).Must(l.t)
		maxCount := newCount
		if saved.newer.mayRepeat {
			maxCount = len(l.getItems())
		}
		require.GreaterOrEqual(l.t, actual, min(newCount, limit), "CountNewer with limit %d", limit)
		require.LessOrEqual(l.t, actual, min(maxCount, limit), "CountNewer with limit %d", limit)
		l.recordCase(caseCountNewer, newCount > 0)
	}
	return l.checkPage(saved.newer, count, &saved.refreshNext)
}

func (l modelList[T]) readNextRefreshPage(count int) bool {
	saved := l.getSavedCursors()
	l.recordCase(caseMultiPageRefresh, true)
	return l.checkPage(saved.refreshNext, count, &saved.refreshNext)
}

func (l modelList[T]) readRandomPage() {
	saved, count := l.getSavedCursors(), pickOne(l.model, 1, 1, 2, 2, 7, 20, 20, 129, 300)
	switch {
	case saved.refreshNext.cursor != "" && !l.oneIn(4):
		l.readNextRefreshPage(count)
	case saved.newer.cursor != "" && l.oneIn(2):
		l.readRefreshPage(count)
	case l.oneIn(3):
		l.readFirstPage(count)
	default:
		l.readNextPage(count)
	}
}

// getItemsFrom returns, in order, every item that paging from start must return. If start may repeat
// items, that includes those that isReturned has.
func (l modelList[T]) getItemsFrom(start modelCursor, isReturned map[int64]bool) []modelItem {
	items := slices.DeleteFunc(l.getItems(), func(item modelItem) bool {
		isOld := item.sequenceNumber <= start.minSequenceNumber && (!start.mayRepeat || !isReturned[item.id])
		return start.lastItem != nil && item.compare(*start.lastItem) <= 0 || start.minSequenceNumber > 0 && (isOld || item.imported)
	})
	slices.SortFunc(items, modelItem.compare)
	return items
}

// mayExceedCursor reports whether the list may have gained more items than a refresh cursor can hold.
// Only the timelines grow that long, and deleted or hidden messages count too.
func (l modelList[T]) mayExceedCursor() bool {
	const cursorCapacity = 128
	return l.postCount > cursorCapacity && slices.Contains([]string{"Home", "Personal", "ListTopic"}, l.list)
}

// checkPage reads and checks the page at a cursor, and stores the cursor of the following page in next.
func (l modelList[T]) checkPage(start modelCursor, count int, next *modelCursor) (hasMore bool) {
	page, isReturned := newResult(l.read(l.newFeedView(l.view), start.cursor, count)).Must(l.t), map[int64]bool{}
	for _, item := range page.Items {
		isReturned[reflect.ValueOf(item).FieldByName("ID").Int()] = true
	}
	remaining, expected := l.getItemsFrom(start, isReturned), []T{}
	if start.lastItem == nil {
		start.firstPageAt = l.sequenceNumber
	}
	// Only a first page of Home reads outboxes, so a later page may omit what a pull-mode author has imported
	// since.
	remaining = slices.DeleteFunc(remaining, func(item modelItem) bool {
		return l.list == "Home" && item.imported && item.sequenceNumber > start.firstPageAt && l.isPullMode[l.findMessage(weibo.MessageID(item.id)).Author] &&
			!isReturned[item.id]
	})
	for _, item := range remaining[:min(count, len(remaining))] {
		expected = append(expected, l.getExpectedItem(item.id))
	}
	require.Equal(l.t, expected, page.Items, "page of %d items of list %+v at cursor %+v", count, l.listKey, start)
	require.Less(l.t, max(len(page.Next), len(page.Newer)), 1024)
	require.Equal(l.t, start.lastItem == nil, page.Newer != "", "Newer must be set on a first page only")
	if start.lastItem == nil {
		l.getSavedCursors().newer = modelCursor{cursor: page.Newer, minSequenceNumber: l.nextSequenceNumber(), mayRepeat: l.mayExceedCursor()}
	}
	*next = modelCursor{}
	if page.Next == "" {
		require.LessOrEqual(l.t, len(remaining), count, "Next of list %+v is empty before its last item", l.listKey)
	} else {
		require.Len(l.t, page.Items, count)
		*next = modelCursor{page.Next, &remaining[count-1], start.minSequenceNumber, l.sequenceNumber, start.firstPageAt, start.mayRepeat}
	}
	l.recordCase(getRefreshCase(l.list), start.minSequenceNumber > 0 && len(expected) > 0)
	l.recordCase(caseWriteBetweenPages, start.lastItem != nil && start.createdAt < l.sequenceNumber)
	l.recordCase(casePullModePostBetweenPages, l.list == "Home" && start.lastItem != nil && slices.ContainsFunc(l.messages, func(message *modelMessage) bool {
		return message.sequenceNumber > start.createdAt && l.isPullMode[message.Author] && l.follows[modelFollow{weibo.UserID(l.owner), message.Author}] > 0
	}))
	return page.Next != ""
}

// resolveMessage returns the message that id stands for, or nil if that is missing.
func (m *model) resolveMessage(id weibo.MessageID) *modelMessage {
	message := m.findMessage(id)
	if message != nil && message.isPlainRepost() {
		return m.resolveMessage(message.Origin)
	}
	return message
}

// hasHiddenAuthor reports whether view hides the author of id, or of a message that id stands for.
func (m *model) hasHiddenAuthor(view modelView, id weibo.MessageID) bool {
	message := m.findMessage(id)
	return message != nil && (m.isHiddenUser(view, message.Author) || message.isPlainRepost() && m.hasHiddenAuthor(view, message.Origin))
}

func (m *model) isVisible(view modelView, message *modelMessage) bool {
	if message == nil {
		return false
	}
	hidden := m.isHiddenUser(view, message.Author) || m.hasHiddenAuthor(view, message.Origin)
	m.recordCase(caseHidden, hidden)
	return !hidden && (!message.isPlainRepost() || m.isVisible(view, m.findMessage(message.Origin)))
}

func (m *model) getShallowEntry(viewer weibo.UserID, message *modelMessage) *feed.Entry {
	resolved := m.resolveMessage(message.ID)
	e := &feed.Entry{MessageInfo: message.MessageInfo, AuthorName: m.names[message.Author], Likes: len(resolved.likers), Liked: resolved.likers[viewer] > 0}
	e.Metadata, e.EditedAt = message.metadata, message.editedAt
	for _, c := range m.comments {
		if slices.Contains(c.parents, resolved.ID) {
			e.Comments++
		}
	}
	for _, r := range m.messages {
		if r.Origin == resolved.ID {
			e.Reposts, e.Reposted = e.Reposts+1, e.Reposted || r.Author == viewer && r.isPlainRepost()
		}
	}
	return e
}

func (m *model) getExpectedEntry(view modelView, viewer weibo.UserID, id weibo.MessageID) feed.Entry {
	message := m.findMessage(id)
	e := m.getShallowEntry(viewer, message)
	if original := m.resolveMessage(e.Origin); m.isVisible(view, original) {
		e.Original = m.getShallowEntry(viewer, original)
	}
	m.recordCase(caseOriginal, e.Original != nil)
	m.recordCase(caseMetadata, e.Metadata != "")
	m.recordCase(caseBlankQuote, e.Content == "" && e.Origin != weibo.NoOrigin && e.Metadata != "")
	m.recordCase(caseEdited, !e.EditedAt.IsZero())
	m.recordCase(caseReposted, e.Reposted)
	m.recordCase(caseRootAPIMessage, message.usedRootAPI)
	m.recordCase(caseUnpublished, message.unpublished)
	m.recordCase(caseUncacheable, len(e.Content) > 1024)
	m.recordCase(casePullModeAuthor, m.isPullMode[e.Author] && m.follows[modelFollow{viewer, e.Author}] > 0)
	return *e
}

func (m *model) getExpectedProfile(viewer, user weibo.UserID) feed.Profile {
	p := feed.Profile{ID: user, Name: m.names[user], Followed: m.follows[modelFollow{viewer, user}] > 0, FollowsViewer: m.follows[modelFollow{user, viewer}] > 0}
	p.Blocked, p.BlocksViewer = m.blocks[modelBlock{viewer, user}] > 0, m.blocks[modelBlock{user, viewer}] > 0
	for _, other := range m.users {
		p.Following += min(m.follows[modelFollow{user, other}], 1)
		p.Fans += min(m.follows[modelFollow{other, user}], 1)
	}
	for _, message := range m.messages {
		if message.Author == user && !message.unpublished {
			p.Messages++
		}
	}
	return p
}

// newEntryList returns a list of the messages for which getPosition returns true.
func (m *model) newEntryList(key listKey, viewer weibo.UserID, getPosition func(*modelMessage) (modelItem, bool),
	read func(*feed.Feed, feed.Cursor, int) (feed.Page[feed.Entry], error),
) modelReader {
	return modelList[feed.Entry]{m, key, func() (items []modelItem) {
		view := m.addBlockedUsers(key.view, viewer)
		for _, message := range m.messages {
			if item, isListed := getPosition(message); isListed && m.isVisible(view, message) {
				items = append(items, item)
			}
		}
		return items
	}, func(id int64) feed.Entry {
		return m.getExpectedEntry(m.addBlockedUsers(key.view, viewer), viewer, weibo.MessageID(id))
	}, read}
}

func (message *modelMessage) getTimePosition() modelItem {
	return modelItem{message.Time.UnixMicro(), int64(message.ID), message.sequenceNumber, message.imported}
}

// newProfileList returns a list of the users for whom sequenceNumber returns a positive value.
func (m *model) newProfileList(key listKey, viewer weibo.UserID, sequenceNumber func(weibo.UserID) int,
	read func(*feed.Feed, feed.Cursor, int) (feed.Page[feed.Profile], error),
) modelReader {
	return modelList[feed.Profile]{m, key, func() (items []modelItem) {
		view := key.view
		if key.list != "ListBlockedUsers" {
			view = m.addBlockedUsers(view, viewer)
		}
		for _, user := range m.users {
			if sequenceNumber(user) > 0 && !m.isHiddenUser(view, user) {
				items = append(items, newSequencedItem(user, sequenceNumber(user)))
			}
		}
		return items
	}, func(id int64) feed.Profile { return m.getExpectedProfile(viewer, weibo.UserID(id)) }, read}
}

// newCommentList returns a list of the comments on parent or, if that is 0, of those for which isListed returns true.
func (m *model) newCommentList(key listKey, viewer weibo.UserID, parent weibo.MessageID, isListed func(*modelComment) bool,
	read func(*feed.Feed, feed.Cursor, int) (feed.Page[feed.Comment], error),
) modelReader {
	return modelList[feed.Comment]{m, key, func() (items []modelItem) {
		view := m.addBlockedUsers(key.view, viewer)
		for _, c := range m.comments {
			item := newSequencedItem(c.ID, c.sequenceNumbers[parent])
			if c.imported {
				item.score, item.imported = c.Time.UnixMicro(), true
			}
			if isListed(c) && !m.isHiddenUser(view, c.Author) {
				items = append(items, item)
			}
		}
		return items
	}, func(id int64) feed.Comment {
		expected := m.getExpectedComment(m.comments[slices.IndexFunc(m.comments, func(c *modelComment) bool { return int64(c.ID) == id })])
		expected.Message = cmp.Or(parent, expected.Message)
		return expected
	}, func(f *feed.Feed, after feed.Cursor, count int) (feed.Page[feed.Comment], error) {
		return read(f.ExcludeBlocked(viewer), after, count)
	}}
}

func (m *model) getExpectedComment(c *modelComment) feed.Comment {
	return feed.Comment{CommentInfo: c.CommentInfo, AuthorName: m.names[c.Author], Message: cmp.Or(c.parents...), Metadata: c.metadata}
}

func (m *model) newTopicList(view modelView, viewer weibo.UserID, name string) modelReader {
	return m.newEntryList(listKey{"ListTopic", int64(slices.Index(topicNames, name)), view}, viewer, func(e *modelMessage) (modelItem, bool) {
		return e.getTimePosition(), slices.Contains(e.topics, name)
	}, func(f *feed.Feed, after feed.Cursor, n int) (feed.Page[feed.Entry], error) {
		return f.ListTopic(ctx, viewer, m.pickTopicSpelling(name), after, n)
	})
}

func (m *model) newHomeList(view modelView, viewer weibo.UserID) modelReader {
	return m.newEntryList(listKey{"Home", int64(viewer), view}, viewer, func(e *modelMessage) (modelItem, bool) {
		return e.getTimePosition(), !e.unpublished && (e.Author == viewer || m.follows[modelFollow{viewer, e.Author}] > 0)
	}, func(f *feed.Feed, after feed.Cursor, n int) (feed.Page[feed.Entry], error) {
		return f.Home(ctx, viewer, after, n)
	})
}

// newLists returns every list of user and of message, except Home.
func (m *model) newLists(view modelView, viewer, user weibo.UserID, message *modelMessage) []modelReader {
	type (
		entries  = feed.Page[feed.Entry]
		profiles = feed.Page[feed.Profile]
		comments = feed.Page[feed.Comment]
	)
	requestedID := message.ID
	message = m.resolveMessage(requestedID)
	id := message.ID
	return []modelReader{
		m.newEntryList(listKey{"Personal", int64(user), view}, viewer,
			func(e *modelMessage) (modelItem, bool) {
				return e.getTimePosition(), e.Author == user && !e.unpublished
			},
			func(f *feed.Feed, c feed.Cursor, n int) (entries, error) { return f.Personal(ctx, viewer, user, c, n) }),
		m.newEntryList(listKey{"Reposts", int64(id), view}, viewer,
			func(e *modelMessage) (modelItem, bool) { return e.getTimePosition(), e.Origin == id },
			func(f *feed.Feed, c feed.Cursor, n int) (entries, error) {
				return f.Reposts(ctx, viewer, requestedID, c, n)
			}),
		m.newEntryList(listKey{"Liked", int64(user), view}, viewer,
			func(e *modelMessage) (modelItem, bool) {
				return newSequencedItem(e.ID, e.likers[user]), e.likers[user] > 0
			},
			func(f *feed.Feed, c feed.Cursor, n int) (entries, error) { return f.Liked(ctx, viewer, user, c, n) }),
		m.newProfileList(listKey{"Fans", int64(user), view}, viewer,
			func(fan weibo.UserID) int { return m.follows[modelFollow{fan, user}] },
			func(f *feed.Feed, c feed.Cursor, n int) (profiles, error) { return f.Fans(ctx, viewer, user, c, n) }),
		m.newProfileList(listKey{"Following", int64(user), view}, viewer,
			func(target weibo.UserID) int { return m.follows[modelFollow{user, target}] },
			func(f *feed.Feed, c feed.Cursor, n int) (profiles, error) {
				return f.Following(ctx, viewer, user, c, n)
			}),
		m.newProfileList(listKey{"Likers", int64(id), view}, viewer,
			func(liker weibo.UserID) int { return message.likers[liker] },
			func(f *feed.Feed, c feed.Cursor, n int) (profiles, error) {
				return f.Likers(ctx, viewer, requestedID, c, n)
			}),
		m.newProfileList(listKey{"ListBlockedUsers", int64(user), view}, user,
			func(target weibo.UserID) int { return m.blocks[modelBlock{user, target}] },
			func(f *feed.Feed, c feed.Cursor, n int) (profiles, error) { return f.ListBlockedUsers(ctx, user, c, n) }),
		m.newCommentList(listKey{"Comments", int64(id), view}, viewer, id,
			func(c *modelComment) bool { return slices.Contains(c.parents, id) },
			func(f *feed.Feed, c feed.Cursor, n int) (comments, error) { return f.Comments(ctx, requestedID, c, n) }),
		m.newCommentList(listKey{"CommentsBy", int64(user), view}, viewer, 0,
			func(c *modelComment) bool { return c.Author == user },
			func(f *feed.Feed, c feed.Cursor, n int) (comments, error) { return f.CommentsBy(ctx, user, c, n) }),
	}
}

func (m *model) checkLookups(view modelView, viewer, user weibo.UserID, id weibo.MessageID) {
	ids, expected := []weibo.MessageID{id, id + 1, 1, m.pickMessage().ID, id}, []feed.Entry{}
	hidden := m.addBlockedUsers(view, viewer)
	for _, id := range ids {
		if message := m.findMessage(id); m.isVisible(hidden, message) {
			expected = append(expected, m.getExpectedEntry(hidden, viewer, id))
		}
	}
	require.Equal(m.t, expected, newResult(m.newFeedView(view).Entries(ctx, viewer, ids)).Must(m.t))
	require.Equal(m.t, []feed.Profile{{ID: 99}, m.getExpectedProfile(viewer, user)}, newResult(m.newFeedView(view).Profiles(ctx, viewer, []weibo.UserID{99, user})).Must(m.t))
	if len(m.comments) == 0 {
		return
	}
	comment := pickOne(m, m.comments...)
	actual := newResult(m.newFeedView(view).ExcludeBlocked(viewer).GetComment(ctx, comment.ID))
	if m.isHiddenUser(hidden, comment.Author) {
		require.ErrorIs(m.t, actual.Err, weibo.ErrNotFound)
	} else {
		require.Equal(m.t, m.getExpectedComment(comment), actual.Must(m.t))
	}
}
