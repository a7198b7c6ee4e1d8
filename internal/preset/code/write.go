package code

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/internal/preset/code/gosrc"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// toolTimeout leaves time to compile a module's dependencies on first use.
const toolTimeout = 5 * time.Minute

// writesJSON describes the writes as a planner sees them.
//
//go:embed writes.json
var writesJSON []byte

const (
	stampProperties = `"was": {"type": "string"}, "check": {"type": "array", "items": {"type": "string"}}, `
	restoreArgs     = `{"path": "${result.path}", "was": "${result.after}", "to": "${result.before}", "mode": "${result.mode}", "folders": "${result.folders}"}`
)

var writeSpecs = sync.OnceValue(func() (specs []plan.Tool) {
	if err := json.Unmarshal(writesJSON, &specs); err != nil {
		panic("read the embedded writes.json: " + err.Error())
	}
	return specs
})

func (r *repository) addWrites(set *toolset) {
	for _, spec := range writeSpecs() {
		const properties = `"properties": {`
		spec.Input = bytes.Replace(spec.Input, []byte(properties), []byte(properties+stampProperties), 1)
		if spec.Effect, spec.Idempotent = plan.Write, true; spec.Name != toolRestore {
			spec.Undo = &plan.Undo{Tool: toolRestore, Args: json.RawMessage(restoreArgs)}
		}
		addViewing(r, set, spec, func(ctx context.Context, view *tree.View, c change) (receipt, error) {
			c.tool, c.Symbol = spec.Name, gosrc.Symbol(c.Symbol)
			return r.write(ctx, view, c)
		})
	}
}

// write makes one change on the disk, once however often it is called.
func (r *repository) write(ctx context.Context, view *tree.View, c change) (done receipt, err error) {
	if err := r.permit(c); err != nil {
		return done, err
	}
	unlock, err := r.journal.lock(ctx)
	if err != nil {
		return done, err
	}
	defer unlock() //nolint:errcheck // The lock ends with the process at the latest.
	before, err := c.read(view)
	if err != nil {
		return done, err
	}
	key := tool.Key(ctx)
	view.RemoveTemp(c.Path, key)
	earlier, retry := r.journal.begun(key)
	if retry && earlier.After == before.Hash() {
		view.Prune(c.Path, c.Folders)
		return earlier, nil
	}
	after, err := r.apply(ctx, view, c, before)
	if err != nil {
		return done, err
	}
	view.Put(c.Path, after)
	if err := r.checkGroup(ctx, view, c); err != nil {
		return done, err
	}
	done = receipt{Path: c.Path, Before: before.Hash(), After: after.Hash(), Folders: max(view.MissingFolders(c.Path), earlier.Folders)}
	if before != nil {
		done.Mode = uint32(before.Mode)
	}
	if done.Before == done.After {
		if retry && earlier.Before != done.Before {
			// The earlier attempt landed, and somebody has changed another part of the file since.
			return earlier, nil
		}
		return done, nil
	}
	if err := errors.Join(ctx.Err(), r.journal.begin(key, done, before, after)); err != nil {
		return done, err
	}
	if err = view.Write(c.Path, key); err != nil {
		view.Prune(c.Path, done.Folders)
	} else {
		view.Prune(c.Path, c.Folders)
	}
	if errors.Is(err, tree.ErrChanged) {
		err = refuse(staleFile, "was", "%s changed while the edit was being checked: read it again", c.Path)
	}
	return done, err
}

// checkGroup refuses the last write of a group if the code would not compile with it.
func (r *repository) checkGroup(ctx context.Context, view *tree.View, c change) error {
	if len(c.Check) == 0 {
		return nil
	}
	problems, err := r.typeCheck(ctx, view, c.Check)
	if err != nil {
		return refuse(failedVerification, "", "%v", err)
	}
	if len(problems) == 0 {
		return nil
	}
	var lines []string
	for _, problem := range problems[:min(len(problems), 10)] {
		lines = append(lines, problem.String())
	}
	return refuse(failedVerification, "", "the code would not type-check with this edit, so it was not made. "+
		"Any earlier edits stay, and the code may not compile until the run is resumed or undone:\n%s", strings.Join(lines, "\n"))
}
