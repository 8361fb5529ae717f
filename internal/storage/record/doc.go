// Package record reads messages and comments, and defines the message cache.
//
// A record is a hash, which is the primary data. A short message that package feed
// publishes is also cached for three days in one string, with its counters and its
// author's name, so that a page is one MGET.
//
// Invariants:
//
//   - Only the script that creates a message creates its cache entry. Readers write nothing.
//   - A cache entry exists only while its hash does, and may be deleted at any time.
//   - A counter changes in the hash and in the cache in one script; see increment_counter.lua.
package record
