package yamldoc

import (
	"strings"
	"testing"
)

func TestPastedTextIsToldWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nsteps: []\n```\n":            "Markdown fence",
		"goal:\u00a0x\nsteps: []\n":            "no-break space",
		"steps: []\ngoal:\u00a0x\n":            "no-break space",
		"steps:\n  - id:\u00a0a\n":             "no-break space",
		"a: Note:\u00a0x\nb: |\n  c:\u00a0d\n": "",
	} {
		_, err := Parse([]byte(text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
