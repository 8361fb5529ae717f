package feed_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// A legacyFixture is a fixture that holds the format 1 database.
type legacyFixture struct {
	fixture
	expected      redistest.Format1
	refreshCursor feed.Cursor // a valid argument for CountNewer: the Newer of Lin's Home before the data was loaded
}

func newLegacyFixture(t *testing.T, db *redistest.DB) legacyFixture {
	fx := newFixture(t, db)
	refreshCursor := newResult(fx.Home(ctx, lin, "", 1)).Must(t).Newer
	fx = fx.withNewClient() // a client checks the stored format only once
	db.Do("DEL", fx.inboxKey(lin))
	return legacyFixture{fixture: fx, expected: db.LoadFormat1(), refreshCursor: refreshCursor}
}

// forEachMigrationBackend is for tests that migrate the format 1 database, which is slow because one author
// has 5,001 followers. A quick run uses the standalone server only.
func forEachMigrationBackend(t *testing.T, test func(*testing.T, legacyFixture)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		if (db.Miniredis != nil || db.Shards > 0) && !redistest.IsExhaustive() {
			t.Skip("slow")
		}
		test(t, newLegacyFixture(t, db))
	})
}

func toLegacyMessage(m weibo.MessageInfo) redistest.Format1Record {
	return redistest.Format1Record{ID: int64(m.ID), Author: m.Author, Content: m.Content, Time: m.Time, Origin: m.Origin}
}

func toLegacyComment(c weibo.CommentInfo) redistest.Format1Record {
	return redistest.Format1Record{ID: int64(c.ID), Author: c.Author, Content: c.Content, Time: c.Time}
}

// toLegacyEntries keeps only the fields that format 1 had.
func toLegacyEntries(entries ...feed.Entry) (all []redistest.Format1Entry) {
	for _, e := range entries {
		r := redistest.Format1Entry{Format1Record: toLegacyMessage(e.MessageInfo), Likes: e.Likes, Comments: e.Comments, Liked: e.Liked}
		r.AuthorName = e.AuthorName
		if e.Original != nil {
			r.Original = &toLegacyEntries(*e.Original)[0]
		}
		all = append(all, r)
	}
	return all
}

// resolveMessage returns the message that id stands for, which is the origin of a plain repost. Its Entry is nil if it is missing.
func (fx legacyFixture) resolveMessage(id weibo.MessageID) redistest.Format1Message {
	for _, m := range fx.expected.Messages {
		if m.ID != id {
			continue
		}
		if m.Entry != nil && m.Entry.Origin != weibo.NoOrigin && strings.TrimSpace(m.Entry.Content) == "" {
			return fx.resolveMessage(m.Entry.Origin)
		}
		return m
	}
	return redistest.Format1Message{}
}

// updateEntries applies the intended changes to entries that the format 1 library returned for viewer: a plain repost
// stands for its origin and is omitted without one, and a comment that is listed twice counts once.
func (fx legacyFixture) updateEntries(viewer weibo.UserID, entries ...redistest.Format1Entry) (updated []redistest.Format1Entry) {
	for _, e := range entries {
		resolved := fx.resolveMessage(weibo.MessageID(e.ID))
		if resolved.Entry == nil {
			continue
		}
		if int64(resolved.ID) != e.ID {
			e.Likes, e.Liked = resolved.Entry.Likes, slices.Contains(resolved.Likers, viewer)
		}
		e.Comments = len(resolved.Comments)
		if e.Original != nil {
			original := fx.resolveMessage(e.Origin)
			e.Original = &redistest.Format1Entry{
				Format1Record: original.Entry.Format1Record, Likes: original.Entry.Likes, Comments: len(original.Comments),
				Liked: slices.Contains(original.Likers, viewer),
			}
		}
		updated = append(updated, e)
	}
	return updated
}

// requireEqualItems compares two lists in order, and treats nil as an empty list.
func requireEqualItems[T any](t *testing.T, expected, actual []T, msgAndArgs ...any) {
	t.Helper()
	require.Equal(t, append([]T{}, expected...), append([]T{}, actual...), msgAndArgs...)
}

// checkLegacyReads compares every read that format 1 supported with the result that its release returned.
func (fx legacyFixture) checkLegacyReads() {
	fx.checkUsers()
	fx.checkMessages()
	fx.checkRequests()
}

