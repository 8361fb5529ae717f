package index

import (
	"context"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
)

// deleteBatchSize is how many entries one round trip removes.
const deleteBatchSize = 250

// A Store updates indexes.
type Store struct {
	Client *rdb.Client
	Prefix keys.Prefix
}

// AppendAddSteps appends to m the steps that add entries to their secondary indexes.
func (s *Store) AppendAddSteps(m *journal.Mutation, entries ...Entry) {
	for _, e := range entries {
		secondary := e.Relation.Secondary
		if secondary.Check != nil {
			m.Preconditions = append(m.Preconditions, secondary.Check(s.Prefix, e))
		} else if s.Client.IsSharded() { // the index's shard may be at maxmemory though the commit's is not
			m.Preconditions = append(m.Preconditions, command.New("ZADD", s.Prefix.Key(secondary.Order, e.OwnerID), "XX", "0", "")) // as in check_writable
		}
		m.IndexUpdates = append(m.IndexUpdates, secondary.Add(s.Prefix, e))
	}
}

// AppendRemoveSteps appends to m the steps that remove entries from their secondary indexes.
func (s *Store) AppendRemoveSteps(m *journal.Mutation, entries ...Entry) {
	for _, e := range entries {
		m.IndexUpdates = append(m.IndexUpdates, e.Relation.Secondary.Remove(s.Prefix, e))
	}
}

// A Range is an owner's entries in one index, up to a score.
type Range struct {
	Index    *Index
	OwnerID  int64
	MaxScore int64
}

// A BatchRemover removes some or all of entries, and returns how many it kept. The entries have
// no Relation.
type BatchRemover func(entries []Entry) (keptCount int, err error)

// RemoveInBatches passes the entries of r to remove, lowest score first, until only those that
// it keeps remain. It returns ErrBudgetExhausted if the budget of scope runs out first.
func (s *Store) RemoveInBatches(ctx context.Context, scope journal.Scope, r Range, remove BatchRemover) error {
	for offset := 0; ; {
		entries, err := s.readBatch(ctx, r, offset)
		if err != nil || len(entries) == 0 {
			return err
		}
		if !scope.HasBudget() {
			return journal.ErrBudgetExhausted
		}
		keptCount, err := remove(entries)
		if err != nil {
			return err
		}
		scope.Consume(len(entries) - keptCount)
		offset += keptCount
	}
}

func (s *Store) readBatch(ctx context.Context, r Range, offset int) ([]Entry, error) {
	pairs, err := s.Client.ExecOne(ctx, command.New("ZRANGEBYSCORE", s.Prefix.Key(r.Index.Order, r.OwnerID), "0", command.FormatInt(r.MaxScore),
		"WITHSCORES", "LIMIT", command.FormatInt(offset), command.FormatInt(deleteBatchSize)))
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, pairs.Len()/2)
	for i := range entries {
		entries[i].OwnerID = r.OwnerID
		if entries[i].MemberID, err = pairs.At(2 * i).ParseInt(); err != nil {
			return nil, err
		}
		if entries[i].Score, err = pairs.At(2*i + 1).ParseScore(); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
