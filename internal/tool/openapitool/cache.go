package openapitool

import (
	"bufio"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

const (
	// A spec below minCachedBytes is quick to read again.
	minCachedBytes = 256 << 10
	cacheLife      = 30 * 24 * time.Hour
)

// A cache is the file that keeps one spec's outline between commands. It only saves time,
// so a fault in it is no error. The zero cache keeps nothing.
type cache struct {
	path string
	// build tells this program from another, which may read specs differently.
	build string
}

func cacheFor(location *url.URL) cache {
	dir, err := os.UserCacheDir()
	program, _ := os.Executable()
	info, missing := os.Stat(program)
	if err != nil || missing != nil {
		return cache{}
	}
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(program+"\n"+location.Host+location.Path)))
	return cache{filepath.Join(dir, "planward", "openapi", name), fmt.Sprint(info.Size(), info.ModTime().UnixNano())}
}

func (c cache) load() (known outline, ok bool) {
	file, err := os.Open(c.path)
	if err != nil {
		return known, false
	}
	defer file.Close()
	var build string
	decoder := gob.NewDecoder(bufio.NewReader(file))
	ok = decoder.Decode(&build) == nil && build == c.build && decoder.Decode(&known) == nil
	return known, ok
}

func (c cache) save(read outline) {
	dir := filepath.Dir(c.path)
	if c.path == "" || os.MkdirAll(dir, 0o700) != nil {
		return
	}
	others, _ := os.ReadDir(dir)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			_ = os.Remove(filepath.Join(dir, other.Name()))
		}
	}
	draft, err := os.CreateTemp(dir, "draft-")
	if err != nil {
		return
	}
	defer os.Remove(draft.Name())
	encoder := gob.NewEncoder(draft)
	if errors.Join(encoder.Encode(c.build), encoder.Encode(read), draft.Close()) == nil {
		_ = os.Rename(draft.Name(), c.path)
	}
}
