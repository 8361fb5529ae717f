package query

import (
	"slices"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// A Service reads lists and items. It is safe for concurrent use.
type Service struct {
	Client  *rdb.Client
	Prefix  keys.Prefix
	Journal *journal.Journal
	Records *record.Store
	Fanout  *fanout.Service
}

// A Filter selects the users whom a view hides, together with what they wrote.
type Filter struct {
	HiddenUserIDs  map[int64]bool
	BlockViewerIDs []int64 // a user who blocks one of these, or is blocked by one, is hidden
}

// ExcludeBlocked returns a copy of f that also hides the other side of each block of viewerID, which may be 0.
func (f Filter) ExcludeBlocked(viewerID int64) Filter {
	if viewerID != 0 && !slices.Contains(f.BlockViewerIDs, viewerID) {
		f.BlockViewerIDs = append(slices.Clip(f.BlockViewerIDs), viewerID)
	}
	return f
}

// A View is the state of one call: who is reading, and the commands for the next round trip.
type View struct {
	service       *Service
	batch         *rdb.Batch
	viewerID      int64 // 0 for an anonymous viewer
	filter        Filter
	blockCheckers []*blockChecker

	names          map[int64]string // of the users passed to requestName; "" until read
	pendingNameIDs []int64
	origins        map[int64]*Entry // each is read once, however many reposts it has
	hasRecovered   bool             // this call has already triggered recovery, and started again
}

// NewView returns the view for one call. viewerID selects only the flags of items; filter selects the items.
func (s *Service) NewView(viewerID int64, filter Filter) *View {
	v := &View{service: s, batch: s.Client.NewBatch(), viewerID: viewerID, filter: filter}
	for _, userID := range filter.BlockViewerIDs {
		v.getBlockChecker(userID).hidesUsers = true
	}
	return v
}

// getBlockChecker returns the checker for userID, which it creates on first use.
func (v *View) getBlockChecker(userID int64) *blockChecker {
	for _, checker := range v.blockCheckers {
		if checker.userID == userID {
			return checker
		}
	}
	checker := newBlockChecker(v.batch, v.service.Prefix, userID)
	v.blockCheckers = append(v.blockCheckers, checker)
	return checker
}

// requestBlockCheck makes the next queueUserReads read what isHidden needs for userID.
func (v *View) requestBlockCheck(userID int64) {
	for _, checker := range v.blockCheckers {
		checker.requestCheck(userID)
	}
}

// isHidden reports whether the filter hides a user whose block check has completed.
func (v *View) isHidden(userID int64) bool {
	return v.filter.HiddenUserIDs[userID] || slices.ContainsFunc(v.blockCheckers, func(c *blockChecker) bool {
		return c.hidesUsers && c.flagsByUser[userID] != 0
	})
}

// mayHideUsers reports false if the filter is known to hide nobody.
func (v *View) mayHideUsers() bool {
	return len(v.filter.HiddenUserIDs) > 0 || slices.ContainsFunc(v.blockCheckers, (*blockChecker).mayHaveBlocks)
}

// requestName makes the next queueUserReads read a user's name, unless this call already has.
func (v *View) requestName(userID int64) {
	if _, isRequested := v.names[userID]; isRequested || userID == 0 {
		return
	}
	if v.names == nil {
		v.names = map[int64]string{}
	}
	v.names[userID] = ""
	v.pendingNameIDs = append(v.pendingNameIDs, userID)
}

// queueUserReads queues the names and the block checks that have been requested.
func (v *View) queueUserReads() {
	for _, checker := range v.blockCheckers {
		checker.queueChecks()
	}
	userIDs := v.pendingNameIDs
	if userIDs == nil {
		return
	}
	v.pendingNameIDs = nil
	v.batch.QueueStrings(v.service.Prefix.Keys(keys.Name, userIDs), func(i int, name command.Reply) error {
		v.names[userIDs[i]] = name.Text()
		return nil
	})
}

// queueViewerMembership finds which of ids are in one of the viewer's sets.
func (v *View) queueViewerMembership(set keys.Template, ids []int64, onMember func(i int)) {
	if v.viewerID != 0 && len(ids) > 0 {
		v.batch.QueueMembership(v.service.Prefix.Key(set, v.viewerID), ids, onMember)
	}
}
