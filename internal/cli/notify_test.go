package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

// The id is not ASCII, which gRPC does not allow in the header that the SDK copies it to.
func TestCommandNotifiesBeforeItLeaves(t *testing.T) {
	t.Parallel()
	posts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer hook.Close()
	dir := t.TempDir()
	write(t, dir, "planward.yaml", fmt.Sprintf("notify: [{url: %q}]\napproval: {when: first}\n", hook.URL))
	write(t, dir, "plan.yaml", "steps: [{id: pause, tool: wait, args: {duration: 1ms}}]\n")
	for _, step := range []struct {
		command, notice string
		exit            int
	}{
		{"apply plan.yaml --id café", "run.awaiting_approval", 5},
		{"approve café --version 1", "run.ended", 0},
	} {
		_, stderr, exit := testbed.Run(t, dir, strings.Fields(step.command)...)
		if exit != step.exit {
			t.Fatalf("%s exited %d:\n%s", step.command, exit, stderr)
		}
		// A starved machine may outlast the command's wait, and the command then says so.
		told := strings.Contains(stderr, "has not been delivered")
		for !told && len(posts) > 0 {
			post := <-posts
			told = strings.Contains(post, step.notice) && strings.Contains(post, "/runs/caf%C3%A9")
		}
		if !told {
			t.Errorf("%s left without sending %s, and without a word", step.command, step.notice)
		}
	}
}
