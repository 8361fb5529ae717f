package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// The tests in this file check that Rebuild and Repair delete primary data only on
// evidence of a delete, and never because a record is missing.

const (
	recoveryPassword = "password"
	recoveryPageSize = 1000 // exceeds the length of every list in this file
)

// A recoveryFixture is a client of all three packages, with the IDs of the records that it created.
type recoveryFixture struct {
	*feed.Feed
	t        *testing.T
	db       *redistest.DB
	client   *weibo.Client
	accounts *account.Accounts
	timeline *weibo.Timeline

	users      []weibo.UserInfo
	messageIDs []weibo.MessageID
	commentIDs []weibo.CommentID
}

func newRecoveryFixture(t *testing.T, db *redistest.DB) *recoveryFixture {
	f := &recoveryFixture{t: t, db: db.WithNewPrefix(t)}
	f.openClient()
	return f
}

// openClient replaces the fixture's client with one that has no open connections or cached state.
func (f *recoveryFixture) openClient() {
	f.client = f.db.NewClient()
	f.Feed, f.accounts, f.timeline = feed.New(f.client), account.New(f.client), weibo.NewTimeline(f.client)
}

func (f *recoveryFixture) createAccount(name, email string) weibo.UserInfo {
	id := redistest.NewResult(weibo.NewUser(f.client).Create(f.t.Context(), name, email, recoveryPassword)).Must(f.t)
	user := weibo.UserInfo{ID: id, Name: name, Email: email}
	f.users = append(f.users, user)
	return user
}

func (f *recoveryFixture) trackMessage(message weibo.MessageInfo, err error) weibo.MessageID {
	f.t.Helper()
	require.NoError(f.t, err)
	f.messageIDs = append(f.messageIDs, message.ID)
	return message.ID
}

func (f *recoveryFixture) addComment(author weibo.UserID, messageID weibo.MessageID) weibo.CommentID {
	id := redistest.NewResult(f.AddComment(f.t.Context(), author, messageID, "comment")).Must(f.t).ID
	f.commentIDs = append(f.commentIDs, id)
	return id
}

// publishMessage creates a message and pushes it to timelines using only package weibo.
func (f *recoveryFixture) publishMessage(author weibo.UserID, content string, origin weibo.MessageID, fans ...weibo.UserID) weibo.MessageID {
	ctx, messages := f.t.Context(), weibo.NewMessage(f.client)
	id := redistest.NewResult(messages.Create(ctx, author, content, origin)).Must(f.t)
	message := redistest.NewResult(messages.GetByID(ctx, id)).Must(f.t)
	require.NoError(f.t, f.timeline.PersonalPush(ctx, author, id, message.Time))
	require.NoError(f.t, f.timeline.CustomPush(ctx, author, id, message.Time))
	require.NoError(f.t, f.timeline.Broadcast(ctx, id, message.Time, fans...))
	return f.trackMessage(message, nil)
}

// requireChanged takes the results of a Follow or a Like, which must have been new.
func (f *recoveryFixture) requireChanged(changed bool, err error) {
	f.t.Helper()
	require.NoError(f.t, err)
	require.True(f.t, changed)
}

func (f *recoveryFixture) runRebuild() (fixedCount int) {
	f.t.Helper()
	return redistest.NewResult(f.Rebuild(f.t.Context(), nil)).Must(f.t)
}

func (f *recoveryFixture) runRepair() {
	f.t.Helper()
	f.db.ExpireJournalEntries()
	redistest.NewResult(f.Repair(f.t.Context())).Must(f.t)
}

// writeActivity creates accountCount accounts. Then every account, old or new, writes
// each kind of primary data, through package feed and through package weibo.
func (f *recoveryFixture) writeActivity(accountCount int) {
	t, ctx := f.t, f.t.Context()
	for range accountCount {
		name := fmt.Sprint("user", len(f.users))
		f.createAccount(name, name+"@example.com")
	}
	for index, user := range f.users {
		author, fan := user.ID, f.users[(index+accountCount-1)%len(f.users)].ID
		require.NoError(t, weibo.NewRelationShip(f.client).Follow(ctx, fan, author))
		posted := f.trackMessage(f.Post(ctx, author, "posted"))
		published := f.publishMessage(author, "published", weibo.NoOrigin, fan)
		f.trackMessage(f.Repost(ctx, fan, "", posted))
		f.trackMessage(f.Repost(ctx, fan, "quote", published))
		f.publishMessage(fan, "", published)
		f.requireChanged(f.Like(ctx, fan, posted))
		require.NoError(t, weibo.NewLikeMessage(f.client, published).Like(ctx, fan))
		f.addComment(fan, posted)
		f.addComment(author, published)

		pushed := redistest.NewResult(weibo.NewComment(f.client).Create(ctx, fan, "pushed")).Must(t)
		f.commentIDs = append(f.commentIDs, pushed)
		for _, messageID := range []weibo.MessageID{posted, published, published} {
			require.NoError(t, weibo.NewCommentList(f.client, messageID).Push(ctx, pushed))
		}
	}
}

