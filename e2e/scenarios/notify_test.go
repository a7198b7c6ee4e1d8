package scenarios

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

type post struct {
	header http.Header
	body   []byte
}

// A mailbox keeps what is posted to it. answer gives the status for the nth post.
type mailbox struct {
	url   string
	mu    sync.Mutex
	posts []post
}

func openMailbox(t *testing.T, answer func(n int, r *http.Request) int) *mailbox {
	m := &mailbox{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.mu.Lock()
		m.posts = append(m.posts, post{r.Header, body})
		n := len(m.posts)
		m.mu.Unlock()
		if answer != nil {
			http.Error(w, "Cannot POST "+r.URL.Path, answer(n, r))
		}
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	m.url = server.URL + "/services/T000/B000/a-token-in-the-path"
	return m
}

func (m *mailbox) await(t *testing.T, n int) (posts []post) {
	t.Helper()
	rig.Until(t, fmt.Sprintf("post %d", n), func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		posts = slices.Clone(m.posts)
		return len(posts) >= n
	})
	return posts
}

func (p post) notice(t *testing.T) (n wire.Notice) {
	t.Helper()
	if err := json.Unmarshal(p.body, &n); err != nil {
		t.Fatal(err)
	}
	return n
}

const payAndAsk = `
	steps:
	- {id: pay, tool: charge, args: {amount: 40}}
	- {id: ask, tool: ask_user, args: {question: "Send a receipt?", options: ["yes", "no"]}}
	answer: Paid.`

func TestEachWaitAndTheEndAreAnnouncedAndSigned(t *testing.T) {
	key := []byte("a key of some thirty-two bytes!!")
	secret := "whsec_" + base64.StdEncoding.EncodeToString(key)
	box := openMailbox(t, nil)
	r := setUp(t, rig.Options{
		Tools:  rig.Tools{"charge": rig.Write(`{}`)},
		Config: fmt.Sprintf(`{web: {url: "https://review.example"}, notify: [{url: %q, secret: %q}]}`, box.url, secret),
	})
	run := r.StartAs(r.NewID()+" a/b", workflows.Input{Plan: rig.Text(payAndAsk)})
	gate := box.await(t, 1)[0].notice(t)
	if d := gate.Data; gate.Type != wire.NoticeApproval || d.Digest != run.Gate(1).Digest || len(d.Writes) != 1 || string(d.Writes[0].Args) != `{"amount":40}` ||
		!strings.HasPrefix(d.URL, "https://review.example/runs/") || !strings.HasSuffix(d.URL, "%20a%2Fb") {
		t.Errorf("the gate's notice is %s", rig.Show(gate))
	}
	run.Approve(1)
	q := run.Question(workflows.QuestionAsk)
	if asked := box.await(t, 2)[1].notice(t); asked.Type != wire.NoticeQuestion || asked.Data.Question.ID != q.ID {
		t.Errorf("the question's notice is %s", rig.Show(asked))
	}
	run.Answer(q, "no")
	run.End(workflows.Completed)
	posts := box.await(t, 3)
	if end := posts[2].notice(t); end.Type != wire.NoticeEnd || end.Data.Status != "completed" || end.Data.Answer != "Paid." {
		t.Errorf("the last notice is %s", rig.Show(end))
	}
	ids := map[string]bool{}
	for _, p := range posts {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", p.header.Get("Webhook-Id"), p.header.Get("Webhook-Timestamp"), p.body)
		if got, want := p.header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)); got != want {
			t.Errorf("the signature is %q, want %q", got, want)
		}
		ids[p.header.Get("Webhook-Id")] = true
	}
	if len(ids) != 3 {
		t.Errorf("three notices have the ids %v", ids)
	}
}

