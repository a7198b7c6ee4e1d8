// Package presets lists planward's presets, for activities.Options. It is a package of its
// own so that a worker which needs none does not link what they need, such as Go's type checker.
package presets

import (
	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/preset/code"
	"github.com/planward/planward/internal/preset/research"
)

// All holds the presets code and research.
var All = activities.Presets{
	"code":     {Open: code.Open, Paths: code.Paths},
	"research": {Open: research.Open, Paths: research.Paths},
}
