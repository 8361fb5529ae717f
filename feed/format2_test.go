package feed_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// The tests in this file open a database that the format 2 release wrote, and compare
// results with what that release returned. testdata/format2/README.md gives the method.

// format2Expected is the contents of expected.json.
type format2Expected struct {
	Viewer weibo.UserID

	// Completed is unaffected by the unfinished journal entries. Interrupted is
	// everything that they affect, and its results were read after Repair.
	Completed, Interrupted format2Group

	Logins   []format2Login
	Cursors  []format2Cursors
	Requests []format2Request
}

// A format2Group is some records by label, whether or not they still exist, with the results of reading them.
type format2Group struct {
	UserIDs    map[string]weibo.UserID
	MessageIDs map[string]weibo.MessageID
	CommentIDs map[string]weibo.CommentID
	Results    format2Results
}

type format2Results struct {
	Accounts map[string]weibo.UserInfo
	Profiles map[string]feed.Profile
	Entries  map[string]feed.Entry
	Comments map[string]weibo.CommentInfo
	Lists    map[string][]int64 // by method and label, such as "Home lin"; empty lists are omitted
}

type format2Login struct {
	User     weibo.UserInfo
	Password string
}

// format2Cursors are the cursors of a first page, with the IDs that each later returned.
type format2Cursors struct {
	Method          string
	OwnerID         int64
	Next, Newer     feed.Cursor
	NextIDs, NewIDs []int64
}

// A format2Request is a request ID with the result of its first use.
type format2Request struct {
	RequestID string
	IsDeleted bool
	Message   *weibo.MessageInfo // nil for a comment
	Comment   *weibo.CommentInfo
	CommentOn weibo.MessageID
}

type format2Reader struct {
	*feed.Feed
	t      *testing.T
	client *weibo.Client
	viewer weibo.UserID
}

func convertFormat2Page[T any](page feed.Page[T], getID func(T) int64) feed.Page[int64] {
	converted := feed.Page[int64]{Next: page.Next, Newer: page.Newer}
	for _, item := range page.Items {
		converted.Items = append(converted.Items, getID(item))
	}
	return converted
}

// readPage returns the IDs on one page of the list that method returns for ownerID.
func (r format2Reader) readPage(method string, ownerID int64, after feed.Cursor) feed.Page[int64] {
	const count = 2
	ctx, user, message := r.t.Context(), weibo.UserID(ownerID), weibo.MessageID(ownerID)
	var (
		entries  feed.Page[feed.Entry]
		profiles feed.Page[feed.Profile]
		comments feed.Page[feed.Comment]
		err      error
	)
	switch method {
	case "Home":
		entries, err = r.Home(ctx, user, after, count)
	case "Personal":
		entries, err = r.Personal(ctx, r.viewer, user, after, count)
	case "Liked":
		entries, err = r.Liked(ctx, r.viewer, user, after, count)
	case "Reposts":
		entries, err = r.Reposts(ctx, r.viewer, message, after, count)
	case "Fans":
		profiles, err = r.Fans(ctx, r.viewer, user, after, count)
	case "Following":
		profiles, err = r.Following(ctx, r.viewer, user, after, count)
	case "Likers":
		profiles, err = r.Likers(ctx, r.viewer, message, after, count)
	case "Comments":
		comments, err = r.Comments(ctx, message, after, count)
	case "CommentsBy":
		comments, err = r.CommentsBy(ctx, user, after, count)
	default:
		err = fmt.Errorf("unknown method %q", method)
	}
	require.NoError(r.t, err, "%s of %d", method, ownerID)
	switch method {
	case "Fans", "Following", "Likers":
		return convertFormat2Page(profiles, func(profile feed.Profile) int64 { return int64(profile.ID) })
	case "Comments", "CommentsBy":
		return convertFormat2Page(comments, func(comment feed.Comment) int64 { return int64(comment.ID) })
	}
	return convertFormat2Page(entries, func(entry feed.Entry) int64 { return int64(entry.ID) })
}

