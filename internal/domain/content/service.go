package content

import (
	"embed"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/idempotency"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

//go:embed lua
var luaFiles embed.FS

var scripts = command.NewScriptSet(luaFiles, index.Scripts, idempotency.Scripts)

// A Service writes messages and comments. It is safe for concurrent use.
type Service struct {
	Client   *rdb.Client
	Prefix   keys.Prefix
	IDs      *idgen.Generator
	Journal  *journal.Journal
	Indexes  *index.Store
	Records  *record.Store
	Requests *idempotency.Store
	Fanout   *fanout.Service
	Graph    *graph.Service
}

// RegisterHandlers registers the recovery of message and comment writes.
func (s *Service) RegisterHandlers() {
	journal.RegisterHandler(s.Journal, MessageWrites, s.recoverMessage)
	journal.RegisterHandler(s.Journal, commentWrites, s.recoverComment)
}
