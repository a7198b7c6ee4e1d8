package seal

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
)

const testKey = "fbfffe0102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d"

func ring(t *testing.T, texts ...string) *Keys {
	keys := new(Keys)
	for _, text := range texts {
		if err := keys.Add(text); err != nil {
			t.Fatal(err)
		}
	}
	return keys
}

// What the first release sealed must open in every later one.
func TestTheStoredFormat(t *testing.T) {
	stored, _ := base64.StdEncoding.DecodeString("AHBsYW53YXJkL3NlYWxlZC92MQoyYWZlNDBiNwBluHZGDzL27H/fQXUAxPWV+gyfIpoCEqhpUqtKSn0d9KtZFrm3JjL4lZ5N3Z0=")
	for _, spelling := range []string{testKey, "+//+AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0=\r\n", "-__-AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0"} {
		if plain, err := ring(t, Generate(), spelling).OpenFile("name", stored); err != nil || string(plain) != "kettle" {
			t.Errorf("with the key as %q: %q, %v", spelling, plain, err)
		}
	}
}

func TestOnlyWhatWasSealedOpens(t *testing.T) {
	keys := ring(t, testKey)
	stored := keys.SealFile("name", []byte("kettle"))
	if string(stored) == string(keys.SealFile("name", []byte("kettle"))) {
		t.Error("a nonce was used twice")
	}
	for _, other := range []*Keys{nil, ring(t, Generate())} {
		if _, err := other.OpenFile("name", stored); !errors.As(err, new(*KeyError)) || !strings.Contains(err.Error(), keys.Sealing()) {
			t.Errorf("without the key: %v", err)
		}
	}
	if _, err := keys.OpenFile("another name", stored); !errors.Is(err, ErrDamaged) {
		t.Errorf("under another name: %v", err)
	}
	for n := len(fileMagic); n < len(stored); n++ {
		changed := []byte(string(stored))
		changed[n] ^= 1
		for _, bad := range [][]byte{changed, stored[:n]} {
			if plain, err := keys.OpenFile("name", bad); err == nil {
				t.Errorf("changed or cut at byte %d, it opens as %q", n, plain)
			}
		}
	}
}
