package sqltool

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// tablesBytes bounds the list of tables in the planner's prompt.
const tablesBytes = 6000

const (
	queryInput = `{"type":"object","properties":{"sql":{"type":"string"},"params":{"type":["object","array"]}},"required":["sql"],"additionalProperties":false}`
	rowsSchema = `{"type":"array","items":{"type":"object"}}`
)

// QueryTool returns the database's read.
func (d *Database) QueryTool() tool.Tool {
	description := fmt.Sprintf("Runs one %s SELECT. Write :name in sql for each value in params. %s lists the tables. %s", d.Name, d.catalog, d.config.Description)
	return tool.New(plan.Tool{
		Name: d.name + "_query", Description: strings.TrimSpace(description), Reference: d.Describe(tablesBytes),
		Effect: plan.Read, Timeout: d.config.Timeout,
		Input:  json.RawMessage(queryInput),
		Output: json.RawMessage(`{"type":"object","properties":{"rows":` + rowsSchema + `},"required":["rows"]}`),
	}, d.callQuery)
}

func (d *Database) callQuery(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	var in struct {
		SQL    string
		Params json.RawMessage
	}
	if json.Unmarshal(args, &in) != nil {
		return nil, tool.Errorf(tool.Refused, "sql must be text")
	}
	rows, err := d.Query(ctx, in.SQL, in.Params)
	if err != nil {
		return nil, err
	}
	return tool.Result(rawjson.Object(rawjson.Pair("rows", rawjson.Array(rows...))))
}
