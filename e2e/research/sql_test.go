package research_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed/cluster"
	"github.com/planward/planward/workflows"
)

func TestAReportCitesRows(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		file := filepath.Join(t.TempDir(), "works.db")
		citesRows(t, "sqlite", file, "sqlite:"+file)
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		url := cluster.NeedPostgres(t)
		citesRows(t, "pgx", url, url)
	})
}

func citesRows(t *testing.T, driver, address, url string) {
	db, err := sql.Open(driver, address)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE crossings (name text PRIMARY KEY, metres integer); INSERT INTO crossings VALUES ('O''Hara Bridge', 420), ('Ferry', 90);
		CREATE TABLE bores (part text, metres integer); INSERT INTO bores VALUES ('north', 1200), ('south', 1800), ('under the bridge', 0)`)
	if err != nil {
		t.Fatal(err)
	}
	// It is longer than a search service takes.
	total := "SELECT sum(metres) AS total FROM bores WHERE " + strings.Repeat("metres > 0 AND ", 30) + "part <> 'east'"
	r := rig.New(t, rig.Options{Config: fmt.Sprintf("sql: {works: {url: %q}}", url), Model: script{"query": func(request scripted.Request) any {
		wantText(t, request.Text(), "crossings(name text key, metres integer)")
		if strings.Contains(request.Text(), "How long is the tunnel") {
			return queries(total)
		}
		return queries("bridge")
	}}.model})
	s := r.Start(input(research.Options{})).End(workflows.Completed)
	wantText(t, s.Answer, "metres: 420. [", "total: 3000. [", "under the bridge")
	wantNone(t, s.Answer, "Ferry")
	for _, f := range result(t, r, s).Report.Findings {
		// Each citation is a query that gives the one row again.
		var rows int
		if err := db.QueryRow("SELECT count(*) FROM (" + f.Source.Place + ") cited").Scan(&rows); err != nil || rows != 1 {
			t.Errorf("%s gives %d rows: %v", f.Source.Place, rows, err)
		}
	}
}