// A recoveryState maps a read call and its argument to its JSON result, or to its error.
type recoveryState map[string]string

const recoveryErrorPrefix = "error: "

func encodeRecoveryResult[T any](value T, err error) string {
	encoded, encodeErr := json.Marshal(value)
	if err := errors.Join(err, encodeErr); err != nil {
		return recoveryErrorPrefix + err.Error()
	}
	return string(encoded)
}

func encodeRecoverySet(ids []weibo.UserID, err error) string {
	return encodeRecoveryResult(slices.Sorted(slices.Values(ids)), err)
}

func encodeRecoveryPage[T any](page feed.Page[T], err error) string {
	return encodeRecoveryResult(page.Items, err)
}

// readState reads every tracked record and its lists. It ignores the order of follows
// and likes, which is derived data.
func (f *recoveryFixture) readState() recoveryState {
	ctx, state, relations := f.t.Context(), recoveryState{}, weibo.NewRelationShip(f.client)
	for _, user := range f.users {
		liked, likedErr := f.Liked(ctx, user.ID, user.ID, "", recoveryPageSize)
		slices.SortFunc(liked.Items, func(a, b feed.Entry) int { return a.Time.Compare(b.Time) })
		state.addResults(int64(user.ID), recoveryState{
			"ByID":            encodeRecoveryResult(f.accounts.ByID(ctx, user.ID)),
			"ByName":          encodeRecoveryResult(f.accounts.ByName(ctx, user.Name)),
			"TryLogin":        encodeRecoveryResult(weibo.NewUser(f.client).TryLogin(ctx, user.Email, recoveryPassword)),
			"Profiles":        encodeRecoveryResult(f.Profiles(ctx, 0, []weibo.UserID{user.ID})),
			"GetAllFollowing": encodeRecoverySet(relations.GetAllFollowing(ctx, user.ID)),
			"GetAllFans":      encodeRecoverySet(relations.GetAllFans(ctx, user.ID)),
			"CustomPaging":    encodeRecoveryResult(f.timeline.CustomPaging(ctx, user.ID, 1, recoveryPageSize)),
			"PersonalPaging":  encodeRecoveryResult(f.timeline.PersonalPaging(ctx, user.ID, 1, recoveryPageSize)),
			"Home":            encodeRecoveryPage(f.Home(ctx, user.ID, "", recoveryPageSize)),
			"Personal":        encodeRecoveryPage(f.Personal(ctx, user.ID, user.ID, "", recoveryPageSize)),
			"CommentsBy":      encodeRecoveryPage(f.CommentsBy(ctx, user.ID, "", recoveryPageSize)),
			"Liked":           encodeRecoveryPage(liked, likedErr),
		})
	}
	for _, id := range f.messageIDs {
		state.addResults(int64(id), recoveryState{
			"Message.GetByID":    encodeRecoveryResult(weibo.NewMessage(f.client).GetByID(ctx, id)),
			"GetAllLikingUser":   encodeRecoverySet(weibo.NewLikeMessage(f.client, id).GetAllLikingUser(ctx)),
			"CommentList.Paging": encodeRecoveryResult(weibo.NewCommentList(f.client, id).Paging(ctx, 1, recoveryPageSize)),
			"Comments":           encodeRecoveryPage(f.Comments(ctx, id, "", recoveryPageSize)),
			"Reposts":            encodeRecoveryPage(f.Reposts(ctx, 0, id, "", recoveryPageSize)),
		})
	}
	for _, id := range f.commentIDs {
		state.addResults(int64(id), recoveryState{"Comment.GetByID": encodeRecoveryResult(weibo.NewComment(f.client).GetByID(ctx, id))})
	}
	return state
}

func (s recoveryState) addResults(id int64, results recoveryState) {
	for call, result := range results {
		s[fmt.Sprintf("%s(%d)", call, id)] = result
	}
}

// listDifferences returns the calls whose results differ between s and other.
func (s recoveryState) listDifferences(other recoveryState) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(call string) bool { return s[call] == other[call] })
}

// readIntactState is readState for data on which every read must succeed.
func (f *recoveryFixture) readIntactState() recoveryState {
	state := f.readState()
	for call, result := range state {
		require.False(f.t, strings.HasPrefix(result, recoveryErrorPrefix), "%s: %s", call, result)
	}
	return state
}

