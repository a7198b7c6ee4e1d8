package plan

import (
	"os/exec"
	"strings"
	"testing"
)

func TestImportsStayPure(t *testing.T) {
	list := func(field string) []string {
		out, err := exec.Command("go", "list", "-f", `{{join .`+field+` "\n"}}`, ".", "../internal/text/yamldoc", "../internal/text/rawjson").Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("go list: %v", err)
		}
		return strings.Fields(string(out))
	}
	banned := map[string]string{
		"net": "a plan is checked without the network", "os": "a plan is checked without files or processes",
		"io/fs": "a plan is checked without files", "syscall": "a plan is checked without the system",
		"database": "a plan is checked without storage", "log": "findings are returned, not logged",
		"math/rand": "a verdict must be the same each time", "crypto/rand": "a verdict must be the same each time",
	}
	for _, path := range list("Imports") {
		for prefix, reason := range banned {
			if strings.HasPrefix(path+"/", prefix+"/") {
				t.Errorf("%s is imported, but %s", path, reason)
			}
		}
	}
	for _, path := range list("Deps") {
		if strings.Contains(path, "temporal") {
			t.Errorf("%s is a dependency, but a plan must be usable without Temporal", path)
		}
		if strings.Contains(path, "sqlite") {
			t.Errorf("%s is a dependency, but a plan is checked without storage", path)
		}
	}
}
