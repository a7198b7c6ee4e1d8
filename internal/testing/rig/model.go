package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
)

// A Model answers model calls, concurrently.
type Model func(scripted.Request) scripted.Reply

// A Script holds the replies to each task ("plan", "replan", "review", "extend",
// "llm" or "agent"). They are given in turn, and then the last for ever. Reviews
// keep the plan unless the script has replies for them.
type Script map[string][]scripted.Reply

// Model returns a model that follows the script from its start.
func (s Script) Model() Model {
	var mu sync.Mutex
	asked := map[string]int{}
	return func(request scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		asked[request.Task]++
		switch replies := s[request.Task]; {
		case len(replies) > 0:
			return replies[min(asked[request.Task], len(replies))-1]
		case request.Task == wire.TaskReview:
			return Keep()
		}
		return scripted.Reply{Status: http.StatusForbidden, Content: "the script has no reply for the task " + request.Task}
	}
}

// Plan returns the decision "plan", with the other keys of the reply given as YAML.
func Plan(text string) scripted.Reply {
	reply := object{}
	if err := readYAML(text, &reply); err != nil {
		panic(fmt.Sprintf("read a scripted plan: %v", err))
	}
	data, err := json.Marshal(merge(object{"decision": "plan", "reason": "A scripted reply."}, reply))
	if err != nil {
		panic(fmt.Sprintf("write a scripted plan: %v", err))
	}
	return Say(string(data))
}

func Keep() scripted.Reply { return Say(`{"decision": "keep"}`) }

func Unreachable() scripted.Reply {
	return Say(`{"decision": "unreachable", "reason": "A scripted reply."}`)
}

func Say(content string) scripted.Reply { return scripted.Reply{Content: content} }

// Use returns an agent's turn that calls one tool.
func Use(tool, args string) scripted.Reply {
	return scripted.Reply{ToolCalls: []wire.ToolCall{{ID: fmt.Sprintf("call_%d", serial.Add(1)), Name: tool, Arguments: args}}}
}

func (r *Rig) serveModel(request scripted.Request) scripted.Reply {
	r.mu.Lock()
	r.requests = append(r.requests, request)
	model := r.options.Model
	r.mu.Unlock()
	if model == nil {
		return scripted.Reply{Status: http.StatusNotFound, Content: "this rig has no model"}
	}
	defer r.enter(request.Context, request.Run+request.Text())()
	return model(request)
}

// Requests returns the model calls for a task in their order, or with "" all.
func (r *Rig) Requests(task string) []scripted.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(q scripted.Request) bool { return task != "" && q.Task != task })
}

// WantRequests checks the number of Requests, and returns them. It stops the
// test if there are too few.
func (r *Rig) WantRequests(task string, want int) []scripted.Request {
	r.t.Helper()
	got := r.Requests(task)
	if len(got) != want {
		r.t.Errorf("the model got %d calls for %s, want %d", len(got), cmp.Or(task, "all tasks"), want)
	}
	if len(got) < want {
		r.t.FailNow()
	}
	return got
}
