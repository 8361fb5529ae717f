package query

import (
	"context"
	"slices"
	"sync"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/record"
)

// An Entry is a message as a viewer sees it.
type Entry struct {
	Message             codec.Message
	IsLiked, IsReposted bool   // by the viewer
	Origin              *Entry // never a plain repost; nil if it is missing or hidden; shared by all reposts of it
}

// GetAuthorID implements [Item].
func (e Entry) GetAuthorID() int64 { return e.Message.AuthorID }

// IsBackdated implements [Item].
func (e Entry) IsBackdated() bool { return idgen.IsBackdated(e.Message.ID, e.Message.Time) }

// An entryBuffer holds the entries of a typical page until they are converted.
type entryBuffer [32]Entry

var entryBuffers = sync.Pool{New: func() any { return new(entryBuffer) }}

// ReadEntryPage is [ReadPage] for messages. The argument of convert is valid only during that call.
func ReadEntryPage[T any](ctx context.Context, v *View, request Request, convert func(*Entry) T) (Page[T], error) {
	buffer := entryBuffers.Get().(*entryBuffer)
	defer entryBuffers.Put(buffer)
	defer clear(buffer[:]) // so that the pool keeps no text
	page, err := readPageInto(ctx, v, request, (*View).LoadEntries, buffer[:0])
	items := make([]T, len(page.Items))
	for i := range items {
		items[i] = convert(&page.Items[i])
	}
	return Page[T]{Items: items, OwnerID: page.OwnerID, Next: page.Next, Newer: page.Newer}, err
}

// An entryLoader tracks what the replies so far have shown to be missing.
type entryLoader struct {
	view    *View
	unnamed []*Entry

	// To read in the next round trip.
	originIDs                 []int64
	maybeLiked, maybeReposted []*Entry
}

// LoadEntries is the [Loader] of messages. It skips a repost of a hidden user's message, and a
// plain repost whose origin is missing or skipped.
func (v *View) LoadEntries(ctx context.Context, refs []codec.ItemRef, entries []Entry) error {
	l := entryLoader{view: v, maybeLiked: make([]*Entry, 0, len(refs))}
	ids := make([]int64, len(refs))
	for i, ref := range refs {
		ids[i] = ref.ID
		v.requestBlockCheck(ref.AuthorID)
	}
	v.queueUserReads()
	v.service.Records.QueueMessages(v.batch, ids, func(i int, message *codec.Message, isCached bool) {
		l.setMessage(&entries[i], message, isCached)
		l.requestDetails(&entries[i])
	})
	if err := v.batch.ExecPending(ctx); err != nil {
		return err
	}
	for i, ref := range refs {
		if entries[i].Message.AuthorID == 0 { // it is not cached, so read the name together with its hash
			v.requestName(ref.AuthorID)
		}
	}
	if err := l.readRequested(ctx); err != nil {
		return err
	}
	if v.mayHideUsers() { // whether an origin is hidden depends on the author of its own origin
		for i := range entries {
			origin, _ := v.resolveOrigin(&entries[i])
			l.requestOrigin(origin)
		}
		if err := l.readRequested(ctx); err != nil {
			return err
		}
	}
	for _, entry := range l.unnamed {
		entry.Message.AuthorName = v.names[entry.Message.AuthorID]
	}
	for i := range entries {
		v.attachOrigin(&entries[i])
	}
	return nil
}

func (l *entryLoader) setMessage(entry *Entry, message *codec.Message, isCached bool) {
	entry.Message = *message
	l.view.requestBlockCheck(message.AuthorID)
	l.view.requestBlockCheck(message.OriginAuthorID)
	if !isCached {
		l.view.requestName(message.AuthorID)
		l.unnamed = append(l.unnamed, entry)
	}
}

// requestDetails schedules the reads of the origin and of the viewer's flags. A counter of 0 makes
// the flag's read unnecessary.
func (l *entryLoader) requestDetails(entry *Entry) {
	if entry.Message.LikeCount > 0 {
		l.maybeLiked = append(l.maybeLiked, entry)
	}
	if entry.Message.RepostCount > 0 {
		l.maybeReposted = append(l.maybeReposted, entry)
	}
	l.requestOrigin(entry)
}