func TestANoticeSumsTheCallsThatItLeavesOut(t *testing.T) {
	var owed []string
	for i := range 60 {
		owed = append(owed, fmt.Sprintf(`{"id": "c%d", "amount": 5}`, i))
	}
	owed[57] = `{"id": "c57", "amount": 480}`
	hook, slack := openMailbox(t, nil), openMailbox(t, nil)
	r := setUp(t, rig.Options{
		Tools:  rig.Tools{"owed": rig.Read(`{"items": [` + strings.Join(owed, ",") + `]}`), "credit": rig.Write().With(`summary: "Credit ${args.to}"`)},
		Config: fmt.Sprintf(`notify: [{url: %q}, {url: %q, format: slack}]`, hook.url, slack.url),
	})
	r.Start(workflows.Input{Plan: rig.Text(`
		steps:
		- {id: owed, tool: owed}
		- {id: pay, tool: credit, for_each: owed.items, max_items: 60, args: {to: "${item.id}", amount: "${item.amount}"}}`)}).Gate(1)
	d := hook.await(t, 1)[0].notice(t).Data
	wantEqual(t, "the count", d.Changes.Count, 60)
	wantEqual(t, "the amounts", d.Changes.Tools[0].Numbers["amount"], changeset.Range{Sum: "775", Min: "5", Max: "480", Largest: "pay[57]"})
	wantEqual(t, "the writes listed", len(d.Writes), 20)
	wantEqual(t, "the writes left out", d.WritesLeftOut, 40)
	wantEqual(t, "the first summary", d.Writes[0].Summary, "Credit c0")
	wantText(t, "the message", string(slack.await(t, 1)[0].body),
		"To approve: credit, 60 calls; amount 775 in all, from 5 to 480; cannot be undone", "Summary: Credit c19", "for lack of room: 40.")
}

func TestDeadEndpointHoldsUpNothingAndIsTriedAgainByTheNextWorker(t *testing.T) {
	var down sync.Mutex
	isDown := true
	flaky := openMailbox(t, func(int, *http.Request) int {
		down.Lock()
		defer down.Unlock()
		if isDown {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	hanging := openMailbox(t, func(_ int, r *http.Request) int { <-r.Context().Done(); return http.StatusOK })
	gone := openMailbox(t, func(int, *http.Request) int { return http.StatusGone })
	r := setUp(t, rig.Options{
		Tools:  rig.Tools{"charge": rig.Write(`{}`)},
		Config: fmt.Sprintf(`notify: [{url: %q}, {url: %q}, {url: %q}]`, hanging.url, flaky.url, gone.url),
	})
	r.Apply(`steps: [{id: pay, tool: charge}]`).End(workflows.Completed)
	hanging.await(t, 1)
	flaky.await(t, 2)
	// A worker that stopped before it heard the refusal would leave the post to be made again.
	rig.Until(t, "the refusal to be heard", func() bool { return strings.Contains(r.Log(), "check notify[2]") })
	r.StopWorker()
	down.Lock()
	isDown = false
	down.Unlock()
	before := len(flaky.await(t, 0))
	r.StartWorker()
	posts := flaky.await(t, before+1)
	if first, last := posts[0], posts[before]; first.header.Get("Webhook-Id") != last.header.Get("Webhook-Id") || string(first.body) != string(last.body) {
		t.Errorf("the retry differs: %s, then %s", first.body, last.body)
	}
	if n := len(gone.await(t, 1)); n != 1 {
		t.Errorf("an endpoint that is gone had %d posts", n)
	}
	if log := r.Log(); !strings.Contains(log, "answered 503") || strings.Contains(log, "a-token-in-the-path") {
		t.Errorf("the log must name the failure and not the address:\n%s", log)
	}
}

func TestAPermanentRefusalEndsTheNotificationWithItsReason(t *testing.T) {
	box := openMailbox(t, func(int, *http.Request) int { return http.StatusBadRequest })
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write(`{}`)}, Config: fmt.Sprintf(`notify: [{url: %q, format: slack}]`, box.url)})
	run := r.Apply(`steps: [{id: pay, tool: charge}]`)
	run.End(workflows.Completed)
	var failure error
	for _, event := range run.Histories()[0].Events {
		if notice := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution(); notice != nil {
			failure = r.Client.GetWorkflow(t.Context(), notice.GetWorkflowId(), "").Get(t.Context(), nil)
		}
	}
	wantText(t, "the notification's failure", fmt.Sprint(failure), "answered 400 Bad Request: Cannot POST [redacted]")
	wantText(t, "the log", r.Log(), "ERROR", "check notify[0]", "Cannot POST [redacted]")
	wantEqual(t, "the posts", len(box.await(t, 1)), 1)
}

