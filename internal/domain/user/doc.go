// Package user stores accounts, and keeps their names and emails unique.
//
// An account exists while its hash does. Its identity, which is the name and the email, is
// stored in the slot of the two unique indexes, so that one script changes all three. The
// hash and the name key hold denormalized copies, from which a lost identity is restored.
//
// Invariants:
//
//   - A new hash is pending until its identity is stored. Only a pending account is deleted for
//     having another's name or email. If lost writes leave any other in that state, it stays,
//     and is absent from that index.
//   - A name or an email is released only after the hash is gone, or by a change of that field.
//   - An update commits in the slot of the identities. Its password and metadata are queued there, where a
//     login already finds them, and are then moved to the hash under an increasing version.
//   - A login makes the same round trips, and computes a hash, whether or not the email is known.
package user