func (fx legacyFixture) checkUsers() {
	t, relations, timeline := fx.t, weibo.NewRelationShip(fx.client), weibo.NewTimeline(fx.client)
	for _, u := range fx.expected.Users {
		p := u.Profile
		require.Equal(t, []feed.Profile{{ID: u.ID, Name: p.Name, Following: p.Following, Fans: p.Fans, Messages: p.Messages,
			Followed: p.Followed, FollowsViewer: p.FollowsViewer}}, newResult(fx.Profiles(ctx, fx.expected.Viewer, []weibo.UserID{u.ID})).Must(t))
		requireEqualItems(t, u.Fans, newResult(relations.GetAllFans(ctx, u.ID)).Must(t), "fans of %d", u.ID)
		requireEqualItems(t, u.Following, newResult(relations.GetAllFollowing(ctx, u.ID)).Must(t), "followed by %d", u.ID)
		require.Equal(t, p.Followed, newResult(relations.IsFollowing(ctx, fx.expected.Viewer, u.ID)).Must(t))
		require.Equal(t, p.Followed && p.FollowsViewer, newResult(relations.IsFollowingEachOther(ctx, fx.expected.Viewer, u.ID)).Must(t))
		requireEqualItems(t, u.Following, newResult(relations.CommonFollowing(ctx, u.ID, u.ID)).Must(t))
		requireEqualItems(t, u.CustomTimeline, newResult(timeline.CustomPaging(ctx, u.ID, 1, 100)).Must(t), "custom timeline of %d", u.ID)
		requireEqualItems(t, u.PersonalTimeline, newResult(timeline.PersonalPaging(ctx, u.ID, 1, 100)).Must(t), "personal timeline of %d", u.ID)
		requireEqualItems(t, fx.updateEntries(u.ID, u.Home...), toLegacyEntries(readAllPages(t, 4, func(after feed.Cursor, n int) (feed.Page[feed.Entry], error) {
			return fx.Home(ctx, u.ID, after, n)
		})...), "home of %d", u.ID)
		requireEqualItems(t, fx.updateEntries(fx.expected.Viewer, u.Personal...), toLegacyEntries(readAllPages(t, 4, func(after feed.Cursor, n int) (feed.Page[feed.Entry], error) {
			return fx.Personal(ctx, fx.expected.Viewer, u.ID, after, n)
		})...), "messages of %d", u.ID)
	}
}

func (fx legacyFixture) checkMessages() {
	t := fx.t
	for _, m := range fx.expected.Messages {
		likes, list := weibo.NewLikeMessage(fx.client, m.ID), weibo.NewCommentList(fx.client, m.ID)
		requireEqualItems(t, m.Likers, newResult(likes.GetAllLikingUser(ctx)).Must(t), "likers of %d", m.ID)
		require.Equal(t, len(m.Likers), newResult(likes.Count(ctx)).Must(t))
		require.Equal(t, slices.Contains(m.Likers, fx.expected.Viewer), newResult(likes.IsLiking(ctx, fx.expected.Viewer)).Must(t))
		requireEqualItems(t, m.CommentList, newResult(list.Paging(ctx, 1, 100)).Must(t), "comment list of %d", m.ID)
		require.Equal(t, len(m.CommentList), newResult(list.Count(ctx)).Must(t))

		entries, stored := newResult(fx.Entries(ctx, fx.expected.Viewer, []weibo.MessageID{m.ID})).Must(t), newResult(weibo.NewMessage(fx.client).GetByID(ctx, m.ID))
		if m.Entry == nil {
			require.Empty(t, entries)
			require.ErrorIs(t, stored.Err, weibo.ErrNotFound)
			continue
		}
		requireEqualItems(t, fx.updateEntries(fx.expected.Viewer, *m.Entry), toLegacyEntries(entries...))
		resolved := fx.resolveMessage(m.ID)
		if resolved.Entry == nil { // the migration has no evidence that the origin was deleted, so the plain repost stays
			require.Equal(t, m.Entry.Origin, stored.Must(t).Origin)
			continue
		}
		require.Equal(t, entries[0].MessageInfo, stored.Must(t))
		var comments []redistest.Format1Record
		for _, c := range readAllPages(t, 2, func(after feed.Cursor, n int) (feed.Page[feed.Comment], error) {
			return fx.Comments(ctx, m.ID, after, n)
		}) {
			r := toLegacyComment(c.CommentInfo)
			r.AuthorName = c.AuthorName
			comments = append(comments, r)
		}
		requireEqualItems(t, resolved.Comments, comments, "comments on %d", m.ID)
	}
	var found []redistest.Format1Record
	for id := range weibo.CommentID(len(fx.expected.CommentIDs)) {
		if c, err := weibo.NewComment(fx.client).GetByID(ctx, id+1); err == nil {
			found = append(found, toLegacyComment(c))
		} else {
			require.ErrorIs(t, err, weibo.ErrNotFound)
		}
	}
	requireEqualItems(t, fx.expected.Comments, found)
}

