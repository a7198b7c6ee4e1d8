package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/planward/planward/internal/text/yamldoc"
)

var (
	//go:embed goal.tmpl
	goalText     string
	goalTemplate = template.Must(template.New("goal").Parse(goalText))
	//go:embed checked.yaml
	checkedText []byte

	// taskID is what can stand in the name of a run and of a folder.
	taskID = regexp.MustCompile(`^[\w-]{1,64}$`)
)

// A task is one of the data set's, in its own format.
type task struct {
	ID       string `json:"id"`
	Scenario struct {
		Brief brief `json:"instructions"`
	} `json:"user_scenario"`
	InitialState any `json:"initial_state"`
	Criteria     struct {
		Gold []action `json:"actions"`
	} `json:"evaluation_criteria"`

	// checked says that checked.yaml lists the task as it is, and note is what that adds to its brief.
	checked bool
	note    string
}

// A brief is what the benchmark tells its simulated customer.
type brief struct {
	Known   string `json:"known_info"`
	Unknown string `json:"unknown_info"`
	Reason  string `json:"reason_for_call"`
	Manner  string `json:"task_instructions"`
}

type action struct {
	Name      string         `json:"name"`
	Arguments map[string]any `json:"arguments"`
}

// goal returns all that the planner is told of the task.
func (t task) goal() (string, error) {
	b := t.Scenario.Brief
	// The data set writes a full stop for a part that is empty.
	parts := slices.DeleteFunc([]string{b.Known, b.Unknown, b.Reason, b.Manner, t.note}, func(part string) bool { return strings.Trim(part, ". \n") == "" })
	var goal strings.Builder
	err := goalTemplate.Execute(&goal, parts)
	return strings.TrimSpace(goal.String()), err
}

// sum changes with the task's brief or its gold actions.
func (t task) sum() string {
	data, _ := json.Marshal([]any{t.Scenario.Brief, t.Criteria.Gold}) // Both were read from JSON.
	return fmt.Sprintf("%.4x", sha256.Sum256(data))
}

// loadTasks reads the data set's tasks.json or, if there is none, tasks.jsonl with a task on each line.
func loadTasks(folder string) ([]task, error) {
	file := filepath.Join(folder, "tasks.json")
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		file += "l"
		if data, err = os.ReadFile(file); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s has no tasks.json", folder)
		}
	}
	if err != nil {
		return nil, err
	}
	tasks, err := decodeTasks(bytes.TrimPrefix(data, []byte("\ufeff")), strings.HasSuffix(file, "l"))
	if err == nil {
		err = validate(tasks)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	return tasks, markChecked(tasks)
}

func decodeTasks(data []byte, lines bool) (tasks []task, err error) {
	if !lines {
		err = json.Unmarshal(data, &tasks)
		return tasks, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var t task
		if err := decoder.Decode(&t); errors.Is(err, io.EOF) {
			return tasks, nil
		} else if err != nil {
			return nil, err
		}
		tasks = append(tasks, t)
	}
}

func validate(tasks []task) error {
	if len(tasks) == 0 {
		return errors.New("it has no tasks")
	}
	seen := map[string]bool{}
	for _, t := range tasks {
		switch {
		case !taskID.MatchString(t.ID) || seen[t.ID]:
			return fmt.Errorf("the id %q is used twice, or is not made of letters, digits, _ and -", t.ID)
		case t.Scenario.Brief.Reason == "":
			return fmt.Errorf("task %s has no reason_for_call", t.ID)
		case t.InitialState != nil:
			return fmt.Errorf("task %s has an initial_state, and this shop starts only from db.json", t.ID)
		}
		seen[t.ID] = true
	}
	return nil
}

func markChecked(tasks []task) error {
	var list struct {
		Sums  map[string]string `json:"sums"`
		Notes map[string]string `json:"notes"`
	}
	root, err := yamldoc.Parse(checkedText)
	if err == nil {
		err = yamldoc.Decode(root, &list)
	}
	for i, t := range tasks {
		if list.Sums[t.ID] == t.sum() {
			tasks[i].checked, tasks[i].note = true, list.Notes[t.ID]
		}
	}
	return err
}

// choose returns the tasks with these ids, in the data set's order. With no ids it returns all.
func choose(tasks []task, ids []string) ([]task, error) {
	for _, id := range ids {
		if !slices.ContainsFunc(tasks, func(t task) bool { return t.ID == id }) {
			return nil, fmt.Errorf("there is no task %q: the ids go from %s to %s", id, tasks[0].ID, tasks[len(tasks)-1].ID)
		}
	}
	return slices.DeleteFunc(slices.Clone(tasks), func(t task) bool { return len(ids) > 0 && !slices.Contains(ids, t.ID) }), nil
}
