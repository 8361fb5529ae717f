package feed_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// newSnapshotCluster starts a cluster whose nodes support [restoreSnapshot].
func newSnapshotCluster(t *testing.T) *redistest.DB {
	config := redistest.Config{Shards: 3}
	if version, _ := exec.Command(newResult(redistest.FindServerProgram()).Value, "--version").Output(); !strings.Contains(string(version), " v=6.") {
		config.Args = []string{"--enable-debug-command", "local"}
	}
	return redistest.StartDedicated(t, config)
}

// restoreSnapshot discards the writes since the last SAVE on node, as a failover to a lagging replica does.
func restoreSnapshot(t *testing.T, node *redistest.Node) {
	newResult(node.Do("DEBUG", "RELOAD", "NOSAVE")).Must(t)
}

// An extendedFixture adds the data that verifiableWrites need: a plain repost by Kai, a comment that is in
// no list, a block of Zoe by Kai, and Ann, who has an account, a message in two topics and a follower.
type extendedFixture struct {
	seededFixture
	ann             weibo.UserID
	annMessage      weibo.MessageID
	unlistedComment weibo.CommentID
}

func newExtendedFixture(t *testing.T, db *redistest.DB) extendedFixture {
	s := extendedFixture{seededFixture: newSeededFixture(t, db)}
	newResult(s.Repost(ctx, kai, "", s.message)).Must(t)
	s.unlistedComment = newResult(weibo.NewComment(s.client).Create(ctx, zoe, "new")).Must(t)
	s.ann = newResult(weibo.NewUser(s.client).Create(ctx, "Ann", "ann@example.com", "pw")).Must(t)
	s.followUsers(mei, s.ann)
	s.annMessage = newResult(s.Post(ctx, s.ann, "by Ann", withTopics)).Must(t).ID
	newResult(s.BlockUser(ctx, kai, zoe)).Must(t)
	return s
}

func (s extendedFixture) getSeededEntry(viewer weibo.UserID) feed.Entry {
	return newResult(s.Entries(ctx, viewer, []weibo.MessageID{s.message})).Must(s.t)[0]
}

func (s extendedFixture) homeContains(reader weibo.UserID, content string) bool {
	return slices.ContainsFunc(newResult(s.Home(ctx, reader, "", 20)).Must(s.t).Items, func(e feed.Entry) bool { return e.Content == content })
}

func (s extendedFixture) topicContains(name, content string) bool {
	return slices.ContainsFunc(newResult(s.ListTopic(ctx, 0, name, "", 20)).Must(s.t).Items, func(e feed.Entry) bool { return e.Content == content })
}

func (s extendedFixture) isBlocked(user, target weibo.UserID) bool {
	return newResult(s.Profiles(ctx, user, []weibo.UserID{target})).Must(s.t)[0].Blocked
}

// logIn returns the user's ID, or 0 for ErrBadCredentials.
func (fx fixture) logIn(email, password string) weibo.UserID {
	user, err := weibo.NewUser(fx.client).TryLogin(ctx, email, password)
	if err != nil {
		require.ErrorIs(fx.t, err, weibo.ErrBadCredentials)
	}
	return user.ID
}

// postInterruptedBeforeFanOut posts as Lin, and disconnects the client at its first push to an inbox.
func (fx fixture) postInterruptedBeforeFanOut(content string) {
	interceptor := fx.db.NewInterceptor()
	interceptor.SetHook(func(command []string, forward func() error) error {
		if command[0] == "RPUSHX" {
			return redistest.ErrDisconnected
		}
		return forward()
	})
	require.ErrorIs(fx.t, newResult(feed.New(interceptor.Client).Post(ctx, lin, content)).Err, redistest.ErrDisconnected)
}

// A verifiableWrite is a write and a predicate that reports whether it has taken effect.
type verifiableWrite struct {
	run       func(extendedFixture) error
	isApplied func(extendedFixture) bool
	isRemoval bool
}

