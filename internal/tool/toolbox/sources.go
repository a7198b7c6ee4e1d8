package toolbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/activitytool"
	"github.com/planward/planward/internal/tool/cmdtool"
	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/internal/tool/mcptool"
	"github.com/planward/planward/internal/tool/oauth"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
)

// startTimeout bounds the opening of one source. It leaves npx and uvx time to fetch a server.
const startTimeout = time.Minute

// openTools opens the config's tools, and its MCP servers, OpenAPI specs and databases in
// parallel. The faults of each server and spec are in its Offer, and not in o.
func (o *opener) openTools(ctx context.Context) (offers []Offer) {
	var parts []*opener
	var opening sync.WaitGroup
	start := func(kind, name string, open func(*opener)) {
		part := &opener{config: o.config, dataDir: o.dataDir, redactor: o.redactor, log: o.log}
		parts, offers = append(parts, part), append(offers, Offer{Key: []string{kind, name}})
		opening.Go(func() { open(part) })
	}
	for _, name := range slices.Sorted(maps.Keys(o.config.MCP)) {
		start("mcp", name, func(part *opener) { part.openMCP(ctx, name, o.config.MCP[name]) })
	}
	for _, name := range slices.Sorted(maps.Keys(o.config.OpenAPI)) {
		start("openapi", name, func(part *opener) { part.openAPI(ctx, name, o.config.OpenAPI[name]) })
	}
	for _, name := range slices.Sorted(maps.Keys(o.config.SQL)) {
		start("sql", name, func(part *opener) { part.openDatabase(ctx, name, o.config.SQL[name]) })
	}
	for name, t := range o.config.Tools {
		o.openTool(name, t)
	}
	opening.Wait()
	for i, part := range parts {
		for _, e := range part.entries {
			offers[i].Tools = append(offers[i].Tools, e.Spec())
		}
		offers[i].Faults, offers[i].LeftOut = part.faults, part.leftOut
		o.entries, o.servers = append(o.entries, part.entries...), append(o.servers, part.servers...)
	}
	return offers
}

func (o *opener) openTool(name string, t config.Tool) {
	spec := apply(plan.Tool{Name: name, Input: placeholderSchema(t.HTTP)}, t.Settings)
	e := &entry{key: []string{"tools", name}, fixed: t.Fixed, limiter: throttle.New(t.RateLimit)}
	var err error
	switch {
	case t.HTTP != nil:
		e.source = "http"
		endpoint := t.HTTP.Endpoint()
		endpoint.IdempotencyHeader = t.IdempotencyHeader
		e.Tool, err = httptool.New(spec, endpoint, o.redactor)
	case t.Activity != nil:
		e.source = "activity"
		e.Tool = activitytool.New(spec, t.Activity.TaskQueue, cmp.Or(t.Activity.Name, name), o.redactor)
	case len(t.Command) > 0:
		e.source = "command"
		e.Tool = cmdtool.New(spec, subprocess.Program{Args: t.Command, Env: t.Env, Dir: o.config.Dir}, o.redactor)
	default:
		err = errors.New("the tool has no source")
	}
	if err != nil {
		o.fault(e.key, "%v", err)
		return
	}
	o.readReplies(e, t.Settings)
	o.add(e)
}

func (o *opener) openMCP(ctx context.Context, name string, c config.MCPServer) {
	server := mcptool.New(mcptool.Options{
		Name:    name,
		Program: subprocess.Program{Args: append([]string{c.Command}, c.Args...), Env: c.Env, Dir: c.Cwd},
		URL:     c.URL, Headers: c.Headers, SSE: c.Type == "sse", SignIn: oauth.For(o.dataDir, name, c.URL),
		TrustHints: c.TrustHints, Redactor: o.redactor, Log: o.log,
	})
	o.servers = append(o.servers, server)

	key := []string{"mcp", name}
	timeout := cmp.Or(c.StartTimeout.Std(), startTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	specs, err := server.List(ctx)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		o.fault(key, "the server was not ready in %s (%v): check that it speaks MCP, or raise start_timeout", timeout, err)
	case errors.Is(err, tool.ErrSignIn):
		o.fault(key, "%v", err)
	case err != nil && strings.Contains(c.Command, " ") && len(c.Args) == 0:
		o.fault(key, "cannot start the server: command is the program alone, so put its arguments under args")
	case err != nil:
		o.fault(key, "cannot open the server: %v", err)
	default:
		c.Exclude = slices.Concat(c.Exclude, switchedOff(c.Switches, specs))
		o.addSelected(key, c.Selection, specs, func(i int, spec plan.Tool) (tool.Tool, error) {
			return server.Tool(specs[i].Name, spec), nil
		})
	}
}

