package proof

import (
	"strings"
	"testing"
)

func TestAProofIsOfOneStatementByOneToken(t *testing.T) {
	signer := NewSigner("token-of-treasury-0123")
	said := Statement{Kind: "approve", Challenge: Challenge("run", "execution", 1), By: "x", Except: []string{"a"}}
	signed := signer.Sign(said)
	if key, ok := Verify(signed, said); !ok || key != signer.Key() || CheckKey(key) != nil || FromSeed(signer.Seed()).Key() != key {
		t.Fatalf("the proof %s gives %q", signed, key)
	}
	for name, change := range map[string]func(*Statement){
		"kind":      func(s *Statement) { s.Kind = "reject" },
		"run":       func(s *Statement) { s.Challenge = Challenge("other", "execution", 1) },
		"execution": func(s *Statement) { s.Challenge = Challenge("run", "other", 1) },
		"version":   func(s *Statement) { s.Challenge = Challenge("run", "execution", 2) },
		"name":      func(s *Statement) { s.By = "y" },
		"except":    func(s *Statement) { s.Except = nil },
		"include":   func(s *Statement) { s.Except, s.Include = nil, s.Except },
		"text":      func(s *Statement) { s.Text = "yes" },
		"data":      func(s *Statement) { s.Data = Hash([]byte(`{}`)) },
	} {
		other := said
		change(&other)
		if _, ok := Verify(signed, other); ok {
			t.Errorf("the proof holds for another %s", name)
		}
	}
	_, signature, _ := strings.Cut(signed, ".")
	for _, broken := range []string{"", ".", signer.Key(), NewSigner("another").Key() + "." + signature, signed[:len(signed)-2], "ed25519:AA." + signature} {
		if _, ok := Verify(broken, said); ok {
			t.Errorf("%q passes for a proof", broken)
		}
	}
}

// Configs hold these keys, so the way from a token to its key must never change.
func TestATokensKeyStays(t *testing.T) {
	if got := NewSigner("token-of-treasury-0123").Key(); got != "ed25519:eaN0_gewtAGb72IbUwPHG-f6Qrj05j_-N3a8EIUM4ow" {
		t.Errorf("the key is %s", got)
	}
}
