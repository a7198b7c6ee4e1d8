// Package blob stores large values under the hash of their content, in a
// folder or an S3 bucket, so that histories need hold only their names.
package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/planward/planward/internal/store/seal"
	"gocloud.dev/gcerrors"
)

// ErrMissing is wrapped by the error for a blob that the store does not hold.
var ErrMissing = errors.New("blob is missing")

// ErrExists is wrapped by the error for creating a record that is already there.
var ErrExists = errors.New("it exists already")

const hashPrefix = "sha256:"

var hashForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// A backend holds bytes by key. Its writes are atomic and durable.
type backend interface {
	read(ctx context.Context, key string) ([]byte, error)
	write(ctx context.Context, key string, data []byte) error
	// create is write for a key that has no data yet. Otherwise it fails with ErrExists.
	create(ctx context.Context, key string, data []byte) error
	// list returns, in any order, the objects below a folder: "" or a key's start, up to a slash.
	list(ctx context.Context, below string) ([]object, error)
	remove(ctx context.Context, key string) error
	removeIfOlder(ctx context.Context, key string, than time.Time) (bool, error)
	close() error
	// String names the place for a person, without any credential.
	String() string
}

// An object is what a backend knows of a key without reading it.
type object struct {
	key     string
	bytes   int64
	written time.Time
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || gcerrors.Code(err) == gcerrors.NotFound
}

// A Store is safe for concurrent use, also by several processes.
type Store struct {
	backend backend
	cache   *cache
	keys    *seal.Keys
}

// Open returns the store at location: a path, a file:// URL or an s3:// URL.
// It creates nothing until the first Put.
func Open(ctx context.Context, location string) (*Store, error) {
	return OpenSealed(ctx, location, nil)
}

// OpenSealed is Open for a store that encrypts what it writes, unless keys is nil.
func OpenSealed(ctx context.Context, location string, keys *seal.Keys) (*Store, error) {
	b, err := openBackend(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("open blob store: %w", err)
	}
	return &Store{backend: b, cache: newCache(cacheBytes), keys: keys}, nil
}

func openBackend(ctx context.Context, location string) (backend, error) {
	const forms = "use a folder's path, file:///path or s3://bucket"
	if location == "" {
		return nil, errors.New("no location: " + forms)
	}
	if !strings.Contains(location, "://") {
		return openFolder(location)
	}
	u, err := url.Parse(location)
	switch {
	case err != nil:
		// The parser's error quotes the URL, which may hold a password.
		return nil, errors.New("the location is not a valid URL: " + forms)
	case u.User != nil:
		return nil, errors.New("the location holds credentials: give them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case u.Scheme == "s3":
		return openS3(ctx, u)
	case u.Scheme == "file":
		return openFolderURL(u)
	}
	return nil, fmt.Errorf("unknown scheme %q: %s", u.Scheme, forms)
}

// Put stores data and returns its name, "sha256:" and the hex hash. When it
// returns, the blob is whole and durable. It replaces a damaged copy.
func (s *Store) Put(ctx context.Context, data []byte) (hash string, err error) {
	hash = hashOf(data)
	if err := s.write(ctx, keyOf(hash), data); err != nil {
		return "", fmt.Errorf("store %d bytes in %s: %w", len(data), s.backend, err)
	}
	return hash, nil
}

// Get returns the blob of that name, after checking it against its hash.
func (s *Store) Get(ctx context.Context, hash string) ([]byte, error) {
	e, err := s.fetch(ctx, hash)
	return bytes.Clone(e.data), err
}

func (s *Store) fetch(ctx context.Context, hash string) (entry, error) {
	if !hashForm.MatchString(hash) {
		return entry{}, fmt.Errorf("%.80q is not a blob's name: want sha256: and 64 lower-case hex digits", hash)
	}
	if e, ok := s.cache.get(hash); ok {
		return e, nil
	}
	data, err := s.read(ctx, keyOf(hash))
	switch {
	case absent(err):
		return entry{}, fmt.Errorf("%w: %s is not in %s; every worker and command must use the same blob store", ErrMissing, hash, s.backend)
	case err != nil:
		return entry{}, fmt.Errorf("read blob %s from %s: %w", hash, s.backend, err)
	case hashOf(data) != hash:
		return entry{}, fmt.Errorf("blob %s in %s is damaged: it does not match its hash; restore it from a backup", hash, s.backend)
	}
	e := entry{data: data}
	s.cache.add(hash, e)
	return e, nil
}

// write seals data to its key, so that one file cannot pass for another.
func (s *Store) write(ctx context.Context, key string, data []byte) error {
	return s.backend.write(ctx, key, s.keys.SealFile(key, data))
}

func (s *Store) read(ctx context.Context, key string) ([]byte, error) {
	data, err := s.backend.read(ctx, key)
	if err != nil {
		return nil, err
	}
	return s.keys.OpenFile(key, data)
}

func (s *Store) Close() error { return s.backend.close() }

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hashPrefix + hex.EncodeToString(sum[:])
}

// keyOf spreads blobs over 256 folders, so that none grows too long to list.
func keyOf(hash string) string {
	digits := strings.TrimPrefix(hash, hashPrefix)
	return digits[:2] + "/" + digits
}
