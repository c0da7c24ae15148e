package store

import (
	"context"
	"embed"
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

// migrate brings our tables and River's up to date. The caller keeps other processes from doing the same.
func (s *Store) migrate(ctx context.Context) error {
	ours, err := s.migrator()
	if err != nil {
		return err
	}
	queues, err := rivermigrate.New(s.engine.driver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	rivers := queues.AllVersions()
	for _, part := range []struct {
		name     string
		versions versionTable
		newest   int64
	}{{"the database", ourVersions, newestOf(ours)}, {"the database's queue", riverVersions, int64(rivers[len(rivers)-1].Version)}} {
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

type versionTable struct{ name, column string }

var (
	ourVersions   = versionTable{"goose_db_version", "version_id"}
	riverVersions = versionTable{"river_migration", "version"}
)

// version is 0 for a new database. Unlike the migrators, it makes no table and minds no unknown version.
func (s *Store) version(ctx context.Context, table versionTable) (int64, error) {
	if exists, err := first(column[bool](ctx, s.db, s.engine.dialect().hasTable, table.name)); !exists {
		return 0, err
	}
	version, err := first(column[int64](ctx, s.db, `SELECT coalesce(max(`+table.column+`), 0) FROM `+table.name))
	if version == 0 {
		return 0, err
	}
	// Our first migration, which comes before River's, makes this table.
	ours, err := first(column[bool](ctx, s.db, s.engine.dialect().hasTable, "deliveries"))
	if err == nil && !ours {
		err = fmt.Errorf("its table %s is another program's, whose migrations and jobs would be mixed with the App's; give the App an empty database", table.name)
	}
	return version, err
}
