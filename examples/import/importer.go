package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
)

var errPostNotImported = errors.New("its post was not imported")

// rowErrors are the errors that reject one row. Any other error stops the import.
var rowErrors = []error{
	errPostNotImported, weibo.ErrInvalid, weibo.ErrNotFound, weibo.ErrNameTaken, weibo.ErrEmailTaken, account.ErrIDTaken, feed.ErrBlocked,
}

type importer struct {
	accounts *account.Accounts
	feed     *feed.Feed
	report   io.Writer

	pendingPosts map[sourceID]postRow
	messageIDs   map[sourceID]weibo.MessageID // store it if old links must keep working
}

func newImporter(client *weibo.Client, report io.Writer) *importer {
	return &importer{
		accounts: account.New(client), feed: feed.New(client), report: report,
		pendingPosts: map[sourceID]postRow{}, messageIDs: map[sourceID]weibo.MessageID{},
	}
}

// importAll copies posts before follows, so that no post needs a fan-out. Follows and
// likes are listed in the order of the calls, so each table is copied oldest first.
func (im *importer) importAll(ctx context.Context, source export) error {
	slices.SortStableFunc(source.Posts, func(a, b postRow) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	slices.SortStableFunc(source.Follows, func(a, b followRow) int { return a.Time.Compare(b.Time) })
	slices.SortStableFunc(source.Likes, func(a, b likeRow) int { return a.Time.Compare(b.Time) })
	slices.SortStableFunc(source.Comments, func(a, b commentRow) int { return a.Time.Compare(b.Time) })
	for _, post := range source.Posts {
		im.pendingPosts[post.ID] = post
	}
	if err := importRows(ctx, source.Users, im.importUser); err != nil {
		return err
	}
	if err := importRows(ctx, source.Posts, im.importPost); err != nil {
		return err
	}
	if err := importRows(ctx, source.Follows, im.importFollow); err != nil {
		return err
	}
	if err := importRows(ctx, source.Likes, im.importLike); err != nil {
		return err
	}
	return importRows(ctx, source.Comments, im.importComment)
}

func importRows[Row any](ctx context.Context, rows []Row, importRow func(context.Context, Row) error) error {
	for _, row := range rows {
		if err := importRow(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

// handleResult reports an error in rowErrors, and returns any other.
func (im *importer) handleResult(rowName string, err error) error {
	if err == nil {
		return nil
	}
	if !slices.ContainsFunc(rowErrors, func(target error) bool { return errors.Is(err, target) }) {
		return fmt.Errorf("%s: %w", rowName, err)
	}
	_, err = fmt.Fprintf(im.report, "%s: rejected: %v\n", rowName, err)
	return err
}

func (im *importer) importUser(ctx context.Context, row userRow) error {
	err := im.accounts.Import(ctx, weibo.UserInfo{ID: row.ID, Name: row.Name, Email: row.Email}, row.PasswordHash)
	return im.handleResult(fmt.Sprint("user ", row.ID), err)
}

// importPost copies row after its origin, even if the origin has a later time.
func (im *importer) importPost(ctx context.Context, row postRow) error {
	if _, isPending := im.pendingPosts[row.ID]; !isPending {
		return nil
	}
	delete(im.pendingPosts, row.ID)
	if origin, isPending := im.pendingPosts[row.Origin]; isPending {
		if err := im.importPost(ctx, origin); err != nil {
			return err
		}
	}
	message, err := im.writePost(ctx, row)
	if err == nil {
		im.messageIDs[row.ID] = message.ID
	}
	return im.handleResult(fmt.Sprint("post ", row.ID), err)
}

// writePost copies a quote whose origin is missing as a post, which keeps the author's text.
func (im *importer) writePost(ctx context.Context, row postRow) (weibo.MessageInfo, error) {
	options := []feed.WriteOption{feed.At(row.Time), feed.RequestID(fmt.Sprint("import-", row.ID)), feed.WithMetadata(string(row.Metadata))}
	if origin, ok := im.messageIDs[row.Origin]; ok && row.Origin != 0 {
		return im.feed.Repost(ctx, row.Author, row.Content, origin, options...)
	}
	if row.Origin != 0 {
		if _, err := fmt.Fprintf(im.report, "post %d: origin %d is missing\n", row.ID, row.Origin); err != nil {
			return weibo.MessageInfo{}, err
		}
	}
	return im.feed.Post(ctx, row.Author, row.Content, options...)
}

func (im *importer) importFollow(ctx context.Context, row followRow) error {
	_, err := im.feed.Follow(ctx, row.Fan, row.Target)
	return im.handleResult(fmt.Sprintf("follow of user %d by user %d", row.Target, row.Fan), err)
}

// getMessageID returns the ID under which a post was imported, or errPostNotImported.
func (im *importer) getMessageID(post sourceID) (weibo.MessageID, error) {
	id, ok := im.messageIDs[post]
	if !ok {
		return 0, errPostNotImported
	}
	return id, nil
}

func (im *importer) importLike(ctx context.Context, row likeRow) error {
	id, err := im.getMessageID(row.Post)
	if err == nil {
		_, err = im.feed.Like(ctx, row.User, id)
	}
	return im.handleResult(fmt.Sprintf("like of post %d by user %d", row.Post, row.User), err)
}

func (im *importer) importComment(ctx context.Context, row commentRow) error {
	id, err := im.getMessageID(row.Post)
	if err == nil {
		_, err = im.feed.AddComment(ctx, row.Author, id, row.Content, feed.At(row.Time), feed.RequestID(fmt.Sprint("import-", row.ID)))
	}
	return im.handleResult(fmt.Sprint("comment ", row.ID), err)
}
