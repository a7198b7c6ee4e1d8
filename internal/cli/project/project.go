// Package project reads the config and the data folder that the global flags name.
package project

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/tool/cmdtool"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/workflows"
)

// A Project is a config file and its data folder.
type Project struct {
	// ConfigFile and DataDir are the flags as given. Either may be empty.
	ConfigFile, DataDir string

	// These sections are read once and on their own: a command that only reads must
	// work with a config that does not load, and one that serves must not change keys midway.
	encryption, blobs func() (*config.Config, error)
}

// New returns a project that has read nothing yet, so that flags can be bound to it.
func New() *Project {
	p := &Project{}
	p.encryption = sync.OnceValues(func() (*config.Config, error) { return config.LoadOnly(p.ConfigFile, "encryption") })
	p.blobs = sync.OnceValues(func() (*config.Config, error) { return config.LoadOnly(p.ConfigFile, "blobs") })
	return p
}

// Config reads the whole config as it is now.
func (p *Project) Config() (*config.Config, error) { return config.Load(p.ConfigFile) }

func (p *Project) Folder() string { return cmp.Or(p.DataDir, config.DataDir(p.ConfigFile)) }

// Keys returns nil if encryption is off.
func (p *Project) Keys() (*seal.Keys, error) {
	cfg, err := p.encryption()
	if err != nil {
		return nil, err
	}
	return cfg.Keys(), nil
}

// RequireKeys is Keys for a command that makes no sense without encryption.
func (p *Project) RequireKeys() (*seal.Keys, error) {
	keys, err := p.Keys()
	if err == nil && keys == nil {
		err = exit.Usagef("encryption is off: give the keys in encryption.keys in the config, or in %s", seal.Variable)
	}
	return keys, err
}

// KeysAsConfig is the config's keys, for a config text that stands in for the file.
func (p *Project) KeysAsConfig() string {
	cfg, err := p.encryption()
	if err != nil || cfg.Keys() == nil {
		return ""
	}
	return fmt.Sprintf("\nencryption: {keys: [%q]}\n", strings.Join(cfg.Encryption.Keys, ","))
}

// OpenBlobs opens the blob store, which the caller closes.
func (p *Project) OpenBlobs(ctx context.Context) (*blob.Store, error) {
	keys, err := p.Keys()
	if err != nil {
		return nil, err
	}
	cfg, err := p.blobs()
	if err != nil {
		return nil, err
	}
	return blob.OpenSealed(ctx, cmp.Or(cfg.Blobs, filepath.Join(p.Folder(), "blobs")), keys)
}

func (p *Project) LoadValue(ctx context.Context, ref *workflows.Ref, into any) error {
	if ref.Blob == "" {
		return fmt.Errorf("a value of %d bytes was left out of the status: show prints it whole", ref.Bytes)
	}
	store, err := p.OpenBlobs(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	data, err := store.Load(ctx, wire.Value{Blob: ref.Blob, Item: ref.Item, Bytes: ref.Bytes})
	if errors.Is(err, blob.ErrMissing) {
		return fmt.Errorf("%w: use the worker's --data-dir, or a config with the same blobs setting", err)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// NewRunID makes an id from the words of a text. With encryption on it uses none of them, because ids are not
// encrypted.
func (p *Project) NewRunID(text string) string {
	if keys, err := p.Keys(); keys != nil || err != nil {
		text = ""
	}
	return NewID(text)
}

var words = regexp.MustCompile(`[a-z0-9]+`)

// NewID makes an id such as "replace-broken-k3xq" from the first telling words
// of a text.
func NewID(text string) string {
	var parts []string
	all := words.FindAllString(strings.ToLower(text), 20)
	for _, word := range all {
		if len(parts) < 2 && (len(word) > 3 || len(all) <= 2) && len(word) <= 12 {
			parts = append(parts, word)
		}
	}
	return cmp.Or(strings.Join(parts, "-"), "run") + "-" + strings.ToLower(rand.Text()[:5])
}

// DataFolderOf returns the data folder whose embedded server a store lies beside, if any.
func DataFolderOf(store *blob.Store) string {
	dir, name := filepath.Split(store.String())
	if name != "blobs" || !backup.HasRuns(dir) {
		return ""
	}
	return filepath.Clean(dir)
}

// MissingPrograms says, by tool, why a command tool's program cannot be started here.
func MissingPrograms(cfg *config.Config) map[string]error {
	missing := map[string]error{}
	for name, t := range cfg.Tools {
		if len(t.Command) > 0 {
			if _, err := cmdtool.Find(subprocess.Program{Args: t.Command, Dir: cfg.Dir}); err != nil {
				missing[name] = err
			}
		}
	}
	return missing
}

// WarnOfPrograms does not refuse the config, as a run may never use those tools.
func WarnOfPrograms(c *console.Console, cfg *config.Config) {
	missing := MissingPrograms(cfg)
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		c.Note("Warning: the tool " + name + " cannot be called, as " + missing[name].Error())
	}
}
