package idempotency

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/storage/idgen"
)

// The sizes keep a field and a typical value within 16 bytes of Redis's memory each.
const (
	digestSize = 13
	idSize     = 7
)

// getField returns a request's field in its author's hash: the first letter of kind, and a digest of requestID.
func getField(kind keys.Template, requestID string) string {
	digest := sha256.Sum256([]byte(requestID))
	return kind.String()[:1] + string(digest[:digestSize])
}

// getTag returns a request's tag, which is a number from 2 to 32767. Redis stores that in the fewest bytes.
func getTag(authorID int64, field string) string {
	checksum := crc32.ChecksumIEEE(binary.BigEndian.AppendUint64([]byte(field), uint64(authorID)))
	return strconv.Itoa(2 + int(checksum%(math.MaxInt16-1)))
}

func getFieldKind(field string) keys.Template {
	if field != "" && field[0] == keys.Comment.String()[0] {
		return keys.Comment
	}
	return keys.Message
}

// A Reservation is the ID and the time that a request has been given.
type Reservation struct {
	ID, Time       int64
	originChecksum uint32 // of the origin that the request named
}

func newReservation(id, time, originID int64) Reservation {
	return Reservation{ID: id, Time: time, originChecksum: crc32.ChecksumIEEE(binary.BigEndian.AppendUint64(nil, uint64(originID)))}
}

// HasOrigin reports whether the request named originID.
func (r Reservation) HasOrigin(originID int64) bool {
	return r == newReservation(r.ID, r.Time, originID)
}

// encode returns the ID in seven bytes, the checksum in four, and the ID minus the time as a varint.
func (r Reservation) encode() string {
	encoded := binary.BigEndian.AppendUint64(nil, uint64(r.ID))[8-idSize:]
	return string(binary.AppendVarint(binary.BigEndian.AppendUint32(encoded, r.originChecksum), r.ID-r.Time))
}

func decodeReservation(encoded []byte) (r Reservation, ok bool) {
	if len(encoded) <= idSize+crc32.Size {
		return r, false
	}
	r.ID = int64(binary.BigEndian.Uint64(encoded) >> (8 * (8 - idSize)))
	r.originChecksum = binary.BigEndian.Uint32(encoded[idSize:])
	offset, _ := binary.Varint(encoded[idSize+crc32.Size:])
	r.Time = r.ID - offset
	return r, r.encode() == string(encoded)
}

// decodeLegacyReservation reads the "<id> <time> <origin>" of earlier releases.
func decodeLegacyReservation(text string) (Reservation, bool) {
	var id, time, originID int64
	_, err := fmt.Sscan(text, &id, &time, &originID)
	return newReservation(id, time, originID), err == nil && fmt.Sprint(id, time, originID) == text
}

// getLegacyMarker returns the marker that earlier releases wrote together with the record.
func getLegacyMarker(legacyKey string, r Reservation) string {
	if r.ID < idgen.MinID { // format 1
		return command.FormatInt(r.Time)
	}
	return command.FormatInt(int64(crc32.ChecksumIEEE([]byte(legacyKey))))
}
