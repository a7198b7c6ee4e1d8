package activities

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// sourceOf returns the key of a tool's fingerprint, or "" if the tool makes no call of its own.
func (a *Activities) sourceOf(p *preset.Preset, name string) string {
	if slices.ContainsFunc(p.Tools, func(t Tool) bool { return t.Spec().Name == name }) {
		return fingerprint.Presets
	}
	return a.tools.FingerprintKey(name)
}

// settingsFor returns the fingerprints that a run holds once it has read this worker's config.
// The run keeps those that it held before, or that its starter had. Where this worker's differ,
// they are only listed under Offered, and take effect if a person approves them.
func (a *Activities) settingsFor(p *preset.Preset, tools plan.Catalog, in wire.SetupInput) wire.Settings {
	s := wire.Settings{
		Tools: map[string]string{}, Offered: map[string]string{},
		Models: a.settings[fingerprint.Models], Notify: a.settings[fingerprint.Notify], Config: a.settings[fingerprint.Config],
	}
	maps.Copy(s.Tools, in.Held)
	for name := range tools {
		source := a.sourceOf(p, name)
		if source == "" {
			continue
		}
		own := a.settings[source]
		if s.Tools[name] = cmp.Or(in.Held[name], in.Starter[source], own); s.Tools[name] != own {
			s.Offered[name] = own
		}
	}
	if len(s.Offered) > 0 {
		host, _ := os.Hostname()
		s.Worker = fmt.Sprintf("process %d on %s", os.Getpid(), host)
	}
	return s
}
