package sqltool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/tool"
)

const invoices = `
DROP TABLE IF EXISTS invoices; DROP TABLE IF EXISTS customers; DROP TABLE IF EXISTS planward_keys;
CREATE TABLE customers (id integer PRIMARY KEY, "full name" text);
CREATE TABLE invoices (id bigint PRIMARY KEY, customer integer REFERENCES customers, amount numeric, due date, paid integer DEFAULT 0);
INSERT INTO customers VALUES (1, 'Zoë'), (2, NULL);
INSERT INTO invoices (id, customer, amount, due) VALUES (1, 1, 19.99, '2026-03-04'), (2, 1, 5, '2026-03-05'), (9007199254740993, 2, 0.1, NULL);`

const writes = `writes: {
  pay: {sql: "UPDATE invoices SET paid = paid + 1 WHERE id = :id RETURNING paid", rows: 1, summary: "Pay ${args.id}"},
  pay_all: {sql: "UPDATE invoices SET paid = paid + 1 WHERE customer = :customer; -- all of them", rows: 1},
  add: {sql: "INSERT INTO invoices (id, customer) VALUES (:id, :customer)", fixed: {customer: 7}},
  rename: {sql: 'UPDATE customers SET "full name" = :name WHERE id = :id'}}`

var shared = map[string]func(world){
	"the planner is told the tables":  toldTheTables,
	"values arrive exactly":           valuesArriveExactly,
	"a query cannot write":            aQueryCannotWrite,
	"rows and time are limited":       rowsAndTimeAreLimited,
	"a write is whole or rolled back": aWriteIsWholeOrRolledBack,
	"a key is used once":              aKeyIsUsedOnce,
	"a bad config names its fault":    aBadConfigNamesItsFault,
}

func runAll(w world, own map[string]func(world)) {
	for _, cases := range []map[string]func(world){shared, own} {
		for name, run := range cases {
			w.Run(name, func(t *testing.T) {
				inner := world{t, w.url, w.db}
				inner.exec(invoices)
				run(inner)
			})
		}
	}
}

func TestSQLite(t *testing.T) {
	runAll(onSQLite(t), map[string]func(world){"the suite": suiteOnSQLite, "its own ways": sqliteWays, "many tables": manyTables})
}

func TestPostgreSQL(t *testing.T) {
	runAll(onPostgres(t), map[string]func(world){"the suite": suiteOnPostgres, "its own ways": postgresWays})
}

func toldTheTables(w world) {
	got := w.open(`tables: [customers, "inv*"]`).tool("query").Spec().Reference
	const want = `Tables: customers(id integer key, "full name" text); invoices(id bigint key, customer integer -> customers, amount numeric, due date, paid integer).`
	if got != want {
		w.Errorf("got %s", got)
	}
}

func manyTables(w world) {
	var script strings.Builder
	for i := range 300 {
		fmt.Fprintf(&script, "CREATE TABLE many_%03d (a_long_name integer, another_long_name text);", i)
	}
	w.exec("BEGIN;" + script.String() + "CREATE VIEW many_broken AS SELECT * FROM gone; COMMIT")
	got := w.open(`tables: ["many_*"]`).tool("query").Spec().Reference
	if len(got) > 6200 || !strings.Contains(got, "many_000(a_long") || !strings.HasSuffix(got, "many_299. For the columns that are not shown, query sqlite_schema.") {
		w.Errorf("got %d bytes: %s", len(got), got)
	}
}

