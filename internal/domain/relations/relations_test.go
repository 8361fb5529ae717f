package relations_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/engine"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
	"github.com/weibo/weibo/internal/storage/idgen"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

// newExecutor returns a function that runs one command on db.
func newExecutor(t *testing.T, db *redistest.DB) func(command.Command) command.Reply {
	client := engine.FromClient(db.NewClient()).Client
	return func(c command.Command) command.Reply {
		return redistest.NewResult(client.ExecOne(t.Context(), c)).Must(t)
	}
}

func TestGetEntries_SelectsIndexesFromMessageFields(t *testing.T) {
	const messageID, authorID, originID, topicID, messageTime = 10, 1, 5, 7, 900
	newEntry := func(relation *index.Relation, ownerID, score int64) index.Entry {
		return index.Entry{Relation: relation, OwnerID: ownerID, MemberID: messageID, Score: score}
	}
	timeline, repost := newEntry(fanout.PersonalTimeline, authorID, messageTime), newEntry(relations.Reposts, originID, messageTime)
	for name, test := range map[string]struct {
		message  record.Record
		expected []index.Entry
	}{
		"unpublished":  {record.Record{Content: "text"}, []index.Entry{newEntry(relations.CreatedMessages, authorID, messageTime)}},
		"topic":        {record.Record{Content: "text", IsPublished: true, TopicIDs: []int64{topicID}}, []index.Entry{timeline, newEntry(relations.Topics, topicID, messageTime)}},
		"quote":        {record.Record{Content: "text", IsPublished: true, OriginID: originID}, []index.Entry{repost, timeline}},
		"plain repost": {record.Record{IsPublished: true, OriginID: originID}, []index.Entry{newEntry(relations.PlainReposts, authorID, originID), repost, timeline}},
	} {
		r := test.message
		r.Kind, r.ID, r.AuthorID, r.Time = keys.Message, messageID, authorID, messageTime
		assert.Equal(t, test.expected, relations.GetEntries(r), name)
	}
}

func TestGetEntries_ScoresOnlyBackdatedCommentByTime(t *testing.T) {
	const commentID = idgen.MinID + 1
	for commentTime, expectedScore := range map[int64]int64{commentID: index.ScoreNow, commentID - 1: commentID - 1, 0: 1} {
		comment := record.Record{Kind: keys.Comment, ID: commentID, Time: commentTime, AuthorID: 1, OriginID: 5, PushedToIDs: []int64{6}}
		assert.Equal(t, []index.Entry{
			{Relation: relations.MessageComments, OwnerID: 5, MemberID: commentID, Score: expectedScore},
			{Relation: relations.MessageComments, OwnerID: 6, MemberID: commentID, Score: expectedScore},
			{Relation: relations.UserComments, OwnerID: 1, MemberID: commentID, Score: commentTime},
		}, relations.GetEntries(comment), "time %d", commentTime)
	}
}

func TestGetNewMessageEntries_RejectsSecondPlainRepostOnlyIfPublished(t *testing.T) {
	db := redistest.StartMiniredis(t)
	execCommand, p := newExecutor(t, db), keys.Prefix(db.Prefix)
	addRepost := func(repostID int64, isPublished bool) journal.Status {
		e := relations.GetNewMessageEntries(record.Record{Kind: keys.Message, ID: repostID, AuthorID: 1, OriginID: 5, IsPublished: isPublished})[0]
		return journal.GetStatus(execCommand(e.Relation.Secondary.Add(p, e)))
	}
	assert.Equal(t, journal.StatusOK, addRepost(10, true))
	assert.Equal(t, journal.StatusOK, addRepost(10, true), "retry of the same repost")
	assert.Equal(t, journal.StatusTaken, addRepost(11, true))
	assert.Equal(t, journal.StatusOK, addRepost(12, false))
	assert.Equal(t, []string{"10", "12"}, db.Strings("ZRANGE", p.Key(keys.PlainReposts, 1), 0, -1))
}

func TestPlainReposts_KeepsOriginUntilLastRepostIsRemoved(t *testing.T) {
	const originID = 1_800_000_000_000_001 // Lua's default number format would round it
	db := redistest.StartMiniredis(t)
	execCommand, p, x := newExecutor(t, db), keys.Prefix(db.Prefix), relations.PlainReposts.Secondary
	first, second := index.Entry{OwnerID: 1, MemberID: 10, Score: originID}, index.Entry{OwnerID: 1, MemberID: 11, Score: originID}
	execCommand(x.Add(p, first))
	execCommand(x.Add(p, second))

	execCommand(x.Remove(p, first))
	assert.Equal(t, []string{"1800000000000001"}, db.Strings("SMEMBERS", p.Key(keys.Reposted, 1)))
	execCommand(x.Remove(p, second))
	assert.Empty(t, db.Keys("*"))
}

func TestMessageComments_CountsDistinctExistingComments(t *testing.T) {
	db := redistest.StartMiniredis(t)
	execCommand, p := newExecutor(t, db), keys.Prefix(db.Prefix)
	comment, unknown := index.Entry{OwnerID: 5, MemberID: 20, Score: index.ScoreNow}, index.Entry{OwnerID: 5, MemberID: 21, Score: index.ScoreNow}
	addComment := relations.MessageComments.Secondary.Add(p, comment)
	assert.Equal(t, journal.StatusMissing, journal.GetStatus(execCommand(addComment)))

	db.Do("HSET", p.Key(keys.Message, 5), "author", 1, "time", 900, "origin", 0, "content", "text")
	for _, step := range []struct {
		name          string
		command       command.Command
		expectedList  []string
		expectedCount int
	}{
		{"add", addComment, []string{"20"}, 1},
		{"repeat add", addComment, []string{"20"}, 1},
		{"push", relations.PushedComments.Secondary.Add(p, comment), []string{"20", "20"}, 1},
		{"push unknown ID", relations.PushedIDs.Secondary.Add(p, unknown), []string{"21", "20", "20"}, 1},
		{"mark as existing", relations.NewMarkCommentCommand(p, 5, 21, true), []string{"21", "20", "20"}, 2},
		{"remove", relations.MessageComments.Secondary.Remove(p, comment), []string{"21"}, 1},
	} {
		execCommand(step.command)
		assert.Equal(t, step.expectedList, db.Strings("LRANGE", p.Key(keys.Comments, 5), 0, -1), step.name)
		assert.Equal(t, step.expectedCount, db.Int("HGET", p.Key(keys.Message, 5), "comments"), step.name)
	}
}
