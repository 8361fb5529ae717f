package baseline

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/implementation"
	"github.com/weibo/weibo/feed"
)

const pageSize = implementation.PageSize

var pageSizeText, lastPageIndexText = strconv.Itoa(pageSize), strconv.Itoa(pageSize - 1)

func (b *baseline) GetHomePage(ctx context.Context, viewer weibo.UserID, after feed.Cursor) (implementation.Page, error) {
	return b.readPage(ctx, viewer, formatUserKey(viewer, ":home"), after)
}

func (b *baseline) GetPersonalPage(ctx context.Context, viewer, author weibo.UserID, after feed.Cursor) (implementation.Page, error) {
	return b.readPage(ctx, viewer, formatUserKey(author, ":personal"), after)
}

// readPage takes three round trips: the IDs; the messages; and the names, the
// origins and the viewer's flags. A repost stores its origin's author, so origins
// need no fourth. When every message is cached, the second is omitted.
func (b *baseline) readPage(ctx context.Context, viewer weibo.UserID, timelineKey string, after feed.Cursor) (page implementation.Page, err error) {
	var rangeRead rueidis.Completed
	if after == "" {
		rangeRead = b.newCommand("ZREVRANGE", timelineKey, "0", lastPageIndexText)
	} else {
		rangeRead = b.newCommand("ZREVRANGEBYSCORE", timelineKey, "("+string(after), "-inf", "LIMIT", "0", pageSizeText)
	}
	members, err := b.client.Do(ctx, rangeRead).ToArray()
	if err != nil || len(members) == 0 {
		return page, err
	}
	if len(members) == pageSize {
		page.Next = feed.Cursor(getText(&members[pageSize-1]))
	}

	ids := make([]weibo.MessageID, 0, pageSize)
	for i := range members {
		ids = append(ids, weibo.MessageID(parseInt(getText(&members[i]))))
	}
	hashes, _, _, err := b.readRecords(ctx, ids, nil)
	if err != nil {
		return page, err
	}

	page.Items = make([]feed.Entry, 0, len(ids))
	flaggedIDs := make([]string, 0, 2*pageSize)
	authors := make([]weibo.UserID, 0, 2*pageSize)
	originIDs := make([]weibo.MessageID, 0, pageSize)
	for i, id := range ids {
		entry, originAuthor, err := parseEntry(id, &hashes[i])
		if err != nil {
			continue // on a cluster, an ID can reach a timeline before its message is stored
		}
		page.Items = append(page.Items, entry)
		flaggedIDs = append(flaggedIDs, getText(&members[i]))
		authors = append(authors, entry.Author)
		if entry.Origin != weibo.NoOrigin {
			originIDs = append(originIDs, entry.Origin)
			authors = append(authors, originAuthor)
		}
	}
	if len(page.Items) == 0 {
		return page, nil
	}
	for _, id := range originIDs {
		flaggedIDs = append(flaggedIDs, formatInt(id))
	}
	slices.Sort(authors)
	return page, b.completeEntries(ctx, viewer, page.Items, originIDs, slices.Compact(authors), flaggedIDs)
}

// completeEntries sets the author names, originals and viewer flags of entries.
// authors is sorted, and flaggedIDs has the IDs of entries followed by originIDs.
func (b *baseline) completeEntries(ctx context.Context, viewer weibo.UserID, entries []feed.Entry,
	originIDs []weibo.MessageID, authors []weibo.UserID, flaggedIDs []string,
) error {
	hashes, names, flags, err := b.readRecords(ctx, originIDs, authors,
		b.newCommand("ZMSCORE", formatUserKey(viewer, ":liked"), flaggedIDs...),
		b.newCommand("ZMSCORE", formatUserKey(viewer, ":reposted"), flaggedIDs...))
	if err != nil {
		return err
	}
	liked, reposted := getElements(&flags[0]), getElements(&flags[1])
	completeEntry := func(entry *feed.Entry, flagIndex int) {
		nameIndex, _ := slices.BinarySearch(authors, entry.Author)
		entry.AuthorName = getText(&names[nameIndex])
		entry.Liked = !liked[flagIndex].IsNil()
		entry.Reposted = !reposted[flagIndex].IsNil()
	}
	originals, originIndex := make([]feed.Entry, len(originIDs)), 0
	for i := range entries {
		completeEntry(&entries[i], i)
		if entries[i].Origin == weibo.NoOrigin {
			continue
		}
		originals[originIndex], _, err = parseEntry(originIDs[originIndex], &hashes[originIndex])
		if err == nil {
			entries[i].Original = &originals[originIndex]
			completeEntry(entries[i].Original, len(entries)+originIndex)
			if entry, original := &entries[i], entries[i].Original; entry.Content == "" { // a plain repost stands for its origin
				entry.Likes, entry.Comments, entry.Reposts = original.Likes, original.Comments, original.Reposts
				entry.Liked, entry.Reposted = original.Liked, original.Reposted
			}
		}
		originIndex++
	}
	return nil
}

