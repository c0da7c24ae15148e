package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations
var migrations embed.FS

func (s *Store) migrator() (*goose.Provider, error) {
	dialect := s.engine.dialect()
	files, err := fs.Sub(migrations, dialect.migrations)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect.goose, s.db.DB, files)
}

func (s *Store) queueMigrator() (_ *rivermigrate.Migrator[*sql.Tx], newest int64, _ error) {
	queues, err := rivermigrate.New(s.engine.driver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, 0, err
	}
	versions := queues.AllVersions()
	return queues, int64(versions[len(versions)-1].Version), nil
}

// migrate brings our tables and River's up to date. The caller keeps other processes from doing the same.
func (s *Store) migrate(ctx context.Context) error {
	ours, err := s.migrator()
	if err != nil {
		return err
	}
	queues, newestQueue, err := s.queueMigrator()
	if err != nil {
		return err
	}
	for _, part := range []struct {
		name     string
		versions versionTable
		newest   int64
	}{{"the database", ourVersions, newestOf(ours)}, {"the database's queue", riverVersions, newestQueue}} {
		current, err := s.version(ctx, part.versions)
		if err != nil {
			return err
		}
		if current > part.newest {
			return fmt.Errorf("%s has version %d and this program knows only %d; run the newer release that wrote it, or restore a backup from before the upgrade",
				part.name, current, part.newest)
		}
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	_, err = queues.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func newestOf(ours *goose.Provider) int64 {
	sources := ours.ListSources()
	return sources[len(sources)-1].Version
}

// versionTable says how far some migrations have got. The tables of witnesses come and stay once it has a version.
type versionTable struct {
	name, column string
	witnesses    []string
}

var (
	ourVersions   = versionTable{"goose_db_version", "version_id", []string{"deliveries", "established_servers", "valid_configs"}}
	riverVersions = versionTable{"river_migration", "version", []string{"river_job"}}
)

// version is 0 for a new database. Unlike the migrators, it makes no table and minds no unknown version.
func (s *Store) version(ctx context.Context, table versionTable) (version int64, err error) {
	exists, err := s.hasAny(ctx, table.name)
	if exists {
		version, err = first(column[int64](ctx, s.db, `SELECT coalesce(max(`+table.column+`), 0) FROM `+table.name))
	}
	if err != nil {
		return 0, err
	}
	if version == 0 {
		if begun, err := s.hasAny(ctx, table.witnesses...); !begun {
			return 0, err
		}
		return 0, damaged(table.name, errors.New("it has no version for the tables that exist"))
	}
	// Our first migration comes before River's.
	ours, err := s.hasAny(ctx, ourVersions.witnesses...)
	if err == nil && !ours {
		err = fmt.Errorf("its table %s is another program's, whose migrations and jobs would be mixed with the App's; give the App an empty database", table.name)
	}
	return version, err
}

func (s *Store) hasAny(ctx context.Context, tables ...string) (bool, error) {
	for _, table := range tables {
		if exists, err := first(column[bool](ctx, s.db, s.engine.dialect().hasTable, table)); exists || err != nil {
			return exists, err
		}
	}
	return false, nil
}