func (f *recoveryFixture) requireState(expected recoveryState) {
	f.t.Helper()
	actual := f.readState()
	if calls := expected.listDifferences(actual); len(calls) > 0 {
		require.Equal(f.t, expected[calls[0]], actual[calls[0]], "%d of %d results differ: %v", len(calls), len(expected), calls)
	}
}

func TestRebuild_ShardRestoredAfterRebuildLosesNothing(t *testing.T) {
	t.Parallel()
	for shard := range 3 {
		for _, isEmpty := range []bool{true, false} {
			t.Run(fmt.Sprintf("shard=%d,empty=%t", shard, isEmpty), func(t *testing.T) {
				if shard != 1 || isEmpty {
					skipUnlessExhaustive(t)
				}
				t.Parallel()
				f := newRecoveryFixture(t, redistest.StartDedicated(t, redistest.Config{Shards: 3}))
				node := f.db.Nodes[shard]
				f.writeActivity(5)
				var staleRDB []byte
				if !isEmpty {
					staleRDB = redistest.NewResult(node.SaveRDB()).Must(t)
				}
				f.writeActivity(4)
				f.users[0].Name = "renamed"
				require.NoError(t, f.accounts.SetName(t.Context(), f.users[0].ID, f.users[0].Name))
				expected := f.readIntactState()
				completeRDB := redistest.NewResult(node.SaveRDB()).Must(t)

				require.NoError(t, f.db.RestartFromRDB(node, staleRDB))
				f.openClient()
				f.runRebuild()
				require.NotEmpty(t, expected.listDifferences(f.readState()), "the restart must lose data")

				require.NoError(t, f.db.RestartFromRDB(node, completeRDB))
				f.openClient()
				f.runRebuild()
				f.requireState(expected)
				assert.Zero(t, f.runRebuild(), "changes made by a repeated Rebuild")
			})
		}
	}
}

// This is the same fault for one kind of record at a time, which needs no real server.
func TestRebuild_RecordsRestoredAfterRebuildLoseNothing(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"message::*", "comment::*", "user::{*", "{accounts}::*"} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
				db.SkipMiniredisInQuickRun()
				f := newRecoveryFixture(t, db)
				empty := f.db.TakeSnapshot(pattern, db.Nodes...)
				f.writeActivity(2)
				expected := f.readIntactState()
				complete := f.db.TakeSnapshot(pattern, db.Nodes...)

				empty.Restore()
				require.NotEmpty(t, expected.listDifferences(f.readState()), "deleting the keys must lose data")
				f.runRebuild()
				complete.Restore()
				f.runRebuild()
				f.requireState(expected)
			})
		})
	}
}

// recoveryExternalIDs are IDs that callers chose. The second is a real Weibo message
// ID, and like the next two it lies in the range of generated IDs.
var recoveryExternalIDs = []int64{7, 4962839174328320, 1 << 50, 1<<53 - 1, math.MaxInt64}

func TestRebuild_KeepsCallerChosenIDs(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		for _, id := range recoveryExternalIDs {
			t.Run(fmt.Sprint(id), func(t *testing.T) {
				f, ctx := newRecoveryFixture(t, db), t.Context()
				author, fan := f.createAccount("Lin", "lin@example.com").ID, f.createAccount("Mei", "mei@example.com").ID
				storedMessage := f.trackMessage(f.Post(ctx, author, "stored"))
				storedComment := redistest.NewResult(weibo.NewComment(f.client).Create(ctx, fan, "stored")).Must(t)
				externalMessage, externalComment := weibo.MessageID(id), weibo.CommentID(id)
				pushTime := time.Date(2023, time.November, 1, 0, 0, 0, 0, time.UTC)
				likes := weibo.NewLikeMessage(f.client, externalMessage)
				storedList, externalList := weibo.NewCommentList(f.client, storedMessage), weibo.NewCommentList(f.client, externalMessage)
				require.NoError(t, errors.Join(
					f.timeline.PersonalPush(ctx, author, externalMessage, pushTime),
					f.timeline.CustomPush(ctx, author, externalMessage, pushTime),
					f.timeline.Broadcast(ctx, externalMessage, pushTime, fan),
					storedList.Push(ctx, externalComment),
					externalList.Push(ctx, externalComment),
					externalList.Push(ctx, storedComment),
					likes.Like(ctx, fan),
				))

				f.readIntactState() // reads skip the IDs, and must not remove them either
				f.runRepair()
				f.runRebuild()

				assert.Equal(t, []weibo.MessageID{storedMessage, externalMessage}, redistest.NewResult(f.timeline.PersonalPaging(ctx, author, 1, 10)).Must(t))
				assert.Equal(t, []weibo.MessageID{externalMessage}, redistest.NewResult(f.timeline.CustomPaging(ctx, author, 1, 10)).Must(t))
				assert.Equal(t, []weibo.MessageID{externalMessage}, redistest.NewResult(f.timeline.CustomPaging(ctx, fan, 1, 10)).Must(t))
				assert.Equal(t, []weibo.CommentID{externalComment}, redistest.NewResult(storedList.Paging(ctx, 1, 10)).Must(t))
				assert.Equal(t, []weibo.CommentID{storedComment, externalComment}, redistest.NewResult(externalList.Paging(ctx, 1, 10)).Must(t))
				assert.Equal(t, []weibo.UserID{fan}, redistest.NewResult(likes.GetAllLikingUser(ctx)).Must(t))
				assert.NoError(t, redistest.NewResult(weibo.NewComment(f.client).GetByID(ctx, storedComment)).Err)
				assert.Zero(t, f.runRebuild(), "changes made by a repeated Rebuild")
			})
		}
	})
}

