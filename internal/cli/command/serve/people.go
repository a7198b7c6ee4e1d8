package serve

import (
	"fmt"
	"os"
	"sync"

	"github.com/planward/planward/internal/config"
)

// people returns a function that gives the tokens and keys as the config has them now, so that somebody whose
// key is removed is signed out at once. While the file has a fault, the last good ones hold, as in a worker.
func (o *webOptions) people(settings config.Web) func() config.Web {
	var mu sync.Mutex
	var stamp string
	return func() config.Web {
		mu.Lock()
		defer mu.Unlock()
		if info, err := os.Stat(config.Find(o.Project.ConfigFile)); err == nil && stamp != fmt.Sprint(info.Size(), info.ModTime()) {
			stamp = fmt.Sprint(info.Size(), info.ModTime())
			if now, _, err := o.settings(); err == nil {
				settings = now
			}
		}
		return settings
	}
}
