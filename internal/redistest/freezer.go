package redistest

import (
	"context"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
)

// A Freezer withholds the replies of chosen nodes from a client. Unlike [Node.Freeze], it blocks the
// client on a channel, so the clock of [DB.RunOnFakeClock] advances. The zero Freezer withholds nothing.
type Freezer struct {
	resumedByAddr sync.Map // from a frozen node's address to a channel that is closed when it resumes
}

// Freeze blocks every later read from node until resume is called, the read times out or its connection is closed.
func (f *Freezer) Freeze(node *Node) (resume func()) {
	resumed := make(chan struct{})
	f.resumedByAddr.Store(node.Addr, resumed)
	return func() {
		f.resumedByAddr.Delete(node.Addr)
		close(resumed)
	}
}

// GetDialOption returns the option that makes a client use [Freezer.Dial].
func (f *Freezer) GetDialOption() redis.DialOption { return redis.DialContextFunc(f.Dial) }

// Dial opens a connection that f controls.
func (f *Freezer) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	closed := make(chan struct{})
	return &freezableConn{Conn: conn, freezer: f, addr: addr, closed: closed, markClosed: sync.OnceFunc(func() { close(closed) })}, nil
}

type freezableConn struct {
	net.Conn
	freezer      *Freezer
	addr         string
	closed       chan struct{}
	markClosed   func()
	readDeadline time.Time
}

// SetReadDeadline applies only while the node is frozen. On the socket it would run on the real clock.
func (c *freezableConn) SetReadDeadline(deadline time.Time) error {
	c.readDeadline = deadline
	return nil
}

func (c *freezableConn) Read(p []byte) (int, error) {
	if resumed, isFrozen := c.freezer.resumedByAddr.Load(c.addr); isFrozen {
		var timeout <-chan time.Time
		if !c.readDeadline.IsZero() {
			timeout = time.After(time.Until(c.readDeadline))
		}
		select {
		case <-resumed.(chan struct{}):
		case <-c.closed:
			return 0, net.ErrClosed
		case <-timeout:
			return 0, os.ErrDeadlineExceeded
		}
	}
	return c.Conn.Read(p)
}

func (c *freezableConn) Close() error {
	c.markClosed()
	return c.Conn.Close()
}
