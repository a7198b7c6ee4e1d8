package planner

import (
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func TestAToolsReferenceIsShownWhole(t *testing.T) {
	tables := strings.Repeat("invoices(id integer); ", 200) + "last(id integer)."
	tools := newToolList(plan.Catalog{"shop_query": {Name: "shop_query", Description: "Runs a query.", Reference: tables}})
	if line := toolLines(tools.fit(tools.names, 10_000)); !strings.HasSuffix(line, "Runs a query. "+tables) {
		t.Errorf("got %s", line)
	}
}
