package plan

import (
	"encoding/json"
	"strings"
	"testing"
)

const script = "func f() string {\n\tif true {\n\t\treturn `${HOME} ${save.id} {{ save.id }} $${x} $$${y} ${`\n\t}\n\n\t// a: b # c\n}\n"

func TestVerbatimArgumentsArriveUnchanged(t *testing.T) {
	args, _ := json.Marshal(map[string]string{"content": script, "path": "${'a' + '.go'}"})
	p := &Plan{Steps: []Step{{ID: "save", Tool: "save", Args: args, Verbatim: []string{"content", "content"}}}}
	text, err := p.YAML()
	if err != nil || !strings.Contains(string(text), "content: |\n") {
		t.Fatalf("code should be written as a block: %v\n%s", err, text)
	}
	read, _, err := Parse(text, nil)
	if err != nil || read.Digest() != p.Digest() {
		t.Fatalf("the plan does not come back from its file: %v\n%s", err, text)
	}
	c := Context{Tools: Catalog{"save": {Name: "save"}}}
	if findings := Lint(read, c); findings != nil {
		t.Fatal(findings)
	}
	resolved, err := Scope{}.Expand(read.Steps[0].Template())
	var got struct{ Content, Path string }
	if err != nil || json.Unmarshal(resolved, &got) != nil || got.Content != script || got.Path != "a.go" {
		t.Errorf("resolved to %s, %v", resolved, err)
	}
	read.Steps[0].Verbatim = []string{"contnet"}
	if findings := Lint(read, c).Error(); !strings.Contains(findings, `did you mean "content"`) || !strings.Contains(findings, `unknown step "HOME"`) {
		t.Errorf("findings = %s", findings)
	}
}

func TestFileMap(t *testing.T) {
	p, source, err := Parse([]byte("answer: x\ngaps: [deploy it]\nfiles:\n- {path: a.go, change: modify}\n- {path: a.go, change: edit}\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	want := "line 5: files[1].path: a.go is in the map twice: give each file one entry\n" + `line 5: files[1].change: is "edit": use create, modify or delete`
	if got := source.Locate(Lint(p, Context{})).Error(); got != want {
		t.Errorf("findings = %s", got)
	}
	p.Files = p.Files[:1]
	changes := Diff(p, &Plan{Answer: "x", Files: []File{{Path: "a.go", Change: Delete}}})
	if len(changes) != 2 || changes[0].String() != `change file a.go: change: "modify" → "delete"` || changes[1].String() != "remove gap deploy it" {
		t.Errorf("changes = %v", changes)
	}
}
