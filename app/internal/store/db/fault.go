package db

import (
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	modernc "modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"
)

// Fault is a state of the database in which no check can complete.
type Fault struct {
	// Cause and Cure name no host, user or path, so anybody may read them.
	Cause, Cure string
	Err         error
}

func (f *Fault) Error() string { return fmt.Sprintf("%s (%v); %s", f.Cause, f.Err, f.Cure) }
func (f *Fault) Unwrap() error { return f.Err }

var errReadOnly = errors.New("it is read-only; name the primary server, not a standby")

func damaged(table string, err error) *Fault {
	cause := "the database is damaged"
	if table != "" {
		cause = "the database's table " + table + " is damaged or missing"
	}
	return &Fault{cause, "stop the App, and restore the database from a backup or start with an empty one", err}
}

// asFault explains an error of either database. table is the one that was in use, if any.
func asFault(table string, err error) error {
	const full, readOnly = "the database is full", "the database is read-only"
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*modernc.Error](err); ok {
		switch failure.Code() & 0xff {
		case sqlitecodes.SQLITE_ERROR, sqlitecodes.SQLITE_CORRUPT, sqlitecodes.SQLITE_NOTADB:
			return damaged(table, err)
		case sqlitecodes.SQLITE_FULL:
			return &Fault{full, "free some room on the data folder's disk", err}
		case sqlitecodes.SQLITE_READONLY:
			return &Fault{readOnly, "let the App's user write the data folder and its files, and restart the App", err}
		case sqlitecodes.SQLITE_BUSY:
			return &Fault{"another program has locked the database", "end its transaction", err}
		}
		return &Fault{"the database's file cannot be read or written", "check its disk, its quota and its owner", err}
	}
	failure, refused := errors.AsType[*pgconn.PgError](err)
	_, unreached := errors.AsType[*pgconn.ConnectError](err)
	const readOnlyTransaction, diskFull, noPrivilege, noFile = "25006", "53100", "42501", "58P01"
	switch {
	case errors.Is(err, errReadOnly) || refused && failure.Code == readOnlyTransaction:
		return &Fault{readOnly, "make it writable, or name the primary server in REFEREE_DATABASE_URL", err}
	case !refused || unreached || failure.Severity == "FATAL":
		return &Fault{"the database does not answer", "see that it is up, takes connections and is not held up by a lock", err}
	case failure.Code == diskFull:
		return &Fault{full, "free some room on the PostgreSQL server's disk", err}
	case failure.Code == noPrivilege:
		return &Fault{"the App's user may not write the table " + table, cures[noPrivilege], err}
	// These two classes are for names that do not exist, and for corrupt data.
	case failure.Code[:2] == "42" || failure.Code[:2] == "XX" || failure.Code == noFile:
		return damaged(table, err)
	}
	return &Fault{"the database refuses a write to the table " + table, "see the PostgreSQL server's log", err}
}
