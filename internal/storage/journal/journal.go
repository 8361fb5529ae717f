package journal

import (
	"context"
	"embed"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/idgen"
)

//go:embed lua
var luaFiles embed.FS

var (
	scripts         = command.NewScriptSet(luaFiles, idgen.Scripts)
	appendEntry     = scripts.MustLoad("append_entry")
	claimEntry      = scripts.MustLoad("claim_entry")
	getExpiredEntry = scripts.MustLoad("get_expired_entry")
	requireKey      = scripts.MustLoad("require_key")
)

// A Journal runs writes and recovers interrupted ones. It is safe for concurrent use.
type Journal struct {
	client          *rdb.Client
	prefix          keys.Prefix
	recoveryJournal *Journal // runs background recovery, and holds its state; nil disables it
	onError         func(context.Context, error)
	registrations   []*registration
}

// A registration is a kind of write, with its handler and the state of its background recovery.
type registration struct {
	kind    *Kind
	handler Handler[Intent]

	isRecovering     atomic.Bool
	lastScanAt       atomic.Pointer[time.Time] // when all partitions were last checked
	lastReadScanTime atomic.Int64              // the server's time when a read last triggered that
}

// New returns a journal on client. Its calls hand the recovery of expired entries to recoveryJournal,
// which must have the same kinds registered, and its errors to onError, which may be nil. With no
// recoveryJournal they do no such recovery.
func New(client *rdb.Client, prefix keys.Prefix, recoveryJournal *Journal, onError func(context.Context, error)) *Journal {
	return &Journal{client: client, prefix: prefix, recoveryJournal: recoveryJournal, onError: onError}
}

// A Handler recovers the write that intent names. It returns the event for the state that it found,
// or the zero event if the write cannot have taken effect.
type Handler[I Intent] func(ctx context.Context, scope Scope, intent I) (eventlog.Event, error)

// RegisterHandler sets the handler of kind, whose Decode must return an I. Repair handles the kinds
// in the order of registration.
func RegisterHandler[I Intent](j *Journal, kind *Kind, handler Handler[I]) {
	j.registrations = append(j.registrations, &registration{kind: kind, handler: func(ctx context.Context, scope Scope, intent Intent) (eventlog.Event, error) {
		return handler(ctx, scope, intent.(I))
	}})
}

func (j *Journal) getPartitionKeys(kind *Kind) []string {
	partitionKeys := make([]string, kind.PartitionCount)
	for partition := range partitionKeys {
		partitionKeys[partition] = j.prefix.Journal(kind.Name, partition)
	}
	return partitionKeys
}

// selectPartition returns the key of a random partition, on the node that has dataKey if
// possible, so that a write depends on no shards but those of its own data.
func (j *Journal) selectPartition(kind *Kind, dataKey string) (partitionKey string) {
	first := rand.IntN(kind.PartitionCount)
	for i := range kind.PartitionCount {
		partitionKey = j.prefix.Journal(kind.Name, (first+i)%kind.PartitionCount)
		if j.client.IsSameNode(partitionKey, dataKey) {
			break
		}
	}
	return partitionKey
}
