package rdb_test

import (
	"context"
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/redistest"
)

// countConnections returns how many connections the first node has accepted. It opens none after the first call.
func countConnections(t *testing.T, db *redistest.DB) int {
	info := newResult(redis.String(db.Do("INFO", "stats"), nil)).Must(t)
	match := regexp.MustCompile(`total_connections_received:(\d+)`).FindStringSubmatch(info)
	return newResult(strconv.Atoi(match[1])).Must(t)
}

// A slowConn delays each read, so that a round trip takes time on a fake clock.
type slowConn struct {
	net.Conn
	delay time.Duration
}

func (c slowConn) Read(p []byte) (int, error) {
	time.Sleep(c.delay)
	return c.Conn.Read(p)
}

func TestExec_CanceledCallsReuseConnections(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"server", "cluster", "external pool"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redistest.StartDedicated(t, redistest.Config{Shards: map[string]int{"cluster": 1}[name]}).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
				dialSlowConn := redis.DialContextFunc(func(ctx context.Context, network, addr string) (net.Conn, error) {
					conn, err := new(net.Dialer).DialContext(ctx, network, addr)
					return slowConn{conn, 50 * time.Microsecond}, err
				})
				client := openClient(t, db.URL(), nil, dialSlowConn)
				if name == "external pool" {
					client = rdb.NewFromPool(&redis.Pool{MaxIdle: 8, DialContext: func(ctx context.Context) (redis.Conn, error) {
						return redis.DialContext(ctx, "tcp", db.Nodes[0].Addr, dialSlowConn)
					}}, nil)
				}
				connectionsBefore := countConnections(t, db)
				var canceledCount atomic.Int64
				redistest.RunConcurrently(4, func(i int) {
					random := rand.New(rand.NewPCG(1, uint64(i)))
					for canceledCount.Load() < 1000 {
						ctx, cancel := context.WithCancel(t.Context())
						time.AfterFunc(time.Duration(random.IntN(100))*time.Microsecond, cancel)
						expected := strconv.Itoa(random.Int())
						reply, err := client.ExecOne(ctx, command.New("ECHO", expected))
						if err == nil {
							assert.Equal(t, expected, reply.Text())
						} else {
							assert.ErrorIs(t, err, context.Canceled)
							canceledCount.Add(1)
						}
					}
				})
				assert.LessOrEqual(t, countConnections(t, db)-connectionsBefore, 10, "a full pool, and the first cancellation")
			})
		})
	}
}

func TestExec_CancellationsDuringServerPauseReuseConnections(t *testing.T) {
	t.Parallel()
	redistest.StartDedicated(t, redistest.Config{}).RunOnFakeClock(func(t *testing.T, db *redistest.DB) {
		var freezer redistest.Freezer
		client := openClient(t, db.URL(), nil, freezer.GetDialOption())
		connectionsBefore := countConnections(t, db)
		for range 10 {
			time.AfterFunc(100*time.Millisecond, freezer.Freeze(db.Nodes[0]))
			require.ErrorIs(t, redistest.RunWithTimeout(5*time.Millisecond, func(ctx context.Context) error {
				return newResult(client.ExecOne(ctx, command.New("ECHO", "canceled"))).Err
			}), context.DeadlineExceeded)
			require.Equal(t, "next", newResult(client.ExecOne(t.Context(), command.New("ECHO", "next"))).Must(t).Text())
		}
		assert.LessOrEqual(t, countConnections(t, db)-connectionsBefore, 4, "two or three concurrent batches, and the first cancellation")
	})
}
