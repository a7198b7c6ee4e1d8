package fingerprint

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/config"
)

func TestADatabasesSettings(t *testing.T) {
	const base = `sql: {shop: {url: "postgres://app:first-password@one/shop", max_rows: 10, keys_table: sent, writes: {pay: {sql: "DELETE FROM bills", rows: 1, fixed: {a: b}}}}}`
	dir := t.TempDir()
	of := func(text string) string {
		c, err := config.Parse([]byte(text), dir)
		if err != nil {
			t.Fatal(err)
		}
		return Of(c)["sql.shop"]
	}
	for _, change := range [][2]string{{"@one", "@two"}, {"first-", "other-"}, {"sent", "keys"}, {"bills", "users"}, {" rows: 1", " rows: 2"}, {"a: b", "a: c"}} {
		if of(strings.Replace(base, change[0], change[1], 1)) == of(base) {
			t.Errorf("the change %q goes unnoticed", change)
		}
	}
	if of(strings.Replace(base, "max_rows: 10", "max_rows: 20", 1)) != of(base) {
		t.Error("a limit counts as a setting")
	}
}