// switchedOff names the tools that a client's file turns off.
func switchedOff(s config.ToolSwitches, offered []plan.Tool) (names []string) {
	for _, spec := range offered {
		if matches(s.Off, spec.Name) || slices.ContainsFunc(s.Only, func(only []string) bool { return !matches(only, spec.Name) }) {
			names = append(names, spec.Name)
		}
	}
	return names
}

// addSelected adds the tools of a source that the config picks, under their full names.
func (o *opener) addSelected(key []string, s config.Selection, offered []plan.Tool, build func(int, plan.Tool) (tool.Tool, error)) {
	own := make([]string, len(offered))
	for i, spec := range offered {
		own[i] = spec.Name
	}
	// A misspelt name would silently drop a safeguard, such as an exclusion or a confirm.
	for field, patterns := range map[string][]string{"include": s.Include, "exclude": s.Exclude} {
		for _, pattern := range patterns {
			if !slices.ContainsFunc(own, func(name string) bool { return matches([]string{pattern}, name) }) {
				o.fault(append(slices.Clip(key), field), "no tool matches %q: %s", pattern, suggest(key[1], pattern, own))
			}
		}
	}
	for name := range s.Tools {
		if !slices.Contains(own, name) {
			o.fault(append(slices.Clip(key), "tools", name), "there is no such tool: %s", suggest(key[1], name, own))
		}
	}
	names, shared := tool.Names(key[1], own), throttle.New(s.RateLimit)
	for i, spec := range offered {
		name := spec.Name
		if s.Include != nil && !matches(s.Include, name) || matches(s.Exclude, name) {
			continue
		}
		spec.Name, spec.Timeout = names[name], s.Timeout
		if !o.vetted && !o.usable(plan.Tool{Name: spec.Name, Input: spec.Input}) {
			spec.Input = nil
		}
		if !o.vetted && !o.usable(plan.Tool{Name: spec.Name, Output: spec.Output}) {
			spec.Output = nil
		}
		e := &entry{source: strings.Join(key, " "), key: append(slices.Clip(key), "tools", name), fixed: s.Tools[name].Fixed}
		e.limiter = cmp.Or(throttle.New(s.Tools[name].RateLimit), shared)
		var err error
		if e.Tool, err = build(i, apply(spec, s.Tools[name])); err != nil {
			o.fault(e.key, "%v", err)
			continue
		}
		_, configured := s.Tools[name]
		e.vetted = o.vetted && !configured
		o.readReplies(e, s.Tools[name])
		o.add(e)
	}
}

// usable reports whether a source's schema can be kept. A broken one is no
// fault of the config: the user cannot fix it, and the tool still checks its own arguments.
func (o *opener) usable(spec plan.Tool) bool {
	err := plan.Catalog{spec.Name: spec}.Check(nil)
	if err != nil {
		o.log.Warn("ignoring a broken schema", zap.Error(err))
	}
	return err == nil
}

func matches(patterns []string, name string) bool {
	// path.Match would stop * at a slash, which means nothing in a tool's name.
	flat := strings.NewReplacer("/", "\x00").Replace
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(flat(pattern), flat(name))
		return ok || pattern == name
	})
}

func suggest(source, name string, known []string) string {
	const shown = 30
	if near := yamldoc.Nearest(strings.TrimPrefix(name, source+"_"), known); near != "" {
		return `did you mean "` + near + `"?`
	}
	if len(known) == 0 {
		return source + " has no tools"
	}
	known = slices.Sorted(slices.Values(known))
	if len(known) > shown {
		known = append(known[:shown], "…")
	}
	return source + " has " + strings.Join(known, ", ")
}
