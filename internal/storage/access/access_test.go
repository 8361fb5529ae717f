package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/journal"
)

const (
	prefix keys.Prefix = "p"

	blockerID, blockedID, deletedID, unrelatedID, otherUnrelatedID = 1, 2, 3, 4, 5
)

func openSeededClient(t *testing.T) *rdb.Client {
	db := redistest.StartMiniredis(t)
	client := redistest.NewResult(rdb.Open(t.Context(), db.URL(), rdb.Config{})).Must(t)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	db.Do("SADD", prefix.Key(keys.Blocking, blockerID), blockedID)
	db.Do("SADD", prefix.Key(keys.BlockedBy, blockedID), blockerID)
	db.Do("SET", prefix.Key(keys.Tombstone, deletedID), deletedID)
	return client
}

func runChecks(t *testing.T, client *rdb.Client, checks ...command.Command) journal.Status {
	return redistest.NewResult(journal.New(client, prefix, nil, nil).Check(t.Context(), checks...)).Must(t)
}

func TestNewInteractionChecks_RejectsBlockOrTombstoneInEitherDirection(t *testing.T) {
	client := openSeededClient(t)
	for _, test := range []struct {
		actorID   int64
		targetIDs []int64
		expected  error
	}{
		{unrelatedID, []int64{otherUnrelatedID, blockerID, blockedID}, nil},
		{blockerID, []int64{unrelatedID, blockerID}, nil},
		{blockerID, nil, nil},
		{blockerID, []int64{blockedID}, errs.ErrBlocked},
		{blockedID, []int64{unrelatedID, blockerID}, errs.ErrBlocked},
		{deletedID, nil, errs.ErrNotFound},
		{deletedID, []int64{unrelatedID}, errs.ErrNotFound},
		{unrelatedID, []int64{deletedID}, errs.ErrNotFound},
	} {
		status := runChecks(t, client, access.NewInteractionChecks(prefix, test.actorID, test.targetIDs...)...)
		assert.ErrorIs(t, access.GetError(status), test.expected, "actor %d, targets %v", test.actorID, test.targetIDs)
	}
}

func TestNewUnrestrictedCheck_PassesOnlyWithoutBlockOrTombstone(t *testing.T) {
	client := openSeededClient(t)
	assert.Equal(t, journal.StatusOK, runChecks(t, client, access.NewUnrestrictedCheck(prefix, unrelatedID)))
	for _, userID := range []int64{blockerID, blockedID, deletedID} {
		assert.Equal(t, access.StatusRestricted, runChecks(t, client, access.NewUnrestrictedCheck(prefix, userID)), "user %d", userID)
	}
}

func TestRequireNotDeleted_NamesDeletedUser(t *testing.T) {
	client := openSeededClient(t)
	assert.NoError(t, access.RequireNotDeleted(t.Context(), client, prefix, blockedID))
	err := access.RequireNotDeleted(t.Context(), client, prefix, deletedID)
	assert.ErrorIs(t, err, errs.ErrNotFound)
	assert.ErrorContains(t, err, "user 3 has been deleted")
}

func TestGetError_IgnoresOtherStatuses(t *testing.T) {
	for _, status := range []journal.Status{journal.StatusOK, journal.StatusMissing, journal.StatusUnchanged, access.StatusRestricted} {
		assert.NoError(t, access.GetError(status), "status %q", status)
	}
}
