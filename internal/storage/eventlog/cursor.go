package eventlog

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
)

// A streamID is the ID of a stream entry.
type streamID struct{ Millis, Sequence uint64 }

func (id streamID) String() string { return fmt.Sprintf("%d-%d", id.Millis, id.Sequence) }

func parseStreamID(text string) (id streamID, err error) {
	millis, sequence, _ := strings.Cut(text, "-")
	if id.Millis, err = strconv.ParseUint(millis, 10, 64); err == nil {
		id.Sequence, err = strconv.ParseUint(sequence, 10, 64)
	}
	return id, err
}

// A cursor is the last entry that was read in each partition. Its text is base64url of its fields and
// of a CRC-32 of those and the prefix. The fields are exported for package binary.
type cursor struct {
	EpochChecksum uint32 // of all partitions' epochs
	Positions     [partitionCount]streamID
}

func (c *cursor) encode(p keys.Prefix) string {
	encoded, _ := binary.Append(nil, binary.BigEndian, c) // it has a fixed size, so this cannot fail
	checksum := crc32.ChecksumIEEE(append(encoded, p...))
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(encoded, checksum))
}

func parseCursor(text string, p keys.Prefix) (c cursor, _ error) {
	const maxCursorLength = 1000
	encoded, _ := base64.RawURLEncoding.DecodeString(text[:min(len(text), maxCursorLength)])
	if _, err := binary.Decode(encoded, binary.BigEndian, &c); err != nil || c.encode(p) != text {
		return c, errs.NewInvalid("cursor", "must be empty, or come from ReadEvents or GetLatestCursor under the same prefix")
	}
	return c, nil
}
