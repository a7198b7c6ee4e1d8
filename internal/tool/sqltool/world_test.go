package sqltool_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/testing/testbed/cluster"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/internal/tool/tooltest"
)

// A world is a real database, with a connection of the test's own to count effects on.
type world struct {
	*testing.T
	url string
	db  *sql.DB
}

func newWorld(t *testing.T, url, driver, address string) world {
	db, err := sql.Open(driver, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return world{t, url, db}
}

func onSQLite(t *testing.T) world {
	file := filepath.Join(t.TempDir(), "shop 100%.db")
	return newWorld(t, "sqlite:"+file, "sqlite", file+"?_pragma=busy_timeout(60000)")
}

func onPostgres(t *testing.T) world {
	url := cluster.NeedPostgres(t)
	return newWorld(t, url, "pgx", url)
}

func (w world) exec(statements string) {
	w.Helper()
	if _, err := w.db.Exec(statements); err != nil {
		w.Fatal(err)
	}
}

func (w world) wantCount(query string, want int) {
	w.Helper()
	var got int
	if err := w.db.QueryRow(query).Scan(&got); err != nil || got != want {
		w.Errorf("%s gives %d (%v), want %d", query, got, err, want)
	}
}

// tryOpen opens the database as "shop", with more keys in YAML's flow style.
func (w world) tryOpen(keys string) (*toolbox.Box, error) {
	c, err := config.Parse(fmt.Appendf(nil, "models: {default: {name: m, api_key: %q}}\nsql: {shop: {url: %q, %s}}", tooltest.Secret, w.url, keys), w.TempDir())
	if err != nil {
		return nil, err
	}
	return toolbox.OpenIn(w.Context(), c, w.TempDir(), nil, nil)
}

func (w world) open(keys string) shop {
	w.Helper()
	box, err := w.tryOpen(keys)
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = box.Close() })
	return shop{w, box}
}

type shop struct {
	world
	box *toolbox.Box
}

func (s shop) tool(name string) tool.Tool {
	found, ok := s.box.Tool("shop_" + name)
	if !ok {
		s.Fatalf("there is no tool %s", name)
	}
	return found
}

// want makes a call. For OK, text is the whole result, and otherwise a part of the error.
func (s shop) want(name, key, args string, outcome tool.Outcome, text string) {
	s.Helper()
	result, err := s.tool(name).Call(tool.WithKey(s.Context(), key), json.RawMessage(args))
	if got, _ := tool.Classify(err); got != outcome || err == nil && string(result) != text || err != nil && !strings.Contains(err.Error(), text) {
		s.Errorf("%s\ngave %s: %.500s %v\nwant %s: %s", args, got, result, err, outcome, text)
	}
}

func (s shop) query(sql, params string, outcome tool.Outcome, text string) {
	s.Helper()
	quoted, _ := json.Marshal(sql)
	if outcome == tool.OK {
		text = `{"rows":[` + text + `]}`
	}
	s.want("query", "", fmt.Sprintf(`{"sql":%s,"params":%s}`, quoted, params), outcome, text)
}
