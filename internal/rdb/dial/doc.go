// Package dial turns a URL and redigo's dial options into pipeline nodes, each
// with a pool of authenticated connections.
//
// Invariants:
//   - No error contains the URL or a password.
//   - A dial returns as soon as its context ends.
//   - Behind Sentinel, every new connection to a primary has confirmed its role,
//     and the primary is never sent the sentinels' credentials.
package dial
