package code

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

const (
	// maxItems bounds the lists of a read, and maxTextBytes its text.
	maxItems     = 300
	maxTextBytes = 64 << 10
)

// A listing says how many there are, so that a cut is never silent.
type listing[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

func (l *listing[T]) add(item T) {
	if l.Total++; l.Total <= maxItems {
		l.Items = append(l.Items, item)
	}
}

func newListing[T any](items ...T) listing[T] {
	return listing[T]{Items: append([]T{}, items[:min(len(items), maxItems)]...), Total: len(items)}
}

func readSpec(name, description string) plan.Tool {
	// Somebody may change the repository at any time, and a read is cheap.
	return plan.Tool{Name: name, Description: description, Effect: plan.Read, NoCache: true}
}

func (r *repository) addReads(set *toolset) {
	addViewing(r, set, readSpec("code_list", "List the files, in any language."), listFiles)
	addViewing(r, set, readSpec("code_search", "Find the lines that hold a text, in files of any language."), search)
	addViewing(r, set, readSpec(toolRead, "Read a text file, or some of its lines."), readFile)
}

type listArgs struct {
	In string `json:"in,omitempty" jsonschema:"a folder, or a pattern such as *.yaml"`
}

func (a listArgs) paths(view *tree.View) ([]string, error) {
	paths, err := view.List()
	if strings.Trim(a.In, "./") == "" {
		return paths, err
	}
	return slices.DeleteFunc(paths, func(path string) bool { return tree.Patterns{a.In}.Match(path) == "" }), err
}

func listFiles(_ context.Context, view *tree.View, args listArgs) (listing[string], error) {
	paths, err := args.paths(view)
	return newListing(paths...), err
}

type searchArgs struct {
	Text   string `json:"text"`
	Regexp bool   `json:"regexp,omitempty"`
	In     string `json:"in,omitempty" jsonschema:"a folder, or a pattern such as *.yaml"`
}

type match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

func search(ctx context.Context, view *tree.View, args searchArgs) (listing[match], error) {
	found := newListing[match]()
	if !args.Regexp {
		args.Text = regexp.QuoteMeta(args.Text)
	}
	pattern, err := regexp.Compile(args.Text)
	if err != nil {
		return found, err
	}
	paths, err := listArgs{args.In}.paths(view)
	for _, path := range paths {
		if ctx.Err() != nil {
			return found, ctx.Err()
		}
		// Links, and files that are binary or too large, are passed over.
		f, _ := view.Peek(path)
		text, _ := f.Text()
		number := 0
		for line := range strings.Lines(text) {
			if number++; pattern.MatchString(strings.TrimRight(line, "\r\n")) {
				found.add(match{path, number, clip.To(strings.TrimSpace(line), 200)})
			}
		}
	}
	return found, err
}

type readArgs struct {
	Path string `json:"path"`
	From int    `json:"from,omitempty" jsonschema:"the first line"`
	To   int    `json:"to,omitempty" jsonschema:"the last line"`
}

// An excerpt is lines From to To of a file that has Lines. Hash is that of the whole file.
type excerpt struct {
	Path  string `json:"path"`
	Text  string `json:"text"`
	From  int    `json:"from"`
	To    int    `json:"to"`
	Lines int    `json:"lines"`
	Hash  string `json:"hash"`
}

func readFile(_ context.Context, view *tree.View, args readArgs) (excerpt, error) {
	f, err := view.Peek(args.Path)
	if err != nil {
		return excerpt{}, err
	}
	if f == nil {
		paths, _ := view.List()
		return excerpt{}, refuse(missingEntity, "path", "there is no file %s%s", args.Path, nearest(args.Path, paths))
	}
	text, err := f.Text()
	if err != nil {
		return excerpt{}, fmt.Errorf("%s cannot be read: %w", args.Path, err)
	}
	e := excerpt{Path: args.Path, From: max(args.From, 1), Hash: f.Hash()}
	var shown strings.Builder
	for line := range strings.Lines(text) {
		if e.Lines++; e.Lines >= e.From && (args.To == 0 || e.Lines <= args.To) && shown.Len() < maxTextBytes {
			shown.WriteString(clip.To(line, maxTextBytes))
			e.To = e.Lines
		}
	}
	e.Text = shown.String()
	return e, nil
}
