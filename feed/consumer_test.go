package feed_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/events"
	"github.com/weibo/weibo/feed"
)

// A rowKey identifies one item of primary data. A field that its table does not use is 0.
type rowKey struct {
	table        table
	user, target weibo.UserID
	message      weibo.MessageID
	comment      weibo.CommentID
}

type table string

const (
	messagesTable       table = "messages"
	commentsTable       table = "comments"
	commentParentsTable table = "comment parents"
	likesTable          table = "likes"
	followsTable        table = "follows"
	blocksTable         table = "blocks"
)

// A row is the value of a message or a comment. The rows of the other tables are zero.
type row struct {
	author            weibo.UserID
	origin            weibo.MessageID
	content, metadata string
	isEdited          bool
}

// A replica is a copy of the messages, comments, likes, follows and blocks.
type replica map[rowKey]row

func (state *storedState) getReplica() replica {
	rows := replica{}
	for _, message := range state.messages {
		rows[rowKey{table: messagesTable, message: message.ID}] = row{message.Author, message.Origin, message.Content, message.metadata, !message.editedAt.IsZero()}
	}
	for _, comment := range state.comments {
		rows[rowKey{table: commentsTable, comment: comment.ID}] = row{author: comment.Author, content: comment.Content, metadata: comment.Metadata}
	}
	for message, comments := range state.commentsByMessage {
		for _, comment := range comments {
			rows[rowKey{table: commentParentsTable, message: message, comment: comment}] = row{}
		}
	}
	for _, user := range state.users {
		for _, message := range state.liked[user] {
			rows[rowKey{table: likesTable, user: user, message: message}] = row{}
		}
		for _, target := range state.following[user] {
			rows[rowKey{table: followsTable, user: user, target: target}] = row{}
		}
		for _, target := range state.blocking[user] {
			rows[rowKey{table: blocksTable, user: user, target: target}] = row{}
		}
	}
	return rows
}

// getReportedState returns the row that event is about, and whether the event says that it exists. The
// key is zero for an event about an account.
func getReportedState(event events.Event) (key rowKey, exists bool) {
	switch event.Kind {
	case events.MessageCreated, events.MessageEdited, events.MessageDeleted:
		return rowKey{table: messagesTable, message: event.Message}, event.Kind != events.MessageDeleted
	case events.CommentCreated, events.CommentDeleted:
		return rowKey{table: commentsTable, comment: event.Comment}, event.Kind == events.CommentCreated
	case events.Liked, events.Unliked:
		return rowKey{table: likesTable, user: event.Actor, message: event.Message}, event.Kind == events.Liked
	case events.Followed, events.Unfollowed:
		return rowKey{table: followsTable, user: event.Actor, target: event.Target}, event.Kind == events.Followed
	case events.Blocked, events.Unblocked:
		return rowKey{table: blocksTable, user: event.Actor, target: event.Target}, event.Kind == events.Blocked
	}
	return rowKey{}, false
}

// hasState reports whether rows are in the state that event reports.
func (rows replica) hasState(event events.Event) bool {
	key, exists := getReportedState(event)
	value, isPresent := rows[key]
	switch {
	case event.Kind == events.MessageEdited && !value.isEdited:
		return false
	case event.Kind == events.CommentCreated && event.Message != 0:
		_, isPresent = rows[rowKey{table: commentParentsTable, message: event.Message, comment: event.Comment}]
	case value.author != 0 && value.author != event.Actor:
		return false
	}
	return isPresent == exists
}

// An eventConsumer builds a replica as an importer would: from the event log and the public API alone. It
// reads only the rows that an event names, and those rows of its replica that depend on them.
type eventConsumer struct {
	fixture
	log    *events.Log
	cursor events.Cursor
	rows   replica

	// commentsByMessage comes from the events, because the list of a message that is being deleted is already gone.
	commentsByMessage map[weibo.MessageID][]weibo.CommentID

	history []replica // the states that have occurred since it was last cleared
}

// startEventConsumer enables the log, which must precede the first write.
func startEventConsumer(fx fixture) *eventConsumer {
	log := events.New(fx.client)
	require.NoError(fx.t, log.EnableLog(ctx, time.Hour))
	return &eventConsumer{fixture: fx, log: log, rows: replica{}, commentsByMessage: map[weibo.MessageID][]weibo.CommentID{}}
}

// consumeEvents applies all new events to the replica, and returns them.
func (c *eventConsumer) consumeEvents() (consumed []events.Event) {
	for {
		batch, cursor, err := c.log.ReadEvents(ctx, c.cursor, 100)
		require.NoError(c.t, err)
		c.cursor = cursor
		if len(batch) == 0 {
			return consumed
		}
		for _, event := range batch {
			c.applyEvent(event)
		}
		consumed = append(consumed, batch...)
	}
}

