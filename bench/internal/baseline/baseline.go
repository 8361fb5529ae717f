// Package baseline holds the baselines written in this repository: a microblog
// with fan-out on write, on rueidis, with and without the client-side cache, and
// its single-command reads on redigo. All of them use these keys:
//
//	name:{id}                   a string: the user's name
//	user:{id}:following, :fans  sorted sets of users, by time
//	user:{id}:home, :personal   sorted sets of messages, by ID, so no two scores tie
//	user:{id}:custom            a sorted set of broadcast messages, by time
//	user:{id}:liked             a sorted set of messages, by time
//	user:{id}:reposted          a sorted set of messages, by the ID of the plain repost
//	message:{id}                a hash, with the counts
//	message:{id}:likes          a sorted set of users, by time
//	message:{id}:comments       a list of IDs, each of a hash at message:{id}:comment:<ID>
package baseline

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/implementation"
)

type baseline struct {
	client    rueidis.Client
	isCluster bool
	usesCache bool // messages and names are read through the client-side cache

	// overlapsCacheMisses runs a page's other commands in a goroutine while it reads the
	// cache. That is faster on a cluster or with added latency, and slower otherwise.
	overlapsCacheMisses bool

	likeScriptHash, commentScriptHash string
}

// Open connects the baseline that name identifies.
func Open(name implementation.Name, config implementation.ConnConfig) (implementation.Implementation, error) {
	switch name {
	case implementation.Rueidis:
		return openRueidis(config, false)
	case implementation.RueidisCached:
		return openRueidis(config, true)
	case implementation.Redigo:
		return openRedigo(config)
	default:
		return nil, fmt.Errorf("unknown baseline %q", name)
	}
}

// getClientOption returns the fastest settings that were found for config.
func getClientOption(config implementation.ConnConfig, usesCache bool) rueidis.ClientOption {
	option := rueidis.ClientOption{
		InitAddress:       config.Addresses,
		ForceSingleClient: !config.IsCluster(),
		DisableCache:      !usesCache,
		PipelineMultiplex: -1, // one connection for each server, which gives the largest batches
		MaxFlushDelay:     getFlushDelay(config),
		// A buffer smaller than the default lets the server start on a long pipeline while the client encodes the rest.
		WriteBufferEachConn: 16 << 10,
		// A single caller is faster on a pooled connection, which needs no other goroutine.
		DisableAutoPipelining: config.SingleCaller,
	}
	if usesCache {
		// Broadcast tracking spares the server from recording each key that is read.
		option.ClientTrackingOptions = []string{"BCAST", "PREFIX", "message:", "PREFIX", "name:"}
	}
	if config.Dial != nil {
		option.DialCtxFn = func(ctx context.Context, address string, _ *net.Dialer, _ *tls.Config) (net.Conn, error) {
			return config.Dial(ctx, "tcp", address)
		}
	}
	return option
}

// getFlushDelay returns how long concurrent callers' commands are collected before
// a flush. A longer delay saves system calls, until it leaves the server idle.
func getFlushDelay(config implementation.ConnConfig) time.Duration {
	switch {
	case config.ShortCalls:
		return 20 * time.Microsecond
	case config.IsCluster():
		return 300 * time.Microsecond
	default:
		return 100 * time.Microsecond
	}
}

func openRueidis(config implementation.ConnConfig, usesCache bool) (*baseline, error) {
	client, err := rueidis.NewClient(getClientOption(config, usesCache))
	if err != nil {
		return nil, err
	}
	b := &baseline{client: client, isCluster: config.IsCluster(), usesCache: usesCache}
	b.overlapsCacheMisses = config.IsCluster() || config.Dial != nil
	b.likeScriptHash, err = b.loadScript(likeScript)
	if err == nil {
		b.commentScriptHash, err = b.loadScript(commentScript)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	return b, nil
}

// loadScript loads source on every server and returns its hash.
func (b *baseline) loadScript(source string) (hash string, err error) {
	for _, node := range b.client.Nodes() {
		hash, err = node.Do(context.Background(), node.B().ScriptLoad().Script(source).Build()).ToString()
		if err != nil {
			return "", err
		}
	}
	return hash, nil
}

func (b *baseline) Close() error {
	b.client.Close()
	return nil
}

func (b *baseline) newCommand(name, key string, args ...string) rueidis.Completed {
	return b.client.B().Arbitrary(name).Keys(key).Args(args...).Build()
}

// execPipeline runs commands in one round trip. A nil reply is not an error.
func (b *baseline) execPipeline(ctx context.Context, commands ...rueidis.Completed) ([]rueidis.RedisResult, error) {
	replies := b.client.DoMulti(ctx, commands...)
	return replies, getFirstError(replies...)
}

func getFirstError(replies ...rueidis.RedisResult) error {
	for i := range replies {
		if err := replies[i].Error(); err != nil && !rueidis.IsRedisNil(err) {
			return err
		}
	}
	return nil
}

func formatKey(prefix string, id int64, suffix string) string {
	var buffer [64]byte
	key := strconv.AppendInt(append(buffer[:0], prefix...), id, 10)
	return string(append(append(key, '}'), suffix...))
}

func formatUserKey(id weibo.UserID, suffix string) string {
	return formatKey("user:{", int64(id), suffix)
}

func formatNameKey(id weibo.UserID) string { return formatKey("name:{", int64(id), "") }

func formatMessageKey(id weibo.MessageID, suffix string) string {
	return formatKey("message:{", int64(id), suffix)
}

func formatInt[T ~int64](value T) string { return strconv.FormatInt(int64(value), 10) }

// parseInt returns 0 for an empty string, which is how a missing field is read.
func parseInt(digits string) (value int64) {
	for i := range len(digits) {
		value = 10*value + int64(digits[i]-'0')
	}
	return value
}

// The next four functions read a reply that getFirstError has accepted. They
// return the zero value for a nil reply.

func getText(reply interface{ ToString() (string, error) }) string {
	text, _ := reply.ToString()
	return text
}

func getInteger(reply *rueidis.RedisResult) int64 {
	value, _ := reply.ToInt64()
	return value
}

func getElements(reply *rueidis.RedisResult) []rueidis.RedisMessage {
	elements, _ := reply.ToArray()
	return elements
}

func isPresent(reply *rueidis.RedisResult) bool { return reply.Error() == nil }
