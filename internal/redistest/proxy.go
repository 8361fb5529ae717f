package redistest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"
)

// StartShardedProxy starts a fake of a sharded Redis Cloud or Azure Managed Redis database.
// It is neither product, but follows their documented rules: only EXISTS and MGET may
// span slots, and CLUSTER is blocked. A real one-shard cluster behind it checks the slots.
func StartShardedProxy(t *testing.T) (db *DB, url string) {
	db = StartDedicated(t, Config{Shards: 1})
	listener := listenOnLoopback(t)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relayCommands(client, db.Nodes[0].Addr)
		}
	}()
	return db, "redis://" + listener.Addr().String()
}

// emulationScripts holds a script for each command that the fake does not forward unchanged.
var emulationScripts = map[string]string{
	"EXISTS":  `local n = 0 for _, key in ipairs(ARGV) do n = n + redis.call('EXISTS', key) end return n`,
	"MGET":    `local all = {} for i, key in ipairs(ARGV) do all[i] = redis.call('MGET', key)[1] end return all`,
	"CLUSTER": `return redis.error_reply('ERR command is not allowed')`,
}

// relayCommands serves one client until either side disconnects.
func relayCommands(client net.Conn, addr string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(client, server) }()
	for in, out := redis.NewConn(client, 0, 0), redis.NewConn(server, 0, 0); ; {
		command, err := redis.Strings(in.Receive())
		if err != nil {
			return
		}
		if script, ok := emulationScripts[command[0]]; ok {
			command = append([]string{"EVAL", script, "0"}, command[1:]...)
		}
		if out.Send(command[0], redis.Args{}.AddFlat(command[1:])...) != nil || out.Flush() != nil {
			return
		}
	}
}

// StartTwemproxy starts a real twemproxy in front of shards, and returns its URL.
func StartTwemproxy(t *testing.T, shards ...*Node) string {
	program, err := exec.LookPath("nutcracker")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("requires twemproxy: ", err)
	}
	require.NoError(t, err)
	port, reservation := reservePort()
	statsPort, statsReservation := reservePort()
	t.Cleanup(func() { require.NoError(t, errors.Join(reservation.Close(), statsReservation.Close())) })
	proxy := &Node{Addr: "127.0.0.1:" + port, program: program, dir: t.TempDir()}
	config := fmt.Sprintf("pool:\n  listen: %s\n  redis: true\n  hash_tag: \"{}\"\n  servers:\n", proxy.Addr)
	for _, shard := range shards {
		config += fmt.Sprintf("   - %s:1\n", shard.Addr)
	}
	file := filepath.Join(proxy.dir, "nutcracker.yml")
	require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
	proxy.args = []string{"-c", file, "-o", "log", "-p", "pid", "-a", "127.0.0.1", "-s", statsPort}
	require.NoError(t, proxy.Start())
	t.Cleanup(proxy.Kill)
	require.NoError(t, WaitUntil("twemproxy", func() bool { return NewResult(proxy.Do("PING")).Err == nil }))
	return "redis://" + proxy.Addr
}
