package console

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

// Present shows text that the user is about to be asked about. It first discards anything already typed, which
// cannot be an answer to that text.
func (c *Console) Present(text string) {
	c.Settle()
	c.typed = nil
	discardInput(file(c.in))
	c.Print(text)
}

// Ask shows a prompt and returns the next line, trimmed. It gives up, with
// nothing left reading the terminal, when ctx ends. Ctrl-D gives io.EOF.
func (c *Console) Ask(ctx context.Context, prompt string) (string, error) {
	c.Settle()
	c.Print(prompt)
	line, err := c.readLine(ctx)
	if err != nil {
		discardInput(file(c.in))
		if c.Animated() {
			c.Print("\r\x1b[K")
		} else {
			c.Print("\n")
		}
	}
	return line, err
}

// Confirm asks a question that only a typed yes agrees to.
func (c *Console) Confirm(ctx context.Context, question string) bool {
	reply, _ := c.Ask(ctx, c.Style().Prompt(question, "yes", "no"))
	return strings.EqualFold(reply, "y") || strings.EqualFold(reply, "yes")
}

func (c *Console) readLine(ctx context.Context) (string, error) {
	buffer := make([]byte, 4096)
	for ctx.Err() == nil {
		if line, rest, ok := bytes.Cut(c.typed, []byte("\n")); ok {
			c.typed = rest
			return strings.TrimSpace(string(line)), nil
		}
		if f := file(c.in); f != nil && !readable(f, 100*time.Millisecond) {
			continue
		}
		n, err := c.in.Read(buffer)
		if err != nil {
			return "", err
		}
		c.typed = append(c.typed, buffer[:n]...)
	}
	return "", ctx.Err()
}

// CanEdit reports whether Edit has a terminal, or an editor that the user chose.
func (c *Console) CanEdit() bool { return c.Interactive() || chosenEditor() != "" }

func chosenEditor() string {
	return cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")))
}

// Edit opens a file in the user's editor and waits for it to close.
func (c *Console) Edit(path string) error {
	c.Settle()
	editor := cmp.Or(chosenEditor(), defaultEditor)
	words := []string{editor}
	if _, err := exec.LookPath(editor); err != nil {
		if words, err = shellquote.Split(editor); err != nil || len(words) == 0 {
			return fmt.Errorf("the editor %q is not a command: correct $VISUAL or $EDITOR", editor)
		}
	}
	cmd := exec.Command(words[0], append(words[1:], path)...)
	// Stdout may be a pipe that is kept for the result.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.in, c.err, c.err
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %q failed (set $VISUAL or $EDITOR to choose another): %w", editor, err)
	}
	return nil
}
