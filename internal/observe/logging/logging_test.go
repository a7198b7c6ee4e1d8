package logging

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/zap"
)

func TestLevels(t *testing.T) {
	messages := []string{"a detail", "Started Worker", "Failed to poll for task.", "Activity error.", "Workflow panic"}
	for level, first := range map[string]int{"debug": 0, "info": 1, "WARN": 2, "error": 3, "": 4} {
		var out strings.Builder
		l, err := New(&out, level)
		if err != nil {
			t.Fatal(err)
		}
		sdk := SDK(l.Named("worker").With(zap.Int("n", 1)))
		for i, write := range []func(string, ...any){sdk.Debug, sdk.Info, sdk.Warn, sdk.Error, sdk.Error} {
			write(messages[i], "Attempt", 2, "odd one out")
			if shown := strings.Contains(out.String(), messages[i]); shown != (i >= first) {
				t.Errorf("at level %q, %q shown = %v", level, messages[i], shown)
			}
		}
		if !strings.Contains(out.String(), `"Attempt": 2, "value": "odd one out"`) {
			t.Errorf("at level %q, fields are missing from %s", level, &out)
		}
	}
}

func TestAnUnknownLevelNamesTheKnownOnes(t *testing.T) {
	if _, err := New(nil, "loud"); err == nil || !strings.Contains(err.Error(), "debug, info, warn or error") {
		t.Errorf("error = %v", err)
	}
}

func TestOutsideTextStaysOnOneInertLine(t *testing.T) {
	var out strings.Builder
	l, err := New(&out, "info")
	if err != nil {
		t.Fatal(err)
	}
	const text = "é\x1b[2J\n\u202e\u009b."
	SDK(l.With(zap.String("run", text))).Error(text, "Error", errors.New(text))
	line := strings.TrimSuffix(out.String(), "\n")
	if strings.ContainsAny(line, "\x1b\n\u202e\u009b") || strings.Count(line, "é") != 3 {
		t.Errorf("line = %q", line)
	}
}

func TestNoLoggerIsQuiet(t *testing.T) {
	SDK(nil).Error("Workflow panic")
	if !Quiet(nil) || !Quiet(zap.NewNop()) || Quiet(zap.NewExample()) {
		t.Error("only a missing or discarding logger should count as quiet here")
	}
}
