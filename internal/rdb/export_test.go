package rdb

import (
	"context"
	"time"

	"github.com/weibo/weibo/internal/rdb/command"
)

// SetSlotMigrationTimeout must be called before c is used.
func (c *Client) SetSlotMigrationTimeout(timeout time.Duration) { c.slotMigrationTimeout = timeout }

// GetAdmissionBacklog returns the backlog of the primary that owns key.
func (c *Client) GetAdmissionBacklog(ctx context.Context, key string) int {
	return c.topology.GetSlotMap().GetOwner(key).GetAdmissionBacklog(ctx)
}

// CheckUnsent returns the result of routing cmds without sending them.
func (c *Client) CheckUnsent(cmds ...command.Command) error {
	replies := make([]any, len(cmds))
	c.planRound(cmds, replies)
	return c.checkReplies(cmds, replies)
}