var verifiableWrites = map[string]verifiableWrite{
	"post": {run: func(s extendedFixture) error { return newResult(s.Post(ctx, lin, "new", feed.RequestID("r"))).Err },
		isApplied: func(s extendedFixture) bool { return s.homeContains(mei, "new") }},
	"repost": {run: func(s extendedFixture) error { return newResult(s.Repost(ctx, zoe, "", s.message)).Err },
		isApplied: func(s extendedFixture) bool { return s.getSeededEntry(zoe).Reposted }},
	"create message": {run: func(s extendedFixture) error {
		return newResult(weibo.NewMessage(s.client).Create(ctx, zoe, "new", s.message)).Err
	},
		isApplied: func(s extendedFixture) bool { return s.getSeededEntry(zoe).Reposts == 2 }},
	"follow": {run: func(s extendedFixture) error { return newResult(s.Follow(ctx, zoe, lin)).Err },
		isApplied: func(s extendedFixture) bool { return s.homeContains(zoe, "post 0") }},
	"like": {run: func(s extendedFixture) error { return newResult(s.Like(ctx, kai, s.message)).Err },
		isApplied: func(s extendedFixture) bool { return s.getSeededEntry(kai).Liked }},
	"comment": {run: func(s extendedFixture) error {
		return newResult(s.AddComment(ctx, zoe, s.message, "new", feed.RequestID("r"))).Err
	},
		isApplied: func(s extendedFixture) bool { return len(s.readCommentIDs(s.message, 20)) == 3 }},
	"push comment": {run: func(s extendedFixture) error {
		return weibo.NewCommentList(s.client, s.message).Push(ctx, s.unlistedComment)
	},
		isApplied: func(s extendedFixture) bool { return len(s.readCommentIDs(s.message, 20)) == 3 }},
	"post with topics": {run: func(s extendedFixture) error {
		return newResult(s.Post(ctx, lin, "new", withOtherTopics, withMetadata)).Err
	},
		isApplied: func(s extendedFixture) bool { return s.topicContains(topicNames[2], "new") }},
	"edit": {run: func(s extendedFixture) error {
		return newResult(s.EditMessage(ctx, s.ann, s.annMessage, "edited", withOtherTopics)).Err
	},
		isApplied: func(s extendedFixture) bool { return s.topicContains(topicNames[2], "edited") }},
	"block": {run: func(s extendedFixture) error { return newResult(s.BlockUser(ctx, lin, kai)).Err },
		isApplied: func(s extendedFixture) bool { return s.isBlocked(lin, kai) }},
	"sign up": {run: func(s extendedFixture) error {
		return newResult(weibo.NewUser(s.client).Create(ctx, "Bo", "bo@example.com", "pw")).Err
	},
		isApplied: func(s extendedFixture) bool { return s.logIn("bo@example.com", "pw") != 0 }},
	"set name": {run: func(s extendedFixture) error { return account.New(s.client).SetName(ctx, s.ann, "Anna") },
		isApplied: func(s extendedFixture) bool {
			return newResult(s.Personal(ctx, 0, s.ann, "", 1)).Must(s.t).Items[0].AuthorName == "Anna"
		}},
	"set email": {run: func(s extendedFixture) error { return account.New(s.client).SetEmail(ctx, s.ann, "anna@example.com") },
		isApplied: func(s extendedFixture) bool { return s.logIn("anna@example.com", "pw") == s.ann }},
	"set password": {run: func(s extendedFixture) error { return account.New(s.client).SetPassword(ctx, s.ann, "new") },
		isApplied: func(s extendedFixture) bool { return s.logIn("ann@example.com", "new") == s.ann }},

	"delete": {func(s extendedFixture) error { return s.DeleteMessage(ctx, lin, s.message) },
		func(s extendedFixture) bool { return !slices.Contains(s.readHomeIDs(mei, 20), s.message) }, true},
	"unrepost": {func(s extendedFixture) error { return newResult(s.Unrepost(ctx, kai, s.message)).Err },
		func(s extendedFixture) bool { return !s.getSeededEntry(kai).Reposted }, true},
	"unfollow": {func(s extendedFixture) error { return newResult(s.Unfollow(ctx, kai, lin)).Err },
		func(s extendedFixture) bool { return !slices.Contains(s.readHomeIDs(kai, 20), s.message) }, true},
	"unblock": {func(s extendedFixture) error { return newResult(s.UnblockUser(ctx, kai, zoe)).Err },
		func(s extendedFixture) bool { return !s.isBlocked(kai, zoe) }, true},
	"unlike": {func(s extendedFixture) error { return newResult(s.Unlike(ctx, mei, s.message)).Err },
		func(s extendedFixture) bool { return !s.getSeededEntry(mei).Liked }, true},
	"delete comment": {func(s extendedFixture) error { return s.DeleteComment(ctx, mei, s.message, s.meiComment) },
		func(s extendedFixture) bool { return !slices.Contains(s.readCommentIDs(s.message, 20), s.meiComment) }, true},
	"erase": {func(s extendedFixture) error { return s.Erase(ctx, kai) },
		func(s extendedFixture) bool { return s.getSeededEntry(kai).Reposts == 0 }, true},
	"delete account": {func(s extendedFixture) error { return account.New(s.client).Delete(ctx, s.ann) },
		func(s extendedFixture) bool { return s.logIn("ann@example.com", "pw") == 0 }, true},
}

