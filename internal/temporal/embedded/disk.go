package embedded

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
)

const (
	// fullBelow is too little room for SQLite to grow its log by one large commit.
	fullBelow = 512 << 10
	// roomAbove is higher, so that a disk on the edge is not reported over and over.
	roomAbove      = 4 << 20
	diskCheckEvery = 500 * time.Millisecond
)

var errDiskFull = errors.New("the disk is full: free some space and run the command again; nothing that was recorded is lost")

func (f folder) full() bool {
	free, ok := freeBytes(string(f))
	return ok && free < fullBelow
}

// saysFull goes by the text, which is all that the server keeps of an error.
func saysFull(text string) bool {
	return strings.Contains(text, "database or disk is full") ||
		strings.Contains(text, "no space left on device") ||
		strings.Contains(text, "quota exceeded")
}

func (f folder) fullWarning() string {
	return fmt.Sprintf("The disk that holds %s is full. Runs cannot record anything; they go on once you free some space.", f)
}

// watchDisk warns in every process, the host or not, when the disk fills up.
func (s *Server) watchDisk(ctx context.Context) {
	full := false
	for runs.Sleep(ctx, diskCheckEvery) {
		free, ok := freeBytes(string(s.folder))
		switch {
		case ok && !full && free < fullBelow:
			full = true
			s.warn(s.folder.fullWarning())
		case ok && full && free > roomAbove:
			full = false
			// After failed writes the server backs off for minutes. A new one does not.
			s.link.restart()
			s.warn(fmt.Sprintf("The disk that holds %s has room again.", s.folder))
		}
	}
}
