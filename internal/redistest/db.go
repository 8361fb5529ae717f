package redistest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
)

// ACLRules are the permissions that docs/operations.md requires.
const ACLRules = "+@read +@write -@dangerous +eval +evalsha +time +ping +select +asking +cluster|slots +cluster|nodes"

var prefixCount atomic.Int64

// A DB is one test's prefix on a deployment.
type DB struct {
	*Deployment
	Prefix    string
	Miniredis *miniredis.Miniredis // nil on a real server

	t              *testing.T
	user           *url.Userinfo
	isPooled       bool        // the deployment belongs to a backend, so its nodes are running
	realClockCalls chan func() // see [DB.RunOnRealClock]

	mu         sync.Mutex
	adminConns map[*Node]redis.Conn
}

func newDB(t *testing.T, d *Deployment) *DB {
	db := &DB{Deployment: d, Prefix: fmt.Sprint("test", prefixCount.Add(1)), t: t, adminConns: map[*Node]redis.Conn{}}
	if d.Password != "" {
		db.user = url.UserPassword("", d.Password)
	}
	if d.TLS {
		db.user = url.UserPassword(db.Prefix, "secret")
		db.DoOnAllNodes("ACL", redis.Args{"SETUSER", db.Prefix, "on", ">secret", "~" + db.Prefix + "::*"}.AddFlat(strings.Fields(ACLRules))...)
	}
	t.Cleanup(func() {
		for _, conn := range db.adminConns {
			_ = conn.Close() // fails if the test killed the server
		}
	})
	return db
}

// deleteKeysScript deletes the keys of one node that match the pattern ARGV[1].
const deleteKeysScript = `for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end`

// WithNewPrefix returns a DB with another prefix on the same deployment. If t is a subtest on one of
// the backends of [ForEachBackend], its keys are deleted when it ends, to keep later scans short.
func (db *DB) WithNewPrefix(t *testing.T) *DB {
	other := db.copyForTest(t)
	if t != db.t && (db.isPooled || db.Miniredis != nil) {
		t.Cleanup(func() { other.DoOnAllNodes("EVAL", deleteKeysScript, 0, other.Key("*")) })
	}
	return other
}

// copyForTest returns a DB with a new prefix, whose clients and connections are closed when t ends.
func (db *DB) copyForTest(t *testing.T) *DB {
	other := newDB(t, db.Deployment)
	other.Miniredis, other.isPooled = db.Miniredis, db.isPooled
	return other
}

// GetLongTimeouts returns dial options that replace the default timeouts, which a loaded machine can exceed.
func GetLongTimeouts() []redis.DialOption {
	return []redis.DialOption{
		redis.DialConnectTimeout(waitTimeout), redis.DialTLSHandshakeTimeout(waitTimeout),
		redis.DialReadTimeout(waitTimeout), redis.DialWriteTimeout(waitTimeout),
	}
}

// NewClient opens a client with the minimum password cost and [GetLongTimeouts]. It is closed when the test ends.
func (db *DB) NewClient(opts ...weibo.Option) *weibo.Client {
	if db.TLS {
		return db.openWithScheme("rediss", append(opts, weibo.WithDialOptions(db.TrustCertificate())))
	}
	if db.hasUnixSockets {
		opts = append([]weibo.Option{weibo.WithDialOptions(redis.DialContextFunc(db.dialNode))}, opts...)
	}
	return db.openWithScheme("redis", opts)
}

func (db *DB) openWithScheme(scheme string, opts []weibo.Option) *weibo.Client {
	address := url.URL{Scheme: scheme, User: db.user, Host: db.Nodes[0].Addr}
	return db.Open(address.String(), opts...)
}

// Open is like [DB.NewClient], but connects to url.
func (db *DB) Open(url string, opts ...weibo.Option) *weibo.Client {
	db.t.Helper()
	defaults := []weibo.Option{weibo.WithPrefix(db.Prefix), weibo.WithPasswordCost(8, 1), weibo.WithDialOptions(GetLongTimeouts()...)}
	c, err := weibo.Open(db.t.Context(), url, append(defaults, opts...)...)
	require.NoError(db.t, err)
	db.t.Cleanup(func() { require.NoError(db.t, c.Close()) })
	return c
}

