package user

import (
	"context"
	"strings"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
)

var (
	applyUpdate   = scripts.MustLoad("apply_update")
	dequeueUpdate = scripts.MustLoad("dequeue_update")
)

// encodeHashChanges returns the part of an update that belongs in the account's hash, which is in another
// slot, or "" if there is none. It is queued as "<version> <password hash, if any> <"=" and the metadata, if any>".
func encodeHashChanges(passwordHash string, metadata *string) string {
	switch {
	case metadata != nil:
		return passwordHash + " =" + *metadata
	case passwordHash != "":
		return passwordHash + " "
	}
	return ""
}

func getQueuedPasswordHash(queuedUpdate string) string {
	_, changes, _ := strings.Cut(queuedUpdate, " ")
	passwordHash, _, _ := strings.Cut(changes, " ")
	return passwordHash
}

func (s *Service) newReadQueuedUpdateCommand(id int64) command.Command {
	return command.New("HGET", s.Prefix.AccountUpdates(), command.FormatInt(id))
}

// applyQueuedUpdate moves an account's queued update to its hash.
func (s *Service) applyQueuedUpdate(ctx context.Context, id int64, queuedUpdate string) error {
	_, err := s.Client.ExecSteps(ctx, []command.Command{
		applyUpdate.Call(s.Prefix.Key(keys.User, id), queuedUpdate).AllowOOM(),
		dequeueUpdate.Call(s.Prefix.AccountUpdates(), command.FormatInt(id), queuedUpdate),
	})
	return err
}
