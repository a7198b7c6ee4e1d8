package audit

import (
	"maps"
	"strings"

	"github.com/planward/planward/internal/run/wire"
)

// addSettings takes the settings of the tools that the run has held none for. No later
// reading of a config changes those that it holds.
func (w *walker) addSettings(settings map[string]string) {
	held := map[string]string{}
	maps.Copy(held, settings)
	maps.Copy(held, w.held)
	w.held = held
}

// acceptSettings takes the new settings that came with an approval, if that can give any.
func (w *walker) acceptSettings(r wire.Record) {
	if len(r.Settings) == 0 {
		return
	}
	if r.How != wire.ByPerson {
		w.unsupported(Directed, "settings", "version %d is recorded as changing the run's settings, but no person approved it", r.Version)
		return
	}
	held := map[string]string{}
	maps.Copy(held, w.held)
	for name, settings := range r.Settings {
		if w.setup.Settings.Offered[name] == settings {
			held[name] = settings
		}
	}
	w.held = held
}

// settingsOf returns the settings that a call may be made with: the run's or, for a write
// in doubt, those that a person was told of before answering retry.
func (w *walker) settingsOf(in *wire.ToolInput, s *step) string {
	if s == nil || s.last == nil || s.last.write == nil || s.last.toolIn.Key != in.Key || in.Attempt <= 1 {
		return w.held[in.Tool]
	}
	if out := s.last.toolOut; out != nil && out.Changed && out.Settings != "" && s.last.write.retried {
		return out.Settings
	}
	return s.last.held
}

// checkSettings compares what the run held with what it asked for, and with what the worker says that it used.
func (c *call) checkSettings() {
	if c.toolIn == nil || c.held == "" {
		return
	}
	used := c.toolIn.Settings
	if c.toolOut != nil && c.toolOut.Settings != "" {
		used = c.toolOut.Settings
	}
	if used != c.held {
		c.fault(Directed, "settings", "step %s called %s with settings that differ from its run's (%s)",
			excerpt(c.toolIn.Step), excerpt(c.toolIn.Tool), strings.Join(wire.Difference(c.held, used), ", "))
	}
}
