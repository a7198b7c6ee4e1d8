package history_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/planward/planward/internal/temporal/history"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const recorded = "../../../workflows/testdata/histories"

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func exported(t *testing.T, name string) []byte {
	t.Helper()
	packed := must[[]byte](t)(os.ReadFile(filepath.Join(recorded, name+".json.gz")))
	return must[[]byte](t)(io.ReadAll(must[*gzip.Reader](t)(gzip.NewReader(bytes.NewReader(packed)))))
}

func open(t *testing.T, contents ...[]byte) (*history.Files, error) {
	t.Helper()
	var paths []string
	for _, data := range contents {
		paths = append(paths, filepath.Join(t.TempDir(), "history.json"))
		if err := os.WriteFile(paths[len(paths)-1], data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return history.FromFiles(nil, paths...)
}

func latest(t *testing.T, contents ...[]byte) *history.Execution {
	t.Helper()
	files := must[*history.Files](t)(open(t, contents...))
	return must[*history.Execution](t)(files.Execution(t.Context(), files.WorkflowID(), ""))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := exported(t, "kettle/01-start")
	want := latest(t, text)
	if want.WorkflowID != "kettle" || want.RunID == "" || !want.Closed || len(want.Flaws) > 0 || len(want.Events) == 0 {
		t.Fatalf("got %+v", want)
	}
	windows := func(e encoding.Encoding) []byte {
		return must[[]byte](t)(e.NewEncoder().Bytes(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))))
	}
	var document struct{ Events json.RawMessage }
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{
		"UTF-8 with a BOM":    windows(unicode.UTF8BOM),
		"UTF-16LE":            windows(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":            windows(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzip":                must[[]byte](t)(os.ReadFile(recorded + "/kettle/01-start.json.gz")),
		"the events alone":    document.Events,
		"other keys about it": []byte(`{"note": {"events": 1}, "events": ` + string(document.Events) + `, "by": "ops"}`),
	} {
		if diff := cmp.Diff(want, latest(t, data)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	if _, err := open(t, windows(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM))); err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
		t.Errorf("UTF-16 with no BOM gives %v", err)
	}
}

func TestDamagedFilesAreFlawed(t *testing.T) {
	text := exported(t, "kettle/01-start")
	for name, data := range map[string][]byte{
		"cut in an event":   text[:len(text)*3/4],
		"two in one file":   bytes.Repeat(text, 2),
		"an event repeated": bytes.Replace(text, []byte(`"eventId": "7"`), []byte(`"eventId": "6"`), 1),
		"a bad event":       bytes.Replace(text, []byte(`"eventId": "7"`), []byte(`"eventId": []`), 1),
	} {
		if e := latest(t, data); len(e.Flaws) == 0 || e.Last < 6 {
			t.Errorf("%s: want the events before the damage, and a flaw; got %d events, %+v", name, e.Last, e.Flaws)
		}
	}
	if e := latest(t, text[:len(text)/2], text); len(e.Flaws) > 0 {
		t.Errorf("of two exports the whole one should be taken, got %+v", e.Flaws)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for _, text := range []string{"", "{", "{}", `{"events": []}`, `{"events": [1]}`, "goal: A plan.", "\x1f\x8b", `{"events":` + strings.Repeat("[", 1<<20)} {
		if _, err := open(t, []byte(text)); err == nil || !strings.Contains(err.Error(), "history.json") {
			t.Errorf("%.20q: want an error that names the file, got %v", text, err)
		}
	}
}

func TestAResetIsToldFromItsBase(t *testing.T) {
	first, second := exported(t, "reset/01-start"), exported(t, "reset/02-reset")
	base, reset := latest(t, first), latest(t, second, first)
	if reset.Base != base.RunID || reset.RunID == base.RunID || reset.Fork == 0 {
		t.Errorf("the base is %s; got %s, forked from %s at %d", base.RunID, reset.RunID, reset.Base, reset.Fork)
	}
	files := must[*history.Files](t)(open(t, second))
	if _, err := files.Execution(t.Context(), "reset", base.RunID); !errors.Is(err, history.ErrMissing) {
		t.Errorf("got %v", err)
	}
}
