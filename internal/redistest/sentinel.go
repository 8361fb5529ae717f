package redistest

import (
	"fmt"
	"net"
	"os"
	"strings"
)

// AddSentinel adds a replica to a standalone server, and a sentinel with no password
// that monitors both under name.
func (d *Deployment) AddSentinel(name string) (replica, sentinel *Node, err error) {
	host, port, _ := net.SplitHostPort(d.Nodes[0].Addr)
	if replica, err = d.addNode("--replicaof", host, port); err != nil {
		return nil, nil, err
	}
	if err := WaitUntil("the replica", func() bool { return replica.Info("master_link_status", "INFO") == "up" }); err != nil {
		return nil, nil, err
	}
	if sentinel, err = d.StartSentinel(name, ""); err != nil {
		return nil, nil, err
	}
	return replica, sentinel, WaitUntil("the sentinel", func() bool { return strings.Contains(sentinel.Info("master0", "INFO"), "slaves=1") })
}

// StartSentinel starts a sentinel that requires password, and monitors the first node under name.
// Its timeouts are long, so that a pause of the machine neither starts nor aborts a failover.
func (d *Deployment) StartSentinel(name, password string) (*Node, error) {
	host, port, _ := net.SplitHostPort(d.Nodes[0].Addr)
	config := fmt.Sprintf("sentinel monitor %s %s %s 1\nsentinel down-after-milliseconds %[1]s 60000\n"+
		"sentinel failover-timeout %[1]s 40000\n", name, host, port)
	if d.Password != "" {
		config += fmt.Sprintf("sentinel auth-pass %s %q\n", name, d.Password)
	}
	file := fmt.Sprintf("%s/sentinel%d.conf", d.dir, len(d.Nodes))
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return nil, err
	}
	return d.addNodeWithPassword(password, file, "--sentinel")
}
