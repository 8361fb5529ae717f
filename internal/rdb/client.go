package rdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/pipeline"
	"github.com/weibo/weibo/internal/rdb/topology"
)

// MaxPipelineCommands is the most commands that one request sends, and the most
// members that one command should be given.
const MaxPipelineCommands = 1000

// A Client executes commands. It is safe for concurrent use.
type Client struct {
	// Exactly one of server and topology is set.
	server   *pipeline.Node
	topology *topology.Topology

	isSharded            bool // the keys of a script must share a slot
	slotMigrationTimeout time.Duration
	observer             Observer
	precondition         func(context.Context) error
	isClosed             *atomic.Bool // shared with derived clients
}

// NewFromPool returns a client on a pool that leads to one server, and that
// [Client.Close] leaves open. observer may be nil.
func NewFromPool(pool *redis.Pool, observer Observer) *Client {
	return &Client{server: pipeline.NewNodeFromPool(pool), observer: observer, isClosed: new(atomic.Bool)}
}

// WithoutObserver returns a client that shares the connections of c and reports no
// round trips, for work that is not on a caller's goroutine.
func (c *Client) WithoutObserver() *Client {
	unobserved := *c
	unobserved.observer = nil
	return &unobserved
}

// WithPrecondition returns a client that shares the connections of c, and calls precondition
// before it executes commands. If that returns an error, they are not sent.
func (c *Client) WithPrecondition(precondition func(context.Context) error) *Client {
	guarded := *c
	guarded.precondition = precondition
	return &guarded
}

// Close fails later calls with [errs.ErrClosed], and closes the pools that [Open] created.
func (c *Client) Close() error {
	c.isClosed.Store(true)
	if c.topology != nil {
		c.topology.Close()
	} else {
		c.server.Close()
	}
	return nil
}

// IsSharded reports whether the keys of a script must share a slot. If not, each
// chain of [Client.ExecSteps] is atomic.
func (c *Client) IsSharded() bool { return c.isSharded }

// IsSameNode reports whether the current slot map has keys a and b on one node.
func (c *Client) IsSameNode(a, b string) bool {
	if c.topology == nil {
		return true
	}
	slotMap := c.topology.GetSlotMap()
	return slotMap.GetOwner(a) == slotMap.GetOwner(b)
}

// WaitForAdmission waits in the queue of the node that has key, if that is overloaded and has not admitted
// the call. Most such calls time out, so one that is expensive to prepare should call this first.
func (c *Client) WaitForAdmission(ctx context.Context, key string) error {
	node := c.server
	if node == nil {
		node = c.topology.GetSlotMap().GetOwner(key)
	}
	if node.GetAdmissionBacklog(ctx) == 0 {
		return nil
	}
	cmds := []command.Command{command.NewTime(key)}
	_, _ = c.awaitReplies(ctx, node, cmds, node.Start(ctx, cmds, false)) // the call's own commands handle a failed node
	return ctx.Err()
}

// Exec runs cmds in no defined order, and returns the list of their replies. If one
// fails it returns an error, and the others may or may not have run. The caller must
// not modify cmds afterwards, because those of a canceled call may still be in use.
func (c *Client) Exec(ctx context.Context, cmds ...command.Command) (command.Reply, error) {
	replies, err := c.execChunks(ctx, cmds, false)
	return command.NewReply(replies), err
}

// ExecKeepErrors is [Client.Exec], except that an error reply does not fail the call.
// [command.Reply.Err] of the command's element returns it.
func (c *Client) ExecKeepErrors(ctx context.Context, cmds ...command.Command) (command.Reply, error) {
	replies, err := c.execChunks(ctx, cmds, true)
	return command.NewReply(replies), err
}

// ExecOne runs cmd and returns its reply.
func (c *Client) ExecOne(ctx context.Context, cmd command.Command) (command.Reply, error) {
	replies, err := c.execChunks(ctx, []command.Command{cmd}, false)
	if err != nil {
		return command.Reply{}, err
	}
	return command.NewReply(replies[0]), nil
}

// execChunks runs cmds in consecutive chunks of MaxPipelineCommands.
func (c *Client) execChunks(ctx context.Context, cmds []command.Command, keepsErrors bool) (allReplies []any, err error) {
	for i := range cmds {
		if err := cmds[i].Validate(); err != nil {
			return nil, err
		}
	}
	for chunk := range slices.Chunk(cmds, MaxPipelineCommands) {
		replies, err := c.execChunk(ctx, c.server, chunk)
		if err != nil {
			return nil, err
		}
		for i, reply := range replies {
			errorReply, isError := reply.(redis.Error)
			if !isError {
				continue
			}
			err := fmt.Errorf("%s: %w", chunk[i], errorReply)
			if !keepsErrors {
				return nil, err
			}
			replies[i] = err
		}
		if allReplies == nil {
			allReplies = replies
		} else {
			allReplies = append(allReplies, replies...)
		}
	}
	return allReplies, nil
}

// execChunk returns one reply for each command, error replies included. It sends cmds
// to node or, if node is nil, to the primaries that own their keys.
func (c *Client) execChunk(ctx context.Context, node *pipeline.Node, cmds []command.Command) (replies []any, err error) {
	if c.precondition != nil {
		if err := c.precondition(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case c.isClosed.Load():
		err = errs.ErrClosed
	case node != nil:
		replies, err = c.awaitReplies(ctx, node, cmds, node.Start(ctx, cmds, true))
	default:
		replies, err = c.routeCommands(ctx, cmds)
	}
	if err == nil {
		return replies, nil
	}
	if c.isClosed.Load() && !errors.Is(err, errs.ErrClosed) {
		err = fmt.Errorf("%w: %w", errs.ErrClosed, err)
	}
	return nil, transportError{err}
}

// awaitReplies returns the replies to request, which sent cmds to node. It sends the
// source of each script that the node had not cached.
func (c *Client) awaitReplies(ctx context.Context, node *pipeline.Node, cmds []command.Command, request *pipeline.Request) ([]any, error) {
	result := request.Wait(ctx)
	if c.observer != nil {
		c.observer(ctx, newRoundTrip(node, len(cmds), result))
	}
	var retries []command.Command
	var retryIndexes []int
	for i, reply := range result.Replies {
		if command.NewReply(reply).ErrorCode() != "NOSCRIPT" {
			continue
		}
		if retry, canRetry := cmds[i].WithSource(); canRetry {
			retries = append(retries, retry)
			retryIndexes = append(retryIndexes, i)
		}
	}
	if retries == nil {
		return result.Replies, result.Err
	}
	retryReplies, err := c.awaitReplies(ctx, node, retries, node.Start(ctx, retries, true))
	if err != nil {
		return nil, pipeline.ClearUnsent(err) // the other commands of request have run
	}
	for i, reply := range retryReplies {
		result.Replies[retryIndexes[i]] = reply
	}
	return result.Replies, nil
}

type transportError struct{ error }

func (e transportError) Unwrap() error { return e.error }

// IsTransportError reports whether err is a failure to get a reply, as opposed to an error reply.
func IsTransportError(err error) bool { return errors.As(err, new(transportError)) }
