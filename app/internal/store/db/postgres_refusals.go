package db

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// cures has, by SQLSTATE, what to do about a server's refusal to be set up or connected to.
var cures = map[string]string{
	"28000": "check the user and sslmode in the URL against the server's pg_hba.conf",
	"28P01": "check the user and the password",
	"3D000": "create that database, with the App's user as its owner",
	"42501": "make the App's user the owner of the database, and of any tables in it",
	"42704": "take that option out of the URL",
	"53300": "raise the server's max_connections, or lower pool_max_conns in the URL",
	"57P03": "try again once the server has started",
}

func withCure(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if cure := cures[refusal.Code]; cure != "" {
			return fmt.Errorf("%w; %s", err, cure)
		}
	} else if _, ok := errors.AsType[net.Error](err); ok {
		return fmt.Errorf("%w; check the host and the port, and that the server is up", err)
	}
	return err
}

// requireUTF8 refuses at once what would otherwise fail on the first name that the encoding lacks.
func requireUTF8(_ context.Context, conn *pgconn.PgConn) error {
	if encoding := conn.ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s; create it with ENCODING 'UTF8' TEMPLATE template0", encoding)
	}
	return nil
}

// requireWritable keeps a web process from coming up as ready where it can store nothing.
func requireWritable(ctx context.Context, conn *pgx.Conn) error {
	var readOnly, noSchema, noTables bool
	err := conn.QueryRow(ctx, `SELECT current_setting('transaction_read_only') = 'on', current_schema() IS NULL,
		to_regclass('deliveries') IS NULL AND has_schema_privilege(current_schema(), 'CREATE') IS NOT TRUE`).Scan(&readOnly, &noSchema, &noTables)
	switch {
	case readOnly:
		return errReadOnly
	case noSchema:
		return errors.New("it has no schema that the App's user may use; create the schema that search_path names, with that user as its owner")
	case noTables:
		return errors.New("the App's user may not create tables; make it the owner of the database")
	}
	return err
}
