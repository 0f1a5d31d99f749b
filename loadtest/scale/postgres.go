package scale

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// TableUsage is the disk usage of a PostgreSQL table under load. Its bloat is the difference from the rebuilt sizes.
type TableUsage struct {
	Name     string `json:"name"`
	LiveRows int64  `json:"live_rows"`
	// TableMiB includes TOAST data.
	TableMiB float64 `json:"table_mib"`
	IndexMiB float64 `json:"index_mib"`
	// RebuiltTableMiB and RebuiltIndexMiB are the sizes of a new table with the same options, indexes and live rows.
	RebuiltTableMiB float64 `json:"rebuilt_table_mib"`
	RebuiltIndexMiB float64 `json:"rebuilt_index_mib"`
	AutovacuumCount int64   `json:"autovacuum_count"`
}

// scratchSchema is a temporary schema in a PostgreSQL database, which holds the ledger of one run.
type scratchSchema struct {
	name, ledgerURL string
	pool            *pgxpool.Pool
}

func createScratchSchema(ctx context.Context, databaseURL string) (s *scratchSchema, err error) {
	parsed, err := url.Parse(databaseURL)
	if err != nil || (parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") {
		return nil, errors.New("the ledger must be a PostgreSQL URL: write postgres://user:password@host:5432/database")
	}
	s = &scratchSchema{name: "rondo_scale_" + strings.ToLower(rand.Text()[:8])}
	options := parsed.Query()
	options.Set("search_path", s.name)
	parsed.RawQuery = strings.ReplaceAll(options.Encode(), "+", "%20") // libpq does not decode + as a space
	s.ledgerURL = parsed.String()
	if s.pool, err = pgxpool.New(ctx, s.ledgerURL); err != nil {
		return nil, errors.New("the ledger's URL has an invalid option") // err could quote the password
	}
	if _, err := s.pool.Exec(ctx, "CREATE SCHEMA "+s.name); err != nil {
		s.pool.Close()
		return nil, fmt.Errorf("create a temporary schema: %w", err)
	}
	return s, nil
}

func (s *scratchSchema) drop(ctx context.Context) error {
	defer s.pool.Close()
	_, err := s.pool.Exec(context.WithoutCancel(ctx), "DROP SCHEMA "+s.name+" CASCADE")
	return err
}

// measureBytes returns the size of all tables and indexes.
func (s *scratchSchema) measureBytes(ctx context.Context) (bytes int64, err error) {
	const query = "SELECT SUM(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables WHERE schemaname = $1"
	err = s.pool.QueryRow(ctx, query, s.name).Scan(&bytes)
	return bytes, err
}

// measureBloat returns the usage of each table that exceeds 256 KiB, largest first.
func (s *scratchSchema) measureBloat(ctx context.Context) (usages []TableUsage, err error) {
	const listTables = `SELECT s.relname, COALESCE(array_to_string(c.reloptions, ', '), 'fillfactor=100'),
		pg_table_size(c.oid), pg_indexes_size(c.oid), s.autovacuum_count
		FROM pg_stat_user_tables s JOIN pg_class c ON c.oid = s.relid
		WHERE s.schemaname = $1 AND pg_total_relation_size(c.oid) > 256 * 1024
		ORDER BY pg_total_relation_size(c.oid) DESC`
	type table struct {
		Name, Options                           string
		TableBytes, IndexBytes, AutovacuumCount int64
	}
	rows, _ := s.pool.Query(ctx, listTables, s.name) // CollectRows returns the error
	tables, err := pgx.CollectRows(rows, pgx.RowToStructByPos[table])
	for i := 0; i < len(tables) && err == nil; i++ {
		t := tables[i]
		usage := TableUsage{
			Name: t.Name, TableMiB: toMebibytes(t.TableBytes), IndexMiB: toMebibytes(t.IndexBytes),
			AutovacuumCount: t.AutovacuumCount,
		}
		err = s.measureRebuilt(ctx, t.Options, &usage)
		usages = append(usages, usage)
	}
	return usages, err
}

// measureRebuilt copies the table usage.Name into a temporary table, and stores the row count and the sizes of the
// copy in usage. Unlike VACUUM FULL, it does not block the node.
func (s *scratchSchema) measureRebuilt(ctx context.Context, tableOptions string, usage *TableUsage) error {
	const copyFormat = `CREATE TEMPORARY TABLE rebuilt (LIKE %[1]s INCLUDING INDEXES) WITH (%[2]s) ON COMMIT DROP;
		INSERT INTO rebuilt SELECT * FROM %[1]s; REINDEX TABLE rebuilt`
	const measureCopy = `SELECT COUNT(*), pg_table_size('rebuilt') / 1048576.0, pg_indexes_size('rebuilt') / 1048576.0
		FROM rebuilt`
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprintf(copyFormat, usage.Name, tableOptions)); err != nil {
			return err
		}
		row := tx.QueryRow(ctx, measureCopy, pgx.QueryExecModeExec)
		return row.Scan(&usage.LiveRows, &usage.RebuiltTableMiB, &usage.RebuiltIndexMiB)
	})
}