// A testAccount is an account with a message, a comment on that message and a follower. Its name is also
// its password, the local part of its email, and the content of the message and the comment.
type testAccount struct {
	name    string
	user    weibo.UserID
	message weibo.MessageID
	comment weibo.CommentID
}

// createAccount also checks that the new account has no data of another user.
func (fx fixture) createAccount(name string) testAccount {
	t := fx.t
	owner := testAccount{name: name, user: newResult(weibo.NewUser(fx.client).Create(ctx, name, name+"@example.com", name)).Must(t)}
	require.Equal(t, []feed.Profile{{ID: owner.user, Name: name}}, newResult(fx.Profiles(ctx, 0, []weibo.UserID{owner.user})).Must(t))
	require.Empty(t, fx.readHomeIDs(owner.user, 10))
	post := newResult(fx.Post(ctx, owner.user, name)).Must(t)
	require.Equal(t, []feed.Entry{{MessageInfo: post, AuthorName: name}}, newResult(fx.Home(ctx, owner.user, "", 10)).Must(t).Items)
	owner.message, owner.comment = post.ID, newResult(fx.AddComment(ctx, owner.user, post.ID, name)).Must(t).ID
	require.Equal(t, []weibo.CommentID{owner.comment}, fx.readCommentIDs(owner.message, 10))
	fx.followUsers(workloadUserCount+1, owner.user)
	return owner
}

// checkSurvivingData checks that each surviving record of owner is unchanged and that no password of others
// logs in to it. It reports whether every record survived.
func (fx fixture) checkSurvivingData(owner testAccount, others []testAccount) bool {
	t, user := fx.t, fx.logIn(owner.name+"@example.com", owner.name)
	require.Contains(t, []weibo.UserID{0, owner.user}, user)
	for _, other := range others {
		require.Zero(t, fx.logIn(owner.name+"@example.com", other.name))
	}
	message, messageErr := weibo.NewMessage(fx.client).GetByID(ctx, owner.message)
	if !errors.Is(messageErr, weibo.ErrNotFound) {
		require.Equal(t, owner.name, message.Content, messageErr)
	}
	comment, commentErr := weibo.NewComment(fx.client).GetByID(ctx, owner.comment)
	if !errors.Is(commentErr, weibo.ErrNotFound) {
		require.Equal(t, owner.name, comment.Content, commentErr)
	}
	require.Subset(t, []weibo.MessageID{owner.message}, fx.readPersonalIDs(owner.user, 10))
	return user != 0 && messageErr == nil && commentErr == nil
}