func parseEntry(id weibo.MessageID, hash *rueidis.RedisResult) (entry feed.Entry, originAuthor weibo.UserID, err error) {
	fields := getElements(hash)
	entry.MessageInfo, originAuthor, err = parseMessageReply(id, fields)
	entry.Likes = int(parseInt(getText(&fields[4])))
	entry.Comments = int(parseInt(getText(&fields[5])))
	entry.Reposts = int(parseInt(getText(&fields[6])))
	return entry, originAuthor, err
}

// readRecords reads the hash of each of ids and the name of each of users, and
// runs otherCommands. Without the cache, that is one round trip.
func (b *baseline) readRecords(ctx context.Context, ids []weibo.MessageID, users []weibo.UserID, otherCommands ...rueidis.Completed,
) (hashes []rueidis.RedisResult, names []rueidis.RedisMessage, otherReplies []rueidis.RedisResult, err error) {
	var replies []rueidis.RedisResult
	if b.usesCache {
		replies, otherReplies, err = b.readCachedRecords(ctx, ids, users, otherCommands)
	} else {
		replies, otherReplies, err = b.readUncachedRecords(ctx, ids, users, otherCommands)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	hashes, nameReplies := replies[:len(ids)], replies[len(ids):]
	if len(users) > 0 && b.canUseMGET() {
		return hashes, getElements(&nameReplies[0]), otherReplies, nil
	}
	names = make([]rueidis.RedisMessage, len(users))
	for i := range names {
		names[i], _ = nameReplies[i].ToMessage() // the only possible error is a nil reply
	}
	return hashes, names, otherReplies, nil
}

// canUseMGET is false on a cluster, which rejects MGET across slots, and with DoMultiCache, which rejects any MGET.
func (b *baseline) canUseMGET() bool { return !b.isCluster && !b.usesCache }

func (b *baseline) readUncachedRecords(ctx context.Context, ids []weibo.MessageID, users []weibo.UserID, otherCommands []rueidis.Completed,
) (recordReplies, otherReplies []rueidis.RedisResult, err error) {
	commands := make([]rueidis.Completed, 0, len(otherCommands)+len(ids)+len(users))
	commands = append(commands, otherCommands...)
	for _, id := range ids {
		commands = append(commands, rueidis.Completed(b.newMessageRead(id, len(messageFields))))
	}
	nameKeys := make([]string, 0, 2*pageSize)
	for _, user := range users {
		nameKeys = append(nameKeys, formatNameKey(user))
	}
	if len(users) > 0 && b.canUseMGET() {
		commands = append(commands, b.client.B().Mget().Key(nameKeys...).Build())
	} else {
		for _, key := range nameKeys {
			commands = append(commands, b.client.B().Get().Key(key).Build())
		}
	}
	replies, err := b.execPipeline(ctx, commands...)
	return replies[len(otherCommands):], replies[:len(otherCommands)], err
}

func (b *baseline) readCachedRecords(ctx context.Context, ids []weibo.MessageID, users []weibo.UserID, otherCommands []rueidis.Completed,
) (recordReplies, otherReplies []rueidis.RedisResult, err error) {
	reads := make([]rueidis.CacheableTTL, 0, len(ids)+len(users))
	for _, id := range ids {
		reads = append(reads, newCacheable(b.newMessageRead(id, len(messageFields))))
	}
	for _, user := range users {
		reads = append(reads, newCacheable(b.client.B().Get().Key(formatNameKey(user)).Cache()))
	}
	if b.overlapsCacheMisses && len(otherCommands) > 0 {
		pendingReplies := make(chan []rueidis.RedisResult, 1)
		go func() { pendingReplies <- b.client.DoMulti(ctx, otherCommands...) }()
		recordReplies = b.client.DoMultiCache(ctx, reads...)
		otherReplies = <-pendingReplies
	} else {
		recordReplies = b.client.DoMultiCache(ctx, reads...)
		otherReplies = b.client.DoMulti(ctx, otherCommands...)
	}
	return recordReplies, otherReplies, cmp.Or(getFirstError(recordReplies...), getFirstError(otherReplies...))
}
