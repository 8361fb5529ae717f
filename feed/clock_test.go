package feed_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// A fakeClockFixture runs on a miniredis whose clock the test sets. Mei follows Lin.
type fakeClockFixture struct {
	fixture
	now      time.Time // the correct time
	accounts []testAccount
}

// forEachClockSkew runs test once for each skew that it is to apply to the server's clock.
func forEachClockSkew(t *testing.T, test func(t *testing.T, fx *fakeClockFixture, skew time.Duration)) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	for name, skew := range map[string]time.Duration{"a year ahead": year, "a year behind": -year, "a minute ahead": time.Minute} {
		t.Run(name, func(t *testing.T) {
			fx := &fakeClockFixture{fixture: newFixture(t, redistest.StartMiniredis(t)), now: time.Date(2026, time.May, 4, 12, 0, 0, 0, time.UTC)}
			fx.advanceClock(0)
			fx.followUsers(mei, lin)
			test(t, fx, skew)
		})
	}
}

// advanceClock advances the correct time by 2 seconds, and sets the server's clock to that time plus skew.
func (fx *fakeClockFixture) advanceClock(skew time.Duration) {
	fx.now = fx.now.Add(2 * time.Second)
	fx.db.Miniredis.SetTime(fx.now.Add(skew))
}

// createWithNewClient creates an account, a message and a comment with a client that has observed no ID,
// and checks that all three IDs are unused.
func (fx *fakeClockFixture) createWithNewClient() testAccount {
	created := fx.withClient(fx.db.NewClient()).createAccount(fmt.Sprint("user", len(fx.accounts)))
	for _, earlier := range fx.accounts {
		require.True(fx.t, created.user != earlier.user && created.message != earlier.message && created.comment != earlier.comment, "an ID of %+v is reused in %+v", earlier, created)
	}
	require.Less(fx.t, max(int64(created.user), int64(created.message), int64(created.comment)), int64(1<<53))
	fx.accounts = append(fx.accounts, created)
	return created
}

func (fx *fakeClockFixture) checkTimestamps(created testAccount) {
	assert.Equal(fx.t, fx.now, newResult(weibo.NewMessage(fx.client).GetByID(ctx, created.message)).Must(fx.t).Time)
	assert.Equal(fx.t, fx.now, newResult(weibo.NewComment(fx.client).GetByID(ctx, created.comment)).Must(fx.t).Time)
}

func TestIDs_IncreaseAndTimestampsRecoverAfterClockSkew(t *testing.T) {
	forEachClockSkew(t, func(t *testing.T, fx *fakeClockFixture, skew time.Duration) {
		previous := fx.createWithNewClient()
		for _, currentSkew := range []time.Duration{skew, 0, 0, skew, 0} {
			fx.advanceClock(currentSkew)
			created := fx.createWithNewClient()
			require.True(t, created.user > previous.user && created.message > previous.message && created.comment > previous.comment, "IDs must increase from %+v to %+v", previous, created)
			previous = created
			if currentSkew == 0 {
				fx.checkTimestamps(created)
			}
		}
		assert.Zero(t, fx.requireRebuildConverges(mei))
	})
}

// The server is restored to each snapshot of its ID generators in turn, with no record that could reveal a
// reused ID.
func TestIDs_NotReusedAfterClockSkewAndLostWrites(t *testing.T) {
	forEachClockSkew(t, func(_ *testing.T, fx *fakeClockFixture, skew time.Duration) {
		var snapshots []map[string][]string
		for _, currentSkew := range []time.Duration{0, skew, 0, 0} {
			snapshots = append(snapshots, fx.db.Dump())
			fx.advanceClock(currentSkew)
			fx.createWithNewClient()
		}
		for _, snapshot := range snapshots {
			fx.db.Miniredis.FlushAll()
			for key, fields := range snapshot {
				if strings.HasPrefix(key, "clock::") {
					fx.db.Do("HSET", fx.db.Key("%s", key), redis.Args{}.AddFlat(strings.Split(strings.Join(fields, "="), "="))...)
				}
			}
			fx.advanceClock(0)
			fx.checkTimestamps(fx.createWithNewClient())
		}
	})
}

func TestRecovery_ProceedsAfterClockSkew(t *testing.T) {
	forEachClockSkew(t, func(t *testing.T, fx *fakeClockFixture, skew time.Duration) {
		fx.readHomeIDs(mei, 10)
		for i, currentSkew := range []time.Duration{skew, 0} {
			fx.advanceClock(currentSkew)
			fx.postInterruptedBeforeFanOut("interrupted")
			require.Len(t, fx.readHomeIDs(mei, 10), i)
			fx.fixture = fx.withNewClient() // stops the recovery that the read started
			fx.now = fx.now.Add(8 * time.Second)
			fx.advanceClock(0)
			require.NoError(t, redistest.WaitUntil("later posts to recover the interrupted one", func() bool {
				fx.postMessages(zoe, 1)
				return len(fx.db.Keys("journal::*")) == 0
			}))
			require.Len(t, fx.readHomeIDs(mei, 10), i+1)
		}
	})
}

func TestHome_RefreshRecoversFromClockSkew(t *testing.T) {
	forEachClockSkew(t, func(t *testing.T, fx *fakeClockFixture, skew time.Duration) {
		first := fx.postMessages(lin, 1)[0]
		refresh := func(newer *feed.Cursor) []weibo.MessageID {
			page := newResult(fx.Home(ctx, mei, *newer, 10)).Must(t)
			*newer = page.Newer
			return getEntryIDs(page.Items)
		}
		var earlyCursor, skewedCursor feed.Cursor
		refresh(&earlyCursor)
		fx.advanceClock(skew)
		fx.postMessages(lin, 1)
		refresh(&skewedCursor)
		early := newResult(fx.AddComment(ctx, kai, first, "early")).Must(t).ID
		comments := newResult(fx.Comments(ctx, first, "", 10)).Must(t).Newer

		fx.advanceClock(0)
		next := fx.postMessages(lin, 1)[0]
		assert.Contains(t, refresh(&earlyCursor), next)
		// A cursor with a future timestamp needs one more refresh to return to the present, and misses nothing.
		assert.Contains(t, append(refresh(&skewedCursor), refresh(&skewedCursor)...), next)
		for range 3 {
			fx.now = fx.now.Add(20 * time.Second)
			fx.advanceClock(0)
			posts := fx.postMessages(lin, 1)
			assert.Equal(t, posts, refresh(&earlyCursor))
			assert.Equal(t, posts, refresh(&skewedCursor))
		}

		late := newResult(fx.AddComment(ctx, kai, first, "late")).Must(t)
		assert.Equal(t, []feed.Comment{{CommentInfo: late, Message: first}}, newResult(fx.Comments(ctx, first, comments, 10)).Must(t).Items)
		assert.Equal(t, []weibo.CommentID{late.ID, early}, fx.readCommentIDs(first, 10))
	})
}
