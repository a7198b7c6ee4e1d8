package scenarios

import (
	"fmt"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/testing/authserver"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool/oauth"
	"github.com/planward/planward/workflows"
)

func TestALapsedSignInAsksAPerson(t *testing.T) {
	r := setUp(t, rig.Options{Model: rig.Script{"agent": {rig.Use("desk_ticket", `{}`), rig.Say("Found.")}}.Model()})
	server := authserver.Start(t)
	if err := oauth.For(config.DataDir(r.ConfigFile()), "desk", server.URL).Login(t.Context(), oauth.Client{}, nil, server.Visit); err != nil {
		t.Fatal(err)
	}
	r.StopWorker()
	r.Change(func(o *rig.Options) { o.Config = fmt.Sprintf("mcp: {desk: {url: %q, trust_hints: true}}", server.URL) })
	r.StartWorker()
	login := func() {
		t.Helper()
		p := testbed.Start(t, testbed.Command(t, r.Dir, "login", "desk"))
		server.Visit(p.Await(`(http://\S+)\n`)[1])
		wantEqual(t, "the exit code of login", p.Wait(), 0)
	}
	const write = `steps: [{id: shut, tool: desk_close}]`
	const checked = `steps: [{id: seen, tool: desk_ticket}, {id: shut, tool: desk_close, args: {id: 7}, require: "seen.id == 7"}]`

	// An approval outlasts the sign-in that it was given under.
	run := r.Start(saved(write))
	careful := r.Start(saved(checked))
	run.Gate(1)
	careful.Gate(1)
	server.Do("revoke")
	run.Approve(1)
	careful.Approve(1)
	unchecked := careful.Question(workflows.QuestionBlocked)
	q := run.Question(workflows.QuestionBlocked)
	wantText(t, "the question", q.Text, "planward login desk")
	run.Answer(q, "retry")
	again := run.Await("the question again", func(s workflows.Status) bool { return len(s.Questions) == 1 && s.Questions[0].ID != q.ID })
	wantEqual(t, "the writes with no sign-in", server.Do("counts").Writes, 0)
	login()
	run.Answer(again.Questions[0], "retry")
	run.End(workflows.Completed)
	wantEqual(t, "the writes", server.Do("counts").Writes, 1)
	careful.Answer(unchecked, "retry")
	careful.End(workflows.Completed)

	server.Do("revoke")
	stopped := r.Apply(write)
	stopped.Answer(stopped.Question(workflows.QuestionBlocked), "stop")
	stopped.End(workflows.Partial)

	reads := r.Apply(`{steps: [{id: a, tool: desk_ticket}, {id: b, tool: desk_search}], answer: "${a.text} ${b.json[0].id}"}`)
	both := reads.Await("two questions", func(s workflows.Status) bool { return len(s.Questions) == 2 })
	agent := r.Apply(`steps: [{id: scout, tool: agent, args: {task: Look., tools: [desk_ticket]}}]`)
	q = agent.Question(workflows.QuestionBlocked)
	login()
	reads.Answer(both.Questions[0], "retry")
	wantEqual(t, "the answer", reads.End(workflows.Completed).Answer, "The printer is on fire. 7")
	agent.Answer(q, "retry")
	agent.End(workflows.Completed)
	wantEqual(t, "the writes in all", server.Do("counts").Writes, 2)
}