// requireRebuildConverges checks that the audit passes after one Rebuild and that a second repairs nothing.
// It returns the repair count of the first.
func (fx fixture) requireRebuildConverges(last weibo.UserID) int {
	fx.t.Helper()
	repairCount := newResult(fx.Rebuild(ctx, nil)).Must(fx.t)
	fx.audit(last)
	require.Zero(fx.t, newResult(fx.Rebuild(ctx, nil)).Must(fx.t), "number of repairs by a second Rebuild")
	return repairCount
}

// rebuildAndResolveConflicts runs Rebuild and returns its repair count. If it reports a conflict, each listed
// account must share its name or email with another, and is given a new name and email.
func (fx fixture) rebuildAndResolveConflicts() int {
	repairCount, err := fx.Rebuild(ctx, nil)
	var conflict *feed.ConflictError
	if !errors.As(err, &conflict) {
		require.NoError(fx.t, err)
		return repairCount
	}
	require.NotEmpty(fx.t, conflict.UserIDs)
	accounts, state := account.New(fx.client), fx.readStoredState(0)
	for _, user := range conflict.UserIDs {
		hasDuplicate := slices.ContainsFunc(slices.Collect(maps.Keys(state.names)), func(other weibo.UserID) bool {
			return other != user &&
				(state.names[other] == state.names[user] || state.readAccountField(other, "email") == state.readAccountField(user, "email"))
		})
		require.True(fx.t, hasDuplicate, "user %d is in ConflictError.UserIDs, but its name and email are unique", user)
	}
	for _, user := range conflict.UserIDs {
		name := fmt.Sprint("resolved", user, "-", rand.Uint32())
		require.NoError(fx.t, accounts.SetName(ctx, user, name))
		require.NoError(fx.t, accounts.SetEmail(ctx, user, name+"@example.com"))
	}
	return repairCount
}

// checkLaterWrites checks that reader, as a new follower of Lin, receives Lin's next post.
func (fx fixture) checkLaterWrites(reader weibo.UserID) {
	fx.followUsers(reader, lin)
	fx.readHomeIDs(reader, 20)
	post := fx.postMessages(lin, 1)[0]
	require.Equal(fx.t, post, fx.readHomeIDs(reader, 20)[0], "first item of Home after a new post")
}

