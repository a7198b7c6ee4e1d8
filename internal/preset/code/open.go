// Package code is the code preset: tools that read a repository by its structure
// and change it a declaration at a time, and the lint that knows a plan compiles
// before anybody is asked to approve it.
package code

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/code/gomodule"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/functool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/plan"
)

//go:embed instructions.tmpl
var instructions string

//go:embed examples.tmpl
var examples string

const Name = "code"

type Options struct {
	// Dir is the repository's absolute path on the worker.
	Dir string `json:"dir"`
}

var (
	defaultProtected = tree.Patterns{"/.github", "/.gitlab-ci.yml", "/vendor"}
	defaultHidden    = tree.Patterns{".env", ".env.*", "*.pem", "*.key", ".netrc", ".npmrc"}
)

// A repository is the preset's state for one folder.
type repository struct {
	dir               string
	settings          config.Code
	protected, hidden tree.Patterns
	// env is added to the minimal environment of every command.
	env      map[string]string
	redactor *secret.Redactor
	journal  journal

	// busy is held while the loader is in use, or a file is being changed.
	busy   chan struct{}
	loader *gomodule.Loader
}

// Open makes the preset for the repository that the options name.
func Open(_ context.Context, env preset.Env, options json.RawMessage) (*preset.Preset, error) {
	r, err := openRepository(env, options)
	if err != nil {
		return nil, err
	}
	var tools toolset
	r.addReads(&tools)
	r.addQueries(&tools)
	r.addWrites(&tools)
	r.addVerify(&tools)
	return &preset.Preset{
		Instructions: instructions,
		Tools:        tools.list,
		// A write from the config could change the repository behind lint's back.
		Keep: func(t plan.Tool) bool {
			return t.Name == plan.ToolSubplan || !t.Writes() && t.Name != plan.ToolLLM && t.Name != plan.ToolWait
		},
		Limits:       plan.LimitSettings{Explore: new(40), MaxSteps: new(100), MaxToolCalls: new(200), MaxReplans: new(5)},
		Review:       plan.ReviewNever,
		ApprovesPlan: true,
		Compose:      compose,
		Parse:        parse,
		Amend:        r.amend,
		Lint:         r.lint,
	}, tools.err
}

func openRepository(env preset.Env, options json.RawMessage) (*repository, error) {
	dir, err := readDir(options)
	if err != nil {
		return nil, err
	}
	dataDir, err := filepath.Abs(env.DataDir)
	if err != nil {
		return nil, err
	}
	r := &repository{
		dir: dir, settings: env.Config.Code, env: goEnvironment(), redactor: secret.NewRedactor(env.Config.Secrets()),
		journal: journal(filepath.Join(dataDir, "code")), busy: make(chan struct{}, 1),
		protected: defaultProtected, hidden: defaultHidden,
	}
	if r.settings.Protected != nil {
		r.protected = r.settings.Protected
	}
	if r.settings.Hidden != nil {
		r.hidden = r.settings.Hidden
	}
	// A plan that could write the config could choose the commands that verify it.
	r.hidden = slices.Concat(r.hidden, tree.Patterns{".planward", ".planward-*.tmp", "/planward.yaml", "/planward.yml"})
	for _, own := range []string{env.Config.Path, env.Config.Blobs, dataDir, filepath.Join(dataDir, access.Dir)} {
		if below, inside := preset.Relative(dir, own); inside && own != "" && below != "." {
			r.hidden = append(r.hidden, tree.Exactly(below))
		}
	}
	maps.Copy(r.env, r.settings.Env)
	r.loader = gomodule.NewLoader(dir, subprocess.Program{Args: []string{"go"}, Env: r.env}.Command().Env, r.settings.Tags)

	if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
		if r.settings.Verify == nil {
			return nil, fmt.Errorf("%s has no go.mod: name a module's root, or list the commands that check it under code.verify in the config", dir)
		}
	} else if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("go is not on PATH, and a Go module cannot be checked without it")
	}
	return r, nil
}

// Paths returns the repository that the options name.
func Paths(c *config.Config, options json.RawMessage) ([]preset.Path, error) {
	o, err := parseOptions(options)
	return []preset.Path{{Option: "dir", Name: o.Dir, Roots: c.Code.Roots, RootsKey: "code.roots"}}, err
}

func parseOptions(options json.RawMessage) (o Options, err error) {
	decoder := json.NewDecoder(bytes.NewReader(options))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil || !filepath.IsAbs(o.Dir) {
		return o, errors.New(`the options must be {"dir": "the repository's absolute path"}`)
	}
	return o, nil
}

func readDir(options json.RawMessage) (string, error) {
	o, err := parseOptions(options)
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(o.Dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", o.Dir)
	}
	if slices.Contains(strings.Split(filepath.ToSlash(dir), "/"), ".git") {
		return "", fmt.Errorf("%s is inside .git: name the repository itself", o.Dir)
	}
	return dir, nil
}

// goEnvironment returns the go command's settings, but for any with a password in it.
func goEnvironment() map[string]string {
	env := map[string]string{}
	for name := range strings.FieldsSeq(`GOROOT GOPATH GOCACHE GOMODCACHE GOENV GOFLAGS GOTOOLCHAIN GOEXPERIMENT GOTMPDIR GOWORK GOOS GOARCH
		GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB CGO_ENABLED CC CXX XDG_CACHE_HOME XDG_CONFIG_HOME`) {
		if value, set := os.LookupEnv(name); set && (!strings.Contains(value, "://") || !strings.Contains(value, "@")) {
			env[name] = value
		}
	}
	return env
}

// with calls do with a fresh view of the repository, one call at a time.
func (r *repository) with(ctx context.Context, do func(*tree.View) error) error {
	select {
	case r.busy <- struct{}{}:
		defer func() { <-r.busy }()
	case <-ctx.Done():
		return ctx.Err()
	}
	view, err := tree.Open(r.dir, r.hidden)
	if err != nil {
		return err
	}
	defer view.Close()
	return do(view)
}

// A toolset collects tools, and the errors of making them.
type toolset struct {
	list []tool.Tool
	err  error
}

func add[In, Out any](set *toolset, spec plan.Tool, fn func(context.Context, In) (Out, error)) {
	t, err := functool.New(spec, fn)
	set.list, set.err = append(set.list, t), errors.Join(set.err, err)
}

// addViewing adds a tool that works on a view. When it fails it has had no effect.
func addViewing[In, Out any](r *repository, set *toolset, spec plan.Tool, fn func(context.Context, *tree.View, In) (Out, error)) {
	spec.Timeout = plan.Duration(toolTimeout)
	add(set, spec, func(ctx context.Context, in In) (out Out, err error) {
		err = r.with(ctx, func(view *tree.View) (err error) {
			if err := lease.Check(ctx); err != nil {
				return err
			}
			out, err = fn(ctx, view, in)
			return err
		})
		switch {
		case err == nil:
			return out, nil
		case ctx.Err() != nil, errors.Is(err, lease.ErrEnded):
			return out, &tool.Error{Outcome: tool.Busy, Err: err}
		}
		return out, &tool.Error{Outcome: tool.Refused, Err: err}
	})
}
