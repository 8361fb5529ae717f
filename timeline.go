package weibo

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/validate"
)

// Timeline keeps two lists of message IDs for each user. The custom timeline is
// for the messages of the user and of those they follow, and the personal
// timeline for the user's own. Neither is ever trimmed.
//
// Both are sorted by the argument at of each push, which is from 1970 to 2200 and is
// truncated to microseconds. Pushing a message again only updates its time. Pass
// [MessageInfo].Time: package feed requires the same time in every push. Equal times
// are ordered by the ID as text, so 9 sorts as newer than 10.
type Timeline struct{ engine *engine.Engine }

// NewTimeline returns the timelines of c.
func NewTimeline(c *Client) *Timeline { return &Timeline{engine.FromClient(c)} }

// CustomPush adds a message to the user's custom timeline.
func (t *Timeline) CustomPush(ctx context.Context, user UserID, id MessageID, at time.Time) (err error) {
	defer errs.Wrap(&err, "weibo: Timeline.CustomPush")
	return t.pushToCustomTimelines(ctx, id, at, "user", user)
}

// PersonalPush adds a message to the user's personal timeline. If it fails, call it
// again, or package feed's home feeds may miss the message.
func (t *Timeline) PersonalPush(ctx context.Context, user UserID, id MessageID, at time.Time) (err error) {
	defer errs.Wrap(&err, "weibo: Timeline.PersonalPush")
	if err := checkPush(id, at, "user", user); err != nil {
		return err
	}
	return t.engine.Fanout.PushToTimeline(ctx, int64(user), int64(id), at.UnixMicro())
}

// Broadcast adds a message to the custom timeline of each fan, in batches of 1,000.
// If it fails, it may have reached only some fans, and is safe to call again.
func (t *Timeline) Broadcast(ctx context.Context, id MessageID, at time.Time, fans ...UserID) (err error) {
	defer errs.Wrap(&err, "weibo: Timeline.Broadcast")
	return t.pushToCustomTimelines(ctx, id, at, "fans", fans...)
}

// CustomPaging returns a page of the user's custom timeline, newest first.
// Pages are numbered from 1, and one past the end is empty.
func (t *Timeline) CustomPaging(ctx context.Context, user UserID, page, count int) (_ []MessageID, err error) {
	defer errs.Wrap(&err, "weibo: Timeline.CustomPaging")
	return t.readPage(ctx, keys.CustomTimeline, user, page, count)
}

// PersonalPaging returns a page of the user's personal timeline, newest first.
// Pages are numbered from 1, and one past the end is empty.
func (t *Timeline) PersonalPaging(ctx context.Context, user UserID, page, count int) (_ []MessageID, err error) {
	defer errs.Wrap(&err, "weibo: Timeline.PersonalPaging")
	return t.readPage(ctx, keys.PersonalTimeline, user, page, count)
}

func checkPush(id MessageID, at time.Time, field string, users ...UserID) error {
	return cmp.Or(validate.CheckID(field, users...), validate.CheckID("message", id), validate.CheckTime(at))
}

func (t *Timeline) pushToCustomTimelines(ctx context.Context, id MessageID, at time.Time, field string, users ...UserID) error {
	if err := checkPush(id, at, field, users...); err != nil {
		return err
	}
	entry := []string{command.FormatInt(at.UnixMicro()), command.FormatInt(id)}
	for batch := range slices.Chunk(users, rdb.MaxPipelineCommands) { // so that memory does not grow with the fans
		commands := make([]command.Command, len(batch))
		for i, user := range batch {
			commands[i] = command.New("ZADD", t.engine.Prefix.Key(keys.CustomTimeline, int64(user)), entry...)
		}
		if _, err := t.engine.Client.Exec(ctx, commands...); err != nil {
			return err
		}
	}
	return nil
}

func (t *Timeline) readPage(ctx context.Context, timeline keys.Template, user UserID, page, count int) ([]MessageID, error) {
	if err := cmp.Or(validate.CheckID("user", user), validate.CheckPage(page, count)); err != nil {
		return nil, err
	}
	return readIDPage[MessageID](ctx, t.engine.Client, "ZREVRANGE", t.engine.Prefix.Key(timeline, int64(user)), page, count)
}

// readIDPage returns a page of count IDs, read with commandName, which is LRANGE or
// ZREVRANGE. Pages are numbered from 1, and count must be greater than 0.
func readIDPage[T ~int64](ctx context.Context, c *rdb.Client, commandName, key string, page, count int) ([]T, error) {
	// The clamp only prevents overflow: no collection is that long.
	firstIndex := min(int64(page-1), math.MaxInt64/2/int64(count)) * int64(count)
	lastIndex := firstIndex + int64(count) - 1
	reply, err := c.ExecOne(ctx, command.New(commandName, key, command.FormatInt(firstIndex), command.FormatInt(lastIndex)))
	if err != nil {
		return nil, err
	}
	return command.AppendIDs(make([]T, 0, reply.Len()), reply)
}
