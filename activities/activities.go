// Package activities holds all that a run does outside its workflow: model
// calls, tool calls, and the checks whose results the history keeps. It also
// defines Tool, for adding a program's own tools to those of the config.
package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/lessons"
	"github.com/planward/planward/internal/tool/activitytool"
	"github.com/planward/planward/internal/tool/standin"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.uber.org/zap"
)

// Options say where the activities get their models and tools. The zero value
// reads planward.yaml in the working folder, if there is one.
type Options struct {
	// ConfigFile is the config's path.
	ConfigFile string
	// ConfigText, if set, is used in place of a file.
	ConfigText []byte
	// DataDir holds the default blob folder. If empty, it is .planward beside the config.
	DataDir string
	// Tools are added to those of the config.
	Tools []Tool
	// Presets are those that a run may name: presets.All, or none.
	Presets Presets
	// Logger may be nil.
	Logger *zap.Logger
}

// Presets are kinds of work, such as research, by name.
type Presets map[string]preset.Kind

// Activities are a worker's connections to its models, tools and blob store.
type Activities struct {
	reloader *reloader
	// inUse counts the activities under way, which keep the tools open when the config has changed.
	inUse sync.WaitGroup

	config   *config.Config
	settings fingerprint.Set
	tools    *toolbox.Box
	models   map[string]*model.Client
	limiters map[string]*throttle.Limiter
	blobs    *blob.Store
	// shownLessons go to the planner, and newLessons takes those of each run. Either may be nil.
	shownLessons, newLessons *lessons.Book
	// standIn is nil unless this worker serves an evaluation.
	standIn  *standin.Setup
	redactor *secret.Redactor
	log      *zap.Logger
	dataDir  string
	presets  openPresets
	// windows maps a model's key to the context window that its endpoint reported.
	windows sync.Map
}

// Open reads the config and connects to its tool sources.
func Open(ctx context.Context, o Options) (*Activities, error) {
	c, stamp, err := loadConfig(ctx, o)
	if err != nil {
		return nil, err
	}
	a := &Activities{log: cmp.Or(o.Logger, zap.NewNop()), standIn: standin.From(ctx)}
	a.reloader = &reloader{options: o, current: a, stamp: stamp}
	for _, t := range o.Tools {
		if broken, ok := t.(brokenTool); ok {
			return nil, broken.err
		}
	}
	a.dataDir = cmp.Or(o.DataDir, config.DataDir(o.ConfigFile))
	if _, err := backup.RestoredAt(a.dataDir); err != nil {
		return nil, err
	}
	if a.blobs, err = blob.OpenSealed(ctx, cmp.Or(c.Blobs, filepath.Join(a.dataDir, "blobs")), c.Keys()); err != nil {
		return nil, c.Errors([]config.Fault{c.Fault([]string{"blobs"}, "%v", err)})
	}
	if err := a.blobs.CheckKeys(ctx); err != nil {
		return nil, errors.Join(c.Errors([]config.Fault{c.Fault([]string{"encryption"}, "%v", err)}), a.blobs.Close())
	}
	if err := a.configure(ctx, c); err != nil {
		return nil, errors.Join(err, a.blobs.Close())
	}
	return a, nil
}

// configure connects to the models and tools of a config.
func (a *Activities) configure(ctx context.Context, c *config.Config) (err error) {
	a.config, a.settings, a.redactor = c, fingerprint.Of(c), secret.NewRedactor(c.Secrets())
	a.models, a.limiters = map[string]*model.Client{}, map[string]*throttle.Limiter{}
	for key, endpoint := range c.Models {
		a.models[key], a.limiters[key] = model.NewClient(endpoint), throttle.New(endpoint.RateLimit)
	}
	a.openLessons()
	a.tools, err = toolbox.OpenIn(ctx, c, a.dataDir, a.reloader.options.Tools, a.log)
	return err
}

