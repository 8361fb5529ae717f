package query

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/home"
	"github.com/weibo/weibo/internal/domain/merge"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/record"
	"github.com/weibo/weibo/internal/validate"
)

const (
	// maxSkippedItems is how many items one request examines beyond its count.
	maxSkippedItems = 2000

	// maxRetryLimit caps how many refs are merged at once while a page crosses a run of skipped items.
	maxRetryLimit = 1024
)

// A Request asks for a page of an owner's list.
type Request struct {
	List    List
	OwnerID int64
	Cursor  string
	Count   int
}

// A Page is some items, with the cursors for the older ones and for those added later.
type Page[T any] struct {
	Items       []T
	OwnerID     int64 // of the list that was read: the origin, if the request named a plain repost
	Next, Newer string
}

// An Item is a loaded element of a list.
type Item interface {
	// GetAuthorID returns the user whom the item belongs to, or 0 if it is to be skipped.
	GetAuthorID() int64

	// IsBackdated reports whether it was imported with a time of its own.
	IsBackdated() bool
}

// A Loader sets items[i], which is zero, from refs[i].
type Loader[T Item] func(v *View, ctx context.Context, refs []codec.ItemRef, items []T) error

// A pager is the state of one request.
type pager[T Item] struct {
	view    *View
	request Request
	load    Loader[T]
	listID  string
	cursor  codec.Cursor
	home    home.Reader

	page       Page[T]
	refBudget  int   // how many more refs the request may examine
	serverTime int64 // read with a first page of a list that is sorted by time
	batchSize  int   // the least refs to load at once; it grows while items are skipped
}

// IsNewerCursor reports whether text is the Newer of a page of an owner's list.
func (s *Service) IsNewerCursor(list List, ownerID int64, text string) bool {
	cursor, err := codec.ParseCursor(text, list.getID(s.Prefix, ownerID))
	return err == nil && cursor.Window.IsRefresh && cursor.IsFirstPage()
}

// WaitForAdmission is [rdb.Client.WaitForAdmission] for the first read of request.
func (s *Service) WaitForAdmission(ctx context.Context, request Request) error {
	return s.Client.WaitForAdmission(ctx, request.List.getID(s.Prefix, request.OwnerID))
}

// ReadPage returns a page of the items that load finds. After maxSkippedItems skipped items it
// returns a short page, with a Next.
func ReadPage[T Item](ctx context.Context, v *View, request Request, load Loader[T]) (Page[T], error) {
	return readPageInto(ctx, v, request, load, nil)
}

// readPageInto is [ReadPage], and appends the items to buffer, which must be empty.
func readPageInto[T Item](ctx context.Context, v *View, request Request, load Loader[T], buffer []T) (Page[T], error) {
	s := v.service
	if err := validate.CheckCount("count", request.Count); err != nil {
		return Page[T]{}, err
	}
	cursor, err := s.parseCursor(ctx, request)
	if err != nil {
		return Page[T]{}, err
	}
	p := &pager[T]{view: v, request: request, load: load, cursor: cursor, page: Page[T]{Items: buffer}, refBudget: request.Count + maxSkippedItems}
	p.setOwner(request.OwnerID)
	p.home = home.Reader{Client: s.Client, Batch: v.batch, Prefix: s.Prefix, Fanout: s.Fanout, ViewerID: request.OwnerID, InboxIsCurrent: cursor.InboxIsCurrent}
	hasMore := true
	// One ref more than the page needs shows whether there is a next page.
	for limit := request.Count + 1; hasMore && !p.isFull() && p.refBudget > 0; limit = max(limit, min(2*limit, maxRetryLimit)) {
		if hasMore, err = p.readItems(ctx, limit); err != nil {
			return Page[T]{}, err
		}
	}
	// If nobody else is posting, an interrupted post would be recovered too late to count as new.
	if p.serverTime != 0 && !v.hasRecovered && s.Journal.RecoverOnRead(ctx, content.MessageWrites, p.serverTime) {
		retry := s.NewView(v.viewerID, v.filter)
		retry.hasRecovered = true
		return readPageInto(ctx, retry, request, load, buffer)
	}
	if err := v.batch.Flush(ctx); err != nil {
		return Page[T]{}, err
	}
	if hasMore {
		p.cursor.InboxIsCurrent = p.home.CanSkipOtherSources(p.cursor.Position)
		p.page.Next = p.cursor.Encode(p.listID)
	}
	p.page.OwnerID = p.request.OwnerID
	return p.page, nil
}

func (p *pager[T]) setOwner(ownerID int64) {
	p.request.OwnerID = ownerID
	p.listID = p.request.List.getID(p.view.service.Prefix, ownerID)
}

