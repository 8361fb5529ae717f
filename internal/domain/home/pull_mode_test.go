package home_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/redistest"
)

func TestReader_ReadsPullModePostsFromLog(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		token := f.getVersionToken()
		for _, postCount := range []int{0, 1, 9} {
			f.postFollowed(pullAuthor, postCount)
			f.postMessages(otherPullAuthor, 1)
			f.postFollowed(pushAuthor, 1)
			assert.False(t, f.checkHome(), "an outbox was read after %d posts", postCount)
		}
		assert.Equal(t, token, f.getVersionToken(), "a few posts must cause no write")
	})
}

func TestReader_SavesPositionAfterManyLoggedPosts(t *testing.T) {
	forEachRealFixture(t, func(t *testing.T, f *fixture) {
		token := f.getVersionToken()
		f.postFollowed(pullAuthor, 65)
		assert.False(t, f.checkHome())
		require.NotEqual(t, token, f.getVersionToken())
		token = f.getVersionToken()
		assert.False(t, f.checkHome())
		assert.Equal(t, token, f.getVersionToken())
	})
}

func TestReader_ReadsNoLogWithoutPullModeAuthors(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		f.reader = f.db.NewInterceptor()
		assert.NotContains(t, f.recordCommands(func() {
			for range 2 {
				require.Len(t, redistest.NewResult(feed.New(f.reader.Client).Home(t.Context(), pushAuthor, "", 5)).Must(t).Items, 1)
			}
		}), "pull_log")
	})
}

func TestReader_FallsBackToOutboxes(t *testing.T) {
	t.Parallel()
	for name, breakLog := range map[string]func(*fixture){
		"deleted": func(f *fixture) { f.db.Do("DEL", f.prefix.PullLog()) },
		"trimmed": func(f *fixture) { f.db.Do("ZREMRANGEBYRANK", f.prefix.PullLog(), 0, -2) },
		"corrupt": func(f *fixture) {
			score := f.db.Strings("ZPOPMAX", f.prefix.PullLog())[1]
			f.db.Do("ZADD", f.prefix.PullLog(), score, "corrupt")
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachFixture(t, func(t *testing.T, f *fixture) {
				f.postFollowed(pullAuthor, 10)
				breakLog(f)
				f.postFollowed(pullAuthor, 1)
				assert.True(t, f.checkHome(), "the first read must use the outboxes")
				f.postFollowed(pullAuthor, 1)
				assert.False(t, f.checkHome(), "the next read must use the log")
			})
		})
	}
}

func TestReader_UsesCachedEntriesThatRedisHasTrimmed(t *testing.T) {
	forEachRealFixture(t, func(t *testing.T, f *fixture) {
		f.postFollowed(pullAuthor, 2)
		for range 2 {
			f.postMessages(otherPullAuthor, fanout.MaxStoredLogLength/2+1)
			redistest.NewResult(feed.New(f.reader.Client).Home(t.Context(), pushAuthor, "", 1)).Must(t)
		}
		require.Equal(t, fanout.MaxStoredLogLength, f.db.Int("ZCARD", f.prefix.PullLog()))
		assert.False(t, f.checkHome())
		f.reader = f.db.NewInterceptor()
		assert.True(t, f.checkHome(), "a new client has only the stored entries")
	})
}

// Only the log loses its newest entries, as when its shard fails over.
func TestReader_DetectsLostLogEntries(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		for _, laterPostCount := range []int{0, 3} {
			idleClient := f.db.NewClient()
			f.postFollowed(pullAuthor, 1)
			f.checkHome()
			require.Equal(t, f.expectedIDs, f.readHomeIDs(idleClient, 99))
			snapshot := f.db.TakeSnapshot("pull_log", f.db.Nodes...)
			f.postFollowed(pullAuthor, 2)
			redistest.NewResult(feed.New(f.reader.Client).Home(t.Context(), pushAuthor, "", 1)).Must(t)
			snapshot.Restore()
			f.postMessages(otherPullAuthor, laterPostCount)

			redistest.NewResult(feed.New(f.reader.Client).Home(t.Context(), pushAuthor, "", 1)).Must(t)
			require.Equal(t, f.expectedIDs, f.readHomeIDs(idleClient, 99), "a client that never read the lost entries")
			f.postFollowed(pullAuthor, 1)
			for range 2 {
				f.checkHome()
			}
		}
	})
}

// No client has read the lost entry, so it is like a lost append to an inbox.
func TestReader_IncludesPostOfUndetectedLostEntryAfterRebuild(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		snapshot := f.db.TakeSnapshot("pull_log", f.db.Nodes...)
		lostIDs := f.postMessages(pullAuthor, 1)
		snapshot.Restore()
		f.postFollowed(pullAuthor, 1)
		f.checkHome()
		redistest.NewResult(f.writer.Rebuild(t.Context(), nil)).Must(t)
		f.expectIDs(lostIDs...)
		f.checkHome()
	})
}