// readList returns the IDs from the cursor after to the end of a list.
func (r format2Reader) readList(method string, ownerID int64, after feed.Cursor) (ids []int64) {
	for {
		page := r.readPage(method, ownerID, after)
		ids, after = append(ids, page.Items...), page.Next
		if after == "" {
			return ids
		}
	}
}

func convertFormat2IDs[ID ~int64](ids []ID, err error) redistest.Result[[]int64] {
	var converted []int64
	for _, id := range ids {
		converted = append(converted, int64(id))
	}
	return redistest.Result[[]int64]{Value: converted, Err: err}
}

// readResults reads every record of group, and each of its lists.
func (r format2Reader) readResults(group format2Group) format2Results {
	t, ctx, timeline := r.t, r.t.Context(), weibo.NewTimeline(r.client)
	results := format2Results{
		map[string]weibo.UserInfo{}, map[string]feed.Profile{}, map[string]feed.Entry{}, map[string]weibo.CommentInfo{}, map[string][]int64{},
	}
	for label, id := range group.UserIDs {
		if user, err := account.New(r.client).ByID(ctx, id); err == nil {
			results.Accounts[label] = user
		} else {
			require.ErrorIs(t, err, weibo.ErrNotFound)
		}
		results.Profiles[label] = redistest.NewResult(r.Profiles(ctx, r.viewer, []weibo.UserID{id})).Must(t)[0]
		for _, method := range []string{"Home", "Personal", "Liked", "Fans", "Following", "CommentsBy"} {
			results.Lists[method+" "+label] = r.readList(method, int64(id), "")
		}
		results.Lists["CustomPaging "+label] = convertFormat2IDs(timeline.CustomPaging(ctx, id, 1, 100)).Must(t)
		results.Lists["PersonalPaging "+label] = convertFormat2IDs(timeline.PersonalPaging(ctx, id, 1, 100)).Must(t)
	}
	for label, id := range group.MessageIDs {
		for _, entry := range redistest.NewResult(r.Entries(ctx, r.viewer, []weibo.MessageID{id})).Must(t) {
			results.Entries[label] = entry
			for _, method := range []string{"Likers", "Comments", "Reposts"} {
				results.Lists[method+" "+label] = r.readList(method, int64(id), "")
			}
		}
		likers := convertFormat2IDs(weibo.NewLikeMessage(r.client, id).GetAllLikingUser(ctx)).Must(t)
		results.Lists["GetAllLikingUser "+label] = slices.Sorted(slices.Values(likers))
		results.Lists["CommentList.Paging "+label] = convertFormat2IDs(weibo.NewCommentList(r.client, id).Paging(ctx, 1, 100)).Must(t)
	}
	for label, id := range group.CommentIDs {
		if comment, err := weibo.NewComment(r.client).GetByID(ctx, id); err == nil {
			results.Comments[label] = comment
		} else {
			require.ErrorIs(t, err, weibo.ErrNotFound)
		}
	}
	maps.DeleteFunc(results.Lists, func(_ string, ids []int64) bool { return len(ids) == 0 })
	return results
}

// A format2Fixture is a client of a newly loaded copy of the database.
type format2Fixture struct {
	format2Reader
	db       *redistest.DB
	expected format2Expected

	// The labels of expected.Completed.
	userIDs    map[string]weibo.UserID
	messageIDs map[string]weibo.MessageID
	commentIDs map[string]weibo.CommentID
}

