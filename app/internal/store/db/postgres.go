package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	// defaultPoolSize does not grow with the workers, since no job keeps a connection while it audits.
	defaultPoolSize = 8
	connectTimeout  = 10 * time.Second
	// sessionSettings end the transaction of a process that froze in it, before others take that for dead
	// and need its locks. A statement must see all that was committed while it waited for a lock.
	sessionSettings = `SET idle_in_transaction_session_timeout = '20s'; SET default_transaction_isolation = 'read committed'`
	// lockKey makes an advisory lock's number of a scope. Other schemas may hold other Apps.
	lockKey = `hashtextextended('mcp-referee ' || current_schema() || ' ' || $1, 0)`
)

var postgres = Dialect{
	goose: goose.DialectPostgres, migrations: "postgres", hasTable: `SELECT to_regclass(?) IS NOT NULL`,
	lock:      `SELECT pg_advisory_xact_lock(` + lockKey + `)`,
	JobHolder: `attempted_by[cardinality(attempted_by)]`, KeepRow: ` FOR KEY SHARE`, RenumberJob: `, id = DEFAULT`,
	RestampJob: `UPDATE river_job SET created_at = now(), scheduled_at = now() + (scheduled_at - created_at) WHERE id = ?`,
}

// OpenPostgres connects to a database that many processes may share, and brings it up to date.
func OpenPostgres(ctx context.Context, address string) (*DB, error) {
	config, err := parsePostgresURL(address)
	if err != nil {
		return nil, err
	}
	listener, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	d := &DB{Pool: openPool(config, int(config.MaxConns)), Heartbeat: openPool(config, 1), Dialect: postgres, listener: listener}
	d.Driver = riverdatabasesql.NewWithPgxListener(d.DB, listener)
	if err := d.migrateLocked(ctx, config.ConnConfig); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the PostgreSQL database of REFEREE_DATABASE_URL: %w", withCure(err)), d.Close())
	}
	return d, nil
}

// openPool makes no connection until one is needed.
func openPool(config *pgxpool.Config, size int) Pool {
	db := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, sessionSettings); err != nil {
			return err
		}
		// A session that began read-only stays so, and would outlast the fault in the pool.
		return requireWritable(ctx, conn)
	}))
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	db.SetConnMaxIdleTime(config.MaxConnIdleTime)
	db.SetConnMaxLifetime(config.MaxConnLifetime)
	return Pool{DB: db}
}

// errPostgresURL stands in for the parsers' errors, which quote the URL and so may quote its password.
var errPostgresURL = errors.New("REFEREE_DATABASE_URL is not a valid PostgreSQL URL; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"percent-encode any of @ / ? # % and space in the password, and check the options after the ? and the files that they name")

func parsePostgresURL(address string) (*pgxpool.Config, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql" || parsed.Opaque != "" {
		return nil, errPostgresURL
	}
	// With a stray @, part of the password would be taken for the host or the database, which errors name.
	if marks := strings.Count(address, "@"); marks > 1 || marks == 1 && parsed.User == nil {
		return nil, errPostgresURL
	}
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return nil, errPostgresURL
	}
	if !parsed.Query().Has("pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	config.ConnConfig.DialFunc, config.ConnConfig.AfterConnect = (&net.Dialer{Control: limitSilence}).DialContext, requireUTF8
	settings := config.ConnConfig.RuntimeParams
	settings["application_name"] = cmp.Or(settings["application_name"], "mcp-referee")
	return config, nil
}

// migrateLocked lets one of the replicas that start together migrate, while the others wait.
func (d *DB) migrateLocked(ctx context.Context, config *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx)) // The lock ends with the connection.
	if err := requireWritable(ctx, conn); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(`+lockKey+`)`, "migrations"); err != nil {
		return err
	}
	return d.migrate(ctx)
}

// collided reports whether a transaction failed only because of another, and may be repeated.
// Transactions of two scopes meet only over a repository that changes hands, and in expiry.
func collided(err error) bool {
	const deadlock, uniqueViolation, foreignKeyViolation = "40P01", "23505", "23503"
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == deadlock || failure.Code == uniqueViolation || failure.Code == foreignKeyViolation)
}
