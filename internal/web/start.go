package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A newPage starts a run from a goal, which may follow on from the run After, or from a saved plan.
type newPage struct {
	Goal, After string
	Plans       []savedPlan
	Problem     *problem
}

// A savedPlan is a file of the folder web.plans.
type savedPlan struct {
	File, Goal, Fault string
	Vars              []varField
	text              []byte
	parsed            *plan.Plan
}

type varField struct{ Name, Description, Default, Typed string }

// savedPlans reads the folder anew each time, so that a plan can be added without a restart.
func (s *server) savedPlans() (plans []savedPlan, err error) {
	if s.Plans == "" {
		return nil, nil
	}
	files, err := os.ReadDir(s.Plans)
	if err != nil {
		return nil, fmt.Errorf("web.plans: %w", err)
	}
	for _, file := range files {
		if name := file.Name(); name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			saved := savedPlan{File: name}
			if err := saved.read(filepath.Join(s.Plans, name)); err != nil {
				saved.Fault = err.Error()
			}
			plans = append(plans, saved)
		}
	}
	return plans, nil
}

func (p *savedPlan) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if p.parsed, _, err = plan.Parse(data, nil); err != nil {
		return err
	}
	p.Goal = p.parsed.Goal
	for _, name := range sortedKeys(p.parsed.Vars) {
		v := p.parsed.Vars[name]
		text, isText := asString(v.Default)
		if !isText || text == "" {
			text = string(v.Default)
		}
		p.Vars = append(p.Vars, varField{Name: name, Description: v.Description, Default: text})
	}
	p.text, err = yamldoc.Text(data)
	return err
}

func (s *server) showNew(w http.ResponseWriter, r *http.Request) error {
	plans, err := s.savedPlans()
	if err == nil {
		s.render(w, r, http.StatusOK, "new", frame{Title: "New run", Section: "new", Body: newPage{After: r.URL.Query().Get("after"), Plans: plans}})
	}
	return err
}

func (s *server) start(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), decideTimeout)
	defer cancel()
	plans, err := s.savedPlans()
	if err != nil {
		return err
	}
	page := newPage{Goal: strings.TrimSpace(typed(r, "goal")), After: r.PostForm.Get("after"), Plans: plans}
	start, err := page.take(r)
	if err == nil {
		err = s.checkWorker(ctx, s.Queue)
	}
	if err == nil {
		start.ID, start.Queue, start.Signer, start.Input.By = s.NewID(start.Goal), s.Queue, visitorOf(r).signer, visitorOf(r).Name
		_, err = s.Runs.Start(ctx, start)
	}
	if err != nil {
		page.Problem = new(unsent(err, "No run was started"))
		s.render(w, r, page.Problem.status, "new", frame{Title: "New run", Section: "new", Body: page})
		return nil
	}
	s.say(w, r, strings.TrimPrefix(s.runPath(start.ID), s.base), "You started this run.")
	return nil
}

// take reads the form, and keeps what was typed in case it is refused.
func (page *newPage) take(r *http.Request) (runs.Start, error) {
	file := r.PostForm.Get("saved")
	i := slices.IndexFunc(page.Plans, func(p savedPlan) bool { return p.File == file && p.Fault == "" })
	switch {
	case file == "" && page.Goal == "":
		return runs.Start{}, refuse("Say what should be done.")
	case len(page.Goal) > wire.MaxGoalBytes:
		return runs.Start{}, refuse("The goal has %d bytes, and the limit is %d: shorten it.", len(page.Goal), wire.MaxGoalBytes)
	case file == "":
		return runs.Start{Goal: page.Goal, Input: workflows.Input{Goal: page.Goal, After: page.After}}, nil
	case i < 0:
		return runs.Start{}, refuse("There is no saved plan %q that can be read.", file)
	}
	saved, vars := &page.Plans[i], map[string]json.RawMessage{}
	for j := range saved.Vars {
		v := &saved.Vars[j]
		if v.Typed = strings.TrimSpace(r.PostForm.Get("var." + v.Name)); v.Typed != "" {
			vars[v.Name] = rawjson.Quote(v.Typed)
		} else if v.Default == "" {
			return runs.Start{}, refuse("Give a value for %s.", v.Name)
		}
	}
	if _, err := saved.parsed.Bind(vars); err != nil {
		return runs.Start{}, refuse("%v", err)
	}
	return runs.Start{Goal: cmp.Or(saved.Goal, file), Input: workflows.Input{Plan: rawjson.Quote(string(saved.text)), Vars: vars}}, nil
}
