// Package access builds the checks that stop a write by or to a deleted user, or between two
// users of whom one blocks the other.
//
// A check is a command that writes nothing and returns a status. It is a precondition of a
// mutation. On a cluster a precondition is not atomic with the commit, so the writer repeats the
// check afterwards, and rolls back if it then fails.
//
// Invariants:
//
//   - A check reads the primary data: a tombstone, or the set of users whom a user blocks.
//   - An ID that has never had an account passes.
package access
