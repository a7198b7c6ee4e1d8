package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

const (
	maxOptionsBytes = 16 << 10
	maxMoveCalls    = 64
	maxMoveGaps     = 50
)

// openPresets holds a worker's presets, one for each name and options.
type openPresets struct {
	mu   sync.Mutex
	open map[string]*preset.Preset
}

// preset returns a run's preset. A run without one gets one that changes nothing.
func (a *Activities) preset(ctx context.Context, ref wire.Preset) (*preset.Preset, error) {
	if ref.Name == "" {
		if ref.Options != nil {
			return nil, errors.New("options belong to a preset: name one, or leave them out")
		}
		return &preset.Preset{}, nil
	}
	known := a.reloader.options.Presets
	if len(known) == 0 {
		return nil, fmt.Errorf("this worker has no presets, so it cannot run %q: set Presets to presets.All in its activities.Options", clip.To(ref.Name, 100))
	}
	open := known[ref.Name].Open
	if open == nil {
		return nil, fmt.Errorf("there is no preset %q: use %s", clip.To(ref.Name, 100), strings.Join(slices.Sorted(maps.Keys(known)), " or "))
	}
	options, err := plan.Canonical(ref.Options)
	if err != nil || len(options) > maxOptionsBytes {
		return nil, fmt.Errorf("options must be a JSON object of at most %d bytes", maxOptionsBytes)
	}
	a.presets.mu.Lock()
	defer a.presets.mu.Unlock()
	key := ref.Name + string(options)
	if p := a.presets.open[key]; p != nil {
		return p, nil
	}
	p, err := open(context.WithoutCancel(ctx), preset.Env{Config: a.config, DataDir: a.dataDir, Tool: a.tools.Tool, Log: a.log}, options)
	if err != nil {
		return nil, fmt.Errorf("preset %s: %w", ref.Name, err)
	}
	if a.presets.open == nil {
		a.presets.open = map[string]*preset.Preset{}
	}
	a.presets.open[key] = p
	return p, nil
}

func (p *openPresets) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for _, open := range p.open {
		if open.Close != nil {
			errs = append(errs, open.Close())
		}
	}
	return errors.Join(errs...)
}

// catalog returns all that a run with that preset can call.
func (a *Activities) catalog(p *preset.Preset) plan.Catalog {
	tools := plan.Builtins(len(a.config.Models) > 0)
	maps.Copy(tools, a.tools.Catalog())
	if p.Keep != nil {
		maps.DeleteFunc(tools, func(_ string, t plan.Tool) bool { return !p.Keep(t) })
	}
	for _, t := range p.Tools {
		tools[t.Spec().Name] = t.Spec()
	}
	for _, r := range p.Routines {
		tools[r.Spec.Name] = r.Spec
	}
	return tools
}

// findTool returns a tool and the fingerprint of its settings, or nil if neither the preset nor the config has it.
func (a *Activities) findTool(ctx context.Context, ref wire.Preset, name string) (t Tool, settings string, err error) {
	p, err := a.preset(ctx, ref)
	if err != nil {
		return nil, "", err
	}
	if i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Spec().Name == name }); i >= 0 {
		t = p.Tools[i]
	} else {
		t, _ = a.tools.Tool(name)
	}
	return t, a.settings[a.sourceOf(p, name)], nil
}

// withDefaults adds to a run's limits those of a preset that neither it nor the config states.
func withDefaults(run, config, defaults plan.LimitSettings) plan.LimitSettings {
	var fields, stated map[string]json.RawMessage
	_ = json.Unmarshal(rawjson.MustEncode(defaults), &fields)
	_ = json.Unmarshal(rawjson.MustEncode(config), &stated)
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return stated[name] != nil })
	_ = json.Unmarshal(rawjson.MustEncode(run), &fields)
	var merged plan.LimitSettings
	_ = json.Unmarshal(rawjson.MustEncode(fields), &merged)
	return merged
}

// advance asks a routine for its next move.
func (a *Activities) advance(ctx context.Context, in wire.AdvanceInput) (out wire.Move, err error) {
	p, err := a.preset(ctx, in.Preset)
	if err != nil {
		return out, err
	}
	i := slices.IndexFunc(p.Routines, func(r preset.Routine) bool { return r.Spec.Name == in.Tool })
	if i < 0 {
		return out, fmt.Errorf("this worker has no tool %s", in.Tool)
	}
	load := func(v wire.Value) (data json.RawMessage) {
		if err == nil {
			data, err = a.load(ctx, v)
		}
		return data
	}
	progress := preset.Progress{Args: load(in.Args), State: load(in.State), Now: in.Now}
	for _, reply := range in.Replies {
		progress.Replies = append(progress.Replies, preset.Reply{Result: load(reply.Result), Error: reply.Error, Limit: reply.Limit})
	}
	if err != nil {
		return out, err
	}
	move, err := p.Routines[i].Next(ctx, progress)
	if err != nil {
		return out, err
	}
	if len(move.Calls) > maxMoveCalls {
		return out, fmt.Errorf("%s asked for %d calls at once, over the limit of %d", in.Tool, len(move.Calls), maxMoveCalls)
	}
	// A move can hold many prompts, and the state at every turn, so all but the
	// smallest of them go to the blob store.
	keep := func(data json.RawMessage) (v wire.Value) {
		switch {
		case err != nil:
		case len(data) <= 2<<10:
			v = wire.Inline(data)
		default:
			v, err = a.storeBlob(ctx, data)
		}
		return v
	}
	out = wire.Move{State: keep(move.State), Wait: plan.Duration(move.Wait), Result: keep(move.Result), Fault: clip.To(move.Fault, maxFaultBytes), Gaps: clipAll(move.Gaps)}
	for _, call := range move.Calls {
		if call.Tool == "" {
			call.Args = rawjson.MustEncode(jobArgs{Prompt: call.Prompt, Schema: call.Schema})
		}
		out.Calls = append(out.Calls, wire.RoutineCall{Title: clip.To(call.Title, 200), Tool: call.Tool, Task: call.Task, Args: keep(call.Args)})
	}
	return out, err
}

func clipAll(gaps []string) []string {
	var clipped []string
	for _, gap := range gaps[:min(len(gaps), maxMoveGaps)] {
		clipped = append(clipped, clip.To(gap, 1000))
	}
	return clipped
}