// An interrupted write leaves a journal entry, which is no evidence of a delete.
func TestRepair_KeepsCallerChosenIDsAtEveryCommand(t *testing.T) {
	t.Parallel()
	const externalID, user = 4962839174328320, weibo.UserID(1)
	cases := map[string]struct {
		write     func(context.Context, *weibo.Client) error
		readCount func(context.Context, *weibo.Client) (int, error)
	}{
		"CommentList.Push": {
			func(ctx context.Context, c *weibo.Client) error {
				return weibo.NewCommentList(c, externalID).Push(ctx, externalID)
			},
			func(ctx context.Context, c *weibo.Client) (int, error) {
				return weibo.NewCommentList(c, externalID).Count(ctx)
			},
		},
		"LikeMessage.Like": {
			func(ctx context.Context, c *weibo.Client) error {
				return weibo.NewLikeMessage(c, externalID).Like(ctx, user)
			},
			func(ctx context.Context, c *weibo.Client) (int, error) {
				return weibo.NewLikeMessage(c, externalID).Count(ctx)
			},
		},
		"Timeline.PersonalPush": {
			func(ctx context.Context, c *weibo.Client) error {
				return weibo.NewTimeline(c).PersonalPush(ctx, user, externalID, time.Unix(1_700_000_000, 0))
			},
			func(ctx context.Context, c *weibo.Client) (int, error) {
				ids, err := weibo.NewTimeline(c).PersonalPaging(ctx, user, 1, 10)
				return len(ids), err
			},
		},
	}
	for name, testCase := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
				redistest.RunAtCommands(t, 1, 1, func(t *testing.T, commandCount int) bool {
					f, ctx := newRecoveryFixture(t, db), t.Context()
					interceptor := f.db.NewInterceptor()
					hasCrashed := interceptor.RunAfterCommand(commandCount, redistest.InjectCrash)
					_ = testCase.write(ctx, interceptor.Client) // the retry below makes either outcome a completed write
					require.NoError(t, testCase.write(ctx, f.client))
					countBefore := redistest.NewResult(testCase.readCount(ctx, f.client)).Must(t)
					require.Positive(t, countBefore)

					f.runRepair()
					require.GreaterOrEqual(t, redistest.NewResult(testCase.readCount(ctx, f.client)).Must(t), countBefore)
					return hasCrashed()
				})
			})
		})
	}
}

// requireIndexed checks that user is found by ID, name and email, can log in, and reserves its name and email.
func (f *recoveryFixture) requireIndexed(user weibo.UserInfo) {
	t, ctx, users := f.t, f.t.Context(), weibo.NewUser(f.client)
	t.Helper()
	require.Equal(t, user, redistest.NewResult(f.accounts.ByID(ctx, user.ID)).Must(t))
	require.Equal(t, user, redistest.NewResult(f.accounts.ByName(ctx, user.Name)).Must(t))
	require.Equal(t, user, redistest.NewResult(f.accounts.ByEmail(ctx, user.Email)).Must(t))
	require.Equal(t, user, redistest.NewResult(users.TryLogin(ctx, user.Email, recoveryPassword)).Must(t))
	require.ErrorIs(t, redistest.NewResult(users.Create(ctx, user.Name, "unused@example.com", recoveryPassword)).Err, weibo.ErrNameTaken)
	require.ErrorIs(t, redistest.NewResult(users.Create(ctx, "Unused", user.Email, recoveryPassword)).Err, weibo.ErrEmailTaken)
}

