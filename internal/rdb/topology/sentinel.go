package topology

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weibo/weibo/internal/rdb/command"
)

// After a planned failover the old primary accepts writes for about ten seconds, and
// loses them. Only the sentinels know, so a client polls them while it makes calls.
const (
	sentinelPollInterval = 100 * time.Millisecond
	maxPrimaryAge        = 300 * time.Millisecond // calls wait for a poll if the last one is older
)

// RefreshSentinelPrimary polls the sentinels if that is due, and does nothing on a
// cluster. It waits for at most half of the time until the deadline of ctx, so that a
// call can still reach the last known primary if no sentinel responds.
func (t *Topology) RefreshSentinelPrimary(ctx context.Context) {
	if !t.usesSentinel() || t.getDiscoveryAge() < sentinelPollInterval {
		return
	}
	refresh := t.startRefresh(false)
	if !refresh.isOverdue {
		return
	}
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		// The limit is relative to the refresh, so that a call's round trips wait only once.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, refresh.startedAt.Add(deadline.Sub(refresh.startedAt)/2))
		defer cancel()
	}
	_ = refresh.Wait(ctx) // if the caller's own context has ended, its next step fails
}

// querySentinel reads the primary's address from the sentinel at address.
func (t *Topology) querySentinel(ctx context.Context, address string) (slotAssignment, error) {
	reply, err := t.getNode(address).ExecDirect(ctx, command.New("SENTINEL", "get-master-addr-by-name", t.dialer.PrimaryName()))
	if err != nil {
		return slotAssignment{}, err
	}
	if reply.Len() != 2 {
		return slotAssignment{}, errors.New("the sentinel monitors no primary of that name")
	}
	primaryAddress := joinAddress(reply.At(0).Text(), reply.At(1).Text(), address)
	current := t.GetSlotMap().Primaries
	if len(current) == 0 || current[0].Address() != primaryAddress {
		// Any command opens a connection, and the dialer checks the role on each.
		if _, err := t.getNode(primaryAddress).ExecDirect(ctx, command.New("HELLO", "2")); err != nil {
			return slotAssignment{}, fmt.Errorf("connect to primary %s: %w", primaryAddress, err)
		}
	}
	return slotAssignment{ranges: []slotRange{{0, SlotCount - 1, primaryAddress}}}, nil
}
