//go:build unix

// Package testenv provides the external programs that tests depend on, and skips a test if one is not installed.
package testenv

import (
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/pgserver"
)

// SkipOrFail skips the test because of err, which describes a missing dependency. If the environment variable CI is
// set, every dependency must be installed, so the test fails instead.
func SkipOrFail(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// RequireProgram returns the path of the executable name, or calls [SkipOrFail] if it is not in PATH.
func RequireProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		SkipOrFail(t, err)
	}
	return path
}

// RequirePostgres calls [SkipOrFail] unless the PostgreSQL server is installed. It does not start a server.
func RequirePostgres(t testing.TB) {
	t.Helper()
	if _, err := pgserver.FindBinDirectory(); err != nil {
		SkipOrFail(t, err)
	}
}

// StartPostgres starts a PostgreSQL server, which is stopped and deleted when the test ends. Each setting has the form
// name=value.
func StartPostgres(t testing.TB, settings ...string) *pgserver.Server {
	t.Helper()
	RequirePostgres(t)
	return closeAfterTest(t, must.For(t).Get(pgserver.New(t.Context(), settings...)))
}

// StartStandby starts a hot standby of primary, which is stopped and deleted when the test ends.
func StartStandby(t testing.TB, primary *pgserver.Server) *pgserver.Server {
	t.Helper()
	return closeAfterTest(t, must.For(t).Get(primary.NewStandby(t.Context(), pgserver.Config{})))
}

// StartPgBouncer starts PgBouncer for the PostgreSQL server at serverAddress, and stops it when the test ends. Each
// setting has the form name=value.
func StartPgBouncer(t testing.TB, serverAddress string, settings ...string) *pgserver.PgBouncer {
	t.Helper()
	if _, err := pgserver.FindPgBouncer(); err != nil {
		SkipOrFail(t, err)
	}
	return closeAfterTest(t, must.For(t).Get(pgserver.NewPgBouncer(t.Context(), serverAddress, settings...)))
}

func closeAfterTest[T io.Closer](t testing.TB, server T) T {
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}
