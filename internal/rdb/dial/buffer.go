package dial

import (
	"bufio"
	"context"
	"net"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	readBufferBytes  = 64 << 10
	writeBufferBytes = 16 << 10
)

// A bufferedConn holds a whole batch, which would take several system calls in each
// direction through redigo's 4 KiB buffers. It flushes when a read begins.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
	writer *bufio.Writer
}

func (c *bufferedConn) Write(data []byte) (int, error) { return c.writer.Write(data) }

func (c *bufferedConn) Read(data []byte) (int, error) {
	if err := c.writer.Flush(); err != nil {
		return 0, err
	}
	return c.reader.Read(data)
}

// A timeoutWriter sets a deadline for each write to the socket, where redigo would set one for each command.
type timeoutWriter struct {
	conn    net.Conn
	timeout time.Duration // 0 for none
}

func (w timeoutWriter) Write(data []byte) (int, error) {
	if w.timeout != 0 {
		if err := w.conn.SetWriteDeadline(time.Now().Add(w.timeout)); err != nil {
			return 0, err
		}
	}
	return w.conn.Write(data)
}

// getBufferOptions returns the options that dial a bufferedConn. It returns none if the caller
// has its own dial function, or for TLS, whose Close writes while another goroutine reads.
func getBufferOptions(settings dialSettings) []redis.DialOption {
	if settings.hasDialFunc || settings.usesTLS {
		return nil
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := settings.netDialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		writer := bufio.NewWriterSize(timeoutWriter{conn, settings.writeTimeout}, writeBufferBytes)
		return &bufferedConn{Conn: conn, reader: bufio.NewReaderSize(conn, readBufferBytes), writer: writer}, nil
	}
	return []redis.DialOption{redis.DialContextFunc(dial), redis.DialWriteTimeout(0)}
}
