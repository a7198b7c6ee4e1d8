// Package proof signs and verifies what people ask for and decide. A token derives an Ed25519 key,
// so a config and a history need hold only public keys and signatures. It is pure.
package proof

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/planward/planward/plan"
)

const keyPrefix = "ed25519:"

var encoding = base64.RawURLEncoding.Strict()

// The kinds of statement beside those that are named after a signal.
const (
	// Request says who started an execution.
	Request = "request"
	// Schedule says who made a schedule with this input.
	Schedule = "schedule"
)

// A Statement is all that a proof covers.
type Statement struct {
	Kind string `json:"kind"`
	// Challenge ties it to one gate, question, execution or schedule.
	Challenge string   `json:"challenge"`
	By        string   `json:"by,omitempty"`
	Except    []string `json:"except,omitempty"`
	Include   []string `json:"include,omitempty"`
	// Text is feedback or an answer.
	Text string `json:"text,omitempty"`
	// Data is the Hash of an edited plan, of an answer's result, or of a schedule's plan and vars.
	Data string `json:"data,omitempty"`
}

func (s Statement) bytes() []byte {
	s.Text = strings.TrimSpace(s.Text)
	data, _ := json.Marshal(s) // It holds only strings.
	return append([]byte("planward proof 1\n"), data...)
}

// Hash is the same for JSON however it is laid out. That of no value, or of null, is empty.
func Hash(data json.RawMessage) string {
	if len(data) == 0 || string(data) == "null" {
		return ""
	}
	return plan.CallHash("proof", data)
}

// ForSchedule is the statement that somebody made a schedule of this plan, with these vars.
func ForSchedule(id, by string, saved json.RawMessage, vars map[string]json.RawMessage) Statement {
	if len(vars) == 0 {
		vars = nil
	}
	data, _ := json.Marshal([]any{saved, vars}) // They are JSON already.
	return Statement{Kind: Schedule, Challenge: Challenge(id, ""), By: by, Data: Hash(data)}
}

// Challenge names one thing to decide: in which run and Temporal execution, and what it is.
func Challenge(run, execution string, what ...any) string {
	parts, _ := json.Marshal(append([]any{run, execution}, what...)) // They are strings and numbers.
	sum := sha256.Sum256(parts)
	return encoding.EncodeToString(sum[:24])
}

// A Signer makes proofs for the holder of one token.
type Signer struct{ key ed25519.PrivateKey }

// NewSigner derives a token's key. That is slow on purpose, as anybody who has the public key can test guesses at the token.
func NewSigner(token string) *Signer {
	const rounds = 100_000
	seed, _ := pbkdf2.Key(sha256.New, token, []byte("planward signing key"), rounds, ed25519.SeedSize) // Only a bad length fails.
	return FromSeed(seed)
}

// FromSeed is the reverse of Seed.
func FromSeed(seed []byte) *Signer { return &Signer{ed25519.NewKeyFromSeed(seed)} }

// Seed is the secret that makes the signer.
func (s *Signer) Seed() []byte { return s.key.Seed() }

// Key is the public key, as a config holds it.
func (s *Signer) Key() string {
	return keyPrefix + encoding.EncodeToString(s.key[ed25519.SeedSize:])
}

// Sign returns the proof of a statement: the public key, a dot and the signature.
// With no signer, or no challenge to answer, there is none.
func (s *Signer) Sign(statement Statement) string {
	if s == nil || statement.Challenge == "" {
		return ""
	}
	return s.Key() + "." + encoding.EncodeToString(ed25519.Sign(s.key, statement.bytes()))
}

// Verify returns the public key that made a proof, if the proof is of this statement.
func Verify(proof string, statement Statement) (key string, ok bool) {
	key, text, _ := strings.Cut(proof, ".")
	public, err := decodeKey(key)
	signature, unreadable := encoding.DecodeString(text)
	if err != nil || unreadable != nil || statement.Challenge == "" || !ed25519.Verify(public, statement.bytes(), signature) {
		return "", false
	}
	return key, true
}

// CheckKey refuses a text that is no public key. It does not quote it, as it may be a token.
func CheckKey(key string) error {
	_, err := decodeKey(key)
	return err
}

func decodeKey(key string) (ed25519.PublicKey, error) {
	text, prefixed := strings.CutPrefix(key, keyPrefix)
	public, err := encoding.DecodeString(text)
	if !prefixed || err != nil || len(public) != ed25519.PublicKeySize || encoding.EncodeToString(public) != text {
		return nil, errors.New("this is not a public key: paste the whole text, from " + keyPrefix + " on, that `planward token NAME` prints for the config")
	}
	return public, nil
}
