package baseline

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/rueidis"

	"github.com/weibo/weibo"
)

const (
	timelineSize    = 1000 // entries that a home timeline keeps
	fanOutBatchSize = 1000 // recipients in one pipeline
)

var lastTimelineIndexText, trimRankText = strconv.Itoa(timelineSize - 1), strconv.Itoa(-timelineSize - 1)

// likeScript returns -1 if the message is missing, and otherwise the number of likes added.
// On a cluster the user's key is in another slot, so the caller omits it.
const likeScript = `
local message_key, likes_key, liked_key = KEYS[1], KEYS[2], KEYS[3]
local now, user_id, message_id = ARGV[1], ARGV[2], ARGV[3]
if redis.call('EXISTS', message_key) == 0 then return -1 end
if redis.call('ZADD', likes_key, 'NX', now, user_id) == 0 then return 0 end
redis.call('HINCRBY', message_key, 'likes', '1')
if liked_key then redis.call('ZADD', liked_key, now, message_id) end
return 1`

// commentScript returns -1 if the message is missing, and otherwise its comment count.
const commentScript = `
local message_key, comments_key, comment_key = KEYS[1], KEYS[2], KEYS[3]
local comment_id, author_id, now, content = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
if redis.call('EXISTS', message_key) == 0 then return -1 end
redis.call('HSET', comment_key, 'author', author_id, 'time', now, 'content', content)
redis.call('LPUSH', comments_key, comment_id)
return redis.call('HINCRBY', message_key, 'comments', '1')`

func (b *baseline) LikeMessage(ctx context.Context, user weibo.UserID, id weibo.MessageID) (bool, error) {
	messageKey, likesKey, likedKey := formatMessageKey(id, ""), formatMessageKey(id, ":likes"), formatUserKey(user, ":liked")
	now, userID, messageID := formatInt(time.Now().UnixMilli()), formatInt(user), formatInt(id)
	script := b.client.B().Evalsha().Sha1(b.likeScriptHash)
	var addedCount int64
	var err error
	if b.isCluster {
		var replies []rueidis.RedisResult
		replies, err = b.execPipeline(ctx,
			script.Numkeys(2).Key(messageKey, likesKey).Arg(now, userID).Build(),
			b.newCommand("ZADD", likedKey, "NX", now, messageID))
		addedCount = getInteger(&replies[0])
	} else {
		addedCount, err = b.client.Do(ctx, script.Numkeys(3).Key(messageKey, likesKey, likedKey).Arg(now, userID, messageID).Build()).ToInt64()
	}
	if err != nil {
		return false, err
	}
	if addedCount < 0 {
		return false, cmp.Or(b.client.Do(ctx, b.newCommand("ZREM", likedKey, messageID)).Error(), weibo.ErrNotFound)
	}
	return addedCount == 1, nil
}

func (b *baseline) AddComment(ctx context.Context, author weibo.UserID, id weibo.MessageID, content string) (weibo.CommentInfo, error) {
	commentID, err := b.client.Do(ctx, b.newCommand("INCR", "comments")).ToInt64()
	if err != nil {
		return weibo.CommentInfo{}, err
	}
	now, commentIDText := time.Now().UnixMicro(), formatInt(commentID)
	commentCount, err := b.client.Do(ctx, b.client.B().Evalsha().Sha1(b.commentScriptHash).Numkeys(3).
		Key(formatMessageKey(id, ""), formatMessageKey(id, ":comments"), formatMessageKey(id, ":comment:"+commentIDText)).
		Arg(commentIDText, formatInt(author), formatInt(now), content).Build()).ToInt64()
	if commentCount < 0 {
		err = weibo.ErrNotFound
	}
	return weibo.CommentInfo{ID: weibo.CommentID(commentID), Author: author, Content: content, Time: time.UnixMicro(now).UTC()}, err
}

// FollowUser reads the target's messages in the same pipeline as its writes, and
// then backfills those that are new enough to stay in the fan's timeline.
func (b *baseline) FollowUser(ctx context.Context, fan, target weibo.UserID) (bool, error) {
	homeKey, now := formatUserKey(fan, ":home"), formatInt(time.Now().UnixMilli())
	addFollowing := b.newCommand("ZADD", formatUserKey(fan, ":following"), "NX", now, formatInt(target))
	addFan := b.newCommand("ZADD", formatUserKey(target, ":fans"), "NX", now, formatInt(fan))
	commands := make([]rueidis.Completed, 0, 6)
	if b.isCluster { // a cluster rejects MULTI across slots
		commands = append(commands, addFollowing, addFan)
	} else {
		commands = append(commands, b.client.B().Multi().Build(), addFollowing, addFan, b.client.B().Exec().Build())
	}
	commands = append(commands,
		b.newCommand("ZREVRANGE", formatUserKey(target, ":personal"), "0", lastTimelineIndexText),
		b.newCommand("ZREVRANGE", homeKey, lastTimelineIndexText, lastTimelineIndexText))
	replies, err := b.execPipeline(ctx, commands...)
	if err != nil {
		return false, err
	}
	var addedCount int64
	if b.isCluster {
		addedCount = getInteger(&replies[0])
	} else {
		addedCount, err = getElements(&replies[3])[0].ToInt64()
	}
	if err != nil || addedCount == 0 {
		return false, err
	}
	return true, b.backfillTimeline(ctx, homeKey, getElements(&replies[len(replies)-2]), getElements(&replies[len(replies)-1]))
}

