package cluster

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
)

// A project is docker-compose.yml as Compose itself reads it.
type project struct {
	Services map[string]service
	Networks map[string]struct{ Internal bool }
}

type service struct {
	Image               string
	Build               *struct{}
	User, Restart       string
	Entrypoint, Command []string
	Environment         map[string]string
	Networks            map[string]*struct{}
	Volumes             []struct {
		Type, Source, Target string
		ReadOnly             bool `json:"read_only"`
	}
	Ports []struct {
		HostIP    string `json:"host_ip"`
		Target    int
		Published string
	}
	Healthcheck     struct{ Test []string }
	Deploy          struct{ Replicas int }
	DependsOn       map[string]struct{ Condition string } `json:"depends_on"`
	CapDrop         []string                              `json:"cap_drop"`
	SecurityOpt     []string                              `json:"security_opt"`
	StopGracePeriod string                                `json:"stop_grace_period"`
}

// isJob reports whether the service runs once and ends.
func (s service) isJob() bool { return s.Restart == "" }

func loadProject(t *testing.T, env ...string) project {
	t.Helper()
	args := []string{"docker", "compose"}
	if _, err := exec.LookPath("docker-compose"); err == nil || exec.Command("docker", "compose", "version").Run() != nil {
		args = []string{testbed.Need(t, "docker-compose")}
	}
	// It goes in on stdin so that go test sees the file as an input.
	cmd := exec.Command(args[0], append(args[1:], "--env-file", os.DevNull, "--file", "-", "config", "--format", "json")...)
	cmd.Dir, cmd.Env, cmd.Stdin = testbed.Root(t), testbed.Env(env...), strings.NewReader(readFile(t, testbed.Root(t), "docker-compose.yml"))
	compose := testbed.Start(t, cmd)
	if compose.Wait() != 0 || compose.Stderr() != "" {
		t.Fatalf("docker-compose config: %s", compose.Stderr())
	}
	var p project
	if err := json.Unmarshal([]byte(strings.ReplaceAll(compose.Stdout(), "$$", "$")), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// goOutput runs the go command at the module's root.
func goOutput(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir = testbed.Root(t)
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Fatalf("go %v: %s", args, exit.Stderr)
	} else if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(output))
}

var (
	// PostgreSQL's versions have two numbers, and the others' three.
	pinned  = regexp.MustCompile(`^(postgres:\d+\.\d+|[\w/-]+:\d+\.\d+\.\d+)(-alpine\d+\.\d+)?$`)
	notRoot = regexp.MustCompile(`^[1-9]\d*:[1-9]\d*$`)
)

func TestEveryServiceIsPinnedConfinedAndWatched(t *testing.T) {
	t.Parallel()
	p := loadProject(t)
	for name, s := range p.Services {
		if s.Build == nil && !pinned.MatchString(s.Image) {
			t.Errorf("%s: the image %s has no full version", name, s.Image)
		}
		if !notRoot.MatchString(s.User) || !slices.Contains(s.CapDrop, "ALL") || !slices.Contains(s.SecurityOpt, "no-new-privileges:true") {
			t.Errorf("%s runs as %q, drops %v and has the options %v", name, s.User, s.CapDrop, s.SecurityOpt)
		}
		if !s.isJob() && len(s.Healthcheck.Test) == 0 {
			t.Errorf("%s has no health check", name)
		}
		for _, port := range s.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s: port %s is open on %q", name, port.Published, port.HostIP)
			}
		}
		for _, v := range s.Volumes {
			if _, err := os.Stat(v.Source); v.Type == "bind" && (err != nil || !v.ReadOnly) {
				t.Errorf("%s: %s must exist and be mounted read-only: %v", name, v.Source, err)
			}
		}
		for other, on := range s.DependsOn {
			if want := map[bool]string{true: "service_completed_successfully", false: "service_healthy"}[p.Services[other].isJob()]; on.Condition != want {
				t.Errorf("%s waits for %s with %s, not %s", name, other, on.Condition, want)
			}
		}
		_, inside := s.Networks["database"]
		if inside != slices.Contains([]string{"postgres", "schema", "temporal"}, name) {
			t.Errorf("%s is on the networks %v", name, s.Networks)
		}
	}
	if database := p.Services["postgres"]; len(database.Ports) > 0 || len(database.Networks) != 1 || !p.Networks["database"].Internal {
		t.Error("PostgreSQL can be reached from outside its own network")
	}
	if token := p.Services["web"].Environment["PLANWARD_WEB_TOKEN"]; token != "" {
		t.Errorf("the review page has the default token %q", token)
	}
	worker := p.Services["worker"]
	if len(worker.Ports) > 0 {
		t.Error("the worker publishes a port, so it cannot be scaled")
	}
	const slowestDefaultCall = 5 * time.Minute
	if grace, _ := time.ParseDuration(worker.StopGracePeriod); grace <= slowestDefaultCall {
		t.Errorf("a worker is killed after %v, which may be in mid-call", grace)
	}
}