func (c *eventConsumer) applyEvent(event events.Event) {
	if key, _ := getReportedState(event); key.table != "" {
		c.refreshRow(key)
	}
	switch event.Kind {
	case events.CommentCreated:
		if event.Message != 0 {
			c.commentsByMessage[event.Message] = append(c.commentsByMessage[event.Message], event.Comment)
			c.refreshRow(rowKey{table: commentParentsTable, message: event.Message, comment: event.Comment})
		}
	case events.MessageDeleted:
		c.refreshDependents(event.Message)
	case events.Blocked, events.Unblocked: // recovery reports a block that has since ended as Unblocked
		c.refreshRows(func(key rowKey, _ row) bool {
			return key.table == followsTable && (key.user == event.Actor && key.target == event.Target || key.user == event.Target && key.target == event.Actor)
		})
	case events.UserErased: // each of the user's messages has its own event
		c.refreshRows(func(key rowKey, value row) bool {
			return key.user == event.Actor || key.target == event.Actor || key.table == commentsTable && value.author == event.Actor
		})
	}
}

// refreshDependents reads the likes, comments and reposts of a deleted message.
func (c *eventConsumer) refreshDependents(message weibo.MessageID) {
	for _, comment := range c.commentsByMessage[message] {
		if c.refreshRow(rowKey{table: commentsTable, comment: comment}) {
			c.refreshRow(rowKey{table: commentParentsTable, message: message, comment: comment})
		}
	}
	for key, value := range maps.Clone(c.rows) {
		switch {
		case key.message == message && key.table == likesTable:
			c.refreshRow(key)
		case value.origin == message && !c.refreshRow(key):
			c.refreshDependents(key.message)
		}
	}
}

func (c *eventConsumer) refreshRows(isSelected func(rowKey, row) bool) {
	for key, value := range c.rows {
		if isSelected(key, value) {
			c.refreshRow(key)
		}
	}
}

// refreshRow replaces a row of the replica with its current state, and reports whether it exists.
func (c *eventConsumer) refreshRow(key rowKey) (exists bool) {
	value, exists := c.readRow(key)
	if exists {
		c.rows[key] = value
		return true
	}
	delete(c.rows, key)
	if key.table == commentsTable {
		maps.DeleteFunc(c.rows, func(other rowKey, _ row) bool { return other.comment == key.comment })
	}
	return false
}

func (c *eventConsumer) readRow(key rowKey) (value row, exists bool) {
	switch key.table {
	case messagesTable:
		for _, e := range newResult(c.Entries(ctx, 0, []weibo.MessageID{key.message})).Must(c.t) {
			return row{e.Author, e.Origin, e.Content, e.Metadata, !e.EditedAt.IsZero()}, true
		}
		return row{}, false
	case commentsTable:
		comment, exists := c.findComment(key.comment)
		return row{author: comment.Author, content: comment.Content, metadata: comment.Metadata}, exists
	case commentParentsTable:
		_, exists := c.findComment(key.comment)
		return row{}, exists && slices.Contains(newResult(weibo.NewCommentList(c.client, key.message).Paging(ctx, 1, 10_000)).Must(c.t), key.comment)
	case likesTable:
		return row{}, newResult(weibo.NewLikeMessage(c.client, key.message).IsLiking(ctx, key.user)).Must(c.t)
	case followsTable:
		return row{}, newResult(weibo.NewRelationShip(c.client).IsFollowing(ctx, key.user, key.target)).Must(c.t)
	}
	return row{}, newResult(c.Profiles(ctx, key.user, []weibo.UserID{key.target})).Must(c.t)[0].Blocked
}

func (c *eventConsumer) findComment(id weibo.CommentID) (comment feed.Comment, exists bool) {
	comment, err := c.GetComment(ctx, id)
	if errors.Is(err, weibo.ErrNotFound) {
		return comment, false
	}
	require.NoError(c.t, err)
	return comment, true
}

// checkEventsOccurred checks that each event reports a state in the history. It skips the
// users of recoverByWriting, whose writes are undone before any state is recorded.
func (c *eventConsumer) checkEventsOccurred(consumed []events.Event) {
	for _, event := range consumed {
		hasOccurred := slices.ContainsFunc(c.history, func(rows replica) bool { return rows.hasState(event) })
		isSkipped := event.Actor == recoveryAuthor || event.Actor == recoveryOtherUser
		assert.True(c.t, hasOccurred || isSkipped, "event %+v reports a state that did not occur", event)
	}
}

// observeState consumes the new events, and adds the stored state to the history. A nil consumer does nothing.
func (c *eventConsumer) observeState() {
	if c != nil {
		consumed := c.consumeEvents()
		c.history = append(c.history, c.readStoredState(0).getReplica())
		c.checkEventsOccurred(consumed)
	}
}

// resetHistory consumes the new events without checking them, and makes the replica the only state in the history.
func (c *eventConsumer) resetHistory() {
	c.consumeEvents()
	c.history = []replica{maps.Clone(c.rows)}
}

// requireReplicaMatches checks that the replica equals the last state that was observed.
func (c *eventConsumer) requireReplicaMatches() {
	if stored := c.history[len(c.history)-1]; !maps.Equal(stored, c.rows) {
		require.Equal(c.t, stored.formatRows(), c.rows.formatRows(), "replica built from events")
	}
}

func (rows replica) formatRows() (lines []string) {
	for key, value := range rows {
		lines = append(lines, fmt.Sprintf("%v %v", key, value))
	}
	slices.Sort(lines)
	return lines
}
