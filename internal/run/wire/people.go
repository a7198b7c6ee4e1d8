package wire

import (
	"cmp"
	"strings"

	"github.com/planward/planward/internal/run/proof"
)

// A Person asked for a run, or decided something in it.
type Person struct {
	Name string `json:"name"`
	// Proven is true if a worker has checked a proof of the name. Otherwise it is only what the sender said.
	Proven bool `json:"proven"`
}

// Describe gives the name, and says whether it was proven.
func (p Person) Describe() string {
	if p.Proven {
		return p.Name + " (proven)"
	}
	return cmp.Or(p.Name, "somebody who gave no name") + " (not proven)"
}

// Is reports whether two proven people are the same. A proxy may spell an address in either case, and whoever
// has the token "ann" may well be ann@example.com to a proxy. To take two people for one only asks for another approver.
func (p Person) Is(other Person) bool {
	a, _, _ := strings.Cut(p.Name, "@")
	b, _, _ := strings.Cut(other.Name, "@")
	return p.Proven && other.Proven && (strings.EqualFold(p.Name, other.Name) || strings.EqualFold(a, other.Name) || strings.EqualFold(p.Name, b))
}

// DescribeAll lists people in words.
func DescribeAll(people []Person) string {
	names := make([]string, len(people))
	for i, p := range people {
		names[i] = p.Describe()
	}
	return strings.Join(names, " and ")
}

// A Directory is who a worker's config knows.
type Directory struct {
	Groups map[string][]string `json:"groups,omitempty"`
	// Keyed are the names that have a token or a key. With a Proxy, any name can be proven.
	Keyed []string `json:"keyed,omitempty"`
	Proxy bool     `json:"proxy,omitempty"`
	// Settings is the fingerprint of that part of the config.
	Settings string `json:"settings,omitempty"`
}

// IdentifyInput is a proof to check. Settings is that of the run's Directory.
type IdentifyInput struct {
	Proof     string
	Statement proof.Statement
	Settings  string
}

// Identified says who made a proof, by the worker's config as it is now.
type Identified struct {
	Proof string `json:"proof"`
	// Valid is false if the proof is not of that statement.
	Valid bool `json:"valid"`
	// Person is not proven if the config does not know the key.
	Person Person `json:"person"`
	// ByProxy is true if the key is the review page's, which vouches for the statement's name.
	ByProxy   bool      `json:"by_proxy,omitempty"`
	Directory Directory `json:"directory"`
}