func loadFormat2Fixture(t *testing.T, db *redistest.DB) *format2Fixture {
	dump := redistest.NewResult(os.ReadFile("testdata/format2/dump.json")).Must(t)
	db.LoadDump(bytes.ReplaceAll(dump, []byte("{weibo::"), []byte("{"+db.Key("")))) // an outbox's hash tag contains the prefix
	f := &format2Fixture{db: db}
	require.NoError(t, json.Unmarshal(redistest.NewResult(os.ReadFile("testdata/format2/expected.json")).Must(t), &f.expected))
	client, completed := db.NewClient(), f.expected.Completed
	f.format2Reader = format2Reader{feed.New(client), t, client, f.expected.Viewer}
	f.userIDs, f.messageIDs, f.commentIDs = completed.UserIDs, completed.MessageIDs, completed.CommentIDs
	return f
}

func forEachFormat2Fixture(t *testing.T, test func(*testing.T, *format2Fixture)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { test(t, loadFormat2Fixture(t, db)) })
}

// forEachFormat2FixtureWithOriginalPrefix is for cursors and request IDs, whose checksums cover the
// prefix. Tests cannot share a prefix, so it starts dedicated servers.
func forEachFormat2FixtureWithOriginalPrefix(t *testing.T, test func(*testing.T, *format2Fixture)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.Prefix = "weibo"
		test(t, loadFormat2Fixture(t, db))
	})
}

// omitChangedResults returns results without those whose meaning has changed since the release: the
// counts and lists of a plain repost, a plain repost of a deleted message, and the count of a repeated comment.
func (f *format2Fixture) omitChangedResults(results format2Results) format2Results {
	const orphanLabel = "plain-repost-of-deleted"
	results.Entries, results.Lists = maps.Clone(results.Entries), maps.Clone(results.Lists)
	for label, entry := range results.Entries {
		if entry.Origin != 0 && entry.Content == "" {
			results.Entries[label] = feed.Entry{MessageInfo: entry.MessageInfo, AuthorName: entry.AuthorName, Original: entry.Original}
			for _, method := range []string{"Likers", "Comments", "Reposts"} {
				delete(results.Lists, method+" "+label)
			}
		}
		if label == "with-repeated-comment" {
			entry.Comments = 0
			results.Entries[label] = entry
		}
	}
	delete(results.Entries, orphanLabel)
	for _, name := range []string{"Home orphan-reposter", "Personal orphan-reposter"} {
		results.Lists[name] = slices.DeleteFunc(append([]int64{}, results.Lists[name]...), func(id int64) bool { return id == int64(f.messageIDs[orphanLabel]) })
	}
	return results
}

func (f *format2Fixture) requireResults(group format2Group) {
	f.t.Helper()
	require.NotEmpty(f.t, group.Results.Lists)
	require.Equal(f.t, f.omitChangedResults(group.Results), f.omitChangedResults(f.readResults(group)))
}

func (f *format2Fixture) readEntry(viewer weibo.UserID, id weibo.MessageID) feed.Entry {
	entries := redistest.NewResult(f.Entries(f.t.Context(), viewer, []weibo.MessageID{id})).Must(f.t)
	require.Len(f.t, entries, 1)
	return entries[0]
}

func TestFormat2_ReadsMatchRelease(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		caches := slices.Concat(f.db.Keys("user::*::home"), f.db.Keys("message::*::view"))
		require.Greater(t, len(caches), 30)
		f.requireResults(f.expected.Completed)

		for _, key := range caches {
			f.db.Do("DEL", key)
		}
		f.requireResults(f.expected.Completed)
	})
}

// Each cache is made to differ from the data behind it, so that only a cache hit gives the expected result.
func TestFormat2_CachesAreUsed(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		expected := f.expected.Completed.Results
		f.db.Do("HSET", f.db.Key("message::{%d}", f.messageIDs["popular"]), "content", "not cached")
		assert.Equal(t, expected.Entries["popular"], f.readEntry(f.viewer, f.messageIDs["popular"]))

		f.db.Do("ZREM", f.db.Key("user::%d::personal_timeline", f.userIDs["lin"]), int64(f.messageIDs["popular"]))
		assert.Equal(t, expected.Lists["Home mei"], f.readList("Home", int64(f.userIDs["mei"]), ""))
	})
}

