package storage

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
)

func TestTheTemporalCLIDrivesAnEncryptedRun(t *testing.T) {
	t.Parallel()
	program := testbed.Need(t, "temporal")
	key, keyID := newKey(t)
	w := newWorld(t, encryption(key))
	server := testbed.Serve(t, w.dir)
	const token = "0123456789abcdef"
	alone := testbed.Command(t, w.dir, "codec", "--listen", "127.0.0.1:0")
	alone.Env = testbed.Env("PLANWARD_CODEC_TOKEN=" + token)
	var variables map[string]string
	must(t, json.Unmarshal([]byte(w.run(0, "env", "--json")), &variables))
	if printed := server.Await(`Codec: +(\S+)\n`)[1]; variables["TEMPORAL_CODEC_ENDPOINT"] != printed {
		t.Fatalf("serve has its codec at %s, and env gives %v", printed, variables)
	}
	builtIn := []string{"TEMPORAL_CODEC_ENDPOINT=" + variables["TEMPORAL_CODEC_ENDPOINT"], "TEMPORAL_CODEC_AUTH=" + variables["TEMPORAL_CODEC_AUTH"]}
	guarded := []string{"TEMPORAL_CODEC_ENDPOINT=" + testbed.Start(t, alone).Await(`Codec: +(\S+)\n`)[1], "TEMPORAL_CODEC_AUTH=Bearer " + token}
	temporal := func(codec []string, args ...string) (string, int) {
		cmd := exec.Command(program, append([]string{"workflow", "--address", server.Address}, args...)...)
		cmd.Env = testbed.Env(codec...)
		p := testbed.Start(t, cmd)
		exit := p.Wait()
		return p.Stdout() + p.Stderr(), exit
	}
	want := func(codec []string, args ...string) string {
		t.Helper()
		output, exit := temporal(codec, args...)
		if exit != 0 {
			t.Fatalf("%q exited %d:\n%s", args, exit, output)
		}
		return output
	}
	plan, err := os.ReadFile(filepath.Join(w.dir, w.plan(argumentCanary, "pay")))
	must(t, err)
	start := func(id, input string) {
		want(builtIn, "start", "--type", "PlanAndExecute", "--task-queue", "planward", "-w", id, "--input", input)
	}
	start("paying", `{"plan": `+string(plan)+`}`)
	rig.Until(t, "the gate", func() bool {
		return strings.Contains(want(builtIn, "query", "-w", "paying", "--name", "status"), "awaiting_approval")
	})
	for _, endpoint := range [][]string{guarded[:1], builtIn[:1]} {
		if output, exit := temporal(endpoint, "query", "-w", "paying", "--name", "status"); exit == 0 || strings.Contains(output, goalCanary) {
			t.Errorf("without the token of %s, the query gave:\n%s", endpoint, output)
		}
	}
	refused, _ := temporal(builtIn, "update", "execute", "-w", "paying", "--name", "approve", "--input", `{"version": 7}`)
	wantText(t, refused, "no version 7")
	want(guarded, "signal", "-w", "paying", "--name", "approve", "--input", `{"version": 1, "by": "`+feedbackCanary+`"}`)
	wantText(t, want(guarded, "result", "-w", "paying"), `"status":"completed"`, resultCanary)
	wantText(t, want(builtIn, "show", "-w", "paying"), resultCanary)
	w.wantPayments(argumentCanary, 1)

	// A failure's message is text, and no payload, until it is encrypted.
	start("refused", `{"`+errorCanary+`": 1}`)
	failure, _ := temporal(builtIn, "result", "-w", "refused")
	wantText(t, failure, "FAILED")
	wantText(t, w.run(0, "show", "refused"), errorCanary)
	for _, canary := range []string{goalCanary, argumentCanary, resultCanary, feedbackCanary, errorCanary} {
		if found := w.grep(canary); len(found) > 0 {
			t.Errorf("%s is in %q", canary, found)
		}
	}

	w.write("sealed.json", want(nil, "show", "-w", "paying", "-o", "json"))
	w.write("opened.json", want(builtIn, "show", "-w", "paying", "-o", "json"))
	for _, file := range []string{"sealed.json", "opened.json"} {
		wantText(t, w.run(0, "audit", file), "passed", argumentCanary, feedbackCanary)
	}
	w.configure()
	wantText(t, w.run(2, "audit", "sealed.json"), keyID)
}

func TestTemporalWebShowsAnEncryptedRun(t *testing.T) {
	t.Parallel()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Need(t, "chromium")), chromedp.WSURLReadTimeout(testbed.Patience), chromedp.NoSandbox,
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	key, _ := newKey(t)
	w := newWorld(t, encryption(key))
	server := testbed.Serve(t, w.dir)
	w.run(5, "apply", w.plan(argumentCanary, "pay"), "--id", "paying")

	ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	described, err := dial(t, server, w).DescribeWorkflowExecution(ctx, "paying", "")
	must(t, err)
	page := server.WebURL + "/namespaces/default/workflows/paying/" + described.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	must(t, chromedp.Do(ctx, chromedp.Navigate(server.WebLink)))
	for tab, want := range map[string]string{"timeline": goalCanary, "user-metadata": "Waiting for approval of version 1"} {
		must(t, chromedp.Do(ctx, chromedp.Navigate(page+"/"+tab)))
		for shown := ""; !strings.Contains(shown, want); time.Sleep(300 * time.Millisecond) {
			if ctx.Err() != nil {
				t.Fatalf("the tab %s does not show %q:\n%s", tab, want, shown)
			}
			// Web renders Markdown in frames. This fails while the page is being replaced.
			if text, err := chromedp.Run(ctx, chromedp.Evaluate[string](
				`[document, ...[...document.querySelectorAll("iframe")].map(f => f.contentDocument)].map(d => d?.body?.innerText).join("\n")`)); err == nil {
				shown = text
			}
		}
	}
}
