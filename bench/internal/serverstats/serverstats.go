// Package serverstats reads the CPU time, memory and command statistics of Redis servers.
package serverstats

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/bench/internal/measure"
	"github.com/weibo/weibo/internal/redistest"
)

func parseFloat(text string) float64 { return measure.Must(strconv.ParseFloat(text, 64)) }

// GetInfoValue returns a numeric field of INFO.
func GetInfoValue(node *redistest.Node, field string) float64 {
	return parseFloat(node.Info(field, "INFO"))
}

// GetCPUTime returns the user and system CPU time that nodes have used since they started.
func GetCPUTime(nodes ...*redistest.Node) time.Duration {
	var seconds float64
	for _, node := range nodes {
		seconds += parseFloat(node.Info("used_cpu_sys", "INFO", "cpu")) + parseFloat(node.Info("used_cpu_user", "INFO", "cpu"))
	}
	return time.Duration(seconds * float64(time.Second))
}

// GetKeyMemory returns the bytes that the keys matching pattern occupy.
func GetKeyMemory(node *redistest.Node, pattern string) (byteCount int) {
	conn := measure.Must(node.Dial())
	defer func() { measure.Check(conn.Close()) }()
	keys := measure.Must(redis.Strings(conn.Do("KEYS", pattern)))
	for batch := range slices.Chunk(keys, 1000) {
		for _, key := range batch {
			measure.Check(conn.Send("MEMORY", "USAGE", key, "SAMPLES", 0))
		}
		for _, size := range measure.Must(redis.Ints(conn.Do(""))) {
			byteCount += size
		}
	}
	return byteCount
}

// CommandUsage is one command's line of INFO commandstats.
type CommandUsage struct{ CallCount, Microseconds float64 }

// CommandStats maps the name of a command to its usage.
type CommandStats map[string]CommandUsage

// ResetCommandStats zeroes the command statistics of nodes.
func ResetCommandStats(nodes ...*redistest.Node) {
	for _, node := range nodes {
		measure.Must(node.Do("CONFIG", "RESETSTAT"))
	}
}

// AddFromNodes adds the command statistics of nodes, except those of INFO and CONFIG.
func (s CommandStats) AddFromNodes(nodes ...*redistest.Node) {
	for _, node := range nodes {
		// A line has the form "cmdstat_get:calls=2,usec=5,...".
		for line := range strings.Lines(measure.Must(redis.String(node.Do("INFO", "commandstats")))) {
			fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(":=,", r) })
			name, isCommand := strings.CutPrefix(fields[0], "cmdstat_")
			if isCommand && name != "info" && !strings.HasPrefix(name, "config") {
				s[name] = CommandUsage{CallCount: s[name].CallCount + parseFloat(fields[2]), Microseconds: s[name].Microseconds + parseFloat(fields[4])}
			}
		}
	}
}
