package extract

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\x00", "")

// decode returns data as UTF-8 with "\n" for every line ending. The bytes are
// believed before the declared charset, which may be "", since labels are often wrong.
func decode(data []byte, declared string) (string, error) {
	decoded, err := encodingOf(data, declared).NewDecoder().Bytes(data)
	// Some programs pad a file with zeros, or end it with Ctrl-Z.
	decoded = bytes.TrimRight(decoded, "\x00\x1a")
	// A stray zero is the trace of an export. Many, or one among other control codes, mean that this is no text.
	zeros := bytes.Count(decoded, []byte{0})
	if err != nil || zeros > 0 && (zeros > len(decoded)/20 || bytes.ContainsAny(decoded, "\x01\x02\x03\x04\x05\x06")) {
		return "", errors.New("this is binary data, not text: save it as UTF-8")
	}
	return lineEnds.Replace(string(decoded)), nil
}

func encodingOf(data []byte, declared string) encoding.Encoding {
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	var zeros [2]int
	head := data[:min(len(data), 1024)]
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case starts("\xff\xfe\x00\x00") || starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xff\xfe") || starts("\xfe\xff"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case starts("\xef\xbb\xbf"):
		return unicode.UTF8
	case zeros[1] > len(head)/4 && zeros[0] <= zeros[1]/8:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case zeros[0] > len(head)/4 && zeros[1] <= zeros[0]/8:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	sound, broken := countUTF8(data)
	if sound > 0 && broken == 0 {
		return unicode.UTF8
	}
	if named, err := htmlindex.Get(declared); err == nil {
		if name, _ := htmlindex.Name(named); !strings.HasPrefix(name, "utf-") {
			return named
		}
	}
	if sound >= broken {
		return unicode.UTF8
	}
	return charmap.Windows1252
}

// countUTF8 counts the valid and invalid sequences outside ASCII.
func countUTF8(data []byte) (sound, broken int) {
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			sound++
		} else if r == utf8.RuneError {
			broken++
		}
		data = data[size:]
	}
	return sound, broken
}

var charsetTag = regexp.MustCompile(`(?i)<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?\s*([\w:.-]+)`)

func metaCharset(page []byte) string {
	if match := charsetTag.FindSubmatch(page[:min(len(page), 16<<10)]); match != nil {
		return string(match[1])
	}
	return ""
}
