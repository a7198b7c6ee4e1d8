// Package research is the preset that turns a question into a cited report. The
// outline is the plan, each researched section is a routine that gathers
// findings, and a last routine writes from those and checks every sentence.
package research

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/plan"
)

// The preset's name, and its routines.
const (
	Name        = "research"
	SectionTool = "research_section"
	ReportTool  = report.Tool
)

// The tasks that the routines' model calls are routed by.
const (
	taskQuery   = "query"
	taskExtract = "extract"
	taskAssess  = "assess"
	taskWrite   = "write"
	taskGrade   = "grade"
)

// maxCalls is the most that a routine may ask for at once.
const maxCalls = 64

// ErrNoSource means that neither the config nor the options name anything to search.
var ErrNoSource = errors.New("there is no source to search: give a folder with --docs (the option docs), or add sources, sql or search to the config")

//go:embed tools.json
var toolsJSON []byte

// A researcher is the preset for one set of options.
type researcher struct {
	Options
	// Sources holds those that can be searched, documents first.
	Sources []search.Source
	// Instructions are the config's house rules.
	Instructions string
}

// Paths returns the documents that the options name, if they name any.
func Paths(c *config.Config, options json.RawMessage) ([]preset.Path, error) {
	o, err := parseOptions(options)
	if err != nil || o.Docs == "" {
		return nil, err
	}
	return []preset.Path{{Option: "docs", Name: o.Docs, Roots: c.Research.Roots, RootsKey: "research.roots"}}, nil
}

func Open(ctx context.Context, env preset.Env, options json.RawMessage) (*preset.Preset, error) {
	o, err := parseOptions(options)
	if err != nil {
		return nil, err
	}
	var specs struct{ Section, Report plan.Tool }
	if err := json.Unmarshal(toolsJSON, &specs); err != nil {
		return nil, err
	}
	databases, databaseTools, err := openDatabases(ctx, env.Config)
	if err != nil {
		return nil, err
	}
	r := &researcher{Options: o, Sources: append(databases, search.Describe(env.Config)...), Instructions: env.Config.Instructions}
	p := &preset.Preset{ApprovesPlan: true, Tools: databaseTools}
	if o.Docs != "" {
		source, tools, closer, err := search.OpenFolder(r.freeName(), o.Docs, env.DataDir, env.Config, env.Log)
		if err != nil {
			return nil, fmt.Errorf("docs: %w", err)
		}
		r.Sources, p.Tools, p.Close = slices.Insert(r.Sources, 0, source), append(p.Tools, tools...), closer.Close
	}
	if r.Sources = slices.DeleteFunc(r.Sources, func(s search.Source) bool { return s.Search == "" }); len(r.Sources) == 0 {
		return nil, ErrNoSource
	}
	// A lesson may quote the documents of any earlier run.
	p.Limits, p.NoLessons = o.limits(len(r.origins())), r.searchesWeb()
	routine := func(expected, greatest plan.Usage) *plan.Routine {
		return &plan.Routine{Tools: r.toolNames(), Expected: expected, Greatest: greatest}
	}
	specs.Section.Routine, specs.Report.Routine = routine(o.sectionCost(len(r.origins()))), routine(o.reportCost())
	p.Routines = []preset.Routine{{Spec: specs.Report, Next: r.writeReport}}
	p.Keep = func(t plan.Tool) bool {
		return slices.Contains(r.toolNames(), t.Name) || o.Reflective && t.Name == plan.ToolAgent
	}
	if o.Reflective {
		r.setUpReflective(p, env)
		return p, nil
	}
	p.Routines = append(p.Routines, preset.Routine{Spec: specs.Section, Next: r.researchSection})
	p.Review, p.Opening, p.Compose, p.Parse, p.Amend, p.Lint = plan.ReviewNever, r.look, r.compose, r.parse, r.fitLook, r.lint
	return p, nil
}

func (r *researcher) freeName() string {
	name := "docs"
	for n := 2; r.source(name).Name != ""; n++ {
		name = fmt.Sprint("docs", n)
	}
	return name
}

// source returns the source with a name, or zero.
func (r *researcher) source(name string) search.Source {
	if i := slices.IndexFunc(r.Sources, func(s search.Source) bool { return s.Name == name }); i >= 0 {
		return r.Sources[i]
	}
	return search.Source{}
}

func (r *researcher) isSearch(tool string) bool {
	return slices.ContainsFunc(r.Sources, func(s search.Source) bool { return s.Search == tool })
}

func (r *researcher) toolNames() []string {
	var names []string
	for _, s := range r.Sources {
		names = append(names, s.Search, s.Get)
	}
	return names
}
