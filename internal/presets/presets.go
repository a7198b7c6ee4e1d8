// Package presets lists the presets that every worker has.
package presets

import (
	"github.com/planward/planward/internal/code"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/research"
)

// All maps each preset's name to its kind.
var All = map[string]preset.Kind{
	"code":     {Open: code.Open, Paths: code.Paths},
	"research": {Open: research.Open, Paths: research.Paths},
}
