package content

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weibo/weibo/internal/domain/fanout"
	"github.com/weibo/weibo/internal/domain/relations"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/access"
	"github.com/weibo/weibo/internal/storage/idempotency"
	"github.com/weibo/weibo/internal/storage/index"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

var insertRecord = scripts.MustLoad("insert_record")

// CreateParams describes a new message or comment.
type CreateParams struct {
	Record    record.Record // without its ID and time
	Time      *time.Time    // nil for the server's time
	RequestID string        // if not empty, all attempts get the first one's result
}

// CreateRecord stores a message or a comment under a new ID, and adds it to its indexes.
func (s *Service) CreateRecord(ctx context.Context, params CreateParams) (record.Record, error) {
	for {
		r, status, err := s.attemptCreate(ctx, params)
		switch err = cmp.Or(err, access.GetError(status)); {
		case err != nil:
			return record.Record{}, err
		case status == journal.StatusOK:
			return r, nil
		case status == journal.StatusMissing:
			return record.Record{}, errs.NewNotFound(keys.Message, r.OriginID)
		case status == journal.StatusTaken: // by a concurrent plain repost, which the next attempt returns
			params.RequestID = ""
		}
	}
}

// attemptCreate returns a status other than StatusOK if a check failed or it lost a race.
func (s *Service) attemptCreate(ctx context.Context, params CreateParams) (r record.Record, status journal.Status, err error) {
	r = params.Record
	var request idempotency.Request
	if params.RequestID != "" {
		if request, err = s.Requests.LoadRequest(ctx, r, params.RequestID); err != nil {
			return r, "", err
		}
	}
	r.RequestTag = request.Tag
	if request.IsCommitted {
		r, err = s.loadFirstResult(ctx, r, request)
		return r, journal.StatusOK, err
	}
	targetIDs, err := s.resolveOrigin(ctx, &r)
	if err != nil {
		return r, "", err
	}
	checks := access.NewInteractionChecks(s.Prefix, r.AuthorID, targetIDs...)
	if r.IsPublished && r.IsPlainRepost() {
		if existing, err := s.reusePlainRepost(ctx, r, checks); err != nil || existing.Exists() {
			return existing, journal.StatusOK, err
		}
	}
	var author fanout.Author
	batch := s.Client.NewBatch()
	if r.IsPublished {
		s.Fanout.QueueAuthor(batch, r.AuthorID, &author)
	}
	allocation, err := s.IDs.AllocateID(ctx, batch, r.Kind, params.Time)
	r.ID, r.Time = allocation.ID, allocation.Time
	if err == nil && params.RequestID != "" {
		status, err = s.Requests.ReserveID(ctx, request, &r)
	}
	if err != nil || status != journal.StatusOK {
		return r, status, err
	}
	result, err := s.insertRecord(ctx, r, author, cmp.Or(targetIDs...), checks)
	return r, result.Status, err
}

func (s *Service) insertRecord(ctx context.Context, r record.Record, author fanout.Author, originAuthorID int64, checks []command.Command) (journal.Result, error) {
	p := s.Prefix
	mutation := journal.Mutation{
		Preconditions: append(checks, relations.NewOriginChecks(s.Prefix, r)...),
		Commit: insertRecord.Call(p.Key(r.Kind, r.ID), p.Key(r.Kind.CommitMarker(), r.ID), p.Key(r.Kind.WithSuffix(keys.MessageCache), r.ID),
			command.FormatInt(r.AuthorID), command.FormatInt(r.Time), command.FormatInt(r.OriginID), r.Content, r.FormatPostedField(),
			r.Metadata, record.FormatIDList(r.TopicIDs), r.EncodeCacheHeader(author.Name, originAuthorID), command.FormatSeconds(record.CacheTTL)),
	}
	if r.Kind == keys.Message {
		return s.insertMessage(ctx, r, author, mutation)
	}
	return s.insertComment(ctx, r, mutation)
}

// reconcileNewRecord reconciles entries of r, whose creation is incomplete. It deletes r, and returns a
// status, if its author or the message that it depends on has been deleted. That deletion may have missed r.
func (s *Service) reconcileNewRecord(ctx context.Context, scope journal.Scope, r record.Record, entries []index.Entry) (index.ReconcileResult, error) {
	checks := append(access.NewTombstoneChecks(s.Prefix, r.AuthorID), relations.NewOriginChecks(s.Prefix, r)...)
	result, err := s.Indexes.ReconcileEntries(ctx, entries, checks...)
	if err == nil && result.Status != journal.StatusOK {
		err = s.DeleteRecords(ctx, scope, r)
	}
	return result, err
}

// resolveOrigin checks that the origin of r exists, and returns the users with whom r interacts. In
// package feed a plain repost stands for its origin, which then becomes the origin of r.
func (s *Service) resolveOrigin(ctx context.Context, r *record.Record) (targetIDs []int64, err error) {
	if r.OriginID == 0 {
		return nil, nil
	}
	if r.IsPublished || r.Kind == keys.Comment {
		origin, err := s.Records.ResolveMessage(ctx, r.OriginID)
		r.OriginID = origin.ID
		return []int64{origin.AuthorID}, err
	}
	chain, err := s.Records.LoadRepostChain(ctx, r.OriginID)
	if err == nil && len(chain) == 0 {
		err = errs.NewNotFound(keys.Message, r.OriginID)
	}
	return chain.GetAuthorIDs(), err
}

// loadFirstResult returns the record of a request that an earlier attempt committed. If that has
// been deleted, it returns draft with the first ID and time.
func (s *Service) loadFirstResult(ctx context.Context, draft record.Record, request idempotency.Request) (first record.Record, err error) {
	first, requestedOriginID := request.Record, draft.OriginID
	isSameOrigin := request.Reservation.HasOrigin(requestedOriginID)
	if !isSameOrigin || !first.Exists() {
		if _, err := s.resolveOrigin(ctx, &draft); errors.Is(err, errs.ErrNotFound) {
			draft.OriginID = requestedOriginID
		} else if err != nil {
			return first, err
		}
		isSameOrigin = isSameOrigin || request.Reservation.HasOrigin(draft.OriginID) || first.Exists() && first.OriginID == draft.OriginID
	}
	if !isSameOrigin {
		return first, errs.NewInvalid("request ID", "was first used with another origin or message than %d", requestedOriginID)
	}
	if !first.Exists() && draft.IsPublished && draft.IsPlainRepost() { // it may have lost a race to another plain repost
		if first, err = s.findPlainRepost(ctx, draft.AuthorID, draft.OriginID); err != nil {
			return first, err
		}
	}
	if !first.Exists() {
		first = draft
		first.ID, first.Time = request.Reservation.ID, request.Reservation.Time
	}
	return first, s.completeEarlierWrites(ctx, first, access.NewTombstoneChecks(s.Prefix, draft.AuthorID)...)
}

// completeEarlierWrites returns the error of the first of checks that fails. If none does, it completes
// the writes of r that are still in the journal, so that a retry can return r.
func (s *Service) completeEarlierWrites(ctx context.Context, r record.Record, checks ...command.Command) error {
	status, err := s.Journal.Check(ctx, checks...)
	if err := cmp.Or(err, access.GetError(status)); err != nil {
		return err
	}
	kind := MessageWrites
	if r.Kind == keys.Comment {
		kind = commentWrites
	}
	_, err = s.Journal.RecoverMatching(ctx, journal.Scope{}, func(in journal.Intent) bool { return in.(recordIntent).getRecordID() == r.ID }, kind)
	return err
}
