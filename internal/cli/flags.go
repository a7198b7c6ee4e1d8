package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

// followOptions are the flags of every command that follows a run.
type followOptions struct {
	json bool
	by   string
}

func (o *followOptions) add(c *cobra.Command) {
	c.Flags().BoolVar(&o.json, "json", false, "print the status object, and nothing else, on stdout")
	c.Flags().StringVar(&o.by, "by", "", "`name` to record with your decisions (default your user name)")
}

func (o followOptions) person() string { return cmp.Or(o.by, osUser()) }

func osUser() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
}

// runOptions are the flags of the commands that start a run.
type runOptions struct {
	followOptions
	presetOptions
	id, review, after string
	yes, detach       bool
	limits            plan.LimitSettings
}

func (o *runOptions) add(c *cobra.Command) {
	o.followOptions.add(c)
	c.Flags().StringVar(&o.id, "id", "", "`id` of the run (default a short one of its own)")
	c.Flags().StringVar(&o.review, "review", "", "`when` the model looks at results: before_writes, every_step or never")
	addLimits(c, &o.limits)
}

func (o *runOptions) addYes(c *cobra.Command) {
	c.Flags().BoolVarP(&o.yes, "yes", "y", false, "approve plans and confirmations automatically")
}

func (o *runOptions) addAfter(c *cobra.Command) {
	c.Flags().StringVar(&o.after, "after", "", "earlier `run` whose goal, plan, writes and answer the planner is shown")
}

func (o *runOptions) addDetach(c *cobra.Command) {
	c.Flags().BoolVar(&o.detach, "detach", false, "start the run, print its id and leave")
}

// input checks the flags, and returns the part of a run's input that they give.
func (o runOptions) input() (workflows.Input, error) {
	input := workflows.Input{Review: plan.Review(o.review), Limits: o.limits, AutoApprove: o.yes}
	switch input.Review {
	case "", plan.ReviewBeforeWrites, plan.ReviewEveryStep, plan.ReviewNever:
	default:
		return input, usagef("--review is %q: use before_writes, every_step or never", o.review)
	}
	if err := o.limits.Check(); err != nil {
		return input, usageError{err}
	}
	if err := o.choose(&input); err != nil {
		return input, err
	}
	return input, checkID(o.id)
}

func checkID(id string) error {
	const longest = 200
	if len(id) > longest || view.Text(id) != id || strings.TrimSpace(id) != id {
		return usagef("--id must be at most %d bytes of visible text, with no space at either end", longest)
	}
	return nil
}

var words = regexp.MustCompile(`[a-z0-9]+`)

// newID makes an id such as "replace-broken-k3xq" from the first telling words
// of a text.
func newID(text string) string {
	var parts []string
	all := words.FindAllString(strings.ToLower(text), 20)
	for _, word := range all {
		if len(parts) < 2 && (len(word) > 3 || len(all) <= 2) && len(word) <= 12 {
			parts = append(parts, word)
		}
	}
	return cmp.Or(strings.Join(parts, "-"), "run") + "-" + strings.ToLower(rand.Text()[:5])
}

func addLimits(c *cobra.Command, l *plan.LimitSettings) {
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
	count(&l.MaxReplans, "max-replans", "most replans")
	count(&l.MaxSteps, "max-steps", "most steps")
	count(&l.MaxToolCalls, "max-tool-calls", "most tool calls")
	count(&l.MaxModelCalls, "max-model-calls", "most model calls")
	count(&l.MaxTokens, "max-tokens", "most tokens")
	c.Flags().Var(optional[float64]{&l.MaxCostUSD, "dollars", func(text string) (float64, error) {
		usd, err := strconv.ParseFloat(text, 64)
		if err != nil || !(usd >= 0 && usd < 1e15) {
			return 0, errors.New("give an amount such as 0.50")
		}
		return usd, nil
	}}, "max-cost-usd", "most to spend on models")
	duration(&l.MaxTime, "max-time", "most time with a call in flight")
	count(&l.MaxParallel, "max-parallel", "most calls at once")
	duration(&l.FreshFor, "fresh-for", "how long a read may stand in for a new one")
	count(&l.Explore, "explore", "reads that an open plan may make before its first approval")
	c.Flags().SortFlags = false
}

// optional is a flag whose target stays nil unless the flag is given.
type optional[T any] struct {
	target **T
	kind   string
	parse  func(string) (T, error)
}

func (o optional[T]) String() string { return "" }
func (o optional[T]) Type() string   { return o.kind }

func (o optional[T]) Set(text string) error {
	value, err := o.parse(text)
	if err == nil {
		*o.target = &value
	}
	return err
}
