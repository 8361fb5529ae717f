package codec

import (
	"encoding/binary"
	"strconv"
)

// A decoder reads unsigned varints. After a failure it returns only zeros.
type decoder struct {
	data      []byte
	offset    int // of the next varint; reslicing data instead would cost a write barrier each time
	hasFailed bool
}

func (d *decoder) hasMore() bool { return d.offset < len(d.data) }

func (d *decoder) getRemaining() []byte { return d.data[d.offset:] }

func (d *decoder) readInt() int64 {
	value, size := binary.Uvarint(d.getRemaining())
	if size <= 0 {
		d.offset, d.hasFailed = len(d.data), true
		return 0
	}
	d.offset += size
	return int64(value)
}

func appendInts(encoded []byte, values ...int64) []byte {
	for _, value := range values {
		encoded = binary.AppendUvarint(encoded, uint64(value))
	}
	return encoded
}

// parseDecimal parses a non-negative decimal integer. Building an inbox parses several for each
// followed author, so it avoids the overflow checks of strconv where it can.
func parseDecimal(text []byte) (value int64, ok bool) {
	const maxDigitsWithoutOverflow = 18
	if len(text) > maxDigitsWithoutOverflow {
		parsed, err := strconv.ParseUint(string(text), 10, 63)
		return int64(parsed), err == nil
	}
	for _, digit := range text {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		value = 10*value + int64(digit-'0')
	}
	return value, len(text) > 0
}