func TestReader_IncludesPersonalPushOfPullModeAuthor(t *testing.T) {
	forEachFixture(t, func(t *testing.T, f *fixture) {
		messages := weibo.NewMessage(f.client)
		id := redistest.NewResult(messages.Create(t.Context(), pullAuthor, "text", weibo.NoOrigin)).Must(t)
		message := redistest.NewResult(messages.GetByID(t.Context(), id)).Must(t)
		require.NoError(t, weibo.NewTimeline(f.client).PersonalPush(t.Context(), pullAuthor, message.ID, message.Time))
		f.expectIDs(message.ID)
		assert.False(t, f.checkHome())
	})
}

func TestReader_IncludesRecoveredPostAfterCrashAtEveryCommand(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		redistest.RunAtCommands(t, 1, 1, func(t *testing.T, commandCount int) bool {
			f := newFixture(t, db.WithNewPrefix(t))
			crashing := f.db.NewInterceptor()
			reached := crashing.RunAfterCommand(commandCount, redistest.InjectCrash)
			_, _ = feed.New(crashing.Client).Post(t.Context(), pullAuthor, "text") // it may or may not take effect
			f.readHomeIDs(f.reader.Client, 99)
			redistest.NewResult(f.writer.Repair(t.Context())).Must(t)
			if newest := redistest.NewResult(f.writer.Personal(t.Context(), 0, pullAuthor, "", 1)).Must(t).Items[0]; newest.ID != f.expectedIDs[0] {
				f.expectIDs(newest.ID)
			}
			assert.False(t, f.checkHome())
			return reached()
		})
	})
}

// Each of these reads saves a log position, which must not follow a post that the snapshot lacks.
func TestReader_IncludesPostAfterEveryCommandOfRead(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*fixture) weibo.UserID{
		"build": func(f *fixture) weibo.UserID {
			f.db.Do("DEL", f.getInboxKey())
			return pullAuthor
		},
		"fallback": func(f *fixture) weibo.UserID {
			f.db.Do("DEL", f.prefix.PullLog())
			f.postFollowed(pullAuthor, 1)
			return pullAuthor
		},
		"follow": func(f *fixture) weibo.UserID {
			redistest.NewResult(f.writer.Follow(f.t.Context(), viewer, otherPullAuthor)).Must(f.t)
			return otherPullAuthor
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
				db.SkipMiniredisInQuickRun()
				redistest.RunAtCommands(t, 1, 1, func(t *testing.T, commandCount int) bool {
					f := newFixture(t, db.WithNewPrefix(t))
					author := prepare(f)
					posted := make(chan weibo.MessageID, 1)
					reached := f.reader.RunAfterCommand(commandCount, func() error {
						message, err := f.writer.Post(t.Context(), author, "text")
						posted <- message.ID
						return err
					})
					f.readHomeIDs(f.reader.Client, 99)
					f.reader.SetHook(nil)
					if reached() {
						f.expectIDs(<-posted)
					}
					assert.False(t, f.checkHome())
					return reached()
				})
			})
		})
	}
}

func TestReader_MatchesTimelinesUnderRandomOperations(t *testing.T) {
	forEachRealFixture(t, func(t *testing.T, f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		authors := []weibo.UserID{pushAuthor, pullAuthor, otherPullAuthor}
		isFollowed := map[weibo.UserID]bool{pushAuthor: true, pullAuthor: true}
		idsByAuthor := map[weibo.UserID][]weibo.MessageID{pullAuthor: {f.expectedIDs[0]}, pushAuthor: {f.expectedIDs[1]}}
		clients := []*weibo.Client{f.reader.Client, f.client}
		for step := range 200 {
			author := authors[random.IntN(len(authors))]
			switch choice := random.IntN(20); {
			case choice < 7:
				idsByAuthor[author] = append(idsByAuthor[author], f.postMessages(author, 1+random.IntN(2)*random.IntN(10))...)
			case choice < 10:
				changeFollow := f.writer.Follow
				if isFollowed[author] {
					changeFollow = f.writer.Unfollow
				}
				redistest.NewResult(changeFollow(t.Context(), viewer, author)).Must(t)
				isFollowed[author] = !isFollowed[author]
			case choice == 10:
				f.db.Do("DEL", []string{f.prefix.PullLog(), f.prefix.Key(keys.Inbox, int64(viewer))}[random.IntN(2)])
			case choice == 11:
				f.db.Do("ZREMRANGEBYRANK", f.prefix.PullLog(), 0, -1-random.IntN(5))
			default:
				f.expectedIDs = nil
				for _, author := range slices.DeleteFunc(slices.Clone(authors), func(id weibo.UserID) bool { return !isFollowed[id] }) {
					f.expectIDs(idsByAuthor[author]...)
				}
				require.Equal(t, f.expectedIDs, f.readHomeIDs(clients[random.IntN(2)], 3+random.IntN(40)), "step %d", step)
			}
		}
	})
}
