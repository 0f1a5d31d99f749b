package oracle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/testenv"
	"github.com/rondo/rondo/ledger/dialect"
)

// findSQLcl returns the class path of Oracle SQLcl, which contains Oracle's SQL parser.
func findSQLcl() (classPath string, err error) {
	directory := filepath.Join(os.Getenv("RONDO_TEST_SQLCL"), "lib")
	if _, err := os.Stat(filepath.Join(directory, "dbtools-common.jar")); err != nil {
		return "", errors.New("RONDO_TEST_SQLCL must name the directory of Oracle SQLcl, which .ci/run installs")
	}
	return filepath.Join(directory, "*"), nil
}

func requireSQLcl(t *testing.T) {
	testenv.RequireProgram(t, "javac")
	if _, err := findSQLcl(); err != nil {
		testenv.SkipOrFail(t, err)
	}
}

var startParser = sync.OnceValues(func() (address string, err error) {
	classPath, err := findSQLcl()
	if err != nil {
		return "", err
	}
	return startJavaServer(classPath, "testdata/Parser.java")
})

var (
	// The parser accepts a misspelled keyword as the name of a PL/SQL procedure.
	keywordPattern = regexp.MustCompile(
		`^(SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|CREATE|ALTER|DROP|GRANT|LOCK|SET|COMMIT|EXPLAIN|BEGIN)\b`)
	scratchPrefixPattern = regexp.MustCompile(`rondo_x\w{5}_`)
	// validStatements is the set of the statements that have been parsed without an error.
	validStatements sync.Map
)

// parseStatements returns the syntax errors of statements. An empty list is an error, because it would prove nothing.
func parseStatements(ctx context.Context, statements []string) (err error) {
	if len(statements) == 0 {
		return errors.New("there is no statement to parse")
	}
	for _, statement := range statements {
		// All scratch prefixes are equivalent, so the statement is parsed with only one of them.
		statement = scratchPrefixPattern.ReplaceAllString(statement, "rondo_xaaaaa_")
		if _, isValid := validStatements.Load(statement); isValid {
			continue
		}
		if parseErr := parseStatement(ctx, statement); parseErr != nil {
			err = errors.Join(err, fmt.Errorf("parse %.2000q: %w", statement, parseErr))
		} else {
			validStatements.Store(statement, true)
		}
	}
	return err
}

func parseStatement(ctx context.Context, statement string) error {
	if !keywordPattern.MatchString(statement) {
		return errors.New("the statement does not start with a known keyword")
	}
	address, err := startParser()
	if err != nil {
		return err
	}
	// The parser adds the terminator, which is part of the statement only in a PL/SQL block.
	if strings.HasPrefix(statement, "BEGIN") {
		statement = strings.TrimSuffix(statement, ";")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address, strings.NewReader(statement))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return nil
	}
	message, err := io.ReadAll(response.Body)
	return errors.Join(errors.New(string(message)), err)
}

func TestParserRejectsInvalidStatements(t *testing.T) {
	t.Parallel()
	requireSQLcl(t)
	const validStatement = "SELECT id FROM a FETCH FIRST :1 ROWS ONLY"
	require.NoError(t, parseStatements(t.Context(), []string{validStatement}))
	require.ErrorContains(t, parseStatements(t.Context(), nil), "no statement")
	for statement, expected := range map[string]string{
		"SELECT id FROM a LIMIT 1":          "Syntax Error",
		"SELECT id FROM a WHERE (x":         "Syntax Error",
		"ALTER TABLE a ADD (b NUMBER(19),)": "Syntax Error",
		"UPDATE a SET x = WHERE id = :1":    "Syntax Error",
		"BEGIN p(:1; END;":                  "Syntax Error",
		"COMIT":                             "keyword",
		"":                                  "keyword",
	} {
		assert.ErrorContains(t, parseStatements(t.Context(), []string{validStatement, statement}), expected, statement)
	}
}

// The statements that run on H2 are parsed at the end of each test: see [startH2].
func TestStatementsThatDoNotRunOnH2Parse(t *testing.T) {
	t.Parallel()
	requireSQLcl(t)
	statementsByName := map[string][]string{
		"format 1":        dialect.SplitScript(format1Script),
		"session":         append(listSessionStatements("OWNER"), selectCharacterSet),
		"drop statements": Schema.ListDropStatements(),
	}
	for version := range dialect.SchemaVersion {
		statementsByName[fmt.Sprint("ddl --from ", version)] = dialect.SplitScript(Schema.BuildScript(version))
	}
	for name, statements := range statementsByName {
		assert.NoError(t, parseStatements(t.Context(), statements), name)
	}
}
