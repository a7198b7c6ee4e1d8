package docindex

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
)

// A fileState is what the index knows of a file.
type fileState struct {
	stamp string
	hash  []byte
	// stored counts its documents in the index, and whole says that there are no more.
	stored int
	whole  bool
	why    string
}

// update makes the index agree with the files. What it has stored when ctx ends is kept.
func (x *Index) update(ctx context.Context, db *sql.DB) ([]Unreadable, error) {
	f, err := openFolder(x.Path, x.DataDir)
	if err != nil {
		return nil, tool.Errorf(tool.Refused, "the documents cannot be read: %w", err)
	}
	defer f.root.Close()
	known := map[string]fileState{}
	var path string
	var state fileState
	err = each(ctx, db, `SELECT path, stamp, hash, stored, whole, why FROM files`, nil,
		[]any{&path, &state.stamp, &state.hash, &state.stored, &state.whole, &state.why},
		func() bool { known[path] = state; return true })
	if err != nil {
		return nil, err
	}
	w := newWriter(db)
	defer w.abandon()
	for _, entry := range f.files {
		state := known[entry.path]
		delete(known, entry.path)
		if !state.whole || entry.stamp == "" || entry.stamp != state.stamp {
			if state, err = x.updateFile(ctx, w, f, entry, state); err != nil {
				return nil, err
			}
		}
		if state.why != "" {
			f.unreadable = append(f.unreadable, Unreadable{entry.path, state.why})
		}
		if ctx.Err() != nil {
			return nil, cmp.Or(w.commit(), ctx.Err())
		}
	}
	for gone := range known {
		w.remove(gone)
	}
	w.dropUnusedVectors()
	// Damaged documents come before files of other kinds, which may be many.
	slices.SortFunc(f.unreadable, func(a, b Unreadable) int {
		if supported := extract.Supported(a.Path); supported != extract.Supported(b.Path) {
			if supported {
				return -1
			}
			return 1
		}
		return cmp.Compare(a.Path, b.Path)
	})
	return f.unreadable, w.commit()
}

func (x *Index) updateFile(ctx context.Context, w *writer, f *folder, entry file, state fileState) (fileState, error) {
	// A fault that is not in the file's content may be transient, so it is not remembered.
	transient := func(err error) (fileState, error) {
		f.cannotRead(entry.path, err)
		if state.hash != nil {
			w.remove(entry.path)
		}
		return fileState{}, w.err
	}
	data, err := f.read(entry)
	if err != nil {
		return transient(err)
	}
	if hash := sha256.Sum256(data); !bytes.Equal(hash[:], state.hash) {
		if state.hash != nil {
			w.remove(entry.path)
		}
		state = fileState{hash: hash[:]}
	}
	state.stamp = entry.stamp
	if !state.whole {
		contents, err := x.Reader.File(ctx, entry.path, data)
		switch {
		case err != nil && ctx.Err() != nil:
			return fileState{}, cmp.Or(w.commit(), ctx.Err())
		case errors.Is(err, extract.ErrEngine):
			return transient(err)
		case err != nil:
			state.why = err.Error()
		default:
			state.why = summarize(contents.Faults)
		}
		for _, d := range contents.Documents[min(state.stored, len(contents.Documents)):] {
			state.stored++
			if w.add(entry.path, state.stored, d); w.due() || ctx.Err() != nil {
				state.whole = state.stored == len(contents.Documents)
				w.note(entry.path, state)
				if err := cmp.Or(w.commit(), ctx.Err()); err != nil {
					return fileState{}, err
				}
			}
		}
		state.whole = true
	}
	w.note(entry.path, state)
	return state, w.err
}

func summarize(faults []string) string {
	const shown = 5
	if len(faults) > shown {
		faults = append(faults[:shown:shown], fmt.Sprintf("and %d more", len(faults)-shown))
	}
	return strings.Join(faults, "; ")
}
