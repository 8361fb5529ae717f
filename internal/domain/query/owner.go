package query

import (
	"context"
	"embed"

	"github.com/weibo/weibo/internal/domain/merge"
	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/codec"
)

//go:embed lua
var luaFiles embed.FS

var readRepostFields = command.NewScriptSet(luaFiles).MustLoad("read_repost_fields")

// parseCursor decodes the cursor of request. The pages of a plain repost have the cursors of its
// origin, so it resolves the owner before it rejects one.
func (s *Service) parseCursor(ctx context.Context, request Request) (codec.Cursor, error) {
	cursor, err := codec.ParseCursor(request.Cursor, request.List.getID(s.Prefix, request.OwnerID))
	if err == nil || !request.List.isOwnedByMessage() {
		return cursor, err
	}
	origin, err := s.Records.ResolveMessage(ctx, request.OwnerID)
	if err != nil {
		return codec.Cursor{}, err
	}
	return codec.ParseCursor(request.Cursor, request.List.getID(s.Prefix, origin.ID))
}

// addIndexRefs makes the first read of a list that is one index, and checks its owner in the same
// round trip. If that is a plain repost, it returns the origin, whose list is to be read instead.
func addIndexRefs(ctx context.Context, m *merge.Merge, list List, ownerID int64) (originID int64, err error) {
	if list.isOwnedByMessage() {
		m.Batch.Queue(readRepostFields.Call(m.Prefix.Key(keys.Message, ownerID)), func(fields command.Reply) error {
			if fields.IsNil() {
				return errs.NewNotFound(keys.Message, ownerID)
			}
			owner := codec.Message{ID: ownerID, Content: fields.At(1).Text()}
			owner.OriginID, _ = fields.At(0).ParseInt() // 0 for an empty reply
			if owner.IsPlainRepost() {
				originID = owner.OriginID
			}
			return nil
		})
	}
	isUnmigrated := false
	if list == Following || list == Fans { // format 1 data that has only follows left no other sign
		m.Batch.QueueBool(list.index.NewCountUnorderedCommand(m.Prefix, ownerID), &isUnmigrated)
	}
	var authorID int64
	if list.singleAuthor {
		authorID = ownerID
	}
	m.AddSource(list.index.Order, ownerID, authorID)
	if err := m.ReadSources(ctx); err != nil {
		return 0, err
	}
	if isUnmigrated {
		return 0, errs.ErrMigrationRequired
	}
	return originID, nil
}
