package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/mcp-referee/mcp-referee/app/internal/store/migrations"
)

func (d *DB) migrator() (*goose.Provider, error) {
	dialect := d.engine.dialect()
	files, err := fs.Sub(migrations.Files, dialect.migrations)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect.goose, d.DB, files)
}

func (d *DB) queueMigrator() (_ *rivermigrate.Migrator[*sql.Tx], newest int64, _ error) {
	queues, err := rivermigrate.New(d.engine.driver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, 0, err
	}
	versions := queues.AllVersions()
	return queues, int64(versions[len(versions)-1].Version), nil
}

// migrate brings our tables and River's up to date. The caller keeps other processes from doing the same.
func (d *DB) migrate(ctx context.Context) error {
	ours, err := d.migrator()
	if err != nil {
		return err
	}
	queues, newestQueue, err := d.queueMigrator()
	if err != nil {
		return err
	}
	for _, part := range []struct {
		name     string
		versions versionTable
		newest   int64
	}{{"the database", ourVersions, newestOf(ours)}, {"the database's queue", riverVersions, newestQueue}} {
		current, err := d.version(ctx, part.versions)
		if err != nil {
			return err
		}
		if current > part.newest {
			return fmt.Errorf("%s has version %d and this program knows only %d; run the newer release that wrote it, or restore a backup from before the upgrade",
				part.name, current, part.newest)
		}
	}
	if _, err := ours.UpTo(ctx, lastBeforeQueue); err != nil {
		return err
	}
	if _, err := queues.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = ours.Up(ctx)
	return err
}

// lastBeforeQueue is our last migration that runs before River's. A later one may queue jobs.
const lastBeforeQueue = 5

func newestOf(ours *goose.Provider) int64 {
	sources := ours.ListSources()
	return sources[len(sources)-1].Version
}

// versionTable says how far some migrations have got. The tables in created come and stay once it has a version.
type versionTable struct {
	name, column string
	created      []string
}

var (
	ourVersions   = versionTable{"goose_db_version", "version_id", []string{"deliveries", "established_servers", "valid_configs"}}
	riverVersions = versionTable{"river_migration", "version", []string{"river_job"}}
)

// version is 0 for a new database. Unlike the migrators, it makes no table and minds no unknown version.
func (d *DB) version(ctx context.Context, table versionTable) (version int64, err error) {
	exists, err := d.hasAny(ctx, table.name)
	if exists {
		version, err = Value[int64](ctx, d, `SELECT coalesce(max(`+table.column+`), 0) FROM `+table.name)
	}
	if err != nil {
		return 0, err
	}
	if version == 0 {
		if begun, err := d.hasAny(ctx, table.created...); !begun {
			return 0, err
		}
		return 0, damaged(table.name, errors.New("it has no version for the tables that exist"))
	}
	// Our first migration comes before River's.
	ours, err := d.hasAny(ctx, ourVersions.created...)
	if err == nil && !ours {
		err = fmt.Errorf("its table %s is another program's, whose migrations and jobs would be mixed with the App's; give the App an empty database", table.name)
	}
	return version, err
}

func (d *DB) hasAny(ctx context.Context, tables ...string) (bool, error) {
	for _, table := range tables {
		if exists, err := Value[bool](ctx, d, d.engine.dialect().hasTable, table); exists || err != nil {
			return exists, err
		}
	}
	return false, nil
}
