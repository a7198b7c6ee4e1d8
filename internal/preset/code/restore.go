package code

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"
	"github.com/planward/planward/internal/preset/code/tree"
)

// restore returns a file as it was before a write. What somebody has changed in
// other lines since then is kept.
func (r *repository) restore(ctx context.Context, view *tree.View, c change, now *tree.File) (*tree.File, error) {
	if c.Was == c.To || now.Hash() == c.To {
		return now, nil
	}
	to, err := r.journal.file(c.To)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(c.Mode).Perm()
	if now != nil {
		mode = now.Mode
	}
	if now.Hash() == c.Was {
		if to == nil {
			return nil, nil
		}
		return tree.NewFile(to.Data, mode), nil
	}
	if was, _ := r.journal.file(c.Was); was != nil && to != nil && now != nil {
		if text, ok := merge(string(was.Data), string(to.Data), string(now.Data)); ok {
			return r.fixMergedImports(ctx, view, c, tree.NewFile([]byte(text), mode))
		}
	}
	return nil, refuse(staleFile, "was", "%s has changed since the run wrote it, and undoing the write would lose that change: %s", c.Path, r.original(c))
}

// original says where a person finds what a restore would have put back.
func (r *repository) original(c change) string {
	if c.To == tree.Absent {
		return "there was no such file before that write"
	}
	return "the file as it was before that write is saved at " + filepath.Join(string(r.journal), "files", c.To)
}

// fixMergedImports gives a merged Go file the imports that it needs, as the lines that
// are kept may use one that the write brought in. It is treated as a new file,
// because a merge can take out an import and leave every use of it.
func (r *repository) fixMergedImports(ctx context.Context, view *tree.View, c change, merged *tree.File) (*tree.File, error) {
	if _, err := parseGo(c.Path, merged); err == nil && c.isSource() {
		text, _ := merged.Text() // It has just been parsed.
		if text, err = r.fixImports(ctx, view, c, nil, text, nil); err != nil {
			return nil, fmt.Errorf("mend the imports of %s (%s): %w", c.Path, r.original(c), err)
		}
		return merged.WithText(text), nil
	}
	return merged, nil
}

// merge makes two sets of changes to base, if they do not touch.
func merge(base, ours, theirs string) (string, bool) {
	mine, others := udiff.Lines(base, ours), udiff.Lines(base, theirs)
	for _, a := range mine {
		for _, b := range others {
			if a.Start <= b.End && b.Start <= a.End {
				return "", false
			}
		}
	}
	merged, err := udiff.Apply(base, append(mine, others...))
	return merged, err == nil
}
