package workflows_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestWorkflowsDoNotLinkSQLite(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if strings.Contains(path, "sqlite") {
			t.Errorf("%s is a dependency, but searching and storage belong in activities", path)
		}
	}
}
