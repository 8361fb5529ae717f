package graph

import (
	"context"
	"embed"
	"slices"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

//go:embed lua
var luaFiles embed.FS

var scripts = command.NewScriptSet(luaFiles, index.Scripts, record.Scripts, fanout.Scripts)

// Relations lists every bidirectional relation.
var Relations = []*Relation{Follows, Likes, Blocks}

// A Relation is a bidirectional relation. The owner of its secondary index is always a user.
type Relation struct {
	Indexes *index.Relation

	// IsRestriction is true for blocks. Erasing the owner keeps these entries, unless the account is
	// deleted too. An addition is always journaled, because it also removes entries of other relations.
	IsRestriction bool

	journalName            string
	addedKind, removedKind eventlog.Kind
	isBlockable            bool // a block between its two users forbids an entry

	// afterReconcile, if not nil, runs whenever the secondary index may have lagged behind the primary.
	afterReconcile func(s *Service, ctx context.Context, entries []index.Entry) error

	kind *journal.Kind
}

// newRelation completes r with its journal kind.
func newRelation(r *Relation) *Relation {
	r.kind = &journal.Kind{Name: r.journalName, PartitionCount: 16, Decode: func(stored journal.StoredIntent, _ int64) journal.Intent {
		return pair{relation: r, memberID: stored[0], ownerID: stored[1]}
	}}
	return r
}

// A pair is one entry of a relation, and the intent to add or remove it.
type pair struct {
	relation *Relation
	memberID int64 // the fan, the message or the blocker
	ownerID  int64 // the user who is followed, who likes, or who is blocked
}

func (p pair) Encode() journal.StoredIntent { return journal.StoredIntent{p.memberID, p.ownerID} }

func (p pair) InvolvesUser(userID int64) bool { return slices.Contains(p.getUserIDs(), userID) }

func (p pair) isBetweenUsers() bool { return p.relation.Indexes.Primary.Order.HasKind(keys.User) }

func (p pair) getUserIDs() []int64 {
	if p.isBetweenUsers() {
		return []int64{p.memberID, p.ownerID}
	}
	return []int64{p.ownerID}
}

func (p pair) getEntry() index.Entry {
	return index.Entry{Relation: p.relation.Indexes, OwnerID: p.ownerID, MemberID: p.memberID, Score: index.ScoreNow}
}

// newInvariantChecks returns the checks that must pass for as long as p exists.
func (p pair) newInvariantChecks(prefix keys.Prefix) []command.Command {
	if p.relation.isBlockable {
		return access.NewInteractionChecks(prefix, p.memberID, p.ownerID)
	}
	return access.NewTombstoneChecks(prefix, p.getUserIDs()...)
}

func (p pair) newEvent(kind eventlog.Kind) eventlog.Event {
	if p.isBetweenUsers() {
		return eventlog.Event{Kind: kind, ActorID: p.memberID, TargetID: p.ownerID}
	}
	return eventlog.Event{Kind: kind, ActorID: p.ownerID, MessageID: p.memberID}
}
