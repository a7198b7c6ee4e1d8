package config

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
)

// serverKeys and oauthKeys map the keys that MCP clients write to ours.
var (
	serverKeys = map[string]string{
		"type": "type", "transport": "type", "transportType": "type", "command": "command", "args": "args", "env": "env", "cwd": "cwd",
		"url": "url", "serverUrl": "url", "httpUrl": "url", "headers": "headers",
	}
	oauthKeys = map[string]string{
		"clientId": "client_id", "CLIENT_ID": "client_id", "clientSecret": "client_secret", "CLIENT_SECRET": "client_secret",
		"scopes": "scopes", "redirectUri": "redirect_url",
	}
)

// ToolSwitches are what a client's file says about which of a server's tools are on. Unlike
// include and exclude, they may name tools that the server no longer has.
type ToolSwitches struct {
	// Only holds lists of patterns. A tool is on if each list has a match for it, and Off has none.
	Only [][]string
	Off  []string
}

// A clientFile is the file in which an editor or an assistant lists its MCP servers.
// It remembers the values that were used, so that it can name all the others.
type clientFile struct {
	root *yamldoc.Node
	used map[*yamldoc.Node]bool
	// fault reports a switch that cannot be read, and so might have been meant as off.
	fault func(n *yamldoc.Node, key, message string)
}

// find returns the value at a path below n, or nil.
func find(n *yamldoc.Node, path ...string) *yamldoc.Node {
	for _, key := range path {
		n = n.Get(key)
	}
	return n
}

// take is find for a value that is then honoured. A null is as good as none.
func (f *clientFile) take(n *yamldoc.Node, path ...string) *yamldoc.Node {
	if n = find(n, path...); n == nil {
		return nil
	}
	if f.used[n] = true; n.Kind == yamldoc.Null {
		return nil
	}
	return n
}

// names returns a list of servers or tools. It is nil only if there is no such list.
func (f *clientFile) names(n *yamldoc.Node, path ...string) []string {
	if n = f.take(n, path...); n == nil {
		return nil
	}
	names := []string{}
	if yamldoc.Decode(n, &names) != nil {
		f.fault(n, strings.Join(path, "."), `must be a list of names, such as ["one", "two"]`)
	}
	return append([]string{}, names...)
}

// says reports whether a switch is there and has that value.
func (f *clientFile) says(n *yamldoc.Node, key, value string) bool {
	if n = f.take(n, key); n == nil {
		return false
	}
	if n.Text != "true" && n.Text != "false" {
		f.fault(n, key, "must be true or false")
	}
	return n.Text == value
}

// switchedOff reports whether the file turns a server off, in its entry or in a list. dir is the project's folder.
func (f *clientFile) switchedOff(name string, entry *yamldoc.Node, dir string) bool {
	off := slices.Concat(
		f.names(f.root, "mcp", "excluded"), f.names(f.root, "excludeMCPServers"),
		f.names(f.root, "disabledMcpjsonServers"), f.names(f.root, "disabledMcpServers"),
		f.names(f.root, "projects", dir, "disabledMcpjsonServers"), f.names(f.root, "projects", dir, "disabledMcpServers"),
	)
	lacks := func(allowed []string) bool { return allowed != nil && !slices.Contains(allowed, name) }
	return slices.Contains([]bool{
		f.says(entry, "disabled", "true"), f.says(entry, "enabled", "false"), f.says(entry, "isActive", "false"),
		lacks(f.names(f.root, "mcp", "allowed")), lacks(f.names(f.root, "allowMCPServers")), slices.Contains(off, name),
	}, true)
}

