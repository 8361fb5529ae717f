package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
)

const (
	recoveryBudget  = 1000 // for one run of background recovery; see Scope.Consume
	entryCost       = 100  // what each entry consumes, before its handler's own work
	recoveryTimeout = time.Minute

	// maxRecoveryWait is how long a call waits for the recovery that it triggered.
	maxRecoveryWait = 200 * time.Millisecond

	// The minimum times between two checks of all partitions of a journal.
	writeScanInterval = time.Second
	readScanInterval  = 2 * time.Second
)

// recoverAfterWrite triggers recovery in the partition that a write has used, if that has
// an expired entry, and periodically in the other partitions of kind.
func (j *Journal) recoverAfterWrite(ctx context.Context, kind *Kind, partitionKey string, hasExpiredEntry bool) {
	if j.recoveryJournal == nil {
		return
	}
	r := j.recoveryJournal.getRegistration(kind)
	if kind.PartitionCount > 1 && r.isScanDue() {
		j.triggerRecovery(ctx, r, "")
	} else if hasExpiredEntry {
		j.triggerRecovery(ctx, r, partitionKey)
	}
	j.recoverErasures(ctx)
}

// recoverAfterAtomicWrite is recoverAfterWrite for a write that has skipped the journal.
func (j *Journal) recoverAfterAtomicWrite(ctx context.Context, kind *Kind) {
	if j.recoveryJournal != nil && kind.IsRarelyJournaled {
		if r := j.recoveryJournal.getRegistration(kind); r.isScanDue() {
			j.triggerRecovery(ctx, r, "")
		}
	}
	j.recoverErasures(ctx)
}

// recoverErasures periodically triggers the recovery of erasures, which are too rare to recover each other.
func (j *Journal) recoverErasures(ctx context.Context) {
	if j.recoveryJournal == nil {
		return
	}
	for _, r := range j.recoveryJournal.registrations {
		if r.kind.IsErasure && r.isScanDue() {
			j.triggerRecovery(ctx, r, "")
		}
	}
}

// RecoverOnRead triggers the recovery of expired writes of kind, and of erasures, if readScanInterval
// has passed since a read last did. It reports whether it found a write of kind before it returned.
func (j *Journal) RecoverOnRead(ctx context.Context, kind *Kind, serverTime int64) bool {
	if j.recoveryJournal == nil {
		return false
	}
	r := j.recoveryJournal.getRegistration(kind)
	lastTime := r.lastReadScanTime.Load()
	if max(serverTime-lastTime, lastTime-serverTime) < readScanInterval.Microseconds() || !r.lastReadScanTime.CompareAndSwap(lastTime, serverTime) {
		return false
	}
	j.recoverErasures(ctx)
	return j.triggerRecovery(ctx, r, "")
}

func (j *Journal) getRegistration(kind *Kind) *registration {
	return j.registrations[slices.IndexFunc(j.registrations, func(r *registration) bool { return r.kind == kind })]
}

func (r *registration) isScanDue() bool {
	lastScanAt := r.lastScanAt.Load()
	return lastScanAt == nil || time.Since(*lastScanAt) > writeScanInterval
}

// triggerRecovery recovers expired entries of one partition, or of all if partitionKey is empty, and
// reports whether it found any. The work runs on a goroutine, one at a time for each kind, so an
// unresponsive shard delays only one call, by maxRecoveryWait.
func (j *Journal) triggerRecovery(ctx context.Context, r *registration, partitionKey string) bool {
	if !r.isRecovering.CompareAndSwap(false, true) {
		return false
	}
	partitionKeys := []string{partitionKey}
	if partitionKey == "" {
		partitionKeys = j.getPartitionKeys(r.kind)
		now := time.Now()
		r.lastScanAt.Store(&now)
	}
	done := make(chan bool, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recoveryTimeout)
		defer cancel()
		budget := recoveryBudget
		err := j.recoveryJournal.recoverExpired(ctx, Scope{remainingBudget: &budget}, r, partitionKeys)
		if budget <= 0 { // there is probably more, so the next call continues
			r.lastScanAt.Store(nil)
		}
		if err != nil && j.onError != nil && !errors.Is(err, errs.ErrClosed) {
			j.onError(ctx, fmt.Errorf("weibo: recover an interrupted write in the %s journal: %w", r.kind.Name, err))
		}
		r.isRecovering.Store(false)
		done <- budget < recoveryBudget
	}()
	select {
	case hasFoundEntry := <-done:
		return hasFoundEntry
	case <-ctx.Done():
	case <-time.After(maxRecoveryWait):
	}
	return false
}

// recoverExpired recovers expired entries until the budget is exhausted, and returns their errors. An
// entry whose recovery fails expires again.
func (j *Journal) recoverExpired(ctx context.Context, scope Scope, r *registration, partitionKeys []string) (allErrs error) {
	for len(partitionKeys) > 0 {
		commands := make([]command.Command, len(partitionKeys))
		for i, key := range partitionKeys {
			commands[i] = getExpiredEntry.Call(key, leaseMillis)
		}
		replies, err := j.client.Exec(ctx, commands...)
		allErrs = errors.Join(allErrs, err)
		partitionKeys = nil
		for i := range replies.Len() {
			if replies.At(i).Len() == 0 || !scope.HasBudget() {
				continue
			}
			scope.Consume(entryCost)
			entry := newStoredEntry(commands[i].Key(), replies.At(i), 0)
			_, err := j.recoverEntry(ctx, scope, r, entry, selectAll)
			if !errors.Is(err, ErrBudgetExhausted) {
				allErrs = errors.Join(allErrs, err)
			}
			if rdb.IsTransportError(err) {
				return allErrs
			}
			partitionKeys = append(partitionKeys, entry.partitionKey)
		}
	}
	return allErrs
}
