// Package demo holds the built-in examples. Each serves its own tools, and a
// script in place of a model if need be, so that it needs nothing set up.
package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/planward/planward/internal/demo/onboarding"
	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/demo/toolserver"
	"github.com/planward/planward/internal/model/scripted"
)

// A Demo is a goal and the world in which it runs.
type Demo struct {
	Name, Summary, Goal string
	// Answer is for the demo's question, when there is no terminal to ask on.
	Answer string
	// Undo says that the command should offer to undo the run at the end.
	Undo bool

	Preset string

	world world
}

type world struct {
	tools  func() *toolserver.Server
	config func(base string, scriptedModel bool) []byte
	script func(scripted.Request) scripted.Reply
	// prepare, if set, fills a scratch folder and returns the preset's options.
	prepare func(dir string) (json.RawMessage, error)
	// effects, if set, says what changed in that folder.
	effects func(dir string) []string
}

// noTools is the config of a demo whose tools are those of its preset.
func noTools(base string, scriptedModel bool) []byte {
	return playbook.Config("tools: {}\n", base, scriptedModel)
}

// All returns the demos, the default first.
func All() []Demo {
	inShop := world{tools: func() *toolserver.Server { return shop.New().Server }, config: shop.Config, script: shop.Script}
	inCompany := world{tools: func() *toolserver.Server { return onboarding.New().Server }, config: onboarding.Config, script: onboarding.Script}
	return []Demo{
		{
			Name: "kettle", Goal: shop.KettleGoal, world: inShop,
			Summary: "A replacement is out of stock, so the plan changes, and you approve a refund and an email.",
		},
		{
			Name: "refunds", Goal: shop.RefundsGoal, world: inShop,
			Summary: "Thirteen customers were charged twice. You see every refund, and their sum, before any is paid.",
		},
		{
			Name: "toaster", Goal: shop.ToasterGoal, world: inShop,
			Summary: "Every check passes, but the review before the first write sees a recall.",
		},
		{
			Name: "onboarding", Goal: onboarding.Goal, world: inCompany, Answer: onboarding.ManagerAnswer, Undo: true,
			Summary: "Three departments work in parallel, the manager is asked, one branch is replanned, and all can be undone.",
		},
		films(),
		ratelimit(),
	}
}

// Running is a demo's world while it is served.
type Running struct {
	// ConfigText is a planward.yaml with the tools, rules and instructions. It
	// names a model only if that is the scripted one.
	ConfigText []byte
	// Options are those of the demo's preset.
	Options json.RawMessage

	world  world
	dir    string
	tools  *toolserver.Server
	server *http.Server
}

// Start serves a fresh world on a free loopback port.
func (d Demo) Start(scriptedModel bool) (*Running, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("serve the demo's tools: %w", err)
	}
	mux := http.NewServeMux()
	r := &Running{
		ConfigText: d.world.config("http://"+l.Addr().String(), scriptedModel),
		world:      d.world,
		server:     &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second},
	}
	if d.world.tools != nil {
		r.tools = d.world.tools()
		mux.Handle("/", r.tools)
	}
	if d.world.prepare != nil {
		if r.dir, err = os.MkdirTemp("", "planward-demo-"); err == nil {
			r.Options, err = d.world.prepare(r.dir)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("set up the demo's folder: %w", err), l.Close(), r.Close())
		}
	}
	if scriptedModel {
		mux.Handle("/v1/", scripted.Handler(d.world.script))
	}
	go func() { _ = r.server.Serve(l) }()
	return r, nil
}

// Effects says what the tools have changed, in order and in plain words.
func (r *Running) Effects() []string {
	if r.world.effects != nil {
		return r.world.effects(r.dir)
	}
	if r.tools == nil {
		return nil
	}
	var texts []string
	for _, effect := range r.tools.Effects() {
		texts = append(texts, effect.Text)
	}
	return texts
}

func (r *Running) Close() error { return errors.Join(r.server.Close(), os.RemoveAll(r.dir)) }
