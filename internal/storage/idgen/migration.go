package idgen

import (
	"context"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
)

// legacyField is in a generator's hash from format 1 until the migration's last step.
const legacyField = "time"

// RequireMigrated returns ErrMigrationRequired if the data is in format 1. Once it has
// returned nil, it does no more I/O.
func (g *Generator) RequireMigrated(ctx context.Context, client *rdb.Client) error {
	if g.isMigrated.Load() {
		return nil
	}
	legacyCount, err := g.execOnLegacyFields(ctx, client, "HEXISTS")
	if err != nil {
		return err
	}
	if legacyCount > 0 {
		return errs.ErrMigrationRequired
	}
	g.isMigrated.Store(true)
	return nil
}

// MarkMigrated records that the migration is complete, and returns how many keys that changed.
func (g *Generator) MarkMigrated(ctx context.Context, client *rdb.Client) (int64, error) {
	return g.execOnLegacyFields(ctx, client, "HDEL")
}

// execOnLegacyFields runs a command on legacyField of every generator, and sums the replies.
func (g *Generator) execOnLegacyFields(ctx context.Context, client *rdb.Client, commandName string) (sum int64, err error) {
	var commands []command.Command
	for _, kind := range kinds {
		commands = append(commands, command.New(commandName, g.prefix.IDGenerator(kind), legacyField))
	}
	replies, err := client.Exec(ctx, commands...)
	return replies.Sum(), err
}
