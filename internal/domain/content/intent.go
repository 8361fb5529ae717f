package content

import (
	"slices"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// A recordIntent is a write of one message or comment.
type recordIntent interface{ getRecordID() int64 }

// MessageWrites is the journal kind of every write of a message.
var MessageWrites = &journal.Kind{Name: "message", PartitionCount: 1, Decode: func(stored journal.StoredIntent, _ int64) journal.Intent {
	topicIDs := slices.DeleteFunc(stored[4:], func(id int64) bool { return id == 0 })
	return messageIntent{authorID: stored[0], messageID: stored[1], operation: messageOperation(stored[2]), originID: stored[3], topicIDs: topicIDs}
}}

// A messageOperation is what a write does to a message. The values are stored.
type messageOperation int64

const (
	opPublish messageOperation = 1 + iota
	opDelete
	opCreate // without publishing
	opEdit
)

type messageIntent struct {
	authorID, messageID, originID int64
	operation                     messageOperation
	topicIDs                      []int64 // that the message joins or leaves
}

func newMessageIntent(r record.Record, operation messageOperation) messageIntent {
	return messageIntent{authorID: r.AuthorID, messageID: r.ID, originID: r.OriginID, operation: operation, topicIDs: r.TopicIDs}
}

func (in messageIntent) Encode() journal.StoredIntent {
	return append(journal.StoredIntent{in.authorID, in.messageID, int64(in.operation), in.originID}, in.topicIDs...)
}

func (in messageIntent) InvolvesUser(userID int64) bool { return in.authorID == userID }
func (in messageIntent) getRecordID() int64             { return in.messageID }

var messageEventKinds = map[messageOperation]eventlog.Kind{
	opPublish: eventlog.MessageCreated, opCreate: eventlog.MessageCreated, opEdit: eventlog.MessageEdited, opDelete: eventlog.MessageDeleted,
}

func (in messageIntent) newEvent() eventlog.Event {
	return eventlog.Event{Kind: messageEventKinds[in.operation], ActorID: in.authorID, MessageID: in.messageID}
}

// getRemovableEntries returns the entries, other than topics, to remove if the message does not exist.
func (in messageIntent) getRemovableEntries() []index.Entry {
	newEntry := func(indexed *index.Relation, ownerID int64) index.Entry {
		return index.Entry{Relation: indexed, OwnerID: ownerID, MemberID: in.messageID, Score: index.RemoveOnly}
	}
	entries := []index.Entry{newEntry(relations.CreatedMessages, in.authorID)}
	if in.operation == opPublish || in.operation == opDelete { // the others do not write the timeline
		entries = append(entries, newEntry(fanout.PersonalTimeline, in.authorID))
	}
	if in.originID != 0 {
		entries = append(entries, newEntry(relations.PlainReposts, in.authorID), newEntry(relations.Reposts, in.originID))
	}
	return entries
}

var commentWrites = &journal.Kind{Name: "comment", PartitionCount: 1, IsRarelyJournaled: true, Decode: func(stored journal.StoredIntent, _ int64) journal.Intent {
	otherIDs := slices.DeleteFunc(stored[4:], func(id int64) bool { return id == 0 })
	return commentIntent{messageID: stored[0], commentID: stored[1], authorID: stored[2], operation: commentOperation(stored[3]), otherMessageIDs: otherIDs}
}}

// A commentOperation is what a write does to a comment. The values are stored, and earlier releases
// stored opCreateComment for a delete too.
type commentOperation int64

const (
	opCreateComment commentOperation = iota
	opPushComment
	opDeleteComment
)

// A commentIntent is a write of a comment's entries for one message and for its author. Either ID may be 0.
type commentIntent struct {
	messageID, commentID, authorID int64
	operation                      commentOperation
	otherMessageIDs                []int64 // the other messages that list a comment that is being deleted
}

func (in commentIntent) Encode() journal.StoredIntent {
	return append(journal.StoredIntent{in.messageID, in.commentID, in.authorID, int64(in.operation)}, in.otherMessageIDs...)
}

func (in commentIntent) InvolvesUser(userID int64) bool { return in.authorID == userID }
func (in commentIntent) getRecordID() int64             { return in.commentID }

func (in commentIntent) newEvent() eventlog.Event {
	event := eventlog.Event{Kind: eventlog.CommentCreated, ActorID: in.authorID, MessageID: in.messageID, CommentID: in.commentID}
	if in.operation == opDeleteComment {
		event.Kind = eventlog.CommentDeleted
	}
	return event
}

// getRemovableEntries returns the entries to remove if the comment does not exist.
func (in commentIntent) getRemovableEntries() (entries []index.Entry) {
	for _, messageID := range append([]int64{in.messageID}, in.otherMessageIDs...) {
		entries = append(entries, index.Entry{Relation: relations.MessageComments, OwnerID: messageID, MemberID: in.commentID, Score: index.RemoveOnly})
	}
	entries = append(entries, index.Entry{Relation: relations.UserComments, OwnerID: in.authorID, MemberID: in.commentID, Score: index.RemoveOnly})
	return slices.DeleteFunc(entries, func(e index.Entry) bool { return e.OwnerID == 0 })
}
