package code

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/plan"
)

const (
	defaultVerifyTimeout = 10 * time.Minute
	// verified is the expect of every code_verify step. When it is false, the record shows the kind of gap.
	verified = `result.gap == ""`
	// shownBytes of a command's output are kept from each end.
	shownBytes = 3000
)

type verification struct {
	OK bool `json:"ok"`
	// Gap is empty if every command passed.
	Gap      string    `json:"gap"`
	Commands []command `json:"commands"`
}

type command struct {
	Command string `json:"command"`
	Exit    int    `json:"exit"`
	Output  string `json:"output"`
}

func (r *repository) commands() [][]string {
	if r.settings.Verify != nil {
		return r.settings.Verify
	}
	// With no -o, a module with one main package would get a program written into it.
	commands := [][]string{{"go", "build", "-o", os.DevNull}, {"go", "vet"}, {"go", "test"}}
	for i := range commands {
		if len(r.settings.Tags) > 0 {
			commands[i] = append(commands[i], "-tags="+strings.Join(r.settings.Tags, ","))
		}
		commands[i] = append(commands[i], "./...")
	}
	return commands
}

func (r *repository) addVerify(set *toolset) {
	timeout := cmp.Or(r.settings.Timeout.Std(), defaultVerifyTimeout)
	spec := plan.Tool{
		Name: toolVerify, Description: "Run the project's build, vet and test commands. It ends every plan that changes a file.",
		Effect: plan.Read, NoCache: true, Timeout: plan.Duration(timeout + time.Minute),
	}
	add(set, spec, func(ctx context.Context, _ struct{}) (verification, error) {
		limit := time.NewTimer(timeout)
		defer limit.Stop()
		var v verification
		for _, args := range r.commands() {
			ran, timedOut, err := r.run(ctx, args, limit.C)
			if err != nil {
				return v, err
			}
			switch v.Commands = append(v.Commands, ran); {
			case timedOut:
				v.Gap = fmt.Sprintf("%s: %s did not end within code.timeout (%s)", failedVerification, ran.Command, timeout)
				return v, nil
			case ran.Exit != 0:
				v.Gap = fmt.Sprintf("%s: %s exited %d", failedVerification, ran.Command, ran.Exit)
				return v, nil
			}
		}
		v.OK = true
		return v, nil
	})
}

func (r *repository) run(ctx context.Context, args []string, limit <-chan time.Time) (ran command, timedOut bool, err error) {
	var output headAndTail
	cmd := subprocess.Program{Args: args, Env: r.env, Dir: r.dir}.Command()
	cmd.Stdout, cmd.Stderr = &output, &output
	process, err := subprocess.Start(cmd)
	if err != nil {
		return ran, false, &tool.Error{Outcome: tool.Refused, Err: fmt.Errorf("%s: %w", failedVerification, err)}
	}
	select {
	case <-process.Exited():
	case <-limit:
		timedOut = true
	case <-ctx.Done():
	}
	process.Kill()
	ran = command{Command: strings.Join(args, " "), Exit: process.State().ExitCode()}
	// Secrets go before the text is cut, so that no half of one is left.
	if ran.Output = r.redactor.Text(string(output)); len(ran.Output) > 2*shownBytes {
		ran.Output = ran.Output[:shownBytes] + "\n…\n" + ran.Output[len(ran.Output)-shownBytes:]
	}
	return ran, timedOut, ctx.Err()
}

// headAndTail keeps the start and the end of what is written to it.
type headAndTail []byte

func (e *headAndTail) Write(data []byte) (int, error) {
	const kept = 64 << 10
	if *e = append(*e, data...); len(*e) > 4*kept {
		*e = append((*e)[:kept], (*e)[len(*e)-kept:]...)
	}
	return len(data), nil
}
