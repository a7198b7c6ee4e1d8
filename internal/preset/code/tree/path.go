package tree

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const maxPathBytes = 1024

// Check refuses a path that is not the one plain name of a place in the
// repository. Links are never followed, so no rule about a path can be got round
// by another name for it.
func (v *View) Check(name string) error {
	parts := strings.Split(name, "/")
	switch {
	case name == "" || name == ".":
		return fmt.Errorf("the path %q names no file: give one relative to the repository's root", name)
	case len(name) > maxPathBytes:
		return fmt.Errorf("the path is longer than the limit of %d bytes", maxPathBytes)
	case !filepath.IsLocal(name):
		return fmt.Errorf("%s leaves the repository: give a path relative to its root", name)
	case strings.Contains(name, "${"):
		return fmt.Errorf("%s holds an expression: write the exact path", name)
	case strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || r == ':' || !unicode.IsPrint(r) }):
		return fmt.Errorf("%q has a backslash, a colon or a character that cannot be seen: part folders with /", name)
	case slices.ContainsFunc(parts, isGit):
		return fmt.Errorf("%s enters .git, which no plan may do", name)
	case path.Clean(name) != name:
		return fmt.Errorf("write the path %s as %s", name, path.Clean(name))
	case v.hidden.Match(name) != "":
		return fmt.Errorf("%s is hidden (by %q): no plan may read or change it", name, v.hidden.Match(name))
	}
	for i := range parts {
		prefix := path.Join(parts[:i+1]...)
		isFile := v.overlay[prefix] != nil
		if info, err := v.root.Lstat(prefix); err == nil && !v.Changed(prefix) {
			if isFile = !info.IsDir(); info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
				return fmt.Errorf("%s is a symbolic link, and could lead out of the repository or into .git: name the file itself", prefix)
			}
		}
		if isFile && prefix != name {
			return fmt.Errorf("%s is a file, so it cannot hold %s", prefix, name)
		}
	}
	return nil
}

// isGit also knows the spellings that Windows and macOS take for ".git".
func isGit(name string) bool {
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

// Patterns name files and folders as .gitignore does: a pattern with no slash
// matches a name at any depth, one with a slash starts at the root, and ** stands
// for any number of folders. Case does not count, as some file systems ignore it.
type Patterns []string

// Match returns the first pattern that matches the path or a folder above it, or "".
func (p Patterns) Match(name string) string {
	parts := strings.Split(strings.ToLower(name), "/")
	for _, pattern := range p {
		glob := strings.TrimSuffix(strings.ToLower(pattern), "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		if matchPrefix(strings.Split(strings.TrimPrefix(path.Clean(glob), "/"), "/"), parts) {
			return pattern
		}
	}
	return ""
}

func matchPrefix(globs, parts []string) bool {
	switch {
	case len(globs) == 0:
		return true
	case len(parts) == 0:
		return false
	case globs[0] == "**":
		return matchPrefix(globs[1:], parts) || matchPrefix(globs, parts[1:])
	}
	ok, _ := path.Match(globs[0], parts[0])
	return ok && matchPrefix(globs[1:], parts[1:])
}

// Exactly returns the pattern that matches one path, and all below it.
func Exactly(name string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}
