// Package idgen allocates the IDs and the times of users, messages and comments, and
// detects data of format 1 from the state that it left in the generators' keys.
//
// An ID is the Redis server's time in microseconds, plus an offset. A generator
// that loses its latest state in a failover therefore still allocates higher IDs.
//
// Invariants:
//
//   - The IDs of one kind increase, and lie between 2^50 and 2^53.
//   - The offset is a multiple of 2^32. It increases only if the server's clock is
//     set back by over a second, and by the same amount if that increase is lost.
//   - A record's time is its ID minus the offset, unless the caller supplied the time.
package idgen
