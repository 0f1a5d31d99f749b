package oracle

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// H2 accepts many statements that Oracle 19c rejects, and Oracle's parser accepts some. These patterns detect them.
var (
	literalPattern    = regexp.MustCompile(`'[^']*'`)
	forbiddenPatterns = map[string]*regexp.Regexp{
		"a clause that Oracle does not support": regexp.MustCompile(`(?i)\b(LIMIT|ON CONFLICT|IF (NOT )?EXISTS|RETURNING|ILIKE|TRUE|FALSE|ADD COLUMN)\b|::|==|%|\?|;`),
		"a type that Oracle does not support":   regexp.MustCompile(`(?i)\b(BOOLEAN|BIGINT|TEXT|BYTEA)\b`),
		"a partial index":                       regexp.MustCompile(`(?is)CREATE (UNIQUE )?INDEX.*WHERE`),
		"several rows of VALUES":                regexp.MustCompile(`(?is)VALUES \(.*\), *\(`),
		"AS before a table's alias":             regexp.MustCompile(`(?i)(FROM|JOIN) \w+ AS `),
		"a comparison of rows":                  regexp.MustCompile(`\W\([\w.]+, *[\w.]+\) *[<>]`),
		"FETCH FIRST with FOR UPDATE":           regexp.MustCompile(`(?is)FETCH FIRST.*FOR UPDATE`),
		"NOT NULL before DEFAULT":               regexp.MustCompile(`(?i)NOT NULL DEFAULT`),
		"a name over 30 bytes":                  regexp.MustCompile(`\w{31}`),
		"a reserved word as a name":             regexp.MustCompile(`\b(access|comment|date|file|group|level|mode|number|resource|row|rows|session|size|start|trigger|uid|user)\b`),
		"a LOB in a comparison or sort":         regexp.MustCompile(`(WHERE|AND|ORDER BY|DISTINCT) (t\.)?(payloads?|result|saved_state|document|declared|overridden|args|events|grants|replies)\b`),
	}
)

func validateOracleRules(statement string, args []driver.NamedValue) error {
	type key struct {
		statement string
		bindCount int
	}
	if _, isValid := ruleCheckedStatements.Load(key{statement, len(args)}); !isValid {
		if err := validateStatementText(statement, len(args)); err != nil {
			return err
		}
		ruleCheckedStatements.Store(key{statement, len(args)}, true)
	}
	return validateBinds(args)
}

// ruleCheckedStatements caches the successes of validateStatementText, whose patterns are slow.
var ruleCheckedStatements sync.Map

func validateStatementText(statement string, bindCount int) error {
	withoutLiterals := literalPattern.ReplaceAllString(statement, "''")
	if strings.HasPrefix(statement, "BEGIN ") { // only PL/SQL has semicolons
		withoutLiterals = strings.ReplaceAll(withoutLiterals, ";", "")
	}
	for description, pattern := range forbiddenPatterns {
		if pattern.MatchString(withoutLiterals) {
			return fmt.Errorf("%s: %s", description, pattern.FindString(withoutLiterals))
		}
	}
	if !strings.HasPrefix(statement, "GRANT ") && strings.Count(withoutLiterals, "SELECT") > strings.Count(withoutLiterals, "FROM") {
		return errors.New("SELECT without FROM")
	}
	placeholders := placeholderPattern.FindAllString(withoutLiterals, -1)
	for i, placeholder := range placeholders {
		if placeholder != fmt.Sprint(":", i+1) {
			return fmt.Errorf("placeholder %d is %s: placeholders must be numbered in order", i+1, placeholder)
		}
	}
	if len(placeholders) != bindCount || bindCount > 1000 {
		return fmt.Errorf("%d binds for %d placeholders", bindCount, len(placeholders))
	}
	return nil
}

func validateBinds(args []driver.NamedValue) error {
	arrayLengths, afterLOB := map[int]bool{}, false
	for _, arg := range args {
		switch value := arg.Value.(type) {
		case nil, int64, string, []byte:
			arrayLengths[-1] = true
			continue
		case [][]byte:
			afterLOB = true
		case []string:
			// Text is long if it may exceed 4,000 bytes after conversion to the database's character set.
			for _, text := range value {
				if afterLOB && len(text) > maxVarcharBytes/4 && len(text) <= maxVarcharBytes {
					return errors.New("long text bound after a LOB")
				}
			}
		case []sql.NullInt64:
		default:
			return fmt.Errorf("a bind of type %T", value)
		}
		arrayLengths[reflect.ValueOf(arg.Value).Len()] = true
	}
	if len(arrayLengths) > 1 || arrayLengths[0] {
		return errors.New("binds that are not all scalars, or all arrays of one length above 0")
	}
	return nil
}

func TestValidateOracleRulesRejectsInvalidStatements(t *testing.T) {
	for statement, binds := range map[string][]driver.Value{
		"SELECT id FROM a LIMIT 1":                 nil,
		"ALTER TABLE a ADD COLUMN b NUMBER(19)":    nil,
		"SELECT id FROM a WHERE x == 1":            nil,
		"SELECT 1":                                 nil,
		"SELECT id FROM a AS t":                    nil,
		"SELECT id FROM a WHERE (x, y) > (1, 2)":   nil,
		"SELECT t.mode FROM a t":                   nil,
		"SELECT id FROM a WHERE payload = :1":      {"x"},
		"CREATE TABLE a (x BIGINT)":                nil,
		"CREATE INDEX i ON a (x) WHERE x > 0":      nil,
		"INSERT INTO a (x) VALUES (1), (2)":        nil,
		"UPDATE a SET x = :2 WHERE y = :1":         {"x", "y"},
		"UPDATE a SET flag = :1":                   {true},
		"UPDATE a SET x = :1 WHERE id = :2":        {"x", []string{"1", "2"}},
		"UPDATE a SET b = :1, x = :2 WHERE id = 1": {[][]byte{{1}}, []string{strings.Repeat("x", 2000)}},
	} {
		args := make([]driver.NamedValue, len(binds))
		for i, value := range binds {
			args[i].Value = value
		}
		if validateOracleRules(statement, args) == nil {
			t.Error("validateOracleRules accepted:", statement)
		}
	}
}
