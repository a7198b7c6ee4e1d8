package cluster

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

// An image is what the Dockerfile says.
type image struct {
	text, user, workdir string
	// build is the go command, and programs maps each name to its package.
	build    string
	programs map[string]string
}

func loadImage(t *testing.T) image {
	t.Helper()
	i := image{text: readFile(t, testbed.Root(t), "Dockerfile"), programs: map[string]string{}}
	last := func(pattern string) string {
		found := regexp.MustCompile(`(?m)`+pattern).FindAllStringSubmatch(i.text, -1)
		if found == nil {
			t.Fatalf("the Dockerfile has nothing like %s", pattern)
		}
		return found[len(found)-1][1]
	}
	i.user, i.workdir, i.build = last(`^USER (.+)`), last(`^WORKDIR (.+)`), last(`^ +(.*go build .+)`)
	for _, word := range strings.Fields(i.build) {
		if strings.HasPrefix(word, "./") {
			i.programs[path.Base(word)] = word
		}
	}
	return i
}

func TestTheImageFitsTheServicesThatUseIt(t *testing.T) {
	t.Parallel()
	i := loadImage(t)
	for _, from := range regexp.MustCompile(`(?m)^FROM (\S+)`).FindAllStringSubmatch(i.text, -1) {
		if !pinned.MatchString(from[1]) {
			t.Errorf("the image %s has no full version", from[1])
		}
	}
	if version := goOutput(t, "list", "-m", "-f", "{{.GoVersion}}"); !strings.Contains(i.text, "FROM golang:"+version+"-") {
		t.Errorf("the Dockerfile does not build with Go %s, as go.mod asks", version)
	}
	for name, s := range loadProject(t).Services {
		if s.Build == nil {
			continue
		}
		if s.User != i.user || i.programs[s.Command[0]] == "" {
			t.Errorf("%s runs %s as %s, but the image has %v and the user %s", name, s.Command[0], s.User, i.programs, i.user)
		}
		for _, v := range s.Volumes {
			if v.Type == "volume" && !regexp.MustCompile(`install -d -o planward .* `+v.Target+`\s`).MatchString(i.text) {
				t.Errorf("%s: the image does not give %s to its user, so the volume would be root's", name, v.Target)
			}
		}
	}
}

// With its flags the build shares nothing with the cache and takes minutes. So -n has it
// find every package and embedded file, without cgo, and stop short of compiling.
func TestTheBuildFindsAllItNeedsInItsContext(t *testing.T) {
	t.Parallel()
	i, root, context := loadImage(t), os.DirFS(testbed.Root(t)), t.TempDir()
	rules := strings.Split(readFile(t, testbed.Root(t), ".dockerignore"), "\n")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.Type().IsRegular() || ignored(rules, name):
			return nil
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(context, path.Dir(name)), 0o700); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(context, name), text, 0o600)
	})
	if err != nil {
		t.Fatal(err)
	}
	line := strings.NewReplacer("go build", "GOOS=linux go build -n", "/out/", "out/").Replace(i.build)
	cmd := exec.Command(testbed.Need(t, "sh"), "-c", line)
	cmd.Dir = context
	build := testbed.Start(t, cmd)
	if build.Wait() != 0 {
		t.Fatalf("%s:\n%s", line, build.Stderr())
	}
	for name := range i.programs {
		if !strings.Contains(build.Stderr(), " out/"+name+"\n") {
			t.Errorf("the build would not write %s", name)
		}
	}
	for _, secret := range []string{".env", "deploy/planward.yaml", ".planward/temporal.db", "examples/shop/.planward/temporal.db"} {
		if !ignored(rules, secret) {
			t.Errorf("%s would be sent to the builder", secret)
		}
	}
}

// ignored follows .dockerignore: the last rule to match a file, or a folder above it, decides.
func ignored(rules []string, file string) (out bool) {
	for _, rule := range rules {
		pattern, kept := strings.CutPrefix(rule, "!")
		pattern, anywhere := strings.CutPrefix(pattern, "**/")
		for name := file; name != "."; name = path.Dir(name) {
			subject := name
			if anywhere {
				subject = path.Base(name)
			}
			if match, _ := path.Match(pattern, subject); match {
				out = !kept
			}
		}
	}
	return out
}
