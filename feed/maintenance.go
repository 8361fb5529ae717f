package feed

import (
	"context"
	"fmt"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// Erase deletes everything that user wrote before the call, through any package:
// messages, comments, likes, reposts, timelines, request IDs, the user's blocks, and
// follows in both directions. The account remains; package account's Delete removes
// that too. No other key then holds the user's text.
//
// It works in batches. If it is interrupted, later calls or [Feed.Repair] resume it,
// and delete nothing that was written after it began. It is safe to call again.
func (f *Feed) Erase(ctx context.Context, user weibo.UserID) (err error) {
	defer errs.Wrap(&err, "feed: Erase")
	if err := validate.CheckID("user", user); err != nil {
		return err
	}
	return f.engine.Eraser.EraseUser(ctx, int64(user))
}

// Repair completes the interrupted writes of all packages immediately, and returns their
// number. Later writes would also complete them; call Repair at startup and after an
// outage to avoid that delay.
//
// It is safe at any time, and works when Redis is at maxmemory. It cannot distinguish a slow
// writer from a crashed one, so every call counts a write that is in progress or under ten seconds old.
func (f *Feed) Repair(ctx context.Context) (finished int, err error) {
	defer errs.Wrap(&err, "feed: Repair")
	return f.engine.RepairJournal.Repair(ctx)
}

// Rebuild scans all keys under the prefix, reconciles every index and counter with the
// primary data, and returns the number of corrections. Run it after a failover that lost
// writes, and to migrate format 1 data (see [weibo.ErrMigrationRequired]). It also deletes
// the cached home feeds and messages, without counting them, so pages are slower afterwards.
//
// It never deletes primary data because a record is missing, so it is safe to run before a lost
// shard is restored. If two accounts have one name or email, it returns a [*ConflictError].
//
// It is safe under traffic, and uses bounded memory. If it is interrupted, run it again; a run
// after a complete one corrects nothing.
//
// progress may be nil. It is called on the caller's goroutine with key counts, the last
// time with done equal to total.
func (f *Feed) Rebuild(ctx context.Context, progress func(done, total int)) (fixed int, err error) {
	defer errs.Wrap(&err, "feed: Rebuild")
	if progress == nil {
		progress = func(int, int) {}
	}
	result, err := f.engine.Rebuilder.Rebuild(ctx, progress)
	if err == nil && result.ConflictingUserIDs != nil {
		err = &ConflictError{UserIDs: convertItems(result.ConflictingUserIDs, func(id *int64) weibo.UserID { return weibo.UserID(*id) })}
	}
	return result.FixedCount, err
}

// A ConflictError is returned by [Feed.Rebuild], after all its other work, if lost writes
// have left two accounts with one name or email. Both accounts stay. The one that is not
// listed keeps the value; a listed one can be read by ID, updated and deleted.
type ConflictError struct {
	UserIDs []weibo.UserID `json:"user_ids"` // the accounts that need a new name or email, in ascending order
}

// Error lists the first of the accounts.
func (e *ConflictError) Error() string {
	const maxListedIDs = 20
	return fmt.Sprintf("accounts with the name or the email of another: %d, including %v", len(e.UserIDs), e.UserIDs[:min(len(e.UserIDs), maxListedIDs)])
}
