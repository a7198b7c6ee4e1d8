package embedded

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
	"go.temporal.io/api/workflowservice/v1"
)

// toSchema06 takes away all that the main schema has gained since 0.6, the
// schema of server 1.25, and columns that visibility did not have then.
const toSchema06 = `
	DROP TABLE current_chasm_executions;
	DROP TABLE tasks_v2;
	DROP TABLE task_queues_v2;
	DROP TABLE chasm_node_maps;
	ALTER TABLE current_executions DROP COLUMN data;
	ALTER TABLE current_executions DROP COLUMN data_encoding;
	ALTER TABLE executions_visibility DROP COLUMN _version;
	DROP INDEX by_temporal_worker_deployment;
	ALTER TABLE executions_visibility DROP COLUMN TemporalWorkerDeployment;
	UPDATE planward_versions SET main = '0.6', visibility = '0.1';`

func execute(t *testing.T, dir, statements string) {
	t.Helper()
	db, err := folder(dir).openDatabase()
	check(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	check(t, err)
}

// layout lists every column, index and trigger of a database, and its versions.
func layout(t *testing.T, file string) (text string) {
	t.Helper()
	db, err := sql.Open("sqlite", file)
	check(t, err)
	defer db.Close()
	check(t, db.QueryRow(`SELECT group_concat(line, char(10) ORDER BY line) FROM (
		SELECT m.name || '.' || c.name || ' ' || c.type || ' ' || c.pk AS line
			FROM sqlite_master m, pragma_table_xinfo(m.name) c WHERE m.type = 'table'
		UNION SELECT type || ' ' || name FROM sqlite_master
		UNION SELECT main || ' ' || visibility FROM planward_versions)`).Scan(&text))
	return text
}

// oldFolder holds one finished run and one that has not begun, on schema 0.6.
func oldFolder(t *testing.T) (dir, currentLayout string) {
	t.Helper()
	dir = t.TempDir()
	s := open(t, Options{DataDir: dir})
	s.complete(t, "finished")
	s.begin(t, "waiting")
	eventually(t, "both runs to be listed", func() bool { return s.count(t, "") == 2 && s.count(t, "ExecutionStatus = 'Completed'") == 1 })
	check(t, s.Close())
	currentLayout = layout(t, filepath.Join(dir, databaseFile))
	execute(t, dir, toSchema06)
	check(t, os.WriteFile(filepath.Join(dir, versionFile), []byte(`{"format":1,"schema":"0.6","visibility":"0.1"}`), 0o600))
	return dir, currentLayout
}

func (s *session) count(t *testing.T, query string) int {
	t.Helper()
	list, err := s.client.ListWorkflow(testContext(t), &workflowservice.ListWorkflowExecutionsRequest{Query: query})
	check(t, err)
	return len(list.GetExecutions())
}

func TestAnOlderFolderIsBackedUpAndUpgraded(t *testing.T) {
	dir, want := oldFolder(t)
	old := layout(t, filepath.Join(dir, databaseFile))
	s := open(t, Options{DataDir: dir})
	if got := layout(t, filepath.Join(dir, databaseFile)); got != want {
		t.Errorf("the upgraded database differs from a new one:\n%s", got)
	}
	backup := filepath.Join(dir, backupDir, "temporal-0.6-0.1.db")
	if !s.warned(backup) || layout(t, backup) != old {
		t.Errorf("the backup is not the old database, or was not named in %q", s.warnings)
	}
	if got := s.count(t, "StartTime > '2020-01-01T00:00:00Z'"); got != 2 {
		t.Errorf("%d runs are listed, want 2", got)
	}
	s.work(t, "waiting", attempt)
	if s.result(t, "finished") != 1 || s.result(t, "waiting") != 1 {
		t.Error("a run from before the upgrade has the wrong result")
	}
	s.complete(t, "new")
	eventually(t, "three finished runs", func() bool { return s.count(t, "ExecutionStatus = 'Completed'") == 3 })
	if data, _ := os.ReadFile(filepath.Join(dir, versionFile)); !strings.Contains(string(data), current.Visibility) {
		t.Errorf("%s = %s", versionFile, data)
	}
}

func TestAFailedUpgradeChangesNothing(t *testing.T) {
	dir, _ := oldFolder(t)
	execute(t, dir, `CREATE TABLE current_chasm_executions (in_the_way INT)`)
	before := layout(t, filepath.Join(dir, databaseFile))
	_, err := Open(testContext(t), Options{DataDir: dir})
	wantError(t, err, "upgrade from schema 0.6", "unchanged")
	if layout(t, filepath.Join(dir, databaseFile)) != before {
		t.Error("the steps before the one that failed were kept")
	}
}

func TestAFolderThatCannotBeUsedIsRefused(t *testing.T) {
	write := func(name, text string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	}
	for name, c := range map[string]struct {
		make func(t *testing.T, dir string)
		want string
	}{
		"newer format": {write(versionFile, `{"format":2}`), "upgrade planward"},
		"newer schema": {write(versionFile, `{"format":1,"schema":"0.100"}`), "upgrade planward"},
		"newer database": {func(t *testing.T, dir string) {
			execute(t, dir, `CREATE TABLE planward_versions (format, main, visibility); INSERT INTO planward_versions VALUES (1, '3.0', '0.1')`)
		}, "upgrade planward"},
		"foreign database": {func(t *testing.T, dir string) { execute(t, dir, `CREATE TABLE theirs (x)`) }, "did not make"},
		"damaged database": {write(databaseFile, strings.Repeat("not SQLite ", 500)), "is damaged"},
		"not a folder":     {write(runDir, ""), "not a directory"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c.make(t, dir)
			_, err := Open(testContext(t), Options{DataDir: dir})
			wantError(t, err, c.want, dir, "--data-dir")
		})
	}
}

func TestAKillDuringSetUpLeavesAFolderThatOpens(t *testing.T) {
	for _, stage := range []string{lockFile, databaseFile, databaseFile + "-wal", ".gitignore", versionFile} {
		t.Run(filepath.Base(stage), func(t *testing.T) {
			dir := t.TempDir()
			p := spawn(t, "host", dir)
			for ctx := testContext(t); ctx.Err() == nil; runs.Sleep(ctx, time.Millisecond) {
				if _, err := os.Stat(filepath.Join(dir, stage)); err == nil {
					break
				}
			}
			p.kill()
			open(t, Options{DataDir: dir}).complete(t, "after")
		})
	}
}

func TestAFolderWithOtherFilesIsNotHiddenFromGit(t *testing.T) {
	f := folder(t.TempDir())
	check(t, os.WriteFile(f.path("planward.yaml"), nil, 0o600))
	if rules := f.ignoreRules(); strings.HasPrefix(rules, "*") || !strings.Contains(rules, "/temporal.db*\n") {
		t.Errorf("rules = %q", rules)
	}
}
