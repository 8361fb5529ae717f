// Package codec defines the byte formats of cursors, inboxes, outboxes and cached
// messages. It does no I/O.
//
// Invariants:
//
//   - A decoder never panics. It reports corrupt input, which the caller treats as
//     a cache miss or, for a cursor, as invalid input.
//   - Every format that a release has written stays readable.
//   - Times are Unix microseconds.
package codec
