package cluster

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/demo/toolserver"
	"github.com/planward/planward/workflows"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

// The question holds the run between the worker that reads the manual and the one that sends it.
const manualPlan = `goal: Send the manual for order 1077.
steps:
  - {id: manual, tool: get_manual}
  - {id: sure, tool: ask_user, needs: [manual], args: {question: "Send it now?", options: ["yes"]}}
  - {id: mail, tool: email_customer, args: {order_id: "1077", message: "${manual.text}"}}
`

// A site is a stack as its users meet it.
type site struct {
	*stack
	web         *container
	page, token string
}

func TestTheComposeTopologyOutlivesAWorkerAndADatabaseRestart(t *testing.T) {
	t.Parallel()
	var manual strings.Builder
	for manual.Len() < 200<<10 {
		manual.WriteString(rand.Text())
	}
	var manualReads atomic.Int64
	library := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		manualReads.Add(1)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"text": manual.String()})
	}))
	defer library.Close()

	s := site{stack: newStack(t, fmt.Sprintf("\n  get_manual: {effect: read, http: {url: %q}}\n", library.URL))}
	workers := s.up("worker")
	if len(workers) != 2 {
		t.Fatalf("%d workers have started", len(workers))
	}
	s.web = s.up("web")[0]
	link := s.web.Await(`Review page: +(\S+)/\?token=(\S+)`)
	s.page, s.token = link[1], link[2]
	s.runJob("namespace")
	s.checkRetention()

	s.starter("run", shop.KettleGoal, "--id", "kettle", "--detach")
	// The kettle is out of stock, so the second version refunds it.
	s.await("kettle", workflows.AwaitingApproval, 2)
	if page, err := fetch(http.MethodGet, s.page+"/runs/kettle", nil, ""); err == nil || strings.Contains(page, "1042") {
		t.Errorf("the page showed a run to someone with no token: %v", err)
	}
	if effects := s.effects(); len(effects) > 0 {
		t.Fatalf("before the refund was approved: %v", effects)
	}

	workers[0].Kill()
	if err := os.WriteFile(filepath.Join(s.web.dir, "manual.yaml"), []byte(manualPlan), 0o600); err != nil {
		t.Fatal(err)
	}
	s.starter("apply", "manual.yaml", "--id", "manual", "--yes", "--detach")
	question := s.await("manual", workflows.AwaitingAnswer, 1).Questions[0].ID

	if err := s.cluster.RestartDatabase(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.await("kettle", workflows.AwaitingApproval, 2)
	s.approve("kettle")
	s.await("kettle", workflows.Completed, 2)

	s.add("worker")
	workers[1].Signal(syscall.SIGTERM)
	if exit := workers[1].Wait(); exit != 0 {
		t.Errorf("a worker that was stopped exited %d", exit)
	}
	s.await("manual", workflows.AwaitingAnswer, 1)
	s.starter("answer", "manual", question, "yes")

	effects := s.effects()
	var tools []string
	for _, effect := range effects {
		tools = append(tools, effect.Tool)
	}
	if !slices.Equal(tools, []string{"issue_refund", "email_customer", "email_customer"}) {
		t.Fatalf("the shop's effects: %v", tools)
	}
	if !strings.Contains(string(effects[2].Args), manual.String()) || manualReads.Load() != 1 {
		t.Errorf("the manual was read %d times, and %d bytes were sent", manualReads.Load(), len(effects[2].Args))
	}
	if size := s.historyBytes("manual"); size > int64(manual.Len()/2) {
		t.Errorf("the history has %d bytes, so the manual did not go by the blob volume", size)
	}
	s.starter("audit", "kettle")
	s.starter("audit", "manual")
	if page := s.get("/runs/kettle"); !strings.Contains(page, "scripted") {
		t.Error("the run's page does not say that its model is scripted")
	}
}

// starter runs a client command where the docs do, in the container of the review page.
func (s site) starter(args ...string) {
	s.t.Helper()
	p := s.exec(s.web, append([]string{"starter"}, args...)...)
	if exit := p.Wait(); exit != 0 {
		s.t.Fatalf("starter %v exited %d:\n%.4000s\n%.4000s", args, exit, p.Stdout(), p.Stderr())
	}
}

func (s site) temporal() client.Client {
	s.t.Helper()
	c, err := client.DialContext(s.t.Context(), s.cluster.ClientOptions())
	if err != nil {
		s.t.Fatal(err)
	}
	return c
}

func (s site) await(id string, phase workflows.Phase, version int) (status workflows.Status) {
	s.t.Helper()
	c := s.temporal()
	defer c.Close()
	eventually(s.t, fmt.Sprintf("%s is %s at version %d", id, phase, version), func() error {
		reply, err := c.QueryWorkflow(s.t.Context(), id, "", workflows.QueryStatus)
		if err != nil {
			return err
		}
		if err := reply.Get(&status); err != nil || status.Status == phase && status.Version == version {
			return err
		}
		if status.Status.Ended() {
			s.t.Fatalf("%s ended %s: %v", id, status.Status, status.Gaps)
		}
		return fmt.Errorf("it is %s at version %d", status.Status, status.Version)
	})
	return status
}

func (s site) checkRetention() {
	c := s.temporal()
	defer c.Close()
	namespace, err := c.WorkflowService().DescribeNamespace(s.t.Context(), &workflowservice.DescribeNamespaceRequest{Namespace: client.DefaultNamespace})
	if kept := namespace.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(); err != nil || kept != 90*24*time.Hour {
		s.t.Errorf("runs are kept for %v, not the 90 days that the docs say: %v", kept, err)
	}
}

func (s site) historyBytes(id string) int64 {
	c := s.temporal()
	defer c.Close()
	described, err := c.DescribeWorkflowExecution(s.t.Context(), id, "")
	if err != nil {
		s.t.Fatal(err)
	}
	return described.GetWorkflowExecutionInfo().GetHistorySizeBytes()
}

func (s site) signedIn() http.Header {
	return http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/x-www-form-urlencoded"}}
}

func (s site) get(path string) string {
	s.t.Helper()
	page, err := fetch(http.MethodGet, s.page+path, s.signedIn(), "")
	if err != nil {
		s.t.Fatal(err)
	}
	return page
}

var (
	approvalForm = regexp.MustCompile(`(?s)<form id="approve"[^>]* action="([^"]+)"(.*?)</form>`)
	hiddenField  = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)
)

// approve submits the form on a run's page.
func (s site) approve(id string) {
	s.t.Helper()
	form := approvalForm.FindStringSubmatch(s.get("/runs/" + id))
	if form == nil {
		s.t.Fatalf("the page of %s has no form to approve it", id)
	}
	values := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(form[2], -1) {
		values.Set(field[1], html.UnescapeString(field[2]))
	}
	// Just after the database's restart, the page may ask for another try.
	eventually(s.t, "the approval is taken", func() error {
		_, err := fetch(http.MethodPost, s.page+form[1], s.signedIn(), values.Encode())
		return err
	})
}

func (s site) effects() (effects []toolserver.Effect) {
	s.t.Helper()
	text, err := fetch(http.MethodGet, s.web.local("http://shop:9000/effects"), nil, "")
	if err == nil {
		err = json.Unmarshal([]byte(text), &effects)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return effects
}
