package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
)

var fileNames = []string{"planward.yaml", "planward.yml"}

// Load reads the config at path. With "", it reads planward.yaml or planward.yml
// in the working folder if there is one, and otherwise the environment alone.
// The error is an *Error.
func Load(path string) (*Config, error) {
	if path == "" {
		found := slices.DeleteFunc(slices.Clone(fileNames), func(name string) bool {
			_, err := os.Lstat(name)
			return errors.Is(err, fs.ErrNotExist)
		})
		switch len(found) {
		case 0:
			return Parse(nil, ".")
		case 2:
			return nil, &Error{[]Fault{{Message: "both planward.yaml and planward.yml are here: remove one, or choose with --config"}}}
		}
		path = found[0]
	}
	text, err := readFile(path)
	if err != nil {
		return nil, &Error{[]Fault{{File: path, Message: err.Error()}}}
	}
	return parse(text, path, filepath.Dir(path))
}

// Parse reads a config whose relative paths start from dir. The error is an *Error.
func Parse(text []byte, dir string) (*Config, error) { return parse(text, "", dir) }

// Files lists the files that the config comes from, or would come from if they were there.
func (c *Config) Files() []string {
	if c.Path == "" {
		return fileNames
	}
	files := []string{c.Path}
	if c.MCPFile != "" {
		files = append(files, c.resolve(c.MCPFile))
	}
	for _, api := range c.OpenAPI {
		if filepath.IsAbs(api.Spec) {
			files = append(files, api.Spec)
		}
	}
	slices.Sort(files)
	return files
}

// DataDir returns the data folder that goes with a config, without reading it.
func DataDir(configPath string) string {
	return absolute(filepath.Join(filepath.Dir(configPath), ".planward"))
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("no such file: check the path")
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("this is a folder: give the path of the file in it")
	}
	// One byte past the limit is enough for the parser to refuse it.
	return io.ReadAll(io.LimitReader(file, yamldoc.MaxBytes+1))
}

// A loader gathers the faults of one config.
type loader struct {
	*Config
	faults []Fault
	// unread lists the keys whose values could not be read. Other faults there would only follow from that.
	unread      []string
	mcpFileRead bool
	// expansions lists what was read from the environment, and where it went.
	expansions []expansion
}

func parse(text []byte, path, dir string) (*Config, error) {
	l := &loader{Config: &Config{Path: path, Dir: absolute(dir), Approval: Approval{When: "writes", AllowAuto: true, Refresh: true, RemindAfter: plan.Duration(24 * time.Hour)}}}
	if len(text) > 0 {
		var err error
		if l.root, err = yamldoc.Parse(text); err != nil {
			l.report(path, "", err)
			return nil, l.Errors(l.faults)
		}
		l.expand(path, l.root, nil)
		l.report(path, "", yamldoc.Decode(l.root, l.Config))
	}
	l.readMCPFile()
	l.fillModels()
	l.findSecrets()
	l.check()
	l.resolvePaths()
	if err := l.Errors(l.faults); err != nil {
		return nil, err
	}
	return l.Config, nil
}

// report adds the faults that yamldoc found below a key.
func (l *loader) report(file, key string, err error) {
	found, ok := errors.AsType[yamldoc.Errors](err)
	if !ok && err != nil {
		found = yamldoc.Errors{{Message: err.Error()}}
	}
	for _, e := range found {
		fault := Fault{file, e.Line, strings.Trim(key+"."+e.Path, "."), e.Message}
		if cause, _, quotes := strings.Cut(e.Message, ", not the text "); quotes && l.mayBeSecret(fault.Key) {
			fault.Message = cause + ", not text"
		}
		if strings.HasPrefix(fault.Key, "tools.") && strings.HasSuffix(fault.Key, ".command") && strings.HasPrefix(e.Message, "must be a list") {
			fault.Message = "must be a list of arguments, since no shell is used: write it as [python3, tool.py]"
		}
		if fault.Key == "mcpServers" {
			fault.Message = "this is the format of an MCP client's file: name that file with mcp_file, or list its servers under mcp"
		}
		if !slices.Contains(l.unread, fault.Key) {
			l.cannotRead(fault)
		}
	}
}

func (l *loader) cannotRead(fault Fault) {
	l.faults = append(l.faults, fault)
	if fault.Key != "" {
		l.unread = append(l.unread, fault.Key)
	}
}

func within(key, outer string) bool {
	return key == outer || strings.HasPrefix(key, outer+".") || strings.HasPrefix(key, outer+"[")
}

func (l *loader) fault(key []string, format string, args ...any) {
	fault := l.Fault(key, format, args...)
	if !slices.ContainsFunc(l.unread, func(unread string) bool { return within(unread, fault.Key) || within(fault.Key, unread) }) {
		l.faults = append(l.faults, fault)
	}
}

func (l *loader) resolvePaths() {
	l.resolveDatabases()
	if l.Blobs != "" && !strings.Contains(l.Blobs, "://") {
		l.Blobs = l.resolve(l.Blobs)
	}
	if l.Web.Plans != "" {
		l.Web.Plans = l.resolve(l.Web.Plans)
	}
	for name, source := range l.Sources {
		source.Path = l.resolve(source.Path)
		l.Sources[name] = source
	}
	for name, server := range l.MCP {
		server.Cwd = l.resolve(server.Cwd)
		l.MCP[name] = server
	}
	for name, api := range l.OpenAPI {
		if !strings.Contains(api.Spec, "://") {
			api.Spec = l.resolve(api.Spec)
			l.OpenAPI[name] = api
		}
	}
}

func (c *Config) resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

func oneOf(value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	last := len(choices) - 1
	return fmt.Errorf("%q is not known: write %s or %s", value, strings.Join(choices[:last], ", "), choices[last])
}
