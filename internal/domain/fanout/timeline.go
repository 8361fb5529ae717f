package fanout

import (
	"embed"

	"golang.org/x/sync/singleflight"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/index"
)

//go:embed lua
var luaFiles embed.FS

// Scripts provides the include invalidate_inbox.
var Scripts = command.NewScriptSet(luaFiles, idgen.Scripts)

var (
	addToTimeline      = Scripts.MustLoad("add_to_timeline")
	removeFromTimeline = Scripts.MustLoad("remove_from_timeline")
	pushToTimeline     = Scripts.MustLoad("push_to_timeline")
	rebuildOutbox      = Scripts.MustLoad("rebuild_outbox")

	outboxSize = command.FormatInt(codec.OutboxSize)
)

// PersonalTimeline relates a user to the messages on their personal timeline, scored by time.
// Adding a message again changes its time.
var PersonalTimeline = &index.Relation{
	Record:           keys.Message,
	AcceptsCallerIDs: true,
	Secondary: &index.Index{
		Order: keys.PersonalTimeline,
		Add: func(p keys.Prefix, e index.Entry) command.Command {
			return addToTimeline.Call(p.Key(keys.PersonalTimeline, e.OwnerID), p.Key(keys.Outbox, e.OwnerID),
				command.FormatInt(e.MemberID), command.FormatInt(e.Score), outboxSize)
		},
		Remove: func(p keys.Prefix, e index.Entry) command.Command {
			return removeFromTimeline.Call(p.Key(keys.PersonalTimeline, e.OwnerID), p.Key(keys.Outbox, e.OwnerID),
				command.FormatInt(e.MemberID), outboxSize)
		},
	},
}

// A Service writes timelines and inboxes. It is safe for concurrent use.
type Service struct {
	Client *rdb.Client
	Prefix keys.Prefix

	pullModeSwitches singleflight.Group
	pullLog          logCache
}

// NewPushCommand returns a command that adds post to its author's personal timeline. It replies 1 if
// the author is in pull mode, and the caller must then call [Service.AppendToPullLog].
func (s *Service) NewPushCommand(post codec.ItemRef) command.Command {
	return pushToTimeline.Call(s.Prefix.Key(keys.PersonalTimeline, post.AuthorID), s.Prefix.Key(keys.Outbox, post.AuthorID),
		command.FormatInt(post.ID), command.FormatInt(post.Time), outboxSize)
}

// NewRebuildOutboxCommand returns a command that makes an author's outbox match the timeline,
// and replies 1 if that changed it.
func (s *Service) NewRebuildOutboxCommand(authorID int64, enablePullMode bool) command.Command {
	return rebuildOutbox.Call(s.Prefix.Key(keys.PersonalTimeline, authorID), s.Prefix.Key(keys.Outbox, authorID),
		outboxSize, command.FormatBool(enablePullMode)).AllowOOM()
}
