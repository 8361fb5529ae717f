package erase

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/domain/content"
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

func TestSelectAction_DeletesOnlyOwnRecordsUpToCutoff(t *testing.T) {
	const userID, otherUserID = 1, 2
	timeline, comments := fanout.PersonalTimeline, relations.UserComments
	c := cutoff{time: 1000, messageID: 50, commentID: 80, topScores: map[*index.Index]int64{timeline.Secondary: 2000}}
	for name, test := range map[string]struct {
		relation *index.Relation
		score    int64
		stored   record.Record
		expected content.Action
	}{
		"message at the cutoff":              {timeline, 3000, record.Record{Kind: keys.Message, ID: 50, AuthorID: userID}, content.DeleteRecord},
		"backdated message after the cutoff": {timeline, 1, record.Record{Kind: keys.Message, ID: 51, AuthorID: userID}, content.KeepEntry},
		"comment at the cutoff":              {comments, 1, record.Record{Kind: keys.Comment, ID: 80, AuthorID: userID}, content.DeleteRecord},
		"comment after the cutoff":           {comments, 1, record.Record{Kind: keys.Comment, ID: 81, AuthorID: userID}, content.KeepEntry},
		"other author at the top score":      {timeline, 2000, record.Record{Kind: keys.Message, ID: 40, AuthorID: otherUserID}, content.RemoveEntry},
		"other author above the top score":   {timeline, 2001, record.Record{Kind: keys.Message, ID: 40, AuthorID: otherUserID}, content.KeepEntry},
		"missing comment":                    {comments, 3000, record.Record{Kind: keys.Comment, ID: 81}, content.RemoveEntry},
	} {
		assert.Equal(t, test.expected, c.selectAction(userID, test.relation, index.Entry{Score: test.score}, test.stored), name)
	}
}

func TestDecode_RestoresCutoffOrDefaultsToRenewalTime(t *testing.T) {
	const renewedAt = 7000
	in := intent{userID: 1, operation: opErase, cutoff: cutoff{time: 1000, messageID: 50, commentID: 80}}
	assert.Equal(t, journal.StoredIntent{1, 0, 1000, 50, 80}, in.Encode())
	assert.Equal(t, in, erasures.Decode(in.Encode(), renewedAt))

	in.cutoff = cutoff{time: renewedAt, messageID: renewedAt, commentID: renewedAt}
	assert.Equal(t, in, erasures.Decode(journal.StoredIntent{1, 0, 0, 0, 0}, renewedAt))
	assert.Equal(t, intent{userID: 1, operation: opLegacyDelete}, erasures.Decode(journal.StoredIntent{1, 1, 0, 0, 0}, renewedAt))
	assert.Equal(t, intent{userID: 1, operation: opDelete}, erasures.Decode(journal.StoredIntent{1, 2, 0, 0, 0}, renewedAt))
}
