// Package storedkeys names the library's Redis keys that the benchmarks read or
// write directly, under the default prefix. docs/keys.md describes their contents.
package storedkeys

import "fmt"

// Prefix starts every key.
const Prefix = "weibo::"

// A Template is the format string of a key that contains one ID.
type Template string

// The keys of a user.
const (
	User             Template = Prefix + "user::{%d}"
	UserName         Template = Prefix + "user::{%d}::name"
	Following        Template = Prefix + "user::{%d}::following"
	FollowingOrder   Template = Prefix + "user::{%d}::following_order"
	Fans             Template = Prefix + "user::{%d}::fans"
	FanOrder         Template = Prefix + "user::{%d}::fan_order"
	Inbox            Template = Prefix + "user::{%d}::home"
	PersonalTimeline Template = Prefix + "user::%d::personal_timeline"
)

// The keys of a message or a comment.
const (
	Message      Template = Prefix + "message::{%d}"
	MessageCache Template = Prefix + "message::{%d}::view"
	Likes        Template = Prefix + "message::{%d}::likes"
	Comments     Template = Prefix + "message::{%d}::comments"
	CommentOrder Template = Prefix + "message::{%d}::comment_order"
	Comment      Template = Prefix + "comment::{%d}"
)

// The keys that all users share. Each journal key is partition 0 of that journal.
const (
	NameIndex      = Prefix + "{accounts}::names"
	EmailIndex     = Prefix + "{accounts}::emails"
	UserClock      = Prefix + "clock::user"
	MessageClock   = Prefix + "clock::message"
	CommentClock   = Prefix + "clock::comment"
	SignUpJournal  = Prefix + "journal::signup"
	MessageJournal = Prefix + "journal::message"
	CommentJournal = Prefix + "journal::comment"
	EraseJournal   = Prefix + "journal::erase"
	FollowJournal  = Prefix + "journal::follow"
)

// InboxPattern matches every inbox.
const InboxPattern = Prefix + "user::{*}::home"

// Format returns the key that template gives for id.
func Format[ID ~int64](template Template, id ID) string {
	return fmt.Sprintf(string(template), int64(id))
}

// FormatAll returns the key that template gives for each of ids.
func FormatAll[ID ~int64](template Template, ids []ID) []string {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = Format(template, id)
	}
	return keys
}
