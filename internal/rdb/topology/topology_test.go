package topology

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/dial"
)

func TestGetSlot(t *testing.T) {
	// 0x31c3 is the check value of CRC-16/XMODEM.
	for _, key := range []string{"123456789", "{123456789}", "a{123456789}b{c}", "}{123456789}"} {
		assert.EqualValues(t, 0x31c3, getSlot(key), key)
	}
	for _, key := range []string{"{}{123456789}", "{123456789", "123456789}"} {
		assert.NotEqualValues(t, 0x31c3, getSlot(key), key)
	}
}

func TestParseClusterSlots_ResolvesEmptyAndUnknownHosts(t *testing.T) {
	newMember := func(host string, port int64, id string) []any {
		return []any{[]byte(host), port, []byte(id), []any{[]byte("ip"), []byte("::1")}}
	}
	actual := parseClusterSlots(command.NewReply([]any{
		[]any{int64(10), int64(16383), newMember("", 2, "b")},
		[]any{int64(0), int64(9), newMember("?", 1, "a"), newMember("replica", 3, "c")},
	}), "source:9")
	assert.Equal(t, slotAssignment{
		ranges:          []slotRange{{0, 9, "[::1]:1"}, {10, 16383, "source:2"}},
		memberAddresses: []string{"[::1]:1", "replica:3", "source:2"},
		memberIDs:       []string{"a", "b", "c"},
	}, actual)
}

// newOfflineTopology returns a topology in which "{b}" belongs to a:1 and "{a}" to b:1. It dials nothing.
func newOfflineTopology(t *testing.T) *Topology {
	dialer, err := dial.NewDialer("redis://a:1", dial.Config{Options: []redis.DialOption{redis.DialNetDial(dialOffline)}})
	require.NoError(t, err)
	topology := New(dialer)
	t.Cleanup(topology.Close)
	topology.applyAssignment(slotAssignment{ranges: []slotRange{{0, 8191, "a:1"}, {8192, 16383, "b:1"}}})
	return topology
}

func dialOffline(string, string) (net.Conn, error) { return nil, errors.New("offline") }

func TestApplyAssignment_ClosesOnlyReplacedPrimaries(t *testing.T) {
	topology := newOfflineTopology(t)
	kept, replaced := topology.GetSlotMap().GetOwner("{b}"), topology.GetSlotMap().GetOwner("{a}")
	topology.applyAssignment(slotAssignment{ranges: []slotRange{{0, 8191, "a:1"}, {8192, 16383, "c:1"}}})
	assert.Same(t, kept, topology.GetSlotMap().GetOwner("{b}"))
	assert.Equal(t, "c:1", topology.GetSlotMap().GetOwner("{a}").Address())

	_, err := kept.ExecDirect(t.Context(), command.New("GET", "{b}"))
	assert.ErrorContains(t, err, "offline")
	_, err = replaced.ExecDirect(t.Context(), command.New("GET", "{a}"))
	assert.ErrorContains(t, err, "closed")
}

func TestRedirect(t *testing.T) {
	topology := newOfflineTopology(t)
	source := topology.GetSlotMap().GetOwner("{b}")
	for message, expectedAddress := range map[string]string{
		"MOVED 3300 c:2":           "c:2",
		"MOVED 3300 ?:2":           "a:1",
		"ASK 3300 :2":              "a:2",
		"ASK 3300 ::1:2":           "[::1]:2",
		"TRYAGAIN Multiple keys x": "a:1",
	} {
		reply := command.NewReply(redis.Error(message))
		target, cmd := topology.Redirect(t.Context(), command.New("GET", "{b}").WithAsking(true), reply, source)
		assert.Equal(t, expectedAddress, target.Address(), message)
		assert.Equal(t, reply.ErrorCode() == "ASK", cmd.IsAsking(), message)
	}
}

func TestQueryHedged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		query := func(ctx context.Context, address string) (slotAssignment, error) {
			switch address {
			case "hung":
				<-ctx.Done()
				return slotAssignment{}, ctx.Err()
			case "down":
				return slotAssignment{}, errors.New("refused")
			}
			return slotAssignment{}, nil
		}
		start := time.Now()
		assignment, err := queryHedged(t.Context(), time.Minute, []string{"down", "hung", "healthy", "unused"}, query)
		require.NoError(t, err)
		assert.Equal(t, "healthy", assignment.sourceAddress)
		assert.Equal(t, hedgeDelay, time.Since(start), "only the hung source delays the next, on the fake clock")

		_, err = queryHedged(t.Context(), time.Minute, []string{"down", "hung"}, query)
		assert.EqualError(t, err, "node down: refused\nnode hung: context deadline exceeded")
	})
}

// dialFakeNode returns a connection to a node that responds to every command as to CLUSTER SLOTS.
func dialFakeNode(nodeID string) net.Conn {
	client, server := net.Pipe()
	go func() {
		for conn := redis.NewConn(server, 0, 0); conn.Err() == nil; {
			if _, err := conn.Receive(); err == nil {
				_, _ = fmt.Fprintf(server, "*1\r\n*3\r\n:0\r\n:16383\r\n*3\r\n$%[1]d\r\n%[2]s\r\n:1\r\n$%[1]d\r\n%[2]s\r\n", len(nodeID), nodeID)
			}
		}
	}()
	return client
}

func TestDiscover_AcceptsReplacementOnlyAfterGracePeriod(t *testing.T) {
	for outage, expectedAddress := range map[time.Duration]string{time.Millisecond: "own:1", 4 * time.Second: "own:1", time.Minute: "other:1"} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			dialer, err := dial.NewDialer("redis://seed:1", dial.Config{Options: []redis.DialOption{redis.DialNetDial(func(_, address string) (net.Conn, error) {
				if address == "seed:1" {
					return dialFakeNode("other"), nil
				}
				if time.Since(start) < outage {
					return nil, errors.New("refused")
				}
				return dialFakeNode("own"), nil
			})}})
			require.NoError(t, err)
			topology := New(dialer)
			defer topology.Close()
			topology.applyAssignment(slotAssignment{ranges: []slotRange{{0, 16383, "own:1"}}, memberAddresses: []string{"own:1"}, memberIDs: []string{"own"}})
			topology.isMemberSeed["seed:1"] = true

			require.NoError(t, topology.Discover(t.Context(), refreshTimeout))
			assert.Equal(t, expectedAddress, topology.GetSlotMap().GetOwner("key").Address(), "after an outage of %v", outage)
		})
	}
}
