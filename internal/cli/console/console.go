// Package console owns a command's streams: the part of the terminal that is
// redrawn in place, the prompts, and the user's editor.
package console

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/view"
	"go.uber.org/zap"
	"golang.org/x/term"
)

// A Console writes results to stdout and all else to stderr. As an io.Writer it
// writes to stderr, above the live lines. It is safe for concurrent use.
type Console struct {
	// LogLevel is the flag as given. Log writes to stderr, once StartLog has set it.
	LogLevel string
	Log      *zap.Logger

	in       io.Reader
	out, err io.Writer

	mu sync.Mutex
	// live holds the lines now on the screen that the next write replaces.
	live []string
	// unmute turns the echo of typed keys back on.
	unmute func()
	// typed is what has been read beyond the last line.
	typed []byte
}

// New returns a console on the given streams. Only a file can be a terminal.
func New(stdin io.Reader, stdout, stderr io.Writer) *Console {
	return &Console{in: stdin, out: stdout, err: stderr}
}

// StartLog sets Log, and sends Go's standard logger there, as Temporal Web writes to it.
func (c *Console) StartLog() (err error) {
	if c.Log, err = logging.New(c, c.LogLevel); err == nil {
		_, err = zap.RedirectStdLogAt(c.Log, zap.DebugLevel)
	}
	return err
}

// file returns nil for a stream that is no file. Its descriptor is then invalid,
// so the terminal's system calls fail as they do on a pipe.
func file(stream any) *os.File {
	f, _ := stream.(*os.File)
	return f
}

func isTerminal(stream any) bool { return term.IsTerminal(int(file(stream).Fd())) }

// Interactive reports whether a person can be shown a prompt and answer it.
func (c *Console) Interactive() bool { return isTerminal(c.in) && isTerminal(c.err) }

// Animated reports whether stderr can be redrawn in place.
func (c *Console) Animated() bool { return isTerminal(c.err) && os.Getenv("TERM") != "dumb" }

func (c *Console) Stdin() io.Reader { return c.in }

// Stdout returns the output stream, for a library that writes to it itself.
func (c *Console) Stdout() io.Writer { return c.out }

// Style is that of stderr, at the window's present size.
func (c *Console) Style() view.Style { return style(c.err) }

// ResultStyle is that of stdout.
func (c *Console) ResultStyle() view.Style { return style(c.out) }

func style(w io.Writer) view.Style {
	if !isTerminal(w) {
		return view.Style{}
	}
	width, _ := size(w)
	return view.Style{Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
}

func size(w io.Writer) (width, height int) {
	width, height, err := term.GetSize(int(file(w).Fd()))
	if err != nil || width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

// Result writes to stdout. A reader that has had enough, as head has, is no error.
func (c *Console) Result(text string) error {
	c.Settle()
	if _, err := io.WriteString(c.out, text); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// JSON writes a value to stdout.
func (c *Console) JSON(v any) error {
	text, err := view.JSON(v)
	if err != nil {
		return err
	}
	return c.Result(text)
}

// Show writes a result to stdout: as JSON if --json asks for that, and otherwise as text.
func (c *Console) Show(asJSON bool, v any, text string) error {
	if asJSON {
		return c.JSON(v)
	}
	return c.Result(text)
}

// Print writes to stderr.
func (c *Console) Print(text string) { _, _ = io.WriteString(c, text) }

// Note writes one remark to stderr.
func (c *Console) Note(text string) { c.Print(c.Style().Note(text)) }

func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := io.WriteString(c.err, c.erase()+string(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Draw replaces the live lines with those that frame gives for the room there is.
func (c *Console) Draw(frame func(s view.Style, height int) []string) {
	_, height := size(c.err)
	lines := frame(c.Style(), height-1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unmute == nil {
		// An echoed Enter would move the cursor, and leave a stale line behind.
		c.unmute = mute(file(c.in))
	}
	_, _ = io.WriteString(c.err, ansi.SetModeSynchronizedOutput+c.erase()+strings.Join(lines, "\n")+"\n"+ansi.ResetModeSynchronizedOutput)
	c.live = lines
}

// Settle removes the live lines and leaves the terminal as it was found.
func (c *Console) Settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text := c.erase(); text != "" {
		_, _ = io.WriteString(c.err, text)
	}
	if c.unmute != nil {
		c.unmute()
		c.unmute = nil
	}
}

func (c *Console) erase() string {
	if len(c.live) == 0 {
		return ""
	}
	// A window that was made narrower has wrapped the lines since they were drawn.
	width, _ := size(c.err)
	rows := 0
	for _, line := range c.live {
		rows += max(ansi.StringWidth(line)-1, 0)/width + 1
	}
	c.live = nil
	// The top line is erased apart: some terminals take an erasure from the top
	// corner for a clearing of the screen, and save it in the scrollback.
	return "\r" + ansi.CursorUp(rows) + ansi.EraseEntireLine + ansi.CursorDown(1) + ansi.EraseScreenBelow + ansi.CursorUp(1)
}