// In each row, the shard of the key lostKey loses a write, and the shards of keptKeys do not. Each is a
// pattern that selects the last matching key that the write changed. SEEDED stands for the ID of the seeded message.
func TestRebuild_AfterShardLosesPartOfWrite(t *testing.T) {
	t.Parallel()
	const message, comment, user = `^message::\{\d+\}$`, `^comment::\{\d+\}$`, `^user::\{\d+\}$`
	const seededMessage, linTimeline = `^message::\{SEEDED\}$`, "::1::personal_timeline$"
	rows := []struct {
		write, lostKey, keptKeys string
		survives                 bool
	}{
		{"post", message, "personal_timeline$", false},
		{"post", "personal_timeline$", message, true},
		{"post", `\{2\}::home`, message, true},
		{"post", "clock", message, true},
		{"post", "request", message, true},
		{"pull-mode post", "outbox", "large " + message, true},
		{"pull-mode post", "large", "outbox " + message, true},
		{"repost", message, "reposted", false},
		{"repost", "reposted", message, true},
		{"repost", "::reposts", message, true},
		{"create message", "created", message, true},
		{"delete", seededMessage, linTimeline, false},
		{"delete", linTimeline, seededMessage, true},
		{"delete", comment, seededMessage, true},
		{"delete", "liked", seededMessage, true},
		{"unrepost", "::reposts", message, true},
		{"unrepost", "reposted", message, true},
		{"unrepost", message, "reposted", false},
		{"follow", "following", "fans", false},
		{"follow", "fans", "following", true},
		{"unfollow", "following", "fans", false},
		{"unfollow", "fans", "following", true},
		{"like", "likes", "liked", false},
		{"like", "liked", "likes", true},
		{"unlike", "likes", "liked", false},
		{"unlike", "liked", "likes", true},
		{"comment", comment, "comment_order", false},
		{"comment", "comment_order", comment, true},
		{"comment", `^user.*comments`, comment, true},
		{"comment", "clock", comment, true},
		{"push comment", comment, "comment_order", true},
		{"push comment", "comment_order", comment, true},
		{"delete comment", comment, "comment_order", false},
		{"delete comment", "comment_order", comment, true},
		{"sign up", user, "accounts", false},
		{"sign up", "accounts", user, true},
		{"sign up", "clock", user, true},
		{"set name", "accounts", user, false},
		{"set name", user, "accounts", true},
		{"set email", "accounts", user, false},
		{"set email", user, "accounts", true},
		{"delete account", "accounts", user, true},
		{"delete account", user, "accounts", false},
		{"delete account", message, user, true},
		{"delete account", "personal_timeline$", user, true},
		{"delete account", "following", user, true},
		{"delete account", "topic", user, true},
		{"post with topics", message, "topic", false},
		{"post with topics", "topic", message, true},
		{"edit", message, "topic", false},
		{"edit", "topic", message, true},
		{"block", "blocking", "blocked_by", false},
		{"block", "blocked_by", "blocking", true},
		{"block", "following", "blocking", true},
		{"unblock", "blocking", "blocked_by", false},
		{"unblock", "blocked_by", "blocking", true},
		{"interrupted post", "journal", message, true},
	}
	writes := maps.Clone(verifiableWrites)
	writes["pull-mode post"] = writes["post"]
	writes["interrupted post"] = verifiableWrite{isApplied: writes["post"].isApplied, run: func(s extendedFixture) error {
		s.postInterruptedBeforeFanOut("new")
		return nil
	}}
	db := newSnapshotCluster(t)
	for i, row := range rows {
		isSampled := i%12 == 0 && row.write != "pull-mode post" || row.write == "comment" && row.lostKey == comment
		if !redistest.IsExhaustive() && !isSampled {
			continue
		}
		t.Run(row.write+"/"+row.lostKey, func(t *testing.T) {
			var s extendedFixture
			var lostNode *redistest.Node
			for attemptCount, onDistinctShards := 0, false; !onDistinctShards; attemptCount++ { // repeats until the generated IDs map to different shards
				require.Less(t, attemptCount, 100)
				db.DoOnAllNodes("FLUSHALL")
				s = newExtendedFixture(t, db)
				if row.write == "pull-mode post" {
					s.exceedPushLimit(lin)
				}
				db.DoOnAllNodes("SAVE")
				before := s.db.Dump()
				require.NoError(t, writes[row.write].run(s))
				after := s.db.Dump()
				lostNode = s.findNode(s.findChangedKey(before, after, row.lostKey))
				onDistinctShards = !slices.ContainsFunc(strings.Fields(row.keptKeys), func(pattern string) bool { return s.findNode(s.findChangedKey(before, after, pattern)) == lostNode })
			}
			lastUser, lastMessage, lastComment := getStoredIDs[weibo.UserID](s.fixture, "user", ""), getStoredIDs[weibo.MessageID](s.fixture, "message", ""),
				getStoredIDs[weibo.CommentID](s.fixture, "comment", "")
			restoreSnapshot(t, lostNode)

			s.fixture = s.withLostWrites().withClient(s.db.NewClient())
			owner := s.createAccount("later")
			require.Greater(t, owner.user, slices.Max(append(lastUser, s.ann)))
			require.Greater(t, owner.message, lastMessage[0])
			require.Greater(t, owner.comment, lastComment[0])
			for _, email := range []string{"ann@example.com", "anna@example.com", "bo@example.com"} {
				require.Zero(t, s.logIn(email, owner.name))
			}
			s.checkLaterWrites(zoe + 1)

			s.requireRebuildConverges(zoe)
			require.Equal(t, row.survives, writes[row.write].isApplied(s))
			if !row.survives {
				require.NoError(t, writes[row.write].run(s))
				require.True(t, writes[row.write].isApplied(s), "the repeated write must take effect")
			}
			s.checkLaterWrites(zoe + 2)
			require.True(t, s.checkSurvivingData(owner, nil))
		})
	}
}

