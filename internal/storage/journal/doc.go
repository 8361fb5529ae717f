// Package journal makes writes of several steps crash-safe.
//
// A writer records its intent in a journal before it changes anything, and removes
// the entry when it has finished. An entry is a lease: its writer renews it, and it
// expires nine seconds after the writer has stopped. Later calls, or [Journal.Repair],
// then pass the intent to the handler that is registered for its [Kind].
//
// Invariants:
//
//   - Every step of a write, and of a recovery, runs under an entry that belongs to
//     whoever runs it. A process may therefore stop at any step.
//   - A handler does not repeat the write. It makes derived data match the primary
//     data as that now is, so it is safe at any time and any number of times.
//   - Recovery on behalf of other calls is limited by a budget; see [Scope].
//   - An entry is removed only after the event of its write is logged, so no event is lost.
//   - Recovery succeeds when Redis is at maxmemory.
package journal
