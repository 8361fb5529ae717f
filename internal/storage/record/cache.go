package record

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/idgen"
)

const (
	// CacheTTL is how long a new message stays cached.
	CacheTTL = 3 * 24 * time.Hour

	maxCachedTextBytes = 1024
)

var counterFields = slices.Concat(displayFields, []string{"likes", "comments", "reposts"})

// EncodeCacheHeader returns what precedes the content in the cache entry of a new record, or ""
// if r is not to be cached.
func (r Record) EncodeCacheHeader(authorName string, originAuthorID int64) string {
	if !r.IsPublished || len(r.Content)+len(r.Metadata) > maxCachedTextBytes || idgen.IsBackdated(r.ID, r.Time) {
		return ""
	}
	message := r.ToMessage()
	message.AuthorName, message.OriginAuthorID = authorName, originAuthorID
	return message.EncodeCacheHeader()
}

// QueueMessages reads messages from the cache in the next round trip of batch, and the rest from
// their hashes in the one after. It calls onFound for each that exists, with its index in ids. The
// message is valid only during that call, and has an AuthorName only if isCached.
func (s *Store) QueueMessages(batch *rdb.Batch, ids []int64, onFound func(i int, message *codec.Message, isCached bool)) {
	var message codec.Message
	batch.QueueStrings(s.Prefix.Keys(keys.MessageCache, ids), func(i int, cached command.Reply) error {
		if message.DecodeCache(ids[i], cached.Bytes()) {
			onFound(i, &message, true)
			return nil
		}
		batch.Queue(command.New("HMGET", s.Prefix.Key(keys.Message, ids[i]), counterFields...), func(fields command.Reply) error {
			r, err := parseRecord(keys.Message, ids[i], fields)
			if r.Exists() {
				message = *r.ToMessage()
				for counterIndex, counter := range []*int{&message.LikeCount, &message.CommentCount, &message.RepostCount} {
					*counter = int(parseOptionalInt(fields.At(len(displayFields) + counterIndex)))
				}
				onFound(i, &message, false)
			}
			return err
		})
		return nil
	})
}

// InvalidateAuthor deletes the cache entries of an author's messages, after a change of name. It goes
// from the newest to the first batch that has none and is too old to have any. A post that is not yet in
// the personal timeline is missed, and checks the name once it is.
func (s *Store) InvalidateAuthor(ctx context.Context, authorID int64) error {
	timelineKey := s.Prefix.Key(keys.PersonalTimeline, authorID)
	for maxScore, limit := "+inf", 32; ; limit = min(2*limit, rdb.MaxPipelineCommands) {
		replies, err := s.Client.Exec(ctx, command.NewTime(timelineKey),
			command.New("ZREVRANGEBYSCORE", timelineKey, maxScore, "0", "WITHSCORES", "LIMIT", "0", command.FormatInt(limit)))
		pairs := replies.At(1)
		if err != nil || pairs.Len() == 0 {
			return err
		}
		var deletes []command.Command
		for i := 0; i < pairs.Len(); i += 2 {
			deletes = append(deletes, command.New("DEL", s.Prefix.Key(keys.MessageCache, parseOptionalInt(pairs.At(i)))))
		}
		now, timeErr := replies.At(0).ParseTime()
		oldestTime, scoreErr := pairs.Last().ParseScore()
		deletedCounts, err := s.Client.Exec(ctx, deletes...)
		if err := cmp.Or(timeErr, scoreErr, err); err != nil || deletedCounts.Sum() == 0 && oldestTime < now-CacheTTL.Microseconds() {
			return err
		}
		maxScore = "(" + command.FormatInt(oldestTime) // no two cached messages have one time
	}
}
