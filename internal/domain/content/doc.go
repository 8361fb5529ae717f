// Package content creates, edits and deletes messages, reposts and comments. They share a package
// because deleting one deletes others.
//
// A record's hash is its primary data, and determines its entries in the indexes of package relations.
// The script that stores, edits or deletes the hash is the commit point of a write.
//
// Invariants:
//
//   - Deleting a message deletes its dependents: its likes, its plain reposts, and the comments that
//     no other message lists. Their indexes stay until that is done, as the list of what remains.
//   - An edit or a delete commits only if the message has not been edited since it was read, so its
//     intent lists every topic that it affects.
//   - Recovery removes an entry from a timeline or a comment list only if its journal entry names it.
//   - A creation is rolled back if its author, or the message that it depends on, is deleted meanwhile.
package content
