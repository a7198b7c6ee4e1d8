package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
)

// decideTimeout is shorter than the usual time-out of a proxy.
const decideTimeout = 50 * time.Second

func refuse(format string, args ...any) error {
	return &runs.Refusal{Reason: fmt.Sprintf(format, args...)}
}

// typed returns a form's text with the line ends that its writer saw.
func typed(r *http.Request, name string) string {
	return strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n")
}

// typedText returns whatever a person wrote into a form, so that it is not lost with the form.
func typedText(r *http.Request) string {
	return typed(r, "feedback") + typed(r, "text") + typed(r, "result") + typed(r, "goal") + typed(r, "plan")
}

// act does what a form asks of a run, and redirects to the run's page. If that fails, it shows an error page
// with the title failed and the text that the visitor typed.
func (s *server) act(w http.ResponseWriter, r *http.Request, failed string, do func(context.Context, *runState) (said string, err error)) error {
	id := r.PathValue("id")
	var said string
	err := s.send(r, func(ctx context.Context, run *runState) (err error) {
		said, err = do(ctx, run)
		return err
	})
	if err == nil {
		s.say(w, r, strings.TrimPrefix(s.runPath(id), s.base), said)
		return nil
	}
	p := unsent(err, failed)
	p.Run, p.Typed = id, typedText(r)
	if len(ticksIn(r.PostForm)) > 0 {
		p.Text += "\nYour selection of calls was not kept, so tick those calls again before you approve."
	}
	return &p
}

// unsent tells a refusal, after which nothing has changed, from a failure, after which something may have.
func unsent(err error, failed string) problem {
	if p, known := errors.AsType[*problem](err); known {
		return *p
	}
	if refusal, refused := errors.AsType[*runs.Refusal](err); refused {
		return problem{status: http.StatusConflict, Title: failed, Text: refusal.Reason}
	}
	return problem{status: http.StatusBadGateway, Title: "The run did not answer", Text: fmt.Sprintf("The run may still receive what you sent, so check its page before you try again (%v).", err)}
}

// send calls do, if the run is still the one that the form was made for.
func (s *server) send(r *http.Request, do func(context.Context, *runState) error) error {
	ctx, cancel := context.WithTimeout(r.Context(), decideTimeout)
	defer cancel()
	run, err := s.read(ctx, r.PathValue("id"))
	switch {
	case err != nil:
		return err
	case run.Parent != "":
		return refuse("This is a child run. Approve it or answer it on the page of the run that it is part of.")
	case r.PostForm.Get("execution") != run.First:
		return refuse("The run has been resumed, undone or started again since that page was loaded.")
	}
	return do(ctx, run)
}

// update sends a decision, unless no worker is listening. It returns the message done, with a note added if more
// approvers are needed.
func (s *server) update(ctx context.Context, run *runState, name string, decision any, done string) (string, error) {
	if !run.Open {
		return "", refuse("The run has ended: it is %s.", strings.ToLower(view.Label(run.Phase)))
	}
	if err := s.checkWorker(ctx, run.Queue); err != nil {
		return "", err
	}
	accepted, err := s.Runs.Vote(ctx, run.ID, name, decision)
	if len(accepted.Needs) > 0 {
		done += " It still needs somebody else."
	}
	return done, err
}

func (s *server) checkWorker(ctx context.Context, queue string) error {
	if hasWorker, err := s.Runs.HasWorker(ctx, queue); err == nil && !hasWorker {
		return refuse("No worker is listening on the task queue %q. Ask whoever runs planward to start one, and try again.", queue)
	}
	return nil
}

