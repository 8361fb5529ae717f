package main

import (
	"time"

	"github.com/mna/redisc"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/serverstats"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/internal/redistest"
)

func (s *suite) createAccount(index int) weibo.UserID {
	user := fixture.GetUserInfo(index)
	return measure.Must(weibo.NewUser(s.Client).Create(ctx, user.Name, user.Email, fixture.Password))
}

// getUsedMemory closes the client while it reads used_memory, to exclude the connections' buffers.
func (s *suite) getUsedMemory() float64 {
	measure.Check(s.Client.Close())
	defer s.OpenClient()
	measure.Check(redistest.WaitUntil("the connections to close", func() bool { return s.getInfoValue("connected_clients") == 1 }))
	return s.getInfoValue("used_memory")
}

// measureMemory reports the increase in the server's total memory for each record stored.
func measureMemory() {
	for _, listpackLimit := range []string{"64", "1024"} { // Redis's default, and a higher one
		config := newConfig("--hash-max-listpack-value", listpackLimit, "--latency-tracking", "no", "--slowlog-max-len", "0")
		runSuite("memory at hash-max-listpack-value "+listpackLimit, config, func(s *suite) {
			userCount := max(scaleSize(5000), 100)
			users, messages := make([]weibo.UserID, userCount), make([]weibo.MessageID, 20*userCount)
			getUser := func(i int) weibo.UserID { return users[i%userCount] }
			runRecordCase := func(name string, recordCount int, storeRecord func(index int)) {
				s.runRequiredCase(name, func() results {
					initialBytes := s.getUsedMemory()
					measure.RunParallel(recordCount, storeRecord)
					return results{}.add("bytes", "%.0f", (s.getUsedMemory()-initialBytes)/float64(recordCount))
				})
			}
			runRecordCase("an account", userCount, func(i int) { users[i] = s.createAccount(i) })
			s.runRequiredCase("a message of 120 bytes, at 20 per user", func() results {
				initialBytes := s.getUsedMemory()
				measure.RunParallel(len(messages), func(i int) { messages[i] = s.AddPost(getUser(i)) })
				cachedBytes := s.getUsedMemory()
				s.ExpireMessageCaches(messages)
				uncachedBytes, messageCount := s.getUsedMemory(), float64(len(messages))
				return results{}.
					add("bytes", "%.0f", (uncachedBytes-initialBytes)/messageCount).
					add("bytes of its cache entry", "%.0f", (cachedBytes-uncachedBytes)/messageCount)
			})
			runRecordCase("a follow, at 50 per user", 50*userCount, func(i int) {
				measure.Must(s.Follow(ctx, getUser(i), getUser(i+1+i/userCount)))
			})
			runRecordCase("a follow of a user whom all follow, at 10 per user", 10*userCount, func(i int) {
				measure.Must(s.Follow(ctx, getUser(i), fixture.GetUserID(i/userCount)))
			})
			runRecordCase("a like, at 5 per message and 50 per user", 50*userCount, func(i int) {
				measure.Must(s.Like(ctx, getUser(i), messages[i/5]))
			})
			runRecordCase("a comment of 60 bytes, at 2 per message and 20 per user", 20*userCount, func(i int) {
				measure.Must(s.AddComment(ctx, getUser(i), messages[i/2], fixture.Content[:60]))
			})
			runRecordCase("a newly built inbox", userCount, func(i int) { measure.Must(s.Home(ctx, getUser(i), "", pageSize)) })
			s.runCase("an entry of a custom timeline, at 200 per user", func() results {
				initialBytes := s.getUsedMemory()
				for _, id := range messages[:200] {
					measure.Check(weibo.NewTimeline(s.Client).Broadcast(ctx, id, time.Now(), users...))
				}
				return results{}.add("bytes", "%.0f", (s.getUsedMemory()-initialBytes)/float64(200*userCount))
			})
		})
	}
}

// measureSharedKeys assigns the slots of the keys that all users share to a shard of
// their own, and divides that shard's CPU time by the number of calls.
func measureSharedKeys() {
	isSharedSlot := map[int]bool{}
	for _, key := range []string{
		storedkeys.NameIndex, storedkeys.UserClock, storedkeys.MessageClock, storedkeys.CommentClock,
		storedkeys.SignUpJournal, storedkeys.MessageJournal, storedkeys.CommentJournal, storedkeys.EraseJournal,
	} {
		isSharedSlot[redisc.Slot(key)] = true
	}
	getShard := func(slot int) int {
		if isSharedSlot[slot] {
			return 0
		}
		return 1
	}
	runSuite("shared keys", redistest.Config{Shards: 2, Owner: getShard}, func(s *suite) {
		callCount := scaleSize(20_000)
		messages := make([]weibo.MessageID, callCount)
		runCallCase := func(name string, call func(index int)) {
			s.runRequiredCase(name, func() results {
				initialCPUTime := serverstats.GetCPUTime(s.Node)
				commandsPerCall := s.countCommands(func() { measure.RunParallel(callCount, call) }) / float64(callCount)
				secondsPerCall := (serverstats.GetCPUTime(s.Node) - initialCPUTime).Seconds() / float64(callCount)
				measured := results{}.add("commands/call", "%.2f", commandsPerCall)
				if commandsPerCall < 0.5 { // only the few other keys that hash to the same slots
					return measured
				}
				return measured.add("CPU time, µs/call", "%.0f", 1e6*secondsPerCall).add("maximum calls/s", "%.0f", 1/secondsPerCall)
			})
		}
		getUser := fixture.GetUserID
		runCallCase("sign-up", func(i int) { s.createAccount(i) })
		runCallCase("login", func(i int) {
			measure.Must(weibo.NewUser(s.Client).TryLogin(ctx, fixture.GetUserInfo(i).Email, fixture.Password))
		})
		runCallCase("follow", func(i int) { measure.Must(s.Follow(ctx, getUser(i), getUser(i+1))) })
		runCallCase("post", func(i int) { messages[i] = s.AddPost(getUser(i)) })
		runCallCase("like", func(i int) { measure.Must(s.Like(ctx, getUser(i), messages[i])) })
		runCallCase("comment", func(i int) { measure.Must(s.AddComment(ctx, getUser(i), messages[i], fixture.Content)) })
		runCallCase("page of Home", func(i int) { measure.Must(s.Home(ctx, getUser(i), "", pageSize)) })
		runCallCase("delete a message with a like and a comment", func(i int) { measure.Check(s.DeleteMessage(ctx, getUser(i), messages[i])) })
	})
}
