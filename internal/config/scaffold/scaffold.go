// Package scaffold writes a first config, from what the folder and the
// environment already hold, and the schemas that editors complete from.
package scaffold

import (
	"bytes"
	_ "embed" // for the config's template
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/schemas"
)

// The schemas lie beside the config and not in the data folder, so that they can
// be committed with it, and since a data folder is a sign of runs.
const (
	SchemaDir    = ".planward-schemas"
	ConfigSchema = SchemaDir + "/config.schema.json"
	PlanSchema   = SchemaDir + "/plan.schema.json"
)

// Modeline begins the comment by which a YAML file names its schema to an editor.
const Modeline = "# yaml-language-server: $schema="

//go:embed planward.yaml.tmpl
var configTemplate string

// Found is what went into a new config, and what was left out of it.
type Found struct {
	// Model is the environment's model. If there is none, NoModel says why.
	Model, NoModel string
	// MCPFile is the file that was linked, if any, and Servers are the names in it.
	MCPFile string
	Servers []string
	Example bool
	// Unlinked names each other file of MCP servers, and why it was not linked.
	Unlinked []string
}

// An ExistsError names a config that is already there.
type ExistsError struct{ Path string }

func (e *ExistsError) Error() string { return e.Path + " already exists, and was not changed" }

// WriteConfig writes a config at path, unless there is one. It starts no program.
func WriteConfig(path string) (Found, error) {
	dir, taken := filepath.Dir(path), []string{path}
	// With both of the default names, neither would load.
	if base := filepath.Base(path); base == "planward.yaml" || base == "planward.yml" {
		taken = []string{filepath.Join(dir, "planward.yaml"), filepath.Join(dir, "planward.yml")}
	}
	for _, other := range taken {
		if _, err := os.Lstat(other); err == nil {
			return Found{}, &ExistsError{other}
		}
	}
	var found Found
	fields := struct {
		Schema, Model, BaseURL, MCPFile string
		Keyed, Linked, Example          bool
	}{Schema: ConfigSchema, MCPFile: projectFiles[0]}
	if env, err := config.Parse(nil, dir); err != nil {
		found.NoModel = err.Error()
	} else if found.NoModel = env.NoModelReason(); found.NoModel == "" {
		endpoint := env.Models["default"]
		found.Model = endpoint.Name
		fields.Model, fields.BaseURL, fields.Keyed = scalar(endpoint.Name), baseURL(), endpoint.APIKey != ""
	}
	if found.findServers(dir); found.MCPFile != "" {
		fields.MCPFile, fields.Linked = found.MCPFile, true
	} else if _, err := exec.LookPath("tee"); err == nil {
		found.Example, fields.Example = true, true
	}
	var text bytes.Buffer
	if err := template.Must(template.New("config").Parse(configTemplate)).Execute(&text, fields); err != nil {
		return found, err
	}
	if err := WriteSchemas(dir); err != nil {
		return found, err
	}
	return found, create(path, text.Bytes())
}

func create(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return &ExistsError{path}
	} else if err != nil {
		return fmt.Errorf("write the config: %w", err)
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		// Half a config would stand in the way of the next try.
		return fmt.Errorf("write the config: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}

// WriteSchemas puts this build's schemas beside the config in dir.
func WriteSchemas(dir string) error {
	err := os.MkdirAll(filepath.Join(dir, SchemaDir), 0o777)
	for name, schema := range map[string][]byte{ConfigSchema: schemas.Config(), PlanSchema: plan.Schema()} {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), schema, 0o666)
		}
	}
	if err != nil {
		return fmt.Errorf("write the schemas: %w", err)
	}
	return nil
}

var (
	// openURL matches an address with no room for the token that some gateways keep in the path.
	openURL   = regexp.MustCompile(`^https?://[\w.:\[\]-]+(/(v\d{1,2}(beta)?|api|openai))*/?$`)
	plainText = regexp.MustCompile(`^[A-Za-z][\w./:-]*[\w/]$`)
)

func baseURL() string {
	switch address := strings.TrimSpace(os.Getenv("OPENAI_BASE_URL")); {
	case address == "":
		return ""
	case openURL.MatchString(address):
		return scalar(address)
	}
	return "${OPENAI_BASE_URL}"
}

// scalar writes text so that a config reads it back as it is.
func scalar(text string) string {
	if plainText.MatchString(text) && strings.ContainsAny(text, "-./:") {
		return text
	}
	quoted, _ := json.Marshal(strings.ReplaceAll(text, "${", "$${")) // a string always encodes
	return string(quoted)
}
