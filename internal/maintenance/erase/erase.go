package erase

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/domain/user"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/eventlog"
	"github.com/weibo/weibo/internal/storage/idempotency"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

var customTimeline = index.NewSortedSet(keys.CustomTimeline)

// A Service erases users. It is safe for concurrent use.
type Service struct {
	Client   *rdb.Client
	Prefix   keys.Prefix
	IDs      *idgen.Generator
	Journal  *journal.Journal
	Indexes  *index.Store
	Requests *idempotency.Store
	Graph    *graph.Service
	Users    *user.Service
	Content  *content.Service
}

// RegisterHandlers registers the recovery of erasures.
func (s *Service) RegisterHandlers() { journal.RegisterHandler(s.Journal, erasures, s.recoverErasure) }

func (s *Service) recoverErasure(ctx context.Context, scope journal.Scope, in intent) (eventlog.Event, error) {
	switch in.operation {
	case opDelete:
		return s.eraseDeletedUser(ctx, scope, in.userID)
	case opLegacyDelete:
		return s.runDeletion(ctx, scope, in.userID)
	}
	if err := s.recoverUserWrites(ctx, scope, in.userID); err != nil {
		return eventlog.Event{}, err
	}
	return s.runErasure(ctx, scope, in)
}

// EraseUser deletes all that a user has written so far, and keeps their account.
func (s *Service) EraseUser(ctx context.Context, userID int64) error {
	if _, err := s.resumeErasures(ctx, journal.Scope{}, userID, opErase, opDelete); err != nil {
		return err
	}
	if err := access.RequireNotDeleted(ctx, s.Client, s.Prefix, userID); err != nil {
		return err
	}
	if err := s.recoverUserWrites(ctx, journal.Scope{}, userID); err != nil {
		return err
	}
	c, err := s.readCutoff(ctx, userID)
	if err != nil {
		return err
	}
	in := intent{userID: userID, operation: opErase, cutoff: c}
	return s.Journal.Run(ctx, erasures, in, func() (eventlog.Event, error) { return s.runErasure(ctx, journal.Scope{}, in) })
}

// resumeErasures completes a user's earlier erasures of the given kinds, and returns their number.
func (s *Service) resumeErasures(ctx context.Context, scope journal.Scope, userID int64, operations ...operation) (int, error) {
	return s.Journal.RecoverMatching(ctx, scope, func(in journal.Intent) bool {
		return in.InvolvesUser(userID) && slices.Contains(operations, in.(intent).operation)
	}, erasures)
}

// recoverUserWrites completes the user's interrupted writes, which may be in none of their indexes yet.
func (s *Service) recoverUserWrites(ctx context.Context, scope journal.Scope, userID int64) error {
	scope.IsWithinErasure = true
	_, err := s.Journal.RecoverMatching(ctx, scope, func(in journal.Intent) bool {
		_, isErasure := in.(intent)
		return !isErasure && in.InvolvesUser(userID)
	})
	return err
}

// A side is one index of a bidirectional relation.
type side struct {
	relation *graph.Relation
	index    *index.Index
}

// getUserSides returns the indexes of bidirectional relations that a user owns.
func getUserSides() (sides []side) {
	for _, relation := range graph.Relations {
		for _, x := range []*index.Index{relation.Indexes.Primary, relation.Indexes.Secondary} {
			if x.Order.HasKind(keys.User) {
				sides = append(sides, side{relation, x})
			}
		}
	}
	return sides
}

// runErasure deletes what precedes the cutoff of in, and returns the event for that.
func (s *Service) runErasure(ctx context.Context, scope journal.Scope, in intent) (eventlog.Event, error) {
	scope.IsWithinErasure, scope.IsCascade = true, true
	steps := []func(context.Context, journal.Scope, intent) error{s.deleteRecords, s.removePairs, s.clearCustomTimeline, s.deleteRequests, s.deleteDerivedKeys}
	for _, step := range steps {
		if err := step(ctx, scope, in); err != nil {
			return eventlog.Event{}, err
		}
	}
	return eventlog.Event{Kind: eventlog.UserErased, ActorID: in.userID}, nil
}

func (s *Service) deleteRecords(ctx context.Context, scope journal.Scope, in intent) error {
	for _, byAuthor := range relations.ByAuthor {
		err := s.Content.DeleteIndexedRecords(ctx, scope, byAuthor, in.userID, func(e index.Entry, r record.Record) content.Action {
			return in.cutoff.selectAction(in.userID, byAuthor, e, r)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) removePairs(ctx context.Context, scope journal.Scope, in intent) error {
	for _, side := range getUserSides() {
		if in.operation == opErase && side.relation.IsRestriction && side.index == side.relation.Indexes.Secondary {
			continue
		}
		entryRange := index.Range{Index: side.index, OwnerID: in.userID, MaxScore: in.cutoff.getMaxScore(side.index)}
		if err := s.Graph.RemoveRange(ctx, scope, side.relation, entryRange); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) deleteRequests(ctx context.Context, scope journal.Scope, in intent) error {
	return s.Requests.DeleteRequests(ctx, scope, in.userID, in.cutoff.includesID)
}

func (s *Service) clearCustomTimeline(ctx context.Context, scope journal.Scope, in intent) error {
	entryRange := index.Range{Index: customTimeline, OwnerID: in.userID, MaxScore: in.cutoff.getMaxScore(customTimeline)}
	return s.Indexes.RemoveInBatches(ctx, scope, entryRange, func(entries []index.Entry) (int, error) {
		members := make([]string, len(entries))
		for i, e := range entries {
			members[i] = command.FormatInt(e.MemberID)
		}
		_, err := s.Client.ExecOne(ctx, command.New("ZREM", s.Prefix.Key(keys.CustomTimeline, in.userID), members...))
		return 0, err
	})
}

// deleteDerivedKeys deletes the user's caches, and the keys that describe collections that are now empty.
func (s *Service) deleteDerivedKeys(ctx context.Context, _ journal.Scope, in intent) error {
	p, userID := s.Prefix, in.userID
	// The pull-mode key goes first, because it must not outlive the flag in the outbox.
	if err := s.Client.DeleteKeys(ctx, []string{p.Key(keys.PullMode, userID), p.Key(keys.Inbox, userID)}); err != nil {
		return err
	}
	commands := []command.Command{index.NewDeleteIfEmptyCommand(p.Key(keys.PersonalTimeline, userID), p.Key(keys.Outbox, userID))}
	for _, side := range getUserSides() {
		commands = append(commands, index.NewDeleteIfEmptyCommand(p.Key(side.index.Set, userID), p.Key(side.index.Order, userID)))
	}
	_, err := s.Client.Exec(ctx, commands...)
	return err
}
