// Package topology maps each hash slot to its primary. It discovers the mapping
// from a cluster's nodes, or from sentinels, whose one primary owns every slot.
//
// Invariants:
//   - A [SlotMap] is immutable. Discovery replaces it atomically, and a failed
//     discovery leaves the previous one in use.
//   - A client stays with one cluster. It switches only when none of that cluster's
//     nodes responds and a seed that belonged to it now leads to another.
//   - A node that is no longer a primary is closed, which fails its queued requests
//     as unsent, so that they can be retried on the new primary.
//   - Discovery runs only because of calls. No goroutine runs while the client is idle.
package topology