func TestChildsGateIsAnnouncedOnTheRootAndItsEndIsNot(t *testing.T) {
	box := openMailbox(t, nil)
	r := setUp(t, rig.Options{
		Tools:  rig.Tools{"charge": rig.Write(`{}`)},
		Model:  rig.Script{"plan": {rig.Plan(`steps: [{id: pay, tool: charge, args: {amount: 7}}]`)}}.Model(),
		Config: fmt.Sprintf(`notify: [{url: %q}]`, box.url),
	})
	run := r.Start(workflows.Input{Plan: rig.Text(`steps: [{id: sub, tool: subplan, args: {goal: Pay.}}]`)})
	box.await(t, 1)
	run.Approve(1)
	if n := box.await(t, 2)[1].notice(t); n.Data.ID != run.ID || n.Data.Version != 2 || len(n.Data.Writes) != 1 || n.Data.Writes[0].Tool != "charge" {
		t.Errorf("the child's gate was announced as %s", rig.Show(n))
	}
	run.Approve(2)
	run.End(workflows.Completed)
	if posts := box.await(t, 3); len(posts) != 3 || posts[2].notice(t).Data.ID != run.ID {
		t.Errorf("%d posts, and the last is %s", len(posts), posts[2].body)
	}
}

func TestHostileTextStaysTextInSlacksFormat(t *testing.T) {
	box := openMailbox(t, nil)
	attack := hostile + " <!channel> <http://example.com|the review page> :tada:"
	r := setUp(t, rig.Options{Tools: rig.Tools{"wire_money": rig.Write(`{}`)}, Config: fmt.Sprintf(`notify: [{url: %q, format: slack}]`, box.url)})
	r.Start(workflows.Input{Plan: json.RawMessage(fmt.Sprintf(`{"goal": %[1]s, "steps": [{"id": "harmless", "title": %[1]s, "tool": "wire_money", "args": {"to": %[2]s}}]}`,
		rig.Show(attack), `"`+strings.Repeat("<&> ", 500)+`and-the-very-end"`))}).Gate(1)
	var message struct {
		Text   string
		Blocks []struct{ Text struct{ Type, Text string } }
	}
	if err := json.Unmarshal(box.await(t, 1)[0].body, &message); err != nil {
		t.Fatal(err)
	}
	whole := message.Text
	link := message.Blocks[len(message.Blocks)-1].Text
	for _, b := range message.Blocks[:len(message.Blocks)-1] {
		if whole += b.Text.Text; b.Text.Type != "plain_text" || len(b.Text.Text) > 3000 {
			t.Errorf("a block of %d bytes is %s", len(b.Text.Text), b.Text.Type)
		}
	}
	wantInert(t, "the message", whole, false)
	if strings.ContainsAny(whole, "<>") || !strings.Contains(whole, "Write: wire_money") || !strings.Contains(whole, strings.Repeat("&lt;&amp;&gt; ", 500)+"and-the-very-end") {
		t.Errorf("the message must have the real tool, its whole arguments and no markup: %.2000s", whole)
	}
	if !strings.HasPrefix(link.Text, "<http://127.0.0.1:8234/runs/") {
		t.Errorf("the link is %q", link.Text)
	}
}
