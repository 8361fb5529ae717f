package main

import (
	"encoding/json"
	"time"

	"github.com/weibo/weibo"
)

// An export holds the source's tables, in any order. Replace it with your own queries.
type export struct {
	Users    []userRow
	Posts    []postRow
	Follows  []followRow
	Likes    []likeRow
	Comments []commentRow
}

// A sourceID identifies a post or a comment in the source. Users keep their IDs.
type sourceID int64

type userRow struct {
	ID                        weibo.UserID
	Name, Email, PasswordHash string
}

type postRow struct {
	ID       sourceID
	Author   weibo.UserID
	Content  string
	Origin   sourceID        // 0 unless the post is a repost or a quote
	Metadata json.RawMessage // attachments, for example
	Time     time.Time
}

type followRow struct {
	Fan, Target weibo.UserID
	Time        time.Time
}

type likeRow struct {
	User weibo.UserID
	Post sourceID
	Time time.Time
}

type commentRow struct {
	ID, Post sourceID
	Author   weibo.UserID
	Content  string
	Time     time.Time
}
