// Package eventlog stores the events of writes in Redis streams, and reads them in order.
//
// The log has a fixed number of partitions, each a stream and a hash of its state: the retention, a
// random epoch, and the ID of the last entry that was trimmed. It is enabled while these exist, so a
// writer needs no setting. A standalone server writes only the first partition, and so has a total order.
//
// Invariants:
//
//   - The events about one message, comment, account or pair of users are in one partition, for as long
//     as their slots stay on their nodes. Readers merge the partitions by time.
//   - Only trim_stream.lua removes events, and it records how far. A cursor behind that point, or from
//     another epoch, has expired.
//   - A reader trims only events that it has read, so it never expires its own cursor.
package eventlog
