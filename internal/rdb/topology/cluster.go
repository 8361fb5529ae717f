package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/pipeline"
)

// unknownHost is what a node announces if it is configured to give a hostname and has none.
const unknownHost = "?"

// seedCheckTimeout is how long CheckSeeds waits for seeds that do not respond.
const seedCheckTimeout = 500 * time.Millisecond

var errOtherCluster = errors.New("the node is in another cluster")

// A clusterReplacedError carries the slot assignment of another cluster, from a seed
// that used to lead to the client's own.
type clusterReplacedError struct{ assignment slotAssignment }

func (clusterReplacedError) Error() string { return errOtherCluster.Error() }

// CheckSeeds returns an error if a seed belongs to a cluster other than the discovered one.
func (t *Topology) CheckSeeds(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, seedCheckTimeout)
	defer cancel()
	var group errgroup.Group
	for _, seed := range t.dialer.Seeds() {
		group.Go(func() error {
			if _, err := t.queryClusterNode(ctx, seed); errors.Is(err, errOtherCluster) {
				return fmt.Errorf("node %s: %w than the URL's other nodes", seed, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// queryClusterNode reads the slot assignment from the node at address. It rejects
// one that has no node ID in common with the current assignment.
func (t *Topology) queryClusterNode(ctx context.Context, address string) (slotAssignment, error) {
	reply, err := t.getNode(address).ExecDirect(ctx, command.New("CLUSTER", "SLOTS"))
	if err != nil {
		return slotAssignment{}, err
	}
	if reply.Len() == 0 {
		return slotAssignment{}, errors.New("CLUSTER SLOTS lists no slots")
	}
	assignment := parseClusterSlots(reply, address)

	t.mu.Lock()
	defer t.mu.Unlock()
	isKnownID := func(id string) bool { return slices.Contains(t.memberIDs, id) }
	switch {
	case t.memberIDs == nil: // the first discovery
	case slices.ContainsFunc(assignment.memberIDs, isKnownID):
		if slices.Contains(t.dialer.Seeds(), address) {
			t.isMemberSeed[address] = true
		}
	case t.isMemberSeed[address]:
		return slotAssignment{}, clusterReplacedError{assignment}
	default:
		return slotAssignment{}, errOtherCluster
	}
	return assignment, nil
}

// parseClusterSlots parses a list of (first slot, last slot, primary, replicas...).
func parseClusterSlots(reply command.Reply, sourceAddress string) (assignment slotAssignment) {
	for i := range reply.Len() {
		entry := reply.At(i)
		primaryAddress := getMemberAddress(entry.At(2), sourceAddress)
		assignment.ranges = append(assignment.ranges, slotRange{entry.At(0).Int(), entry.At(1).Int(), primaryAddress})
		for j := 2; j < entry.Len(); j++ {
			assignment.memberAddresses = append(assignment.memberAddresses, getMemberAddress(entry.At(j), sourceAddress))
			assignment.memberIDs = append(assignment.memberIDs, entry.At(j).At(2).Text())
		}
	}
	slices.SortFunc(assignment.ranges, func(a, b slotRange) int { return cmp.Compare(a.firstSlot, b.firstSlot) })
	slices.Sort(assignment.memberAddresses)
	slices.Sort(assignment.memberIDs)
	assignment.memberAddresses = slices.Compact(assignment.memberAddresses)
	assignment.memberIDs = slices.Compact(assignment.memberIDs)
	return assignment
}

// getMemberAddress returns the address in (host, port, ID, metadata).
func getMemberAddress(member command.Reply, sourceAddress string) string {
	host := member.At(0).Text()
	if host == unknownHost {
		host = member.At(3).GetField("ip").Text()
	}
	return joinAddress(host, command.FormatInt(member.At(1).Int()), sourceAddress)
}

// joinAddress joins a host and a port that the node at sourceAddress announced.
// An empty host stands for that node's own.
func joinAddress(host, port, sourceAddress string) string {
	sourceHost, _, _ := net.SplitHostPort(sourceAddress)
	return net.JoinHostPort(cmp.Or(host, sourceHost), port)
}

// IsRedirection reports whether errorCode asks the client to send a command again.
func IsRedirection(errorCode string) bool {
	return errorCode == "MOVED" || errorCode == "ASK" || errorCode == "TRYAGAIN"
}

// Redirect returns the node and the command to send after source replied to cmd with
// "MOVED slot host:port", "ASK slot host:port" or TRYAGAIN.
func (t *Topology) Redirect(ctx context.Context, cmd command.Command, reply command.Reply, source *pipeline.Node) (*pipeline.Node, command.Command) {
	code, message := reply.ErrorCode(), reply.Err().Error()
	if code == "MOVED" {
		t.startRefresh(false)
	}
	host, port := splitEndpoint(message[strings.LastIndexByte(message, ' ')+1:])
	if code == "ASK" && host == unknownHost {
		host = findMigrationTargetHost(ctx, source, getSlot(cmd.Key()))
	}
	if code == "TRYAGAIN" || host == unknownHost {
		return t.GetSlotMap().GetOwner(cmd.Key()), cmd.WithAsking(false)
	}
	return t.getNode(joinAddress(host, port, source.Address())), cmd.WithAsking(code == "ASK")
}

// splitEndpoint splits "host:port", in which Redis does not bracket an IPv6 host.
func splitEndpoint(endpoint string) (host, port string) {
	colonIndex := strings.LastIndexByte(endpoint, ':')
	return endpoint[:max(colonIndex, 0)], endpoint[colonIndex+1:]
}
