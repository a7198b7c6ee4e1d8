package crash

import (
	"database/sql"
	"flag"
	"fmt"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed/cluster"
	"github.com/planward/planward/workflows"
)

var sqlKills = flag.Int("sql-kills", 4, "how many times a worker is killed in a write to PostgreSQL")

// No constraint stops a row from being added twice. The triggers hold a write for as long as
// the test has the lock of its number: an even one in its statement, and an odd one in its commit.
const paymentsSchema = `
CREATE TABLE payments (n bigint NOT NULL);
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(NEW.n); RETURN NULL; END $$;
CREATE TRIGGER in_statement AFTER INSERT ON payments FOR EACH ROW WHEN (NEW.n % 2 = 0) EXECUTE FUNCTION hold();
CREATE CONSTRAINT TRIGGER in_commit AFTER INSERT ON payments DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.n % 2 = 1) EXECUTE FUNCTION hold();`

func TestKeyedSQLWritesSurviveKills(t *testing.T) {
	t.Parallel()
	url := cluster.NeedPostgres(t)
	db, err := sql.Open("pgx", url)
	must(t, err)
	defer db.Close()
	conn, err := db.Conn(t.Context())
	must(t, err)
	defer conn.Close()
	exec := func(statement string, args ...any) {
		_, err := conn.ExecContext(t.Context(), statement, args...)
		must(t, err)
	}
	count := func(query string, args ...any) (n int) {
		must(t, conn.QueryRowContext(t.Context(), "SELECT count(*) FROM "+query, args...).Scan(&n))
		return n
	}
	exec(paymentsSchema)
	r := rig.New(t, rig.Options{Process: true, Config: fmt.Sprintf(
		`sql: {bank: {url: %q, timeout: 5m, keys_table: planward_keys, writes: {pay: {sql: "INSERT INTO payments VALUES (:n) RETURNING n", rows: 1}}}}`, url)})

	var runs []*rig.Run
	for n := range *sqlKills {
		exec("SELECT pg_advisory_lock($1)", n)
		runs = append(runs, r.Apply(fmt.Sprintf(`{goal: Pay., steps: [{id: pay, tool: bank_pay, args: {n: %d}}], answer: "Paid ${pay.rows[0].n}."}`, n)))
		var backend int
		rig.Until(t, "the write to reach the database", func() bool {
			return conn.QueryRowContext(t.Context(), "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted").Scan(&backend) == nil
		})
		r.Kill()
		exec("SELECT pg_advisory_unlock($1)", n)
		rig.Until(t, "the dead worker's session to end", func() bool { return count("pg_stat_activity WHERE pid = $1", backend) == 0 })
		if got := count("payments WHERE n = $1", n); got != n%2 {
			t.Fatalf("kill %d left %d rows, so it did not come where it was meant to", n, got)
		}
		r.StartWorker()
	}

	// Nobody answers questions here, so a run that asked one could not complete.
	for n, run := range runs {
		if s := run.End(workflows.Completed); s.Answer != fmt.Sprintf("Paid %d.", n) {
			t.Errorf("run %d: %s", n, rig.Show(s))
		}
		if got := count("payments WHERE n = $1", n); got != 1 {
			t.Errorf("payment %d was made %d times", n, got)
		}
	}
	t.Logf("%d kills, %d rows, %d keys", *sqlKills, count("payments"), count("planward_keys"))
}