// Key formats a key and prepends the prefix.
func (db *DB) Key(format string, args ...any) string {
	return db.Prefix + "::" + fmt.Sprintf(format, args...)
}

// Do runs a command as the administrator, on the node that owns key.
func (db *DB) Do(command, key string, args ...any) any {
	db.t.Helper()
	for i := 0; ; i++ {
		reply, err := db.doOnNode(db.Nodes[i], command, append([]any{key}, args...)...)
		if err == nil || !strings.HasPrefix(err.Error(), "MOVED") || i == len(db.Nodes)-1 {
			require.NoError(db.t, err)
			return reply
		}
	}
}

// DoOnAllNodes runs a command as the administrator on every node.
func (db *DB) DoOnAllNodes(command string, args ...any) (replies []any) {
	db.t.Helper()
	for _, n := range db.Nodes {
		reply, err := db.doOnNode(n, command, args...)
		require.NoError(db.t, err)
		replies = append(replies, reply)
	}
	return replies
}

func (db *DB) doOnNode(n *Node, command string, args ...any) (any, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.adminConns[n] == nil {
		conn, err := n.Dial()
		if err != nil {
			return nil, err
		}
		db.adminConns[n] = conn
	}
	return db.adminConns[n].Do(command, args...)
}

// Int runs a command whose reply is an integer.
func (db *DB) Int(command, key string, args ...any) int {
	db.t.Helper()
	n, err := redis.Int(db.Do(command, key, args...), nil)
	require.NoError(db.t, err)
	return n
}

// Strings runs a command whose reply is an array of strings.
func (db *DB) Strings(command, key string, args ...any) []string {
	db.t.Helper()
	list, err := redis.Strings(db.Do(command, key, args...), nil)
	require.NoError(db.t, err)
	return list
}

// AddRangeToSet adds the integers in [first, end) to the set at key.
func (db *DB) AddRangeToSet(key string, first, end int) {
	for ; first < end; first += 10_000 {
		var members []any
		for n := first; n < min(first+10_000, end); n++ {
			members = append(members, n)
		}
		db.Do("SADD", key, members...)
	}
}

// KeysByNode returns each node's keys that match pattern, under any prefix.
func (db *DB) KeysByNode(pattern string) (keysByNode [][]string) {
	for _, reply := range db.DoOnAllNodes("KEYS", pattern) {
		keys, err := redis.Strings(reply, nil)
		require.NoError(db.t, err)
		keysByNode = append(keysByNode, keys)
	}
	return keysByNode
}

// Keys returns the keys under the prefix that match pattern, sorted.
func (db *DB) Keys(pattern string) []string {
	keys := slices.Concat(db.KeysByNode(db.Prefix + "::" + pattern)...)
	slices.Sort(keys)
	return keys
}

// Dump returns the value of every key under the prefix, in a canonical order. Its map keys omit the prefix.
func (db *DB) Dump() map[string][]string {
	dump := map[string][]string{}
	for _, key := range db.Keys("*") {
		record := db.readKey(key)
		values := record.Values
		switch record.Type {
		case "zset":
			slices.Reverse(values) // to the order of ZRANGE WITHSCORES
		case "set":
			slices.Sort(values)
		case "hash":
			values = nil
			for pair := range slices.Chunk(record.Values, 2) {
				values = append(values, pair[0]+"="+pair[1])
			}
			slices.Sort(values)
		}
		dump[record.Key] = values
	}
	return dump
}

// ExpireJournalEntries makes every journal entry ten seconds older, so that its lease has expired.
func (db *DB) ExpireJournalEntries() {
	for _, journal := range db.Keys("journal::*") {
		for _, entry := range db.Strings("ZRANGE", journal, 0, -1) {
			db.Do("ZADD", journal, "XX", "INCR", -10_000, entry) // XX skips an entry that was removed concurrently
		}
	}
}
