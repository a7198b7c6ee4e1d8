package proof

import (
	"strings"
	"testing"
)

func FuzzVerify(f *testing.F) {
	signer, said := FromSeed(make([]byte, 32)), Statement{Kind: "approve", Challenge: "gate", By: "ada"}
	signed := signer.Sign(said)
	for _, seed := range []string{signed, signed + "\n", signed + "=", signer.Key(), signer.Key() + "\n", "ed25519:AA.AA"} {
		f.Add(seed, "ada")
	}
	f.Fuzz(func(t *testing.T, text, by string) {
		statement := said
		statement.By = by
		key, ok := Verify(text, statement)
		if ok != (CheckKey(key) == nil) {
			t.Fatalf("got %q, %t", key, ok)
		}
		// Base64 ignores line breaks in the signature.
		if key == signer.Key() && strings.NewReplacer("\r", "", "\n", "").Replace(text) != signer.Sign(statement) || text == signed && ok != (by == said.By) {
			t.Fatalf("the verdict %t is wrong", ok)
		}
		// Approvers are told apart by the text of their keys, so a key must have one spelling.
		if public, err := decodeKey(text); err == nil && (&Signer{append(make([]byte, 32), public...)}).Key() != text {
			t.Fatal("the key has a second spelling")
		}
	})
}