// loadConfig also returns the stamp of the files that it read, if any.
func loadConfig(ctx context.Context, o Options) (*config.Config, string, error) {
	if s := standin.From(ctx); s != nil {
		return s.Config, "", nil
	}
	if o.ConfigText == nil {
		return loadStamped(o.ConfigFile)
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, "", fmt.Errorf("find the working folder: %w", err)
	}
	c, err := config.Parse(o.ConfigText, dir)
	return c, "", err
}

// Register adds the activities to a worker that also runs planward's workflows.
func (a *Activities) Register(w worker.Registry) {
	r := a.reloader
	for name, fn := range map[string]any{
		wire.CallTool:     callActivity(r, (*Activities).callTool),
		wire.SendWrite:    callActivity(r, (*Activities).callTool),
		wire.CallModel:    callActivity(r, (*Activities).callModel),
		wire.Inherit:      a.inherit,
		wire.AwaitChild:   awaitChild,
		wire.ReadEarlier:  readEarlier,
		wire.Relay:        localActivity(r, (*Activities).relay),
		wire.Project:      localActivity(r, (*Activities).project),
		wire.Identify:     localActivity(r, (*Activities).identify),
		wire.Compute:      localActivity(r, (*Activities).compute),
		wire.LoadSetup:    localActivity(r, (*Activities).loadSetup),
		wire.Check:        localActivity(r, (*Activities).check),
		wire.Prepare:      localActivity(r, (*Activities).prepare),
		wire.PrepareBatch: localActivity(r, (*Activities).prepareBatch),
		wire.Judge:        localActivity(r, (*Activities).judge),
		wire.ListItems:    localActivity(r, (*Activities).listItems),
		wire.Collect:      localActivity(r, (*Activities).collect),
		wire.Compose:      localActivity(r, (*Activities).compose),
		wire.Reroute:      localActivity(r, (*Activities).reroute),
		wire.Interpret:    localActivity(r, (*Activities).interpret),
		wire.Conclude:     localActivity(r, (*Activities).conclude),
		wire.Archive:      localActivity(r, (*Activities).archive),
		wire.Advance:      localActivity(r, (*Activities).advance),
		wire.PlanUndo:     localActivity(r, (*Activities).planUndo),
		wire.Load:         localActivity(r, (*Activities).load),
		wire.Learn:        withLatestConfig(r, (*Activities).learn),
		wire.ListTargets:  withLatestConfig(r, (*Activities).listTargets),
		wire.Deliver:      withLatestConfig(r, (*Activities).deliver),
	} {
		w.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
	activitytool.Register(w)
}

// Catalog returns the tools of the config and the options, without the built-in ones.
func (a *Activities) Catalog() plan.Catalog {
	latest := a.reloader.latest(nil)
	defer latest.inUse.Done()
	return latest.tools.Catalog()
}

// Close ends the connections. Stop the worker first.
func (a *Activities) Close() error { return errors.Join(a.reloader.close(), a.blobs.Close()) }

func (a *Activities) closeTools() error { return errors.Join(a.presets.close(), a.tools.Close()) }

// localActivity makes an activity that is safe to repeat. Only an error of the blob store can
// be transient, so only that is retried; anything else would fail the same way for ever.
func localActivity[In, Out any](r *reloader, fn method[In, Out]) func(context.Context, In) (Out, error) {
	return withLatestConfig(r, func(a *Activities, ctx context.Context, in In) (out Out, err error) {
		defer func() {
			if p := recover(); p != nil {
				a.log.Error("internal error", zap.Any("panic", p), zap.StackSkip("stack", 1))
				err = fmt.Errorf("internal error: %v", p)
			}
			switch {
			case err == nil, isHandBack(err):
			case isTransient(err):
				a.log.Error("the blob store failed; the run waits and tries again", zap.String("cause", a.redactor.Text(err.Error())))
				err = temporal.NewApplicationError(a.redactor.Text(err.Error()), "BlobStore")
			default:
				err = temporal.NewNonRetryableApplicationError(a.redactor.Text(err.Error()), wire.ErrorBadInput, nil)
			}
		}()
		return fn(a, ctx, in)
	})
}