func TestRebuild_RecreatesDeletedAccountIndexes(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		for _, indexes := range [][]string{
			{"names"}, {"emails"}, {"identities"},
			{"names", "emails"}, {"names", "identities"}, {"emails", "identities"}, {"names", "emails", "identities"},
		} {
			t.Run(strings.Join(indexes, ","), func(t *testing.T) {
				f, ctx := newRecoveryFixture(t, db), t.Context()
				unchanged := f.createAccount("İpek  Ｌｉｎ", "Ipek@Bücher.example")
				updated := f.createAccount("Mei", "mei@example.com")
				deleted := f.createAccount("Kai", "kai@example.com")
				updated.Name, updated.Email = "May", "may@example.com"
				require.NoError(t, f.accounts.SetName(ctx, updated.ID, updated.Name))
				require.NoError(t, f.accounts.SetEmail(ctx, updated.ID, updated.Email))
				require.NoError(t, f.accounts.Delete(ctx, deleted.ID))
				for _, index := range indexes {
					require.Equal(t, 1, f.db.Int("DEL", f.db.Key("{accounts}::%s", index)))
				}

				assert.Positive(t, f.runRebuild())
				f.requireIndexed(unchanged)
				f.requireIndexed(updated)
				assert.Zero(t, f.runRebuild(), "changes made by a repeated Rebuild")
				f.requireIndexed(f.createAccount("Mei", "kai@example.com"))
				f.requireIndexed(f.createAccount("Kai", "mei@example.com"))
			})
		}
	})
}

// The first account's own keys show that it was deleted, so there is no conflict.
func TestRebuild_LostDeleteKeepsAccountThatReusedName(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		f, ctx := newRecoveryFixture(t, db), t.Context()
		deleted := f.createAccount("Ann", "ann@example.com")
		snapshot := f.db.TakeSnapshot("{accounts}::*", db.Nodes...)
		require.NoError(t, f.accounts.Delete(ctx, deleted.ID))
		live := f.createAccount(deleted.Name, deleted.Email)
		snapshot.Restore()

		f.runRebuild()
		f.requireIndexed(live)
		assert.ErrorIs(t, redistest.NewResult(f.accounts.ByID(ctx, deleted.ID)).Err, weibo.ErrNotFound)
		assert.Zero(t, f.runRebuild(), "changes made by a repeated Rebuild")
	})
}

// A recoveryLostWrite frees the name or email of an account for a sign-up. A failover then loses both from the indexes.
type recoveryLostWrite struct {
	name                    string
	write                   func(f *recoveryFixture, id weibo.UserID) error
	signUpName, signUpEmail string
}

// createConflict returns two accounts that share a name or an email, after checking that Rebuild keeps and reports them.
func (f *recoveryFixture) createConflict(lost recoveryLostWrite) (indexed, unindexed weibo.UserInfo) {
	t, ctx := f.t, f.t.Context()
	indexed = f.createAccount("Ann", "ann@example.com")
	indexSnapshot := f.db.TakeSnapshot("{accounts}::*", f.db.Nodes...)
	accountSnapshot := f.db.TakeSnapshot(fmt.Sprintf("user::{%d}*", indexed.ID), f.db.Nodes...)
	require.NoError(t, lost.write(f, indexed.ID))
	unindexed = f.createAccount(lost.signUpName, lost.signUpEmail)
	post := f.trackMessage(f.Post(ctx, unindexed.ID, "post"))
	f.requireChanged(f.Follow(ctx, 1, unindexed.ID))
	indexSnapshot.Restore()
	if errors.Is(redistest.NewResult(f.accounts.ByID(ctx, indexed.ID)).Err, weibo.ErrNotFound) {
		accountSnapshot.Restore() // a Delete causes a conflict only if the account's shard loses it too
	}

	for range 2 {
		require.Equal(t, 1, f.db.Int("DEL", f.db.Key("user::{%d}::fans", unindexed.ID)))
		f.runRepair()
		_, err := f.Rebuild(ctx, nil)
		require.Equal(t, unindexed, redistest.NewResult(f.accounts.ByID(ctx, unindexed.ID)).Must(t))
		var conflict *feed.ConflictError
		require.ErrorAs(t, err, &conflict)
		require.Equal(t, []weibo.UserID{unindexed.ID}, conflict.UserIDs)
		require.NotContains(t, err.Error(), "@example.com")
		f.requireIndexed(indexed)
		require.NoError(t, redistest.NewResult(weibo.NewMessage(f.client).GetByID(ctx, post)).Err)
		fans := redistest.NewResult(weibo.NewRelationShip(f.client).GetAllFans(ctx, unindexed.ID)).Must(t)
		require.Equal(t, []weibo.UserID{1}, fans, "Rebuild must do its other work despite the conflict")
	}
	return indexed, unindexed
}

