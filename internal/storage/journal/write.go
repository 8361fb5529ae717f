package journal

import (
	"context"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/eventlog"
)

// A Status is the string that a script returns to stop the steps of a mutation.
type Status string

// The statuses that several packages' scripts return.
const (
	StatusOK        Status = ""          // the script did not stop
	StatusUnchanged Status = "unchanged" // the data was already in the requested state
	StatusMissing   Status = "missing"   // a required record does not exist
	StatusExists    Status = "exists"    // the ID is or was in use
	StatusTaken     Status = "taken"     // another record has a value that must be unique
	StatusStale     Status = "stale"     // the data has changed since the caller read it
)

// GetStatus returns the status in a script's reply.
func GetStatus(reply command.Reply) Status { return Status(reply.Bytes()) }

// GetFirstStatus returns the first status other than [StatusOK] in a list of replies.
func GetFirstStatus(replies command.Reply) (status Status) {
	for i := 0; i < replies.Len() && status == StatusOK; i++ {
		status = GetStatus(replies.At(i))
	}
	return status
}

// RequireKey returns a precondition that stops with [StatusMissing] unless key exists.
func RequireKey(key string) command.Command { return requireKey.Call(key) }

// A Mutation is a change of primary data and of its indexes, as commands that run in
// this order, until one returns a [Status]:
//
//  1. The preconditions, which write nothing.
//  2. The addition of Intent to the journal.
//  3. Commit, which changes the primary data.
//  4. The index updates, which run even at maxmemory.
//
// On a standalone server they are one atomic script. On a cluster each is atomic by itself, and the
// preconditions of all mutations share one round trip, in which one that stops rejects them all.
type Mutation struct {
	Intent        Intent
	Preconditions []command.Command
	Commit        command.Command
	IndexUpdates  []command.Command

	// Event is logged when the write is complete, if Commit changed something and no step stopped. With
	// SkipJournalIfAtomic, a step must stop the mutation on a standalone server if nothing changes.
	Event eventlog.Event
}

// A Write is one or more mutations of one kind that share their round trips.
type Write struct {
	Kind      *Kind
	Mutations []Mutation
	AllowOOM  bool // the write frees memory, so it must succeed at maxmemory

	// AfterCommit, if not nil, runs after the steps and before the journal entries are
	// removed, whether or not a step stopped. It gets the first mutation's result, and sets
	// its Status if it rolls the mutation back.
	AfterCommit func(*Result) error

	// SkipJournalIfAtomic says that AfterCommit only resolves races between the steps. A
	// standalone server has none, so there the write omits it and the journal entries.
	SkipJournalIfAtomic bool
}

// A Result says how far a mutation ran.
type Result struct {
	Status      Status // of the last step that ran
	IsCommitted bool   // Commit ran and did not stop
	IsChanged   bool   // Commit returned a positive number
}

// Exec runs w and returns its first mutation's result. After an error the write may or may
// not be committed, and its journal entries stay for recovery.
func (j *Journal) Exec(ctx context.Context, scope Scope, w Write) (Result, error) {
	if w.SkipJournalIfAtomic && !j.client.IsSharded() {
		results, _, err := j.execMutations(ctx, w, lease{})
		if err == nil {
			j.recoverAfterAtomicWrite(ctx, w.Kind)
		}
		return results[0], err
	}
	l := lease{partitionKey: j.selectPartition(w.Kind, w.Mutations[0].Commit.Key()), isShared: scope.IsWithinErasure}
	for _, mutation := range w.Mutations {
		l.entries = append(l.entries, formatEntry(mutation.Intent, l.isShared))
	}
	var results []Result
	var hasExpiredEntry bool
	err := j.runWithLease(ctx, l, func(events []eventlog.Event) (err error) {
		results, hasExpiredEntry, err = j.execMutations(ctx, w, l)
		if err == nil && w.AfterCommit != nil {
			err = w.AfterCommit(&results[0])
		}
		for i, result := range results {
			if result.IsChanged && result.Status == StatusOK {
				events[i] = w.Mutations[i].Event
			}
		}
		return err
	})
	if err != nil {
		return Result{}, err
	}
	if !scope.IsWithinErasure {
		j.recoverAfterWrite(ctx, w.Kind, l.partitionKey, hasExpiredEntry)
	}
	return results[0], nil
}

// Check runs preconditions in one round trip, and returns the status of the first that stops.
func (j *Journal) Check(ctx context.Context, preconditions ...command.Command) (Status, error) {
	replies, err := j.client.Exec(ctx, preconditions...)
	return GetFirstStatus(replies), err
}

// execMutations runs the steps of each mutation, and reports whether the journal has an expired entry.
func (j *Journal) execMutations(ctx context.Context, w Write, l lease) (results []Result, hasExpiredEntry bool, err error) {
	results = make([]Result, len(w.Mutations))
	if j.client.IsSharded() {
		var preconditions []command.Command
		for _, mutation := range w.Mutations {
			preconditions = append(preconditions, mutation.Preconditions...)
		}
		if results[0].Status, err = j.Check(ctx, preconditions...); err != nil || results[0].Status != StatusOK {
			return results, false, err
		}
	}
	sequences, commitIndexes := make([][]command.Command, len(results)), make([]int, len(results))
	for i := range sequences {
		sequences[i], commitIndexes[i] = j.buildSteps(w, l, i)
	}
	replies, err := j.client.ExecSteps(ctx, sequences...)
	if err != nil {
		return results, false, err
	}
	for i, commitIndex := range commitIndexes {
		stepReplies := replies.At(i)
		results[i] = Result{
			Status:      GetStatus(stepReplies.Last()),
			IsCommitted: stepReplies.Len() > commitIndex && GetStatus(stepReplies.At(commitIndex)) == StatusOK,
			IsChanged:   stepReplies.At(commitIndex).Bool(),
		}
	}
	// append_entry precedes the commit, and returns 1 if its partition has an expired entry.
	hasExpiredEntry = l.entries != nil && replies.At(0).At(commitIndexes[0]-1).Bool()
	return results, hasExpiredEntry, nil
}

// buildSteps returns the steps of mutation i, and the index of its commit. If l has no entries, the
// steps are atomic, so they omit the journal and include the event.
func (j *Journal) buildSteps(w Write, l lease, i int) (steps []command.Command, commitIndex int) {
	mutation, isSharded := &w.Mutations[i], j.client.IsSharded()
	steps = make([]command.Command, 0, len(mutation.Preconditions)+2+len(mutation.IndexUpdates))
	if !isSharded {
		steps = append(steps, mutation.Preconditions...)
	}
	if l.entries != nil {
		step := appendEntry.Call(l.partitionKey, l.entries[i], leaseMillis)
		if w.AllowOOM {
			step = step.AllowOOM()
		}
		steps = append(steps, step)
	}
	commitIndex = len(steps)
	steps = append(steps, mutation.Commit)
	for _, step := range mutation.IndexUpdates {
		// On a cluster each update is a script of its own. On a standalone server all steps
		// are one script, and Redis checks maxmemory only at its first write.
		if isSharded {
			step = step.AllowOOM()
		}
		steps = append(steps, step)
	}
	if l.entries == nil && mutation.Event.Kind != eventlog.None {
		steps = append(steps, eventlog.NewAppendCommand(j.client, j.prefix, mutation.Event))
	}
	return steps, commitIndex
}
