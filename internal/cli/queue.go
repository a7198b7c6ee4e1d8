package cli

import (
	"path/filepath"
	"strings"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
)

// configQueuePrefix begins the task queue of a config with a name of its own.
// Configs in one folder share a server, and must not run each other's steps.
const configQueuePrefix = workflows.TaskQueue + "/"

// queueByConfig reports whether the config's name chooses the task queue.
func (a *app) queueByConfig() bool {
	return a.cluster == nil && !a.root.PersistentFlags().Changed("task-queue")
}

func (a *app) chooseQueue() {
	name := filepath.Base(a.configFile)
	if a.queueByConfig() && a.configFile != "" && name != "planward.yaml" && name != "planward.yml" {
		a.queue = configQueuePrefix + name
	}
}

// serves reports whether this command's config may run the steps on a queue.
// Any config may serve the default one, where other Temporal clients start runs.
func (a *app) serves(queue string) bool {
	return queue == a.queue || a.queueByConfig() && queue == workflows.TaskQueue
}

// checkConfig refuses a run that was started with some other config.
func (a *app) checkConfig(queue string) error {
	name, named := strings.CutPrefix(queue, configQueuePrefix)
	if !named || !a.queueByConfig() || queue == a.queue {
		return nil
	}
	return usagef("this run was started with the config %s, and another config may have other tools: pass --config %s",
		view.Quote(name), view.Quote(filepath.Join(filepath.Dir(a.configFile), name)))
}

// whereRunsLive ends a message about runs that were not found.
func (a *app) whereRunsLive() string {
	if a.cluster != nil {
		return ""
	}
	return "\nRuns live beside their config: give the --config or --data-dir that they were started with."
}