// backfillTimeline adds ids, which are in descending order, to a home timeline.
// oldestKept has the timeline's last entry if it is full, and is otherwise empty.
func (b *baseline) backfillTimeline(ctx context.Context, homeKey string, ids, oldestKept []rueidis.RedisMessage) error {
	var minID int64
	if len(oldestKept) > 0 {
		minID = parseInt(getText(&oldestKept[0]))
	}
	args := make([]string, 0, 2*len(ids))
	for i := range ids {
		id := getText(&ids[i])
		if parseInt(id) < minID {
			break
		}
		args = append(args, id, id)
	}
	if len(args) == 0 {
		return nil
	}
	_, err := b.execPipeline(ctx, b.newCommand("ZADD", homeKey, args...), b.newTrimCommand(homeKey))
	return err
}

func (b *baseline) newTrimCommand(homeKey string) rueidis.Completed {
	return b.newCommand("ZREMRANGEBYRANK", homeKey, "0", trimRankText)
}

// PostMessage takes two round trips for up to 1,000 fans. As in the library, a
// user has at most one plain repost of a message, and reposting a plain repost
// reposts its origin.
func (b *baseline) PostMessage(ctx context.Context, author weibo.UserID, content string, origin weibo.MessageID) (weibo.MessageInfo, error) {
	reads := append(make([]rueidis.Completed, 0, 4),
		b.newCommand("INCR", "messages"),
		b.newCommand("ZRANGE", formatUserKey(author, ":fans"), "0", "-1"))
	if origin != weibo.NoOrigin {
		reads = append(reads,
			rueidis.Completed(b.newMessageRead(origin, contentFieldCount)),
			b.newCommand("ZSCORE", formatUserKey(author, ":reposted"), formatInt(origin)))
	}
	replies, err := b.execPipeline(ctx, reads...)
	if err != nil {
		return weibo.MessageInfo{}, err
	}
	now, fans := time.Now().UnixMicro(), getElements(&replies[1])
	message := weibo.MessageInfo{ID: weibo.MessageID(getInteger(&replies[0])), Author: author, Content: content, Time: time.UnixMicro(now).UTC(), Origin: origin}
	id := formatInt(message.ID)
	fields := append(make([]string, 0, 8), "author", formatInt(author), "time", formatInt(now), "content", content)
	writes := make([]rueidis.Completed, 0, 6+2*min(len(fans), fanOutBatchSize))
	if origin != weibo.NoOrigin {
		original, _, err := parseMessageReply(origin, getElements(&replies[2]))
		switch {
		case err != nil:
			return weibo.MessageInfo{}, err
		case original.Content == "":
			return b.PostMessage(ctx, author, content, original.Origin)
		case content == "" && isPresent(&replies[3]):
			return b.GetMessage(ctx, weibo.MessageID(parseInt(getText(&replies[3]))))
		case content == "":
			writes = append(writes, b.newCommand("ZADD", formatUserKey(author, ":reposted"), id, formatInt(origin)))
		}
		writes = append(writes, b.newCommand("HINCRBY", formatMessageKey(origin, ""), "reposts", "1"))
		fields = append(fields, "origin", formatInt(origin)+" "+formatInt(original.Author))
	}
	writes = append(writes,
		b.newCommand("HSET", formatMessageKey(message.ID, ""), fields...),
		b.newCommand("ZADD", formatUserKey(author, ":personal"), id, id))
	return message, b.deliverMessage(ctx, writes, id, author, fans)
}

// deliverMessage adds id to the home timelines of author and fans. Its first pipeline starts with writes.
func (b *baseline) deliverMessage(ctx context.Context, writes []rueidis.Completed, id string, author weibo.UserID, fans []rueidis.RedisMessage) error {
	addRecipient := func(homeKey string) {
		writes = append(writes, b.newCommand("ZADD", homeKey, id, id), b.newTrimCommand(homeKey))
	}
	addRecipient(formatUserKey(author, ":home"))
	for i := range fans {
		if i > 0 && i%fanOutBatchSize == 0 {
			if _, err := b.execPipeline(ctx, writes...); err != nil {
				return err
			}
			writes = writes[:0]
		}
		addRecipient("user:{" + getText(&fans[i]) + "}:home")
	}
	_, err := b.execPipeline(ctx, writes...)
	return err
}

func (b *baseline) BroadcastMessage(ctx context.Context, id weibo.MessageID, postedAt time.Time, fans ...weibo.UserID) error {
	score, member := formatInt(postedAt.UnixMicro()), formatInt(id)
	commands := make([]rueidis.Completed, 0, fanOutBatchSize)
	for batch := range slices.Chunk(fans, fanOutBatchSize) {
		commands = commands[:0]
		for _, fan := range batch {
			commands = append(commands, b.newCommand("ZADD", formatUserKey(fan, ":custom"), score, member))
		}
		if _, err := b.execPipeline(ctx, commands...); err != nil {
			return err
		}
	}
	return nil
}
