package feed

import (
	"cmp"
	"context"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/validate"
)

// A Cursor is a position in one list. It is opaque, URL-safe and under 1 KB, and
// does not expire. The empty cursor selects the newest page; a corrupt one, or
// one from another list, is [weibo.ErrInvalid].
type Cursor string

// A Page is consecutive items of a list, newest first. It is full unless it is the last, or
// the call has skipped 2,000 items. In both cases it may be empty.
type Page[T any] struct {
	Items []T `json:"items"`

	// Next reads the items that follow. It is "" at the end.
	Next Cursor `json:"next"`

	// Newer is set on every first page, even an empty one. Passed to the same call,
	// it refreshes: it reads what has been added since. That page has the next
	// Newer, and its Next continues through the rest of the new items and ends there.
	//
	// A refresh misses no item that commits within 15 seconds of its time, nor one that failed
	// and was retried. It can repeat an item, so deduplicate by ID: one that was added
	// while those pages were being read or, on a list that gains over 128 items in
	// 15 seconds, one from the last 15 seconds. What was imported with At is not new.
	Newer Cursor `json:"newer"`
}

// A pageRequest is the arguments of a call that reads a list.
type pageRequest struct {
	request    query.Request
	viewer     weibo.UserID
	invalidErr error
}

// newPageRequest validates the viewer and the owner, whose parameter is called ownerField.
func newPageRequest[ID ~int64](list query.List, viewer weibo.UserID, ownerField string, owner ID, after Cursor, count int) pageRequest {
	return pageRequest{
		request:    query.Request{List: list, OwnerID: int64(owner), Cursor: string(after), Count: count},
		viewer:     viewer,
		invalidErr: cmp.Or(validate.CheckOptionalID("viewer", viewer), validate.CheckID(ownerField, owner)),
	}
}

// openView returns the view for r, once that is valid and an overloaded server has admitted the call.
func (f *Feed) openView(ctx context.Context, r pageRequest) (*query.View, error) {
	if err := cmp.Or(r.invalidErr, f.viewErr); err != nil {
		return nil, err
	}
	if err := f.engine.Query.WaitForAdmission(ctx, r.request); err != nil {
		return nil, err
	}
	return f.newView(r.viewer), nil
}

func loadPage[Loaded query.Item](ctx context.Context, f *Feed, r pageRequest, load query.Loader[Loaded]) (query.Page[Loaded], error) {
	view, err := f.openView(ctx, r)
	if err != nil {
		return query.Page[Loaded]{}, err
	}
	return query.ReadPage(ctx, view, r.request, load)
}

func readPage[Loaded query.Item, T any](ctx context.Context, f *Feed, r pageRequest, load query.Loader[Loaded], convert func(*Loaded) T) (Page[T], error) {
	page, err := loadPage(ctx, f, r, load)
	if err != nil {
		return Page[T]{}, err
	}
	return convertPage(page, convert), nil
}

func convertPage[Loaded, T any](page query.Page[Loaded], convert func(*Loaded) T) Page[T] {
	return Page[T]{Items: convertItems(page.Items, convert), Next: Cursor(page.Next), Newer: Cursor(page.Newer)}
}

func convertItems[Loaded, T any](loaded []Loaded, convert func(*Loaded) T) []T {
	items := make([]T, len(loaded))
	for i := range loaded {
		items[i] = convert(&loaded[i])
	}
	return items
}

func newRefs[ID ~int64](ids []ID) []codec.ItemRef {
	refs := make([]codec.ItemRef, len(ids))
	for i, id := range ids {
		refs[i].ID = int64(id)
	}
	return refs
}
