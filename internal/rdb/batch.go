package rdb

import (
	"context"
	"slices"

	"github.com/weibo/weibo/internal/rdb/command"
)

// minBatchCapacity is enough for all the round trips of a cached page.
const minBatchCapacity = 4

// A Batch is one call's queue of commands. Everything queued shares the next round
// trip, and the handler of a reply may queue more. It is not safe for concurrent use.
type Batch struct {
	client   *Client
	cmds     []command.Command
	handlers []func(command.Reply) error
}

// NewBatch returns an empty batch.
func (c *Client) NewBatch() *Batch { return &Batch{client: c} }

// Queue adds cmd to the next round trip. handler may be nil.
func (b *Batch) Queue(cmd command.Command, handler func(command.Reply) error) {
	if len(b.cmds) == cap(b.cmds) {
		b.cmds = slices.Grow(b.cmds, minBatchCapacity)
		b.handlers = slices.Grow(b.handlers, minBatchCapacity)
	}
	b.cmds = append(b.cmds, cmd)
	b.handlers = append(b.handlers, handler)
}

// QueueReply queues cmd, and stores its reply in *into.
func (b *Batch) QueueReply(cmd command.Command, into *command.Reply) {
	b.Queue(cmd, func(reply command.Reply) error {
		*into = reply
		return nil
	})
}

// QueueInt queues cmd, and stores its integer reply in *into.
func (b *Batch) QueueInt(cmd command.Command, into *int) {
	b.Queue(cmd, func(reply command.Reply) error {
		*into = int(reply.Int())
		return nil
	})
}

// QueueBool queues cmd, and stores in *into whether its integer reply is greater than 0.
func (b *Batch) QueueBool(cmd command.Command, into *bool) {
	b.Queue(cmd, func(reply command.Reply) error {
		*into = reply.Bool()
		return nil
	})
}

// QueueStrings reads string keys from any slots, and calls handle with the index and
// the value of each. The caller must not modify keys afterwards.
func (b *Batch) QueueStrings(keys []string, handle func(i int, value command.Reply) error) {
	for offset := 0; offset < len(keys); offset += MaxPipelineCommands {
		chunk := keys[offset:min(offset+MaxPipelineCommands, len(keys))]
		b.Queue(command.NewMGet(chunk), func(values command.Reply) error {
			for i := range chunk {
				if err := handle(offset+i, values.At(i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// QueueMembership calls onMember with the index of each of ids that is in the set at setKey.
func (b *Batch) QueueMembership(setKey string, ids []int64, onMember func(i int)) {
	for offset := 0; offset < len(ids); offset += MaxPipelineCommands {
		members := command.FormatInts(ids[offset:min(offset+MaxPipelineCommands, len(ids))])
		b.Queue(command.New("SMISMEMBER", setKey, members...), func(flags command.Reply) error {
			for i := range members {
				if flags.At(i).Bool() {
					onMember(offset + i)
				}
			}
			return nil
		})
	}
}

// HasPending reports whether any command is queued.
func (b *Batch) HasPending() bool { return len(b.cmds) > 0 }

// ExecPending sends the queued commands, and runs their handlers in order until one fails.
func (b *Batch) ExecPending(ctx context.Context) error {
	cmds, handlers := b.cmds, b.handlers
	b.cmds, b.handlers = cmds[len(cmds):], handlers[len(handlers):]
	replies, err := b.client.execChunks(ctx, cmds, false)
	if err != nil {
		return err
	}
	for i, handler := range handlers {
		if handler == nil {
			continue
		}
		if err := handler(command.NewReply(replies[i])); err != nil {
			return err
		}
	}
	return nil
}

// Flush calls [Batch.ExecPending] until no command is queued.
func (b *Batch) Flush(ctx context.Context) error {
	for b.HasPending() {
		if err := b.ExecPending(ctx); err != nil {
			return err
		}
	}
	return nil
}
