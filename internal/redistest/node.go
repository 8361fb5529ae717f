package redistest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

// ProgramVariable is the environment variable that names the server program.
const ProgramVariable = "WEIBO_TEST_SERVER"

// FindServerProgram returns the path of the server program.
func FindServerProgram() (string, error) {
	return exec.LookPath(cmp.Or(os.Getenv(ProgramVariable), "redis-server"))
}

// readyLogPattern matches the line that a server, a sentinel or twemproxy logs when it is listening.
var readyLogPattern = regexp.MustCompile(`Ready to accept connections|\+monitor master|nutcracker.* started on pid`)

// A Node is one server.
type Node struct {
	Addr string

	id         string // the cluster node ID
	program    string // empty for the Redis server program
	password   string
	tls        *tls.Config
	dir        string
	socketPath string // empty if the node has no Unix socket
	args       []string
	process    *os.Process
	exited     chan struct{}
}

// reservePort returns a TCP port that is free along with its cluster bus port. Both are below the
// ephemeral port range. The reservation is a UDP socket with the same number: until it is closed, no
// test in any process selects the port, even while the server is down.
func reservePort() (port string, reservation io.Closer) {
	isFree := func(port int) bool {
		l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		return err == nil && l.Close() == nil
	}
	for {
		number := 12000 + rand.IntN(10000)
		socket, err := net.ListenPacket("udp", "127.0.0.1:"+strconv.Itoa(number))
		if err != nil {
			continue
		}
		if isFree(number) && isFree(number+10000) {
			return strconv.Itoa(number), socket
		}
		_ = socket.Close()
	}
}

// Start starts the server, or restarts it with the same port and directory. It detects
// readiness from the server's log, so it never connects to another process that bound the port.
func (n *Node) Start() error {
	program, err := FindServerProgram()
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(n.dir, "log"))
	if err != nil {
		return err
	}
	cmd := exec.Command(cmp.Or(n.program, program), n.args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = n.dir, log, log, getProcessAttributes()
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	exited := make(chan struct{})
	n.process, n.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // the exit status is irrelevant, because Kill stops the process
		close(exited)
	}()
	for {
		text, err := os.ReadFile(log.Name())
		if err != nil || readyLogPattern.Match(text) {
			return err
		}
		select {
		case <-exited:
			return fmt.Errorf("%s exited during startup:\n%s", cmd.Path, text)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// Kill sends SIGKILL to the server, and waits for it to exit.
func (n *Node) Kill() {
	_ = n.process.Kill() // fails only if the process has already exited
	<-n.exited
}

// Freeze suspends the server with SIGSTOP. Like a hung server, it still accepts connections.
func (n *Node) Freeze() error {
	return exec.Command("sh", "-c", "kill -STOP "+strconv.Itoa(n.process.Pid)).Run()
}

// Do runs a command as the administrator, on a new connection.
func (n *Node) Do(command string, args ...any) (any, error) {
	conn, err := n.Dial()
	if err != nil {
		return nil, err
	}
	reply, err := conn.Do(command, args...)
	return reply, errors.Join(err, conn.Close())
}

// Dial connects as the administrator.
func (n *Node) Dial() (redis.Conn, error) {
	return redis.Dial("tcp", n.Addr, redis.DialPassword(n.password), redis.DialContextFunc(n.dial))
}

// dial opens a network connection, with TLS if the node requires it.
func (n *Node) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if n.tls != nil {
		return (&tls.Dialer{Config: n.tls}).DialContext(ctx, network, addr)
	}
	if n.socketPath != "" {
		network, addr = "unix", n.socketPath
	}
	return new(net.Dialer).DialContext(ctx, network, addr)
}

// Info returns one field of a command such as INFO or CLUSTER INFO, or "" if
// the command fails or has no such field.
func (n *Node) Info(field, command string, args ...any) string {
	text, _ := redis.String(n.Do(command, args...))
	_, rest, _ := strings.Cut("\n"+text, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// waitTimeout only ends a test that has already failed, so it exceeds any delay that load causes.
const waitTimeout = 3 * time.Minute

// WaitUntil polls isReady, at growing intervals, for up to waitTimeout. description names the awaited event in the error.
func WaitUntil(description string, isReady func() bool) error {
	const maxInterval = 50 * time.Millisecond
	start := time.Now()
	for interval := time.Millisecond; !isReady(); interval = min(2*interval, maxInterval) {
		if time.Since(start) > waitTimeout {
			return fmt.Errorf("timed out after %v waiting for %s", waitTimeout, description)
		}
		time.Sleep(interval)
	}
	return nil
}