func (fx legacyFixture) checkRequests() {
	for _, r := range fx.expected.Requests {
		if id := feed.RequestID(r.RequestID); r.CommentOn != 0 {
			require.Equal(fx.t, r.First, toLegacyComment(newResult(fx.AddComment(ctx, r.First.Author, r.CommentOn, r.First.Content, id)).Must(fx.t)))
		} else {
			require.Equal(fx.t, r.First, toLegacyMessage(newResult(fx.Post(ctx, r.First.Author, r.First.Content, id)).Must(fx.t)))
		}
	}
}

// checkLogins checks that every account logs in with its original email, and that its name and email stay
// reserved.
func (fx legacyFixture) checkLogins() {
	users := weibo.NewUser(fx.client)
	for _, a := range fx.expected.Accounts {
		actual, err := users.TryLogin(ctx, a.Email, a.Password)
		require.NoError(fx.t, err, a.Label)
		require.Equal(fx.t, weibo.UserInfo{ID: a.ID, Name: a.Name, Email: actual.Email}, actual)
		if a.Plain {
			require.Equal(fx.t, a.Email, actual.Email)
		}
		require.ErrorIs(fx.t, newResult(users.TryLogin(ctx, a.Email, "wrong")).Err, weibo.ErrBadCredentials, a.Label)
		emailErr, nameErr := weibo.ErrEmailTaken, weibo.ErrNameTaken
		switch a.Label { // format 1 accepted these values, which are now invalid for a new account
		case "unassigned", "bad-punycode":
			emailErr = weibo.ErrInvalid
		case "isolate":
			nameErr = weibo.ErrInvalid
		}
		require.ErrorIs(fx.t, newResult(users.Create(ctx, "New User", a.Email, "pw")).Err, emailErr, a.Label)
		require.ErrorIs(fx.t, newResult(users.Create(ctx, a.Name, "new-user@example.com", "pw")).Err, nameErr, a.Label)
	}
}

func TestFormat1_CallsRequireMigration(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		fx := newLegacyFixture(t, db)
		before := fx.db.Keys("*")
		fx.requireMigrationErrors()
		require.Equal(t, before, fx.db.Keys("*"))

		require.Equal(t, fx.expected.Repaired, newResult(fx.Repair(ctx)).Must(t))
		assert.Zero(t, newResult(fx.Repair(ctx)).Must(t))
		fx.requireMigrationErrors()
	})
}

func TestFormat1_FixtureCursorsContinue(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{})
	db.Prefix = "test1" // the prefix that the fixture's cursors were issued for
	fx := newLegacyFixture(t, db)
	newResult(fx.Rebuild(ctx, nil)).Must(t)
	cursors := 0
	for _, u := range fx.expected.Users {
		if u.HomeNext != "" {
			cursors++
			requireEqualItems(t, fx.updateEntries(u.ID, u.Home[3:]...), toLegacyEntries(newResult(fx.Home(ctx, u.ID, feed.Cursor(u.HomeNext), 100)).Must(t).Items...))
		}
	}
	assert.Equal(t, 5, cursors)
}

// getIndexDependentCalls returns a call of each method that needs an index that format 1 lacks.
func getIndexDependentCalls(fx fixture, user weibo.UserID, id weibo.MessageID) map[string]func() error {
	accounts := account.New(fx.client)
	return map[string]func() error{
		"Fans":       func() error { return newResult(fx.Fans(ctx, 0, user, "", 10)).Err },
		"Following":  func() error { return newResult(fx.Following(ctx, 0, user, "", 10)).Err },
		"Likers":     func() error { return newResult(fx.Likers(ctx, 0, id, "", 10)).Err },
		"Reposts":    func() error { return newResult(fx.Reposts(ctx, 0, id, "", 10)).Err },
		"Liked":      func() error { return newResult(fx.Liked(ctx, 0, user, "", 10)).Err },
		"CommentsBy": func() error { return newResult(fx.CommentsBy(ctx, user, "", 10)).Err },
		"Unrepost":   func() error { return newResult(fx.Unrepost(ctx, user, id)).Err },
		"Erase":      func() error { return fx.Erase(ctx, user) },
		"SetName":    func() error { return accounts.SetName(ctx, user, "Renamed") },
		"SetEmail":   func() error { return accounts.SetEmail(ctx, user, "renamed@example.com") },
		"Delete":     func() error { return accounts.Delete(ctx, user) },
	}
}

