package db

import (
	"cmp"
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

// lastBeforeQueue is our last migration that runs before River's. A later one may queue jobs.
const lastBeforeQueue = 5

// migrator has our migrations and River's, and the version that each of them ends with.
type migrator struct {
	ours                *goose.Provider
	queue               *rivermigrate.Migrator[*sql.Tx]
	newest, newestQueue int64
}

func (d *DB) migrator() (m migrator, err error) {
	files, err := fs.Sub(migrations.Files, d.Dialect.migrations)
	if err != nil {
		return m, err
	}
	if m.ours, err = goose.NewProvider(d.Dialect.goose, d.DB, files); err != nil {
		return m, err
	}
	if m.queue, err = rivermigrate.New(d.Driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return m, err
	}
	sources, versions := m.ours.ListSources(), m.queue.AllVersions()
	m.newest, m.newestQueue = sources[len(sources)-1].Version, int64(versions[len(versions)-1].Version)
	return m, nil
}

// migrate brings our tables and River's up to date. The caller keeps other processes from doing the same.
func (d *DB) migrate(ctx context.Context) error {
	m, err := d.migrator()
	if err != nil {
		return err
	}
	refuseNewer := func(part string, table versionTable, newest int64) error {
		current, err := d.version(ctx, table)
		if err != nil || current <= newest {
			return err
		}
		return fmt.Errorf("%s has version %d and this program knows only %d; "+
			"run the newer release that wrote it, or restore a backup from before the upgrade", part, current, newest)
	}
	if err := cmp.Or(refuseNewer("the database", ourVersions, m.newest), refuseNewer("the database's queue", riverVersions, m.newestQueue)); err != nil {
		return err
	}
	if _, err := m.ours.UpTo(ctx, lastBeforeQueue); err != nil {
		return err
	}
	if _, err := m.queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = m.ours.Up(ctx)
	return err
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
		if exists, err := Value[bool](ctx, d, d.Dialect.hasTable, table); exists || err != nil {
			return exists, err
		}
	}
	return false, nil
}
