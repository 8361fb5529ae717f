// Package engine constructs the services of one client, and registers their recovery handlers.
//
// The services hold no data, only a Redis client and each other. [New] builds a set of them for each
// kind of client that is needed: work on a caller's goroutine reports to the observer, and other work
// does not; Repair and Rebuild accept data of format 1, and all other calls refuse it.
//
// Invariant: only the public packages import this one.
package engine
