package rebuild

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

var cacheTemplates = []keys.Template{keys.Inbox, keys.MessageCache, keys.LegacyInbox, keys.LegacyMessageCache}

// findDeletedUsers returns those of userIDs that have a tombstone.
func (r *run) findDeletedUsers(ctx context.Context, userIDs []int64) (map[int64]bool, error) {
	userIDs = slices.Compact(slices.Sorted(slices.Values(userIDs)))
	isDeleted := map[int64]bool{}
	batch := r.Client.NewBatch()
	batch.QueueStrings(r.Prefix.Keys(keys.Tombstone, userIDs), func(i int, tombstone command.Reply) error {
		if !tombstone.IsNil() {
			isDeleted[userIDs[i]] = true
		}
		return nil
	})
	return isDeleted, batch.Flush(ctx)
}

// deleteOrphanedRecords deletes those of records whose author has a tombstone, and returns the others that exist.
func (r *run) deleteOrphanedRecords(ctx context.Context, records []record.Record) ([]record.Record, error) {
	records = slices.DeleteFunc(records, func(stored record.Record) bool { return !stored.Exists() })
	authorIDs := make([]int64, len(records))
	for i, stored := range records {
		authorIDs[i] = stored.AuthorID
	}
	isDeleted, err := r.findDeletedUsers(ctx, authorIDs)
	if err != nil {
		return nil, err
	}
	orphans := slices.DeleteFunc(slices.Clone(records), func(stored record.Record) bool { return !isDeleted[stored.AuthorID] })
	r.fixedCount.Add(int64(len(orphans)))
	err = r.Content.DeleteRecords(ctx, journal.Scope{IsWithinErasure: true, IsCascade: true}, orphans...)
	return slices.DeleteFunc(records, func(stored record.Record) bool { return isDeleted[stored.AuthorID] }), err
}

// deleteObsoleteKeys erases each user who has both a tombstone and another of the keys found. It also deletes
// every cache, because a stale one cannot be detected. It runs after the indexes are rebuilt, because an
// erasure finds a user's data through them, and the caches are refilled from them.
func (r *run) deleteObsoleteKeys(ctx context.Context, found []string) error {
	var userIDs []int64
	var cacheKeys []string
	for _, key := range found {
		template, id := r.Prefix.Parse(key)
		isLegacyRequest := strings.Contains(key, "}::request::") // which expires by itself
		if template.HasKind(keys.User) && template != keys.Tombstone && !isLegacyRequest {
			userIDs = append(userIDs, id)
		}
		if slices.Contains(cacheTemplates, template) {
			cacheKeys = append(cacheKeys, key)
		}
	}
	isDeleted, err := r.findDeletedUsers(ctx, userIDs)
	if err != nil {
		return err
	}
	for _, userID := range slices.Sorted(maps.Keys(isDeleted)) {
		if err := r.Eraser.CompleteDeletion(ctx, userID); err != nil {
			return err
		}
		r.fixedCount.Add(1)
	}
	return r.Client.DeleteKeys(ctx, cacheKeys)
}
