package db

import (
	"context"
	"database/sql"
	"os"

	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	DefaultPoolSize = defaultPoolSize
	EscapeMark      = escapeMark
	MaxStatements   = maxStatements
	SQLiteFile      = sqliteFile
)

var (
	ParsePostgresURL = parsePostgresURL
	ProbeCount       = len(probes)
)

func (l *FolderLock) File() *os.File { return l.file }

// MigratePostgresTo leaves a database as an older release would have.
func MigratePostgresTo(ctx context.Context, pool *sql.DB, version int64) error {
	m, err := (&DB{Pool: Pool{DB: pool}, Dialect: postgres, Driver: riverdatabasesql.New(pool)}).migrator()
	if err == nil {
		_, err = m.ours.UpTo(ctx, version)
	}
	return err
}