func (s seededFixture) findChangedKey(before, after map[string][]string, pattern string) string {
	matches := regexp.MustCompile(strings.ReplaceAll(pattern, "SEEDED", fmt.Sprint(s.message))).MatchString
	for _, key := range slices.Backward(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))))) {
		if matches(key) && !slices.Equal(before[key], after[key]) {
			return s.db.Key("%s", key)
		}
	}
	require.FailNow(s.t, "no changed key matches the pattern", pattern)
	return ""
}

// Once its entry in the email index is lost, the first account cannot log in and its email can be
// registered again.
func TestRebuild_EmailRegisteredAgainAfterIndexLoss(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartMiniredis(t))
	first := fx.createAccount("first")
	for _, key := range fx.db.Keys("{accounts}*") {
		fx.db.Do("DEL", key)
	}
	second := newResult(weibo.NewUser(fx.client).Create(ctx, "second", "first@example.com", "second")).Must(t)
	checkAccounts := func() {
		assert.Equal(t, second, fx.logIn("first@example.com", "second"))
		assert.Zero(t, fx.logIn("first@example.com", "first"))
		assert.Empty(t, fx.readPersonalIDs(second, 10))
		assert.Equal(t, []weibo.MessageID{first.message}, fx.readPersonalIDs(first.user, 10))
	}
	checkAccounts()
	for range 2 {
		var conflict *feed.ConflictError
		require.ErrorAs(t, newResult(fx.Rebuild(ctx, nil)).Err, &conflict)
		assert.Equal(t, []weibo.UserID{first.user}, conflict.UserIDs)
		checkAccounts()
	}

	require.NoError(t, account.New(fx.client).SetEmail(ctx, first.user, "changed@example.com"))
	fx.requireRebuildConverges(0)
	checkAccounts()
	assert.Equal(t, first.user, fx.logIn("changed@example.com", "first"))
}

func TestIDs_GeneratedUserIDsAvoidCallerChosenRange(t *testing.T) {
	t.Parallel()
	forEachBackend(t, func(t *testing.T, fx fixture) {
		fx.followUsers(mei, lin)
		posts := fx.postMessages(lin, 2)
		owner := fx.createAccount("first")
		assert.Greater(t, owner.user, weibo.UserID(1<<50))
		assert.Less(t, owner.user, weibo.UserID(1<<53))
		assert.Equal(t, posts, fx.readHomeIDs(mei, 10))
	})
}

// disconnectReplica stops replication. The primary has no password, so a replica that sends one cannot
// reconnect.
func disconnectReplica(t *testing.T, replica *redistest.Node) {
	newResult(replica.Do("CONFIG", "SET", "masterauth", "none")).Must(t)
	newResult(replica.Do("CLIENT", "KILL", "TYPE", "master")).Must(t)
}

