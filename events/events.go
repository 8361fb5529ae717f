// Package events is a log of the writes that packages weibo, feed and account make. Build notifications, a
// search index, analytics or live updates on it, without losing a write.
//
// The log is off until [Log.EnableLog]. That setting is stored in Redis, so every process logs from then on.
// A consumer calls [Log.ReadEvents] in a loop, and stores the cursor after it has handled the events.
//
// # Guarantees
//
//   - At least once. Every write that takes effect gets an event for it, or for a later state of the same
//     thing, also when recovery completes it. A call that changes nothing has none. After a fault or a race
//     an event may repeat or restate the current state, so make handlers idempotent.
//   - Order. An event is readable only once its write is. Events about one message, comment, account or pair
//     of users keep the order of calls that did not overlap. An event holds only IDs: read the current state.
//   - No silent gap. A cursor that is behind what the retention has removed is [ErrCursorExpired]. A consumer
//     that keeps polling does not expire, even on an idle log.
//
// A failover loses only the events of that shard's lost writes. Reading then continues, and may repeat that
// shard's last ten seconds.
//
// # Cascaded deletes
//
// These have no events of their own: the likes, comments and plain reposts of a [MessageDeleted]; the follows
// that a block ends; and the comments, likes, follows and blocks of a [UserErased]. Each message that an
// erasure deletes does have its event. Read the follows between two users again after [Blocked], and also after
// [Unblocked], which is the only event of an interrupted block that was lifted before its recovery.
package events

import (
	"context"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/validate"
)

var (
	// ErrDisabled is returned for reading a log that is not enabled on every shard.
	ErrDisabled = errs.ErrDisabled

	// ErrCursorExpired is returned if events after a cursor have been removed, by the retention or by
	// [Log.DisableLog]. Get the latest cursor, and then backfill from the current state.
	ErrCursorExpired = errs.ErrCursorExpired
)

// A Kind is a type of write.
type Kind string

// The kinds, with the fields that each sets beside Actor.
const (
	AccountCreated Kind = "AccountCreated" // by sign-up or import
	AccountUpdated Kind = "AccountUpdated"
	UserErased     Kind = "UserErased"     // by feed's Erase or account's Delete
	MessageCreated Kind = "MessageCreated" // Message; a repost too
	MessageEdited  Kind = "MessageEdited"  // Message
	MessageDeleted Kind = "MessageDeleted" // Message
	CommentCreated Kind = "CommentCreated" // Comment, Message; see Event.Message
	CommentDeleted Kind = "CommentDeleted" // Comment, Message
	Liked          Kind = "Liked"          // Message
	Unliked        Kind = "Unliked"        // Message
	Followed       Kind = "Followed"       // Target
	Unfollowed     Kind = "Unfollowed"     // Target
	Blocked        Kind = "Blocked"        // Target
	Unblocked      Kind = "Unblocked"      // Target
)

var kinds = [...]Kind{
	eventlog.AccountCreated: AccountCreated, eventlog.AccountUpdated: AccountUpdated, eventlog.UserErased: UserErased,
	eventlog.MessageCreated: MessageCreated, eventlog.MessageEdited: MessageEdited, eventlog.MessageDeleted: MessageDeleted,
	eventlog.CommentCreated: CommentCreated, eventlog.CommentDeleted: CommentDeleted, eventlog.Liked: Liked, eventlog.Unliked: Unliked,
	eventlog.Followed: Followed, eventlog.Unfollowed: Unfollowed, eventlog.Blocked: Blocked, eventlog.Unblocked: Unblocked,
}

// An Event says that a write has taken effect. An ID that does not apply to its kind is 0.
type Event struct {
	Kind Kind      `json:"kind"`
	Time time.Time `json:"time"` // when it was logged, in UTC, to the millisecond

	// Actor is the account's user; the author of the message or the comment; or the user who likes,
	// follows or blocks.
	Actor  weibo.UserID `json:"actor,string"`
	Target weibo.UserID `json:"target,string"` // the user who is followed or blocked

	// Message is 0 for a comment that is on no message. [weibo.CommentList.Push] logs CommentCreated
	// again, with the message.
	Message weibo.MessageID `json:"message,string"`
	Comment weibo.CommentID `json:"comment,string"`
}

// A Cursor is a position in the log. It is opaque, URL-safe and under 1 KB. The empty cursor is before the
// oldest event that is retained, and a corrupt one is [weibo.ErrInvalid].
type Cursor string

// A Log is the event log of one key prefix. It is safe for concurrent use.
type Log struct{ log *eventlog.Log }

// New returns the log of c. It does no I/O.
func New(c *weibo.Client) *Log { return &Log{engine.FromClient(c).Events} }

// EnableLog makes every process log its writes, and keep each event for retention, which is at least a
// millisecond. Calling it again changes the retention and keeps all cursors valid, so it is safe at every
// start-up. Writes and reads of the log remove the expired events.
func (l *Log) EnableLog(ctx context.Context, retention time.Duration) (err error) {
	defer errs.Wrap(&err, "events: EnableLog")
	if retention < time.Millisecond {
		return errs.NewInvalid("retention", "must be at least 1ms, got %s", retention)
	}
	return l.log.Enable(ctx, retention)
}

// DisableLog stops the logging and deletes the log. Its cursors expire.
func (l *Log) DisableLog(ctx context.Context) (err error) {
	defer errs.Wrap(&err, "events: DisableLog")
	return l.log.Disable(ctx)
}

// GetLatestCursor returns the cursor after the newest event, for a consumer that needs only later ones.
func (l *Log) GetLatestCursor(ctx context.Context) (_ Cursor, err error) {
	defer errs.Wrap(&err, "events: GetLatestCursor")
	latest, err := l.log.GetLatestCursor(ctx)
	return Cursor(latest), err
}

// ReadEvents returns the events after a cursor, oldest first, and the cursor after them. count is from 1 to
// 10,000. It does not block. It may return fewer than count events when there are more, but returns none only
// if the consumer has caught up. With an error, it returns the cursor that it was given.
func (l *Log) ReadEvents(ctx context.Context, after Cursor, count int) (_ []Event, _ Cursor, err error) {
	defer errs.Wrap(&err, "events: ReadEvents")
	if err := validate.CheckCount("count", count); err != nil {
		return nil, after, err
	}
	entries, next, err := l.log.ReadEntries(ctx, string(after), count)
	if err != nil {
		return nil, after, err
	}
	events := make([]Event, len(entries))
	for i, entry := range entries {
		e := entry.Event
		events[i] = Event{
			Kind: kinds[e.Kind], Time: entry.Time, Actor: weibo.UserID(e.ActorID), Target: weibo.UserID(e.TargetID),
			Message: weibo.MessageID(e.MessageID), Comment: weibo.CommentID(e.CommentID),
		}
	}
	return events, Cursor(next), nil
}
