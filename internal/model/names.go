package model

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"github.com/planward/planward/internal/run/wire"
)

const maxToolName = 64

var notInToolName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// toolNames maps tools' own names to names that providers accept, and back.
type toolNames struct{ sent, own map[string]string }

// nameTools leaves acceptable names alone, and does not depend on the order of
// the tools, so each keeps its name from turn to turn.
func nameTools(p wire.Prompt) toolNames {
	var offered, called []string
	for _, tool := range p.Tools {
		offered = append(offered, tool.Name)
	}
	for _, m := range p.Messages {
		for _, use := range m.ToolCalls {
			called = append(called, use.Name)
		}
	}
	names := toolNames{sent: map[string]string{}, own: map[string]string{}}
	// Offers go first: a name that the model made up must not displace one.
	names.add(offered)
	names.add(called)
	return names
}

func (n toolNames) add(names []string) {
	slices.Sort(names)
	free := func(name string) bool {
		_, taken := n.own[name]
		return !taken && name != "" && len(name) <= maxToolName
	}
	for _, name := range names {
		if n.sent[name] == "" && free(name) && !notInToolName.MatchString(name) {
			n.sent[name], n.own[name] = name, name
		}
	}
	for _, name := range names {
		if n.sent[name] != "" {
			continue
		}
		plain := notInToolName.ReplaceAllString(name, "_")
		alias := plain
		for salt := 0; !free(alias); salt++ {
			sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", salt, name))
			alias = fmt.Sprintf("%.*s_%x", maxToolName-9, plain, sum[:4])
		}
		n.sent[name], n.own[alias] = alias, name
	}
}
