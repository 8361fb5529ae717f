package baseline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/implementation"
)

// A redigoBaseline runs the four single-command reads on a redigo pool, with one
// connection for each call. Its other methods, which only seed data, use rueidis.
type redigoBaseline struct {
	*baseline
	pool *redis.Pool
}

func openRedigo(config implementation.ConnConfig) (implementation.Implementation, error) {
	if config.IsCluster() {
		return nil, fmt.Errorf("the redigo baseline needs 1 server, got %d", len(config.Addresses))
	}
	b, err := openRueidis(config, false)
	if err != nil {
		return nil, err
	}
	return &redigoBaseline{baseline: b, pool: config.NewPool()}, nil
}

func (r *redigoBaseline) Close() error { return errors.Join(r.baseline.Close(), r.pool.Close()) }

func (r *redigoBaseline) execCommand(ctx context.Context, name string, args ...any) (any, error) {
	conn, err := r.pool.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := redis.DoContext(conn, ctx, name, args...)
	return reply, cmp.Or(err, conn.Close())
}

func (r *redigoBaseline) IsFollowing(ctx context.Context, fan, target weibo.UserID) (bool, error) {
	score, err := r.execCommand(ctx, "ZSCORE", formatUserKey(fan, ":following"), int64(target))
	return score != nil, err
}

func (r *redigoBaseline) IsLiking(ctx context.Context, user weibo.UserID, id weibo.MessageID) (bool, error) {
	score, err := r.execCommand(ctx, "ZSCORE", formatMessageKey(id, ":likes"), int64(user))
	return score != nil, err
}

func (r *redigoBaseline) CountLikes(ctx context.Context, id weibo.MessageID) (int, error) {
	return redis.Int(r.execCommand(ctx, "ZCARD", formatMessageKey(id, ":likes")))
}

func (r *redigoBaseline) GetMessage(ctx context.Context, id weibo.MessageID) (weibo.MessageInfo, error) {
	fields, err := redis.Strings(r.execCommand(ctx, "HMGET", formatMessageKey(id, ""), "author", "time", "origin", "content"))
	if err != nil {
		return weibo.MessageInfo{}, err
	}
	message, _, err := parseMessage(id, fields[0], fields[1], fields[2], fields[3])
	return message, err
}
