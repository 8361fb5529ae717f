// Package merge finds the newest items after a position, among any number of sorted sets
// and outboxes.
//
// It reads a few items from each source, and then reads again only those sources that can
// still contribute to the result.
//
// Invariants:
//
//   - After [Merge.ReadUntilFull], Refs is sorted, has no duplicate IDs, and omits no item of
//     any source that is between the position and its last element.
//   - MinTime never decreases.
package merge
