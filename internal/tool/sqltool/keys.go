package sqltool

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
)

// A keysTable holds the key and the result of every write, committed together with the write itself.
type keysTable struct {
	name   string
	exists atomic.Bool
}

// ensure makes the table if it is missing. It looks first, for an account that may use it but may not create tables.
func (k *keysTable) ensure(ctx context.Context, conn connection) error {
	look := "SELECT idempotency_key, tool, result, created_at FROM " + k.name + " WHERE 1 = 0"
	if !k.exists.Load() && conn.exec(ctx, look) != nil {
		err := conn.exec(ctx, "CREATE TABLE "+k.name+
			" (idempotency_key TEXT PRIMARY KEY, tool TEXT NOT NULL, result TEXT, created_at TIMESTAMPTZ NOT NULL DEFAULT CURRENT_TIMESTAMP)")
		// Another call may have made it meanwhile.
		if err != nil && conn.exec(ctx, look) != nil {
			return fmt.Errorf("cannot use or create the keys_table %s: %w", k.name, err)
		}
	}
	k.exists.Store(true)
	return nil
}

// take records a key, or returns the result of the write that has it. If that write's
// transaction is still open, the database holds this one back until it has ended.
func (k *keysTable) take(ctx context.Context, conn connection, key, name string) (earlier json.RawMessage, err error) {
	values := []json.RawMessage{rawjson.Quote(key), rawjson.Quote(name)}
	added, err := conn.change(ctx, statement{"INSERT INTO " + k.name + " (idempotency_key, tool) VALUES ($1, $2) ON CONFLICT (idempotency_key) DO NOTHING", values}, nil)
	if err != nil {
		return nil, fmt.Errorf("record the key in %s: %w", k.name, err)
	} else if added == 1 {
		return nil, nil
	}
	found := &rowSet{most: 1}
	var row struct{ Result string }
	err = conn.query(ctx, statement{"SELECT result FROM " + k.name + " WHERE idempotency_key = $1", values[:1]}, found)
	if err != nil {
		return nil, tool.Errorf(tool.Doubt, "the write has been made, but its result cannot be read: %w", err)
	}
	if len(found.rows) == 0 || json.Unmarshal(found.rows[0], &row) != nil || !json.Valid([]byte(row.Result)) {
		return nil, tool.Errorf(tool.Failed, "the write has been made, but its result is no longer in %s", k.name)
	}
	return json.RawMessage(row.Result), nil
}

func (k *keysTable) keep(ctx context.Context, conn connection, key string, result json.RawMessage) error {
	values := []json.RawMessage{rawjson.Quote(string(result)), rawjson.Quote(key)}
	if _, err := conn.change(ctx, statement{"UPDATE " + k.name + " SET result = $1 WHERE idempotency_key = $2", values}, nil); err != nil {
		return fmt.Errorf("record the result in %s: %w", k.name, err)
	}
	return nil
}
