package rdb

import (
	"context"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/pipeline"
	"github.com/weibo/weibo/internal/rdb/topology"
)

// An Observer is called after each round trip, with the caller's context.
type Observer func(context.Context, RoundTrip)

// A RoundTrip describes one request. Package weibo documents its fields.
type RoundTrip struct {
	Node     string
	Commands int
	Took     time.Duration
	Err      error
}

// newRoundTrip reports only the code of an error reply, because its text can quote a
// key or an argument. It omits the error replies that the client handles itself.
func newRoundTrip(node *pipeline.Node, commandCount int, result pipeline.Result) RoundTrip {
	roundTrip := RoundTrip{Node: node.Address(), Commands: commandCount, Took: result.Duration, Err: result.Err}
	for _, reply := range result.Replies {
		code := command.NewReply(reply).ErrorCode()
		if code != "" && code != "NOSCRIPT" && !topology.IsRedirection(code) {
			roundTrip.Err = redis.Error(code)
			break
		}
	}
	return roundTrip
}
