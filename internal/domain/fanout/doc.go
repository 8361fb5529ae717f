// Package fanout writes personal timelines, and delivers new posts to the caches of home feeds.
//
// A personal timeline is primary data. Its newest entries are copied to an outbox
// in the same script. A post by an author with up to 5,000 fans is appended to the
// inboxes of those fans who have one (fan-out on write). An author with more is in pull
// mode from then on: readers fetch their posts (fan-out on read). Those posts are also
// appended to the pull log, which all pull-mode authors share. Each client caches the
// log, so a reader who has a position in it needs none of those authors' outboxes.
//
// Invariants:
//
//   - A post is added to the personal timeline before the fans are read, and a reader
//     creates the inbox before reading timelines. So either the reader finds the post,
//     or the post finds the inbox.
//   - A post is added to the outbox before it is appended to the pull log, and a reader
//     reads the log before outboxes. So either the reader finds the post in the outbox,
//     or the post follows the reader's position.
//   - Only the oldest entries of the pull log are removed, so it has no gaps.
//   - Only a reader creates an inbox. An inbox that cannot be kept correct is deleted.
//   - The pull-mode key is set only after every fan's inbox has an invalidation of the author.
package fanout
