package redistest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"
)

// A backend is a pool of identical deployments. One test at a time uses each, because SCAN and KEYS
// would otherwise cost every test time in proportion to the keys of all others.
type backend struct {
	name   string
	config Config

	idle     chan *Deployment
	starting chan struct{} // a semaphore
}

func newBackend(name string, config Config) *backend {
	// Most tests end sooner than a cluster starts, so few deployments start at once.
	const maxIdleCount, maxStartingCount = 64, 3
	return &backend{name: name, config: config, idle: make(chan *Deployment, maxIdleCount), starting: make(chan struct{}, maxStartingCount)}
}

var (
	plaintextBackends = []*backend{
		newBackend("server", Config{Password: "p@ss/w:rd?", hasUnixSockets: true}),
		newBackend("cluster", Config{Shards: 3, hasUnixSockets: true}),
	}
	secureBackends = []*backend{
		newBackend("server-tls-acl", Config{Password: "admin", TLS: true}),
		newBackend("cluster-tls-acl", Config{Shards: 3, Password: "admin", TLS: true}),
	}
)

// Main is the TestMain of a package that uses [ForEachBackend] or [ForEachSecureBackend].
func Main(m *testing.M) {
	// Many tests wait, such as for the two seconds in which a new cluster rejects commands, so run
	// more in parallel than there are cores. The -parallel flag overrides this.
	if err := flag.Set("test.parallel", "24"); err != nil {
		panic(err)
	}
	debug.SetGCPercent(400) // miniredis allocates a new Lua state for every script call
	m.Run()
	for _, b := range slices.Concat(plaintextBackends, secureBackends) {
		close(b.idle)
		for d := range b.idle {
			if err := d.Stop(); err != nil {
				fmt.Fprintln(os.Stderr, err)
			}
		}
	}
}

// IsExhaustive reports whether WEIBO_TEST_ALL is set, which enables slow cases and disables sampling.
func IsExhaustive() bool { return os.Getenv("WEIBO_TEST_ALL") != "" }

// SkipMiniredisInQuickRun skips a script-heavy test on miniredis, which gets the same commands as one
// server but runs them several times slower. It does not skip if no real server is installed.
func (db *DB) SkipMiniredisInQuickRun() {
	if _, err := FindServerProgram(); db.Miniredis != nil && !IsExhaustive() && err == nil {
		db.t.Skip("slow on miniredis: set WEIBO_TEST_ALL=1 to run it")
	}
}

// ForEachBackend runs test on miniredis, one server and a cluster, in parallel. Each starts with no keys
// and no cached scripts. Later tests reuse the real servers, so a test that changes their configuration
// or topology must use [StartDedicated].
func ForEachBackend(t *testing.T, test func(*testing.T, *DB)) {
	runParallelSubtest(t, "miniredis", StartMiniredis, test)
	for _, b := range plaintextBackends {
		runParallelSubtest(t, b.name, b.acquireDB, test)
	}
}

// ForEachSecureBackend runs test on one server and on a cluster, over TLS, as an ACL
// user who is restricted to [ACLRules] and the test's prefix.
func ForEachSecureBackend(t *testing.T, test func(*testing.T, *DB)) {
	for _, b := range secureBackends {
		runParallelSubtest(t, b.name, b.acquireDB, test)
	}
}

func runParallelSubtest(t *testing.T, name string, openDB func(*testing.T) *DB, test func(*testing.T, *DB)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, openDB(t))
	})
}

// acquireDB takes a deployment from the pool, or starts one. It returns to the pool when t ends.
func (b *backend) acquireDB(t *testing.T) *DB {
	requireServerProgram(t)
	d, err := b.takeDeployment()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.releaseDeployment(d)) })
	db := newDB(t, d)
	db.isPooled = true
	return db
}

func (b *backend) takeDeployment() (*Deployment, error) {
	select {
	case d := <-b.idle:
		return d, nil
	default:
	}
	select {
	case d := <-b.idle:
		return d, nil
	case b.starting <- struct{}{}:
		defer func() { <-b.starting }()
		return Start(b.config)
	}
}

func (b *backend) releaseDeployment(d *Deployment) error {
	for _, n := range d.Nodes {
		_, keysErr := n.Do("FLUSHALL")
		_, scriptsErr := n.Do("SCRIPT", "FLUSH")
		if err := errors.Join(keysErr, scriptsErr); err != nil {
			return errors.Join(err, d.Stop())
		}
	}
	select {
	case b.idle <- d:
		return nil
	default:
		return d.Stop()
	}
}

// StartMiniredis starts a miniredis that is stopped when t ends.
func StartMiniredis(t *testing.T) *DB {
	mini := miniredis.RunT(t)
	db := newDB(t, &Deployment{Nodes: []*Node{{Addr: mini.Addr()}}})
	db.Miniredis = mini
	return db
}

// StartDedicated starts a real deployment that only t uses, and that is stopped when t ends.
func StartDedicated(t *testing.T, config Config) *DB {
	requireServerProgram(t)
	d, err := Start(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Stop()) })
	return newDB(t, d)
}

// requireServerProgram skips t if no server program is installed, or fails t if CI or WEIBO_TEST_SERVER is set.
func requireServerProgram(t *testing.T) {
	_, err := FindServerProgram()
	if err != nil && os.Getenv("CI") == "" && os.Getenv(ProgramVariable) == "" {
		t.Skip("requires a real server: ", err)
	}
	require.NoError(t, err)
}
