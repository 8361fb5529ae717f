// Package query reads pages of lists, and loads their items: messages, comments and profiles.
//
// There is one pager for all lists. It decodes a cursor, finds the refs after it with a merge,
// has a [Loader] load them, and repeats until the page is full. All of these queue their commands
// in one batch, so whatever is known to be needed shares a round trip.
//
// Invariants:
//
//   - A cursor is a position, not an offset, so writes between two pages cause no repeat and no gap.
//   - An item whose record is missing is skipped, and never deleted.
//   - A request examines at most 2,000 items beyond its count. Only then is a page with a Next short.
//   - A plain repost stands for its origin: it has its lists, counters and flags, and is skipped with it.
//   - An entry's origin is never an entry that the view skips.
package query
