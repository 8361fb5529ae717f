package access

import (
	"context"
	"embed"
	"fmt"
	"strings"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
)

//go:embed lua
var luaFiles embed.FS

var (
	scripts           = command.NewScriptSet(luaFiles)
	checkInteraction  = scripts.MustLoad("check_interaction")
	checkUnrestricted = scripts.MustLoad("check_unrestricted")
)

// StatusRestricted is the status of [NewUnrestrictedCheck].
const StatusRestricted journal.Status = "restricted"

// NewTombstoneChecks returns the checks that none of userIDs is deleted. A tombstone holds
// its user's ID, which is therefore the status.
func NewTombstoneChecks(p keys.Prefix, userIDs ...int64) []command.Command {
	checks := make([]command.Command, len(userIDs))
	for i, userID := range userIDs {
		checks[i] = command.New("GET", p.Key(keys.Tombstone, userID))
	}
	return checks
}

// NewInteractionChecks returns the checks that no user is deleted, and that there is no block
// between actorID and any of targetIDs.
func NewInteractionChecks(p keys.Prefix, actorID int64, targetIDs ...int64) (checks []command.Command) {
	if len(targetIDs) == 0 {
		return NewTombstoneChecks(p, actorID)
	}
	for _, targetID := range targetIDs {
		checks = append(checks,
			checkInteraction.Call(p.Key(keys.Tombstone, actorID), p.Key(keys.Blocking, actorID), command.FormatInt(targetID)),
			checkInteraction.Call(p.Key(keys.Tombstone, targetID), p.Key(keys.Blocking, targetID), command.FormatInt(actorID)))
	}
	return checks
}

// NewUnrestrictedCheck returns a check that passes if actorID may interact with everyone. It is for a
// write that does not know its target, and has to read it only after [StatusRestricted].
func NewUnrestrictedCheck(p keys.Prefix, actorID int64) command.Command {
	return checkUnrestricted.Call(p.Key(keys.Tombstone, actorID), p.Key(keys.Blocking, actorID), p.Key(keys.BlockedBy, actorID))
}

// GetError returns ErrNotFound or ErrBlocked for the status of a failed check, and nil for any other.
func GetError(status journal.Status) error {
	if strings.ContainsAny(string(status), "0123456789") {
		return fmt.Errorf("user %s has been deleted: %w", status, errs.ErrNotFound)
	}
	if status == "blocked" {
		return errs.ErrBlocked
	}
	return nil
}

// QueueTombstoneCheck makes the next round trip of batch fail with ErrNotFound if userID is deleted.
func QueueTombstoneCheck(batch *rdb.Batch, p keys.Prefix, userID int64) {
	batch.Queue(NewTombstoneChecks(p, userID)[0], func(reply command.Reply) error { return GetError(journal.GetStatus(reply)) })
}

// RequireNotDeleted returns ErrNotFound if userID is deleted.
func RequireNotDeleted(ctx context.Context, client *rdb.Client, p keys.Prefix, userID int64) error {
	batch := client.NewBatch()
	QueueTombstoneCheck(batch, p, userID)
	return batch.ExecPending(ctx)
}