// requireMigrationErrors checks every method of Feed but Rebuild and Repair, and the account methods that need an index.
func (fx legacyFixture) requireMigrationErrors() {
	s := seededFixture{fixture: fx.fixture, message: fx.expected.MessageIDs["popular"], meiComment: fx.expected.CommentIDs["by-feed"]}
	calls := getIndexDependentCalls(fx.fixture, lin, s.message)
	for name := range methods {
		if name != "Rebuild" && name != "Repair" {
			calls[name] = func() error { return s.callMethod(name, func(a *arguments) { a.newer = fx.refreshCursor }) }
		}
	}
	for name, call := range calls {
		err := call()
		require.ErrorIs(fx.t, err, weibo.ErrMigrationRequired, name)
		require.ErrorContains(fx.t, err, "Rebuild", name)
	}
}

func readProfileIDs(t *testing.T, read func(feed.Cursor, int) (feed.Page[feed.Profile], error)) (ids []weibo.UserID) {
	for _, p := range readAllPages(t, 1000, read) {
		ids = append(ids, p.ID)
	}
	return ids
}

// checkIndexes compares the lists that format 1 lacked with the lists that its primary data implies.
func (fx legacyFixture) checkIndexes() {
	t, liked, reposts, isReposted := fx.t, map[weibo.UserID][]weibo.MessageID{}, map[weibo.MessageID][]weibo.MessageID{}, map[weibo.MessageID]bool{}
	messages := slices.DeleteFunc(slices.Clone(fx.expected.Messages), func(m redistest.Format1Message) bool { return m.Entry == nil })
	slices.SortFunc(messages, func(a, b redistest.Format1Message) int { return cmp.Compare(b.ID, a.ID) })
	parentByComment := map[int64]weibo.MessageID{}
	for _, m := range messages {
		reposts[m.Entry.Origin] = append(reposts[m.Entry.Origin], m.ID)
		if m.Entry.Author == fx.expected.Viewer && strings.TrimSpace(m.Entry.Content) == "" {
			isReposted[m.Entry.Origin] = true
		}
		for _, user := range m.Likers {
			liked[user] = append(liked[user], m.ID)
		}
		for _, c := range m.CommentList {
			parentByComment[int64(c)] = m.ID
		}
	}
	for _, m := range messages {
		resolved := fx.resolveMessage(m.ID)
		if resolved.Entry == nil {
			continue
		}
		requireEqualItems(t, resolved.Likers, slices.Sorted(slices.Values(readProfileIDs(t, func(after feed.Cursor, n int) (feed.Page[feed.Profile], error) {
			return fx.Likers(ctx, 0, m.ID, after, n)
		}))), "likers of %d", m.ID)
		requireEqualItems(t, reposts[resolved.ID], getEntryIDs(newResult(fx.Reposts(ctx, 0, m.ID, "", 100)).Must(t).Items), "reposts of %d", m.ID)
		e := newResult(fx.Entries(ctx, fx.expected.Viewer, []weibo.MessageID{m.ID})).Must(t)[0]
		require.Equal(t, len(reposts[resolved.ID]), e.Reposts, "reposts of %d", m.ID)
		require.Equal(t, isReposted[resolved.ID], e.Reposted, "reposted %d", m.ID)
	}
	for _, u := range fx.expected.Users {
		requireEqualItems(t, u.Fans, slices.Sorted(slices.Values(readProfileIDs(t, func(after feed.Cursor, n int) (feed.Page[feed.Profile], error) {
			return fx.Fans(ctx, 0, u.ID, after, n)
		}))), "fans of %d", u.ID)
		requireEqualItems(t, u.Following, slices.Sorted(slices.Values(readProfileIDs(t, func(after feed.Cursor, n int) (feed.Page[feed.Profile], error) {
			return fx.Following(ctx, 0, u.ID, after, n)
		}))), "followed by %d", u.ID)
		require.ElementsMatch(t, liked[u.ID], getEntryIDs(newResult(fx.Liked(ctx, 0, u.ID, "", 100)).Must(t).Items), "liked by %d", u.ID)
		var expected, actual [][2]int64
		for _, c := range slices.Backward(fx.expected.Comments) {
			if c.Author == u.ID {
				expected = append(expected, [2]int64{c.ID, int64(parentByComment[c.ID])})
			}
		}
		for _, c := range newResult(fx.CommentsBy(ctx, u.ID, "", 100)).Must(t).Items {
			actual = append(actual, [2]int64{int64(c.ID), int64(c.Message)})
		}
		require.Equal(t, expected, actual, "comments by %d", u.ID)
	}
}

