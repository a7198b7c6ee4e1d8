package openapitool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

// A node is a value in one of a spec's files. Asking it for what it lacks gives a zero value.
type node struct {
	value any
	file  string
	// target names the place that a $ref led to. It is "" for a node that was written in line.
	target string
}

func (n node) get(key string) node {
	fields, _ := n.value.(object)
	return node{value: fields[key], file: n.file}
}

func (n node) has(key string) bool { return n.get(key).value != nil }

func (n node) text(key string) string {
	text, _ := n.get(key).value.(string)
	return text
}

func (n node) flag(key string) bool { return n.get(key).value == true }

func (n node) keys() []string {
	fields, _ := n.value.(object)
	return slices.Sorted(maps.Keys(fields))
}

func (n node) list(key string) (items []node) {
	values, _ := n.get(key).value.([]any)
	for _, value := range values {
		items = append(items, node{value: value, file: n.file})
	}
	return items
}

// texts returns a list's strings, or the one string that stands in its place.
func (n node) texts(key string) (texts []string) {
	for _, item := range append(n.list(key), n.get(key)) {
		if text, ok := item.value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// A resolver follows $refs. It keeps the first fault that it meets, so that its callers need not check each step.
type resolver struct {
	ctx   context.Context
	files *files
	err   error
}

func (r *resolver) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf(format, args...))
}

func (r *resolver) resolve(n node) node {
	const maxHops = 32
	for hops := 0; n.text("$ref") != ""; hops++ {
		next, err := r.follow(n.file, n.text("$ref"))
		if hops == maxHops {
			err = errors.New("the reference is circular")
		}
		if err != nil {
			r.fail("$ref %s: %w", n.text("$ref"), err)
			return node{}
		}
		n = next
	}
	return n
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

func (r *resolver) follow(file, ref string) (node, error) {
	address, pointer, _ := strings.Cut(ref, "#")
	if root := r.files.root; address != "" {
		to, err := url.Parse(address)
		if err != nil || to.Host != "" && to.Host != root.Host || to.Scheme != "" && to.Scheme != root.Scheme {
			return node{}, errors.New("it points outside the spec's own location: bundle the spec into one file")
		}
		if !path.IsAbs(to.Path) {
			to.Path = path.Join(path.Dir(cmp.Or(file, root.Path)), to.Path)
		}
		if file = to.Path; file == root.Path {
			file = ""
		}
	}
	value, err := r.files.tree(r.ctx, file)
	if err != nil {
		return node{}, err
	}
	if plain, err := url.PathUnescape(pointer); err == nil {
		pointer = plain
	}
	for _, step := range strings.Split(pointer, "/")[1:] {
		items, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(items) {
			value = items[i]
		} else {
			value = node{value: value}.get(unescapePointer.Replace(step)).value
		}
	}
	if value == nil || pointer != "" && pointer[0] != '/' {
		return node{}, errors.New("its target does not exist")
	}
	return node{value, file, file + "#" + pointer}, nil
}
