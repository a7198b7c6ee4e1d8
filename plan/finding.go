package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/yamldoc"
)

// A Finding is one fault, or one warning, in a plan.
type Finding struct {
	Step    string `json:"step,omitempty"`
	Field   string `json:"field,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning,omitempty"`
}

// String gives the finding as in "line 9: step ship: args.order_id: is required".
func (f Finding) String() string {
	var parts []string
	if f.Line > 0 {
		parts = append(parts, fmt.Sprintf("line %d", f.Line))
	}
	if f.Warning {
		parts = append(parts, "warning")
	}
	if f.Step != "" {
		parts = append(parts, "step "+excerpt(f.Step))
	}
	if f.Field != "" {
		parts = append(parts, excerpt(f.Field))
	}
	return printable(strings.Join(append(parts, f.Message), ": "))
}

// Findings is a list of findings. As an error it prints one a line.
type Findings []Finding

func (f Findings) Error() string {
	lines := make([]string, len(f))
	for i, finding := range f {
		lines[i] = finding.String()
	}
	return strings.Join(lines, "\n")
}

// Errors returns the findings that stop a plan from running, or nil.
func (f Findings) Errors() Findings { return f.only(false) }

// Warnings returns the findings that do not, or nil.
func (f Findings) Warnings() Findings { return f.only(true) }

func (f Findings) only(warnings bool) Findings {
	var kept Findings
	for _, finding := range f {
		if finding.Warning == warnings {
			kept = append(kept, finding)
		}
	}
	return kept
}

// printable spells out control and direction characters, so that text from a
// plan cannot move a terminal's cursor or forge a line.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// listed joins names for a message, leaving out all but the first of a long list.
func listed(names []string) string {
	const most = 20
	shown := make([]string, 0, most)
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, excerpt(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}

// suggest ends a message about an unknown name with the nearest known one and
// the list of them. what is their plural, such as "fields".
func suggest(name, what string, known []string) string {
	if len(known) == 0 {
		return ": there are no " + what
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	if near := yamldoc.Nearest(name, known); near != "" {
		return fmt.Sprintf(": did you mean %q? The %s are %s", near, what, listed(known))
	}
	return fmt.Sprintf(": the %s are %s", what, listed(known))
}

// didYouMean is suggest without the list.
func didYouMean(name string, known []string) string {
	if near := yamldoc.Nearest(name, known); near != "" {
		return fmt.Sprintf(": did you mean %q?", near)
	}
	return ""
}

// excerpt is as much of a text as a message quotes.
func excerpt(text string) string { return clip.To(text, 160) }