// failOverUnderLoad creates accounts while replica is disconnected, and again after promoteReplica. The
// first node must be the primary, and own the keys of all three ID generators.
func failOverUnderLoad(fx fixture, replica *redistest.Node, promoteReplica func(*workload) fixture) {
	t, primary := fx.t, fx.db.Nodes[0]
	createAccounts := func(name string) (all []testAccount) {
		for i := range 8 {
			all = append(all, fx.createAccount(fmt.Sprint(name, i)))
		}
		return all
	}
	early := fx.createAccount("early")
	require.NoError(t, redistest.WaitUntil("the replica to catch up", func() bool {
		return primary.Info("master_repl_offset", "INFO") == replica.Info("master_repl_offset", "INFO")
	}))
	load := startWorkload(fx, false)
	load.waitForSuccesses(100)
	disconnectReplica(t, replica)
	lagged := createAccounts("lagged")
	load.waitForSuccesses(100)
	primary.Kill()

	fx = promoteReplica(load)
	later, lostCount := createAccounts("later"), 0
	for _, owner := range lagged {
		if !fx.checkSurvivingData(owner, later) {
			lostCount++
		}
		assert.True(t, owner.user < later[0].user && owner.message < later[0].message && owner.comment < later[0].comment, "IDs must increase from %+v to %+v", owner, later[0])
	}
	assert.Positive(t, lostCount)
	load.stop()
	authors := map[weibo.MessageID]weibo.UserID{}
	for _, worker := range load.workers {
		for id := range worker.exists {
			require.Zero(t, authors[id], "message %d was allocated twice", id)
			authors[id] = worker.user
		}
	}
	for _, e := range newResult(fx.Entries(ctx, 0, slices.Collect(maps.Keys(authors)))).Must(t) {
		require.Equal(t, authors[e.ID], e.Author)
	}

	load = startWorkload(fx, false)
	newResult(fx.Rebuild(ctx, nil)).Must(t)
	load.verify()
	assert.Empty(t, load.takeErrors())
	for _, owner := range append(later, early) {
		assert.True(t, fx.checkSurvivingData(owner, nil), owner.name)
	}
}

func TestFailover_ClusterPromotesLaggingReplica(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, redistest.StartDedicated(t, redistest.Config{Shards: 3}))
	primary := fx.db.Nodes[0]
	for _, kind := range []string{"user", "message", "comment"} {
		if generatorKey := fx.db.Key("clock::%s", kind); fx.findNode(generatorKey) != primary {
			redistest.FinishMoves(fx.db.StartMove(newResult(redis.Int(primary.Do("CLUSTER", "KEYSLOT", generatorKey))).Must(t), fx.findNode(generatorKey), primary))
		}
	}
	replica := newResult(fx.db.AddReplica(primary)).Must(t)
	failOverUnderLoad(newFixture(t, fx.db), replica, func(load *workload) fixture {
		fx.db.Nodes = fx.db.Nodes[1:]
		newResult(replica.Do("CLUSTER", "FAILOVER", "TAKEOVER")).Must(t)
		for _, node := range fx.db.Nodes {
			require.NoError(t, redistest.WaitUntil("every node to route to the new primary", func() bool {
				_, err := node.Do("EXISTS", fx.db.Key("clock::user"))
				return err == nil || strings.HasSuffix(err.Error(), replica.Addr)
			}))
		}
		load.waitForSuccesses(100)
		return newFixture(t, fx.db).withLostWrites()
	})
}

func TestFailover_StandalonePromotesLaggingReplica(t *testing.T) {
	t.Parallel()
	db, newPrimary := redistest.StartDedicated(t, redistest.Config{}), redistest.StartDedicated(t, redistest.Config{})
	host, port, _ := net.SplitHostPort(db.Nodes[0].Addr)
	newPrimary.Prefix = db.Prefix
	newPrimary.DoOnAllNodes("REPLICAOF", host, port)
	require.NoError(t, redistest.WaitUntil("replication to start", func() bool { return newPrimary.Nodes[0].Info("master_link_status", "INFO") == "up" }))
	failOverUnderLoad(newFixture(t, db), newPrimary.Nodes[0], func(load *workload) fixture {
		load.stop()
		newPrimary.DoOnAllNodes("REPLICAOF", "NO", "ONE")
		// A single primary loses only a suffix of its writes, so Repair is sufficient.
		fx := newFixture(t, newPrimary)
		newResult(fx.Repair(ctx)).Must(t)
		fx.audit(workloadUserCount)
		return fx
	})
}
