package merge

import (
	"cmp"
	"context"
	"embed"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

//go:embed lua
var luaFiles embed.FS

var readAfterPosition = command.NewScriptSet(luaFiles).MustLoad("read_after_position")

// A source is a sorted set that the merge may have to read further.
type source struct {
	template          keys.Template
	ownerID, authorID int64
	position          codec.ItemRef // no item up to this one remains to be read; its Time is -1 at the end
	limit             int           // of the previous read, or 0
	hasAdvanced       bool          // the previous read changed position
	isInRun           bool          // the previous read ended in a run of equal times
}

// advanceTo sets the position to ref if ref follows it.
func (s *source) advanceTo(ref codec.ItemRef) {
	if codec.CompareNewestFirst(ref, s.position) > 0 {
		s.position, s.hasAdvanced = ref, true
	}
}

// AddSource adds an owner's sorted set. authorID is the author of all its items, or 0 if that varies.
func (m *Merge) AddSource(template keys.Template, ownerID, authorID int64) {
	if !m.HiddenUserIDs[authorID] {
		m.sources = append(m.sources, source{template: template, ownerID: ownerID, authorID: authorID, position: m.After})
	}
}

// IsCompleteAt reports whether no item after position can be part of the result. Refs must be sorted.
func (m *Merge) IsCompleteAt(position codec.ItemRef) bool {
	if position.Time != m.MinTime || position.ID == 0 {
		return position.Time <= m.MinTime
	}
	if len(m.Refs) == 0 {
		return false
	}
	lastRef := m.Refs[len(m.Refs)-1]
	return m.IsFull(len(m.Refs), lastRef.Time) && codec.CompareNewestFirst(position, lastRef) >= 0
}

// ReadSources reads once from each source, in one round trip with the other commands of Batch.
func (m *Merge) ReadSources(ctx context.Context) error {
	for i := range m.sources {
		s := &m.sources[i]
		s.limit = m.getNextLimit(s)
		// An earlier handler may append to sources, which would invalidate s.
		m.Batch.Queue(m.newReadCommand(s), func(pairs command.Reply) error { return m.addRangeReply(&m.sources[i], pairs) })
	}
	err := m.Batch.ExecPending(ctx)
	m.Prune()
	return err
}

// ReadUntilFull reads until Refs is complete or every source is exhausted.
func (m *Merge) ReadUntilFull(ctx context.Context) (err error) {
	for m.Prune(); len(m.sources) > 0 && err == nil; {
		err = m.ReadSources(ctx)
	}
	return err
}

// newReadCommand returns the next read of s. A range of scores is cheaper than the script, but
// starts again at the first item that has the position's time.
func (m *Merge) newReadCommand(s *source) command.Command {
	key := m.Prefix.Key(s.template, s.ownerID)
	maxTime, minTime, limit := command.FormatInt(s.position.Time), command.FormatInt(m.MinTime), command.FormatInt(s.limit)
	if s.isInRun {
		return readAfterPosition.Call(key, maxTime, command.FormatInt(s.position.ID), minTime, limit)
	}
	return command.New("ZREVRANGEBYSCORE", key, maxTime, minTime, "WITHSCORES", "LIMIT", "0", limit)
}

func (m *Merge) addRangeReply(s *source, pairs command.Reply) error {
	wasInRun, previousTime := s.isInRun, int64(-1)
	s.hasAdvanced = false
	m.Reserve(pairs.Len() / 2)
	for i := 0; i < pairs.Len(); i += 2 {
		id, idErr := pairs.At(i).ParseInt()
		time, timeErr := pairs.At(i + 1).ParseScore()
		if err := cmp.Or(idErr, timeErr); err != nil {
			return err
		}
		ref := codec.ItemRef{Time: time, ID: id, AuthorID: s.authorID, NeedsFollowCheck: s.template == keys.CustomTimeline}
		m.AddCandidate(ref)
		s.advanceTo(ref)
		s.isInRun = time == previousTime
		previousTime = time
	}
	// The script fails to advance only among corrupt members, such as IDs with leading zeros.
	if pairs.Len() < 2*s.limit || wasInRun && !s.hasAdvanced {
		s.position.Time = -1
	}
	return nil
}

// getNextLimit returns how many items to read from s: at first twice an even share, and then steeply
// more, to keep the round trips few. It is at least 2, and never exceeds what the result can use.
func (m *Merge) getNextLimit(s *source) int {
	const overlap = 2 // the item at the position, and one to detect a run of equal times
	maxUseful := m.Limit + overlap
	if s.limit == 0 {
		return min(2*maxUseful/len(m.sources)+overlap, maxUseful)
	}
	if !s.hasAdvanced {
		return s.limit
	}
	if m.RecentTime != codec.MaxTime {
		maxUseful = max(maxUseful, codec.MaxSeenIDs+overlap)
	}
	return min(16*s.limit, maxUseful)
}
