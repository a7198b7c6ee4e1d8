package toolbox

import (
	"context"
	"slices"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/sqltool"
	"github.com/planward/planward/internal/tool/throttle"
)

func (o *opener) openDatabase(ctx context.Context, name string, c config.Database) {
	key, source := []string{"sql", name}, "sql "+name
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	database, err := sqltool.Open(ctx, name, c)
	if err != nil {
		o.fault(key, "%s", o.redactor.Text(err.Error()))
		return
	}
	o.add(&entry{Tool: database.QueryTool(), source: source, key: key})
	for name, s := range c.Writes {
		key := append(slices.Clip(key), "writes", name)
		write, err := database.Prepare(ctx, name, s)
		if err != nil {
			o.fault(append(key, "sql"), "%s", o.redactor.Text(err.Error()))
			continue
		}
		o.add(&entry{Tool: tool.New(apply(write.Spec, s.Settings()), write.Call), source: source, key: key, fixed: s.Fixed, limiter: throttle.New(s.RateLimit)})
	}
}
