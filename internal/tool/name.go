package tool

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
)

// maxName is the longest tool name that model providers take.
const maxName = 64

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Names maps each of a source's own names to "<source>_<name>", in the
// characters and length that a tool's name may have. A name that has to be
// cut, or that would then equal another, ends in a hash of the original.
func Names(source string, names []string) map[string]string {
	uses := map[string]int{}
	for _, name := range names {
		uses[notInName.ReplaceAllString(source+"_"+name, "_")]++
	}
	mapped := make(map[string]string, len(names))
	for _, name := range names {
		full := source + "_" + name
		clean := notInName.ReplaceAllString(full, "_")
		if len(clean) > maxName || clean != full && uses[clean] > 1 {
			sum := sha256.Sum256([]byte(full))
			suffix := "_" + hex.EncodeToString(sum[:3])
			clean = clean[:min(len(clean), maxName-len(suffix))] + suffix
		}
		mapped[name] = clean
	}
	return mapped
}