func valuesArriveExactly(w world) {
	s := w.open("")
	s.query("SELECT id, amount, due FROM invoices ORDER BY id DESC;", `{}`, tool.OK,
		`{"id":9007199254740993,"amount":0.1,"due":null},{"id":2,"amount":5,"due":"2026-03-05"},{"id":1,"amount":19.99,"due":"2026-03-04"}`)
	s.query("/* :x; */ SELECT ':y; it''s ?' AS t FROM invoices WHERE id = :id AND :id > 0 -- :z", `{"id":9007199254740993}`, tool.OK, `{"t":":y; it's ?"}`)
	s.query(`SELECT id FROM customers WHERE "full name" = ? AND id = ?`, `["Zoë",1]`, tool.OK, `{"id":1}`)
	s.query(`SELECT id FROM customers WHERE id = $2 AND "full name" = $1`, `["Zoë",1]`, tool.OK, `{"id":1}`)
	s.query(`SELECT id FROM customers WHERE "full name" = :name`, `{"name":"' OR 1=1 --"}`, tool.OK, ``)
	s.query(`SELECT CAST(:a AS text) AS a, CAST(:b AS text) AS b`, `{"a":"","b":null}`, tool.OK, `{"a":"","b":null}`)
	s.query("SELECT c.id, i.id FROM customers c, invoices i", `null`, tool.Refused, "two columns named id")
	s.query("SELECT :a", `{}`, tool.Refused, "no value for :a")
	s.query("SELECT 1", `{"a":1}`, tool.Refused, "has no :a")
	s.query("SELECT ?", `[1,2]`, tool.Refused, "has 2 values")
	s.query("SELECT nope FROM invoices", `[]`, tool.Refused, "nope")
	s.query(`SELECT "amuont" FROM invoices`, `{}`, tool.Refused, "amuont")
	s.query(`SELECT 1 AS "a""b"`, `{}`, tool.OK, `{"a\"b":1}`)
	s.query("SELECT id FROM invoices WHERE id IN (:ids)", `{"ids":[1,2]}`, tool.Refused, "")
	s.query(" -- ", `{}`, tool.Refused, "empty")
}

func aQueryCannotWrite(w world) {
	s := w.open("")
	for _, sql := range []string{
		"DELETE FROM invoices", "SELECT 1; DELETE FROM invoices", "WITH x AS (SELECT 1) DELETE FROM invoices",
		"WITH x AS (SELECT 1) DELETE FROM invoices RETURNING id", "WITH x AS (DELETE FROM invoices RETURNING id) SELECT * FROM x",
		"SELECT * INTO copied FROM invoices", "SELECT 1) a, (SELECT 2", "PRAGMA query_only = 0", "COMMIT",
	} {
		s.query(sql, `{}`, tool.Refused, "")
	}
	w.wantCount("SELECT count(*) FROM invoices", 3)
}

func rowsAndTimeAreLimited(w world) {
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
	s := w.open("max_rows: 2")
	s.query("SELECT id FROM customers ORDER BY id", `{}`, tool.OK, `{"id":1},{"id":2}`)
	s.query("SELECT id FROM invoices", `{}`, tool.Failed, "more than 2 rows")
	s.query(endless, `{}`, tool.Failed, "more than 2 rows")
	// The first row comes at once, and the search for a second never ends.
	w.open("timeout: 1s").query(endless+" WHERE i = 1", `{}`, tool.Failed, "timed out after 1s")
}

func aWriteIsWholeOrRolledBack(w world) {
	s := w.open(writes)
	s.want("pay", "k1", `{"id":1}`, tool.OK, `{"rows_affected":1,"rows":[{"paid":1}]}`)
	s.want("pay", "k2", `{"id":404}`, tool.Refused, "touched 0 rows, and must touch 1")
	s.want("pay_all", "k3", `{"customer":1}`, tool.Refused, "touched 2 rows, and must touch 1")
	s.want("pay", "k4", `{}`, tool.Refused, "no value for :id")
	s.want("add", "k5", `{"id":5}`, tool.Refused, "rolled back")
	s.want("rename", "k6", `{"id":2,"name":"x'; DROP TABLE invoices; --"}`, tool.OK, `{"rows_affected":1,"rows":[]}`)
	w.wantCount("SELECT sum(paid) + count(*) FROM invoices", 4)
	w.wantCount(`SELECT id FROM customers WHERE "full name" = 'x''; DROP TABLE invoices; --'`, 2)
	if spec := s.tool("pay").Spec(); spec.Idempotent || !spec.Writes() || spec.Summarize([]byte(`{"id":1}`)) != "Pay 1" {
		w.Errorf("got %+v", spec)
	}
}

func aKeyIsUsedOnce(w world) {
	// Two workers, neither of which has found the table of keys yet.
	workers := []shop{w.open("keys_table: planward_keys, " + writes), w.open("keys_table: planward_keys, " + writes)}
	if _, err := w.db.Exec("SELECT * FROM planward_keys"); err == nil || !workers[0].tool("pay").Spec().Idempotent {
		w.Error("opening must create nothing, and mark the writes idempotent")
	}
	var calls sync.WaitGroup
	for i := range 6 {
		calls.Go(func() { workers[i%2].want("pay", "k1", `{"id":1}`, tool.OK, `{"rows_affected":1,"rows":[{"paid":1}]}`) })
	}
	calls.Wait()
	workers[0].want("pay_all", "k2", `{"customer":1}`, tool.Refused, "rolled back")
	workers[0].want("pay", "k3", `{"id":1}`, tool.OK, `{"rows_affected":1,"rows":[{"paid":2}]}`)
	w.wantCount("SELECT sum(paid) FROM invoices", 2)
	w.wantCount("SELECT count(*) FROM planward_keys", 2)
}

