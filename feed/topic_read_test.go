package feed_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

func TestListTopic_RejectsInvalidName(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for _, name := range []string{"", " \u200b", "\xff", strings.Repeat("x", 257)} {
			var invalid *weibo.InvalidError
			require.ErrorAs(t, newResult(fx.ListTopic(ctx, lin, name, "", 9)).Err, &invalid, "%q", name)
			assert.Equal(t, "topic", invalid.Field)
		}
		unknown := newResult(fx.ListTopic(ctx, lin, "unknown", "", 9)).Must(t)
		assert.Empty(t, unknown.Items)
		assert.NoError(t, newResult(fx.ListTopic(ctx, lin, " ＵNKNOWN", unknown.Newer, 9)).Err)
		assert.ErrorIs(t, newResult(fx.ListTopic(ctx, lin, "other", unknown.Newer, 9)).Err, weibo.ErrInvalid)
	})
}

func TestListTopic_PagesRefreshesAndAppliesBlocks(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		l := listFixture{fixture: fx, read: timedLists["ListTopic"].read}
		post := func(author weibo.UserID, topic string) int64 {
			return int64(newResult(fx.Post(ctx, author, "text", feed.WithTopics(topic))).Must(t).ID)
		}
		oldest := post(lin, "Go")
		newer := l.readPage("", 1).Newer
		post(lin, "redis")
		byKai, byMei := post(kai, "ｇｏ"), post(mei, "go")
		requireItems := func(after feed.Cursor, expected ...int64) {
			t.Helper()
			actual, _ := l.readFrom(after, 1)
			require.Equal(t, expected, actual)
		}
		requireItems("", byMei, byKai, oldest)
		requireItems(newer, byMei, byKai)
		newResult(fx.BlockUser(ctx, kai, zoe)).Must(t)
		requireItems("", byMei, oldest)
		newResult(fx.UnblockUser(ctx, kai, zoe)).Must(t)
		requireItems(newer, byMei, byKai)
	})
}
