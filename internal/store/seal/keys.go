// Package seal encrypts what runs leave behind: the payloads that go to
// Temporal, and the files of the blob store. The first key seals, and every key
// opens. What is sealed names its key by an id that is derived from the key.
package seal

import (
	"bytes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/chacha20poly1305"
)

// Variable gives the keys, with commas between them, where no config does.
const Variable = "PLANWARD_ENCRYPTION_KEYS"

const (
	keyBytes = 32
	idBytes  = 4
	// fileMagic begins a sealed file, and holds the format's version. No JSON or text begins so.
	fileMagic = "\x00planward/sealed/v1\n"
)

var idForm = regexp.MustCompile(`^[0-9a-f]{8}$`)

// ErrDamaged is wrapped by the error for sealed data that has been changed.
var ErrDamaged = errors.New("the encrypted data is damaged")

// A KeyError says that data is sealed with a key that is not at hand.
type KeyError struct {
	ID   string
	Have []string
}

func (e *KeyError) Error() string {
	have := "no key is set"
	if len(e.Have) > 0 {
		have = "the keys here are " + strings.Join(e.Have, ", ")
	}
	return fmt.Sprintf("the data is encrypted with key %s, and %s: add that key to encryption.keys in the config or, where the config has none, to %s", e.ID, have, Variable)
}

// Keys seal and open. A nil *Keys is encryption turned off: it seals nothing,
// and gives a *KeyError for all that is sealed.
type Keys struct {
	ids     []string
	ciphers []cipher.AEAD
}

// Add puts a key after those that k has. The text is 32 bytes in base64 or hex.
// The error never quotes it.
func (k *Keys) Add(text string) error {
	text = strings.TrimSpace(text)
	secret, err := hex.DecodeString(text)
	if err != nil || len(secret) != keyBytes {
		secret, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(text, "=")))
	}
	if err != nil || len(secret) != keyBytes {
		return errors.New("a key is 32 random bytes in base64 or hex: make one with `planward keys new` or `openssl rand -base64 32`")
	}
	derived, err := hkdf.Key(sha256.New, secret, nil, "planward/sealed/v1", keyBytes+idBytes)
	if err != nil {
		return err
	}
	// XChaCha's nonces are long enough to be random however much one key seals.
	aead, err := chacha20poly1305.NewX(derived[:keyBytes])
	if err != nil {
		return err
	}
	id := hex.EncodeToString(derived[keyBytes:])
	if slices.Contains(k.ids, id) {
		return fmt.Errorf("key %s is listed twice: remove one", id)
	}
	k.ids, k.ciphers = append(k.ids, id), append(k.ciphers, aead)
	return nil
}

// Generate returns the text of a new key.
func Generate() string {
	secret := make([]byte, keyBytes)
	_, _ = rand.Read(secret) // It never fails.
	return base64.StdEncoding.EncodeToString(secret)
}

// Sealing returns the id of the key that seals, or "" if there is none.
func (k *Keys) Sealing() string {
	if k == nil {
		return ""
	}
	return k.ids[0]
}

// IDs returns the keys' ids, that of the one that seals first. They are no secret.
func (k *Keys) IDs() []string {
	if k == nil {
		return nil
	}
	return slices.Clone(k.ids)
}

// Seal appends a nonce and the ciphertext to out. Opening takes the same label.
// k must not be nil.
func (k *Keys) Seal(out []byte, label string, plain []byte) []byte {
	var nonce [chacha20poly1305.NonceSizeX]byte
	_, _ = rand.Read(nonce[:]) // It never fails.
	out = slices.Grow(out, len(nonce)+len(plain)+chacha20poly1305.Overhead)
	return k.ciphers[0].Seal(append(out, nonce[:]...), nonce[:], plain, []byte(label))
}

// Open undoes Seal, with the key of that id.
func (k *Keys) Open(id, label string, sealed []byte) ([]byte, error) {
	const nonce = chacha20poly1305.NonceSizeX
	if !idForm.MatchString(id) || len(sealed) < nonce {
		return nil, fmt.Errorf("%w: it is cut short, or names no key", ErrDamaged)
	}
	i := slices.Index(k.IDs(), id)
	if i < 0 {
		return nil, &KeyError{ID: id, Have: k.IDs()}
	}
	plain, err := k.ciphers[i].Open(nil, sealed[:nonce], sealed[nonce:], []byte(label))
	if err != nil {
		return nil, fmt.Errorf("%w: it fails the integrity check for key %s", ErrDamaged, id)
	}
	return plain, nil
}

// SealFile returns what to store as the file of that name.
func (k *Keys) SealFile(name string, plain []byte) []byte {
	if k == nil {
		return plain
	}
	return k.Seal([]byte(fileMagic+k.ids[0]), "file "+name, plain)
}

// OpenFile undoes SealFile. What was never sealed is returned as it is.
func (k *Keys) OpenFile(name string, stored []byte) ([]byte, error) {
	if !bytes.HasPrefix(stored, []byte(fileMagic)) {
		return stored, nil
	}
	id := FileKey(stored)
	return k.Open(id, "file "+name, stored[len(fileMagic)+len(id):])
}

// FileKey returns the id of the key that sealed a file, or "" if none did.
func FileKey(stored []byte) string {
	rest, sealed := bytes.CutPrefix(stored, []byte(fileMagic))
	if !sealed {
		return ""
	}
	return string(rest[:min(len(rest), 2*idBytes)])
}
