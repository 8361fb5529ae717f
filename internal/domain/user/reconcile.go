package user

import (
	"context"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
)

var (
	reserveIdentity    = scripts.MustLoad("reserve_identity")
	releaseIdentity    = scripts.MustLoad("release_identity")
	copyIdentity       = scripts.MustLoad("copy_identity")
	releaseOrphanedKey = scripts.MustLoad("release_orphaned_key")
)

// A State is the result of [Service.ReconcileAccount].
type State struct {
	Exists      bool
	HasConflict bool // another account has its name or its email in the index
	FixedCount  int
}

// ReconcileAccount makes an account's identity, indexes and copies agree. It completes or deletes a
// pending account, and releases the identity of one that does not exist. It re-reads after every
// write, so concurrent calls converge.
func (s *Service) ReconcileAccount(ctx context.Context, id int64) (State, error) {
	var state State
	for {
		// A hash is stored before its identity, so one that is absent after this read has been deleted.
		replies, err := s.Client.Exec(ctx, s.newReadIdentityCommand(id), s.newReadQueuedUpdateCommand(id))
		storedIdentity, queuedUpdate := replies.At(0), replies.At(1)
		if err == nil && !queuedUpdate.IsNil() {
			err = s.applyQueuedUpdate(ctx, id, queuedUpdate.Text())
		}
		if err != nil {
			return state, err
		}
		copies, err := s.Client.Exec(ctx, s.newReadHashCommand(id), command.New("GET", s.Prefix.Key(keys.Name, id)))
		account := parseHash(id, copies.At(0))
		if err != nil || !account.exists && storedIdentity.IsNil() {
			return state, err
		}
		step, isFinal := s.selectReconcileStep(account, storedIdentity, copies.At(1).Text())
		reply, err := s.Client.ExecOne(ctx, step.AllowOOM())
		status := journal.GetStatus(reply)
		if status == journal.StatusTaken && account.isPending {
			reply, err = s.Client.ExecOne(ctx, s.newDeleteCommand(id, true))
		}
		if err != nil {
			return state, err
		}
		state.FixedCount += int(reply.Int())
		if isFinal && status != journal.StatusStale {
			state.Exists, state.HasConflict = true, status == journal.StatusTaken
			return state, nil
		}
	}
}

// selectReconcileStep returns the next write for an account, given its hash and its name key. The
// final step only verifies the indexes.
func (s *Service) selectReconcileStep(account Account, storedIdentity command.Reply, nameCopy string) (step command.Command, isFinal bool) {
	values := parseIdentity(storedIdentity.Text())
	switch {
	case !account.exists:
		name, email := values.normalize(Name), values.normalize(Email)
		return releaseIdentity.Call(s.Prefix.Identities(), s.Prefix.Names(), s.Prefix.Emails(), s.Prefix.AccountUpdates(), command.FormatInt(account.ID),
			storedIdentity.Text(), name.Canonical, name.LegacyCanonical, email.Canonical, email.LegacyCanonical), false
	case storedIdentity.IsNil():
		return s.newReserveCommand(account.ID, account.identity, account.isPending, false), false
	case isRejected(storedIdentity):
		return s.newDeleteCommand(account.ID, false), false
	case account.isPending || values != account.identity || values[Name] != nameCopy:
		return copyIdentity.Call(s.Prefix.Key(keys.User, account.ID), s.Prefix.Key(keys.Name, account.ID), s.Prefix.Key(keys.Tombstone, account.ID), values[Name], values[Email]), false
	}
	return s.newReserveCommand(account.ID, values, false, true), true
}

func (s *Service) newReserveCommand(id int64, values identity, isPending, requireIdentity bool) command.Command {
	name, email := values.normalize(Name), values.normalize(Email)
	return reserveIdentity.Call(s.Prefix.Identities(), s.Prefix.Names(), s.Prefix.Emails(), command.FormatInt(id), values.encode(),
		name.Canonical, name.LegacyCanonical, email.Canonical, email.LegacyCanonical, command.FormatBool(isPending), command.FormatBool(requireIdentity))
}

// ReleaseOrphanedKeys removes the names and emails whose owner has no identity, and returns their
// number. Every account that exists must have been reconciled.
func (s *Service) ReleaseOrphanedKeys(ctx context.Context) (releasedCount int, err error) {
	for _, field := range uniqueFields {
		indexKey := field.getIndexKey(s.Prefix)
		err := s.Client.ScanCollection(ctx, "HSCAN", indexKey, func(pairs command.Reply) error {
			var commands []command.Command
			for i := 0; i < pairs.Len(); i += 2 {
				commands = append(commands, releaseOrphanedKey.Call(s.Prefix.Identities(), indexKey, pairs.At(i).Text(), pairs.At(i+1).Text()))
			}
			replies, err := s.Client.Exec(ctx, commands...)
			releasedCount += int(replies.Sum())
			return err
		})
		if err != nil {
			return releasedCount, err
		}
	}
	return releasedCount, nil
}