// requestOrigin schedules the read of the origin of entry, which may be nil, unless this call already has.
func (l *entryLoader) requestOrigin(entry *Entry) {
	if entry == nil || entry.Message.OriginID == 0 || l.view.origins[entry.Message.OriginID] != nil {
		return
	}
	if l.view.origins == nil {
		l.view.origins = map[int64]*Entry{}
	}
	origin := &Entry{Message: codec.Message{ID: entry.Message.OriginID}}
	l.view.origins[origin.Message.ID] = origin
	l.originIDs = append(l.originIDs, origin.Message.ID)
	l.maybeLiked = append(l.maybeLiked, origin)
	l.maybeReposted = append(l.maybeReposted, origin)
}

// readRequested executes round trips until nothing more is requested.
func (l *entryLoader) readRequested(ctx context.Context) error {
	for l.queueRequested(); l.view.batch.HasPending(); l.queueRequested() {
		if err := l.view.batch.ExecPending(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *entryLoader) queueRequested() {
	if originIDs := l.originIDs; originIDs != nil {
		l.view.service.Records.QueueMessages(l.view.batch, originIDs, func(i int, message *codec.Message, isCached bool) {
			origin := l.view.origins[originIDs[i]]
			l.setMessage(origin, message, isCached)
			if message.IsPlainRepost() { // only package weibo stores a repost of one
				l.requestOrigin(origin)
			}
		})
	}
	l.queueViewerFlag(keys.Liked, l.maybeLiked, func(entry *Entry) { entry.IsLiked = true })
	l.queueViewerFlag(keys.Reposted, l.maybeReposted, func(entry *Entry) { entry.IsReposted = true })
	l.originIDs, l.maybeLiked, l.maybeReposted = nil, nil, nil
	l.view.queueUserReads()
}

// queueViewerFlag calls setFlag for each of entries that is in one of the viewer's sets.
func (l *entryLoader) queueViewerFlag(set keys.Template, entries []*Entry, setFlag func(*Entry)) {
	ids := make([]int64, len(entries))
	for i, entry := range entries {
		ids[i] = entry.Message.ID
	}
	l.view.queueViewerMembership(set, ids, func(i int) { setFlag(entries[i]) })
}

// resolveOrigin follows the loaded origins of entry to the first that is not a plain repost, which is
// nil if one is missing. It also reports whether the author of any of them is hidden.
func (v *View) resolveOrigin(entry *Entry) (origin *Entry, hasHiddenAuthor bool) {
	for entry != nil {
		origin = v.origins[entry.Message.OriginID]
		if origin == nil || origin.Message.AuthorID == 0 {
			break
		}
		hasHiddenAuthor = hasHiddenAuthor || v.isHidden(origin.Message.AuthorID)
		if !origin.Message.IsPlainRepost() {
			return origin, hasHiddenAuthor
		}
		entry = origin
	}
	return nil, hasHiddenAuthor
}

// attachOrigin sets the origin of entry, or clears entry if it is to be skipped. A quote of a quote
// that is skipped stays, without its origin, so visibility depends on two levels of quotes at most.
func (v *View) attachOrigin(entry *Entry) {
	origin, isSkipped := v.resolveOrigin(entry)
	if _, isOriginSkipped := v.resolveOrigin(origin); isOriginSkipped {
		origin = nil
	}
	isPlainRepost := entry.Message.IsPlainRepost()
	if isSkipped || isPlainRepost && origin == nil {
		*entry = Entry{}
		return
	}
	entry.Origin = origin
	if isPlainRepost {
		entry.IsLiked, entry.IsReposted = origin.IsLiked, origin.IsReposted
		entry.Message.LikeCount = origin.Message.LikeCount
		entry.Message.CommentCount = origin.Message.CommentCount
		entry.Message.RepostCount = origin.Message.RepostCount
	}
}

// GetEntries returns the messages with the given IDs in that order, without missing and hidden ones.
func (v *View) GetEntries(ctx context.Context, refs []codec.ItemRef) ([]Entry, error) {
	entries := make([]Entry, len(refs))
	for start := 0; start < len(refs); start += record.LoadBatchSize {
		end := min(start+record.LoadBatchSize, len(refs))
		if err := v.LoadEntries(ctx, refs[start:end], entries[start:end]); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool { return entry.GetAuthorID() == 0 || v.isHidden(entry.GetAuthorID()) }), nil
}

// LoadEntryHeaders is [View.LoadEntries] for counting: it keeps no text.
func (v *View) LoadEntryHeaders(ctx context.Context, refs []codec.ItemRef, entries []Entry) error {
	err := v.LoadEntries(ctx, refs, entries)
	for i, entry := range entries {
		entries[i] = Entry{Message: codec.Message{ID: entry.Message.ID, Time: entry.Message.Time, AuthorID: entry.Message.AuthorID}}
	}
	return err
}
