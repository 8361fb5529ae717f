// Package erase deletes all that a user has written.
//
// An erasure is one journal entry and many ordinary deletes. What remains of the user's indexes
// is its progress, so it can be resumed from any point.
//
// Invariants:
//
//   - The journal entry holds a cutoff. However late or often the erasure is resumed, it deletes
//     nothing that was written after that.
//   - The deletion of an account is an erasure that starts by writing a tombstone. Writes that race it
//     roll themselves back, so after it and they have ended only the tombstone remains.
//   - When it has ended, no journal entry of its own names the user.
package erase
