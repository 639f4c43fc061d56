package sql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

const (
	memoryDSN = ":memory:"
	// maxMemoryDatabaseBytes is the size limit of SQLite's memdb VFS.
	maxMemoryDatabaseBytes = 1 << 30
	maxCSVBytes            = 200_000_000
)

func isCSVPath(dsn string) bool {
	extension := strings.ToLower(filepath.Ext(dsn))
	return !strings.Contains(dsn, "://") && (extension == ".csv" || extension == ".tsv")
}

// isMemorySource reports whether dsn contributes to an in-memory database.
func isMemorySource(dsn string) bool { return dsn == memoryDSN || isCSVPath(dsn) }

// A memoryDatabase is an in-memory SQLite database with one table for each CSV file.
type memoryDatabase struct {
	settings
	warn func(message string)

	mu            sync.Mutex
	owner         *sqliteConn // keeps the database in existence; nil after close
	files         []*csvFile
	reservedBytes int64 // this database's addition to the heap limit
}

type csvFile struct {
	path, table string
	loaded      os.FileInfo // the version of the file that is in the table
	notes       []string
}

func newMemoryDialect(ctx context.Context, cfg settings, opts builtin.Options) (*dialect, error) {
	m := &memoryDatabase{settings: cfg, warn: opts.Warn}
	for _, source := range cfg.sources {
		if source == memoryDSN {
			continue
		}
		file := &csvFile{path: opts.Path(source), table: deriveTableName(source)}
		if slices.ContainsFunc(m.files, func(f *csvFile) bool { return strings.EqualFold(f.table, file.table) }) {
			return nil, fmt.Errorf("two files would both be the table %s; rename %s", file.table, file.path)
		}
		m.files = append(m.files, file)
	}
	uri := "file:/" + rand.Text() + "?vfs=memdb" // the leading slash shares it among this process's connections
	var err error
	m.owner, err = openSQLite(ctx, uri, true, cfg.timeout)
	if err != nil {
		return nil, err
	}
	if err := m.loadChangedFiles(ctx); err != nil {
		m.close()
		return nil, err
	}
	context.AfterFunc(ctx, m.close)

	dialect := newSQLiteDialect(func(ctx context.Context, write bool) (connection, error) {
		return openSQLite(ctx, uri, write, cfg.timeout)
	})
	dialect.refresh, dialect.isInMemory = m.loadChangedFiles, true
	for _, file := range m.files {
		dialect.notes = append(dialect.notes, file.notes...)
	}
	return dialect, nil
}

// deriveTableName returns the base name of path as an identifier that needs no quotes.
func deriveTableName(path string) string {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	words := strings.FieldsFunc(stem, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
	name := strings.Join(words, "_")
	if name == "" || unicode.IsDigit(rune(name[0])) || strings.HasPrefix(strings.ToLower(name), "sqlite_") {
		return "t_" + name
	}
	return name
}

func (m *memoryDatabase) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owner.close()
	m.owner = nil
	adjustHeapLimit(-m.reservedBytes)
}

// reserveHeap raises the heap limit for tables that are loaded from csvBytes of text, or for any tables if the
// database is writable.
func (m *memoryDatabase) reserveHeap(csvBytes int64) {
	const maxGrowthFactor = 8 // memdb doubles its buffer, and a page has overhead for each row
	required := min(maxGrowthFactor*csvBytes, maxMemoryDatabaseBytes)
	if m.write {
		required = maxMemoryDatabaseBytes
	}
	if required > m.reservedBytes {
		adjustHeapLimit(required - m.reservedBytes)
		m.reservedBytes = required
	}
}

// loadChangedFiles replaces the table of each file that has changed since it was loaded.
func (m *memoryDatabase) loadChangedFiles(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.owner == nil {
		return errors.New("the database is closed")
	}
	var totalBytes int64
	m.reserveHeap(0)
	for _, file := range m.files {
		info, err := os.Stat(file.path)
		if err != nil {
			return err
		}
		totalBytes += info.Size()
		if previousInfo := file.loaded; previousInfo != nil && previousInfo.Size() == info.Size() &&
			previousInfo.ModTime().Equal(info.ModTime()) {
			continue
		}
		m.reserveHeap(totalBytes)
		if err := m.loadFile(ctx, file, info); err != nil {
			return fmt.Errorf("%s: %w", file.path, err)
		}
	}
	return nil
}