func (f *clientFile) toolSwitches(name string, entry *yamldoc.Node) (s ToolSwitches) {
	for _, key := range []string{"includeTools", "enabledTools", "enabled_tools", "tools"} {
		// Some clients keep descriptions of the tools under tools.
		if n := entry.Get(key); key == "tools" && n != nil && (n.Kind != yamldoc.List || len(n.Items) > 0 && n.Items[0].Kind == yamldoc.Map) {
			continue
		}
		if only := f.names(entry, key); only != nil {
			s.Only = append(s.Only, withoutArguments(only))
		}
	}
	s.Off = slices.Concat(f.names(entry, "excludeTools"), f.names(entry, "disabledTools"), f.names(entry, "disabled_tools"))
	// The lists for the whole client name a tool by itself, or after its server.
	for _, tool := range slices.Concat(f.names(f.root, "excludeTools"), f.names(f.root, "tools", "exclude"), f.names(f.root, "permissions", "deny")) {
		if tool == "mcp__"+name {
			tool = "*"
		}
		for _, prefix := range []string{"mcp__" + name + "__", "mcp_" + name + "_", name + "__", "mcp__", ""} {
			if own, ok := strings.CutPrefix(tool, prefix); ok {
				s.Off = append(s.Off, own)
				break
			}
		}
	}
	s.Off = withoutArguments(s.Off)
	return s
}

// withoutArguments turns Gemini's "name(arguments)" into the name.
func withoutArguments(tools []string) []string {
	for i, tool := range tools {
		tools[i], _, _ = strings.Cut(tool, "(")
	}
	return tools
}

// translate returns a server's entry as the config would write it.
func (f *clientFile) translate(entry *yamldoc.Node) *yamldoc.Node {
	if entry.Kind != yamldoc.Map {
		return entry
	}
	server, signIn := &yamldoc.Node{Kind: yamldoc.Map, Line: entry.Line}, &yamldoc.Node{Kind: yamldoc.Map, Line: entry.Line}
	f.copyKeys(server, entry, serverKeys)
	f.copyKeys(server, entry.Get("transport"), serverKeys)
	f.copyKeys(signIn, entry.Get("oauth"), oauthKeys)
	f.copyKeys(signIn, entry.Get("auth"), oauthKeys)
	if scopes := signIn.Get("scopes"); scopes != nil && scopes.Kind == yamldoc.String {
		for _, scope := range strings.Fields(scopes.Text) {
			scopes.Items = append(scopes.Items, &yamldoc.Node{Kind: yamldoc.String, Line: scopes.Line, Text: scope})
		}
		scopes.Kind = yamldoc.List
	}
	if port := f.take(entry, "oauth", "callbackPort"); port != nil {
		put(signIn, "redirect_url", &yamldoc.Node{Kind: yamldoc.String, Line: port.Line, Text: "http://localhost:" + port.Text + "/callback"})
	}
	if len(signIn.Keys) > 0 {
		put(server, "oauth", signIn)
	}
	return server
}

func (f *clientFile) copyKeys(to, from *yamldoc.Node, ours map[string]string) {
	if from == nil {
		return
	}
	for i, key := range from.Keys {
		// A transport is a type's name, or a map with the keys of a server.
		if value := from.Items[i]; ours[key] != "" && (key != "transport" || value.Kind != yamldoc.Map) {
			f.used[value] = true
			put(to, ours[key], value)
		}
	}
}

func put(n *yamldoc.Node, key string, value *yamldoc.Node) {
	n.Keys, n.KeyLines, n.Items = append(n.Keys, key), append(n.KeyLines, value.Line), append(n.Items, value)
}

// ignored lists the keys below n that were not used. Of a map with nothing used in it, it names only the map.
func (f *clientFile) ignored(n *yamldoc.Node, prefix string) (keys []string) {
	for i, key := range n.Keys {
		switch value := n.Items[i]; {
		case f.used[value]:
		case f.touched(value):
			keys = append(keys, f.ignored(value, prefix+key+".")...)
		default:
			keys = append(keys, prefix+key)
		}
	}
	return keys
}

func (f *clientFile) touched(n *yamldoc.Node) bool {
	return f.used[n] || slices.ContainsFunc(n.Items, f.touched)
}
