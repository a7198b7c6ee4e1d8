package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Absent is the hash of a file or a declaration that does not exist.
const Absent = "absent"

// A File is one state of a file. It never changes. Nil is a file that is absent.
type File struct {
	Data []byte
	// Mode is zero for a new file, which gets the usual one.
	Mode fs.FileMode
	hash string
}

func NewFile(data []byte, mode fs.FileMode) *File { return &File{data, mode, Hash(data)} }

// Hash returns the first 128 bits of the SHA-256 of data, in hex.
func Hash[T string | []byte](data T) string {
	sum := sha256.Sum256([]byte(data))
	return hex.EncodeToString(sum[:16])
}

// Hash returns the hash of the file's bytes, or Absent.
func (f *File) Hash() string {
	if f == nil {
		return Absent
	}
	return f.hash
}

var ErrBinary = errors.New("it is not a text file")

// A textFormat is how a file's bytes differ from UTF-8 with bare line feeds.
type textFormat struct {
	bom   string
	utf16 encoding.Encoding
	crlf  bool
}

// Text returns the file as UTF-8 with no BOM. If all its lines end in CRLF, they end in LF.
func (f *File) Text() (string, error) {
	text, _, err := f.decode()
	return text, err
}

func (f *File) decode() (text string, s textFormat, err error) {
	if f == nil {
		return "", s, nil
	}
	data := f.Data
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		s.bom = "\xef\xbb\xbf"
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		s.bom, s.utf16 = "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		s.bom, s.utf16 = "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	if data = data[len(s.bom):]; s.utf16 != nil {
		if data, err = s.utf16.NewDecoder().Bytes(data); err != nil || !bytes.Equal(s.encode(string(data)), f.Data) {
			return "", s, ErrBinary
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", s, ErrBinary
	}
	text = string(data)
	if n := strings.Count(text, "\r\n"); n > 0 && n == strings.Count(text, "\n") {
		text, s.crlf = strings.ReplaceAll(text, "\r\n", "\n"), true
	}
	return text, s, nil
}

func (s textFormat) encode(text string) []byte {
	if s.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if s.utf16 != nil {
		text, _ = s.utf16.NewEncoder().String(text) // It replaces what it cannot encode.
	}
	return []byte(s.bom + text)
}

// WithText returns the file with another text, and the same mode, encoding and line ends.
func (f *File) WithText(text string) *File {
	_, s, _ := f.decode()
	return NewFile(s.encode(text), f.Mode)
}
