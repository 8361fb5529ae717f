package engine

import (
	"context"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/domain/user"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/maintenance/erase"
	"github.com/weibo/weibo/internal/maintenance/rebuild"
	"github.com/weibo/weibo/internal/password"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/idempotency"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// A Config is a client's settings.
type Config struct {
	Prefix       keys.Prefix
	PasswordCost password.Cost
	OnError      func(context.Context, error) // may be nil
}

// An Engine is the services that the public packages call.
type Engine struct {
	Client  *rdb.Client
	Prefix  keys.Prefix
	Journal *journal.Journal
	Records *record.Store
	Fanout  *fanout.Service
	Graph   *graph.Service
	Users   *user.Service
	Content *content.Service
	Query   *query.Service
	Eraser  *erase.Service
	Events  *eventlog.Log

	// These two also work on data of format 1.
	RepairJournal *journal.Journal
	Rebuilder     *rebuild.Service
}

// New returns the engine for client. It does no I/O.
func New(client *rdb.Client, config Config) *Engine {
	ids := idgen.New(config.Prefix)
	unobserved := client.WithoutObserver()
	requireMigrated := func(ctx context.Context) error { return ids.RequireMigrated(ctx, unobserved) }
	background := newServices(unobserved.WithPrecondition(requireMigrated), config, ids, nil)
	e := newServices(client.WithPrecondition(requireMigrated), config, ids, background.Journal)
	e.RepairJournal = newServices(client, config, ids, nil).Journal
	e.Rebuilder = newServices(unobserved, config, ids, nil).Rebuilder
	return e
}

// newServices returns one set of services on client. The order of registration is the order of Repair.
func newServices(client *rdb.Client, config Config, ids *idgen.Generator, backgroundJournal *journal.Journal) *Engine {
	prefix := config.Prefix
	indexes := &index.Store{Client: client, Prefix: prefix}
	e := &Engine{Client: client, Prefix: prefix, Journal: journal.New(client, prefix, backgroundJournal, config.OnError)}
	e.Events = &eventlog.Log{Client: client, Prefix: prefix}
	e.Records = &record.Store{Client: client, Prefix: prefix}
	requests := &idempotency.Store{Client: client, Prefix: prefix, Records: e.Records}
	e.Fanout = &fanout.Service{Client: client, Prefix: prefix}
	e.Graph = &graph.Service{Client: client, Prefix: prefix, Journal: e.Journal, Indexes: indexes, Records: e.Records, Fanout: e.Fanout}
	e.Users = &user.Service{Client: client, Prefix: prefix, IDs: ids, Journal: e.Journal, Records: e.Records, Cost: config.PasswordCost}
	e.Content = &content.Service{
		Client: client, Prefix: prefix, IDs: ids, Journal: e.Journal, Indexes: indexes, Records: e.Records, Requests: requests, Fanout: e.Fanout, Graph: e.Graph,
	}
	e.Query = &query.Service{Client: client, Prefix: prefix, Journal: e.Journal, Records: e.Records, Fanout: e.Fanout}
	e.Eraser = &erase.Service{
		Client: client, Prefix: prefix, IDs: ids, Journal: e.Journal, Indexes: indexes, Requests: requests, Graph: e.Graph, Users: e.Users, Content: e.Content,
	}
	e.Rebuilder = &rebuild.Service{
		Client: client, Prefix: prefix, IDs: ids, Journal: e.Journal, Indexes: indexes, Records: e.Records,
		Fanout: e.Fanout, Graph: e.Graph, Users: e.Users, Content: e.Content, Eraser: e.Eraser,
	}
	e.Users.RegisterHandlers()
	e.Graph.RegisterHandlers()
	e.Content.RegisterHandlers()
	e.Eraser.RegisterHandlers()
	return e
}

// A Holder is embedded in weibo.Client. It has no exported members, so the client's API gains
// nothing, but [FromClient] can reach the engine.
type Holder struct{ engine *Engine }

// NewHolder wraps e.
func NewHolder(e *Engine) Holder { return Holder{e} }

func (h Holder) getEngine() *Engine { return h.engine }

// FromClient returns the engine of a weibo.Client.
func FromClient(client interface{ getEngine() *Engine }) *Engine { return client.getEngine() }
