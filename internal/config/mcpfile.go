package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
)

// readMCPFile adds the servers of mcp_file, under whatever mcp says of them.
func (l *loader) readMCPFile() {
	defer func() { maps.DeleteFunc(l.MCP, func(_ string, s MCPServer) bool { return s.Disabled }) }()
	if l.MCPFile == "" {
		return
	}
	key := []string{"mcp_file"}
	text, err := readFile(l.resolve(l.MCPFile))
	if err != nil {
		l.fault(key, "%s: %v", l.MCPFile, err)
		return
	}
	file := l.MCPFile
	if l.Path != "" && filepath.IsLocal(file) {
		file = filepath.Join(filepath.Dir(l.Path), file)
	}
	root, err := yamldoc.ParseCommented(text)
	if err != nil {
		l.report(file, "", err)
		return
	}
	servers := cmp.Or(root.Get("mcpServers"), root.Get("servers"), root.Get("mcp").Get("servers"))
	if servers == nil || servers.Kind != yamldoc.Map {
		l.fault(key, `%s has no servers: it should hold {"mcpServers": {"name": {"command": …}}}`, l.MCPFile)
		return
	}
	l.mcpFileRead = true
	if l.MCP == nil {
		l.MCP = map[string]MCPServer{}
	}
	client := &clientFile{root: root, used: map[*yamldoc.Node]bool{}, fault: func(n *yamldoc.Node, key, message string) {
		l.faults = append(l.faults, Fault{file, n.Line, key, message})
	}}
	for i, name := range servers.Keys {
		entry, ours := servers.Items[i], l.root.Get("mcp").Get(name)
		off := client.switchedOff(name, entry, l.Dir)
		if stated := ours.Get("disabled"); stated != nil {
			off = string(stated.JSON()) == "true"
		}
		// A disabled server's variables need not be set.
		if off {
			client.used[entry] = true
			delete(l.MCP, name)
			continue
		}
		shared := client.translate(entry)
		// The file that gives an assistant its tools may list planward among them.
		if ours == nil && startsPlanward(shared) {
			client.used[entry] = true
			continue
		}
		server := MCPServer{Switches: client.toolSwitches(name, entry)}
		l.fillEditorVariables(shared)
		l.expand(file, shared, []string{"mcp", name})
		l.report(file, "mcp."+name, yamldoc.Decode(shared, &server))
		_ = yamldoc.Decode(ours, &server) // its faults were reported with the rest of the config
		if slices.Contains([]string{"streamable-http", "streamable_http", "streamableHttp"}, server.Type) {
			server.Type = "http"
		}
		l.MCP[name] = server
	}
	l.ignoredKeys = client.ignored(root, "")
}

// IgnoredNote names the keys of mcp_file that have no effect here. It is "" if there are none.
func (c *Config) IgnoredNote() string {
	if len(c.ignoredKeys) == 0 {
		return ""
	}
	return "these keys of " + c.MCPFile + " are ignored: " + strings.Join(c.ignoredKeys, ", ")
}

var planwardMCP = regexp.MustCompile(`(^|[\s/\\])planward(\.exe|@\S+)?\s(.*\s)?mcp(\s|$)`)

// startsPlanward reports whether a server is "planward mcp", through which a
// plan could start runs outside its own limits.
func startsPlanward(server *yamldoc.Node) bool {
	command := server.Get("command")
	if command == nil {
		return false
	}
	line := command.Text
	if args := server.Get("args"); args != nil {
		for _, arg := range args.Items {
			line += " " + arg.Text
		}
	}
	return planwardMCP.MatchString(line)
}

// fillEditorVariables gives values to the names that VS Code and Cursor define.
func (l *loader) fillEditorVariables(server *yamldoc.Node) {
	home, _ := os.UserHomeDir()
	literal := strings.NewReplacer("${", "$${").Replace
	fill := strings.NewReplacer("$${", "$${", "${workspaceFolder}", literal(l.Dir), "${workspaceFolderBasename}", literal(filepath.Base(l.Dir)),
		"${userHome}", literal(home), "${pathSeparator}", string(filepath.Separator), "${/}", string(filepath.Separator))
	var walk func(n *yamldoc.Node)
	walk = func(n *yamldoc.Node) {
		if n.Kind == yamldoc.String {
			n.Text = fill.Replace(n.Text)
		}
		for _, item := range n.Items {
			walk(item)
		}
	}
	walk(server)
}
