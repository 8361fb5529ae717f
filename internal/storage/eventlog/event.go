package eventlog

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/binary"
	"fmt"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/idgen"
)

//go:embed lua
var luaFiles embed.FS

var (
	scripts     = command.NewScriptSet(luaFiles, idgen.Scripts)
	appendEvent = scripts.MustLoad("append_event")
)

const (
	partitionCount  = 16
	appendTrimLimit = "200"
)

// A Kind is a type of event. The values are stored.
type Kind byte

// The kinds. None is the kind of the zero [Event], which is not logged.
const (
	None Kind = iota
	AccountCreated
	AccountUpdated
	UserErased
	MessageCreated
	MessageEdited
	MessageDeleted
	CommentCreated
	CommentDeleted
	Liked
	Unliked
	Followed
	Unfollowed
	Blocked
	Unblocked
)

// An Event says that a write has taken effect. An ID that does not apply is 0.
type Event struct {
	Kind                                    Kind
	ActorID, TargetID, MessageID, CommentID int64
}

// encode returns the kind, followed by the IDs as varints.
func (e Event) encode() string {
	encoded := append(make([]byte, 0, 1+4*binary.MaxVarintLen64), byte(e.Kind))
	for _, id := range [...]int64{e.ActorID, e.TargetID, e.MessageID, e.CommentID} {
		encoded = binary.AppendUvarint(encoded, uint64(id))
	}
	return string(encoded)
}

func decodeEvent(encoded []byte) (e Event, _ error) {
	reader := bytes.NewReader(encoded)
	kind, _ := reader.ReadByte() // the comparison below detects every failure
	e.Kind = Kind(kind)
	for _, id := range [...]*int64{&e.ActorID, &e.TargetID, &e.MessageID, &e.CommentID} {
		value, _ := binary.ReadUvarint(reader)
		*id = int64(value)
	}
	if e.Kind == None || e.Kind > Unblocked || e.encode() != string(encoded) {
		return e, fmt.Errorf("stored event %.40q is corrupt", encoded)
	}
	return e, nil
}

// NewAppendCommand returns the script call that appends e if the log is enabled. Its script
// returns no status.
func NewAppendCommand(client *rdb.Client, p keys.Prefix, e Event) command.Command {
	partition := selectPartition(client, p, e)
	return appendEvent.Call(p.EventStream(partition), p.EventState(partition), e.encode(), appendTrimLimit)
}

// selectPartition returns a partition that depends only on what e is about and on the slot map. It is on
// the node that has that data if possible, so a write needs no other shard.
func selectPartition(client *rdb.Client, p keys.Prefix, e Event) (partition int) {
	if !client.IsSharded() {
		return 0
	}
	kind, id := keys.User, min(e.ActorID, cmp.Or(e.TargetID, e.ActorID))
	if e.CommentID != 0 {
		kind, id = keys.Comment, e.CommentID
	} else if e.MessageID != 0 {
		kind, id = keys.Message, e.MessageID
	}
	dataKey := p.Key(kind, id)
	for i := range partitionCount {
		partition = (int(id%partitionCount) + i) % partitionCount
		if client.IsSameNode(p.EventStream(partition), dataKey) {
			break
		}
	}
	return partition
}
