package index

import (
	"embed"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/idgen"
)

//go:embed lua
var luaFiles embed.FS

// Scripts provides the includes add_to_order and ordered_set.
var Scripts = command.NewScriptSet(luaFiles, idgen.Scripts)

var (
	addOrdered     = Scripts.MustLoad("add_ordered")
	addPrimary     = Scripts.MustLoad("add_primary")
	requireMember  = Scripts.MustLoad("require_member")
	deleteIfEmpty  = Scripts.MustLoad("delete_if_empty")
	removeOrdered  = Scripts.MustLoad("remove_ordered")
	checkWritable  = Scripts.MustLoad("check_writable")
	countUnordered = Scripts.MustLoad("count_unordered")
)

// The scores that are not times.
const (
	ScoreNow    int64 = -1 // above all entries, at the server's time if possible
	ScoreLegacy int64 = 0  // below all entries that were added with ScoreNow
	RemoveOnly  int64 = -2 // the score is unknown, so reconciliation does not add the entry
)

// MaxScore is the upper bound of all scores.
const MaxScore int64 = 1 << 53

// A CommandBuilder returns the command that applies one operation to an entry.
type CommandBuilder func(p keys.Prefix, e Entry) command.Command

// An Index lists the members of each owner, in order.
type Index struct {
	Order keys.Template // a sorted set of the members
	Set   keys.Template // if not zero, a set of the same members

	// Add and Remove also update the counters and caches that depend on the index. Their
	// commands return 1 if they changed it, and 0 if not. Add may reject an entry with a status.
	Add, Remove CommandBuilder

	// Check, if not nil, writes nothing but fails if Add would.
	Check CommandBuilder
}

// NewSortedSet returns an index that is only a sorted set.
func NewSortedSet(order keys.Template) *Index {
	return &Index{
		Order: order,
		Add: func(p keys.Prefix, e Entry) command.Command {
			return command.New("ZADD", p.Key(order, e.OwnerID), "NX", command.FormatInt(e.Score), command.FormatInt(e.MemberID))
		},
		Remove: func(p keys.Prefix, e Entry) command.Command {
			return command.New("ZREM", p.Key(order, e.OwnerID), command.FormatInt(e.MemberID))
		},
	}
}

// NewOrderedSet returns an index that has a set, and a sorted set for the order of insertion.
func NewOrderedSet(order, set keys.Template) *Index {
	return &Index{
		Order: order,
		Set:   set,
		Add: func(p keys.Prefix, e Entry) command.Command {
			return addOrdered.Call(p.Key(order, e.OwnerID), p.Key(set, e.OwnerID), command.FormatInt(e.MemberID), command.FormatInt(e.Score))
		},
		Remove: func(p keys.Prefix, e Entry) command.Command {
			return removeOrdered.Call(p.Key(order, e.OwnerID), p.Key(set, e.OwnerID), command.FormatInt(e.MemberID))
		},
	}
}

// NewCheck returns a Check for an index with the keys order and members. sizeCommand is
// the command that reads the size of members, such as SCARD.
func NewCheck(order, members keys.Template, sizeCommand string) CommandBuilder {
	return func(p keys.Prefix, e Entry) command.Command {
		return checkWritable.Call(p.Key(order, e.OwnerID), p.Key(members, e.OwnerID), sizeCommand)
	}
}

// HasSet reports whether the index has a set beside its order.
func (x *Index) HasSet() bool { return x.Set != keys.Template{} }

// NewContainsCommand returns a command that tests for a member. Pass its reply to [IsPresent].
func (x *Index) NewContainsCommand(p keys.Prefix, ownerID, memberID int64) command.Command {
	if x.HasSet() {
		return command.New("SISMEMBER", p.Key(x.Set, ownerID), command.FormatInt(memberID))
	}
	return command.New("ZSCORE", p.Key(x.Order, ownerID), command.FormatInt(memberID))
}

// NewAddPrimaryCommand returns the commit that adds e to x, which is an ordered set of primary data.
func (x *Index) NewAddPrimaryCommand(p keys.Prefix, e Entry) command.Command {
	return addPrimary.Call(p.Key(x.Order, e.OwnerID), p.Key(x.Set, e.OwnerID), command.FormatInt(e.MemberID))
}

// NewRequireMemberCheck returns a precondition that stops with "unchanged" unless the set of x has e.
// AllowOOM makes it a write, so a replica with stale data rejects it.
func (x *Index) NewRequireMemberCheck(p keys.Prefix, e Entry) command.Command {
	return requireMember.Call(p.Key(x.Set, e.OwnerID), command.FormatInt(e.MemberID)).AllowOOM()
}

// NewDeleteIfEmptyCommand returns a command that deletes dependentKey unless collectionKey exists. It
// removes an order that has only its counters left, or an outbox that has only its flag.
func NewDeleteIfEmptyCommand(collectionKey, dependentKey string) command.Command {
	return deleteIfEmpty.Call(collectionKey, dependentKey)
}

// NewCountUnorderedCommand returns a command whose reply is the size of an owner's set minus
// that of its order. It is positive for data of format 1, which had no orders.
func (x *Index) NewCountUnorderedCommand(p keys.Prefix, ownerID int64) command.Command {
	return countUnordered.Call(p.Key(x.Order, ownerID), p.Key(x.Set, ownerID))
}

// IsPresent interprets the reply of SISMEMBER, ZSCORE or EXISTS.
func IsPresent(reply command.Reply) bool { return reply.Bool() || reply.Bytes() != nil }

// A Relation is a kind of link between a member and an owner.
type Relation struct {
	Secondary *Index // lists each owner's members

	// The primary data is one of these two. Primary is an index of the member's that lists
	// the owner, as for a follow. Record is the member's hash, which names the owner.
	Primary *Index
	Record  keys.Template

	// RecordHasEntry, if not nil, tests whether the record has an entry. If nil, every existing record has one.
	RecordHasEntry CommandBuilder

	// AcceptsCallerIDs says that callers also add IDs of their choice to Secondary, which makes
	// it primary data. Rebuild therefore keeps an entry whose record is missing.
	AcceptsCallerIDs bool
}

// An Entry is one link of a relation.
type Entry struct {
	Relation          *Relation
	OwnerID, MemberID int64
	Score             int64
}

// Reverse returns e as it appears in the relation's primary index.
func (e Entry) Reverse() Entry {
	e.OwnerID, e.MemberID = e.MemberID, e.OwnerID
	return e
}

// NewPrimaryCommand returns a command that tests whether the primary data has e. Pass its
// reply to [IsPresent].
func (e Entry) NewPrimaryCommand(p keys.Prefix) command.Command {
	if e.Relation.Primary != nil {
		return e.Relation.Primary.NewContainsCommand(p, e.MemberID, e.OwnerID)
	}
	if e.Relation.RecordHasEntry != nil {
		return e.Relation.RecordHasEntry(p, e)
	}
	return command.New("EXISTS", p.Key(e.Relation.Record, e.MemberID))
}

// NewSecondaryCommand is [Entry.NewPrimaryCommand] for the secondary index.
func (e Entry) NewSecondaryCommand(p keys.Prefix) command.Command {
	return e.Relation.Secondary.NewContainsCommand(p, e.OwnerID, e.MemberID)
}
