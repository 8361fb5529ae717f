package bench_test

import (
	"testing"
	"time"

	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/bench/internal/serverstats"
	"github.com/weibo/weibo/events"
)

var eventCounts = []int{1000, 200_000}

// fillLog enables the log, and writes f.size likes from concurrent callers. It returns their rate per second.
func (f benchmarkFixture) fillLog() (log *events.Log, likeRate float64) {
	ids, log := f.AddPosts(20, 100), events.New(f.Client)
	measure.Check(log.EnableLog(ctx, time.Hour))
	start := time.Now()
	measure.RunParallel(f.size, func(i int) { measure.Must(f.Like(ctx, fixture.GetUserID(i), ids[i%len(ids)])) })
	return log, float64(f.size) / time.Since(start).Seconds()
}

func BenchmarkEvents(b *testing.B) {
	runAtSizes(b, "ReadEvents", "events", eventCounts, func(f benchmarkFixture) {
		log, likeRate := f.fillLog()
		var cursor events.Cursor
		readCount := 0
		f.timeCalls(func(int) error {
			batch, next, err := log.ReadEvents(ctx, cursor, 1000)
			readCount, cursor = readCount+len(batch), next
			if len(batch) == 0 {
				cursor = ""
			}
			return err
		})
		f.b.ReportMetric(float64(readCount)/f.b.Elapsed().Seconds(), "events/s")
		f.b.ReportMetric(likeRate, "likes/s")
		f.b.ReportMetric(float64(serverstats.GetKeyMemory(f.Servers.Nodes[0], "*::events::*"))/float64(f.size), "bytes/event")
	})
	runAtSizes(b, "GetLatestCursor", "events", eventCounts, func(f benchmarkFixture) {
		log, _ := f.fillLog()
		f.timeCalls(func(int) error { return getError(log.GetLatestCursor(ctx)) })
	})
	runAtSizes(b, "EnableLog", "events", eventCounts, func(f benchmarkFixture) {
		log, _ := f.fillLog()
		f.timeCalls(func(int) error { return log.EnableLog(ctx, time.Hour) })
	})
	runAtSizes(b, "DisableLog", "events", []int{100, 10_000}, func(f benchmarkFixture) {
		f.timeCallsWithSetup(func() { f.fillLog() }, func(int) error { return events.New(f.Client).DisableLog(ctx) })
	})
}
