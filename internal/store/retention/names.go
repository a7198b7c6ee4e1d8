package retention

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
)

var (
	hashes = regexp.MustCompile(`sha256:[0-9a-f]{64}`)
	// packed finds the compressed form of a wire.Packed, also inside a JSON string.
	// Base64 of gzip always begins with H4sI.
	packed = regexp.MustCompile(`"gzip\\*": ?\\*"(H4sI[A-Za-z0-9+/=]*)`)
)

const (
	maxUnpackedBytes = 256 << 20
	maxNesting       = 4
)

// findHashes calls found with every hash in data. It goes by the text and not by any
// field, since to keep a blob by mistake costs little and to lose one costs a run.
func findHashes(data []byte, found func(hash string), nesting int) error {
	for _, hash := range hashes.FindAll(data, -1) {
		found(string(hash))
	}
	for _, match := range packed.FindAllSubmatch(data, -1) {
		// What does not unpack whole is a tool's own text: a run would have failed on it.
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(match[1])))
		if err != nil {
			continue
		}
		if nesting == maxNesting {
			return fmt.Errorf("it is compressed more than %d levels deep", maxNesting)
		}
		inner, _ := io.ReadAll(io.LimitReader(unzipped, maxUnpackedBytes))
		if err := findHashes(inner, found, nesting+1); err != nil {
			return err
		}
	}
	return nil
}
