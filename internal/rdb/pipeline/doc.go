// Package pipeline implements automatic pipelining on one redigo pool. Requests
// that arrive while a [Node] is busy wait in a queue and are sent together as a
// batch: one write on one connection.
//
// Invariants:
//   - Every request ends with one reply for each command, or with an error.
//   - A request is sent at most once. [IsUnsent] identifies the errors after
//     which it is known not to have been sent.
//   - A caller returns within inlineDrainTimeout of the end of its context, whatever
//     the pool does, and without affecting the other requests of its batch.
//   - A cancellation closes a connection only if the server then stays silent: for
//     drainTimeout, or for inlineDrainTimeout at most once per inlineDisabledPeriod.
//   - No goroutine runs while a node is idle.
//
// node.go, batch.go and inline.go schedule requests, connection.go performs the
// I/O, and admission.go decides which requests are served under overload.
package pipeline