func TestRebuild_MigratesFormat1(t *testing.T) {
	forEachMigrationBackend(t, func(t *testing.T, fx legacyFixture) {
		// After an interrupted migration the data is still in format 1.
		interceptor := fx.db.NewInterceptor()
		interceptor.RunAfterCommand(500, redistest.InjectCrash)
		require.ErrorIs(t, newResult(feed.New(interceptor.Client).Rebuild(ctx, nil)).Err, redistest.ErrDisconnected)
		fx.requireMigrationErrors()

		assert.Positive(t, newResult(feed.New(fx.db.NewClient()).Rebuild(ctx, nil)).Must(t))
		assert.Empty(t, slices.Concat(fx.db.Keys("*::inbox"), fx.db.Keys("*::card")), "format 1 cache keys")
		fx.checkLegacyReads()
		fx.checkIndexes()
		fx.checkLogins()
		assert.Zero(t, newResult(fx.Repair(ctx)).Must(t))
		assert.Zero(t, newResult(fx.Rebuild(ctx, nil)).Must(t))

		users, ids := weibo.NewUser(fx.client), fx.expected.UserIDs
		for email, label := range map[string]string{"yu@xn--fsqu00a.xn--fiqs8s": "idn", "post@xn--gieerei-2va.example": "sharp-s",
			"irem@example.com": "dotted-alone", "noor@example.com": "zero-width", "wei@example.com": "full-width"} {
			assert.Equal(t, ids[label], newResult(users.TryLogin(ctx, email, "pw-"+label)).Value.ID, label)
		}
		newResult(users.Create(ctx, "Other Post", "post@giesserei.example", "pw")).Must(t)

		// Two accounts can have the same normalized email. Removing it from one must not lock out the other.
		accounts := account.New(fx.client)
		require.NoError(t, accounts.Delete(ctx, ids["ada-unicode"]))
		require.NoError(t, accounts.SetEmail(ctx, ids["ilkay"], "second@example.com"))
		assert.Equal(t, ids["ada-punycode"], newResult(users.TryLogin(ctx, "ada@xn--grn-ioa.example", "pw-ada-punycode")).Must(t).ID)
		assert.Equal(t, ids["ilkay-dotted"], newResult(users.TryLogin(ctx, "İlkay@example.com", "pw-ilkay-dotted")).Must(t).ID)

		// A delete removes data that format 1 wrote from every list.
		popular := fx.expected.MessageIDs["popular"]
		assert.True(t, newResult(fx.Unrepost(ctx, kai, popular)).Must(t))
		assert.Equal(t, []weibo.MessageID{fx.expected.MessageIDs["quote"]}, getEntryIDs(newResult(fx.Reposts(ctx, 0, popular, "", 10)).Must(t).Items))
		require.NoError(t, fx.Erase(ctx, kai))
		assert.ErrorIs(t, newResult(weibo.NewMessage(fx.client).GetByID(ctx, fx.expected.MessageIDs["unpublished"])).Err, weibo.ErrNotFound)
		assert.NotContains(t, newResult(weibo.NewCommentList(fx.client, popular).Paging(ctx, 1, 10)).Must(t), fx.expected.CommentIDs["pushed-twice"])
	})
}

