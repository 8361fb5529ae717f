package rdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/pipeline"
	"github.com/weibo/weibo/internal/rdb/topology"
)

// errNoReply is the initial value of every reply, so that a command that was never
// sent cannot be mistaken for one whose reply was nil.
var errNoReply = errors.New("a command received no reply")

// A route is the commands of one round that go to one node.
type route struct {
	node         *pipeline.Node
	cmds         []command.Command
	destinations []*any // where each command's reply is stored
	request      *pipeline.Request
}

// A round is the routes that are sent concurrently.
type round struct {
	routes        []route
	routeCapacity int // the expected number of commands in a route
}

func (r *round) addCommand(node *pipeline.Node, cmd command.Command, destination *any) {
	index := 0
	for index < len(r.routes) && r.routes[index].node != node {
		index++
	}
	if index == len(r.routes) {
		r.routes = append(r.routes, route{
			node:         node,
			cmds:         make([]command.Command, 0, r.routeCapacity),
			destinations: make([]*any, 0, r.routeCapacity),
		})
	}
	target := &r.routes[index]
	target.cmds = append(target.cmds, cmd)
	target.destinations = append(target.destinations, destination)
}

// routeCommands sends cmds to their primaries concurrently, and follows redirections
// and at most one failover. The package mna/redisc cannot replace it: it does not
// redirect a pipeline, group keys by node or take a context.
func (c *Client) routeCommands(ctx context.Context, cmds []command.Command) ([]any, error) {
	c.topology.RefreshSentinelPrimary(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	replies := make([]any, len(cmds))
	pending, err := c.execMostOverloadedFirst(ctx, c.planRound(cmds, replies))
	if err != nil {
		return nil, err
	}
	var firstRetryAt time.Time
	mayFailOver := true
	for retryCount := 0; ; retryCount++ {
		if len(pending.rejected.routes) > 0 {
			if err := c.failOver(ctx, &pending, mayFailOver); err != nil {
				return nil, err
			}
			mayFailOver = false
			firstRetryAt = time.Time{}
		}
		if len(pending.redirected.routes) == 0 {
			break
		}
		if firstRetryAt.IsZero() {
			firstRetryAt = time.Now()
		} else if time.Since(firstRetryAt) > c.slotMigrationTimeout {
			break // the last redirection remains as the command's error reply
		}
		if err := waitBeforeRetry(ctx, retryCount); err != nil {
			return nil, err
		}
		routes := pending.redirected.routes
		pending = retries{}
		if err := c.execRoutes(ctx, routes, &pending); err != nil {
			return nil, err
		}
	}
	return replies, c.checkReplies(cmds, replies)
}

// waitBeforeRetry backs off exponentially from the third retry, from 1 ms to 64 ms.
func waitBeforeRetry(ctx context.Context, retryCount int) error {
	if retryCount < 2 {
		return nil
	}
	select {
	case <-time.After(time.Millisecond << min(retryCount-2, 6)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// isSplit reports whether cmd is sent as one GET for each key.
func (c *Client) isSplit(cmd *command.Command) bool { return c.isSharded && cmd.Name() == "MGET" }

// planRound groups cmds by primary. Their destinations are the elements of replies.
func (c *Client) planRound(cmds []command.Command, replies []any) []route {
	commandCount := len(cmds)
	for i := range cmds {
		if c.isSplit(&cmds[i]) {
			commandCount += len(cmds[i].Args())
		}
	}
	slotMap := c.topology.GetSlotMap()
	shardCount := len(slotMap.Primaries)
	planned := round{
		routes:        make([]route, 0, min(commandCount, shardCount)),
		routeCapacity: min(commandCount, commandCount/shardCount*5/4+3),
	}
	addCommand := func(cmd command.Command, destination *any) {
		*destination = errNoReply
		planned.addCommand(slotMap.GetOwner(cmd.Key()), cmd, destination)
	}
	for i, cmd := range cmds {
		if !c.isSplit(&cmd) {
			addCommand(cmd, &replies[i])
			continue
		}
		values := make([]any, 1+len(cmd.Args()))
		replies[i] = values
		addCommand(command.New("GET", cmd.Key()), &values[0])
		for j, key := range cmd.Args() {
			addCommand(command.New("GET", key), &values[1+j])
		}
	}
	return planned.routes
}

// checkReplies returns an error if a command has no reply from Redis. It also makes an
// error for one key of a split MGET the reply to the whole command.
func (c *Client) checkReplies(cmds []command.Command, replies []any) error {
	for i := range cmds {
		if c.isSplit(&cmds[i]) {
			for _, value := range replies[i].([]any) {
				if _, isError := value.(error); isError {
					replies[i] = value
				}
			}
		}
		if err := getTransportFailure(replies[i]); err != nil {
			return err
		}
	}
	return nil
}

// getTransportFailure returns reply if it is an error that did not come from Redis.
func getTransportFailure(reply any) error {
	if _, isErrorReply := reply.(redis.Error); isErrorReply {
		return nil
	}
	return command.NewReply(reply).Err()
}

// retries is the commands of a round that did not run. Each has the cause as its reply.
type retries struct {
	redirected round // grouped by the node to try next
	rejected   round // grouped by the node that may have been replaced
}

// execMostOverloadedFirst runs the first round. An overloaded node lets most new calls
// time out, so it must reply before the other nodes do any work for the call.
func (c *Client) execMostOverloadedFirst(ctx context.Context, routes []route) (pending retries, err error) {
	maxBacklog := 0
	for i := 0; i < len(routes) && len(routes) > 1; i++ {
		if backlog := routes[i].node.GetAdmissionBacklog(ctx); backlog > maxBacklog {
			maxBacklog = backlog
			routes[0], routes[i] = routes[i], routes[0]
		}
	}
	if maxBacklog > 0 {
		if err := c.execRoutes(ctx, routes[:1], &pending); err != nil {
			return pending, err
		}
		routes = routes[1:]
	}
	err = c.execRoutes(ctx, routes, &pending)
	return pending, err
}

// execRoutes sends each route once, stores the replies, and adds the commands that did not run to pending.
func (c *Client) execRoutes(ctx context.Context, routes []route, pending *retries) (firstErr error) {
	for i := range routes {
		routes[i].request = routes[i].node.Start(ctx, routes[i].cmds, i == len(routes)-1)
	}
	for _, sent := range slices.Backward(routes) {
		replies, err := c.awaitReplies(ctx, sent.node, sent.cmds, sent.request)
		if err != nil {
			c.topology.RefreshAfterFailure()
			err = fmt.Errorf("node %s: %w", sent.node.Address(), err)
			if !pipeline.IsUnsent(err) {
				firstErr = cmp.Or(firstErr, err)
				continue
			}
			replies = slices.Repeat([]any{err}, len(sent.cmds))
		}
		for i, value := range replies {
			*sent.destinations[i] = value
			reply := command.NewReply(value)
			switch {
			case reply.Err() == nil:
			case c.isSharded && topology.IsRedirection(reply.ErrorCode()):
				target, cmd := c.topology.Redirect(ctx, sent.cmds[i], reply, sent.node)
				pending.redirected.addCommand(target, cmd, sent.destinations[i])
			case err != nil || reply.ErrorCode() == "CLUSTERDOWN" || reply.IsNotPrimary():
				pending.rejected.addCommand(sent.node, sent.cmds[i].WithAsking(false), sent.destinations[i])
			}
		}
	}
	return firstErr
}

// failOver refreshes the topology and, if mayRetry is true, redirects each rejected
// command whose slot has a new primary. For the others an error reply stays in place,
// and a transport failure fails the call.
func (c *Client) failOver(ctx context.Context, pending *retries, mayRetry bool) error {
	refresh := c.topology.RefreshAfterFailure()
	if mayRetry {
		if err := refresh.Wait(ctx); err != nil {
			return err
		}
	}
	slotMap := c.topology.GetSlotMap()
	for _, rejected := range pending.rejected.routes {
		for i, cmd := range rejected.cmds {
			newPrimary := slotMap.GetOwner(cmd.Key())
			if mayRetry && newPrimary != rejected.node {
				pending.redirected.addCommand(newPrimary, cmd, rejected.destinations[i])
			} else if err := getTransportFailure(*rejected.destinations[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
