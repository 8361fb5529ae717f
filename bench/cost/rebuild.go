package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"time"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/graph"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/storedkeys"
	"github.com/weibo/weibo/internal/redistest"
)

// loadRebuildGraph returns the subgraph of the first users of the edge list at
// path, as many as -scale selects. It generates a graph if path is "".
func loadRebuildGraph(path string, report io.Writer) (*graph.Graph, error) {
	if path == "" {
		return graph.Generate(scaleSize(80_000), 6, 1)
	}
	g, err := graph.LoadFile(path, report)
	if err != nil {
		return nil, err
	}
	g.UserCount = min(scaleSize(g.UserCount), g.UserCount)
	g.Edges = slices.DeleteFunc(g.Edges, func(edge graph.Edge) bool { return int(max(edge.Fan, edge.Target)) > g.UserCount })
	if len(g.Edges) == 0 {
		return nil, fmt.Errorf("the first %d users of %s have no follows; raise -scale", g.UserCount, path)
	}
	return g, nil
}

// measureRebuild migrates format 1 data, and then rebuilds the consistent data that results.
// The graph is loaded for each suite, so that it is not in the heap during Rebuild.
func measureRebuild(edgeListPath string) {
	for _, copyCount := range []int{1, 10} {
		runSuite(fmt.Sprintf("rebuild at %dx", copyCount), redistest.Config{}, func(s *suite) {
			var target weibo.UserID
			var expectedFanCount int
			addMemory := func(measured results) results {
				return measured.add("Redis memory, MB", "%.0f", s.getInfoValue("used_memory")/1e6)
			}
			s.runRequiredCase("format 1 data", func() results {
				g := measure.Must(loadRebuildGraph(edgeListPath, io.Discard))
				_, fansByTarget := graph.GroupEdges(g.Edges)
				target = g.Edges[0].Target
				expectedFanCount = min(len(fansByTarget[target]), 10_000)
				measure.RunParallel(copyCount, func(i int) { s.storeFormat1(g, int64(i*g.UserCount)) })
				for _, clockKey := range []string{storedkeys.UserClock, storedkeys.MessageClock, storedkeys.CommentClock} {
					measure.Must(s.Node.Do("HSET", clockKey, "id", copyCount*g.UserCount, "time", time.Now().UnixMicro()))
				}
				postCount := copyCount * (g.UserCount / 4)
				return addMemory(results{}.
					add("accounts", "%d", copyCount*g.UserCount).
					add("follows", "%d", copyCount*len(g.Edges)).
					add("posts", "%d", postCount).
					add("likes", "%d", 4*postCount).
					add("comments", "%d", copyCount*(g.UserCount/8)))
			})
			runRebuild := func() (repairCount int, measured results) {
				peakBytes := measurePeakHeap(func() {
					measured = s.measureOnce(func() { repairCount = measure.Must(s.Rebuild(ctx, nil)) })
				})
				return repairCount, addMemory(measured.add("repairs", "%d", repairCount).add("peak heap, MB", "%.1f", float64(peakBytes)/1e6))
			}
			s.runRequiredCase("migration", func() results {
				_, measured := runRebuild()
				requireEqual("fans listed", len(measure.Must(s.Fans(ctx, 0, target, "", 10_000)).Items), expectedFanCount)
				requireEqual("likers listed", len(measure.Must(s.Likers(ctx, 0, 4, "", pageSize)).Items), 4)
				return measured
			})
			s.runCase("consistent data", func() results {
				repairCount, measured := runRebuild()
				requireEqual("repairs by a second Rebuild", repairCount, 0)
				return measured
			})
		})
	}
}

// storeFormat1 writes a copy of g in format 1, with idOffset added to every ID.
// Every fourth user has a post with four likes, and every second post has a comment.
// A post or a comment has the same ID as its author.
func (s *suite) storeFormat1(g *graph.Graph, idOffset int64) {
	conn, pendingCount := measure.Must(s.Node.Dial()), 0
	sendCommand := func(name string, args ...any) {
		measure.Check(conn.Send(name, args...))
		pendingCount++
	}
	addMembers := func(key string, members []weibo.UserID) {
		args := []any{key}
		for _, member := range members {
			args = append(args, idOffset+int64(member))
		}
		if len(members) > 0 {
			sendCommand("SADD", args...)
		}
	}
	targetsByFan, fansByTarget := graph.GroupEdges(g.Edges)
	passwordHash := "$argon2id$v=19$m=19456,t=2,p=1$" + strings.Repeat("A", 22) + "$" + strings.Repeat("A", 43) // as long as a real one
	for vertex := weibo.UserID(1); int(vertex) <= g.UserCount; vertex++ {
		id := idOffset + int64(vertex)
		formatKey := func(template storedkeys.Template) string { return storedkeys.Format(template, id) }
		user, now := fixture.GetUserInfo(int(id)), time.Now().UnixMicro()
		sendCommand("HSET", formatKey(storedkeys.User), "name", user.Name, "email", user.Email, "password", passwordHash)
		sendCommand("SET", formatKey(storedkeys.UserName), user.Name)
		sendCommand("HSET", storedkeys.NameIndex, user.Name, id)
		sendCommand("HSET", storedkeys.EmailIndex, user.Email, id)
		addMembers(formatKey(storedkeys.Following), targetsByFan[vertex])
		addMembers(formatKey(storedkeys.Fans), fansByTarget[vertex])
		if vertex%4 == 0 {
			sendCommand("HSET", formatKey(storedkeys.Message), "author", id, "time", now, "origin", 0, "content", fixture.Content)
			sendCommand("ZADD", formatKey(storedkeys.PersonalTimeline), now, id)
			addMembers(formatKey(storedkeys.Likes), []weibo.UserID{vertex - 3, vertex - 2, vertex - 1, vertex})
		}
		if vertex%8 == 0 {
			sendCommand("HSET", formatKey(storedkeys.Comment), "author", id, "time", now, "origin", id, "content", fixture.Content[:60])
			sendCommand("LPUSH", formatKey(storedkeys.Comments), id)
			sendCommand("ZADD", formatKey(storedkeys.CommentOrder), -1, "last", 1, id)
		}
		if pendingCount >= 1000 || int(vertex) == g.UserCount {
			measure.Check(conn.Flush())
			for ; pendingCount > 0; pendingCount-- {
				measure.Must(conn.Receive())
			}
		}
	}
	measure.Check(conn.Close())
}

// measurePeakHeap samples the heap during call, garbage included, and returns its maximum size in bytes.
func measurePeakHeap(call func()) uint64 {
	runtime.GC()
	done, peak := make(chan struct{}), make(chan uint64)
	go func() {
		var peakBytes uint64
		samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for ticks := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			peakBytes = max(peakBytes, samples[0].Value.Uint64())
			select {
			case <-ticks:
			case <-done:
				peak <- peakBytes
				return
			}
		}
	}()
	call()
	close(done)
	return <-peak
}
