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
	return goose.NewProvider(dialect.goose, s.db, files)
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
	current, newest, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > newest {
		return tooNew("the database", current, newest)
	}
	// River's own listing leaves out the versions that it does not know.
	if known, err := queues.ExistingVersions(ctx); err != nil {
		return err
	} else if all := queues.AllVersions(); len(known) > 0 {
		current, err := first(column[int64](ctx, s.db, `SELECT max(version) FROM river_migration`))
		if err != nil {
			return err
		}
		if newest := int64(all[len(all)-1].Version); current > newest {
			return tooNew("the database's queue", current, newest)
		}
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	_, err = queues.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func tooNew(what string, current, newest int64) error {
	return fmt.Errorf("%s has version %d and this program knows only %d; run the newer release that wrote it, or restore a backup from before the upgrade", what, current, newest)
}
