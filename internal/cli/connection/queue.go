package connection

import (
	"path/filepath"
	"strings"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
)

// DemoQueuePrefix begins the task queue that each demo has to itself, so that
// its worker and the user's never take each other's runs.
const DemoQueuePrefix = "planward-demo-"

// configQueuePrefix begins the task queue of a config with a name of its own.
// Configs in one folder share a server, and must not run each other's steps.
const configQueuePrefix = workflows.TaskQueue + "/"

type Queue struct {
	Name string
	// Given is true if --task-queue named it.
	Given bool
	// byConfig is true if the name of configFile chooses the queue.
	byConfig   bool
	configFile string
}

func (q *Queue) chooseByConfig(configFile string) {
	q.byConfig, q.configFile = !q.Given, configFile
	name := filepath.Base(configFile)
	if q.byConfig && configFile != "" && name != "planward.yaml" && name != "planward.yml" {
		q.Name = configQueuePrefix + name
	}
}

// Serves reports whether this command's config may run the steps on a queue.
// Any config may serve the default one, where other Temporal clients start runs.
func (q *Queue) Serves(queue string) bool {
	return queue == q.Name || q.byConfig && queue == workflows.TaskQueue
}

// CheckConfig refuses a run that was started with some other config.
func (q *Queue) CheckConfig(queue string) error {
	name, named := strings.CutPrefix(queue, configQueuePrefix)
	if !named || !q.byConfig || queue == q.Name {
		return nil
	}
	return exit.Usagef("this run was started with the config %s, and a different config may define different tools: pass --config %s",
		view.Quote(name), view.Quote(filepath.Join(filepath.Dir(q.configFile), name)))
}
