package relations

import (
	"embed"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

//go:embed lua
var luaFiles embed.FS

var scripts = command.NewScriptSet(luaFiles, index.Scripts, record.Scripts)

var (
	// ByAuthor lists the relations that together include every record of an author.
	ByAuthor = []*index.Relation{fanout.PersonalTimeline, CreatedMessages, UserComments}

	// All lists every relation whose primary data is a record.
	All = append([]*index.Relation{Reposts, PlainReposts, Topics, MessageComments}, ByAuthor...)
)

// GetEntries returns all index entries of r.
func GetEntries(r record.Record) []index.Entry {
	if r.Kind == keys.Message {
		return append(getMessageEntries(r, PlainReposts), NewTopicEntries(r.ID, r.TopicIDs, r.Time)...)
	}
	score := index.ScoreNow
	if idgen.IsBackdated(r.ID, r.Time) {
		score = max(r.Time, 1) // a score of 0 is ScoreLegacy
	}
	var entries []index.Entry
	for _, messageID := range r.GetParentIDs() {
		entries = append(entries, index.Entry{Relation: MessageComments, OwnerID: messageID, MemberID: r.ID, Score: score})
	}
	return append(entries, index.Entry{Relation: UserComments, OwnerID: r.AuthorID, MemberID: r.ID, Score: r.Time})
}

// GetNewMessageEntries returns the entries, other than topics, that the creation of r adds. Package feed
// allows a user one plain repost of a message, so the first entry may be rejected with StatusTaken.
func GetNewMessageEntries(r record.Record) []index.Entry {
	if r.IsPublished {
		return getMessageEntries(r, uniquePlainReposts)
	}
	return getMessageEntries(r, PlainReposts)
}

func getMessageEntries(r record.Record, plainReposts *index.Relation) (entries []index.Entry) {
	if r.IsPlainRepost() {
		entries = append(entries, index.Entry{Relation: plainReposts, OwnerID: r.AuthorID, MemberID: r.ID, Score: r.OriginID})
	}
	if r.OriginID != 0 {
		entries = append(entries, index.Entry{Relation: Reposts, OwnerID: r.OriginID, MemberID: r.ID, Score: r.Time})
	}
	byAuthor := CreatedMessages
	if r.IsPublished {
		byAuthor = fanout.PersonalTimeline
	}
	return append(entries, index.Entry{Relation: byAuthor, OwnerID: r.AuthorID, MemberID: r.ID, Score: r.Time})
}

// NewTopicEntries returns the entries of a message in each of topicIDs.
func NewTopicEntries(messageID int64, topicIDs []int64, score int64) (entries []index.Entry) {
	for _, topicID := range topicIDs {
		entries = append(entries, index.Entry{Relation: Topics, OwnerID: topicID, MemberID: messageID, Score: score})
	}
	return entries
}

// NewOriginChecks returns the check that the origin of r exists, if deleting that would delete r.
func NewOriginChecks(p keys.Prefix, r record.Record) []command.Command {
	if r.OriginID != 0 && (r.Kind == keys.Comment || r.IsPlainRepost()) {
		return []command.Command{journal.RequireKey(p.Key(keys.Message, r.OriginID))}
	}
	return nil
}
