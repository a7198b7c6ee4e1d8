package audit

import (
	"encoding/json"
	"sync"

	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// maxReplyChoices bounds the replies to equal calls that are tried for an llm step that made no call.
const maxReplyChoices = 32

// llmReplied keeps a reply for the steps with an equal call, and gives it to the step that asked in its place.
func (w *walker) llmReplied(c *call) {
	hash, reply, at := c.modelIn.Ahead, c.modelOut.Reply, w.here()
	if s := c.step; s != nil {
		args := s.args
		w.finish(s, wire.Value{})
		hash, s.result = s.hash, sync.OnceValues(func() (json.RawMessage, error) { return w.interpret(at, args, reply) })
	}
	if hash != "" && w.setup.ChangeSets {
		w.replies[hash] = append(w.replies[hash], reply)
	}
}

// reuseReply gives an llm step the result of an equal call, until it makes one of its own. Equal
// calls that were in flight together have a reply each, and the events do not say which it took.
func (w *walker) reuseReply(s *step) {
	replies, args, at := w.replies[s.hash], s.args, w.here()
	if len(replies) == 0 {
		return
	}
	results := make([]func() (json.RawMessage, error), min(len(replies), maxReplyChoices))
	for i := range results {
		results[i] = sync.OnceValues(func() (json.RawMessage, error) { return w.interpret(at, args, replies[len(replies)-1-i]) })
	}
	w.choices = max(w.choices, len(results))
	s.status, s.result = plan.Done, func() (json.RawMessage, error) { return results[min(w.choice, len(results)-1)]() }
}

// interpret makes an llm step's result from the model's reply anew.
func (w *walker) interpret(at Place, args, reply wire.Value) (json.RawMessage, error) {
	var job struct{ Schema json.RawMessage }
	var message wire.Message
	for into, v := range map[any]wire.Value{&job: args, &message: reply} {
		data, err := w.load(at, v)
		if err == nil {
			err = json.Unmarshal(data, into)
		}
		if err != nil {
			return nil, err
		}
	}
	return planner.Result(message.Content, job.Schema)
}
