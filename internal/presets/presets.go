// Package presets lists the presets that every worker has.
package presets

import (
	"github.com/planward/planward/internal/code"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/research"
)

// All maps each preset's name to its opener.
var All = map[string]preset.Opener{
	"code":     code.Open,
	"research": research.Open,
}
