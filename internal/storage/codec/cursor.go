package codec

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/weibo/weibo/internal/errs"
)

const (
	maxCursorLength = 1000
	positionSize    = 16
)

const (
	inboxIsCurrentFlag = 1 << iota
	isRefreshFlag
)

// A Cursor is a position in a list, and a filter on the items after it.
//
// Its text is base64url of: the position's time and ID, in eight bytes each; a byte
// of flags, unless that is 0; for a refresh, the window as varints; and the CRC-32 of
// all these followed by the list's ID.
type Cursor struct {
	Position ItemRef // of the last item read; MaxPosition for a first page
	Window   RefreshWindow

	// InboxIsCurrent is true if, when the first page of a home feed was read, the
	// inbox included all posts by pull-mode authors and the custom timeline had no
	// entries in range. Later pages then skip both reads.
	InboxIsCurrent bool
}

// IsFirstPage reports whether c starts at the newest item.
func (c *Cursor) IsFirstPage() bool { return c.Position == MaxPosition }

// Encode returns the text of c for the list that listID identifies.
func (c *Cursor) Encode(listID string) string {
	encoded := make([]byte, 0, 48+len(listID)+4*len(c.Window.SeenIDs))
	encoded = binary.BigEndian.AppendUint64(encoded, uint64(c.Position.Time))
	encoded = binary.BigEndian.AppendUint64(encoded, uint64(c.Position.ID))
	var flags byte
	if c.InboxIsCurrent {
		flags = inboxIsCurrentFlag
	}
	if c.Window.IsRefresh {
		encoded = appendInts(append(encoded, flags|isRefreshFlag), c.Window.MinTime, c.Window.MaxSeenID)
		encoded = c.Window.appendSeenIDs(encoded)
	} else if flags != 0 {
		encoded = append(encoded, flags)
	}
	checksum := crc32.ChecksumIEEE(append(encoded, listID...))
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(encoded, checksum))
}

// ParseCursor decodes text, which is empty for a first page. It returns an
// InvalidError unless [Cursor.Encode] returns exactly that text for listID.
func ParseCursor(text, listID string) (Cursor, error) {
	if text == "" {
		return Cursor{Position: MaxPosition}, nil
	}
	cursor, ok := decodeCursor(text)
	if !ok || cursor.Encode(listID) != text {
		return Cursor{}, errs.NewInvalid("cursor", "must be the Next or the Newer of a page of the same list")
	}
	return cursor, nil
}

func decodeCursor(text string) (cursor Cursor, ok bool) {
	if len(text) > maxCursorLength {
		return cursor, false
	}
	encoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(encoded) < positionSize+crc32.Size {
		return cursor, false
	}
	cursor.Position.Time = int64(binary.BigEndian.Uint64(encoded))
	cursor.Position.ID = int64(binary.BigEndian.Uint64(encoded[8:]))
	if options := encoded[positionSize : len(encoded)-crc32.Size]; len(options) > 0 {
		cursor.InboxIsCurrent = options[0]&inboxIsCurrentFlag != 0
		if options[0]&isRefreshFlag != 0 {
			cursor.Window, ok = decodeRefreshWindow(options[1:])
			return cursor, ok && cursor.Position.Time >= 0
		}
	}
	return cursor, cursor.Position.Time >= 0
}

func decodeRefreshWindow(encoded []byte) (window RefreshWindow, ok bool) {
	d := decoder{data: encoded}
	window = RefreshWindow{IsRefresh: true, MinTime: d.readInt(), MaxSeenID: d.readInt()}
	for previousID := window.MaxSeenID; d.hasMore(); {
		id := previousID + d.readInt()
		if id <= previousID {
			return window, false
		}
		window.SeenIDs = append(window.SeenIDs, id)
		previousID = id
	}
	return window, window.MinTime >= 0 && window.MaxSeenID >= 0
}
