package eval

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/testing/testbed"
)

// An evaluation that is killed leaves all its files: results, a database, blobs and lessons.
func TestOnlyEncryptionHidesAnEvaluationsFiles(t *testing.T) {
	const canary = "zq-canary-7731"
	for name, c := range map[string]struct {
		config string
		plain  []string
	}{
		"off": {"", []string{".json", "temporal.db", "scratch/blobs/", "learned/"}},
		"on":  {"encryption: {keys: ['" + seal.Generate() + "']}\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var stall atomic.Bool
			stalled := make(chan struct{}, 8)
			w := newWorld(t, func(r scripted.Request) scripted.Reply {
				if strings.Contains(r.Text(), "The second") && stall.Load() {
					stalled <- struct{}{}
					<-r.Context.Done()
				}
				if r.Task == "plan" {
					return propose(`{"id":"o","tool":"get_order","args":{"order_id":"1077"},"expect":"result.item == 'kettle'"}`)
				}
				return say(`{"decision":"unreachable","reason":"It is ` + canary + `."}`)
			})
			w.write("planward.yaml", w.read("planward.yaml")+c.config)
			w.write("suite.yaml", `cases:
- {goal: The first `+canary+`, expect: {outcome: unreachable}, results: [{tool: get_order, result: {item: `+canary+strings.Repeat("x", 40_000)+`}}]}
- {goal: The second, expect: {tools: [get_order]}}`)
			stall.Store(true)
			p := testbed.Start(t, testbed.Command(t, w.dir, "eval", "suite.yaml", "--learn", "learned"))
			p.Await(`\[1/2\]`)
			<-stalled
			p.Kill()

			var plain []string
			root := os.DirFS(w.dir)
			err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
				if data, _ := fs.ReadFile(root, path); path != "suite.yaml" && bytes.Contains(data, []byte(canary)) {
					plain = append(plain, path)
				}
				return err
			})
			if err != nil || c.plain == nil && plain != nil {
				t.Errorf("readable: %q (%v)", plain, err)
			}
			for _, place := range c.plain {
				if !slices.ContainsFunc(plain, func(path string) bool { return strings.Contains(path, place) }) {
					t.Errorf("the canary never reaches %s, so nothing is tested there; it is in %q", place, plain)
				}
			}

			stall.Store(false)
			_, stderr := w.run(0, "eval", "suite.yaml", "--learn", "learned")
			w.holds(stderr, "(kept from before)")
			if report := w.eval(0, "suite.yaml", "--lessons", "learned"); report.Lessons == 0 {
				t.Error("the lessons were not read back")
			}
		})
	}
}
