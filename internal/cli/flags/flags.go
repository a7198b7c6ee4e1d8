// Package flags holds the flags that several commands share.
package flags

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/preset/code"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Follow holds the flags of every command that follows a run.
type Follow struct {
	JSON bool
	By   string
}

func (o *Follow) Add(c *cobra.Command) {
	c.Flags().BoolVar(&o.JSON, "json", false, "print the status object, and nothing else, on stdout")
	c.Flags().StringVar(&o.By, "by", "", "`name` to record, without proof, if PLANWARD_TOKEN is not set (default your user name)")
}

// Person is the name to record with a decision.
func (o Follow) Person() string { return cmp.Or(o.By, process.User()) }

// Start holds the flags of the commands that start a run. Each adds those that it takes.
type Start struct {
	Follow
	ID, Review, After string
	Preset, Dir       string
	Yes, Detach       bool
	Limits            plan.LimitSettings
}

func (o *Start) Add(c *cobra.Command) {
	o.Follow.Add(c)
	c.Flags().StringVar(&o.ID, "id", "", "`id` of the run (default a short generated id)")
	c.Flags().StringVar(&o.Review, "review", "", "`when` the model looks at results: before_writes, every_step or never")
	o.AddLimits(c)
}

func (o *Start) AddYes(c *cobra.Command) {
	c.Flags().BoolVarP(&o.Yes, "yes", "y", false, "approve writes and confirmations in advance, without seeing their values")
}

func (o *Start) AddAfter(c *cobra.Command) {
	c.Flags().StringVar(&o.After, "after", "", "earlier `run` whose goal, plan, writes and answer the planner is shown")
}

func (o *Start) AddDetach(c *cobra.Command) {
	c.Flags().BoolVar(&o.Detach, "detach", false, "start the run, print its id and exit")
}

func (o *Start) AddDir(c *cobra.Command) {
	c.Flags().StringVar(&o.Dir, "dir", "", "`folder` of the repository (default the working folder)")
}

func (o *Start) AddPreset(c *cobra.Command) {
	c.Flags().StringVar(&o.Preset, "preset", "", "`name` of the preset that the plan is for: code")
	o.AddDir(c)
}

// PresetArgs returns the preset's flags as they are typed.
func (o *Start) PresetArgs() []string {
	if o.Preset == "" {
		return nil
	}
	return []string{"--preset", o.Preset, "--dir", view.Quote(cmp.Or(o.Dir, "."))}
}

// Input checks the flags, and returns the part of a run's input that they give.
func (o *Start) Input() (workflows.Input, error) {
	input := workflows.Input{Review: plan.Review(o.Review), Limits: o.Limits, AutoApprove: o.Yes}
	switch input.Review {
	case "", plan.ReviewBeforeWrites, plan.ReviewEveryStep, plan.ReviewNever:
	default:
		return input, exit.Usagef("--review is %q: use before_writes, every_step or never", o.Review)
	}
	if err := o.Limits.Check(); err != nil {
		return input, exit.Usage(err)
	}
	if err := o.choosePreset(&input); err != nil {
		return input, err
	}
	return input, checkID(o.ID)
}

func (o *Start) choosePreset(input *workflows.Input) error {
	switch {
	case o.Preset == "" && o.Dir == "":
		return nil
	case o.Preset == "":
		return exit.Usagef("--dir belongs to the code preset: add --preset code")
	case o.Preset != code.Name:
		return exit.Usagef("--preset is %s: only the code preset has plans that can be saved, linted and applied", view.Quote(o.Preset))
	}
	dir, err := filepath.Abs(cmp.Or(o.Dir, "."))
	if err == nil {
		input.Preset = o.Preset
		input.Options, err = json.Marshal(code.Options{Dir: dir})
	}
	return err
}

func checkID(id string) error {
	const longest = 200
	if len(id) > longest || view.Text(id) != id || strings.TrimSpace(id) != id {
		return exit.Usagef("--id must be at most %d bytes of visible text, with no space at either end", longest)
	}
	return nil
}

func (o *Start) AddLimits(c *cobra.Command) {
	l := &o.Limits
	count := func(target **int, name, usage string) {
		c.Flags().Var(optional[int]{target, "n", func(text string) (int, error) {
			n, err := strconv.Atoi(text)
			if err != nil {
				return 0, errors.New("give a whole number")
			}
			return n, nil
		}}, name, usage)
	}
	duration := func(target **plan.Duration, name, usage string) {
		c.Flags().Var(optional[plan.Duration]{target, "duration", func(text string) (plan.Duration, error) {
			var d plan.Duration
			err := d.UnmarshalJSON([]byte(strconv.Quote(text)))
			return d, err
		}}, name, usage)
	}
	count(&l.MaxReplans, "max-replans", "maximum number of replans")
	count(&l.MaxSteps, "max-steps", "maximum number of steps")
	count(&l.MaxToolCalls, "max-tool-calls", "maximum number of tool calls")
	count(&l.MaxModelCalls, "max-model-calls", "maximum number of model calls")
	count(&l.MaxTokens, "max-tokens", "maximum number of tokens")
	c.Flags().Var(optional[float64]{&l.MaxCostUSD, "dollars", func(text string) (float64, error) {
		usd, err := strconv.ParseFloat(text, 64)
		if err != nil || !(usd >= 0 && usd < 1e15) {
			return 0, errors.New("give an amount such as 0.50")
		}
		return usd, nil
	}}, "max-cost-usd", "maximum spend on models, in US dollars")
	duration(&l.MaxTime, "max-time", "maximum time spent on tool and model calls")
	count(&l.MaxParallel, "max-parallel", "maximum number of concurrent calls")
	duration(&l.FreshFor, "fresh-for", "how long a read's result may be reused")
	count(&l.Explore, "explore", "reads that an open plan may make before its first approval")
	c.Flags().SortFlags = false
}

// Apply holds the flags of the commands that read a saved plan.
type Apply struct {
	Start
	Vars    []string
	VarFile string
}

func (o *Apply) AddVars(c *cobra.Command) {
	c.Flags().StringArrayVar(&o.Vars, "var", nil, "`name=value` for one of the plan's vars; repeat it for more")
	c.Flags().StringVar(&o.VarFile, "var-file", "", "YAML or JSON `file` of values for the plan's vars; --var overrides it")
}

// AddVersion adds --version, and refuses a number that no version can have.
func AddVersion(c *cobra.Command, version *int, usage string) {
	c.Flags().IntVar(version, "version", 0, usage)
	c.PreRunE = func(c *cobra.Command, _ []string) error {
		if c.Flags().Changed("version") && *version < 1 {
			return exit.Usagef("--version is %d, but versions count from 1", *version)
		}
		return nil
	}
}

// Optional returns a flag whose target stays nil unless the flag is given.
func Optional[T any](target **T, kind string, parse func(string) (T, error)) pflag.Value {
	return optional[T]{target, kind, parse}
}

type optional[T any] struct {
	target **T
	kind   string
	parse  func(string) (T, error)
}

func (o optional[T]) String() string { return "" }

func (o optional[T]) Type() string { return o.kind }

func (o optional[T]) Set(text string) error {
	value, err := o.parse(text)
	if err == nil {
		*o.target = &value
	}
	return err
}
