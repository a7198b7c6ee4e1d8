package embedded

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"

	"go.temporal.io/server/schema"
	sqliteschema "go.temporal.io/server/schema/sqlite"
)

// visibilityVersion adds a digest to the server's number, because server
// releases change this schema without raising it.
func visibilityVersion() string {
	// If the file has moved, setting up a database reports it.
	text, _ := fs.ReadFile(schema.Assets(), visibilitySchema)
	digest := sha256.Sum256(text)
	return fmt.Sprintf("%s+%x", sqliteschema.VisibilityVersion, digest[:4])
}

// rebuildVisibility moves the list of runs to the current schema, for which the
// server ships no migrations. All but the table's plain columns is derived.
func rebuildVisibility(tx *sql.Tx) error {
	if _, err := tx.Exec(`CREATE TABLE planward_old_visibility AS SELECT * FROM executions_visibility`); err != nil {
		return err
	}
	var drops string
	// Indexes and triggers go with the table, and a search index's own tables with it.
	err := tx.QueryRow(`SELECT group_concat(format('DROP TABLE "%w";', name), ' ') FROM pragma_table_list
		WHERE schema = 'main' AND type IN ('table', 'virtual') AND name GLOB 'executions_visibility*'`).Scan(&drops)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(drops); err != nil {
		return err
	}
	if err := runFiles(tx, visibilitySchema); err != nil {
		return err
	}
	var columns string
	// table_info leaves out generated columns.
	err = tx.QueryRow(`SELECT group_concat(format('"%w"', name)) FROM pragma_table_info('executions_visibility')
		WHERE name IN (SELECT name FROM pragma_table_info('planward_old_visibility'))`).Scan(&columns)
	if err != nil {
		return err
	}
	_, err = tx.Exec(fmt.Sprintf(`INSERT INTO executions_visibility (%[1]s) SELECT %[1]s FROM planward_old_visibility;
		DROP TABLE planward_old_visibility`, columns))
	return err
}
