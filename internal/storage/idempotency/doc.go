// Package idempotency maps request IDs to the records that they created.
//
// An attempt first reserves a new record ID for its request, in a hash of the author's, and then
// inserts the record. Whether it got that far is decided in the record's own slot: the record
// exists, or its deletion has left a marker. So a retry creates the record again if a failover lost
// it, but not if it was deleted.
//
// Invariants:
//
//   - A request has one reservation. It is replaced only after a marker has made its ID unusable.
//   - Neither a reservation nor a deletion marker has a TTL. Both last until the author is erased.
package idempotency
