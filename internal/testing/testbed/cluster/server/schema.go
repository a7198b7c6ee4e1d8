package main

import (
	"fmt"
	"io/fs"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	_ "go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql" // Registers the plugin.
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	postgres "go.temporal.io/server/schema/postgresql/v12"
)

// setUpSchemas creates the two databases on a new PostgreSQL server.
func setUpSchemas(p config.Persistence, logger log.Logger) error {
	if err := setUp(p.DataStores[p.DefaultStore].SQL, "temporal", postgres.Version, logger); err != nil {
		return fmt.Errorf("set up the main schema: %w", err)
	}
	if err := setUp(p.DataStores[p.VisibilityStore].SQL, "visibility", postgres.VisibilityVersion, logger); err != nil {
		return fmt.Errorf("set up the visibility schema: %w", err)
	}
	return nil
}

func setUp(store *config.SQL, folder, version string, logger log.Logger) error {
	statements, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+folder+"/schema.sql")
	if err != nil {
		return err
	}
	with := func(database string, do func(sqlplugin.AdminDB) error) error {
		named := *store
		named.DatabaseName = database
		db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, &named, resolver.NewNoopResolver(), logger, metrics.NoopMetricsHandler)
		if err != nil {
			return err
		}
		defer db.Close()
		return do(db)
	}
	if err := with("postgres", func(db sqlplugin.AdminDB) error { return db.CreateDatabase(store.DatabaseName) }); err != nil {
		return err
	}
	return with(store.DatabaseName, func(db sqlplugin.AdminDB) error {
		if err := db.Exec(string(statements)); err != nil {
			return err
		}
		if err := db.CreateSchemaVersionTables(); err != nil {
			return err
		}
		return db.UpdateSchemaVersion(store.DatabaseName, version, version)
	})
}
