package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

const (
	// A schema within both limits is shown with its columns, which saves a model one call per table.
	maxInlineTables = 40
	maxInlineBytes  = 8000

	maxSuggestedTables = 100

	// Catalog queries ignore --max-rows and --max-bytes, which are meant for data.
	maxCatalogRows  = 100_000
	maxCatalogBytes = 16 << 20
)

// An unknownNameError is a database's report that a statement names a table or column that does not exist.
type unknownNameError struct{ error }

// queryCatalog runs a query whose values are all text or NULL. NULL becomes the empty string.
func (db *database) queryCatalog(ctx context.Context, sql string, params ...any) ([][]string, error) {
	out, err := db.run(ctx, false, limits{maxCatalogRows, maxCatalogBytes}, sql, params...)
	if err != nil {
		return nil, err
	}
	return out.decodeStrings()
}

// joinCatalogColumn runs a catalog query and joins the values at columnIndex with separator.
func (db *database) joinCatalogColumn(
	ctx context.Context, columnIndex int, separator, sql string, params ...any,
) (string, error) {
	rows, err := db.queryCatalog(ctx, sql, params...)
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = row[columnIndex]
	}
	return strings.Join(values, separator), err
}

// summarizeColumns returns one line of columns, types and keys for each of tables, or nil if they exceed the
// inline limits. A table that cannot be inspected, such as a view of a dropped table, gets an empty line.
func (db *database) summarizeColumns(ctx context.Context, tables []string) []string {
	if len(tables) > maxInlineTables {
		return nil
	}
	summaries := make([]string, len(tables))
	var queries sync.WaitGroup
	for i, table := range tables {
		queries.Go(func() { summaries[i], _ = db.joinCatalogColumn(ctx, 0, ", ", db.columnsQuery, table) })
	}
	queries.Wait()
	if len(strings.Join(summaries, "")) > maxInlineBytes {
		return nil
	}
	return summaries
}

// listTablesWithColumns returns the result of list_tables: the dialect's listing and, for a small schema, a
// "definition" column.
func (db *database) listTablesWithColumns(ctx context.Context) (*result, error) {
	listing, err := db.run(ctx, false, db.getLimits(ctx), db.tablesQuery)
	if err != nil || listing.reachedLimit != "" {
		return listing, err
	}
	rows, err := listing.decodeStrings()
	if err != nil {
		return nil, err
	}
	summaries := db.summarizeColumns(ctx, getTableNames(rows))
	if summaries == nil {
		listing.note = "The schema is too large to show whole. Call describe_table for a table's columns."
		return listing, nil
	}
	out := &result{limits: listing.limits, columns: append(listing.columns, "definition")}
	for i, row := range rows {
		out.beginRow()
		for _, value := range append(row, summaries[i]) {
			if value == "" {
				out.appendLiteral("null")
			} else {
				out.appendText([]byte(value))
			}
		}
		out.endRow()
		if out.reachedLimit != "" {
			return listing, nil
		}
	}
	return out, nil
}

func getTableNames(listing [][]string) []string {
	names := make([]string, len(listing))
	for i, row := range listing {
		names[i] = row[0]
	}
	return names
}

// appendSchemaHint adds the real names to cause, an error about an unknown name in sql. It shows the columns of
// every table if the schema is small, and otherwise those of the tables that sql names or misspells.
func (db *database) appendSchemaHint(ctx context.Context, cause error, sql string) error {
	listing, err := db.queryCatalog(ctx, db.tablesQuery)
	if err != nil {
		return cause
	}
	if len(listing) == 0 {
		return fmt.Errorf("%w\nThe database has no tables", cause)
	}
	tables := getTableNames(listing)
	summaries := db.summarizeColumns(ctx, tables)
	if summaries == nil {
		var relevantCount int
		tables, relevantCount = sortRelevantFirst(tables, sql)
		summaries = db.summarizeColumns(ctx, tables[:min(relevantCount, 8)])
	}
	lines := slices.Clone(tables[:min(len(tables), maxSuggestedTables)])
	for i, summary := range summaries {
		lines[i] += "(" + summary + ")"
	}
	if len(tables) > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more, which list_tables shows", len(tables)-len(lines)))
	}
	return fmt.Errorf("%w\nThe tables are:\n%s", cause, strings.Join(lines, "\n"))
}

// sortRelevantFirst orders tables as: named in sql, probably misspelled in sql, the rest. relevantCount is the
// size of the first two groups.
func sortRelevantFirst(tables []string, sql string) (sorted []string, relevantCount int) {
	const maxWords = 200
	words := strings.FieldsFunc(strings.ToLower(sql), func(r rune) bool {
		return strings.ContainsRune(" \t\r\n.,;()[]\"`", r)
	})
	words = words[:min(len(words), maxWords)]
	var matchingNames, similarNames, otherNames []string
	for _, table := range tables {
		name := strings.ToLower(strings.Trim(table[strings.LastIndex(table, ".")+1:], `"`))
		switch {
		case slices.Contains(words, name):
			matchingNames = append(matchingNames, table)
		case slices.ContainsFunc(words, func(word string) bool { return text.IsLikelyTypo(word, name) }):
			similarNames = append(similarNames, table)
		default:
			otherNames = append(otherNames, table)
		}
	}
	return slices.Concat(matchingNames, similarNames, otherNames), len(matchingNames) + len(similarNames)
}
