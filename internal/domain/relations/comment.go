package relations

import (
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/index"
)

var (
	addComment          = scripts.MustLoad("add_comment")
	removeComment       = scripts.MustLoad("remove_comment")
	markComment         = scripts.MustLoad("mark_comment")
	addCommentParent    = scripts.MustLoad("add_comment_parent")
	removeCommentParent = scripts.MustLoad("remove_comment_parent")
)

var (
	// MessageComments relates a message to its comments, in order of insertion.
	MessageComments = newMessageComments("add")

	// PushedComments is MessageComments for CommentList.Push, which lists a comment as often as it is
	// added, on any message ID.
	PushedComments = newMessageComments("push")

	// PushedIDs is PushedComments for an ID that has no comment. Pages and counts skip it.
	PushedIDs = newMessageComments("push_id")

	// UserComments relates an author to their comments, scored by time.
	UserComments = &index.Relation{Record: keys.Comment, Secondary: index.NewSortedSet(keys.Commented)}
)

// newMessageComments returns the relation for one mode of add_comment.lua.
func newMessageComments(mode string) *index.Relation {
	return &index.Relation{Record: keys.Comment, AcceptsCallerIDs: true, Secondary: &index.Index{
		Order: keys.CommentOrder,
		Check: index.NewCheck(keys.CommentOrder, keys.Comments, "LLEN"),
		Add: func(p keys.Prefix, e index.Entry) command.Command {
			return addComment.Call(p.Key(keys.CommentOrder, e.OwnerID), p.Key(keys.Comments, e.OwnerID), p.Key(keys.Message, e.OwnerID),
				p.Key(keys.MessageCache, e.OwnerID), command.FormatInt(e.MemberID), command.FormatInt(e.Score), mode)
		},
		Remove: func(p keys.Prefix, e index.Entry) command.Command {
			return removeComment.Call(p.Key(keys.CommentOrder, e.OwnerID), p.Key(keys.Comments, e.OwnerID), p.Key(keys.Message, e.OwnerID),
				p.Key(keys.MessageCache, e.OwnerID), command.FormatInt(e.MemberID))
		},
	}}
}

// NewAddParentCommand returns a command that records in a comment, if it exists, that a message
// lists it. It replies 1 if that is new.
func NewAddParentCommand(p keys.Prefix, commentID, messageID int64) command.Command {
	return addCommentParent.Call(p.Key(keys.Comment, commentID), command.FormatInt(messageID))
}

// NewRemoveParentCommand returns a command that reverses [NewAddParentCommand], unless no other message lists the comment.
func NewRemoveParentCommand(p keys.Prefix, commentID, messageID int64) command.Command {
	return removeCommentParent.Call(p.Key(keys.Comment, commentID), command.FormatInt(messageID))
}

// NewMarkCommentCommand returns a command that sets whether a listed comment counts as existing. It
// replies 1 if that changed. The ID keeps its position in the list either way.
func NewMarkCommentCommand(p keys.Prefix, messageID, commentID int64, exists bool) command.Command {
	return markComment.Call(p.Key(keys.CommentOrder, messageID), p.Key(keys.Message, messageID), p.Key(keys.MessageCache, messageID),
		command.FormatInt(commentID), command.FormatBool(exists))
}
