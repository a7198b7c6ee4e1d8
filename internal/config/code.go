package config

import (
	"path"
	"regexp"
	"strings"

	"github.com/planward/planward/plan"
)

type Code struct {
	// Verify holds the commands of code_verify, each an argument list. Nil stands for Go's own.
	Verify [][]string `json:"verify"`
	// Timeout bounds all of them together. Zero stands for the default.
	Timeout plan.Duration `json:"timeout"`
	// Env is added to their minimal environment.
	Env map[string]string `json:"env"`
	// Tags are the build tags under which Go code is read.
	Tags []string `json:"tags"`
	// Protected paths cannot be changed, and Hidden ones cannot be read either.
	// Nil stands for the defaults.
	Protected []string `json:"protected"`
	Hidden    []string `json:"hidden"`
	// AllowExportedDeletes lets a plan delete an exported symbol that another package refers to.
	AllowExportedDeletes bool `json:"allow_exported_deletes"`
	// Roots are the absolute folders in which a run's dir must lie.
	Roots []string `json:"roots"`
}

var buildTag = regexp.MustCompile(`^[\w.]+$`)

func (l *loader) checkCode() {
	c := &l.Code
	for i, command := range c.Verify {
		if len(command) == 0 || command[0] == "" {
			l.fault([]string{"code", "verify", index(i)}, "a command is a list of arguments, such as [go, test, ./...]")
		}
	}
	if c.Verify != nil && len(c.Verify) == 0 {
		l.fault([]string{"code", "verify"}, "needs a command, such as [go, test, ./...]: leave it out for Go's build, vet and test")
	}
	for i, tag := range c.Tags {
		if !buildTag.MatchString(tag) {
			l.fault([]string{"code", "tags", index(i)}, "a build tag has only letters, digits, _ and .")
		}
	}
	for key, patterns := range map[string][]string{"protected": c.Protected, "hidden": c.Hidden} {
		for i, pattern := range patterns {
			if _, err := path.Match(pattern, ""); err != nil || strings.Trim(pattern, "/.") == "" {
				l.fault([]string{"code", key, index(i)}, `give a name, a path in the repository or a pattern, such as vendor, db/migrations or "*.pb.go"`)
			}
		}
	}
	l.addNamedSecrets(c.Env)
}