func TestFormat2_AccountsLogIn(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		ctx, users, accounts := t.Context(), weibo.NewUser(f.client), account.New(f.client)
		require.NotEmpty(t, f.expected.Logins)
		for _, login := range f.expected.Logins {
			user := login.User
			assert.Equal(t, user, redistest.NewResult(accounts.ByName(ctx, user.Name)).Must(t))
			assert.Equal(t, user, redistest.NewResult(accounts.ByEmail(ctx, user.Email)).Must(t))
			assert.ErrorIs(t, redistest.NewResult(users.TryLogin(ctx, user.Email, "wrong")).Err, weibo.ErrBadCredentials)
			if login.Password == "" {
				login.Password = "first password"
				require.NoError(t, accounts.SetPassword(ctx, user.ID, login.Password))
			}
			for range 2 { // the first login replaces an imported hash
				assert.Equal(t, user, redistest.NewResult(users.TryLogin(ctx, user.Email, login.Password)).Must(t))
			}
		}
		assert.ErrorIs(t, redistest.NewResult(users.Create(ctx, "LIN", "new@example.com", "password")).Err, weibo.ErrNameTaken)
		assert.ErrorIs(t, redistest.NewResult(users.Create(ctx, "New", "LIN@example.com", "password")).Err, weibo.ErrEmailTaken)
	})
}

func TestFormat2_CursorsContinue(t *testing.T) {
	forEachFormat2FixtureWithOriginalPrefix(t, func(t *testing.T, f *format2Fixture) {
		require.NotEmpty(t, f.expected.Cursors)
		for _, cursors := range f.expected.Cursors {
			assert.Equal(t, cursors.NextIDs, f.readList(cursors.Method, cursors.OwnerID, cursors.Next), "Next of %s", cursors.Method)
			assert.Equal(t, cursors.NewIDs, f.readList(cursors.Method, cursors.OwnerID, cursors.Newer), "Newer of %s", cursors.Method)
			if cursors.Method == "Home" {
				count := redistest.NewResult(f.CountNewer(t.Context(), weibo.UserID(cursors.OwnerID), cursors.Newer, 100)).Must(t)
				assert.Len(t, cursors.NewIDs, count)
			}
		}
	})
}

func TestFormat2_RequestIDsReturnFirstResult(t *testing.T) {
	forEachFormat2FixtureWithOriginalPrefix(t, func(t *testing.T, f *format2Fixture) {
		ctx := t.Context()
		require.NotEmpty(t, f.expected.Requests)
		for _, request := range f.expected.Requests {
			option := feed.RequestID(request.RequestID)
			var getErr error
			if first := request.Comment; first != nil {
				assert.Equal(t, *first, redistest.NewResult(f.AddComment(ctx, first.Author, request.CommentOn, first.Content, option)).Must(t))
				_, getErr = weibo.NewComment(f.client).GetByID(ctx, first.ID)
			} else {
				first := request.Message
				retry := func() (weibo.MessageInfo, error) { return f.Post(ctx, first.Author, first.Content, option) }
				if first.Origin != 0 {
					retry = func() (weibo.MessageInfo, error) {
						return f.Repost(ctx, first.Author, first.Content, first.Origin, option)
					}
				}
				assert.Equal(t, *first, redistest.NewResult(retry()).Must(t))
				_, getErr = weibo.NewMessage(f.client).GetByID(ctx, first.ID)
			}
			if request.IsDeleted {
				assert.ErrorIs(t, getErr, weibo.ErrNotFound, request.RequestID)
			} else {
				assert.NoError(t, getErr, request.RequestID)
			}
		}
		f.requireResults(f.expected.Completed)
	})
}

