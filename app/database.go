package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

func (c Config) checkRole() error {
	switch cmp.Or(c.Role, RoleAll) {
	case RoleAll:
		return nil
	case RoleWeb, RoleWorker:
		if c.DatabaseURL != "" {
			return nil
		}
		return fmt.Errorf("the role %s shares its work with other processes, which SQLite cannot; "+
			"set REFEREE_DATABASE_URL to a PostgreSQL URL, or use the role all", c.Role)
	}
	return fmt.Errorf("there is no role %q; use all, web or worker", c.Role)
}

func (a *App) openDatabase(ctx context.Context) (err error) {
	if a.config.DatabaseURL == "" {
		a.db, err = db.OpenSQLite(ctx, a.config.DataDir)
		return err
	}
	// A process that works jobs sweeps the folder's checkouts when it starts.
	if a.config.Role != RoleWeb {
		if a.folder, err = db.LockFolder(a.config.DataDir); err != nil {
			return err
		}
	}
	if a.db, err = db.OpenPostgres(ctx, a.config.DatabaseURL); err != nil {
		return errors.Join(err, a.folder.Close())
	}
	return nil
}

func (a *App) closeDatabase() error { return errors.Join(a.db.Close(), a.folder.Close()) }
