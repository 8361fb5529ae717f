package fanout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

const (
	// MaxStoredLogLength is the most entries of the pull log that Redis keeps.
	MaxStoredLogLength = 256

	// MaxCachedLogLength is the most entries of the pull log that a client keeps.
	MaxCachedLogLength = 4096

	// pullLogTTL limits the age of the entries at each append, and is the TTL of the key. An erased
	// author's ID therefore remains for at most twice as long, which is inboxTTL.
	pullLogTTL = inboxTTL / 2
)

var appendToPullLog = Scripts.MustLoad("append_to_pull_log")

// newLogAppendCommand returns the command that appends post to the pull log.
// AllowOOM removes the key's TTL, and the script sets it again.
func (s *Service) newLogAppendCommand(post codec.ItemRef) command.Command {
	return appendToPullLog.Call(s.Prefix.PullLog(), codec.EncodeLogPayload(post), command.FormatInt(MaxStoredLogLength),
		command.FormatInt(pullLogTTL/time.Millisecond)).AllowOOM()
}

// AppendToPullLog appends post, which must already be in its author's outbox, to the pull log.
func (s *Service) AppendToPullLog(ctx context.Context, post codec.ItemRef) error {
	_, err := s.Client.ExecOne(ctx, s.newLogAppendCommand(post))
	return err
}

// A LogSegment is consecutive entries of the pull log, oldest first. It must not be modified.
type LogSegment []codec.LogEntry

// GetLastPosition returns the position of the newest entry, or the zero position if there is none.
func (s LogSegment) GetLastPosition() codec.LogPosition {
	if len(s) == 0 {
		return codec.LogPosition{}
	}
	return s[len(s)-1].Position
}

// GetEntriesAfter returns the entries that follow position. It reports false if s has no entry at position.
func (s LogSegment) GetEntriesAfter(position codec.LogPosition) (LogSegment, bool) {
	i, isFound := slices.BinarySearchFunc(s, position.Score, func(e codec.LogEntry, score int64) int { return cmp.Compare(e.Position.Score, score) })
	if !isFound || s[i].Position != position {
		return nil, false
	}
	return s[i+1:], true
}

// A logCache is the newest entries of the pull log that a client has read.
type logCache struct {
	mu      sync.Mutex
	segment LogSegment
}

func (c *logCache) getLastPosition() codec.LogPosition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.segment.GetLastPosition()
}

// addSegment adds the entries that one read returned, and returns the cached segment, which then
// includes the newest of them. Cached entries that do not overlap them are discarded.
func (c *logCache) addSegment(read LogSegment) LogSegment {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, isCached := c.segment.GetEntriesAfter(read.GetLastPosition()); isCached {
		return c.segment
	}
	added, overlaps := read.GetEntriesAfter(c.segment.GetLastPosition())
	if overlaps {
		c.segment = append(c.segment, added...) // writes only past the end of every segment that was returned
		c.segment = c.segment[max(len(c.segment)-MaxCachedLogLength, 0):]
	} else {
		c.segment = read
	}
	return c.segment
}

// HasCachedLog reports whether this client's last read of the pull log found an entry.
func (s *Service) HasCachedLog() bool { return s.pullLog.getLastPosition() != codec.LogPosition{} }

// QueueLogRead reads the new entries of the pull log in the next round trip of batch. It sets *log to
// a segment that ends no earlier than the stored log did, or to an empty one if there is no log.
func (s *Service) QueueLogRead(batch *rdb.Batch, log *LogSegment) {
	logKey, lastPosition := s.Prefix.PullLog(), s.pullLog.getLastPosition()
	lastScore := command.FormatInt(lastPosition.Score)
	batch.Queue(command.New("ZRANGEBYSCORE", logKey, lastScore, "+inf"), func(members command.Reply) error {
		read := parseLogSegment(members)
		if _, hasLastEntry := read.GetEntriesAfter(lastPosition); !hasLastEntry && lastPosition.Score > 0 {
			// If a failover lost that entry, the older ones precede a gap, and no client may use them.
			batch.Queue(command.New("ZREMRANGEBYSCORE", logKey, "-inf", lastScore), nil)
		}
		*log = s.pullLog.addSegment(read)
		return nil
	})
}

// parseLogSegment returns the entries of members that follow the last corrupt one.
func parseLogSegment(members command.Reply) LogSegment {
	segment := make(LogSegment, 0, members.Len())
	for i := range members.Len() {
		if entry, ok := codec.ParseLogEntry(members.At(i).Bytes()); ok {
			segment = append(segment, entry)
		} else {
			segment = segment[:0]
		}
	}
	return segment
}
