// Package doctor checks everything that a run needs, and says how to fix each problem. It calls none of the
// config's tools, starts no run and creates no data folder.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
)

// KindConfig is the kind of the checks whose faults are in the config's own text.
const KindConfig = "config"

type Options struct {
	ConfigFile, DataDir, Queue string
	// Cluster names the cluster and its namespace. It is "" for the embedded server.
	Cluster string
	// Connect is called at most once, and not for a data folder that does not exist.
	Connect   func(context.Context) (*runs.Client, error)
	OpenBlobs func(context.Context) (*blob.Store, error)
	// Timeout bounds the checks, which all run at once.
	Timeout time.Duration
	Log     *zap.Logger
}

type checker struct {
	Options
	config *config.Config
	// client is nil, with no error, while there is no data folder.
	client func() (*runs.Client, error)
}

// A probe makes one check or a few.
type probe func(context.Context) []view.Check

// Run makes every check. They come back in a fixed order, and hold no secret.
func Run(ctx context.Context, o Options) []view.Check {
	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	e := &checker{Options: o}
	e.client = sync.OnceValues(func() (*runs.Client, error) {
		if o.Cluster == "" && absent(o.DataDir) {
			return nil, nil
		}
		return o.Connect(ctx)
	})
	var err error
	if e.config, err = config.Load(o.ConfigFile); err != nil {
		bad, ok := errors.AsType[*config.Error](err)
		if !ok {
			bad = &config.Error{Faults: []config.Fault{{Message: err.Error()}}}
		}
		return configFaults(bad.Faults)
	}
	probes := slices.Concat(e.models(), e.tools(), e.evidence(), []probe{e.blobs, e.temporal})
	results := make([][]view.Check, len(probes))
	var probing sync.WaitGroup
	for i, p := range probes {
		probing.Go(func() { results[i] = p(ctx) })
	}
	probing.Wait()

	checks := slices.Concat(results...)
	slices.SortStableFunc(checks, func(a, b view.Check) int { return rank(a) - rank(b) })
	redactor := secret.NewRedactor(e.config.Secrets())
	for i, c := range checks {
		checks[i].Name, checks[i].Detail, checks[i].Fix = redactor.Text(c.Name), redactor.Text(c.Detail), redactor.Text(c.Fix)
	}
	return checks
}

func rank(c view.Check) int {
	if c.Kind == KindConfig {
		return 0
	}
	return 1
}

// A subject is the thing that a check is about.
type subject struct{ kind, name string }

func (s subject) ok(format string, args ...any) []view.Check {
	return s.check(view.CheckOK, fmt.Sprintf(format, args...), "")
}

func (s subject) warn(detail, fix string) []view.Check {
	return s.check(view.CheckWarning, detail, fix)
}

func (s subject) fault(detail, fix string) []view.Check { return s.check(view.CheckFault, detail, fix) }

func (s subject) check(status, detail, fix string) []view.Check {
	return []view.Check{{Kind: s.kind, Name: s.name, Status: status, Detail: detail, Fix: fix}}
}

// failed is a fault from an error, unless the real cause is that time ran out.
func (e *checker) failed(ctx context.Context, s subject, err error, fix string) []view.Check {
	if ctx.Err() != nil {
		return s.fault(fmt.Sprintf("no answer in %s", e.Timeout), "if it is only slow, raise --timeout; otherwise "+fix)
	}
	return s.fault(err.Error(), fix)
}

// at names a key with its place in the file.
func (e *checker) at(key ...string) string {
	f := e.config.Fault(key, "")
	if f.Line == 0 {
		return f.Key
	}
	return fmt.Sprintf("%s (%s:%d)", f.Key, f.File, f.Line)
}

func configFaults(faults []config.Fault) []view.Check {
	var checks []view.Check
	for _, f := range faults {
		place := cmp.Or(f.File, "environment")
		if f.Line > 0 {
			place += fmt.Sprintf(":%d", f.Line)
		}
		detail, fix := advice(f.Message, "correct "+cmp.Or(f.Key, place))
		if f.Key != "" {
			detail = f.Key + ": " + detail
		}
		checks = append(checks, subject{KindConfig, place}.fault(detail, fix)...)
	}
	return checks
}

// remedies are the words with which the advice at the end of planward's errors begins.
var remedies = strings.Fields("add check choose correct create did give if install keep lower make move name pass put raise remove rename route save set shorten turn use write")

// advice splits an error message into its cause and its fix. If the message has no fix, it returns fallback as
// the fix.
func advice(message, fallback string) (cause, fix string) {
	for at := len(message); ; {
		if at = strings.LastIndex(message[:at], ": "); at < 0 {
			return message, fallback
		}
		rest := message[at+2:]
		// Text in brackets is a quotation of some other program.
		if verb, _, _ := strings.Cut(rest, " "); slices.Contains(remedies, verb) && strings.Count(rest, "(") == strings.Count(rest, ")") {
			return message[:at], rest
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
