// Package rdb runs commands on one server, behind Sentinel or on a cluster. It
// routes them, follows redirections and loads scripts, so that the layers above
// write each operation once, as a list of commands.
//
// Invariants:
//   - A call succeeds only if every command received a reply.
//   - A command is sent again only if it is known not to have run: Redis rejected
//     it with NOSCRIPT, a redirection or an error of a demoted primary, or it was
//     never written.
//   - The commands of one call run in no defined order. [Client.ExecSteps] orders them.
//   - The observer runs on the caller's goroutine, and receives no key or argument.
package rdb
