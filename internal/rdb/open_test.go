package rdb_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/redistest"
)

func TestOpen_RejectsEvictionOfKeysWithoutTTL(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]redistest.Config{"server": {}, "cluster": {Shards: 3}, "sentinel": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := redistest.StartDedicated(t, config)
			primaries, url := db.Nodes, db.URL()
			if name == "sentinel" {
				url = "redis+sentinel://" + newResult(db.StartSentinel("main", "")).Must(t).Addr + "/main"
			}
			for _, primary := range primaries {
				setPolicy := func(maxMemory, policy string) {
					newResult(primary.Do("CONFIG", "SET", "maxmemory", maxMemory)).Must(t)
					newResult(primary.Do("CONFIG", "SET", "maxmemory-policy", policy)).Must(t)
				}
				for _, policy := range []string{"allkeys-lru", "allkeys-lfu", "allkeys-random"} {
					setPolicy("1gb", policy)
					db.RunOnFakeClock(func(t *testing.T, _ *redistest.DB) { // Open skips a primary that is slow to reply
						assert.ErrorContains(t, newResult(rdb.Open(t.Context(), url, rdb.Config{})).Err, primary.Addr+" has maxmemory-policy "+policy)
					})
				}
				setPolicy("0", "allkeys-lru")
				openClient(t, url, nil)
				setPolicy("1gb", "volatile-lru")
				openClient(t, url, nil)
			}
		})
	}
}

func TestOpen_SucceedsIfInfoIsDenied(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Args: []string{"--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"}})
	db.DoOnAllNodes("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all", "-info")
	openClient(t, "redis://app:secret@"+db.Nodes[0].Addr, nil)
}

// ElastiCache Serverless is a cluster that rejects a script without keys.
func TestOpen_SendsNoScriptToCluster(t *testing.T) {
	t.Parallel()
	db := redistest.StartDedicated(t, redistest.Config{Shards: 1})
	openClient(t, db.URL(), nil)
	assert.NotEmpty(t, db.Nodes[0].Info("cmdstat_exists", "INFO", "commandstats"))
	assert.Empty(t, db.Nodes[0].Info("cmdstat_eval", "INFO", "commandstats"))
}
