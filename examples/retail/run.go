package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/plan"
)

// A runner gives goals to the planward program, as a user would.
type runner struct {
	program string
	config  []byte
	// folder gets a folder for each run, with its config and its data.
	folder string
}

// status is what an evaluation reads of the output of planward run --json.
type status struct {
	Status    string     `json:"status"`
	Reason    string     `json:"reason"`
	Usage     plan.Usage `json:"usage"`
	Questions []struct {
		Kind string `json:"kind"`
		Text string `json:"text"`
	} `json:"questions"`
}

// run serves db as the shop until the run ends or waits for a person. With an
// error, db says nothing about the model.
func (r runner) run(ctx context.Context, id, goal string, db *database) (s status, err error) {
	dir := filepath.Join(r.folder, id)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return s, err
	}
	if err := os.WriteFile(filepath.Join(dir, "planward.yaml"), r.config, 0o600); err != nil {
		return s, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return s, err
	}
	shop := &http.Server{Handler: newServer(db, io.Discard), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = shop.Serve(listener) }() // It ends with the shutdown.
	defer func() { err = errors.Join(err, shop.Shutdown(context.WithoutCancel(ctx))) }()

	// On a cluster, another worker would take the run, with other tools than this shop.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
	c := client{program: r.program, dir: dir, env: append(env, "RETAIL_URL=http://"+listener.Addr().String())}
	if err := c.call(ctx, &s, "run", "--id", id, "--yes", "--json", "--", goal); err != nil {
		return s, err
	}
	return s, c.checkModel(ctx, id, s)
}

// A client runs planward's commands in one run's folder.
type client struct {
	program, dir string
	env          []string
}

// call decodes what a command prints.
func (c client) call(ctx context.Context, result any, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.dir, c.env, &stderr
	stdout, err := cmd.Output()
	// The codes from 3 to 6 say how a run stands.
	if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.ExitCode() >= 3 && exit.ExitCode() <= 6 {
		err = json.Unmarshal(stdout, result)
	}
	if err != nil {
		return fmt.Errorf("planward %s: %w\n%s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

// checkModel returns an error if the run stopped because its model did not answer.
func (c client) checkModel(ctx context.Context, id string, s status) error {
	for _, q := range s.Questions {
		if q.Kind == "blocked" {
			// The second line tells a person how to answer.
			cause, _, _ := strings.Cut(q.Text, "\nAnswer ")
			return errors.New(cause)
		}
	}
	if s.Status == "completed" {
		return nil
	}
	// A limit may end a run before it has given up on a model that is down.
	var log struct {
		Attempts []struct{ Kind, Outcome, Error string }
	}
	if err := c.call(ctx, &log, "show", id, "--attempts", "--json"); err != nil {
		return err
	}
	for _, a := range slices.Backward(log.Attempts) {
		if a.Kind != "model" {
			continue
		}
		if slices.Contains([]string{"down", "blocked", "lost", "in_flight"}, a.Outcome) {
			return fmt.Errorf("the model did not answer its last call (%s), and the run ended %s: %s", a.Error, s.Status, s.Reason)
		}
		return nil
	}
	return fmt.Errorf("the model was never asked, and the run ended %s: %s", s.Status, s.Reason)
}
