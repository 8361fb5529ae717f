// Package home finds the items of one page of a home feed.
//
// A home feed is defined as the merge of the personal timelines of the viewer and of everyone
// whom the viewer follows. The viewer's inbox caches its newest part: this package builds the
// inbox, applies its events, and falls back to the timelines where it does not cover a page.
//
// Invariants:
//
//   - A snapshot, with the events after it and the outboxes of its pull-mode authors, includes
//     every item up to its end position. The entries of the pull log after the snapshot's
//     position can replace those outboxes.
//   - A snapshot is saved only if the inbox has not been replaced since it was read.
//   - An item from an event or from the custom timeline is shown only after a check that the
//     viewer still follows its author.
package home
