package rdb

import (
	"context"

	"github.com/weibo/weibo/internal/rdb/command"
)

// ExecSteps runs chains of the steps that [command.Join] accepts. The steps of a chain run in order, and the
// chains share their round trips. A step that returns a string ends its chain. For each
// chain, the result lists the replies of the steps that ran.
//
// On one server a chain is one atomic script. If c is sharded, only each step is atomic.
func (c *Client) ExecSteps(ctx context.Context, chains ...[]command.Command) (command.Reply, error) {
	if c.isSharded {
		return c.execStepsSeparately(ctx, chains)
	}
	cmds := make([]command.Command, len(chains))
	for i, steps := range chains {
		joined, err := command.Join(steps)
		if err != nil {
			return command.Reply{}, err
		}
		cmds[i] = joined
	}
	return c.Exec(ctx, cmds...)
}

func (c *Client) execStepsSeparately(ctx context.Context, chains [][]command.Command) (command.Reply, error) {
	stepReplies := make([][]any, len(chains))
	runningIndexes := make([]int, len(chains))
	for i, steps := range chains {
		if err := command.ValidateSteps(steps); err != nil {
			return command.Reply{}, err
		}
		stepReplies[i] = make([]any, 0, len(steps))
		runningIndexes[i] = i
	}
	for stepIndex := 0; len(runningIndexes) > 0; stepIndex++ {
		cmds := make([]command.Command, len(runningIndexes))
		for i, chainIndex := range runningIndexes {
			cmds[i] = chains[chainIndex][stepIndex]
		}
		replies, err := c.execChunks(ctx, cmds, false)
		if err != nil {
			return command.Reply{}, err
		}
		var continuingIndexes []int
		for i, chainIndex := range runningIndexes {
			stepReplies[chainIndex] = append(stepReplies[chainIndex], replies[i])
			_, isStatus := replies[i].([]byte)
			if !isStatus && stepIndex+1 < len(chains[chainIndex]) {
				continuingIndexes = append(continuingIndexes, chainIndex)
			}
		}
		runningIndexes = continuingIndexes
	}
	chainReplies := make([]any, len(chains))
	for i, replies := range stepReplies {
		chainReplies[i] = replies
	}
	return command.NewReply(chainReplies), nil
}
