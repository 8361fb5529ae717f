// Package index maintains ordered indexes, and reconciles them with the primary data.
//
// A [Relation] links members to owners: fans to the user they follow, or comments to a
// message. Its primary data is stored with the member. Its secondary [Index] lists the
// members of each owner, and is usually in another hash slot, so a cluster cannot
// update both atomically. An [Entry] is one link.
//
// Invariants:
//
//   - All keys of one owner's index share a slot, and one script updates them together.
//   - Adding an entry that is present, or removing one that is absent, changes no membership.
//   - In an ordered set, an entry added with [ScoreNow] gets a higher score than every
//     earlier entry added that way, whatever the server's clock says.
//   - [Store.ReconcileEntries] is the only way in which racing writes, recovery and
//     Rebuild correct a secondary index.
package index
