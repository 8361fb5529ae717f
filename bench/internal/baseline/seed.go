package baseline

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redis/rueidis"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/bench/internal/graph"
)

const seedBatchSize = 200 // users in one pipeline

func (b *baseline) CreateUser(ctx context.Context, name string) (weibo.UserID, error) {
	id, err := b.client.Do(ctx, b.newCommand("INCR", "users")).ToInt64()
	if err != nil {
		return 0, err
	}
	return weibo.UserID(id), b.client.Do(ctx, b.newCommand("SET", formatNameKey(weibo.UserID(id)), name)).Error()
}

// LoadFollows runs postMessages while the authors have no fans, and then fills each
// home timeline with one command, which is several times faster than fan-out.
func (b *baseline) LoadFollows(ctx context.Context, edges []graph.Edge, postMessages func()) error {
	postMessages()
	now := formatInt(time.Now().UnixMilli())
	newIndexCommand := func(key string, members []weibo.UserID) rueidis.Completed {
		args := make([]string, 0, 2*len(members))
		for _, member := range members {
			args = append(args, now, formatInt(member))
		}
		return b.newCommand("ZADD", key, args...)
	}
	targetsByFan, fansByTarget := graph.GroupEdges(edges)

	messagesByTarget := map[weibo.UserID][]int64{}
	for targets := range slices.Chunk(slices.Sorted(maps.Keys(fansByTarget)), seedBatchSize) {
		var commands []rueidis.Completed
		for _, target := range targets {
			commands = append(commands,
				b.newCommand("ZRANGE", formatUserKey(target, ":personal"), "0", "-1"),
				newIndexCommand(formatUserKey(target, ":fans"), fansByTarget[target]))
		}
		replies, err := b.execPipeline(ctx, commands...)
		if err != nil {
			return err
		}
		for i, target := range targets {
			messagesByTarget[target], err = replies[2*i].AsIntSlice()
			if err != nil {
				return err
			}
		}
	}

	for fans := range slices.Chunk(slices.Sorted(maps.Keys(targetsByFan)), seedBatchSize) {
		var commands []rueidis.Completed
		for _, fan := range fans {
			var ids []int64
			for _, target := range targetsByFan[fan] {
				ids = append(ids, messagesByTarget[target]...)
			}
			commands = append(commands, newIndexCommand(formatUserKey(fan, ":following"), targetsByFan[fan]))
			commands = append(commands, b.newTimelineFill(formatUserKey(fan, ":home"), ids)...)
		}
		if _, err := b.execPipeline(ctx, commands...); err != nil {
			return err
		}
	}
	return nil
}

// newTimelineFill returns the commands that add the newest of ids to a home timeline. It sorts ids.
func (b *baseline) newTimelineFill(homeKey string, ids []int64) []rueidis.Completed {
	if len(ids) == 0 {
		return nil
	}
	slices.Sort(ids)
	var args []string
	// Descending order makes each insertion one at the head, which Redis finds first.
	for _, id := range slices.Backward(ids[max(0, len(ids)-timelineSize):]) {
		member := formatInt(id)
		args = append(args, member, member)
	}
	return []rueidis.Completed{b.newCommand("ZADD", homeKey, args...), b.newTrimCommand(homeKey)}
}
