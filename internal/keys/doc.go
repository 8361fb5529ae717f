// Package keys builds every Redis key. docs/keys.md describes what each holds.
//
// Invariants:
//
//   - Every key starts with the client's prefix and "::".
//   - The keys of one user, message or comment have its ID as their hash tag, so
//     one script can use them together on a cluster. The two timelines are the
//     exception: their names are part of the public API, and have no hash tag.
//   - Users' text is hashed before it becomes part of a key. The name of a
//     UniqueSet, which the program chooses, has a namespace of its own.
package keys
