// Package password hashes passwords with Argon2id in the PHC string format, and
// verifies both those native hashes and hashes imported from other libraries.
//
// Invariants:
//
//   - A native hash is of the password in form NFC. An imported hash is of the bytes
//     that the other library received, and is stored with a prefix that marks it.
//   - The cost of a hash is checked before it is computed, so a corrupt or
//     hostile hash cannot exhaust the process.
//   - All hashing in a process goes through one queue, which bounds its CPU and memory use.
//   - Verifying against an account with no hash costs as much as against a native hash.
//   - No error contains a password, a salt or a derived key.
package password
