package relations

import (
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/index"
)

var (
	addRepost         = scripts.MustLoad("add_repost")
	removeRepost      = scripts.MustLoad("remove_repost")
	addPlainRepost    = scripts.MustLoad("add_plain_repost")
	removePlainRepost = scripts.MustLoad("remove_plain_repost")
	hasTopic          = scripts.MustLoad("has_topic")
)

// CreatedMessages relates an author to the messages that package weibo stored, so that an erasure
// finds those that are on no timeline.
var CreatedMessages = &index.Relation{Record: keys.Message, Secondary: index.NewSortedSet(keys.Created)}

// Topics relates a topic to its messages, scored by time. An edit changes a message's topics, so
// the primary data is a field of its hash.
var Topics = &index.Relation{
	Record:    keys.Message,
	Secondary: index.NewSortedSet(keys.Topic),
	RecordHasEntry: func(p keys.Prefix, e index.Entry) command.Command {
		return hasTopic.Call(p.Key(keys.Message, e.MemberID), command.FormatInt(e.OwnerID))
	},
}

// Reposts relates a message to its plain reposts and quotes, scored by time.
var Reposts = &index.Relation{Record: keys.Message, Secondary: &index.Index{
	Order: keys.Reposts,
	Add: func(p keys.Prefix, e index.Entry) command.Command {
		return addRepost.Call(p.Key(keys.Reposts, e.OwnerID), p.Key(keys.Message, e.OwnerID), p.Key(keys.MessageCache, e.OwnerID),
			command.FormatInt(e.MemberID), command.FormatInt(e.Score))
	},
	Remove: func(p keys.Prefix, e index.Entry) command.Command {
		return removeRepost.Call(p.Key(keys.Reposts, e.OwnerID), p.Key(keys.Message, e.OwnerID), p.Key(keys.MessageCache, e.OwnerID),
			command.FormatInt(e.MemberID))
	},
}}

// PlainReposts relates a user to their plain reposts, each scored by its origin's ID.
// uniquePlainReposts has the same keys, but rejects a second repost of one origin.
var PlainReposts, uniquePlainReposts = newPlainReposts(false), newPlainReposts(true)

func newPlainReposts(mustBeUnique bool) *index.Relation {
	return &index.Relation{Record: keys.Message, Secondary: &index.Index{
		Order: keys.PlainReposts,
		Add: func(p keys.Prefix, e index.Entry) command.Command {
			return addPlainRepost.Call(p.Key(keys.PlainReposts, e.OwnerID), p.Key(keys.Reposted, e.OwnerID),
				command.FormatInt(e.MemberID), command.FormatInt(e.Score), command.FormatBool(mustBeUnique))
		},
		Remove: func(p keys.Prefix, e index.Entry) command.Command {
			return removePlainRepost.Call(p.Key(keys.PlainReposts, e.OwnerID), p.Key(keys.Reposted, e.OwnerID), command.FormatInt(e.MemberID))
		},
	}}
}
