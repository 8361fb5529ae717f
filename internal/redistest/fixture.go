package redistest

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo"
)

var (
	//go:embed testdata/format1/dump.json
	format1Dump []byte
	//go:embed testdata/format1/expected.json
	format1Expected []byte

	idRangePattern = regexp.MustCompile(`(\d+)\.\.(\d+)`)
)

// Format1 holds the results that the format 1 release returned, after its Repair, for the
// database that [DB.LoadFormat1] loads. testdata/format1/README.md gives the method.
type Format1 struct {
	Repaired int          // the count that Repair returned
	Viewer   weibo.UserID // the viewer of every list except Home

	// IDs by label, including those of deleted records.
	UserIDs    map[string]weibo.UserID
	MessageIDs map[string]weibo.MessageID
	CommentIDs map[string]weibo.CommentID

	Accounts []Format1Account
	Users    []Format1User    // one for each of UserIDs
	Messages []Format1Message // one for each of MessageIDs
	Comments []Format1Record  // every comment that Comment.GetByID found
	Requests []Format1Request
}

// A Format1Account is a result of TryLogin, with the password used.
type Format1Account struct {
	ID                           weibo.UserID
	Label, Name, Email, Password string
	Plain                        bool // complete before Repair, and normalized identically by both formats
}

// A Format1User is a user's profile and lists.
type Format1User struct {
	ID      weibo.UserID
	Profile struct {
		Name                      string
		Following, Fans, Messages int
		Followed, FollowsViewer   bool
	}
	Fans, Following                  UserIDs
	Home, Personal                   []Format1Entry
	HomeNext                         string // the cursor after the first three entries of Home
	CustomTimeline, PersonalTimeline []weibo.MessageID
}

// A Format1Message is a message and its lists.
type Format1Message struct {
	ID          weibo.MessageID
	Entry       *Format1Entry // nil if there is no such message
	Likers      UserIDs
	CommentList []weibo.CommentID // from CommentList.Paging
	Comments    []Format1Record   // from Feed.Comments
}

// A Format1Record is a message or a comment. Only pages have an AuthorName.
type Format1Record struct {
	ID                  int64
	Author              weibo.UserID
	AuthorName, Content string
	Time                time.Time
	Origin              weibo.MessageID
}

// A Format1Entry is a feed.Entry.
type Format1Entry struct {
	Format1Record
	Likes, Comments int
	Liked           bool
	Original        *Format1Entry
}

// A Format1Request is a request ID and its first result.
type Format1Request struct {
	RequestID string
	CommentOn weibo.MessageID // 0 for a post
	Deleted   bool
	First     Format1Record
}

// UserIDs are in ascending order.
type UserIDs []weibo.UserID

// UnmarshalJSON reads a list of IDs and ranges of IDs.
func (ids *UserIDs) UnmarshalJSON(data []byte) error {
	var list []string
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	*ids = UserIDs{}
	for _, text := range expandRanges(list...) {
		id, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return err
		}
		*ids = append(*ids, weibo.UserID(id))
	}
	return nil
}

// expandRanges replaces each text that contains "a..b" with one copy for each integer from a to b.
func expandRanges(texts ...string) (expanded []string) {
	for _, text := range texts {
		bounds := idRangePattern.FindStringSubmatch(text)
		if bounds == nil {
			expanded = append(expanded, text)
			continue
		}
		first, _ := strconv.Atoi(bounds[1]) // the pattern matches only digits
		last, _ := strconv.Atoi(bounds[2])
		for n := first; n <= last; n++ {
			expanded = append(expanded, strings.Replace(text, bounds[0], strconv.Itoa(n), 1))
		}
	}
	return expanded
}

// LoadFormat1 writes a format 1 database under the prefix. Its journals hold
// expired entries of every kind, and its caches and request IDs have not expired.
func (db *DB) LoadFormat1() (expected Format1) {
	db.t.Helper()
	db.LoadDump(format1Dump)
	db.decodeJSON(format1Expected, &expected)
	return expected
}

// LoadDump stores the keys of a fixture's dump.json under the prefix.
func (db *DB) LoadDump(data []byte) {
	var dump []struct {
		keyRecord
		Base64 [][]byte // replaces Values if they are binary
	}
	db.decodeJSON(data, &dump)
	var records []keyRecord
	for _, entry := range dump {
		record := entry.keyRecord
		if record.Type == "set" {
			record.Values = expandRanges(record.Values...)
		}
		for _, value := range entry.Base64 {
			record.Values = append(record.Values, string(value))
		}
		for _, key := range expandRanges(entry.Key) {
			record.Key = key
			records = append(records, record)
		}
	}
	db.writeKeys(records)
}

func (db *DB) decodeJSON(data []byte, target any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	require.NoError(db.t, decoder.Decode(target))
}
