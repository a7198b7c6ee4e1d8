package config

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/planward/planward/internal/tool/httptool"
	"github.com/planward/planward/plan"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func (l *loader) addError(err error, key ...string) {
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			l.fault(key, "%s", line)
		}
	}
}

func (l *loader) check() {
	l.addError(oneOf(l.Approval.When, "first", "writes", "always"), "approval", "when")
	l.Approval.When = cmp.Or(l.Approval.When, "writes")
	l.addError(oneOf(string(l.Review), string(plan.ReviewBeforeWrites), string(plan.ReviewEveryStep), string(plan.ReviewNever)), "review")
	l.addError(l.Limits.Check(), "limits")
	if len(l.Models) > 0 || l.root.Get("routing") != nil {
		key := "routing"
		if l.root.Get(key) == nil {
			key = "models"
		}
		l.addError(l.Routing.Check(l.Models), key)
	}
	l.checkRules()
	l.checkCode()
	l.checkRoots()
	l.checkSources()
	l.checkDatabases()
	l.checkNotify()
	l.checkWeb()
	l.checkStorage()
	for name, t := range l.Tools {
		l.checkTool(name, t)
	}
	for name, server := range l.MCP {
		l.checkServer([]string{"mcp", name}, server)
	}
	for name, api := range l.OpenAPI {
		key := []string{"openapi", name}
		l.checkSelection(key, api.Selection)
		l.checkHeaderName(below(key, "idempotency_header"), api.IdempotencyHeader)
		l.addError(httptool.CheckHeaders(api.Headers), below(key, "headers")...)
		if api.BaseURL != "" {
			l.addError(httptool.CheckURL(api.BaseURL), below(key, "base_url")...)
		}
		if api.Spec == "" {
			l.fault(key, "the spec is missing: add spec, with its file or URL")
		} else if strings.Contains(api.Spec, "://") {
			l.addError(httptool.CheckURL(api.Spec), below(key, "spec")...)
		}
	}
}

func (h HTTP) Endpoint() httptool.Endpoint {
	endpoint := httptool.Endpoint{URL: h.URL, Method: h.Method, Headers: h.Headers, Encoding: h.Encoding}
	for _, name := range h.Query {
		endpoint.Params = append(endpoint.Params, httptool.Param{Arg: name, In: "query", Name: name})
	}
	return endpoint
}

func (l *loader) checkTool(name string, t Tool) {
	key := []string{"tools", name}
	if !toolName.MatchString(name) {
		l.fault(key, "a tool's name has up to 64 letters, digits, _ and -: rename it")
	}
	sources := 0
	if t.HTTP != nil {
		sources++
		l.addError(oneOf(t.HTTP.Encoding, httptool.JSON, httptool.Form, httptool.Multipart), below(key, "http", "encoding")...)
		l.addError(t.HTTP.Endpoint().Check(), below(key, "http")...)
	}
	if t.Command != nil {
		sources++
		if len(t.Command) == 0 || t.Command[0] == "" {
			l.fault(below(key, "command"), "names no program: write it as [python3, tool.py]")
		}
		l.checkEnv(below(key, "env"), t.Env)
	} else if t.Env != nil && sources > 0 {
		l.fault(below(key, "env"), "env applies only to a tool with a command: remove it")
	}
	if t.Activity != nil {
		sources++
		if t.Activity.TaskQueue == "" {
			l.fault(below(key, "activity"), "task_queue is missing: name the queue that the activity's worker polls")
		}
	}
	switch {
	case sources == 0:
		l.fault(key, "the tool does not say how to call it: add http, command or activity")
	case sources > 1:
		l.fault(key, "the tool has more than one of http, command and activity: keep one")
	}
	l.checkSettings(key, t.Settings)
}

func (l *loader) checkSettings(key []string, s Settings) {
	l.checkReplies(key, s)
	l.addError(oneOf(string(s.Effect), string(plan.Read), string(plan.Write)), below(key, "effect")...)
	l.addError(oneOf(s.Confirm, "always", "never"), below(key, "confirm")...)
	for field, schema := range map[string][]byte{"input": s.Input, "output": s.Output} {
		if len(schema) > 0 && schema[0] != '{' {
			l.fault(below(key, field), "must be a JSON Schema, such as {type: object, properties: {id: {type: string}}}")
		}
	}
	if r := s.Reconcile; r != nil && (r.Tool == "" || r.DoneIf == "") {
		l.fault(below(key, "reconcile"), "needs both tool (the read that looks for the write) and done_if (a condition on that read's result)")
	}
	if o := s.Once; o != nil && o.Key == "" {
		l.fault(below(key, "once"), "needs key, an expression that identifies the write, as in {key: args.invoice_id, within: 90d}")
	} else if o != nil && strings.HasPrefix(o.Key, "${") {
		l.fault(below(key, "once", "key"), "is an expression: write it without ${…}, as in args.invoice_id")
	}
	if s.Undo != nil && s.Undo.Tool == "" {
		l.fault(below(key, "undo"), "needs tool, the name of the tool that reverses this write")
	}
}

func (l *loader) checkEnv(key []string, env map[string]string) {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			l.fault(key, "write each variable as NAME: value, with no = in the name")
		}
	}
}

func (l *loader) checkServer(key []string, s MCPServer) {
	l.addError(oneOf(s.Type, "stdio", "http", "sse"), below(key, "type")...)
	l.checkSelection(key, s.Selection)
	switch {
	case s.Command == "" && s.URL == "":
		// If mcp_file could not be read, this may be an override of one of its servers.
		if l.MCPFile == "" {
			l.fault(key, "the server needs a command to start, or a url")
		} else if l.mcpFileRead {
			l.fault(key, "%s has no server of this name with a command or a url: correct the name, or add one of them", l.MCPFile)
		}
	case s.Command != "" && s.URL != "":
		l.fault(key, "the server has both a command and a url: keep one")
	case s.Command != "":
		l.checkEnv(below(key, "env"), s.Env)
		if len(s.Headers) > 0 || s.Type == "http" || s.Type == "sse" {
			l.fault(key, "headers and the types http and sse apply only to a server with a url: pass secrets to a command under env")
		}
	default:
		l.addError(httptool.CheckURL(s.URL), below(key, "url")...)
		l.addError(httptool.CheckHeaders(s.Headers), below(key, "headers")...)
		if len(s.Args) > 0 || len(s.Env) > 0 || s.Type == "stdio" {
			l.fault(key, "args, env and the type stdio apply only to a server with a command: pass secrets to a url under headers")
		}
	}
}

func (l *loader) checkSelection(key []string, s Selection) {
	for field, patterns := range map[string][]string{"include": s.Include, "exclude": s.Exclude} {
		for i, pattern := range patterns {
			if _, err := path.Match(pattern, ""); err != nil {
				l.fault(below(key, field, index(i)), "%q is not a pattern: write a tool's name, with * for any run of characters", pattern)
			}
		}
	}
	for name, settings := range s.Tools {
		l.checkSettings(below(key, "tools", name), settings)
	}
}
