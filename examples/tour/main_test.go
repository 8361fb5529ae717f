package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/redistest"
)

func TestRunTour_WritesOnlyUnderNewPrefix(t *testing.T) {
	for _, shards := range []int{0, 3} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) {
			t.Parallel()
			db := redistest.StartDedicated(t, redistest.Config{Shards: shards})
			db.Do("SET", "weibo::user::{1}", "someone else's")
			runTour(t.Context(), db.URL())
			runTour(t.Context(), db.URL())

			prefixes := map[string]int{}
			for _, keys := range db.KeysByNode("*") {
				for _, key := range keys {
					prefix, _, _ := strings.Cut(key, "::")
					prefixes[prefix]++
				}
			}
			assert.Len(t, prefixes, 3)
			assert.Equal(t, 1, prefixes["weibo"])
			assert.Equal(t, []string{"someone else's"}, db.Strings("MGET", "weibo::user::{1}"))
		})
	}
}