func TestFormat2_RepairCompletesJournalEntries(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		for _, kind := range []string{"signup", "follow", "like", "message", "comment", "erase"} {
			require.NotEmpty(t, f.db.Keys("journal::"+kind+"*"), kind)
		}
		assert.Positive(t, redistest.NewResult(f.Repair(t.Context())).Must(t))
		assert.Empty(t, f.db.Keys("journal::*"))
		f.requireResults(f.expected.Interrupted)
		f.requireResults(f.expected.Completed)
	})
}

func TestFormat2_RebuildChangesNoResult(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		redistest.NewResult(f.Rebuild(t.Context(), nil)).Must(t)
		f.requireResults(f.expected.Interrupted)
		f.requireResults(f.expected.Completed)
		assert.Zero(t, redistest.NewResult(f.Rebuild(t.Context(), nil)).Must(t), "changes made by a repeated Rebuild")
	})
}

func TestFormat2_NewWritesUpdateStoredData(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		ctx, stored := t.Context(), f.expected.Completed.Results
		author, reader, popular := f.userIDs["lin"], f.userIDs["mei"], f.messageIDs["popular"]
		expectedHome := stored.Lists["Home mei"]
		for _, label := range []string{"lin", "pull-mode"} {
			post := redistest.NewResult(f.Post(ctx, f.userIDs[label], "new")).Must(t)
			require.Greater(t, int64(post.ID), slices.Max(expectedHome))
			expectedHome = append([]int64{int64(post.ID)}, expectedHome...)
		}
		assert.Equal(t, expectedHome, f.readList("Home", int64(reader), ""))

		assert.False(t, redistest.NewResult(f.Like(ctx, reader, popular)).Must(t))
		assert.False(t, redistest.NewResult(f.Follow(ctx, reader, author)).Must(t))
		assert.Equal(t, f.messageIDs["plain-repost"], redistest.NewResult(f.Repost(ctx, reader, "", popular)).Must(t).ID)
		assert.True(t, redistest.NewResult(f.Unlike(ctx, reader, popular)).Must(t))
		assert.True(t, redistest.NewResult(f.Unrepost(ctx, reader, popular)).Must(t))
		comment := redistest.NewResult(f.AddComment(ctx, reader, popular, "new")).Must(t)
		require.NoError(t, account.New(f.client).SetName(ctx, author, "Renamed"))
		expected := stored.Entries["popular"]
		expected.AuthorName, expected.Liked, expected.Reposted = "Renamed", false, false
		expected.Likes, expected.Reposts, expected.Comments = expected.Likes-1, expected.Reposts-1, expected.Comments+1
		assert.Equal(t, expected, f.readEntry(reader, popular))
		assert.Equal(t, append([]int64{int64(comment.ID)}, stored.Lists["Comments popular"]...), f.readList("Comments", int64(popular), ""))

		require.NoError(t, account.New(f.client).Delete(ctx, author))
		for label, entry := range stored.Entries {
			if entry.Author == author {
				assert.ErrorIs(t, redistest.NewResult(weibo.NewMessage(f.client).GetByID(ctx, entry.ID)).Err, weibo.ErrNotFound, label)
			}
		}
		assert.NotContains(t, f.readList("Following", int64(reader), ""), int64(author))
	})
}

func TestFormat2_LikesAndCommentsOnPlainRepostCanBeDeleted(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		ctx, user, repost := t.Context(), f.userIDs["repost-reader"], f.messageIDs["plain-repost"]
		likes, comments := weibo.NewLikeMessage(f.client, repost), weibo.NewCommentList(f.client, repost)
		require.Equal(t, 1, redistest.NewResult(likes.Count(ctx)).Must(t))
		require.Equal(t, 1, redistest.NewResult(comments.Count(ctx)).Must(t))

		assert.True(t, redistest.NewResult(f.Unlike(ctx, user, repost)).Must(t))
		require.NoError(t, f.DeleteComment(ctx, user, repost, f.commentIDs["on-plain-repost"]))

		assert.Zero(t, redistest.NewResult(likes.Count(ctx)).Must(t))
		assert.Zero(t, redistest.NewResult(comments.Count(ctx)).Must(t))
		assert.Empty(t, f.readList("Liked", int64(user), ""))
		assert.Empty(t, f.readList("CommentsBy", int64(user), ""))
		assert.Equal(t, f.expected.Completed.Results.Entries["popular"], f.readEntry(f.viewer, f.messageIDs["popular"]))
	})
}

