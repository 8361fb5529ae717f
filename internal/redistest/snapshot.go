package redistest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"
)

const rdbFileName = "dump.rdb"

// SaveRDB returns the node's current data as the contents of an RDB file.
func (n *Node) SaveRDB() ([]byte, error) {
	if _, err := n.Do("SAVE"); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(n.dir, rdbFileName))
}

// RestartFromRDB kills a node and restarts it with the data in rdb, or with no data
// if rdb is nil. It returns when the deployment accepts commands again.
func (d *Deployment) RestartFromRDB(node *Node, rdb []byte) error {
	node.Kill()
	path := filepath.Join(node.dir, rdbFileName)
	err := os.RemoveAll(path)
	if rdb != nil {
		err = errors.Join(err, os.WriteFile(path, rdb, 0o600))
	}
	if err = errors.Join(err, node.Start()); err != nil || d.Shards == 0 {
		return err
	}
	return d.joinNodes()
}

// A keyRecord is the type, TTL and value of one key.
type keyRecord struct {
	Key    string // without the prefix
	Type   string // as returned by TYPE
	TTL    int    // in seconds; not positive if the key does not expire
	Values []string
}

// writeCommandByType holds the command that takes the Values of a [keyRecord] as its arguments.
var writeCommandByType = map[string]string{"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}

// A Snapshot is a copy of some keys of a [DB]. Restoring it simulates a failover that
// loses the later writes to those keys, without affecting other tests on the same servers.
type Snapshot struct {
	db      *DB
	pattern string
	nodes   []*Node
	records []keyRecord
}

// TakeSnapshot copies the keys under the prefix that match pattern and are stored on one of nodes.
func (db *DB) TakeSnapshot(pattern string, nodes ...*Node) *Snapshot {
	snapshot := &Snapshot{db: db, pattern: pattern, nodes: nodes}
	for _, key := range snapshot.listKeys() {
		record := db.readKey(key)
		record.TTL = db.Int("TTL", key)
		if len(record.Values) > 0 {
			snapshot.records = append(snapshot.records, record)
		}
	}
	return snapshot
}

// Restore reverts every write to the snapshot's pattern and nodes since it was taken.
func (s *Snapshot) Restore() {
	for _, key := range s.listKeys() {
		s.db.Do("DEL", key)
	}
	s.db.writeKeys(s.records)
}

func (s *Snapshot) listKeys() (keys []string) {
	for _, node := range s.nodes {
		nodeKeys, err := redis.Strings(s.db.doOnNode(node, "KEYS", s.db.Key("%s", s.pattern)))
		require.NoError(s.db.t, err)
		keys = append(keys, nodeKeys...)
	}
	return keys
}

// readKey returns the type and value of key. The record has no Values if key does not exist.
func (db *DB) readKey(key string) keyRecord {
	keyType, err := redis.String(db.Do("TYPE", key), nil)
	require.NoError(db.t, err)
	record := keyRecord{Key: strings.TrimPrefix(key, db.Key("")), Type: keyType}
	switch keyType {
	case "none":
	case "string":
		record.Values = db.Strings("MGET", key)
	case "list":
		record.Values = db.Strings("LRANGE", key, 0, -1)
	case "set":
		record.Values = db.Strings("SMEMBERS", key)
	case "hash":
		record.Values = db.Strings("HGETALL", key)
	case "zset":
		record.Values = db.Strings("ZRANGE", key, 0, -1, "WITHSCORES")
		slices.Reverse(record.Values) // ZADD takes each score before its member
	case "stream":
		record.Values = []string{fmt.Sprintf("%s", db.Do("XRANGE", key, "-", "+"))} // for Dump only
	default:
		require.Failf(db.t, "unsupported key type", "key %s has type %s", key, keyType)
	}
	return record
}

// writeKeys stores records under the prefix. It sends every command to every node
// in one pipeline, and requires that exactly one node accepts each.
func (db *DB) writeKeys(records []keyRecord) {
	var commands []redis.Args
	for _, record := range records {
		require.Contains(db.t, writeCommandByType, record.Type, "type of key %s", record.Key)
		key := db.Key("%s", record.Key)
		commands = append(commands, redis.Args{writeCommandByType[record.Type], key}.AddFlat(record.Values))
		if record.TTL > 0 {
			commands = append(commands, redis.Args{"EXPIRE", key, record.TTL})
		}
	}
	acceptedCount := 0
	for _, node := range db.Nodes {
		acceptedCount += db.sendPipeline(node, commands)
	}
	require.Equal(db.t, len(commands), acceptedCount, "number of commands accepted by a node")
}

// sendPipeline sends commands to node, and returns how many were not redirected with MOVED.
func (db *DB) sendPipeline(node *Node, commands []redis.Args) (acceptedCount int) {
	conn, err := node.Dial()
	require.NoError(db.t, err)
	defer func() { _ = conn.Close() }()
	for _, command := range commands {
		require.NoError(db.t, conn.Send(command[0].(string), command[1:]...))
	}
	require.NoError(db.t, conn.Flush())
	for range commands {
		if _, err := conn.Receive(); err != nil {
			require.ErrorContains(db.t, err, "MOVED")
		} else {
			acceptedCount++
		}
	}
	return acceptedCount
}
