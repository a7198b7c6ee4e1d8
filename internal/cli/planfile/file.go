// Package planfile reads, checks and saves the plan files that people write.
package planfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/outfile"
	"github.com/planward/planward/internal/config/scaffold"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

// A File is a plan as somebody wrote it.
type File struct {
	Name string
	// Text is UTF-8, whatever the file's encoding.
	Text []byte
}

// Read reads a plan from a file, or from stdin for "-".
func Read(c *console.Console, path string) (File, error) { return readFile(c, path, "plan") }

// readFile reads a file, or stdin for "-". what names its content in a message.
func readFile(c *console.Console, path, what string) (File, error) {
	from, name := c.Stdin(), "stdin"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return File{}, exit.Usagef("cannot read the %s: %w", what, err)
		}
		defer file.Close()
		from, name = file, path
	}
	data, err := io.ReadAll(io.LimitReader(from, yamldoc.MaxBytes+1))
	if err != nil {
		return File{}, exit.Usagef("cannot read the %s: %w", what, err)
	}
	if len(data) > yamldoc.MaxBytes {
		return File{}, exit.Usagef("%s is larger than %d MiB, the limit for the %s", name, yamldoc.MaxBytes>>20, what)
	}
	text, err := yamldoc.Text(data)
	if err != nil {
		return File{}, exit.Usagef("%s: %w", name, err)
	}
	return File{name, text}, nil
}

func (f File) withName(err error, locate func(plan.Findings) plan.Findings) error {
	findings, ok := errors.AsType[plan.Findings](err)
	if !ok {
		return err
	}
	if locate != nil {
		findings = locate(findings)
	}
	return exit.FileError{File: f.Name, Findings: findings}
}

func (f File) IsScript() bool { return strings.EqualFold(filepath.Ext(f.Name), ".py") }

// parse reads the file as YAML or JSON, or compiles it if it is a script. locate gives findings its lines.
func (f File) parse(run script.Context) (p *plan.Plan, locate func(plan.Findings) plan.Findings, err error) {
	if f.IsScript() {
		program, err := script.CompileFile(string(f.Text), run)
		return program.Plan, program.Locate, f.withName(err, nil)
	}
	p, source, err := plan.Parse(f.Text, run.Tools)
	return p, source.Locate, f.withName(err, nil)
}

// ForWorker checks what can be checked without the tools, and returns the plan as a worker takes it.
func (f File) ForWorker() (json.RawMessage, error) {
	var parsed *plan.Plan
	var err error
	if f.IsScript() {
		err = f.withName(script.CheckSyntax(string(f.Text)), nil)
	} else {
		parsed, _, err = f.parse(script.Context{})
	}
	if err != nil {
		return nil, err
	}
	return f.payload(parsed)
}

// payload returns the plan for a worker. The text itself keeps the lines for
// findings, and the digits of an unquoted 007; a large one would not fit.
func (f File) payload(parsed *plan.Plan) (json.RawMessage, error) {
	const largestText = 256 << 10
	if f.IsScript() {
		return json.Marshal(map[string]string{"script": string(f.Text)})
	}
	if len(f.Text) > largestText {
		return json.Marshal(parsed)
	}
	return json.Marshal(string(f.Text))
}

// Save writes a plan as YAML to a file, or to stdout.
func Save(c *console.Console, p *plan.Plan, path, configFile string) error {
	text, err := p.YAML()
	if err != nil {
		return err
	}
	if outfile.IsStdout(path) {
		return c.Result(string(text))
	}
	if err := outfile.Replace(path, append(schemaLink(path, configFile), text...)); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

// schemaLink returns the line that gives editors a plan's schema, if init has written it.
func schemaLink(path, configFile string) []byte {
	schema, _ := filepath.Abs(filepath.Join(filepath.Dir(configFile), scaffold.PlanSchema))
	dir, _ := filepath.Abs(filepath.Dir(path))
	link, err := filepath.Rel(dir, schema)
	if _, missing := os.Stat(schema); missing != nil || err != nil || view.Text(link) != link {
		return nil
	}
	return []byte(scaffold.Modeline + filepath.ToSlash(link) + "\n")
}
