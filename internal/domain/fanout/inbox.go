package fanout

import (
	"context"
	"slices"
	"time"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

const (
	// MaxInboxLength is the most elements in an inbox. A post that exceeds it trims the inbox,
	// and a follow or an unfollow deletes it.
	// With a full snapshot, the allocator rounds an inbox of this length up to just under 16 KiB.
	MaxInboxLength = 180

	trimEventCount = 64  // the events that one trim removes
	trimBatchSize  = 128 // the inboxes that one round trip reads for trimming
	inboxTTL       = 3 * 24 * time.Hour
)

var (
	createInbox  = Scripts.MustLoad("create_inbox")
	saveSnapshot = Scripts.MustLoad("save_snapshot")
)

// ParseInbox decodes the reply to LRANGE. It reports false if the inbox is absent, has no
// snapshot yet or is corrupt.
func ParseInbox(list command.Reply) (codec.Inbox, bool) {
	return codec.ParseInbox(list.Len(), func(i int) []byte { return list.At(i).Bytes() })
}

// CreateInbox makes sure that posts are appended to a user's inbox from now on, and returns it
// with an empty snapshot. If Redis rejects writes, its ElementCount is 0.
func (s *Service) CreateInbox(ctx context.Context, userID int64) (codec.Inbox, error) {
	state, err := s.Client.ExecOne(ctx, createInbox.Call(s.Prefix.Key(keys.Inbox, userID), s.Prefix.Key(keys.Tombstone, userID),
		codec.NewVersionToken(), command.FormatSeconds(inboxTTL)))
	return codec.Inbox{ElementCount: int(state.At(0).Int()), VersionToken: state.At(1).Text(), Snapshot: codec.Snapshot{End: codec.MaxPosition}}, err
}

// NewSaveCommand returns a command that replaces the elements of inbox that were read with its
// snapshot. It replies 0 if another snapshot has been saved since.
func NewSaveCommand(inboxKey string, inbox *codec.Inbox) command.Command {
	return saveSnapshot.Call(inboxKey, inbox.VersionToken, command.FormatInt(inbox.ElementCount-1), inbox.Snapshot.Encode(), codec.NewVersionToken())
}

// NewAppendCommands returns the commands that append event to those of the users' inboxes that exist.
func (s *Service) NewAppendCommands(userIDs []int64, event string) []command.Command {
	commands, args := make([]command.Command, len(userIDs)), []string{event}
	for i, inboxKey := range s.Prefix.Keys(keys.Inbox, userIDs) {
		commands[i] = command.New("RPUSHX", inboxKey, args...)
	}
	return commands
}

// AppendToInboxes runs commands from [Service.NewAppendCommands], and trims the inboxes that become
// too long. It deletes an inbox that rejects the event, as at maxmemory.
func (s *Service) AppendToInboxes(ctx context.Context, commands []command.Command) error {
	lengths, err := s.Client.ExecKeepErrors(ctx, commands...)
	if err != nil {
		return err
	}
	var keysToTrim, keysToDelete []string
	for i := range commands {
		if length := lengths.At(i); length.Err() != nil || length.Int() > MaxInboxLength+trimEventCount {
			keysToDelete = append(keysToDelete, commands[i].Key())
		} else if length.Int() > MaxInboxLength {
			keysToTrim = append(keysToTrim, commands[i].Key())
		}
	}
	for inboxKeys := range slices.Chunk(keysToTrim, trimBatchSize) {
		if err := s.trimInboxes(ctx, inboxKeys); err != nil {
			return err
		}
	}
	return s.Client.DeleteKeys(ctx, keysToDelete)
}

// trimInboxes removes the oldest events from inboxes, and ends their snapshots before those posts.
// A reader who returns later still finds the first pages there.
func (s *Service) trimInboxes(ctx context.Context, inboxKeys []string) error {
	batch := s.Client.NewBatch()
	for _, inboxKey := range inboxKeys {
		var list command.Reply
		batch.QueueReply(command.New("LRANGE", inboxKey, "0", command.FormatInt(1+trimEventCount)), &list)
		batch.Queue(command.New("LLEN", inboxKey), func(length command.Reply) error {
			if length.Int() > MaxInboxLength { // else a concurrent post has trimmed it
				batch.Queue(newTrimCommand(inboxKey, list), nil)
			}
			return nil
		})
	}
	return batch.Flush(ctx)
}

// newTrimCommand returns the command that removes the events in list, which is the start of an
// inbox. Only a reader can apply an invalidation, so an inbox with one among them is deleted.
func newTrimCommand(inboxKey string, list command.Reply) command.Command {
	inbox, ok := ParseInbox(list)
	if !ok || inbox.InvalidatedAuthorIDs != nil {
		return command.New("DEL", inboxKey)
	}
	end := inbox.Snapshot.End
	for _, post := range inbox.Posts {
		end = codec.GetFirstPosition(end, codec.ItemRef{Time: post.Time + 1})
	}
	refs := slices.DeleteFunc(slices.Collect(inbox.Snapshot.DecodeRefs()), func(ref codec.ItemRef) bool { return ref.Time < end.Time })
	inbox.Snapshot.SetRefs(refs, end)
	return NewSaveCommand(inboxKey, &inbox)
}
