package yamldoc

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns a file's content as UTF-8 with no byte order mark and with "\n"
// for every line ending. It reads UTF-8, and UTF-16 in either byte order.
func Text(data []byte) ([]byte, error) {
	var order binary.ByteOrder
	switch start := string(data[:min(len(data), 4)]); {
	case start == "\xff\xfe\x00\x00" || start == "\x00\x00\xfe\xff":
		return nil, errorAt(1, "the text is UTF-32: save it as UTF-8")
	case len(start) < 2:
	case start[:2] == "\xff\xfe" || start[0] != 0 && start[1] == 0:
		order = binary.LittleEndian
	case start[:2] == "\xfe\xff" || start[0] == 0 && start[1] != 0:
		order = binary.BigEndian
	}
	if order != nil {
		data = fromUTF16(data, order)
	}
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, errorAt(lineAt(data, i), "the text is neither UTF-8 nor UTF-16: save it as UTF-8")
		}
		i += size
	}
	return data, nil
}

// fromUTF16 stops at the first fault and leaves an invalid byte there, so that
// the check for UTF-8 reports its line.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	out := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		out = utf8.AppendRune(out, r)
	}
	if len(data) > 0 {
		out = append(out, 0xff)
	}
	return out
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
