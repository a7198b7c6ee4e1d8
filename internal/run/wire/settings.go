package wire

import (
	"encoding/json"
	"strings"

	"github.com/planward/planward/internal/tool"
)

// ErrorHandedBack is the type of the error with which a worker leaves an activity to
// another, having done nothing. Temporal offers it again, and the history does not grow.
const ErrorHandedBack = "HandedBack"

// A Trail is the heartbeat details of a call, which tell what its tries have done.
type Trail struct {
	// Attempt is Temporal's count of the tries, all of which were handed back.
	Attempt    int32 `json:"attempt,omitempty"`
	Mismatches int   `json:"mismatches,omitempty"`
	// Sending is in every heartbeat of a write, and so in the one that gets its lease. A
	// write that times out without it never had a lease, and was not sent.
	Sending bool `json:"sending,omitempty"`
}

// NeverLeased is the outcome of a write that timed out with no Sending in its Trail.
var NeverLeased = ToolOutput{Outcome: tool.Busy, Error: "the call was lost before a worker began to send it"}

// SettingsParts names the parts of a tool's fingerprint, which are joined by dots.
var SettingsParts = [...]string{"address", "fixed arguments", "headers or environment", "secrets"}

// Settings are the fingerprints that say where a run's calls go.
type Settings struct {
	// Tools are those that the run holds, by tool. A run that began before runs held any has none.
	Tools map[string]string `json:"tools,omitempty"`
	// Offered are those that Worker has in their place. Only a person's approval makes them the run's.
	Offered map[string]string `json:"offered,omitempty"`
	Worker  string            `json:"worker,omitempty"`
	// Models, Notify and Config are those of the worker that the run last took them from.
	Models string `json:"models,omitempty"`
	Notify string `json:"notify,omitempty"`
	Config string `json:"config,omitempty"`
}

// Difference names the parts in which two fingerprints differ.
func Difference(a, b string) (parts []string) {
	for _, name := range SettingsParts {
		var x, y string
		x, a, _ = strings.Cut(a, ".")
		y, b, _ = strings.Cut(b, ".")
		if x != y {
			parts = append(parts, name)
		}
	}
	return parts
}

// Relayed is the input, and then the result, of a local activity that the worker with
// the workflow task handed back. As an ordinary activity, it can reach any worker.
type Relayed struct {
	Name string                  `json:"name"`
	Data Packed[json.RawMessage] `json:"data"`
	// Here has the worker in hand do it after all, as the input is too large to travel.
	Here bool `json:"here,omitempty"`
}
