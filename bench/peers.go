package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"time"

	"github.com/planward/planward/bench/internal/report"
	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool/subprocess"
)

// A form is one way in which a peer's program can run a job.
type form struct{ name, program, key string }

const langGraph, eino = "LangGraph", "eino"

var (
	stateGraph   = form{"LangGraph's StateGraph", langGraph, "state-graph"}
	functional   = form{"LangGraph's functional API", langGraph, "functional"}
	planExecute  = form{"Eino's plan-execute", eino, "plan-execute"}
	einoWorkflow = form{"Eino's Workflow", eino, "workflow"}
)

// A peer is the running program of bench/langgraph or bench/eino.
type peer struct {
	*process
	url string
}

type peerRequest struct {
	Form string   `json:"form"`
	Job  work.Job `json:"job"`
	// Tools and Model are base URLs.
	Tools string `json:"tools"`
	Model string `json:"model"`
	// The rest is for the forms that ask a model.
	Goal         string           `json:"goal"`
	Instructions string           `json:"instructions"`
	Offers       []wire.ToolOffer `json:"offers"`
}

func (l *lab) startPeer(ctx context.Context, name string) (_ peer, err error) {
	var program string
	var args []string
	if name == langGraph {
		program, err = l.python(ctx)
		args = []string{filepath.Join(l.root, "bench", "langgraph", "peer.py")}
	} else {
		program, err = l.program(ctx, name)
	}
	if err != nil {
		return peer{}, err
	}
	p, err := l.start(name, subprocess.Program{Dir: l.dir, Args: append([]string{program}, args...)})
	if err != nil {
		return peer{}, err
	}
	url, err := p.await(ctx, `Listening on (\S+)\n`)
	return peer{p, url}, err
}

// run returns the time that the peer measured inside its own process.
func (p peer) run(ctx context.Context, r peerRequest) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url+"/run", bytes.NewReader(work.JSON(r)))
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	var seconds float64
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &seconds) != nil {
		return 0, fmt.Errorf("%s answered %s; see %s", p.name, bytes.TrimSpace(body), p.log)
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

// graphPeers returns a side for each form that can run here, and notes the rest.
func (l *lab) graphPeers(ctx context.Context, row *report.Row, forms ...form) (sides []side, err error) {
	model := l.serve(scripted.Handler(l.planExecuteScript))
	running := map[string]peer{}
	for _, f := range forms {
		p, ok := running[f.program]
		if !ok {
			if p, err = l.startPeer(ctx, f.program); isSkip(err) {
				row.Note("%s was skipped: %v.", f.name, err)
				continue
			} else if err != nil {
				return nil, err
			}
			running[f.program] = p
		}
		sides = append(sides, side{name: f.name, worker: p.process, run: func(ctx context.Context, job work.Job) (time.Duration, error) {
			return p.run(ctx, peerRequest{Form: f.key, Job: job, Tools: l.toolsURL, Model: model, Goal: goal(job)})
		}})
	}
	return sides, nil
}