func TestFormat2_PlainRepostStandsForOrigin(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		stored := f.expected.Completed.Results.Lists
		for _, method := range []string{"Likers", "Comments", "Reposts"} {
			assert.Equal(t, stored[method+" popular"], f.readList(method, int64(f.messageIDs["plain-repost"]), ""), method)
		}
		for _, method := range []string{"Home", "Personal"} {
			assert.Equal(t, []int64{int64(f.messageIDs["quote-of-deleted"])}, f.readList(method, int64(f.userIDs["orphan-reposter"]), ""), method)
		}

		require.NoError(t, f.DeleteMessage(t.Context(), f.userIDs["lin"], f.messageIDs["popular"]))
		messages := weibo.NewMessage(f.client)
		for _, label := range []string{"plain-repost", "published-plain-repost"} {
			assert.ErrorIs(t, redistest.NewResult(messages.GetByID(t.Context(), f.messageIDs[label])).Err, weibo.ErrNotFound, label)
		}
		assert.NoError(t, redistest.NewResult(messages.GetByID(t.Context(), f.messageIDs["quote"])).Err)
	})
}

func TestFormat2_RebuildCountsRepeatedCommentOnce(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		id := f.messageIDs["with-repeated-comment"]
		redistest.NewResult(f.Rebuild(t.Context(), nil)).Must(t)
		assert.Len(t, f.readList("Comments", int64(id), ""), f.readEntry(0, id).Comments)
	})
}

func TestFormat2_SharedCommentIsDeletedWithItsLastMessage(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		ctx, author, comment := t.Context(), f.userIDs["kai"], f.commentIDs["shared"]
		first, second := f.messageIDs["with-shared-comment-1"], f.messageIDs["with-shared-comment-2"]
		require.NoError(t, f.DeleteMessage(ctx, author, second))
		assert.Equal(t, []int64{int64(comment)}, f.readList("Comments", int64(first), ""))
		require.NoError(t, f.DeleteMessage(ctx, author, first))
		assert.ErrorIs(t, redistest.NewResult(weibo.NewComment(f.client).GetByID(ctx, comment)).Err, weibo.ErrNotFound)
	})
}

func TestFormat2_RequestIDReusedOnAnotherMessageIsInvalid(t *testing.T) {
	forEachFormat2FixtureWithOriginalPrefix(t, func(t *testing.T, f *format2Fixture) {
		ctx, author, other := t.Context(), f.userIDs["kai"], f.messageIDs["popular"]
		assert.ErrorIs(t, redistest.NewResult(f.AddComment(ctx, author, other, "new", feed.RequestID("comment"))).Err, weibo.ErrInvalid)
		assert.ErrorIs(t, redistest.NewResult(f.Repost(ctx, author, "new", other, feed.RequestID("quote"))).Err, weibo.ErrInvalid)
	})
}

// A format 2 erasure has no cutoff field, but its score is the time of its last renewal.
func TestFormat2_InterruptedEraseKeepsLaterWrites(t *testing.T) {
	forEachFormat2Fixture(t, func(t *testing.T, f *format2Fixture) {
		user := f.expected.Interrupted.UserIDs["erased"]
		post := redistest.NewResult(f.Post(t.Context(), user, "new")).Must(t)
		redistest.NewResult(f.Repair(t.Context())).Must(t)
		assert.Equal(t, []int64{int64(post.ID)}, f.readList("Personal", int64(user), ""))
		assert.Empty(t, f.readList("CommentsBy", int64(user), ""))
	})
}