func TestFormat1_AcceptsNewWritesAfterMigration(t *testing.T) {
	forEachMigrationBackend(t, func(t *testing.T, fx legacyFixture) {
		newResult(fx.Rebuild(ctx, nil)).Must(t)
		legacyIDs, pullModeAuthor, comments := fx.expected.MessageIDs, fx.expected.UserIDs["star"], fx.expected.CommentIDs
		home := fx.readHomeIDs(mei, 100)
		newUser := newResult(weibo.NewUser(fx.client).Create(ctx, "New User", "new-user@example.com", "pw")).Must(t)
		fx.followUsers(newUser, pullModeAuthor)
		fx.followUsers(mei, newUser)
		assert.False(t, newResult(fx.Follow(ctx, mei, lin)).Must(t))
		assert.True(t, newResult(fx.Unfollow(ctx, kai, lin)).Must(t))
		pushedPost, pulledPost := fx.postMessages(newUser, 1)[0], fx.postMessages(pullModeAuthor, 1)[0]
		quote := newResult(fx.Repost(ctx, lin, "again", legacyIDs["popular"])).Must(t).ID
		assert.False(t, newResult(fx.Like(ctx, mei, legacyIDs["popular"])).Must(t))
		assert.True(t, newResult(fx.Like(ctx, lin, legacyIDs["popular"])).Must(t))
		assert.True(t, newResult(fx.Like(ctx, lin, pushedPost)).Must(t))
		assert.True(t, newResult(fx.Unlike(ctx, lin, legacyIDs["by-mei"])).Must(t))
		added := newResult(fx.AddComment(ctx, newUser, legacyIDs["popular"], "new")).Must(t).ID
		require.NoError(t, fx.DeleteComment(ctx, kai, legacyIDs["popular"], comments["pushed-twice"]))
		require.NoError(t, fx.DeleteMessage(ctx, lin, legacyIDs["documented"]))
		require.NoError(t, fx.DeleteMessage(ctx, mei, legacyIDs["quote"]))
		home = slices.DeleteFunc(home, func(id weibo.MessageID) bool { return id == legacyIDs["documented"] || id == legacyIDs["quote"] })

		checkLists := func() {
			assert.Equal(t, append([]weibo.MessageID{quote, pulledPost, pushedPost}, home...), fx.readHomeIDs(mei, 3))
			assert.Equal(t, []weibo.MessageID{pulledPost, pushedPost, legacyIDs["large-2"], legacyIDs["large-1"]}, fx.readHomeIDs(newUser, 3))
			assert.NotContains(t, fx.readHomeIDs(kai, 3), legacyIDs["popular"])
			assert.Equal(t, []weibo.CommentID{added, comments["requested"], comments["pushed"], comments["by-feed"]}, fx.readCommentIDs(legacyIDs["popular"], 2))
			assert.ErrorIs(t, newResult(weibo.NewComment(fx.client).GetByID(ctx, comments["on-documented"])).Err, weibo.ErrNotFound)
			var counts [][]any
			for _, e := range newResult(fx.Entries(ctx, lin, []weibo.MessageID{legacyIDs["popular"], legacyIDs["by-mei"], pushedPost})).Must(t) {
				counts = append(counts, []any{e.Likes, e.Liked, e.Comments})
			}
			assert.Equal(t, [][]any{{36, true, 4}, {0, false, 1}, {1, true, 0}}, counts)
		}
		checkLists()
		assert.Zero(t, newResult(fx.Rebuild(ctx, nil)).Must(t))
		checkLists()
		assert.Equal(t, []weibo.MessageID{pushedPost, legacyIDs["popular"], legacyIDs["blank-1"]}, getEntryIDs(newResult(fx.Liked(ctx, 0, lin, "", 10)).Must(t).Items))
		assert.Equal(t, newUser, newResult(fx.Fans(ctx, 0, pullModeAuthor, "", 1)).Must(t).Items[0].ID)
		assert.Equal(t, lin, newResult(fx.Likers(ctx, 0, legacyIDs["popular"], "", 1)).Must(t).Items[0].ID)
		assert.Equal(t, []weibo.MessageID{quote, legacyIDs["blank-2"], legacyIDs["blank-1"]}, getEntryIDs(newResult(fx.Reposts(ctx, 0, legacyIDs["popular"], "", 10)).Must(t).Items))
	})
}

// A service that chose its own user and message IDs has no ID generator key that identifies the format.
// Only the calls that find an index missing can detect it.
func TestFormat1_DatabaseWithOnlyFollows(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.db.Do("SADD", fx.db.Key("user::{1}::following"), 2)
		fx.db.Do("SADD", fx.db.Key("user::{2}::fans"), 1)
		fans := func(after feed.Cursor, n int) (feed.Page[feed.Profile], error) { return fx.Fans(ctx, 0, mei, after, n) }
		following := func(after feed.Cursor, n int) (feed.Page[feed.Profile], error) {
			return fx.Following(ctx, 0, lin, after, n)
		}
		for range 2 {
			assert.ErrorIs(t, newResult(fans("", 10)).Err, weibo.ErrMigrationRequired)
			assert.ErrorIs(t, newResult(following("", 10)).Err, weibo.ErrMigrationRequired)
			assert.ErrorIs(t, fx.Erase(ctx, lin), weibo.ErrMigrationRequired)
			fx.followUsers(kai, mei)
			fx.followUsers(lin, kai)
		}
		posts := fx.postMessages(mei, 2)
		assert.Equal(t, posts, fx.readHomeIDs(lin, 10))

		assert.Positive(t, newResult(fx.Rebuild(ctx, nil)).Must(t))
		assert.Equal(t, []weibo.UserID{kai, lin}, readProfileIDs(t, fans))
		assert.Equal(t, []weibo.UserID{kai, mei}, readProfileIDs(t, following))
		assert.Zero(t, newResult(fx.Rebuild(ctx, nil)).Must(t))
	})
}

func TestFormat2_NewDatabaseNeedsNoMigration(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		for name := range getIndexDependentCalls(fx, 0, 0) {
			user := newResult(weibo.NewUser(fx.client).Create(ctx, name, name+"@example.com", "pw")).Must(t)
			assert.NoError(t, getIndexDependentCalls(fx, user, fx.postMessages(user, 1)[0])[name](), name)
		}
	})
}