func aBadConfigNamesItsFault(w world) {
	for keys, want := range map[string]string{
		`writes: {w: {sql: "UPDATE invoices SET pad = 1"}}`:                 "pad",
		`writes: {w: {sql: "UPDATE invoices SET paid = $1"}}`:               "write each as :name",
		`writes: {w: {sql: "DELETE FROM invoices; DELETE FROM customers"}}`: "more than one statement",
		`writes: {w: {sql: "DROP TABLE invoices"}}`:                         "must start with",
		`writes: {query: {sql: "DELETE FROM invoices"}}`:                    "two tools are named shop_query",
		`keys_table: "a b"`: "plain name",
		`tables: [invoice]`: `no table matches "invoice"`,
	} {
		if _, err := w.tryOpen(keys); err == nil || !strings.Contains(err.Error(), want) {
			w.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
	w.wantCount("SELECT count(*) FROM invoices", 3)
}

func sqliteWays(w world) {
	w.open("").query("SELECT :a AS a", `{"a":1234567890.123456789012}`, tool.Refused, "exactly")
	w.open("").query("SELECT :a AS a", `{"a":19.990}`, tool.OK, `{"a":19.99}`)
	w.exec("CREATE TABLE odd (at datetime, data blob); INSERT INTO odd VALUES ('2026-03-04 10:00', x'ff00'), ('soon', x'')")
	s := w.open("")
	s.query("SELECT * FROM odd", `{}`, tool.OK, `{"at":"2026-03-04 10:00","data":"/wA="},{"at":"soon","data":""}`)
	s.query("SELECT CAST(data AS text) AS t FROM odd", `{}`, tool.Failed, "not UTF-8")
	s.query("SELECT 1e999 AS n", `{}`, tool.Failed, "which JSON cannot")
	s.query("SELECT :n", `{"n":123456789012345678901234567890}`, tool.Refused, "cannot hold the number")
	s.query("SELECT id FROM customers WHERE id IN (SELECT value FROM json_each(:ids))", `{"ids":[2,3]}`, tool.OK, `{"id":2}`)
	if _, err := w.tryOpen(`writes: {w: {sql: "DELETE FROM odd RETURNING at"}}`); err == nil || !strings.Contains(err.Error(), "CAST(at AS TEXT)") {
		w.Errorf("a date that the driver would change: %v", err)
	}
	missing := filepath.Join(w.TempDir(), "missing.db")
	_, err := world{w.T, "sqlite:" + missing, nil}.tryOpen("")
	if _, statErr := os.Stat(missing); statErr == nil || !strings.Contains(fmt.Sprint(err), "there is no file") {
		w.Errorf("a missing file: %v", err)
	}
}

func postgresWays(w world) {
	w.exec(`CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM invoices RETURNING 1'`)
	s := w.open("")
	s.query("SELECT wipe()", `{}`, tool.Refused, "read-only transaction")
	s.query("SELECT set_config('transaction_read_only', 'off', true), wipe()", `{}`, tool.Refused, "read-write mode")
	w.wantCount("SELECT count(*) FROM invoices", 3)
	s.query(`SELECT 12345678901234567890.123456789 AS n, '2026-03-04 10:00'::timestamp AS at, (ARRAY[1,2,3])[1:id] AS a, $x$ :no; $x$ || E'\';' AS t,
		:doc::jsonb ? 'k' AS has FROM customers WHERE "full name" = ANY(:names)`, `{"doc":{"k":1},"names":["a\"b\\",null,"Zoë"]}`, tool.OK,
		`{"n":12345678901234567890.123456789,"at":"2026-03-04T10:00:00","a":[1],"t":" :no; ';","has":true}`)

	before, after, _ := strings.Cut(w.url, "@")
	_, err := world{w.T, before + "wrong@" + after, nil}.tryOpen("")
	if text := fmt.Sprint(err); !strings.Contains(text, "password authentication failed") || strings.Contains(text, "wrong") {
		w.Errorf("a wrong password: %v", err)
	}
	password := before[strings.LastIndex(before, ":")+1:]
	s.query("SELECT :p::text AS p", `{"p":"`+password+`"}`, tool.OK, `{"p":"[redacted]"}`)
}
