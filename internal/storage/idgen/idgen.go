package idgen

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
)

const (
	// MinID is the lower bound of generated IDs.
	MinID int64 = 1 << 50

	maxID           int64 = 8e15
	offsetIncrement int64 = 1 << 32
)

//go:embed lua
var luaFiles embed.FS

// Scripts provides the include get_server_time.
var Scripts = command.NewScriptSet(luaFiles)

var allocateID = Scripts.MustLoad("allocate_id")

// kinds lists what has a generator.
var kinds = [...]keys.Template{keys.User, keys.Message, keys.Comment}

// A Generator allocates IDs. It is safe for concurrent use.
type Generator struct {
	prefix keys.Prefix

	// lastSeenIDs is sent with each allocation, in case a failover promotes a replica
	// that has lost the last ID and whose clock is behind.
	lastSeenIDs [len(kinds)]atomic.Int64
	isMigrated  atomic.Bool
}

// New returns the generator for the keys under prefix.
func New(prefix keys.Prefix) *Generator { return &Generator{prefix: prefix} }

// An Allocation is a new ID, and the time of its record in Unix microseconds.
type Allocation struct{ ID, Time int64 }

// AllocateID returns a new ID of kind, in the same round trip as the commands queued in
// batch. The time is requestedTime, or the server's if that is nil.
func (g *Generator) AllocateID(ctx context.Context, batch *rdb.Batch, kind keys.Template, requestedTime *time.Time) (Allocation, error) {
	return g.allocate(ctx, batch, kind, requestedTime, false)
}

// AllocateBoundary returns an unused ID that separates the earlier IDs of kind from the later
// ones. It succeeds at maxmemory.
func (g *Generator) AllocateBoundary(ctx context.Context, batch *rdb.Batch, kind keys.Template) (int64, error) {
	allocation, err := g.allocate(ctx, batch, kind, nil, true)
	return allocation.ID, err
}

func (g *Generator) allocate(ctx context.Context, batch *rdb.Batch, kind keys.Template, requestedTime *time.Time, allowOOM bool) (Allocation, error) {
	var requestedMicros int64
	if requestedTime != nil {
		requestedMicros = requestedTime.UnixMicro()
	}
	lastSeenID := &g.lastSeenIDs[slices.Index(kinds[:], kind)]
	call := allocateID.Call(g.prefix.IDGenerator(kind), command.FormatInt(max(lastSeenID.Load(), MinID)),
		command.FormatInt(requestedMicros), command.FormatInt(offsetIncrement), command.FormatInt(maxID))
	if allowOOM {
		call = call.AllowOOM()
	}
	var reply command.Reply
	batch.QueueReply(call, &reply)
	if err := batch.ExecPending(ctx); err != nil {
		return Allocation{}, err
	}
	if reply.Text() == "future" {
		return Allocation{}, errs.NewInvalid("time", "must not be in the future, got %s", requestedTime.UTC().Format(time.RFC3339Nano))
	}
	allocation := Allocation{ID: reply.At(0).Int(), Time: reply.At(1).Int()}
	if allocation.Time < 0 {
		return Allocation{}, fmt.Errorf("allocate %s ID: Redis TIME plus offset is %d microseconds, above the maximum %d", kind, allocation.ID, maxID)
	}
	for seenID := lastSeenID.Load(); seenID < allocation.ID; seenID = lastSeenID.Load() {
		lastSeenID.CompareAndSwap(seenID, allocation.ID)
	}
	if requestedTime != nil {
		allocation.Time = requestedMicros
	}
	return allocation, nil
}

// IsBackdated reports whether the caller, and not the generator, supplied a record's time.
func IsBackdated(id, recordTime int64) bool {
	return id >= MinID && (id-recordTime)%offsetIncrement != 0
}
