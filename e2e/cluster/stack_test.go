package cluster

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/testing/testbed/cluster"
)

// A stack runs docker-compose.yml as processes. Their commands, environments,
// files, order and health checks all come from it. Only addresses and paths
// are changed, since the processes share one machine.
type stack struct {
	t       *testing.T
	project project
	image   image
	cluster *cluster.Cluster
	volumes string
	// ports maps each port of a service that has one container to a free one.
	ports map[string]string
	// moreTools is added to the mounted config, which ends with its tools.
	moreTools  string
	containers map[string][]*container
}

// A container is a process with a folder that no other has.
type container struct {
	*testbed.Process
	dir   string
	env   []string
	local func(string) string
}

// newStack starts postgres, schema and temporal. temporal-web is left out, as
// its program is not in the module.
func newStack(t *testing.T, moreTools string) *stack {
	s := &stack{
		t: t, project: loadProject(t), image: loadImage(t), volumes: t.TempDir(), moreTools: moreTools,
		ports: map[string]string{}, containers: map[string][]*container{"temporal": nil},
	}
	testbed.Need(t, "temporal")
	server := s.project.Services["temporal"]
	var env []string
	for name, value := range server.Environment {
		for _, v := range server.Volumes {
			value = strings.ReplaceAll(value, v.Target, v.Source)
		}
		env = append(env, name+"="+value)
	}
	s.cluster = cluster.Need(t, cluster.Options{
		Env: env, DatabaseArgs: s.project.Services["postgres"].Command[1:], SetUpSchema: s.setUpSchema, NoNamespace: true,
	})
	for _, service := range s.project.Services {
		for _, port := range service.Ports {
			s.ports[strconv.Itoa(port.Target)] = strconv.Itoa(testbed.FreePort(t))
		}
	}
	_, s.ports["7233"], _ = strings.Cut(s.cluster.Address, ":")
	return s
}

func (s *stack) setUpSchema(postgres *url.URL) error {
	bin := s.t.TempDir()
	if err := os.Symlink(goOutput(s.t, "tool", "-n", "go.temporal.io/server/cmd/tools/sql"), filepath.Join(bin, "temporal-sql-tool")); err != nil {
		return err
	}
	password, _ := postgres.User.Password()
	// Every "docker compose up" runs it again.
	for range 2 {
		s.runJob("schema", "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
			"SQL_HOST="+postgres.Hostname(), "SQL_PORT="+postgres.Port(), "SQL_PASSWORD="+password)
	}
	return nil
}

func (s *stack) runJob(name string, env ...string) {
	s.t.Helper()
	if job := s.start(name, env...); job.Wait() != 0 {
		s.t.Fatalf("%s failed:\n%s%s", name, job.Stdout(), job.Stderr())
	}
}

// up starts a service after those that it depends on, and returns its containers.
func (s *stack) up(name string) []*container {
	s.t.Helper()
	if started, ok := s.containers[name]; ok {
		return started
	}
	service := s.project.Services[name]
	for other := range service.DependsOn {
		s.up(other)
	}
	s.containers[name] = nil
	if service.isJob() {
		s.runJob(name)
		return nil
	}
	for range max(1, service.Deploy.Replicas) {
		s.containers[name] = append(s.containers[name], s.add(name))
	}
	return s.containers[name]
}

// add starts one more container of a service, and waits until it is healthy.
func (s *stack) add(name string) *container {
	s.t.Helper()
	c := s.start(name)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("%s:\n%.4000s\n%.4000s", name, c.Stdout(), c.Stderr())
		}
	})
	s.awaitHealthy(name, c)
	return c
}

func (s *stack) awaitHealthy(name string, c *container) {
	s.t.Helper()
	check := s.project.Services[name].Healthcheck.Test
	eventually(s.t, name+" is healthy", func() error {
		_, err := fetch(http.MethodGet, c.local(check[len(check)-1]), nil, "")
		return err
	})
}

var (
	portNumber = regexp.MustCompile(`\b[789]\d{3}\b`)
	hostName   = regexp.MustCompile(`[a-z][a-z-]*:\d{4}\b`)
)

func (s *stack) start(name string, env ...string) *container {
	s.t.Helper()
	service, own := s.project.Services[name], map[string]string{}
	c := &container{dir: s.t.TempDir()}
	c.local = func(text string) string {
		text = hostName.ReplaceAllStringFunc(text, func(address string) string {
			host, port, _ := strings.Cut(address, ":")
			if _, known := s.project.Services[host]; !known {
				s.t.Fatalf("%s names %s, which is not a service", name, address)
			}
			return "127.0.0.1:" + port
		})
		text = portNumber.ReplaceAllStringFunc(text, func(port string) string {
			if published, ok := s.ports[port]; ok {
				return published
			}
			if own[port] == "" {
				own[port] = strconv.Itoa(testbed.FreePort(s.t))
			}
			return own[port]
		})
		for _, v := range service.Volumes {
			if v.Type == "volume" {
				text = strings.ReplaceAll(text, v.Target, filepath.Join(s.volumes, v.Source))
			}
		}
		return strings.ReplaceAll(text, "0.0.0.0", "127.0.0.1")
	}
	for _, v := range service.Volumes {
		if v.Type != "bind" {
			continue
		}
		file, found := strings.CutPrefix(v.Target, s.image.workdir+"/")
		if !found {
			s.t.Fatalf("%s mounts %s outside its working folder", name, v.Target)
		}
		if err := os.WriteFile(filepath.Join(c.dir, file), []byte(c.local(readFile(s.t, v.Source))+s.moreTools), 0o400); err != nil {
			s.t.Fatal(err)
		}
	}
	c.env = testbed.Env("HOME="+c.dir, "XDG_CONFIG_HOME="+c.dir)
	for variable, value := range service.Environment {
		c.env = append(c.env, variable+"="+c.local(value))
	}
	c.env = append(c.env, env...)
	args := slices.Concat(service.Entrypoint, service.Command)
	for i := range args {
		args[i] = c.local(args[i])
	}
	c.Process = s.exec(c, args...)
	return c
}

// exec starts a program in a container, as "docker compose exec" does.
func (s *stack) exec(c *container, args ...string) *testbed.Process {
	s.t.Helper()
	program := args[0]
	if pkg, ours := s.image.programs[program]; ours {
		program = testbed.Build(s.t, pkg)
	}
	cmd := exec.Command(program, args[1:]...)
	cmd.Dir, cmd.Env = c.dir, c.env
	return testbed.Start(s.t, cmd)
}

// fetch returns the body of a reply, and an error unless its status is 200.
func fetch(method, address string, header http.Header, body string) (string, error) {
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = header
	response, err := (&http.Client{Timeout: testbed.Patience}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %.2000s", method, address, response.Status, text)
	}
	return string(text), err
}

func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(testbed.Patience); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s: %v", what, err)
		}
	}
}
