// Bench measures planward beside a bare Temporal workflow, LangGraph and Eino,
// on one scripted model and one set of HTTP tools. See docs/performance.md.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/spf13/pflag"
)

type benchmark struct {
	name, title string
	run         func(context.Context, *lab, *report.Row) error
}

var benchmarks = []benchmark{
	{"chain", "a chain of instant tools", chain},
	{"loop", "independent writes in a loop, beside the release", loop},
	{"graphs", "the graphs of FanOutQA", graphs},
	{"calls", "model calls and tokens, on a scripted model", calls},
	{"long", "a long plan beside a shorter one", long},
	{"cluster", "many runs on PostgreSQL, with faults", clusterFaults},
	{"waiting", "many runs waiting for approval", waiting},
	{"changes", "a large change set beside a smaller one", changes},
	{"startup", "one step, from start to exit", startup},
}

type options struct {
	quick               bool
	rounds              int
	seed                uint64
	json, profile, data string
	reuse               []string
}

// A skip is the error of a benchmark, or a side, that lacks something it needs.
type skip struct{ error }

func isSkip(err error) bool { return errors.As(err, new(skip)) }

func skipf(format string, args ...any) error { return skip{fmt.Errorf(format, args...)} }

func main() {
	log.SetFlags(log.Ltime)
	var o options
	pflag.BoolVar(&o.quick, "quick", false, "use small sizes, to see that it all works")
	pflag.IntVar(&o.rounds, "rounds", 0, "repeat each measurement `N` times, in place of its own default")
	pflag.Uint64Var(&o.seed, "seed", 1, "the `seed` of the graphs' order and tool times")
	pflag.StringVar(&o.json, "json", "", "save the results to `FILE` (default: results.json in the cache folder)")
	pflag.StringVar(&o.profile, "profile", "", "leave CPU and heap profiles of planward's workers in `DIR`")
	pflag.StringVar(&o.data, "data", "", "the `DIR` that holds fanoutqa/questions.jsonl (default: ../../shared/data)")
	pflag.StringSliceVar(&o.reuse, "reuse", nil, "do not rebuild these `programs`: planward, worker, profiled, release, bare, eino")
	pflag.Usage = usage
	pflag.Parse()
	chosen, err := choose(pflag.Args())
	if err == nil && o.rounds < 0 {
		err = fmt.Errorf("--rounds is %d, but must be 1 or more", o.rounds)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if err := run(o, chosen); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: go -C bench run . [flags] [benchmark...]\n\nBenchmarks, all by default:\n")
	for _, b := range benchmarks {
		fmt.Fprintf(os.Stderr, "  %-8s %s\n", b.name, b.title)
	}
	fmt.Fprintf(os.Stderr, "\nFlags:\n%s\nExample:\n  go -C bench run . --quick chain startup\n", pflag.CommandLine.FlagUsages())
}

func choose(names []string) (chosen []benchmark, err error) {
	if len(names) == 0 {
		return benchmarks, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no benchmark %q: --help lists them", name)
		}
		chosen = append(chosen, benchmarks[i])
	}
	return chosen, nil
}

// run fails if a benchmark did. A missed target is a result, and no failure.
func run(o options, chosen []benchmark) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	builder, err := newBuilder(ctx, o)
	if err != nil {
		return err
	}
	o.json = cmp.Or(o.json, filepath.Join(builder.cache, "results.json"))
	size := fullSize
	if o.quick {
		size = quickSize
	}
	results := report.Report{Format: 1, Scale: size.name, Machine: describeMachine(ctx, builder.root)}
	if err := save(o.json, results); err != nil {
		return err
	}
	machine := report.Table{Head: []string{"Scale", size.name}}
	for _, fact := range results.Machine {
		machine.Add(fact.Name, fact.Value)
	}
	fmt.Println(machine.Markdown())
	var failures []error
	for _, b := range chosen {
		if ctx.Err() != nil {
			break
		}
		row := measure(ctx, b, &lab{options: o, builder: builder, size: size, name: b.name})
		results.Rows = append(results.Rows, row)
		fmt.Println(row.Markdown())
		if row.Failed != "" {
			failures = append(failures, fmt.Errorf("%s: %s", b.name, row.Failed))
		}
		failures = append(failures, save(o.json, results))
	}
	if len(chosen) > 1 {
		fmt.Printf("## Verdicts\n\n%s\n", report.Verdicts(results.Rows...).Markdown())
	}
	if o.quick {
		fmt.Println("These sizes are not those of the targets, so the verdicts show only that the benchmarks run.")
	}
	log.Print("The results are in ", o.json)
	return errors.Join(failures...)
}

func measure(ctx context.Context, b benchmark, l *lab) (row *report.Row) {
	// A side that hangs must not cost the benchmarks after it.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	row = &report.Row{Name: b.name, Title: b.title}
	began := time.Now()
	defer func() {
		if fault := recover(); fault != nil {
			row.Failed = fmt.Sprint("panic: ", fault)
		}
		l.close(row)
		row.Seconds = time.Since(began).Seconds()
		log.Printf("%s took %.0f s", b.name, row.Seconds)
	}()
	err := l.open()
	if err == nil {
		err = b.run(ctx, l, row)
	}
	if isSkip(err) {
		row.Skipped = err.Error()
	} else if err != nil {
		row.Failed = err.Error()
	}
	return row
}

func save(path string, results report.Report) error {
	data, err := json.MarshalIndent(results, "", " ")
	if err == nil {
		err = os.WriteFile(path, append(data, '\n'), 0o644)
	}
	if err != nil {
		return fmt.Errorf("save the results: %w", err)
	}
	return nil
}
