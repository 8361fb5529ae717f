package eventlog

import (
	"cmp"
	"context"
	"crypto/rand"
	"hash/crc32"
	"slices"
	"time"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
)

const (
	readTrimLimit = "1000"
	rewindMillis  = "10000" // the difference between servers' clocks that a failover tolerates

	// minPartitionLimit is the fewest entries to read from a partition, unless the call asks for fewer.
	minPartitionLimit = 128
)

var (
	enablePartition = scripts.MustLoad("enable_partition")
	readPartition   = scripts.MustLoad("read_partition")
)

// A Log enables and reads the event log.
type Log struct {
	Client *rdb.Client
	Prefix keys.Prefix
}

// An Entry is an event as it was read.
type Entry struct {
	Event Event
	Time  time.Time // when it was appended

	id        streamID
	partition int
	isLast    bool // of what was read from a partition that may have more
}

// execOnPartitions runs the command from newCommand on every partition, in one round trip for each node.
func (l *Log) execOnPartitions(ctx context.Context, newCommand func(partition int, streamKey, stateKey string) command.Command) (command.Reply, error) {
	commands := make([]command.Command, partitionCount)
	for i := range commands {
		commands[i] = newCommand(i, l.Prefix.EventStream(i), l.Prefix.EventState(i))
	}
	return l.Client.Exec(ctx, commands...)
}

// Enable creates the partitions that do not exist, and sets the retention of all.
func (l *Log) Enable(ctx context.Context, retention time.Duration) error {
	_, err := l.execOnPartitions(ctx, func(_ int, streamKey, stateKey string) command.Command {
		return enablePartition.Call(streamKey, stateKey, command.FormatInt(retention.Milliseconds()), rand.Text())
	})
	return err
}

// Disable deletes all partitions.
func (l *Log) Disable(ctx context.Context) error {
	_, err := l.execOnPartitions(ctx, func(_ int, streamKey, stateKey string) command.Command {
		return command.New("UNLINK", streamKey, stateKey)
	})
	return err
}

// GetLatestCursor returns the cursor after the newest event.
func (l *Log) GetLatestCursor(ctx context.Context) (string, error) {
	_, latest, err := l.readPartitions(ctx, func(int) string { return "latest" }, 1)
	if err != nil {
		return "", err
	}
	return latest.encode(l.Prefix), nil
}

// ReadEntries returns up to count entries after a cursor, oldest first, and the cursor after them.
func (l *Log) ReadEntries(ctx context.Context, after string, count int) (entries []Entry, next string, err error) {
	var start cursor
	getPosition := func(int) string { return "oldest" }
	if after != "" {
		if start, err = parseCursor(after, l.Prefix); err != nil {
			return nil, "", err
		}
		getPosition = func(partition int) string { return start.Positions[partition].String() }
	}
	limit := count
	if l.Client.IsSharded() { // twice an even share, so that little is read and then discarded
		limit = max(min(count, minPartitionLimit), 2*count/partitionCount)
	}
	entries, end, err := l.readPartitions(ctx, getPosition, limit)
	if err == nil && after != "" && end.EpochChecksum != start.EpochChecksum {
		err = errs.ErrCursorExpired
	}
	if err != nil {
		return nil, "", err
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.id.Millis, b.id.Millis) })
	if lastIndex := slices.IndexFunc(entries, func(e Entry) bool { return e.isLast }); lastIndex >= 0 {
		entries = entries[:lastIndex+1] // that partition's next entry may precede the others
	}
	entries = entries[:min(len(entries), count)]
	for _, e := range entries {
		end.Positions[e.partition] = e.id
	}
	return entries, end.encode(l.Prefix), nil
}

// readPartitions returns up to limit entries of each partition, and the cursor at which it started.
func (l *Log) readPartitions(ctx context.Context, getPosition func(partition int) string, limit int) (entries []Entry, start cursor, err error) {
	replies, err := l.execOnPartitions(ctx, func(partition int, streamKey, stateKey string) command.Command {
		return readPartition.Call(streamKey, stateKey, getPosition(partition), command.FormatInt(limit), readTrimLimit, rewindMillis)
	})
	for partition := 0; partition < partitionCount && err == nil; partition++ {
		reply := replies.At(partition)
		switch reply.Text() {
		case "disabled":
			return nil, start, errs.ErrDisabled
		case "expired":
			return nil, start, errs.ErrCursorExpired
		}
		start.EpochChecksum = crc32.Update(start.EpochChecksum, crc32.IEEETable, reply.At(0).Bytes())
		start.Positions[partition], err = parseStreamID(reply.At(1).Text())
		for i, stored := 0, reply.At(2); i < stored.Len() && err == nil; i++ {
			id, idErr := parseStreamID(stored.At(i).At(0).Text())
			event, eventErr := decodeEvent(stored.At(i).At(1).At(1).Bytes())
			entries = append(entries, Entry{Event: event, Time: time.UnixMilli(int64(id.Millis)).UTC(), id: id, partition: partition, isLast: i == limit-1})
			err = cmp.Or(idErr, eventErr)
		}
	}
	return entries, start, err
}
