package query

import (
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
)

// blockFlags is a set of directions of a block, as seen from one user.
type blockFlags uint8

const (
	isBlocking blockFlags = 1 << iota
	isBlockedBy
)

// A blockChecker finds the blocks between one user and the users on a page. It tests only
// their membership, so its cost is independent of the number of blocks.
type blockChecker struct {
	batch                     *rdb.Batch
	blockingKey, blockedByKey string
	userID                    int64
	hidesUsers                bool // false if the flags are only shown in profiles

	isLoaded     bool       // existingSets has been read
	existingSets blockFlags // the directions in which the user has any block
	flagsByUser  map[int64]blockFlags
	pendingIDs   []int64
}

// newBlockChecker returns a checker that reads in the next round trip of batch whether userID has any block.
func newBlockChecker(batch *rdb.Batch, prefix keys.Prefix, userID int64) *blockChecker {
	c := &blockChecker{batch: batch, userID: userID, blockingKey: prefix.Key(keys.Blocking, userID), blockedByKey: prefix.Key(keys.BlockedBy, userID)}
	// EXISTS counts a repeated key each time, so its reply is a blockFlags.
	batch.Queue(command.New("EXISTS", c.blockingKey, c.blockedByKey, c.blockedByKey), func(count command.Reply) error {
		c.isLoaded, c.existingSets = true, blockFlags(count.Int())
		c.queueChecks()
		return nil
	})
	return c
}

// mayHaveBlocks reports false once the user is known to have no block.
func (c *blockChecker) mayHaveBlocks() bool { return !c.isLoaded || c.existingSets != 0 }

// requestCheck makes the next queueChecks test otherID, unless this call already has.
func (c *blockChecker) requestCheck(otherID int64) {
	if _, isRequested := c.flagsByUser[otherID]; isRequested || otherID == 0 || !c.mayHaveBlocks() {
		return
	}
	if c.flagsByUser == nil {
		c.flagsByUser = map[int64]blockFlags{}
	}
	c.flagsByUser[otherID] = 0
	c.pendingIDs = append(c.pendingIDs, otherID)
}

func (c *blockChecker) queueChecks() {
	if !c.isLoaded {
		return
	}
	otherIDs := c.pendingIDs
	c.pendingIDs = nil
	if c.existingSets&isBlocking != 0 {
		c.batch.QueueMembership(c.blockingKey, otherIDs, func(i int) { c.flagsByUser[otherIDs[i]] |= isBlocking })
	}
	if c.existingSets&isBlockedBy != 0 {
		c.batch.QueueMembership(c.blockedByKey, otherIDs, func(i int) { c.flagsByUser[otherIDs[i]] |= isBlockedBy })
	}
}
