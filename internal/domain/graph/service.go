package graph

import (
	"cmp"
	"context"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

// A Service writes relations. It is safe for concurrent use.
type Service struct {
	Client  *rdb.Client
	Prefix  keys.Prefix
	Journal *journal.Journal
	Indexes *index.Store
	Records *record.Store
	Fanout  *fanout.Service
}

// RegisterHandlers registers the recovery of every relation's writes.
func (s *Service) RegisterHandlers() {
	for _, r := range Relations {
		journal.RegisterHandler(s.Journal, r.kind, s.recoverPair)
	}
}

func (s *Service) recoverPair(ctx context.Context, scope journal.Scope, p pair) (eventlog.Event, error) {
	if _, err := s.reconcileAndCheckPair(ctx, scope, p); err != nil {
		return eventlog.Event{}, err
	}
	isPresent, err := s.Client.ExecOne(ctx, p.getEntry().NewPrimaryCommand(s.Prefix))
	if index.IsPresent(isPresent) {
		return p.newEvent(p.relation.addedKind), err
	}
	return p.newEvent(p.relation.removedKind), err
}

// addPair adds p to both indexes. commit adds it to the primary one.
func (s *Service) addPair(ctx context.Context, p pair, commit command.Command, preconditions ...command.Command) (journal.Result, error) {
	mutation := journal.Mutation{Intent: p, Preconditions: preconditions, Commit: commit, Event: p.newEvent(p.relation.addedKind)}
	s.Indexes.AppendAddSteps(&mutation, p.getEntry())
	return s.Journal.Exec(ctx, journal.Scope{}, journal.Write{
		Kind: p.relation.kind, Mutations: []journal.Mutation{mutation}, SkipJournalIfAtomic: !p.relation.IsRestriction,
		AfterCommit: func(result *journal.Result) error {
			// StatusUnchanged also reconciles: an interrupted attempt may have committed and not updated the secondary index.
			if !result.IsCommitted && result.Status != journal.StatusUnchanged {
				return nil
			}
			status, err := s.reconcileAndCheckPair(ctx, journal.Scope{}, p)
			result.Status = cmp.Or(status, result.Status)
			return err
		},
	})
}

// reconcileAndCheckPair reconciles p, and removes it if a deletion or a block has raced its addition. It
// returns the status of the check that failed.
func (s *Service) reconcileAndCheckPair(ctx context.Context, scope journal.Scope, p pair) (journal.Status, error) {
	status, err := s.reconcilePairs(ctx, []pair{p}, p.newInvariantChecks(s.Prefix)...)
	if err != nil || status == journal.StatusOK {
		return status, err
	}
	if _, err := s.removePairs(ctx, scope, []pair{p}); err != nil {
		return "", err
	}
	primary, secondary := p.relation.Indexes.Primary, p.relation.Indexes.Secondary
	// The addition may have recreated order keys that the user's deletion had removed. They now hold only counters.
	_, err = s.Client.Exec(ctx,
		index.NewDeleteIfEmptyCommand(s.Prefix.Key(primary.Set, p.memberID), s.Prefix.Key(primary.Order, p.memberID)),
		index.NewDeleteIfEmptyCommand(s.Prefix.Key(secondary.Set, p.ownerID), s.Prefix.Key(secondary.Order, p.ownerID)))
	return status, err
}

// removePair removes p on behalf of its user.
func (s *Service) removePair(ctx context.Context, p pair, preconditions ...command.Command) (journal.Result, error) {
	preconditions = append(preconditions, access.NewTombstoneChecks(s.Prefix, p.getUserIDs()...)...)
	// A standalone server stops if p is absent, and so logs no event. A cluster continues,
	// because an interrupted removal may have left p in the secondary index.
	if !s.Client.IsSharded() {
		preconditions = append(preconditions, p.relation.Indexes.Primary.NewRequireMemberCheck(s.Prefix, p.getEntry().Reverse()))
	}
	return s.removePairs(ctx, journal.Scope{}, []pair{p}, preconditions...)
}

// removePairs removes pairs of one relation from both indexes.
func (s *Service) removePairs(ctx context.Context, scope journal.Scope, pairs []pair, preconditions ...command.Command) (journal.Result, error) {
	r, mutations := pairs[0].relation, make([]journal.Mutation, len(pairs))
	for i, p := range pairs {
		mutations[i] = journal.Mutation{Intent: p, Preconditions: preconditions, Commit: r.Indexes.Primary.Remove(s.Prefix, p.getEntry().Reverse())}
		s.Indexes.AppendRemoveSteps(&mutations[i], p.getEntry())
		if !scope.IsCascade {
			mutations[i].Event = p.newEvent(r.removedKind)
		}
	}
	return s.Journal.Exec(ctx, scope, journal.Write{
		Kind: r.kind, Mutations: mutations, AllowOOM: true, SkipJournalIfAtomic: true,
		AfterCommit: func(result *journal.Result) error {
			if access.GetError(result.Status) != nil { // a tombstone has rejected the write
				return nil
			}
			_, err := s.reconcilePairs(ctx, pairs)
			return err
		},
	})
}

// RemoveRange removes from both sides of r the entries in a range of either of its indexes.
func (s *Service) RemoveRange(ctx context.Context, scope journal.Scope, r *Relation, entryRange index.Range) error {
	return s.Indexes.RemoveInBatches(ctx, scope, entryRange, func(entries []index.Entry) (int, error) {
		pairs := make([]pair, len(entries))
		for i, e := range entries {
			if entryRange.Index == r.Indexes.Primary {
				e = e.Reverse()
			}
			pairs[i] = pair{relation: r, memberID: e.MemberID, ownerID: e.OwnerID}
		}
		_, err := s.removePairs(ctx, scope, pairs)
		return 0, err
	})
}

func (s *Service) reconcilePairs(ctx context.Context, pairs []pair, checks ...command.Command) (journal.Status, error) {
	entries := make([]index.Entry, len(pairs))
	for i, p := range pairs {
		entries[i] = p.getEntry()
	}
	afterReconcile := pairs[0].relation.afterReconcile
	result, err := s.Indexes.ReconcileEntries(ctx, entries, checks...)
	if err == nil && afterReconcile != nil {
		err = afterReconcile(s, ctx, entries)
	}
	return result.Status, err
}

// reportChange converts the result of a write into what its caller gets.
func reportChange(result journal.Result, err error) (changed bool, _ error) {
	err = cmp.Or(err, access.GetError(result.Status))
	return result.IsChanged && err == nil, err
}

// checkUserPair returns an InvalidError unless userID and targetID are two different users.
func checkUserPair(userField string, userID, targetID int64) error {
	err := cmp.Or(validate.CheckID(userField, userID), validate.CheckID("target", targetID))
	if err == nil && userID == targetID {
		return errs.NewInvalid("target", "must differ from %s, got %d for both", userField, targetID)
	}
	return err
}