// format2Commands writes every kind of key in docs/keys.md. Services have stored such data, so never edit
// it to make a test pass. In a value, "_" stands for a space.
var format2Commands = []string{
	"HSET clock::user last 1777896000000000 offset 0",
	"HSET clock::message last 1777896000000003 offset 0",
	"HSET clock::comment last 1777896000000005 offset 0",
	"HSET {accounts}::identities 1777896000000000 Ｌin林\nLin@Example.com",
	"HSET {accounts}::emails lin@example.com 1777896000000000",
	"HSET {accounts}::names lin林 1777896000000000",
	"HSET user::{1777896000000000} name Ｌin林 email Lin@Example.com password $argon2id$v=19$m=8,t=1,p=1$i6ePI7sGciMyoMwlvNz/jg$1Dal+UnTimZRrJlGRCYUsy/LpJynxs3ZKQErrogk94c",
	"SET user::{1777896000000000}::name Ｌin林",
	"SET user::{1777896000000000}::large notified",
	"SADD user::{1777896000000000}::fans 2",
	"ZADD user::{1777896000000000}::fan_order -1777896000000009 last 1777896000000009 2",
	"SADD user::{2}::following 1777896000000000",
	"ZADD user::{2}::following_order -1777896000000009 last 1777896000000009 1777896000000000",
	"SADD user::{3}::following 2",
	"ZADD user::{3}::following_order -1 former 1 2",
	"ZADD journal::follow::7 1777896000000 3_2_0_0:token",
	"HSET message::{1777896000000001} author 1777896000000000 time 1777896000000001 origin 0 content Hello posted 1 likes 1 comments 2 reposts 1",
	"SET message::{1777896000000001}::view 000000000100000000020000000001\x80\xa0\x9c\xdc\xca\x9f\x94\x03\x00\x00\x08Ｌin林Hello",
	"SET message::{1777896000000001}::written 2089604772",
	"SET user::{1777896000000000}::request::message::a7937b64b8caa58f03721bb6bacf5c78 1777896000000001_1777896000000001_0",
	"ZADD user::1777896000000000::personal_timeline 1777896000000001 1777896000000001",
	"SET outbox::{weibo::user::1777896000000000::personal_timeline} 1_1_1777896000000001_",
	"SADD message::{1777896000000001}::likes 2",
	"ZADD message::{1777896000000001}::like_order -1777896000000009 last 1777896000000009 2",
	"SADD user::{2}::liked 1777896000000001",
	"ZADD user::{2}::liked_order -1777896000000009 last 1777896000000009 1777896000000001",
	"HSET message::{1777896000000002} author 2 time 1777896000000002 origin 1777896000000001 content _ posted 1",
	"ZADD message::{1777896000000001}::reposts 1777896000000002 1777896000000002",
	"ZADD user::{2}::plain_reposts 1777896000000001 1777896000000002",
	"SADD user::{2}::reposted 1777896000000001",
	"ZADD user::2::personal_timeline 1777896000000002 1777896000000002",
	"SET outbox::{weibo::user::2::personal_timeline} 0_1_1777896000000002_",
	"ZADD user::2::custom_timeline 1777896000000001 1777896000000001",
	"HSET message::{1777896000000003} author 3 time 1777896000000003 origin 0 content Draft",
	"ZADD user::{3}::created 1777896000000003 1777896000000003",
	"HSET comment::{1777896000000004} author 2 time 1777896000000004 origin 1777896000000001 content Welcome",
	"ZADD user::{2}::comments 1777896000000004 1777896000000004",
	"SET comment::{1777896000000004}::written 1839342913",
	"SET user::{2}::request::comment::a7937b64b8caa58f03721bb6bacf5c78 1777896000000004_1777896000000004_1777896000000001",
	"HSET comment::{1777896000000005} author 3 time 1777896000000005 origin 0 content Pushed pushed _1777896000000001_",
	"ZADD user::{3}::comments 1777896000000005 1777896000000005",
	"RPUSH message::{1777896000000001}::comments 1777896000000005 1777896000000004",
	"ZADD message::{1777896000000001}::comment_order -1777896000000005 last 1777896000000004 1777896000000004 1777896000000005 1777896000000005",
	"RPUSH user::{2}::home t12345678 \x62\x8c\x55\x18\xdf\x00\x01\x0a\x80\xa0\x9c\xdc\xca\x9f\x94\x03\x81\x01\xff\xdf\xe3\xa3\xb5\xe0\xeb\x0c\x00\x80\xa0\x9c\xdc\xca\x9f\x94\x03 \x70\xfe\xdf\xe3\xa3\xb5\xe0\xeb\x0c\x00\x02",
	"SADD set::tags go",
}

