package home

import (
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/codec"
)

// queueAuthorChecks checks in the next round trip whether the viewer follows each of authorIDs that
// has not been checked. It overwrites authorIDs.
func (r *Reader) queueAuthorChecks(authorIDs []int64) {
	if len(authorIDs) == 0 {
		return
	}
	if r.isFollowed == nil {
		r.isFollowed = make(map[int64]bool, len(authorIDs)+2)
		r.isFollowed[r.ViewerID], r.isFollowed[0] = true, false
	}
	uncheckedIDs := authorIDs[:0]
	for _, authorID := range authorIDs {
		if _, isChecked := r.isFollowed[authorID]; !isChecked {
			r.isFollowed[authorID] = false
			uncheckedIDs = append(uncheckedIDs, authorID)
		}
	}
	r.Batch.QueueMembership(r.Prefix.Key(keys.Following, r.ViewerID), uncheckedIDs, func(i int) { r.isFollowed[uncheckedIDs[i]] = true })
}

// QueueFollowChecks queues the checks that [Reader.IsVisible] needs for those refs whose author is known.
func (r *Reader) QueueFollowChecks(refs []codec.ItemRef) {
	var authorIDs []int64
	for _, ref := range refs {
		if _, isChecked := r.isFollowed[ref.AuthorID]; ref.NeedsFollowCheck && !isChecked {
			authorIDs = append(authorIDs, ref.AuthorID)
		}
	}
	r.queueAuthorChecks(authorIDs)
}

// IsVisible reports whether ref belongs in the home feed.
func (r *Reader) IsVisible(ref codec.ItemRef) bool {
	return !ref.NeedsFollowCheck || r.isFollowed[ref.AuthorID]
}
