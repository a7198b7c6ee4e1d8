package sqltool_test

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"modernc.org/sqlite"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/tooltest"
)

// inRows fits the suite to a statement, whose arguments are fixed and whose result is rows. It
// binds the suite's arguments to :call, and takes the result from the column "reply".
type inRows struct{ tool.Tool }

func (t inRows) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	if _, err := tool.Object(args); err == nil {
		args = rawjson.Object(rawjson.Pair("call", args))
	}
	result, err := t.Tool.Call(ctx, args)
	if err != nil {
		return nil, err
	}
	reply := gjson.GetBytes(result, "rows.0.reply")
	if reply.Type == gjson.String {
		// SQLite has no type for JSON.
		return json.RawMessage(reply.Str), nil
	}
	return json.RawMessage(reply.Raw), nil
}

func init() {
	sqlite.MustRegisterScalarFunction("serve", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		do, reply := tooltest.Serve(context.Background(), []byte(args[0].(string)), args[1].(string))
		if do == tooltest.Refuse {
			return nil, errors.New(string(reply))
		}
		return string(reply), nil
	})
}

// A result is always rows, and an error always rolls back, so no statement has Text, Empty or Fail.
var noStatementCan = []tooltest.Behaviour{tooltest.Text, tooltest.Empty, tooltest.Fail}

func suiteOnSQLite(w world) {
	w.exec("CREATE TABLE calls (reply text)")
	s := w.open(`timeout: 2m, writes: {act: {sql: "INSERT INTO calls VALUES (serve(:call, :idempotency_key)) RETURNING reply", rows: 1}}`)
	// SQLite runs in this process, so it cannot be lost in mid-call. Its values do not nest, and its functions cannot report a lock.
	cannot := append([]tooltest.Behaviour{tooltest.Crash, tooltest.Hang, tooltest.Deep, tooltest.Busy}, noStatementCan...)
	tooltest.Run(w.T, tooltest.Source{Tool: inRows{s.tool("act")}, Cannot: cannot})
}

// serveInPostgres hands each call to the test through files. A crash or a hang comes in the
// commit, since one that came earlier would leave no doubt.
const serveInPostgres = `
CREATE TABLE calls (call json, key text);
CREATE FUNCTION serve(call json, key text) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
	file text := 'FOLDER/' || gen_random_uuid();
	request oid := lo_from_bytea(0, convert_to(json_build_object('call', call, 'key', key)::text, 'UTF8'));
	reply text;
BEGIN
	PERFORM lo_export(request, file || '.call');
	WHILE reply IS NULL LOOP
		PERFORM pg_sleep(0.005);
		reply := pg_read_file(file || '.reply', 0, 100000000, true);
	END LOOP;
	CASE call->>'do'
		WHEN 'refuse' THEN RAISE '%', reply;
		WHEN 'busy' THEN RAISE '%', reply USING ERRCODE = 'serialization_failure';
		WHEN 'crash' THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60);
		ELSE RETURN reply;
	END CASE;
END $$;
CREATE FUNCTION serve_late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM serve(NEW.call, NEW.key); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON calls DEFERRABLE INITIALLY DEFERRED
	FOR EACH ROW WHEN (NEW.call->>'do' IN ('crash', 'hang')) EXECUTE FUNCTION serve_late();`

func suiteOnPostgres(w world) {
	// The server may run as another user, who could not enter the test's own folder.
	folder, err := os.MkdirTemp("", "planward-calls-")
	if err != nil {
		w.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if err := os.Chmod(folder, 0o733); err != nil {
		w.Fatal(err)
	}
	ctx, cancel := context.WithCancel(w.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer cancel()
	serving.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			files, _ := filepath.Glob(filepath.Join(folder, "*.call"))
			for _, file := range files {
				if data, _ := os.ReadFile(file); json.Valid(data) && os.Remove(file) == nil {
					serving.Go(func() { answer(ctx, w, data, strings.TrimSuffix(file, ".call")) })
				}
			}
		}
	})
	w.exec(strings.Replace(serveInPostgres, "FOLDER", folder, 1))
	const act = `INSERT INTO calls VALUES (:call, :idempotency_key) RETURNING CASE WHEN call->>'do' NOT IN ('crash', 'hang') THEN serve(call, key) END AS reply`
	s := w.open(fmt.Sprintf("timeout: 2m, writes: {act: {sql: %q, rows: 1}}", act))
	tooltest.Run(w.T, tooltest.Source{Tool: inRows{s.tool("act")}, Cannot: noStatementCan})
}

func answer(ctx context.Context, w world, call []byte, file string) {
	_, reply := tooltest.Serve(ctx, []byte(gjson.GetBytes(call, "call").Raw), gjson.GetBytes(call, "key").Str)
	if err := errors.Join(os.WriteFile(file, reply, 0o644), os.Chmod(file, 0o644), os.Rename(file, file+".reply")); err != nil {
		w.Error(err)
	}
}
