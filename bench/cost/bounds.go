package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// These IDs are distinct from those of the fixture's synthetic users.
const (
	author weibo.UserID = 1 + iota
	reader
)

const pageSize = 20

// runPageCases measures the first and the last page of a list of length profiles.
func (s *suite) runPageCases(listName string, length int, readPage func(after feed.Cursor, count int) (feed.Page[feed.Profile], error)) {
	measurePage := func(after feed.Cursor) results {
		return s.measureRepeatedly(func() {
			requireEqual("items in the page", len(measure.Must(readPage(after, pageSize)).Items), min(length, pageSize))
		})
	}
	s.runCase(fmt.Sprintf("%d %s, first page", length, listName), func() results { return measurePage("") })
	s.runCase(fmt.Sprintf("%d %s, last page", length, listName), func() results {
		var after feed.Cursor
		for remainingCount := length - pageSize; remainingCount > 0; remainingCount -= 10_000 {
			after = measure.Must(readPage(after, min(remainingCount, 10_000))).Next
		}
		return measurePage(after)
	})
}

func measureFans() {
	for _, fanCount := range []int{1000, 5000, scaleSize(1_000_000)} {
		runSuite("fans", redistest.Config{}, func(s *suite) {
			s.addSetup(func() { s.AddHistory(author, fanCount) })
			s.runPageCases("fans", fanCount, func(after feed.Cursor, count int) (feed.Page[feed.Profile], error) {
				return s.Fans(ctx, reader, author, after, count)
			})
			postMessage := func() { s.AddPost(author) }
			s.runCase(fmt.Sprintf("%d fans, first post", fanCount), func() results {
				return s.measureOnce(postMessage).add("bytes of inboxes", "%d", s.getKeyMemory(storedkeys.InboxPattern))
			})
			s.runCase(fmt.Sprintf("%d fans, later posts", fanCount), func() results { return s.measureRepeatedly(postMessage) })
			s.runCase(fmt.Sprintf("erase a user with %d fans, %d posts and %d likes", fanCount, fanCount/100, fanCount/10), func() results {
				measured := s.measureOnce(func() { measure.Check(s.Erase(ctx, author)) })
				requireEqual("bytes of the user's keys after Erase", s.getKeyMemory(fmt.Sprintf("*[{:]%d[}:]*", author)), 0)
				return measured
			})
		})
	}
}

func measureLikers() {
	for _, likeCount := range []int{1000, scaleSize(1_000_000)} {
		runSuite("likers", redistest.Config{}, func(s *suite) {
			var id weibo.MessageID
			s.addSetup(func() { id = s.AddLikers(s.AddPost(author), likeCount) })
			s.runPageCases("likers", likeCount, func(after feed.Cursor, count int) (feed.Page[feed.Profile], error) {
				return s.Likers(ctx, reader, id, after, count)
			})
			commentCount := likeCount / 10
			s.addSetup(func() { s.AddComments(id, commentCount) })
			s.runCase(fmt.Sprintf("erase a user with 250 comments on a message with %d more", commentCount), func() results {
				measure.RunParallel(250, func(int) { measure.Must(s.AddComment(ctx, reader, id, fixture.Content)) })
				return s.measureOnce(func() { measure.Check(s.Erase(ctx, reader)) })
			})
			s.runCase(fmt.Sprintf("delete a message with %d likes and %d comments", likeCount, commentCount), func() results {
				return s.measureOnce(func() { measure.Check(s.DeleteMessage(ctx, author, id)) })
			})
		})
	}
}

func measureInbox() {
	runSuite("inbox", redistest.Config{}, func(s *suite) {
		var page feed.Page[feed.Entry]
		readHome := func(after feed.Cursor) feed.Page[feed.Entry] {
			return measure.Must(s.Home(ctx, reader, after, pageSize))
		}
		getInboxBytes := func() int { return s.getKeyMemory(storedkeys.Format(storedkeys.Inbox, reader)) }
		s.addSetup(func() {
			s.AddFollowing(reader, 300)
			s.AddPosts(300, 3000)
		})
		s.runRequiredCase("newly built, following 300", func() results {
			page = readHome("")
			return results{}.add("bytes", "%d", getInboxBytes())
		})

		runPollCase := func(name string, countNewEntries func() int) {
			poll := func() { requireEqual("new entries", countNewEntries(), 0) }
			s.runCase(name+" with no new entries", func() results {
				poll()
				return s.measureRepeatedly(poll).add("bytes of replies", "%.0f", s.measureReplyBytes(poll))
			})
		}
		runPollCase("refresh", func() int { return len(readHome(page.Newer).Items) })
		runPollCase("CountNewer", func() int { return measure.Must(s.CountNewer(ctx, reader, page.Newer, 100)) })

		s.runRequiredCase("after paging through 3000 entries", func() results {
			for page.Next != "" {
				page = readHome(page.Next)
			}
			return results{}.add("bytes", "%d", getInboxBytes())
		})
		s.runCase("maximum size", func() results {
			maxBytes := 0
			for range 300 { // more posts than an inbox holds before it is trimmed
				s.AddPost(fixture.GetUserID(0))
				maxBytes = max(maxBytes, getInboxBytes())
			}
			return results{}.add("bytes", "%d", maxBytes)
		})
	})
}

