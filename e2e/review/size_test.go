package review

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"golang.org/x/sync/errgroup"
)

func TestALoopAndALargeResult(t *testing.T) {
	large := strings.Repeat("log line. ", 10_000) + "The last line."
	s := newSite(t, rig.Options{Tools: rig.Tools{
		"list_services": rig.Read(`{"items": ["api", "billing", "search"]}`), "read_log": rig.Read(quote(map[string]string{"text": large})),
		"restart": rig.Write(), "health": rig.Read(`{"ok": true}`),
	}})
	b := newTab(t)
	run := s.Start(workflows.Input{Plan: rig.Text(`
		goal: Restart every service, one at a time.
		steps:
		  - {id: services, tool: list_services}
		  - {id: log, tool: read_log}
		  - id: roll
		    title: Roll through the services
		    for_each: services.items
		    max_items: 5
		    steps:
		      - {id: restart, tool: restart, args: {name: "${item}", grace: 10}}
		      - {id: check, tool: health, args: {name: "${item}"}, expect: result.ok, poll: {every: 1s, for: 1m}}`)})
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	b.see("3 calls to approve", "roll[2].restart", "from services")
	wantText(t, b.textOf("#summary"), "3 calls of restart cannot be undone", "30 in all, 10 each")
	b.unfold()
	b.see("For each item of services.items")
	wantText(t, eval[string](b, `document.querySelector(".graph").textContent`), "1. restart", "2. health")
	b.look("loop")
	b.press("Edit the arguments of restart")
	b.fill("grace", "30")
	b.press("Save as a new version")
	b.press("Approve version 2")
	b.see("Completed")
	b.unfold()
	b.see("6 of 6 calls done")
	b.press("Its calls")
	b.see("roll[2].restart", "search")
	b.look("loop-done")
	b.press("Full arguments and result")
	b.see("The last line.")
	if calls := s.Calls("restart"); len(calls) != 3 || calls[2].Arg("grace") != "30" {
		t.Errorf("the tool got %s", rig.Show(calls))
	}
}

func TestThreeThousandSteps(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{"check": rig.Read(), "mail": rig.Write()}, TaskTimeout: time.Minute, Config: "approval: {when: first}"})
	p := plan.Plan{Goal: "Check every account, then report."}
	for i := range 3000 {
		p.Steps = append(p.Steps, plan.Step{ID: fmt.Sprint("s", i), Tool: "check", Args: json.RawMessage(fmt.Sprintf(`{"account": %d}`, i))})
	}
	p.Steps[2999].Tool = "mail"
	b := newTab(t)
	run := s.Start(workflows.Input{Plan: json.RawMessage(quote(p))})
	run.Gate(1)
	b.open(s.url + pathOf(run.ID) + "?token=" + token)
	b.see("This page lists steps 1 to 100. Approving covers all 3,000.")
	wantText(t, eval[string](b, `document.querySelector(".graph").textContent`), "2,999 steps", "mail")
	// The one write is on the first page, wherever its step is.
	wantText(t, b.textOf("#summary"), "An approval covers the plan's steps")
	wantText(t, b.textOf("#changes"), "mail", "2999")
	// A tick goes along to another page of steps, by the graph's link as by the pager's button.
	b.tick("Leave out s2999")
	eval[bool](b, `document.querySelector(".graph .box.write").dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true})), true`)
	b.see("steps 2,901 to 3,000")
	wantText(t, b.textOf(":target"), "Write mail", "2999")
	b.press("Previous")
	b.see("steps 2,801 to 2,900")
	b.until(checkbox("Leave out s2999") + `.checked`)
	b.look("large")
}

var (
	listed   = regexp.MustCompile(`<a href="/runs/(listed-\d+)"`)
	nextPage = regexp.MustCompile(`rel="next" href="([^"]+)"`)
)

// TestTheListIsPaged goes through the web command, as on a cluster.
func TestTheListIsPaged(t *testing.T) {
	s := newSite(t, rig.Options{Tools: rig.Tools{"pay": rig.Write()}})
	const total = 60
	client := dial(t, s.Address)
	var starting errgroup.Group
	starting.SetLimit(2)
	for i := range total {
		starting.Go(func() error {
			id := fmt.Sprint("listed-", i)
			// No worker serves this queue, so the runs cost only their start and their end.
			_, err := client.Start(t.Context(), runs.Start{ID: id, Queue: "unserved", Goal: "Be listed.", Input: workflows.Input{Goal: "Be listed."}})
			if err == nil && i%10 != 0 {
				err = client.Temporal.TerminateWorkflow(t.Context(), id, "", "")
			}
			return err
		})
	}
	must(t, starting.Wait())
	waiting := s.Start(workflows.Input{Plan: rig.Text("steps: [{id: pay, tool: pay}]")})

	command := testbed.Command(t, s.Dir, "web", "--address", s.Address, "--web-port", "0")
	found := testbed.Start(t, command).Await(`Review page: +(\S+)/\n`)
	get := func(path string) string {
		status, page := request(t, found[1]+path, token, nil)
		if status != http.StatusOK {
			t.Fatalf("%s gives %d:\n%s", path, status, page)
		}
		return page
	}
	// Temporal's list lags, and runs move in it as they end.
	rig.Until(t, "every run is listed, and no more than 75 on a page", func() bool {
		seen := map[string]bool{}
		for query := ""; ; {
			page := get("/runs" + query)
			ids := listed.FindAllStringSubmatch(page, -1)
			if rows := strings.Count(page, `<li id="run-`); rows > 75 || len(ids) == total {
				t.Fatalf("a page has %d runs", rows)
			}
			for _, id := range ids {
				seen[id[1]] = true
			}
			next := nextPage.FindStringSubmatch(page)
			if next == nil {
				return len(seen) == total
			}
			query = html.UnescapeString(next[1])
		}
	})
	rig.Until(t, "the inbox has the run that waits", func() bool { return strings.Contains(get("/"), pathOf(waiting.ID)) })
	if page := get("/"); listed.MatchString(page) {
		t.Errorf("the inbox has runs that wait for nobody:\n%s", page)
	}
	if _, page := request(t, found[1]+"/runs?after=bm9uc2Vuc2U", token, nil); !strings.Contains(page, "start again from the first page") {
		t.Errorf("a cursor that is none gives:\n%s", page)
	}
	// A run that no worker has taken up has a page too, which says why it takes no decision.
	form := formOf(get("/runs/listed-0"), "question", "q1", "text", "yes")
	if status, page := request(t, found[1]+"/runs/listed-0/answer", token, form); status != http.StatusConflict || !strings.Contains(page, "No worker is listening") {
		t.Errorf("an answer that no worker can take gives %d:\n%s", status, page)
	}
}
