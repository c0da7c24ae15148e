// Package pgtest gives tests databases of their own, on the PostgreSQL server that
// REFEREE_TEST_POSTGRES_URL names. `.ci/postgres start` starts one.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// Database gives the URL of an empty database that is dropped after the test. Without a server it skips the test.
func Database(t testing.TB) string {
	t.Helper()
	server := os.Getenv("REFEREE_TEST_POSTGRES_URL")
	if server == "" {
		sandboxtest.Skip(t, "REFEREE_TEST_POSTGRES_URL is not set; see .ci/postgres")
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal("REFEREE_TEST_POSTGRES_URL is not a URL")
	}
	name := "referee_test_" + strings.ToLower(rand.Text())
	Exec(t, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}

// Exec runs a statement on the server, from outside the tests' databases.
func Exec(t testing.TB, statement string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	conn, err := pgx.Connect(ctx, os.Getenv("REFEREE_TEST_POSTGRES_URL"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}
