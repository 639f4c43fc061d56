package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	xencoding "golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	lib "modernc.org/sqlite/lib"

	"github.com/patchbay-mcp/patchbay/internal/csvtable"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

func (m *memoryDatabase) loadFile(ctx context.Context, file *csvFile, info os.FileInfo) error {
	if !info.Mode().IsRegular() || info.Size() > maxCSVBytes {
		return fmt.Errorf("a CSV file must be a regular file of at most %d MB", maxCSVBytes/1_000_000)
	}
	content, err := readCSVText(file.path, m.encoding)
	if err != nil {
		return err
	}
	table, err := csvtable.Parse(content, m.csv)
	if err != nil {
		return err
	}
	err = m.owner.runInTransaction(ctx, func() error { return m.replaceTable(ctx, file.table, table) })
	if err != nil {
		return err
	}
	file.loaded, file.notes = info, nil
	for _, note := range table.Notes {
		note = "table " + file.table + ": " + note
		file.notes = append(file.notes, note)
		if m.warn != nil {
			m.warn(note)
		}
	}
	return nil
}

// readCSVText decodes the file at path by its byte order mark, or else as encodingName, or else as UTF-8.
func readCSVText(path, encodingName string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	encoding := text.GetBOMEncoding(data)
	if encodingName != "" && encoding == xencoding.Nop {
		encoding, err = htmlindex.Get(encodingName)
		if err != nil {
			return "", fmt.Errorf("--encoding %s is unknown; examples are gbk, big5 and windows-1252", encodingName)
		}
	}
	data, err = encoding.NewDecoder().Bytes(data)
	if err != nil || !utf8.Valid(data) {
		return "", errors.New("the file is not UTF-8; specify its encoding, such as --encoding gbk")
	}
	return string(data), nil
}

func quoteIdentifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (m *memoryDatabase) replaceTable(ctx context.Context, name string, table *csvtable.Table) error {
	definitions := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		definitions[i] = quoteIdentifier(column.Name) + " " + column.Type
	}
	quotedName := quoteIdentifier(name)
	for _, sql := range []string{
		"DROP TABLE IF EXISTS " + quotedName,
		"CREATE TABLE " + quotedName + " (" + strings.Join(definitions, ", ") + ")",
	} {
		if err := m.owner.execute(ctx, sql, nil, &result{}); err != nil {
			return err
		}
	}
	if err := m.insertRows(ctx, quotedName, table); err != nil || !m.write {
		return err
	}
	// A change would seem to succeed, and never reach the file.
	for _, event := range []string{"INSERT", "UPDATE", "DELETE"} {
		sql := fmt.Sprintf("CREATE TRIGGER %s BEFORE %s ON %s BEGIN SELECT RAISE(ABORT, "+
			"'a table from a CSV file is read-only; copy it with CREATE TABLE copy AS SELECT'); END",
			quoteIdentifier(name+" rejects "+event), event, quotedName)
		if err := m.owner.execute(ctx, sql, nil, &result{}); err != nil {
			return err
		}
	}
	return nil
}

func (m *memoryDatabase) insertRows(ctx context.Context, quotedName string, table *csvtable.Table) error {
	e := m.owner.engine
	placeholders := "?" + strings.Repeat(",?", len(table.Columns)-1)
	stmt, _, err := e.prepare("INSERT INTO " + quotedName + " VALUES (" + placeholders + ")")
	if err != nil {
		return err
	}
	defer lib.Xsqlite3_finalize(e.tls, stmt)
	for row := range table.Rows() {
		for i, value := range row {
			if err := e.checkStatus(e.bindValue(stmt, int32(i+1), value)); err != nil {
				return err
			}
		}
		if err := cmp.Or(e.checkStatus(lib.Xsqlite3_step(e.tls, stmt)), ctx.Err()); err != nil {
			return err
		}
		lib.Xsqlite3_reset(e.tls, stmt)
	}
	return nil
}
