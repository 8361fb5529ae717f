// Package feed is the high-level API of the microblog: writes that are completed
// after a crash, and pages that are ready to display. It shares the data of package weibo.
//
//	f := feed.New(client)
//	_, err := f.Follow(ctx, mei, lin)
//	post, err := f.Post(ctx, lin, "Hello")
//	page, err := f.Home(ctx, mei, "", 20)
//
// # Terms
//
// A fan is a follower. A repost refers to another message, its origin. It is a quote if it
// has content or metadata, and otherwise a plain repost. A plain repost stands for its origin
// in every call: it has the origin's counts, likes, comments and reposts, and is omitted
// whenever the origin is deleted or hidden.
//
// The viewer is the user who is reading, for whom fields such as Liked and Followed are
// set. Except in a home feed it may be 0, for an anonymous viewer. No call requires a
// user ID to have an account.
//
// # Pages
//
// Every list is read the same way: newest first, 1 to 10,000 items at a time,
// from a [Cursor]. The empty cursor selects the first page. A page's Next continues
// the list, and a first page's Newer reads what has been added since. Writes
// between two pages cause no repeat and no skip.
//
// Only an empty Next marks the end of a list. Every other page is full, unless the
// call has skipped 2,000 items (hidden, deleted or, in a refresh, not new): it
// then returns a short or empty page with a Next.
//
// # The home feed
//
// Paging [Feed.Home] to its end returns every undeleted message by the viewer
// and by the users whom the viewer now follows, once each.
//
// The cost of a post stops growing at 5,000 fans. The first post past that visits
// every fan once; after it, readers fetch that author's messages (fan-out on read).
// A reader's cache takes a few kilobytes of Redis's memory, and expires after three days.
//
// # Topics and metadata
//
// The library does not parse content. Extract hashtags and mentions yourself, pass them to
// [WithTopics], and read them with [Feed.ListTopic]. [WithMetadata] stores attachments or other
// structured data. See the examples Hashtags, Mentions, Image and Reply.
//
// # Blocking and muting
//
// [Feed.BlockUser] stores a block. Every list with a viewer applies the viewer's blocks; for
// comments, use [Feed.ExcludeBlocked]. [Feed.Without] hides users from a mute list that you store.
//
// # Mixing with package weibo
//
// Moving to feed needs no migration. There are three differences:
//
//   - [Feed.Post] does not write the custom timelines that [weibo.Timeline.CustomPaging]
//     reads, so move a service's readers to feed before its writers.
//   - Package weibo's likes and pushes do not check that a message exists, and feed's do.
//   - Home requires a message to have the same time in every push, as in weibo's Publish
//     example. Otherwise it can appear on two pages.
//
// # Failures
//
// A call that returns nil is complete. One that fails, or whose process dies,
// may or may not take effect, but does not stay partially applied: after ten seconds,
// later writes of the same type from any process complete it, and [Feed.Repair] does so
// at once. If Redis itself loses writes, run [Feed.Rebuild].
//
// Posts and comments are safe to retry with a [RequestID], and all other writes are
// idempotent. Retrying a delete that has taken effect returns [weibo.ErrNotFound].
// A retry can report changed as false, so drive notifications from
// [github.com/weibo/weibo/events], not from that result.
//
// The errors are package weibo's, [ErrNotAuthor], [ErrBlocked] and [ConflictError].
// A write by or to a deleted account is [weibo.ErrNotFound].
package feed

import (
	"cmp"
	"maps"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/internal/domain/query"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/validate"
)

// ErrNotAuthor is returned for editing or deleting another user's message or comment.
var ErrNotAuthor = errs.ErrNotAuthor

// A Feed performs complete writes and reads pages. It is safe for concurrent use.
type Feed struct {
	engine  *engine.Engine
	filter  query.Filter
	viewErr error // the validation error of Without or ExcludeBlocked
}

// New returns a Feed on the data of c. It does no I/O.
func New(c *weibo.Client) *Feed { return &Feed{engine: engine.FromClient(c)} }

// Without returns a view for muting, with a list of users that the caller stores.
// Its pages, [Feed.CountNewer], [Feed.Entries] and [Feed.GetComment] omit those
// users, their messages and comments, and reposts of their messages. A plain repost
// of an omitted message is omitted too; a quote of an omitted quote has no Original.
// The cost of [Feed.Home] does not grow with a hidden author's posts. The counts in
// entries and profiles, and all writes, are unchanged.
//
// It does no I/O, and adds to the users whom f already omits. With an invalid ID, or
// over 10,000 users in all, the view's reads return [weibo.ErrInvalid].
func (f *Feed) Without(users ...weibo.UserID) *Feed {
	view := *f
	view.viewErr = cmp.Or(f.viewErr, validate.CheckIDList("users", users))
	if view.viewErr == nil {
		hiddenUserIDs := make(map[int64]bool, len(f.filter.HiddenUserIDs)+len(users))
		maps.Copy(hiddenUserIDs, f.filter.HiddenUserIDs)
		for _, user := range users {
			hiddenUserIDs[int64(user)] = true
		}
		view.filter.HiddenUserIDs = hiddenUserIDs
		view.viewErr = validate.CheckIDCount("users", len(hiddenUserIDs))
	}
	return &view
}

// newView returns the view for one call, which also applies the blocks of viewer.
func (f *Feed) newView(viewer weibo.UserID) *query.View {
	return f.engine.Query.NewView(int64(viewer), f.filter.ExcludeBlocked(int64(viewer)))
}
