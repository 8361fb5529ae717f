package rebuild

import (
	"context"
	"embed"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/domain/user"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/maintenance/erase"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// workerCount is how many keys are repaired at once, so that they share round trips.
const workerCount = 128

//go:embed lua
var luaFiles embed.FS

var scripts = command.NewScriptSet(luaFiles, index.Scripts)

// A Service runs rebuilds. It uses its dependencies from several goroutines, so their client must have no observer.
type Service struct {
	Client  *rdb.Client
	Prefix  keys.Prefix
	IDs     *idgen.Generator
	Journal *journal.Journal
	Indexes *index.Store
	Records *record.Store
	Fanout  *fanout.Service
	Users   *user.Service
	Graph   *graph.Service
	Content *content.Service
	Eraser  *erase.Service
}

// A Result is what a rebuild did.
type Result struct {
	FixedCount         int     // changes, not counting deleted caches
	ConflictingUserIDs []int64 // accounts whose name or email belongs to another, in ascending order
}

// A run is the state of one rebuild.
type run struct {
	*Service
	fixedCount atomic.Int64

	// missingScore is the score of an entry that a bidirectional relation's index lacks. What a
	// failover lost is the newest, and what format 1 did not index is the oldest.
	missingScore int64

	mu                 sync.Mutex
	conflictingUserIDs []int64
}

// Rebuild repairs all keys under the prefix. It calls onProgress with numbers of keys.
func (s *Service) Rebuild(ctx context.Context, onProgress func(doneCount, totalCount int)) (Result, error) {
	r := &run{Service: s, missingScore: index.ScoreNow}
	err := r.runPhases(ctx, onProgress)
	return Result{FixedCount: int(r.fixedCount.Load()), ConflictingUserIDs: r.conflictingUserIDs}, err
}

func (r *run) runPhases(ctx context.Context, onProgress func(doneCount, totalCount int)) error {
	// A deletion that needs the migration is completed by the last scan.
	if _, err := r.Journal.Repair(ctx); err != nil && !errors.Is(err, errs.ErrMigrationRequired) {
		return err
	}
	if err := r.IDs.RequireMigrated(ctx, r.Client); errors.Is(err, errs.ErrMigrationRequired) {
		r.missingScore = index.ScoreLegacy
	} else if err != nil {
		return err
	}
	totalCount, err := r.repairAllKeys(ctx, onProgress)
	if err != nil {
		return err
	}
	if err := r.repairUniqueIndexes(ctx); err != nil {
		return err
	}
	if err := r.Client.ScanKeys(ctx, r.Prefix.Pattern(), func(found []string) error { return r.deleteObsoleteKeys(ctx, found) }); err != nil {
		return err
	}
	changedCount, err := r.IDs.MarkMigrated(ctx, r.Client)
	if err != nil {
		return err
	}
	r.fixedCount.Add(changedCount)
	onProgress(totalCount, totalCount)
	return nil
}

func (r *run) repairAllKeys(ctx context.Context, onProgress func(doneCount, totalCount int)) (totalCount int, err error) {
	err = r.Client.ScanKeys(ctx, r.Prefix.Pattern(), func(found []string) error {
		totalCount += len(found)
		return nil
	})
	if err != nil {
		return 0, err
	}
	doneCount := 0
	return totalCount, r.Client.ScanKeys(ctx, r.Prefix.Pattern(), func(found []string) error {
		if err := r.repairKeys(ctx, found); err != nil {
			return err
		}
		doneCount = min(doneCount+len(found), totalCount)
		onProgress(doneCount, totalCount)
		return nil
	})
}

func (r *run) repairKeys(ctx context.Context, found []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workerCount)
	recordIDs := map[keys.Template][]int64{}
	for _, key := range found {
		if template, id := r.Prefix.Parse(key); template == keys.Message || template == keys.Comment {
			recordIDs[template] = append(recordIDs[template], id)
		} else if id > 0 {
			group.Go(func() error { return r.repairKey(ctx, template, id) })
		}
	}
	for kind, allIDs := range recordIDs {
		for ids := range slices.Chunk(allIDs, record.LoadBatchSize) {
			group.Go(func() error { return r.repairRecords(ctx, kind, ids) })
		}
	}
	return group.Wait()
}

// repairKey repairs one key that is not a message or a comment.
func (r *run) repairKey(ctx context.Context, template keys.Template, id int64) error {
	if template == keys.User {
		return r.repairAccount(ctx, id)
	}
	for _, relation := range graph.Relations {
		for _, x := range []*index.Index{relation.Indexes.Primary, relation.Indexes.Secondary} {
			switch template {
			case x.Set:
				return r.repairSet(ctx, relation.Indexes, x, id)
			case x.Order:
				return r.repairOrder(ctx, x, id)
			}
		}
	}
	for _, relation := range relations.All {
		if template == relation.Secondary.Order {
			return r.repairRecordIndex(ctx, relation, id)
		}
	}
	return nil
}

// checkExistence returns the reply to EXISTS for the key that template gives to each of ids.
func (r *run) checkExistence(ctx context.Context, template keys.Template, ids []int64) (command.Reply, error) {
	commands := make([]command.Command, len(ids))
	for i, key := range r.Prefix.Keys(template, ids) {
		commands[i] = command.New("EXISTS", key)
	}
	return r.Client.Exec(ctx, commands...)
}

// execFixes runs commands that each reply with the number of changes they made.
func (r *run) execFixes(ctx context.Context, commands ...command.Command) error {
	replies, err := r.Client.Exec(ctx, commands...)
	r.fixedCount.Add(replies.Sum())
	return err
}

func (r *run) reconcileEntries(ctx context.Context, entries []index.Entry) error {
	result, err := r.Indexes.ReconcileEntries(ctx, entries)
	r.fixedCount.Add(int64(result.FixedCount))
	return err
}

// reconcileMismatches reconciles each entry for which the test from newTest fails. Most entries
// pass, and that takes one command instead of two.
func (r *run) reconcileMismatches(ctx context.Context, entries []index.Entry, newTest func(index.Entry, keys.Prefix) command.Command) error {
	commands := make([]command.Command, len(entries))
	for i, e := range entries {
		commands[i] = newTest(e, r.Prefix)
	}
	replies, err := r.Client.Exec(ctx, commands...)
	if err != nil {
		return err
	}
	var mismatches []index.Entry
	for i, e := range entries {
		if !index.IsPresent(replies.At(i)) {
			mismatches = append(mismatches, e)
		}
	}
	return r.reconcileEntries(ctx, mismatches)
}