// The other tests run Temporal from the Go modules, so the images must be those versions.
func TestTemporalsImagesMatchTheModules(t *testing.T) {
	t.Parallel()
	p := loadProject(t)
	for name, from := range map[string]struct{ module, settings string }{
		"temporal":     {"go.temporal.io/server", "common/config/config_template_embedded.yaml"},
		"schema":       {"go.temporal.io/server", "tools/sql/main.go"},
		"temporal-web": {"github.com/temporalio/ui-server/v2", "config/docker.yaml"},
	} {
		version, dir, _ := strings.Cut(goOutput(t, "list", "-m", "-f", "{{.Version}} {{.Dir}}", from.module), " ")
		s := p.Services[name]
		if !strings.HasSuffix(s.Image, ":"+strings.TrimPrefix(version, "v")) {
			t.Errorf("%s is %s, but go.mod has %s %s", name, s.Image, from.module, version)
		}
		known := readFile(t, dir, from.settings)
		for variable := range s.Environment {
			if !strings.Contains(known, `"`+variable+`"`) {
				t.Errorf("%s does not read %s", s.Image, variable)
			}
		}
	}
}

func TestTheModelIsScriptedUnlessOneIsNamed(t *testing.T) {
	for _, c := range []struct {
		env            []string
		name, url, key string
	}{
		{nil, "scripted", "http://shop:9000/v1", ""},
		{[]string{"OPENAI_API_KEY=secret", "OPENAI_BASE_URL=http://models.test/v1"}, "scripted", "http://shop:9000/v1", ""},
		{[]string{"PLANWARD_MODEL=large", "OPENAI_API_KEY=secret"}, "large", "https://api.openai.com/v1", "secret"},
		{[]string{"PLANWARD_MODEL=small", "OPENAI_BASE_URL=http://models.test/v1"}, "small", "http://models.test/v1", ""},
	} {
		for name, value := range loadProject(t, c.env...).Services["worker"].Environment {
			t.Setenv(name, value)
		}
		loaded, err := config.Load(filepath.Join(testbed.Root(t), "deploy", "planward.yaml"))
		if err != nil {
			t.Fatalf("with %v: %v", c.env, err)
		}
		if m := loaded.Models["default"]; m.Name != c.name || m.BaseURL != c.url || m.APIKey != c.key {
			t.Errorf("with %v the model is %s at %s with the key %q", c.env, m.Name, m.BaseURL, m.APIKey)
		}
	}
}

func TestTheMountedConfigHasTheShopsTools(t *testing.T) {
	t.Parallel()
	want := strings.ReplaceAll(string(shop.Config("http://shop:9000", false)), "\r\n", "\n")
	if !strings.HasSuffix(readFile(t, testbed.Root(t), "deploy", "planward.yaml"), want) {
		t.Errorf("deploy/planward.yaml should end with:\n%s", want)
	}
}
