package oracle

import (
	"bufio"
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/subprocess"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

const h2JarPath = "/usr/share/java/h2.jar"

// javaServerInputs keeps the standard input of each Java server open. A server exits when this process closes it.
var javaServerInputs sync.Map

// startJavaServer runs sourceFile until this process exits, and returns the address that it listens on.
func startJavaServer(classPath, sourceFile string) (address string, err error) {
	// The JVM runs too briefly to gain from the optimizing compiler.
	cmd := exec.Command("java", //nolint:noctx // the process outlives the test that starts it
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC", "-cp", classPath, sourceFile)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return "", err
	}
	javaServerInputs.Store(sourceFile, stdin)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	_, port, err := subprocess.StartAndWaitReady(ctx, cmd)
	return "127.0.0.1:" + strings.TrimSpace(port), err
}

// startH2Bridge starts the one JVM that serves the databases of all tests.
var startH2Bridge = sync.OnceValues(func() (string, error) {
	return startJavaServer(h2JarPath, "testdata/Bridge.java")
})

// h2Connector is a database/sql driver for one H2 database in Oracle mode. It accepts the same arguments as godror, and
// validates each statement against Oracle's rules before H2 executes it.
type h2Connector struct {
	address, databaseName string
	// statements is the set of the Oracle statements that the connections have received.
	statements sync.Map
}

// h2OnlyPattern matches the statements with which tests inspect or reset H2. They are not valid in Oracle.
var h2OnlyPattern = regexp.MustCompile(`^(DROP ALL OBJECTS|SCRIPT|ANALYZE|EXPLAIN (ANALYZE|SELECT|UPDATE|DELETE))|INFORMATION_SCHEMA`)

func (h *h2Connector) recordStatement(statement string) {
	if _, isRecorded := h.statements.Load(statement); !isRecorded && !h2OnlyPattern.MatchString(statement) {
		h.statements.Store(statement, true)
	}
}

func (h *h2Connector) listStatements() (statements []string) {
	for statement := range h.statements.Range {
		statements = append(statements, statement.(string))
	}
	return statements
}

// startH2 creates an empty database. When the test ends, the database is dropped, and Oracle's parser checks the
// statements that it has received.
func startH2(t *testing.T) *h2Connector {
	testenv.RequireProgram(t, "javac")
	if _, err := os.Stat(h2JarPath); err != nil {
		testenv.SkipOrFail(t, errors.New("H2 is not installed: apt-get install libh2-java"))
	}
	h := &h2Connector{address: must.For(t).Get(startH2Bridge()), databaseName: rand.Text()}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		conn := must.For(t).Get(h.Connect(ctx)).(*h2Conn)
		// H2 then drops the database when its last connection is closed.
		require.NoError(t, errors.Join(conn.execControl(ctx, "SET DB_CLOSE_DELAY 0"), conn.Close()))
		if _, err := findSQLcl(); err != nil && os.Getenv("CI") == "" {
			t.Log("the statements are not parsed:", err)
		} else {
			require.NoError(t, parseStatements(ctx, h.listStatements()))
		}
	})
	return h
}

func (h *h2Connector) newPool() *sql.DB { return sql.OpenDB(h) }

func (*h2Connector) Driver() driver.Driver { return nil }

func (h *h2Connector) Connect(ctx context.Context) (driver.Conn, error) {
	return h.connectWithOptions(ctx, "MODE=Oracle;DEFAULT_NULL_ORDERING=HIGH;DB_CLOSE_DELAY=-1")
}

// h2UserConnector connects to an existing database as a user that is not its administrator.
type h2UserConnector struct {
	*h2Connector
	user string
}

func (u h2UserConnector) Connect(ctx context.Context) (driver.Conn, error) {
	return u.connectWithOptions(ctx, "USER="+u.user)
}

func (h *h2Connector) connectWithOptions(ctx context.Context, options string) (driver.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", h.address)
	if err != nil {
		return nil, err
	}
	_, err = socket.Write(appendValue(nil, h.databaseName+";"+options))
	return &h2Conn{connector: h, socket: socket, reader: bufio.NewReader(socket)}, err
}