// updateAccount gives user a new name and a new email.
func (f *recoveryFixture) updateAccount(user weibo.UserInfo) weibo.UserInfo {
	user.Name, user.Email = "Updated", "updated@example.com"
	require.NoError(f.t, f.accounts.SetPassword(f.t.Context(), user.ID, recoveryPassword))
	require.NoError(f.t, f.accounts.SetName(f.t.Context(), user.ID, user.Name))
	require.NoError(f.t, f.accounts.SetEmail(f.t.Context(), user.ID, user.Email))
	return user
}

func (f *recoveryFixture) deleteAccount(user weibo.UserInfo) {
	require.NoError(f.t, f.accounts.Delete(f.t.Context(), user.ID))
	require.ErrorIs(f.t, redistest.NewResult(f.accounts.ByID(f.t.Context(), user.ID)).Err, weibo.ErrNotFound)
}

func TestRebuild_AccountConflictKeepsBothAccounts(t *testing.T) {
	t.Parallel()
	lostWrites := []recoveryLostWrite{
		{"Delete", func(f *recoveryFixture, id weibo.UserID) error { return f.accounts.Delete(f.t.Context(), id) }, "ANN", "ann@example.com"},
		{"SetName", func(f *recoveryFixture, id weibo.UserID) error {
			return f.accounts.SetName(f.t.Context(), id, "Anna")
		}, "ANN", "other@example.com"},
		{"SetEmail", func(f *recoveryFixture, id weibo.UserID) error {
			return f.accounts.SetEmail(f.t.Context(), id, "anna@example.com")
		}, "Other", "ann@example.com"},
	}
	// Each resolution returns the accounts that remain.
	resolutions := map[string]func(f *recoveryFixture, indexed, unindexed weibo.UserInfo) []weibo.UserInfo{
		"update unindexed": func(f *recoveryFixture, indexed, unindexed weibo.UserInfo) []weibo.UserInfo {
			return []weibo.UserInfo{indexed, f.updateAccount(unindexed)}
		},
		"update indexed": func(f *recoveryFixture, indexed, unindexed weibo.UserInfo) []weibo.UserInfo {
			return []weibo.UserInfo{f.updateAccount(indexed), unindexed}
		},
		"delete unindexed": func(f *recoveryFixture, indexed, unindexed weibo.UserInfo) []weibo.UserInfo {
			f.deleteAccount(unindexed)
			f.requireIndexed(indexed)
			return []weibo.UserInfo{indexed}
		},
		"delete indexed": func(f *recoveryFixture, indexed, unindexed weibo.UserInfo) []weibo.UserInfo {
			f.deleteAccount(indexed)
			return []weibo.UserInfo{unindexed}
		},
	}
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		for _, lost := range lostWrites {
			for name, resolve := range resolutions {
				t.Run(lost.name+"/"+name, func(t *testing.T) {
					f := newRecoveryFixture(t, db)
					indexed, unindexed := f.createConflict(lost)
					remaining := resolve(f, indexed, unindexed)
					f.runRebuild()
					for _, user := range remaining {
						f.requireIndexed(user)
					}
				})
			}
		}
	})
}

const recoveryErasedUser weibo.UserID = 1

// A recoveryWriteSet is what recoveryErasedUser wrote in one period, before or after an Erase.
type recoveryWriteSet struct {
	peer        weibo.UserID    // follows the user, and is followed by the user
	peerMessage weibo.MessageID // liked, commented on and reposted by the user
	messageIDs  []weibo.MessageID
	publishedID weibo.MessageID // also in the user's custom timeline
	commentID   weibo.CommentID
}

func (f *recoveryFixture) writeAsErasedUser(peer weibo.UserID, postCount int) recoveryWriteSet {
	const user = recoveryErasedUser
	ctx := f.t.Context()
	set := recoveryWriteSet{peer: peer, peerMessage: f.trackMessage(f.Post(ctx, peer, "peer"))}
	f.requireChanged(f.Follow(ctx, user, peer))
	f.requireChanged(f.Follow(ctx, peer, user))
	f.requireChanged(f.Like(ctx, user, set.peerMessage))
	set.commentID = f.addComment(user, set.peerMessage)
	set.publishedID = f.publishMessage(user, "published", weibo.NoOrigin)
	set.messageIDs = []weibo.MessageID{
		set.publishedID,
		f.trackMessage(f.Repost(ctx, user, "", set.peerMessage)),
		f.trackMessage(f.Post(ctx, user, "backdated", feed.At(time.Unix(1_600_000_000+int64(peer), 0)))),
	}
	for range postCount {
		set.messageIDs = append(set.messageIDs, f.trackMessage(f.Post(ctx, user, "post")))
	}
	return set
}

