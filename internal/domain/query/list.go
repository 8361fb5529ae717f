package query

import (
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/graph"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/index"
)

// A List is a kind of list that can be paged.
type List struct {
	index        *index.Index // nil for a home feed
	sortedByTime bool         // by the items' own times, so an item can be added below the first
	singleAuthor bool         // the owner wrote every item
}

// The lists.
var (
	Home       = List{sortedByTime: true}
	Personal   = List{index: fanout.PersonalTimeline.Secondary, sortedByTime: true, singleAuthor: true}
	Reposts    = List{index: relations.Reposts.Secondary, sortedByTime: true}
	Topic      = List{index: relations.Topics.Secondary, sortedByTime: true}
	CommentsBy = List{index: relations.UserComments.Secondary, sortedByTime: true, singleAuthor: true}
	Comments   = List{index: relations.MessageComments.Secondary}
	Following  = List{index: graph.Follows.Indexes.Primary}
	Fans       = List{index: graph.Follows.Indexes.Secondary}
	Likers     = List{index: graph.Likes.Indexes.Primary}
	Liked      = List{index: graph.Likes.Indexes.Secondary}
	Blocked    = List{index: graph.Blocks.Indexes.Primary}
)

// isOwnedByMessage reports whether the owner of l is a message.
func (l List) isOwnedByMessage() bool { return l != Home && l.index.Order.HasKind(keys.Message) }

// getID returns what identifies an owner's list in cursors. It is also a key in the owner's slot.
// Cursors do not expire, so a home feed keeps the ID that it had in format 1.
func (l List) getID(p keys.Prefix, ownerID int64) string {
	if l == Home {
		return p.Key(keys.LegacyInbox, ownerID)
	}
	return p.Key(l.index.Order, ownerID)
}
