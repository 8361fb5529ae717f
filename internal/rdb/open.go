package rdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"
	"golang.org/x/sync/errgroup"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/dial"
	"github.com/weibo/weibo/internal/rdb/pipeline"
	"github.com/weibo/weibo/internal/rdb/topology"
)

const (
	// defaultSlotMigrationTimeout is how long a command follows redirections. Redis
	// rejects a script for a whole slot migration if one of its keys does not exist.
	defaultSlotMigrationTimeout = 30 * time.Second

	initialDiscoveryTimeout = time.Minute

	// evictionCheckTimeout keeps one unresponsive shard from blocking Open.
	evictionCheckTimeout = 2 * time.Second
)

// A Config is the settings of [Open].
type Config struct {
	Dial     dial.Config
	Observer Observer // may be nil

	// KeyPrefix starts the keys that Open uses to probe the deployment, so that an
	// ACL key pattern permits them. Open does not write them.
	KeyPrefix string
}

// Open connects to the server, the cluster or the sentinels that url names. It rejects
// a deployment that is known to lose data.
func Open(ctx context.Context, url string, config Config) (*Client, error) {
	dialer, err := dial.NewDialer(url, config.Dial)
	if err != nil {
		return nil, err
	}
	client := &Client{observer: config.Observer, slotMigrationTimeout: defaultSlotMigrationTimeout, isClosed: new(atomic.Bool)}
	err = client.detectDeployment(ctx, dialer, getProbeKeys(config.KeyPrefix))
	if err == nil {
		err = client.checkEvictionPolicies(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return client, nil
}

// getProbeKeys returns keys in enough slots to reach several shards. With more than
// nine, a server that requires a password would report a protocol error instead of NOAUTH.
func getProbeKeys(keyPrefix string) (probeKeys []string) {
	for _, tag := range "abcdefgh" {
		probeKeys = append(probeKeys, keyPrefix+"::probe::{"+string(tag)+"}")
	}
	return probeKeys
}

// detectDeployment sets either c.server or c.topology, even if it fails.
func (c *Client) detectDeployment(ctx context.Context, dialer *dial.Dialer, probeKeys []string) error {
	usesSentinel := dialer.PrimaryName() != ""
	if !usesSentinel && len(dialer.Seeds()) == 1 {
		// Only a cluster rejects a read across slots. This test needs no permission for
		// INFO, and is correct on miniredis, which also responds to CLUSTER SLOTS.
		c.server = dialer.NewNode(dialer.Seeds()[0])
		_, err := c.server.ExecDirect(ctx, command.New("EXISTS", probeKeys[0], probeKeys[1:]...))
		if err == nil {
			return c.detectProxy(ctx, probeKeys)
		}
		if !isCrossSlotError(err) {
			return err
		}
		c.server.Close()
		c.server = nil
	}
	c.topology = topology.New(dialer)
	c.isSharded = !usesSentinel
	if err := c.topology.Discover(ctx, initialDiscoveryTimeout); err != nil || usesSentinel {
		return err
	}
	return c.topology.CheckSeeds(ctx)
}

// detectProxy distinguishes one server from a sharded proxy. A proxy that rejects a
// script across slots is safe. One that runs it on the shard of its first key would
// store the other keys where no read finds them, and it rejects a script without keys.
// That script is sent last, because some managed clusters reject it too.
func (c *Client) detectProxy(ctx context.Context, probeKeys []string) error {
	const source = "return 1"
	crossSlotArgs := slices.Concat([]string{command.FormatInt(len(probeKeys))}, probeKeys)
	_, err := c.server.ExecDirect(ctx, command.New("EVAL", source, crossSlotArgs...))
	if isCrossSlotError(err) {
		c.isSharded = true
		return nil
	}
	if err != nil {
		return err
	}
	_, err = c.server.ExecDirect(ctx, command.New("EVAL", source, "0"))
	if err != nil && pipeline.GetContextError(ctx) == nil && !pipeline.IsTimeout(err) {
		return fmt.Errorf("the address seems to be a proxy, such as twemproxy, that runs each script on its first key's shard and would lose writes: %w", err)
	}
	return err
}

func isCrossSlotError(err error) bool {
	var errorReply redis.Error
	return errors.As(err, &errorReply) && strings.Contains(string(errorReply), "CROSSSLOT")
}

func (c *Client) listPrimaries() []*pipeline.Node {
	if c.topology == nil {
		return []*pipeline.Node{c.server}
	}
	return c.topology.GetSlotMap().Primaries
}

// checkEvictionPolicies returns an error if a primary may evict keys that have no TTL.
// It skips a primary that does not report its policy, as an ACL may deny INFO.
func (c *Client) checkEvictionPolicies(ctx context.Context) error {
	checkCtx, cancel := context.WithTimeout(ctx, evictionCheckTimeout)
	defer cancel()
	var group errgroup.Group
	for _, primary := range c.listPrimaries() {
		group.Go(func() error {
			reply, err := primary.ExecDirect(checkCtx, command.New("INFO", "memory"))
			if err != nil {
				return pipeline.GetContextError(ctx)
			}
			maxMemory, policy := getInfoField(reply, "maxmemory"), getInfoField(reply, "maxmemory_policy")
			if maxMemory == "0" || !strings.HasPrefix(policy, "allkeys-") {
				return nil
			}
			return fmt.Errorf("node %s has maxmemory-policy %s and maxmemory %s, so it would evict stored data: "+
				"set maxmemory-policy to noeviction or a volatile-* policy", primary.Address(), policy, maxMemory)
		})
	}
	return group.Wait()
}

// getInfoField returns the value of name in a reply to INFO, or "" if it is absent.
func getInfoField(info command.Reply, name string) string {
	_, afterName, _ := strings.Cut(info.Text(), "\n"+name+":")
	value, _, _ := strings.Cut(afterName, "\n")
	return strings.TrimSpace(value)
}
