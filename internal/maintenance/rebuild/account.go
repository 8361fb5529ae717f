package rebuild

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/keys"
)

func (r *run) repairAccount(ctx context.Context, userID int64) error {
	state, err := r.Users.ReconcileAccount(ctx, userID)
	r.fixedCount.Add(int64(state.FixedCount))
	if state.HasConflict {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.conflictingUserIDs = append(r.conflictingUserIDs, userID)
	}
	return err
}

// repairUniqueIndexes releases the names and emails of accounts that do not exist. That may resolve
// conflicts that the scan of the accounts found, so it checks those again.
func (r *run) repairUniqueIndexes(ctx context.Context) error {
	err := r.Client.ScanCollectionIDs(ctx, "HSCAN", r.Prefix.Identities(), func(userIDs []int64) error {
		exists, err := r.checkExistence(ctx, keys.User, userIDs)
		for i := 0; i < len(userIDs) && err == nil; i++ {
			if !exists.At(i).Bool() {
				err = r.repairAccount(ctx, userIDs[i])
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	releasedCount, err := r.Users.ReleaseOrphanedKeys(ctx)
	r.fixedCount.Add(int64(releasedCount))
	suspectIDs := slices.Compact(slices.Sorted(slices.Values(r.conflictingUserIDs)))
	r.conflictingUserIDs = nil
	for i := 0; i < len(suspectIDs) && err == nil; i++ {
		err = r.repairAccount(ctx, suspectIDs[i])
	}
	return err
}
