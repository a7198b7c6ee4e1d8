package sqltool

import (
	"encoding/json"
	"slices"

	"github.com/planward/planward/internal/tool"
)

// A rowSet gathers the rows of a result, each a JSON object. It fails at its limits, so that no result is cut.
type rowSet struct {
	rows  []json.RawMessage
	most  int
	bytes int
}

func (r *rowSet) add(row json.RawMessage) error {
	if len(r.rows) == r.most {
		return tool.Errorf(tool.Failed, "the result has more than %d rows: narrow it with WHERE, count or add up in SQL, or raise the database's max_rows", r.most)
	}
	if r.bytes += len(row) + 1; r.bytes > tool.MaxReplyBytes {
		return tool.TooLarge()
	}
	r.rows = append(r.rows, row)
	return nil
}

// checkColumns refuses a result in which one column would hide another.
func checkColumns(names []string) error {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return tool.Errorf(tool.Refused, "the result has two columns named %s: rename one with AS", name)
		}
	}
	return nil
}
