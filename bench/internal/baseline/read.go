package baseline

import (
	"context"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
)

// cacheTTL bounds the age of a cached reply. The server's invalidation messages
// normally remove a stale one within a round trip.
const cacheTTL = time.Hour

// messageFields are the fields of a message's hash. The first four are the message, and the others are its counts.
var messageFields = [...]string{"author", "time", "origin", "content", "likes", "comments", "reposts"}

const contentFieldCount = 4

// parseMessage parses the first four of messageFields. The origin of a repost is
// stored as its ID and its author's ID, separated by a space.
func parseMessage(id weibo.MessageID, author, postedAt, origin, content string) (_ weibo.MessageInfo, originAuthor weibo.UserID, _ error) {
	if author == "" {
		return weibo.MessageInfo{}, 0, weibo.ErrNotFound
	}
	originID, originAuthorID, _ := strings.Cut(origin, " ")
	return weibo.MessageInfo{
		ID:      id,
		Author:  weibo.UserID(parseInt(author)),
		Time:    time.UnixMicro(parseInt(postedAt)).UTC(),
		Origin:  weibo.MessageID(parseInt(originID)),
		Content: content,
	}, weibo.UserID(parseInt(originAuthorID)), nil
}

func parseMessageReply(id weibo.MessageID, fields []rueidis.RedisMessage) (_ weibo.MessageInfo, originAuthor weibo.UserID, _ error) {
	return parseMessage(id, getText(&fields[0]), getText(&fields[1]), getText(&fields[2]), getText(&fields[3]))
}

// newCacheable marks command as a read of a key that never expires, so that a cache miss needs no MULTI, PTTL and EXEC.
func newCacheable(command rueidis.Cacheable) rueidis.CacheableTTL {
	return rueidis.CT(command.ToStaticTTL(), cacheTTL)
}

func (b *baseline) newMessageRead(id weibo.MessageID, fieldCount int) rueidis.Cacheable {
	return b.client.B().Hmget().Key(formatMessageKey(id, "")).Field(messageFields[:fieldCount]...).Cache()
}

func (b *baseline) GetMessage(ctx context.Context, id weibo.MessageID) (weibo.MessageInfo, error) {
	var reply rueidis.RedisResult
	if b.usesCache {
		// Reading all fields shares the cache entry with pages.
		reply = b.client.DoCache(ctx, b.newMessageRead(id, len(messageFields)).ToStaticTTL(), cacheTTL)
	} else {
		reply = b.client.Do(ctx, rueidis.Completed(b.newMessageRead(id, contentFieldCount)))
	}
	fields, err := reply.ToArray()
	if err != nil {
		return weibo.MessageInfo{}, err
	}
	message, _, err := parseMessageReply(id, fields)
	return message, err
}

func (b *baseline) hasMember(ctx context.Context, key string, member weibo.UserID) (bool, error) {
	reply := b.client.Do(ctx, b.newCommand("ZSCORE", key, formatInt(member)))
	return isPresent(&reply), getFirstError(reply)
}

func (b *baseline) IsFollowing(ctx context.Context, fan, target weibo.UserID) (bool, error) {
	return b.hasMember(ctx, formatUserKey(fan, ":following"), target)
}

func (b *baseline) IsLiking(ctx context.Context, user weibo.UserID, id weibo.MessageID) (bool, error) {
	return b.hasMember(ctx, formatMessageKey(id, ":likes"), user)
}

func (b *baseline) CountLikes(ctx context.Context, id weibo.MessageID) (int, error) {
	count, err := b.client.Do(ctx, b.newCommand("ZCARD", formatMessageKey(id, ":likes"))).ToInt64()
	return int(count), err
}

// GetProfile takes one round trip. It reads the name in that pipeline even with
// the cache, because a cache miss would cost a second one.
func (b *baseline) GetProfile(ctx context.Context, viewer, user weibo.UserID) (feed.Profile, error) {
	followingKey, fansKey, viewerID := formatUserKey(user, ":following"), formatUserKey(user, ":fans"), formatInt(viewer)
	replies, err := b.execPipeline(ctx,
		b.newCommand("GET", formatNameKey(user)),
		b.newCommand("ZCARD", followingKey),
		b.newCommand("ZCARD", fansKey),
		b.newCommand("ZCARD", formatUserKey(user, ":personal")),
		b.newCommand("ZSCORE", fansKey, viewerID),
		b.newCommand("ZSCORE", followingKey, viewerID))
	if err != nil {
		return feed.Profile{}, err
	}
	return feed.Profile{
		ID:            user,
		Name:          getText(&replies[0]),
		Following:     int(getInteger(&replies[1])),
		Fans:          int(getInteger(&replies[2])),
		Messages:      int(getInteger(&replies[3])),
		Followed:      isPresent(&replies[4]),
		FollowsViewer: isPresent(&replies[5]),
	}, nil
}
