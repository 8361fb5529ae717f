package redistest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/gomodule/redigo/redis"
)

// A Config describes a deployment. The zero Config is one server with no password.
type Config struct {
	Shards   int                // 0 for a standalone server
	Owner    func(slot int) int // the shard of each slot; by default, equal consecutive ranges
	Password string
	TLS      bool
	Host     string   // the only name in the certificate; by default, the loopback address
	Args     []string // additional server arguments, such as "--appendonly", "yes"

	// hasUnixSockets makes tests connect through Unix sockets, which cost less CPU time than loopback TCP.
	hasUnixSockets bool
}

// A Deployment is one server or a cluster.
type Deployment struct {
	Config
	Nodes []*Node // the initial primaries, then the nodes added later

	dir              string
	tls              *tls.Config
	portReservations []io.Closer
}

// Start starts a deployment, which the caller must stop.
func Start(config Config) (_ *Deployment, err error) {
	d := &Deployment{Config: config}
	if d.dir, err = os.MkdirTemp("", "weibo-redis-"); err != nil {
		return nil, err
	}
	if config.TLS {
		d.tls, err = writeCertificate(d.dir, config.Host)
	}
	for err == nil && len(d.Nodes) < max(config.Shards, 1) {
		_, err = d.addNode()
	}
	if err == nil && config.Shards > 0 {
		err = d.formCluster()
	}
	if err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	return d, nil
}

// URL is the address of the first node, without credentials or TLS.
func (d *Deployment) URL() string { return "redis://" + d.Nodes[0].Addr }

// TrustCertificate returns a dial option that trusts the deployment's certificate.
func (d *Deployment) TrustCertificate() redis.DialOption {
	return redis.DialTLSConfig(&tls.Config{RootCAs: d.tls.RootCAs})
}

// dialNode opens a network connection to the node at addr.
func (d *Deployment) dialNode(ctx context.Context, network, addr string) (net.Conn, error) {
	index := slices.IndexFunc(d.Nodes, func(n *Node) bool { return n.Addr == addr })
	if index < 0 {
		return nil, fmt.Errorf("the deployment has no node at %s", addr)
	}
	return d.Nodes[index].dial(ctx, network, addr)
}

// Stop kills the servers and removes their files.
func (d *Deployment) Stop() error {
	for _, n := range d.Nodes {
		n.Kill()
	}
	for _, reservation := range d.portReservations {
		_ = reservation.Close() // fails only on a repeated Stop
	}
	return os.RemoveAll(d.dir)
}

// addNode starts a node. leadingArgs precede the deployment's server arguments.
func (d *Deployment) addNode(leadingArgs ...string) (*Node, error) {
	return d.addNodeWithPassword(d.Password, leadingArgs...)
}

func (d *Deployment) addNodeWithPassword(password string, leadingArgs ...string) (n *Node, err error) {
	// An unrelated program can bind the port between reservePort and Start, so retry.
	for range 3 {
		port, reservation := reservePort()
		d.portReservations = append(d.portReservations, reservation)
		n = &Node{Addr: "127.0.0.1:" + port, password: password, tls: d.tls, args: slices.Concat(leadingArgs, d.buildServerArgs(port, password))}
		if n.dir, err = os.MkdirTemp(d.dir, port); err != nil {
			return nil, err
		}
		if d.hasUnixSockets {
			n.socketPath = filepath.Join(d.dir, port+".sock")
			n.args = append(n.args, "--unixsocket", n.socketPath)
		}
		if err = n.Start(); err == nil {
			d.Nodes = append(d.Nodes, n)
			return n, nil
		}
	}
	return nil, err
}

func (d *Deployment) buildServerArgs(port, password string) []string {
	args := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--repl-diskless-sync-delay", "0"}
	if password != "" {
		args = append(args, "--requirepass", password, "--masterauth", password)
	}
	if d.Shards > 0 {
		args = append(args, "--cluster-enabled", "yes")
	}
	if d.TLS {
		const pem = "../" + certificateFile
		args = append(args, "--port", "0", "--tls-port", port, "--tls-cluster", "yes", "--tls-replication", "yes", "--tls-auth-clients", "no",
			"--tls-cert-file", pem, "--tls-key-file", pem, "--tls-ca-cert-file", pem)
	}
	return append(args, d.Args...)
}
