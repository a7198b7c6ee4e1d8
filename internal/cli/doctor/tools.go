package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool/cmdtool"
	"github.com/planward/planward/internal/tool/openapitool"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/internal/view"
)

// tools has one probe for each server or queue, however many tools share it.
func (e *checker) tools() []probe {
	servers, queues := map[string][]string{}, map[string][]string{}
	var probes []probe
	for _, name := range sortedKeys(e.config.Tools) {
		switch t := e.config.Tools[name]; {
		case t.HTTP != nil:
			servers[origin(t.HTTP.URL)] = append(servers[origin(t.HTTP.URL)], name)
		case t.Activity != nil:
			queues[t.Activity.TaskQueue] = append(queues[t.Activity.TaskQueue], name)
		default:
			probes = append(probes, func(context.Context) []view.Check { return e.command(name) })
		}
	}
	for _, server := range sortedKeys(servers) {
		probes = append(probes, func(ctx context.Context) []view.Check {
			s, names := subject{"http", server}, servers[server]
			how, err := reach(ctx, server)
			if err != nil {
				return e.failed(ctx, s, fmt.Errorf("%w, so %s cannot be called", err, some(names)), remedy(err, e.at("tools", names[0], "http", "url")))
			}
			return s.ok("%s, for %s", how, some(names))
		})
	}
	for _, queue := range sortedKeys(queues) {
		probes = append(probes, func(ctx context.Context) []view.Check { return e.activityQueue(ctx, queue, queues[queue]) })
	}
	return append(probes, e.catalog)
}

func some(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

var scripts = []string{".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".php", ".pl", ".ps1"}

func (e *checker) command(name string) []view.Check {
	s, args := subject{"command", name}, e.config.Tools[name].Command
	path, err := cmdtool.Find(subprocess.Program{Args: args, Dir: e.config.Dir})
	if err != nil {
		return s.fault(advice(err.Error(), "correct "+e.at("tools", name, "command")))
	}
	if len(args) > 1 && slices.Contains(scripts, filepath.Ext(args[1])) && !strings.Contains(args[1], " ") {
		script := args[1]
		if !filepath.IsAbs(script) {
			script = filepath.Join(e.config.Dir, script)
		}
		if absent(script) {
			return s.warn("there is no file "+script, "if it is the tool's script, correct "+e.at("tools", name, "command"))
		}
	}
	return s.ok("runs %s", path)
}

// catalog opens the MCP servers and OpenAPI specs, and then checks what of the
// config depends on their tools.
func (e *checker) catalog(ctx context.Context) []view.Check {
	found := toolbox.Inspect(ctx, e.config, e.DataDir, e.Log)
	checks := configFaults(append(found.Faults, e.unpriced()...))
	switch s := (subject{KindConfig, cmp.Or(e.config.Path, "environment")}); {
	case len(checks) > 0:
	case e.config.Path == "":
		checks = s.warn("there is no planward.yaml here, so plans have only the built-in tools", "write one with planward init, or name one with --config")
	case !found.Whole:
		checks = s.ok("loads; its references to tools are checked once every source opens")
	default:
		checks = s.ok("loads, and its schemas, rules and references are valid")
	}
	checks = append(checks, e.approvers()...)
	if note := e.config.IgnoredNote(); note != "" {
		checks = append(checks, subject{KindConfig, e.config.MCPFile}.ok("%s", note)...)
	}
	for _, offer := range found.Offers {
		checks = append(checks, e.offer(ctx, offer)...)
	}
	return checks
}

func (e *checker) offer(ctx context.Context, offer toolbox.Offer) []view.Check {
	s := subject{offer.Key[0], offer.Key[1]}
	var checks []view.Check
	for _, f := range offer.Faults {
		cause, fix := advice(f.Message, "correct "+e.home(offer.Key))
		if strings.Contains(cause, context.DeadlineExceeded.Error()) {
			checks = append(checks, e.failed(ctx, s, errors.New(cause), fix)...)
		} else {
			checks = append(checks, s.fault(cause, fix)...)
		}
	}
	if len(checks) > 0 {
		return checks
	}
	writes := 0
	for _, t := range offer.Tools {
		if t.Writes() {
			writes++
		}
	}
	detail := "offers " + view.Count(len(offer.Tools)-writes, "read") + " and " + view.Count(writes, "write")
	switch {
	case len(offer.Tools) == 0:
		return s.warn("offers no tools", "check include and exclude, or remove "+e.home(offer.Key))
	case s.kind == "openapi":
		for _, reason := range offer.LeftOut {
			checks = append(checks, s.warn("leaves out "+reason, "fix the spec, or name the operation under exclude")...)
		}
		return append(checks, e.api(ctx, s, detail)...)
	case writes == len(offer.Tools) && !e.config.MCP[s.name].TrustHints:
		detail += "; without trust_hints, each tool counts as a write"
	}
	return s.ok("%s", detail)
}

// home says where a source is configured, which for an MCP server may be another file.
func (e *checker) home(key []string) string {
	if key[0] == "mcp" && e.config.MCPFile != "" {
		return fmt.Sprintf("the server %s, in %s or under mcp, where disabled: true leaves it out", key[1], e.config.MCPFile)
	}
	return e.at(key...)
}

// api connects to the servers that a spec's operations would be sent to.
func (e *checker) api(ctx context.Context, s subject, detail string) []view.Check {
	c := e.config.OpenAPI[s.name]
	// A slow source beside this one may have used up the time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(e.Timeout, connectTimeout))
	defer cancel()
	api, err := openapitool.Load(ctx, openapitool.Options{Spec: c.Spec, BaseURL: c.BaseURL, Headers: c.Headers, Redactor: secret.NewRedactor(e.config.Secrets())})
	if err != nil {
		return s.fault(err.Error(), "correct "+e.at("openapi", s.name, "spec"))
	}
	servers := map[string]bool{}
	for _, operation := range api.Operations {
		servers[origin(operation.Endpoint.URL)] = true
	}
	for _, server := range sortedKeys(servers) {
		how, err := reach(ctx, server)
		if err != nil {
			return s.fault(fmt.Sprintf("%s, but at %s: %v", detail, server, err), remedy(err, e.at("openapi", s.name, "base_url")))
		}
		detail += "; " + server + " " + how
	}
	return s.ok("%s", detail)
}