func TestFormat2_HandWrittenKeysOpenIntact(t *testing.T) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) {
		db.Prefix = "weibo"
		fx := newFixture(t, db)
		for _, line := range format2Commands {
			words, args := strings.Split(line, " "), redis.Args{}
			for _, word := range words[2:] {
				args = args.Add(strings.ReplaceAll(word, "_", " "))
			}
			fx.db.Do(words[0], fx.db.Key("%s", words[1]), args...)
		}
		const baseID = 1777896000000000 // the account's ID; the next five numbers are the IDs and timestamps of the records
		getTime := func(n int64) time.Time { return time.UnixMicro(baseID + n).UTC() }
		hello := feed.Entry{MessageInfo: weibo.MessageInfo{ID: baseID + 1, Author: baseID, Content: "Hello", Time: getTime(1)},
			AuthorName: "Ｌin林", Likes: 1, Comments: 2, Reposts: 1, Liked: true, Reposted: true}
		repost := feed.Entry{MessageInfo: weibo.MessageInfo{ID: baseID + 2, Author: mei, Content: " ", Time: getTime(2), Origin: hello.ID},
			Likes: 1, Comments: 2, Reposts: 1, Liked: true, Reposted: true, Original: &hello}
		welcome := feed.Comment{CommentInfo: weibo.CommentInfo{ID: baseID + 4, Author: mei, Content: "Welcome", Time: getTime(4)}, Message: hello.ID}
		pushed := feed.Comment{CommentInfo: weibo.CommentInfo{ID: baseID + 5, Author: kai, Content: "Pushed", Time: getTime(5)}, Message: hello.ID}

		// The hash is changed to prove that the caches are read: a cache that failed to decode would be ignored or
		// replaced.
		fx.db.Do("HSET", fx.db.Key("message::{%d}", hello.ID), "content", "not from the cache")
		assert.Equal(t, []feed.Entry{repost, hello}, newResult(fx.Home(ctx, mei, "", 10)).Must(t).Items)
		assert.Equal(t, []string{"t12345678"}, fx.db.Strings("LRANGE", fx.inboxKey(mei), 0, 0))
		fx.db.Do("HSET", fx.db.Key("message::{%d}", hello.ID), "content", hello.Content)

		assert.Equal(t, []feed.Comment{pushed, welcome}, newResult(fx.Comments(ctx, hello.ID, "", 10)).Must(t).Items)
		assert.Equal(t, []feed.Comment{pushed}, newResult(fx.CommentsBy(ctx, kai, "", 10)).Must(t).Items)
		assert.Equal(t, []feed.Entry{hello}, newResult(fx.Liked(ctx, mei, mei, "", 10)).Must(t).Items)
		assert.Equal(t, []feed.Entry{repost}, newResult(fx.Reposts(ctx, mei, hello.ID, "", 10)).Must(t).Items)
		assert.Equal(t, hello.MessageInfo, newResult(fx.Post(ctx, baseID, "again", feed.RequestID("first"))).Must(t))
		assert.Equal(t, welcome.CommentInfo, newResult(fx.AddComment(ctx, mei, hello.ID, "again", feed.RequestID("first"))).Must(t))
		assert.Equal(t, repost.MessageInfo, newResult(fx.Repost(ctx, mei, "", hello.ID)).Must(t))
		assert.Equal(t, 1, newResult(fx.Repair(ctx)).Must(t))
		assert.Equal(t, []feed.Profile{{ID: mei, Following: 1, Fans: 1, Messages: 1, FollowsViewer: true}},
			newResult(fx.Likers(ctx, baseID, hello.ID, "", 10)).Must(t).Items)

		users := weibo.NewUser(fx.client)
		assert.Equal(t, weibo.UserInfo{ID: baseID, Name: "Ｌin林", Email: "Lin@Example.com"}, newResult(users.TryLogin(ctx, "lin@example.com", "correct horse")).Must(t))
		assert.ErrorIs(t, newResult(users.Create(ctx, "LIN林", "other@example.com", "pw")).Err, weibo.ErrNameTaken)
		assert.Equal(t, []weibo.MessageID{hello.ID}, newResult(weibo.NewTimeline(fx.client).CustomPaging(ctx, mei, 1, 10)).Must(t))
		assert.True(t, newResult(weibo.NewUniqueSet(fx.client, "tags").IsInclude(ctx, "go")).Must(t))
		fx.postMessages(baseID, 1)
		fx.audit(kai)
		assert.Zero(t, fx.requireRebuildConverges(kai))
	})
}
