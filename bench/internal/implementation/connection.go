package implementation

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/mna/redisc"
)

// A DialFunc opens a network connection.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// A ConnConfig says how an implementation connects to its servers.
type ConnConfig struct {
	// Addresses has one standalone server, or the shards of a cluster, which own
	// equal slot ranges in this order.
	Addresses []string

	Dial         DialFunc // nil selects the client's default dialer
	ExternalPool bool     // the library uses a redigo pool that the caller owns
	SingleCaller bool     // calls do not overlap, so a baseline need not pipeline them
	ShortCalls   bool     // each call takes a few microseconds in Redis, so a baseline should flush sooner
}

// IsCluster reports whether the servers form a cluster.
func (c ConnConfig) IsCluster() bool { return len(c.Addresses) > 1 }

func (c ConnConfig) getDialOptions() []redis.DialOption {
	const timeout = 5 * time.Second // the library's default
	options := []redis.DialOption{redis.DialReadTimeout(timeout), redis.DialWriteTimeout(timeout)}
	if c.Dial != nil {
		options = append(options, redis.DialContextFunc(c.Dial))
	}
	return options
}

// NewPool returns a redigo pool for the first server.
func (c ConnConfig) NewPool() *redis.Pool {
	options := c.getDialOptions()
	return &redis.Pool{MaxIdle: 128, DialContext: func(ctx context.Context) (redis.Conn, error) {
		return redis.DialContext(ctx, "tcp", c.Addresses[0], options...)
	}}
}

// A keyCommand is a Redis command on one key.
type keyCommand struct {
	name, key string
	args      []any
}

// DeleteKeys deletes keys and returns how many of them existed. It is for untimed set-up.
func (c ConnConfig) DeleteKeys(keys []string) (deletedCount int, err error) {
	commands := make([]keyCommand, len(keys))
	for i, key := range keys {
		commands[i] = keyCommand{name: "DEL", key: key}
	}
	return c.execCommands(commands)
}

// execCommands runs commands, whose replies must be integers, on the servers that
// own their keys, and returns the sum of the replies.
func (c ConnConfig) execCommands(commands []keyCommand) (replySum int, err error) {
	commandsByShard := make([][]keyCommand, len(c.Addresses))
	for _, command := range commands {
		shard := redisc.Slot(command.key) * len(c.Addresses) / redisc.HashSlots
		commandsByShard[shard] = append(commandsByShard[shard], command)
	}
	for shard, address := range c.Addresses {
		replies, err := execPipeline(address, commandsByShard[shard])
		if err != nil {
			return 0, err
		}
		for _, reply := range replies {
			replySum += reply
		}
	}
	return replySum, nil
}

func execPipeline(address string, commands []keyCommand) ([]int, error) {
	if len(commands) == 0 {
		return nil, nil
	}
	conn, err := redis.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	var sendErr error
	for _, command := range commands {
		sendErr = cmp.Or(sendErr, conn.Send(command.name, append([]any{command.key}, command.args...)...))
	}
	replies, err := redis.Ints(conn.Do(""))
	return replies, errors.Join(sendErr, err, conn.Close())
}

// NewDelayedDialer returns a dialer whose connections add latency to each round
// trip. They delay every write independently, so a client that sends a second
// pipeline before the first is answered overlaps the two, as on a real network.
func NewDelayedDialer(latency time.Duration) DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		timer, err := newPreciseTimer()
		if err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		delayed := &delayedConn{Conn: conn, latency: latency, packets: make(chan packet, 1024), closed: make(chan struct{})}
		go delayed.forwardPackets(timer)
		return delayed, nil
	}
}

type packet struct {
	data   []byte
	sendAt time.Time
}

type delayedConn struct {
	net.Conn
	latency   time.Duration
	packets   chan packet
	closed    chan struct{}
	closeOnce sync.Once
}

func (c *delayedConn) Write(data []byte) (int, error) {
	select {
	case c.packets <- packet{data: bytes.Clone(data), sendAt: time.Now().Add(c.latency)}:
		return len(data), nil
	case <-c.closed:
		return 0, net.ErrClosed
	}
}

func (c *delayedConn) forwardPackets(timer *preciseTimer) {
	defer timer.release()
	for {
		select {
		case next := <-c.packets:
			err := timer.sleepUntil(next.sendAt)
			if err == nil {
				_, err = c.Conn.Write(next.data)
			}
			if err != nil {
				_ = c.Close() // the client's next read reports the failure
			}
		case <-c.closed:
			return
		}
	}
}

func (c *delayedConn) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
