// Package validate enforces the limits on input, and normalizes user names,
// emails and topics into the keys under which they are unique.
//
// Invariants:
//
//   - Every error is an [errs.InvalidError]. Its reason gives the limit and the
//     rejected number, length or code point, but never the caller's text. Nothing is
//     formatted for valid input.
//   - The length of input is checked before it is normalized, so oversized input is rejected quickly.
//   - Canonical keys are stored in Redis and must never change. They depend only on
//     Unicode 15, whichever version of Go or x/text is in use.
//   - Rules for new names and emails may become stricter, but the NormalizeStored
//     functions and [ParseLoginEmail] accept every value that a release has stored.
package validate
