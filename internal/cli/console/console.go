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
	"github.com/planward/planward/internal/view"
	"golang.org/x/term"
)

// A Console writes results to stdout and all else to stderr. As an io.Writer it
// writes to stderr, above the live lines. It is safe for concurrent use.
type Console struct {
	in, out, err *os.File

	mu sync.Mutex
	// live holds the lines now on the screen that the next write replaces.
	live []string
	// unmute turns the echo of typed keys back on.
	unmute func()
	// typed is what has been read beyond the last line.
	typed []byte
}

// New returns a console on the given streams.
func New(stdin, stdout, stderr *os.File) *Console {
	return &Console{in: stdin, out: stdout, err: stderr}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Interactive reports whether a person can be shown a prompt and answer it.
func (c *Console) Interactive() bool { return isTerminal(c.in) && isTerminal(c.err) }

// Animated reports whether stderr can be redrawn in place.
func (c *Console) Animated() bool { return isTerminal(c.err) && os.Getenv("TERM") != "dumb" }

// Stdin returns the input stream.
func (c *Console) Stdin() io.Reader { return c.in }

// Style is that of stderr, at the window's present size.
func (c *Console) Style() view.Style { return style(c.err) }

// ResultStyle is that of stdout.
func (c *Console) ResultStyle() view.Style { return style(c.out) }

func style(f *os.File) view.Style {
	if !isTerminal(f) {
		return view.Style{}
	}
	width, _ := size(f)
	return view.Style{Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
}

func size(f *os.File) (width, height int) {
	width, height, err := term.GetSize(int(f.Fd()))
	if err != nil || width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

// Result writes to stdout. A reader that has had enough, as head has, is no error.
func (c *Console) Result(text string) error {
	c.Settle()
	if _, err := c.out.WriteString(text); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// Print writes to stderr.
func (c *Console) Print(text string) { _, _ = io.WriteString(c, text) }

// Note writes one remark to stderr.
func (c *Console) Note(text string) { c.Print(c.Style().Note(text)) }

func (c *Console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.err.WriteString(c.erase() + string(p)); err != nil {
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
		c.unmute = mute(c.in)
	}
	_, _ = c.err.WriteString(ansi.SetModeSynchronizedOutput + c.erase() + strings.Join(lines, "\n") + "\n" + ansi.ResetModeSynchronizedOutput)
	c.live = lines
}

// Settle removes the live lines and leaves the terminal as it was found.
func (c *Console) Settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if text := c.erase(); text != "" {
		_, _ = c.err.WriteString(text)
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
