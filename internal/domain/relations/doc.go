// Package relations defines the relations whose primary data is a message or a comment: which indexes
// there are, the scripts that update them, and which entries a record has. It runs no command.
//
// Invariants:
//
//   - A record's hash alone determines its entries; see [GetEntries].
//   - The script that changes an index also changes the counter that depends on it.
//   - Erasure and Rebuild handle every relation in [All] alike.
package relations
