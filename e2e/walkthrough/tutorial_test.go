package walkthrough

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/planward/planward/internal/testing/testbed"
)

const (
	tutorialPort = "9000"
	// The test follows the tutorial up to this heading, after which a reader needs a model.
	tutorialModelStep = "\n## 8. Let a model write the plan\n"
)

var (
	tutorialFile  = regexp.MustCompile("(?s)Save this \\w+ as `([\\w.]+)`:\n\n```\\w+\n(.*?)```")
	tutorialBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	apiWrite      = regexp.MustCompile(`(?m)^WRITE [^\r\n]*`)
	changeSetRow  = regexp.MustCompile(`(?m)^  send_reminder\[\d+\] +\d.*`)
)

// A tutorialCommand is a line that the reader types, with the output that the page shows for it.
type tutorialCommand struct {
	words []string
	shown string
}

func tutorialCommands(t *testing.T, page string) (found []tutorialCommand) {
	t.Helper()
	for _, block := range tutorialBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[2]) {
			typed, prompted := strings.CutPrefix(line, "$ ")
			if block[1] == "console" && !prompted {
				found[len(found)-1].shown += line
				continue
			}
			words, err := shellquote.Split(typed)
			must(t, err)
			found = append(found, tutorialCommand{words: words})
		}
	}
	return found
}

// With -v, this test prints each command's whole output, from which the page's excerpts are taken.
func TestTutorial(t *testing.T) {
	t.Parallel()
	python := testbed.Need(t, "python3")
	text, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs", "tutorial.md"))
	must(t, err)
	page, _, found := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), tutorialModelStep)
	if !found {
		t.Fatalf("the tutorial has no heading %q", tutorialModelStep)
	}
	page = strings.ReplaceAll(page, tutorialPort, strconv.Itoa(testbed.FreePort(t)))

	dir, env := t.TempDir(), testbed.Env()
	for _, file := range tutorialFile.FindAllStringSubmatch(page, -1) {
		must(t, os.WriteFile(filepath.Join(dir, file[1]), []byte(file[2]), 0o600))
	}
	start := func(program string, args []string) *testbed.Process {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, env
		return testbed.Start(t, cmd)
	}

	var api *testbed.Process
	var outcomes []string
	for _, command := range tutorialCommands(t, page) {
		switch args := command.words[1:]; command.words[0] {
		case "python3":
			api = start(python, args)
			api.Await("Listening")
		case "export":
			env = append(env, args...)
		case "planward":
			p := start(testbed.Binary(t), args)
			exit := p.Wait()
			output := p.Stderr() + p.Stdout()
			t.Logf("$ %s\n%s", shellquote.Join(command.words...), output)
			wantText(t, output, changeSetRow.FindAllString(command.shown, -1)...)
			if got, want := strings.Count(output, "REPEAT"), strings.Count(command.shown, "REPEAT"); got != want {
				t.Errorf("%q marked %d repeats, and the tutorial shows %d", command.words, got, want)
			}
			outcomes = append(outcomes, fmt.Sprintf("%s: exit %d, %d writes", args[0], exit, len(apiWrite.FindAllString(api.Stdout(), -1))))
		default:
			t.Fatalf("this test does not know how to run the tutorial's %q", command.words)
		}
	}

	want := []string{
		"doctor: exit 0, 0 writes",
		"apply: exit 5, 0 writes",
		"show: exit 0, 0 writes",
		"approve: exit 3, 2 writes",
		"audit: exit 0, 2 writes",
		"apply: exit 5, 2 writes",
		"approve: exit 3, 3 writes",
	}
	if !slices.Equal(outcomes, want) {
		t.Fatalf("the commands ended, with the API's total of writes after each:\n%s\nwant\n%s", strings.Join(outcomes, "\n"), strings.Join(want, "\n"))
	}
	if got, shown := apiWrite.FindAllString(api.Stdout(), -1), apiWrite.FindAllString(page, -1); !slices.Equal(got, shown) {
		t.Errorf("the API received\n%s\nand the tutorial shows\n%s", strings.Join(got, "\n"), strings.Join(shown, "\n"))
	}
}