// gateShown returns the waiting version, if it is the one that the form showed.
func gateShown(run *runState, version, digest string) (*workflows.Gate, error) {
	number, err := strconv.Atoi(version)
	gate := run.Status.Gate
	switch {
	case err != nil || digest == "":
		return nil, &problem{status: http.StatusBadRequest, Title: "Nothing was changed", Text: "The form names no version and digest."}
	case gate == nil:
		return nil, refuse("Version %d is no longer waiting. The run is now: %s.", number, strings.ToLower(view.Label(run.Status.Status)))
	case gate.Version != number:
		return nil, refuse("You were looking at version %d, but version %d is the one that waits now. Read it before you decide.", number, gate.Version)
	case gate.Digest != digest:
		return nil, refuse("The plan that you were looking at is not version %d. Read it again before you decide.", number)
	}
	return gate, nil
}

// decide sends a decision on the waiting version. done acknowledges it, with %d for the version.
func (s *server) decide(w http.ResponseWriter, r *http.Request, failed, done, name string, decision func(*workflows.Gate) (any, error)) error {
	return s.act(w, r, failed, func(ctx context.Context, run *runState) (string, error) {
		gate, err := gateShown(run, r.PostForm.Get("version"), r.PostForm.Get("digest"))
		if err != nil {
			return "", err
		}
		message, err := decision(gate)
		if err != nil {
			return "", err
		}
		return s.update(ctx, run, name, message, fmt.Sprintf(done, gate.Version))
	})
}

func (s *server) approve(w http.ResponseWriter, r *http.Request) error {
	done := "You approved version %d."
	if n := len(r.PostForm[exceptField]); n > 0 {
		done = "You approved version %d, and left out " + view.Count(n, "call") + "."
	}
	return s.decide(w, r, "Nothing was approved", done, workflows.SignalApprove, func(gate *workflows.Gate) (any, error) {
		return workflows.Approve{
			Version: gate.Version, Digest: gate.Digest, By: visitorOf(r).Name, Except: r.PostForm[exceptField], Include: r.PostForm[includeField],
		}.Signed(visitorOf(r).signer, gate.Challenge), nil
	})
}

func (s *server) reject(w http.ResponseWriter, r *http.Request) error {
	return s.decide(w, r, "Nothing was rejected", "You rejected version %d.", workflows.SignalReject, func(gate *workflows.Gate) (any, error) {
		return workflows.Reject{Version: gate.Version, By: visitorOf(r).Name}.Signed(visitorOf(r).signer, gate.Challenge), nil
	})
}

func (s *server) revise(w http.ResponseWriter, r *http.Request) error {
	return s.decide(w, r, "Your request was not sent", "You asked for changes to version %d. The new version will wait for approval.", workflows.SignalReject, func(gate *workflows.Gate) (any, error) {
		// A rejection without feedback would end the run.
		if strings.TrimSpace(typed(r, "feedback")) == "" {
			return nil, refuse("Say what should change.")
		}
		return workflows.Reject{Version: gate.Version, By: visitorOf(r).Name, Feedback: typed(r, "feedback")}.Signed(visitorOf(r).signer, gate.Challenge), nil
	})
}

func (s *server) answer(w http.ResponseWriter, r *http.Request) error {
	return s.act(w, r, "Your answer was not accepted", func(ctx context.Context, run *runState) (string, error) {
		a := workflows.Answer{Question: r.PostForm.Get("question"), Answer: typed(r, "text"), By: visitorOf(r).Name}
		var asked workflows.Question
		if i := slices.IndexFunc(run.Status.Questions, func(q workflows.Question) bool { return q.ID == a.Question }); i >= 0 {
			asked = run.Status.Questions[i]
		}
		// The form sends an option's index, because a browser would alter some characters of its text.
		if place, err := strconv.ParseUint(r.PostForm.Get("option"), 10, 16); err == nil && int(place) < len(asked.Options) {
			a.Answer = asked.Options[place]
		}
		if result := strings.TrimSpace(typed(r, "result")); result != "" && a.Answer == "done" {
			if a.Result = json.RawMessage(result); !json.Valid(a.Result) {
				return "", refuse(`The result is not JSON: write something like {"refund_id": "r-17"}, or leave it empty.`)
			}
		}
		return s.update(ctx, run, workflows.SignalAnswer, a.Signed(visitorOf(r).signer, asked.Challenge), "Your answer was accepted.")
	})
}
