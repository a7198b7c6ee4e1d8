package scaffold

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planward/planward/internal/config"
)

// projectFiles are where assistants and editors list a project's MCP servers.
var projectFiles = []string{
	".mcp.json", "mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".roo/mcp.json", ".kiro/settings/mcp.json", ".amazonq/mcp.json",
	"mcp_config.json", "claude_desktop_config.json",
}

// userFiles returns where they list a user's own.
func userFiles() []string {
	var files []string
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range slices.Concat(projectFiles, []string{".codeium/windsurf/mcp_config.json"}) {
			files = append(files, filepath.Join(home, name))
		}
	}
	if settings, err := os.UserConfigDir(); err == nil {
		files = append(files, filepath.Join(settings, "Claude", "claude_desktop_config.json"), filepath.Join(settings, "Code", "User", "mcp.json"))
	}
	return files
}

// findServers links the first of the folder's files that loads. A user's own are
// only named: they start programs that were chosen for some other purpose.
func (f *Found) findServers(dir string) {
	var own []os.FileInfo
	var ownNotes []string
	for _, path := range userFiles() {
		if info, err := os.Stat(path); err == nil {
			own, ownNotes = append(own, info), append(ownNotes, path+" is your personal file, not this project's, so it was not added; to use its servers, name it in mcp_file")
		}
	}
	for _, name := range projectFiles {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil || slices.ContainsFunc(own, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		// With a model of its own, this config cannot fail for what the environment says of one.
		c, err := config.Parse([]byte("models: {default: {name: none}}\nmcp_file: "+name), dir)
		switch bad, failed := errors.AsType[*config.Error](err); {
		case failed:
			fault := bad.Faults[0]
			if fault.File == "" {
				fault.Line = 0
			}
			f.Unlinked = append(f.Unlinked, name+" does not load ("+fault.String()+"); once it does, name it in mcp_file")
		case err != nil || len(c.MCP) == 0:
		case f.MCPFile != "":
			f.Unlinked = append(f.Unlinked, name+" has servers too, but mcp_file can name only one file")
		default:
			f.MCPFile, f.Servers = name, slices.Sorted(maps.Keys(c.MCP))
		}
	}
	f.Unlinked = append(f.Unlinked, ownNotes...)
}
