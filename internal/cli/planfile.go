package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/planward/planward/internal/config/scaffold"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

// A planFile is a plan as somebody wrote it.
type planFile struct {
	name string
	// text is UTF-8, whatever the file's encoding.
	text []byte
}

func (a *app) readPlan(path string) (planFile, error) { return a.readFile(path, "plan") }

// readFile reads a file, or stdin for "-". what names its content in a message.
func (a *app) readFile(path, what string) (planFile, error) {
	from, name := a.console.Stdin(), "stdin"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return planFile{}, usagef("cannot read the %s: %w", what, err)
		}
		defer file.Close()
		from, name = file, path
	}
	data, err := io.ReadAll(io.LimitReader(from, yamldoc.MaxBytes+1))
	if err != nil {
		return planFile{}, usagef("cannot read the %s: %w", what, err)
	}
	if len(data) > yamldoc.MaxBytes {
		return planFile{}, usagef("%s is larger than %d MiB, the limit for the %s", name, yamldoc.MaxBytes>>20, what)
	}
	text, err := yamldoc.Text(data)
	if err != nil {
		return planFile{}, usagef("%s: %w", name, err)
	}
	return planFile{name, text}, nil
}

// blame puts the file's name on findings.
func (f planFile) blame(err error, locate func(plan.Findings) plan.Findings) error {
	findings, ok := errors.AsType[plan.Findings](err)
	if !ok {
		return err
	}
	if locate != nil {
		findings = locate(findings)
	}
	return fileError{f.name, findings}
}

func (f planFile) isScript() bool { return strings.EqualFold(filepath.Ext(f.name), ".py") }

// parse reads the file as YAML or JSON, or compiles it if it is a script. locate gives findings its lines.
func (f planFile) parse(run script.Context) (p *plan.Plan, locate func(plan.Findings) plan.Findings, err error) {
	if f.isScript() {
		program, err := script.CompileFile(string(f.text), run)
		return program.Plan, program.Locate, f.blame(err, nil)
	}
	p, source, err := plan.Parse(f.text, run.Tools)
	return p, source.Locate, f.blame(err, nil)
}

// forWorker checks what can be checked without the tools, and returns the plan, with its payload.
// A script cannot be compiled without them, so its plan is empty.
func (f planFile) forWorker() (*plan.Plan, json.RawMessage, error) {
	parsed := &plan.Plan{}
	var err error
	if f.isScript() {
		err = f.blame(script.CheckSyntax(string(f.text)), nil)
	} else {
		parsed, _, err = f.parse(script.Context{})
	}
	if err != nil {
		return nil, nil, err
	}
	payload, err := f.payload(parsed)
	return parsed, payload, err
}

// payload returns the plan for a worker. The text itself keeps the lines for
// findings, and the digits of an unquoted 007; a large one would not fit.
func (f planFile) payload(parsed *plan.Plan) (json.RawMessage, error) {
	const largestText = 256 << 10
	if f.isScript() {
		return json.Marshal(map[string]string{"script": string(f.text)})
	}
	if len(f.text) > largestText {
		return json.Marshal(parsed)
	}
	return json.Marshal(string(f.text))
}

func parseVars(pairs []string) (map[string]json.RawMessage, error) {
	vars := map[string]json.RawMessage{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, usagef("--var %s has no name and value: write --var name=value", view.Quote(pair))
		}
		if _, twice := vars[name]; twice {
			return nil, usagef("--var %s is given twice", view.Quote(name))
		}
		vars[name], _ = json.Marshal(value)
	}
	return vars, nil
}

func toStdout(path string) bool { return path == "" || path == "-" }

// checkOutput finds out before a model is paid whether its plan can be saved.
func checkOutput(path string) error {
	if toStdout(path) {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return usagef("%s is a folder: give -o the name of a file", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return usagef("cannot save %s: there is no folder %s", path, filepath.Dir(path))
	}
	return nil
}

func (a *app) savePlan(p *plan.Plan, path string) error {
	text, err := p.YAML()
	if err != nil {
		return err
	}
	if toStdout(path) {
		return a.console.Result(string(text))
	}
	if err := replaceFile(path, append(a.schemaLink(path), text...)); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

// schemaLink returns the line that gives editors a plan's schema, if init has written it.
func (a *app) schemaLink(path string) []byte {
	schema, _ := filepath.Abs(filepath.Join(filepath.Dir(a.configFile), scaffold.PlanSchema))
	dir, _ := filepath.Abs(filepath.Dir(path))
	link, err := filepath.Rel(dir, schema)
	if _, missing := os.Stat(schema); missing != nil || err != nil || view.Text(link) != link {
		return nil
	}
	return []byte(scaffold.Modeline + filepath.ToSlash(link) + "\n")
}

// replaceFile leaves an existing file as it was unless all of data is written.
func replaceFile(path string, data []byte) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".planward-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	if err := errors.Join(err, next.Chmod(info.Mode().Perm()), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
