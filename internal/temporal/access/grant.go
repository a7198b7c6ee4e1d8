package access

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/planward/planward/plan"
)

const grantsDir = "grants"

// A Grant says that the data folder's owner started a run with a preset and its
// options. Any worker on that folder may then open the paths that they name.
type Grant struct {
	Run, Preset string
	Options     json.RawMessage
}

func (g Grant) Record(dataDir string) error {
	dir, err := subfolder(dataDir, grantsDir)
	if err != nil {
		return err
	}
	return WriteFile(g.file(dir), nil)
}

func (g Grant) Recorded(dataDir string) bool {
	_, err := os.Stat(g.file(filepath.Join(dataDir, Dir, grantsDir)))
	return err == nil
}

func (g Grant) file(dir string) string {
	options, err := plan.Canonical(g.Options)
	if err != nil {
		options = g.Options
	}
	return hashed(dir, fmt.Sprintf("%q %q %s", g.Run, g.Preset, options))
}
