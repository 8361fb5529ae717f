// Package rebuild scans all keys, and makes every index, counter and cache agree with the primary
// data. That repairs what a failover lost on one shard, and migrates data of format 1.
//
// Invariants:
//
//   - It deletes only derived data. A missing record may be on a shard that is about to be restored,
//     or have an ID that a caller chose, so it is not evidence of a delete. The only deletes that it
//     completes are those that a journal entry, a tombstone, a block or the deleted record's own shard, attests.
//   - It is safe during other writes, and safe to interrupt and run again.
//   - Its memory use does not grow with the data, apart from the list of conflicting accounts.
package rebuild
