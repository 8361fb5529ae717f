package journal

import (
	"context"
	"time"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/eventlog"
)

const (
	// leaseMillis is how long an entry lasts without renewal. Recovery is documented
	// to start within ten seconds.
	leaseMillis     = "9000"
	renewalInterval = 2500 * time.Millisecond
)

// A lease is the journal entries of a write in progress.
type lease struct {
	partitionKey string
	entries      []string
	isShared     bool
}

// Run records intent, calls work, and logs its event and removes the entry if that succeeds. It is
// for a write that is not one sequence of scripts, and succeeds at maxmemory.
func (j *Journal) Run(ctx context.Context, kind *Kind, intent Intent, work func() (eventlog.Event, error)) error {
	l := lease{j.selectPartition(kind, ""), []string{formatEntry(intent, kind.IsErasure)}, kind.IsErasure}
	if _, err := j.client.ExecOne(ctx, appendEntry.Call(l.partitionKey, l.entries[0], leaseMillis).AllowOOM()); err != nil {
		return err
	}
	return j.runWithLease(ctx, l, func(events []eventlog.Event) (err error) {
		events[0], err = work()
		return err
	})
}

// runWithLease calls work while it renews l. If work succeeds, it logs the event that work has set for
// each entry and only then removes the entry, so that recovery logs any event that is not logged here.
func (j *Journal) runWithLease(ctx context.Context, l lease, work func(events []eventlog.Event) error) error {
	events := make([]eventlog.Event, len(l.entries))
	if err := j.renewDuring(ctx, l, func() error { return work(events) }); err != nil {
		return err
	}
	var sequences [][]command.Command
	var entriesWithoutEvent []string
	for i, event := range events {
		if event.Kind == eventlog.None {
			entriesWithoutEvent = append(entriesWithoutEvent, l.entries[i])
		} else {
			sequences = append(sequences, []command.Command{eventlog.NewAppendCommand(j.client, j.prefix, event).AllowOOM(), command.New("ZREM", l.partitionKey, l.entries[i])})
		}
	}
	if _, err := j.client.ExecSteps(ctx, sequences...); err != nil || entriesWithoutEvent == nil {
		return err
	}
	_, err := j.client.ExecOne(ctx, command.New("ZREM", l.partitionKey, entriesWithoutEvent...))
	if l.isShared {
		return err // the entry holds the ID of a user who is being erased
	}
	return nil // the write is complete, and recovering it again changes nothing
}

// renewDuring renews l until work returns or panics.
func (j *Journal) renewDuring(ctx context.Context, l lease, work func() error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopRequested, stopped := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(renewalInterval, func() {
		defer close(stopped)
		for {
			j.renewLease(ctx, l)
			select {
			case <-stopRequested:
				return
			case <-time.After(renewalInterval):
			}
		}
	})
	defer func() {
		close(stopRequested)
		// A renewal in flight must not arrive after the entries are removed. After a
		// failure they are not removed, and waiting could cost a second timeout.
		if !timer.Stop() && err == nil {
			<-stopped
		}
	}()
	return work()
}

func (j *Journal) renewLease(ctx context.Context, l lease) {
	commands := make([]command.Command, len(l.entries))
	for i, entry := range l.entries {
		if l.isShared { // it must not be added again after another attempt has removed it
			commands[i] = claimEntry.Call(l.partitionKey, entry, entry, leaseMillis).AllowOOM()
		} else {
			commands[i] = appendEntry.Call(l.partitionKey, entry, leaseMillis).AllowOOM()
		}
	}
	_, _ = j.client.WithoutObserver().Exec(ctx, commands...) // two more renewals are due before the lease expires
}