// measureReplyBytes returns the bytes that the server sends for one call, excluding the INFO that counts them.
func (s *suite) measureReplyBytes(call func()) float64 {
	const field, callCount = "total_net_output_bytes", 100
	totalBytes := s.measureIncrease(field, func() {
		for range callCount {
			call()
		}
	})
	return (totalBytes - s.measureIncrease(field, func() {})) / callCount
}

func measureWritesByReaders() {
	runSuite("reading", newConfig("--appendonly", "yes", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0"), func(s *suite) {
		const readerCount, likeCount = 64, 20
		s.runCase(fmt.Sprintf("AOF growth for a like on a 60 KB message with %d readers", readerCount), func() results {
			s.AddFans(author, readerCount)
			id := measure.Must(s.Post(ctx, author, strings.Repeat("x", 60_000))).ID
			readHomePages := func(expectedLikes int) {
				measure.RunParallel(readerCount, func(i int) {
					requireEqual("likes", measure.Must(s.Home(ctx, fixture.GetUserID(i), "", pageSize)).Items[0].Likes, expectedLikes)
				})
			}
			readHomePages(0)
			var likeBytes, readerBytes float64
			for i := range likeCount {
				likeBytes += s.measureIncrease("aof_current_size", func() { measure.Must(s.Like(ctx, fixture.GetUserID(i), id)) })
				readerBytes += s.measureIncrease("aof_current_size", func() { readHomePages(i + 1) })
			}
			return results{}.add("bytes written by the readers", "%.0f", readerBytes/likeCount).add("bytes written by the like", "%.0f", likeBytes/likeCount)
		})
	})
	runSuite("reading", redistest.Config{}, func(s *suite) {
		messageCount := scaleSize(20_000)
		s.runCase(fmt.Sprintf("an anonymous viewer pages Personal through %d uncached messages", messageCount), func() results {
			s.ExpireMessageCaches(s.AddPosts(1, messageCount))
			initialBytes, readCount := s.getKeyMemory("*"), 0
			for after, hasMore := feed.Cursor(""), true; hasMore; hasMore = after != "" {
				page := measure.Must(s.Personal(ctx, 0, fixture.GetUserID(0), after, pageSize))
				after = page.Next
				readCount += len(page.Items)
			}
			requireEqual("messages read", readCount, messageCount)
			return results{}.add("bytes of keys before", "%d", initialBytes).add("change in bytes", "%+d", s.getKeyMemory("*")-initialBytes)
		})
	})
}

func measureImport() {
	runSuite("import", newConfig("--enable-debug-command", "local"), func(s *suite) {
		userCount, firstPostTime := scaleSize(100_000), time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC)
		var passwordHash string
		s.addSetup(func() { passwordHash = fixture.GenerateBcryptHash() })
		phases := []struct {
			name         string
			recordCount  int
			importRecord func(index int)
		}{
			{"accounts with bcrypt hashes", userCount, func(i int) { measure.Check(s.Import(ctx, fixture.GetUserInfo(i), passwordHash)) }},
			{"follows", 3 * userCount, func(i int) {
				measure.Must(s.Follow(ctx, fixture.GetUserID(i%userCount), fixture.GetUserID((i+1+i/userCount)%userCount)))
			}},
			{"dated posts", userCount, func(i int) {
				postedAt := firstPostTime.Add(time.Duration(i) * time.Minute)
				measure.Must(s.Post(ctx, fixture.GetUserID(i), fixture.Content, feed.At(postedAt), feed.RequestID(fmt.Sprint(i))))
			}},
		}
		for _, phase := range phases {
			s.runRequiredCase(fmt.Sprint(phase.recordCount, " ", phase.name), func() results {
				var elapsed time.Duration
				commandCount := s.countCommands(func() {
					elapsed = measureDuration(func() { measure.RunParallel(phase.recordCount, phase.importRecord) })
				})
				return results{}.
					add("duration", "%v", elapsed).
					add("records/s", "%.0f", float64(phase.recordCount)/elapsed.Seconds()).
					add("commands/record", "%.0f", commandCount/float64(phase.recordCount))
			})
		}
		s.runCase("the same import again, which changes no key", func() results {
			getDigest := func() string { return measure.Must(redis.String(s.Node.Do("DEBUG", "DIGEST"))) }
			initialDigest := getDigest()
			elapsed := measureDuration(func() {
				for _, phase := range phases {
					measure.RunParallel(phase.recordCount, phase.importRecord)
				}
			})
			requireEqual("digest of all keys", getDigest(), initialDigest)
			measure.Must(weibo.NewUser(s.Client).TryLogin(ctx, fixture.GetUserInfo(0).Email, fixture.Password))
			return results{}.add("duration", "%v", elapsed)
		})
	})
}
