package rebuild

import (
	"context"

	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/record"
)

var rebuildOrder = scripts.MustLoad("rebuild_order")

// repairSet reconciles every entry in the set of x, which is either index of a bidirectional relation.
func (r *run) repairSet(ctx context.Context, relation *index.Relation, x *index.Index, ownerID int64) error {
	if err := r.matchOrderToSet(ctx, x, ownerID, "SSCAN", x.Set); err != nil {
		return err
	}
	return r.Client.ScanCollectionIDs(ctx, "SSCAN", r.Prefix.Key(x.Set, ownerID), func(memberIDs []int64) error {
		entries := make([]index.Entry, len(memberIDs))
		for i, memberID := range memberIDs {
			entries[i] = index.Entry{Relation: relation, OwnerID: ownerID, MemberID: memberID, Score: r.missingScore}
		}
		if x == relation.Secondary {
			return r.reconcileMismatches(ctx, entries, index.Entry.NewPrimaryCommand)
		}
		for i, e := range entries {
			entries[i] = e.Reverse()
		}
		if err := r.reconcileMismatches(ctx, entries, index.Entry.NewSecondaryCommand); err != nil || relation != graph.Blocks.Indexes {
			return err
		}
		removedCount, err := r.Graph.EndBlockedFollows(ctx, entries)
		r.fixedCount.Add(int64(removedCount))
		return err
	})
}

func (r *run) repairOrder(ctx context.Context, x *index.Index, ownerID int64) error {
	if err := r.matchOrderToSet(ctx, x, ownerID, "ZSCAN", x.Order); err != nil || !x.Order.HasKind(keys.Message) {
		return err
	}
	return r.completeDelete(ctx, ownerID, r.newDetectDeleteCommand(x.Order, x.Set, ownerID))
}

// matchOrderToSet scans the set or the order of x if their sizes differ, and corrects the order.
func (r *run) matchOrderToSet(ctx context.Context, x *index.Index, ownerID int64, scanCommand string, scanned keys.Template) error {
	difference, err := r.Client.ExecOne(ctx, x.NewCountUnorderedCommand(r.Prefix, ownerID))
	if err != nil || difference.Int() == 0 {
		return err
	}
	owner := x.Order
	if x.Order.HasKind(keys.Message) { // a deleted message's order lists the likes that remain to be removed
		owner = keys.Message
	}
	return r.Client.ScanCollectionIDs(ctx, scanCommand, r.Prefix.Key(scanned, ownerID), func(memberIDs []int64) error {
		return r.execFixes(ctx, rebuildOrder.Call(r.Prefix.Key(x.Order, ownerID), r.Prefix.Key(x.Set, ownerID), r.Prefix.Key(owner, ownerID),
			record.FormatIDList(memberIDs)).AllowOOM())
	})
}
