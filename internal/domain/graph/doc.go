// Package graph writes the bidirectional relations: follows, likes and blocks.
//
// Each [Relation] is stored twice, as an ordered set on either side. A fan's "following" and
// a message's "likes" are the primary data; a user's "fans" and "liked" are secondary indexes.
// Recovery, erasure and Rebuild handle every relation in [Relations] alike.
//
// Invariants:
//
//   - One script on the primary index decides whether a write changes anything.
//   - After a write and the writes that race it have ended, the two sides agree, no entry involves
//     a deleted user, and no follow crosses a block. Both racing writers commit first and read
//     second, so at least one of them sees the other.
//   - Every change of a follow invalidates the target in the fan's inbox.
package graph
