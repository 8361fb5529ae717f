package fanout

import (
	"context"
	"time"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
	"github.com/weibo/weibo/internal/storage/journal"
)

const (
	// maxPushFans is the most fans to whom a post is delivered. A post by an author with
	// more switches that author to pull mode.
	maxPushFans = 5000

	pullModeValue         = "notified"
	pullModeSwitchTimeout = 10 * time.Minute
)

// An Author is what a post needs to know of its author.
type Author struct {
	Name       string
	IsPullMode bool
}

// QueueAuthor reads author in the next round trip of batch.
func (s *Service) QueueAuthor(batch *rdb.Batch, authorID int64, author *Author) {
	batch.Queue(command.New("MGET", s.Prefix.Key(keys.Name, authorID), s.Prefix.Key(keys.PullMode, authorID)), func(values command.Reply) error {
		*author = Author{Name: values.At(0).Text(), IsPullMode: values.At(1).Text() == pullModeValue}
		return nil
	})
}

// DeliverMessage appends post to its author's inbox, and to their fans' inboxes or, if they are in
// pull mode, to the pull log. The post must already be in the personal timeline. author is as it was read
// before the post was stored: if the name has changed since, the post's cache entry is deleted.
func (s *Service) DeliverMessage(ctx context.Context, scope journal.Scope, post codec.ItemRef, author Author) error {
	var name, fans, outboxMode command.Reply
	batch := s.Client.NewBatch()
	batch.QueueReply(command.New("GET", s.Prefix.Key(keys.Name, post.AuthorID)), &name)
	if author.IsPullMode {
		batch.QueueReply(command.New("GETRANGE", s.Prefix.Key(keys.Outbox, post.AuthorID), "0", "0"), &outboxMode)
		batch.Queue(s.newLogAppendCommand(post), nil)
	} else { // SRANDMEMBER returns the whole set if that is smaller than the count
		batch.QueueReply(command.New("SRANDMEMBER", s.Prefix.Key(keys.Fans, post.AuthorID), command.FormatInt(maxPushFans+1)), &fans)
	}
	if err := batch.ExecPending(ctx); err != nil {
		return err
	}
	var staleKeys []string
	if name.Text() != author.Name {
		staleKeys = append(staleKeys, s.Prefix.Key(keys.MessageCache, post.ID))
	}
	isModeLost := author.IsPullMode && outboxMode.Text() != "1" // in a failover of the outbox's shard
	if isModeLost {
		staleKeys = append(staleKeys, s.Prefix.Key(keys.PullMode, post.AuthorID))
	}
	if err := s.Client.DeleteKeys(ctx, staleKeys); err != nil {
		return err
	}
	if isModeLost || fans.Len() > maxPushFans {
		if err := s.switchToPullMode(ctx, post.AuthorID); err != nil {
			return err
		}
		// The switch may be another post's, whose invalidations readers have already applied.
		if err := s.AppendToPullLog(ctx, post); err != nil {
			return err
		}
		fans = command.Reply{}
	}
	readerIDs, err := command.AppendIDs(append(make([]int64, 0, 1+fans.Len()), post.AuthorID), fans)
	if err != nil {
		return err
	}
	scope.Consume(len(readerIDs))
	return s.AppendToInboxes(ctx, s.NewAppendCommands(readerIDs, codec.EncodePost(post)))
}

// switchToPullMode sets pull mode in an author's outbox, and invalidates the author in every fan's
// inbox. The scan of the fans cannot be resumed, so it continues after ctx ends: callers with
// short deadlines would otherwise restart it forever.
func (s *Service) switchToPullMode(ctx context.Context, authorID int64) error {
	pullModeKey := s.Prefix.Key(keys.PullMode, authorID)
	results := s.pullModeSwitches.DoChan(pullModeKey, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), pullModeSwitchTimeout)
		defer cancel()
		background := &Service{Client: s.Client.WithoutObserver(), Prefix: s.Prefix}
		return nil, background.notifyFans(ctx, authorID)
	})
	select {
	case result := <-results:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) notifyFans(ctx context.Context, authorID int64) error {
	if _, err := s.Client.ExecOne(ctx, s.NewRebuildOutboxCommand(authorID, true)); err != nil {
		return err
	}
	err := s.Client.ScanSetIDs(ctx, s.Prefix.Key(keys.Fans, authorID), func(fanIDs []int64) error {
		return s.AppendToInboxes(ctx, s.NewAppendCommands(fanIDs, codec.EncodeInvalidation(authorID)))
	})
	if err != nil {
		return err
	}
	_, err = s.Client.ExecOne(ctx, command.New("SET", s.Prefix.Key(keys.PullMode, authorID), pullModeValue).AllowOOM())
	return err
}
