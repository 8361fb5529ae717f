package keys

import "strings"

// A Template describes the keys that differ only in an ID.
type Template struct{ beforeID, afterID string }

func newUserTemplate(suffix string) Template    { return Template{"::user::{", "}" + suffix} }
func newMessageTemplate(suffix string) Template { return Template{"::message::{", "}" + suffix} }

// The keys of a user.
var (
	User           = newUserTemplate("")
	Name           = newUserTemplate("::name")
	Following      = newUserTemplate("::following")
	FollowingOrder = newUserTemplate("::following_order")
	Fans           = newUserTemplate("::fans")
	FanOrder       = newUserTemplate("::fan_order")
	Liked          = newUserTemplate("::liked")
	LikedOrder     = newUserTemplate("::liked_order")
	Reposted       = newUserTemplate("::reposted")
	PlainReposts   = newUserTemplate("::plain_reposts")
	Created        = newUserTemplate("::created")
	Commented      = newUserTemplate("::comments")
	Inbox          = newUserTemplate("::home")
	PullMode       = newUserTemplate("::large")
	Tombstone      = newUserTemplate("::deleted")
	Requests       = newUserTemplate("::requests")
	Blocking       = newUserTemplate("::blocking")
	BlockingOrder  = newUserTemplate("::blocking_order")
	BlockedBy      = newUserTemplate("::blocked_by")
	BlockedByOrder = newUserTemplate("::blocked_by_order")

	CustomTimeline   = Template{"::user::", "::custom_timeline"}
	PersonalTimeline = Template{"::user::", "::personal_timeline"}

	// Outbox has the whole key of the personal timeline as its hash tag, so the two share a slot.
	Outbox = Template{PersonalTimeline.beforeID, PersonalTimeline.afterID + "}"}
)

// outboxInfix is between the prefix of an outbox's key and the key of its personal timeline.
const outboxInfix = "::outbox::{"

// The keys of a message.
var (
	Message      = newMessageTemplate("")
	MessageCache = newMessageTemplate("::view")
	Likes        = newMessageTemplate("::likes")
	LikeOrder    = newMessageTemplate("::like_order")
	Comments     = newMessageTemplate("::comments")
	CommentOrder = newMessageTemplate("::comment_order")
	Reposts      = newMessageTemplate("::reposts")
)

// Comment is the hash of a comment.
var Comment = Template{"::comment::{", "}"}

// Topic is the sorted set of a topic's messages. Its ID comes from [HashTopic].
var Topic = Template{"::topic::{", "}"}

// The caches of format 1, which the migration deletes.
var (
	LegacyInbox        = newUserTemplate("::inbox")
	LegacyMessageCache = newMessageTemplate("::card")
)

// WithSuffix returns the template that has the kind of t and the suffix of other.
func (t Template) WithSuffix(other Template) Template { return Template{t.beforeID, other.afterID} }

// CommitMarker returns the template of the key that prevents a retry from storing a record under an ID.
func (t Template) CommitMarker() Template { return Template{t.beforeID, "}::written"} }

// HasKind reports whether the IDs in t are of the same kind as those in other.
func (t Template) HasKind(other Template) bool { return t.String() == other.String() }

// String returns the kind of ID in t: "user", "message", "comment" or "topic".
func (t Template) String() string { return strings.Trim(t.beforeID, ":{") }
