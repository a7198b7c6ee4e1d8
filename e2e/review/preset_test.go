package review

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestTheGateOfACodeChangeShowsItsDiff(t *testing.T) {
	dir := folderWith(t, map[string]string{"go.mod": "module example.com/calc\n\ngo 1.22\n", "calc.go": "package calc\n\nfunc One() int { return 1 }\n"})
	s := newSite(t, rig.Options{Config: "code: {verify: [[go, build, ./...]], roots: [" + quote(dir) + "]}", Model: rig.Script{"plan": {rig.Plan(`
		files: [{path: calc.go, change: modify, why: It holds One.}]
		steps:
		  - {id: edit, tool: code_edit, why: The task asks for it., args: {path: calc.go, symbol: One, content: "func One() int { return len(\"<b>\u202e\") }"}}
		  - {id: verify, tool: code_verify}`)}}.Model()})
	b := newTab(t)
	run := s.Start(workflows.Input{Goal: "Change One.", Preset: "code", Options: json.RawMessage(quote(map[string]string{"dir": dir}))})
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	b.see("Modify calc.go It holds One.")
	got := eval[[]string](b, `[...document.querySelectorAll(".diff :is(.removed, .added)")].flatMap(e => [e.textContent, getComputedStyle(e).backgroundColor])`)
	if len(got) != 4 || got[0] != "-func One() int { return 1 }" || got[2] != `+func One() int { return len("<b>\u202e") }` || got[1] == got[3] {
		t.Errorf("the changed lines and their colours are %q", got)
	}
	b.look("code")
}

const passage = "The Harrow bridge is 420 metres long <img src=x>."

var finding = regexp.MustCompile(`(?m)^\[(\d+)\] .* says: `)

// researcher scripts the replies that lead to a report of one cited sentence.
func researcher(request scripted.Request) scripted.Reply {
	var schema struct{ Required []string }
	_ = json.Unmarshal(request.Schema, &schema)
	switch request.Task {
	case "extend":
		return rig.Say(`{"title": "The bridge", "sections": [{"heading": "Its length", "question": "How long is the bridge?", "research": true}], "unmet": []}`)
	case "query":
		return rig.Say(`{"queries": [{"query": "Harrow bridge"}]}`)
	case "extract":
		return rig.Say(`{"findings": [{"quote": ` + quote(passage) + `, "claim": "It is 420 metres long.", "confidence": "high"}]}`)
	case "assess":
		return rig.Say(`{"conflicts": [], "missing": "", "covered": true}`)
	case "write":
		return rig.Say(`{"sentences": [{"text": "The Harrow bridge is 420 metres long.", "cites": [` + finding.FindStringSubmatch(request.Text())[1] + `]}]}`)
	case "grade":
		return rig.Say(`{"` + strings.Join(schema.Required, `": "supported", "`) + `": "supported"}`)
	}
	return rig.Keep()
}

func TestAReportShowsTheQuoteBehindEachCitation(t *testing.T) {
	docs := folderWith(t, map[string]string{"bridge.txt": passage})
	s := newSite(t, rig.Options{Model: researcher, Config: "research: {roots: [" + quote(docs) + "]}"})
	b := newTab(t)
	options := quote(map[string]string{"docs": docs})
	run := s.Start(workflows.Input{Goal: "How long is the bridge?", Preset: "research", Options: json.RawMessage(options), AutoApprove: true})
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	b.until(`document.getElementById("outcome")`)
	wantText(t, eval[string](b, `document.getElementById("report").innerText`), "The Harrow bridge is 420 metres long. [1]", "Pass rate: ")
	b.look("report")
	b.press("[1]")
	b.until(`document.querySelector(":target")?.innerText.includes(` + quote(passage) + `) && !document.querySelector("img")`)
}