func (p *pager[T]) isFull() bool { return len(p.page.Items) >= p.request.Count }

// readItems finds up to limit unseen refs after the cursor, adds their items until the page is full,
// and advances the cursor. It reports whether the list may continue.
func (p *pager[T]) readItems(ctx context.Context, limit int) (hasMore bool, err error) {
	m, err := p.findRefs(ctx, min(limit+len(p.cursor.Window.SeenIDs), p.refBudget))
	if err != nil {
		return false, err
	}
	defer m.Release()
	p.refBudget -= len(m.Refs)
	if p.cursor.IsFirstPage() {
		p.page.Newer = p.encodeNewer(m.Refs)
	}
	if len(m.Refs) == 0 {
		return false, nil
	}
	lastRef, isAtEnd := m.Refs[len(m.Refs)-1], len(m.Refs) < m.Limit
	refs := p.cursor.Window.RemoveSeen(m.Refs)
	for len(refs) > 0 && !p.isFull() {
		loadCount := min(len(refs), max(p.request.Count-len(p.page.Items), p.batchSize), record.LoadBatchSize)
		usedCount, err := p.loadItems(ctx, refs[:loadCount])
		if err != nil {
			return false, err
		}
		if p.request.List.singleAuthor && p.view.isHidden(p.request.OwnerID) { // so is every other item
			return false, nil
		}
		p.cursor.Position, refs = refs[usedCount-1], refs[usedCount:]
		p.batchSize = min(2*p.batchSize+1, record.LoadBatchSize)
	}
	if !p.isFull() {
		p.cursor.Position = lastRef
	}
	return !isAtEnd || len(refs) > 0, nil
}

// loadItems loads refs, appends the visible items until the page is full, and returns how many refs that took.
func (p *pager[T]) loadItems(ctx context.Context, refs []codec.ItemRef) (usedCount int, err error) {
	p.page.Items = slices.Grow(p.page.Items, len(refs))
	loaded := p.page.Items[len(p.page.Items):][:len(refs)]
	clear(loaded)
	p.home.QueueFollowChecks(refs)
	if err := p.load(p.view, ctx, refs, loaded); err != nil {
		return 0, err
	}
	for i := range refs {
		refs[i].AuthorID = loaded[i].GetAuthorID()
	}
	p.home.QueueFollowChecks(refs) // for those whose authors were not known
	if err := p.view.batch.Flush(ctx); err != nil {
		return 0, err
	}
	// An imported item is not new, but a like of one is.
	skipsBackdated := p.cursor.Window.IsRefresh && p.request.List != Liked
	for ; usedCount < len(refs) && !p.isFull(); usedCount++ {
		ref := refs[usedCount]
		isVisible := ref.AuthorID != 0 && !p.view.isHidden(ref.AuthorID) && p.home.IsVisible(ref)
		if isVisible && (!skipsBackdated || !loaded[usedCount].IsBackdated()) {
			p.page.Items = append(p.page.Items, loaded[usedCount])
		}
	}
	return usedCount, nil
}

// findRefs returns a merge that has up to limit refs after the cursor.
func (p *pager[T]) findRefs(ctx context.Context, limit int) (_ *merge.Merge, err error) {
	m := merge.New(p.view.batch, p.view.service.Prefix, p.cursor.Position, p.cursor.Window.MinTime, limit)
	m.HiddenUserIDs = p.view.filter.HiddenUserIDs
	if p.request.List.sortedByTime && p.cursor.IsFirstPage() {
		p.view.batch.Queue(command.NewTime(p.listID), func(now command.Reply) (err error) {
			p.serverTime, err = now.ParseTime()
			m.RecentTime = p.serverTime - codec.LateArrivalWindow
			return err
		})
	}
	var originID int64
	if p.request.List == Home {
		err = p.home.AddRefs(ctx, m)
	} else {
		originID, err = addIndexRefs(ctx, m, p.request.List, p.request.OwnerID)
	}
	if err != nil {
		return nil, err
	}
	if originID != 0 {
		p.setOwner(originID)
		return p.findRefs(ctx, limit)
	}
	return m, m.ReadUntilFull(ctx)
}

// encodeNewer returns the cursor for the items that are added after refs, which start the list.
func (p *pager[T]) encodeNewer(refs []codec.ItemRef) string {
	newer := codec.Cursor{Position: codec.MaxPosition, Window: codec.RefreshWindow{IsRefresh: true, MinTime: p.cursor.Window.MinTime}}
	if p.request.List.sortedByTime {
		newer.Window = p.cursor.Window.Advance(refs, p.serverTime)
	} else if len(refs) > 0 {
		newer.Window.MinTime = refs[0].Time + 1
	}
	return newer.Encode(p.listID)
}