// probeWriteSet returns the names of the parts of set that exist, and of those that do not.
func (f *recoveryFixture) probeWriteSet(set recoveryWriteSet) (present, absent []string) {
	const user = recoveryErasedUser
	t, ctx, relations := f.t, f.t.Context(), weibo.NewRelationShip(f.client)
	addProbe := func(name string, isPresent bool) {
		if isPresent {
			present = append(present, name)
		} else {
			absent = append(absent, name)
		}
	}
	containsID := func(entries []feed.Entry, id weibo.MessageID) bool {
		return slices.ContainsFunc(entries, func(entry feed.Entry) bool { return entry.ID == id })
	}
	entries := redistest.NewResult(f.Entries(ctx, 0, set.messageIDs)).Must(t)
	personal := redistest.NewResult(f.Personal(ctx, 0, user, "", recoveryPageSize)).Must(t).Items
	peerHome := redistest.NewResult(f.Home(ctx, set.peer, "", recoveryPageSize)).Must(t).Items
	for index, id := range set.messageIDs {
		addProbe(fmt.Sprint("message ", index), containsID(entries, id))
		addProbe(fmt.Sprint("Personal entry ", index), containsID(personal, id))
		addProbe(fmt.Sprint("peer's Home entry ", index), containsID(peerHome, id))
	}
	peerEntry := redistest.NewResult(f.Entries(ctx, user, []weibo.MessageID{set.peerMessage})).Must(t)[0]
	addProbe("like", peerEntry.Liked)
	addProbe("plain repost", peerEntry.Reposted)
	addProbe("comment count", peerEntry.Comments > 0)
	addProbe("Liked entry", containsID(redistest.NewResult(f.Liked(ctx, 0, user, "", recoveryPageSize)).Must(t).Items, set.peerMessage))
	comments := redistest.NewResult(f.CommentsBy(ctx, user, "", recoveryPageSize)).Must(t).Items
	addProbe("comment", slices.ContainsFunc(comments, func(comment feed.Comment) bool { return comment.ID == set.commentID }))
	addProbe("custom timeline entry", slices.Contains(redistest.NewResult(f.timeline.CustomPaging(ctx, user, 1, recoveryPageSize)).Must(t), set.publishedID))
	for _, pair := range [][2]weibo.UserID{{user, set.peer}, {set.peer, user}} {
		addProbe(fmt.Sprint("follow ", pair), redistest.NewResult(relations.IsFollowing(ctx, pair[0], pair[1])).Must(t))
		addProbe(fmt.Sprint("fan ", pair), slices.Contains(redistest.NewResult(relations.GetAllFans(ctx, pair[1])).Must(t), pair[0]))
	}
	return present, absent
}

func (f *recoveryFixture) requireWriteSetIntact(set recoveryWriteSet) {
	f.t.Helper()
	_, absent := f.probeWriteSet(set)
	require.Empty(f.t, absent, "deleted data that no Erase covers")
}

var readCommandPattern = regexp.MustCompile(`^(EXISTS|TIME|M?GET|HM?GET|[HSZ]SCAN|[LZ](REV)?RANGE\w*|[SZ]CARD|ZSCORE|SISMEMBER)$`)

// newStateChangeFilter returns a filter that accepts the first command, and each later one that may
// write. A fault after any other command leaves the same state as a fault before it.
func newStateChangeFilter() func(command []string) bool {
	acceptedCount := 0
	return func(command []string) bool {
		if acceptedCount > 0 && (readCommandPattern.MatchString(command[0]) || isJournalProbe(command)) {
			return false
		}
		acceptedCount++
		return true
	}
}

// runAtEraseCommands runs test at each command of an Erase in an exhaustive run, and at a sample of them otherwise.
func runAtEraseCommands(t *testing.T, db *redistest.DB, test func(f *recoveryFixture, commandCount int) (reached bool)) {
	first, interval := 2+len(db.Nodes), 37
	if redistest.IsExhaustive() {
		first, interval = 1, 1
	}
	redistest.RunAtCommands(t, first, interval, func(t *testing.T, commandCount int) bool {
		return test(newRecoveryFixture(t, db), commandCount)
	})
}

// interruptErase crashes an Erase after commandCount commands that may write. It reports whether the
// call sent that many, and whether the erasure is complete or recorded in the journal.
func (f *recoveryFixture) interruptErase(commandCount int) (hasCrashed, hasBegun bool) {
	interceptor := f.db.NewInterceptor()
	reached := interceptor.RunAfterMatchingCommand(newStateChangeFilter(), commandCount, redistest.InjectCrash)
	err := feed.New(interceptor.Client).Erase(f.t.Context(), recoveryErasedUser)
	if !reached() {
		require.NoError(f.t, err)
	}
	hasMessages := len(redistest.NewResult(f.timeline.PersonalPaging(f.t.Context(), recoveryErasedUser, 1, 1)).Must(f.t)) > 0
	return reached(), !hasMessages || len(f.db.Keys("journal::erase*")) > 0
}

