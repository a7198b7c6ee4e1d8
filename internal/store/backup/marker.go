package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/planward/planward/internal/text/yamldoc"
)

// markerFile says that a data folder came from a backup. Its histories stop at the
// backup, and its runs may have gone on to make writes that they no longer show.
const markerFile = "restored.json"

type marker struct {
	Format     int       `json:"format"`
	RestoredAt time.Time `json:"restored_at"`
}

// RestoredAt returns when a data folder was last restored, or the zero time if it never was.
func RestoredAt(dataDir string) (time.Time, error) {
	file := filepath.Join(dataDir, markerFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	}
	if err == nil {
		data, err = yamldoc.Text(data)
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%s cannot be read: %w", file, err)
	}
	var m marker
	// A time well ahead of any clock would put the writes of new runs in doubt too.
	if json.Unmarshal(data, &m) != nil || m.RestoredAt.IsZero() || time.Until(m.RestoredAt) > time.Hour {
		return time.Time{}, fmt.Errorf(`%s does not give a past time at which the folder was restored: for now, write {"format": 1, "restored_at": %q}`,
			file, time.Now().UTC().Format(time.RFC3339))
	}
	return m.RestoredAt, nil
}
