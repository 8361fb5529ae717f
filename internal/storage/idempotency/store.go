package idempotency

import (
	"context"
	"embed"
	"fmt"
	"time"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/journal"
	"github.com/weibo/weibo/internal/storage/record"
)

const (
	canceledMarker    = "void"
	canceledMarkerTTL = 25 * time.Hour

	// reuseWindow is how long overlapping attempts share one reserved ID, in microseconds. An older ID
	// is not reused, because readers have refreshed past its time.
	reuseWindow = 2_000_000
)

//go:embed lua
var luaFiles embed.FS

// Scripts provides the include mark_deleted.
var Scripts = command.NewScriptSet(luaFiles)

var (
	reserveID         = Scripts.MustLoad("reserve_id")
	cancelReservation = Scripts.MustLoad("cancel_reservation")
	releaseMarker     = Scripts.MustLoad("release_marker")
)

// A Store reads and writes reservations.
type Store struct {
	Client  *rdb.Client
	Prefix  keys.Prefix
	Records *record.Store
}

// A Request is one attempt's view of a request ID.
type Request struct {
	Tag         string        // for the record; it distinguishes that from another that took its ID after a failover
	Reservation Reservation   // zero if there is none
	IsCommitted bool          // an earlier attempt has stored the record
	Record      record.Record // whichever has the reserved ID

	draft       record.Record
	field       string
	storedValue string
	isUnused    bool // the reserved ID has no record and no marker
}

// LoadRequest returns the state of the request that is to create draft.
func (s *Store) LoadRequest(ctx context.Context, draft record.Record, requestID string) (Request, error) {
	request := Request{draft: draft, field: getField(draft.Kind, requestID)}
	request.Tag = getTag(draft.AuthorID, request.field)
	legacyKey := s.Prefix.LegacyRequest(draft.AuthorID, draft.Kind, requestID)
	replies, err := s.Client.Exec(ctx, command.New("HGET", s.Prefix.Key(keys.Requests, draft.AuthorID), request.field), command.New("GET", legacyKey))
	stored, legacy := replies.At(0), replies.At(1)
	if err != nil || stored.IsNil() && legacy.IsNil() {
		return request, err
	}
	request.storedValue = stored.Text()
	reservation, ok := decodeReservation(stored.Bytes())
	expectedMarker := request.Tag
	if stored.IsNil() {
		reservation, ok = decodeLegacyReservation(legacy.Text())
		expectedMarker = getLegacyMarker(legacyKey, reservation)
	}
	if !ok {
		return request, fmt.Errorf("the stored request of user %d is corrupt", draft.AuthorID)
	}
	request.Reservation = reservation
	// A deletion replaces the record with the marker, so the marker is read second.
	request.Record, err = s.Records.LoadRecord(ctx, draft.Kind, reservation.ID)
	request.IsCommitted = request.Record.RequestTag == request.Tag && request.Record.AuthorID == draft.AuthorID
	if err != nil || request.IsCommitted {
		return request, err
	}
	marker, err := s.Client.ExecOne(ctx, command.New("GET", s.Prefix.Key(draft.Kind.CommitMarker(), reservation.ID)))
	request.IsCommitted = marker.Text() == expectedMarker
	request.isUnused = marker.IsNil() && !request.Record.Exists()
	return request, err
}

// ReserveID reserves the ID and the time of r for request, or gives r those of an overlapping attempt.
// It returns a status other than StatusOK if the author is deleted or another attempt came first.
func (s *Store) ReserveID(ctx context.Context, request Request, r *record.Record) (journal.Status, error) {
	previous := request.Reservation
	if request.isUnused && request.storedValue != "" && previous.HasOrigin(request.draft.OriginID) && r.ID-previous.ID < reuseWindow {
		r.ID, r.Time = previous.ID, previous.Time
		return journal.StatusOK, nil
	}
	var steps []command.Command
	if request.isUnused {
		steps = append(steps, cancelReservation.Call(s.Prefix.Key(r.Kind, previous.ID), s.Prefix.Key(r.Kind.CommitMarker(), previous.ID),
			canceledMarker, command.FormatSeconds(canceledMarkerTTL)))
	}
	steps = append(steps, reserveID.Call(s.Prefix.Key(keys.Requests, r.AuthorID), s.Prefix.Key(keys.Tombstone, r.AuthorID),
		request.field, request.storedValue, newReservation(r.ID, r.Time, request.draft.OriginID).encode()))
	replies, err := s.Client.ExecSteps(ctx, steps)
	return journal.GetStatus(replies.At(0).Last()), err
}

// DeleteRequests deletes an author's reservations, and their markers, for which shouldDelete is true.
// It cancels each that has not been used, so that a slow attempt cannot duplicate a later one.
func (s *Store) DeleteRequests(ctx context.Context, scope journal.Scope, authorID int64, shouldDelete func(kind keys.Template, id int64) bool) error {
	requestsKey := s.Prefix.Key(keys.Requests, authorID)
	// The scan is repeated, because that of miniredis skips fields when others are deleted.
	for hasDeleted := true; hasDeleted; {
		hasDeleted = false
		err := s.Client.ScanCollection(ctx, "HSCAN", requestsKey, func(pairs command.Reply) error {
			var fields []string
			var releases []command.Command
			for i := 0; i < pairs.Len(); i += 2 {
				field := pairs.At(i).Text()
				kind := getFieldKind(field)
				if reservation, ok := decodeReservation(pairs.At(i + 1).Bytes()); !ok || shouldDelete(kind, reservation.ID) {
					fields = append(fields, field)
					releases = append(releases, releaseMarker.Call(s.Prefix.Key(kind.CommitMarker(), reservation.ID), s.Prefix.Key(kind, reservation.ID),
						canceledMarker, command.FormatSeconds(canceledMarkerTTL)).AllowOOM())
				}
			}
			hasDeleted = hasDeleted || fields != nil
			return s.deleteFields(ctx, scope, requestsKey, fields, releases)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) deleteFields(ctx context.Context, scope journal.Scope, requestsKey string, fields []string, releases []command.Command) error {
	if fields == nil {
		return nil
	}
	if !scope.HasBudget() {
		return journal.ErrBudgetExhausted
	}
	scope.Consume(len(fields))
	if _, err := s.Client.Exec(ctx, releases...); err != nil {
		return err
	}
	_, err := s.Client.ExecOne(ctx, command.New("HDEL", requestsKey, fields...))
	return err
}