func TestRepair_InterruptedEraseDeletesOnlyEarlierWrites(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		runAtEraseCommands(t, db, func(f *recoveryFixture, commandCount int) bool {
			earlier := f.writeAsErasedUser(2, 2)
			hasCrashed, hasBegun := f.interruptErase(commandCount)
			later := f.writeAsErasedUser(3, 20)

			f.runRepair()
			f.requireWriteSetIntact(later)
			if hasBegun {
				present, _ := f.probeWriteSet(earlier)
				require.Empty(f.t, present, "data written before the Erase")
			} else {
				f.requireWriteSetIntact(earlier)
			}
			require.Empty(f.t, f.db.Keys("journal::*"))
			return hasCrashed
		})
	})
}

// A like or follow that reports a change was written after the Erase, even if the same one existed before it.
func TestRepair_InterruptedEraseKeepsRecreatedLikesAndFollows(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		runAtEraseCommands(t, db, func(f *recoveryFixture, commandCount int) bool {
			t, ctx := f.t, f.t.Context()
			earlier := f.writeAsErasedUser(2, 0)
			hasCrashed, _ := f.interruptErase(commandCount)
			isNewByProbe := map[string]bool{
				"like":         redistest.NewResult(f.Like(ctx, recoveryErasedUser, earlier.peerMessage)).Must(t),
				"follow [1 2]": redistest.NewResult(f.Follow(ctx, recoveryErasedUser, earlier.peer)).Must(t),
				"follow [2 1]": redistest.NewResult(f.Follow(ctx, earlier.peer, recoveryErasedUser)).Must(t),
			}

			f.runRepair()
			present, _ := f.probeWriteSet(earlier)
			for probe, isNew := range isNewByProbe {
				if isNew {
					require.Contains(t, present, probe)
				}
			}
			return hasCrashed
		})
	})
}

// One node at a time loses the commands of a completed Erase from some point on.
func TestRepair_FailoverDuringEraseKeepsLaterWrites(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.SkipMiniredisInQuickRun()
		for index, node := range db.Nodes {
			t.Run(fmt.Sprint("node=", index), func(t *testing.T) {
				runAtEraseCommands(t, db, func(f *recoveryFixture, commandCount int) bool {
					f.writeAsErasedUser(2, 2)
					var snapshot *redistest.Snapshot
					interceptor := f.db.NewInterceptor()
					reached := interceptor.RunAfterMatchingCommand(newStateChangeFilter(), commandCount, func() error {
						snapshot = f.db.TakeSnapshot("*", node)
						return nil
					})
					require.NoError(f.t, feed.New(interceptor.Client).Erase(f.t.Context(), recoveryErasedUser))
					require.NoError(f.t, interceptor.Close())
					if !reached() {
						return false
					}
					snapshot.Restore()
					later := f.writeAsErasedUser(3, 20)

					f.runRepair()
					f.requireWriteSetIntact(later)
					f.runRebuild()
					f.requireWriteSetIntact(later)
					return true
				})
			})
		}
	})
}

func TestPost_ObserverPanicStopsLeaseRenewal(t *testing.T) {
	t.Parallel()
	const renewalInterval = 2500 * time.Millisecond
	type payloadKey struct{}
	forEachBackendOnFakeClock(t, func(t *testing.T, fx fixture) {
		f := newRecoveryFixture(t, fx.db)
		client := f.db.NewClient(weibo.WithObserver(func(context.Context, weibo.RoundTrip) {
			if len(f.db.Keys("journal::message*")) > 0 {
				panic("observer failure")
			}
		}))
		// A renewal timer would keep the call's context, and so this payload, reachable.
		var weakPayload weak.Pointer[[64]byte]
		require.PanicsWithValue(t, "observer failure", func() {
			payload := new([64]byte)
			weakPayload = weak.Make(payload)
			_, _ = feed.New(client).Post(context.WithValue(t.Context(), payloadKey{}, payload), 1, "post")
		})
		journalKey := f.db.Keys("journal::message*")[0]
		f.db.ExpireJournalEntries() // so that a renewal changes the score, however little real time passes
		entries := f.db.Strings("ZRANGE", journalKey, 0, -1, "WITHSCORES")

		time.Sleep(renewalInterval + time.Second)
		assert.Equal(t, entries, f.db.Strings("ZRANGE", journalKey, 0, -1, "WITHSCORES"), "the lease was renewed")
		assert.Eventually(t, func() bool {
			runtime.GC()
			return weakPayload.Value() == nil
		}, 10*time.Second, 100*time.Millisecond, "the call's context is still referenced")
		f.runRepair()
		assert.Empty(t, f.db.Keys("journal::*"))
	})
}
