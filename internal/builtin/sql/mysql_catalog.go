package sql

import (
	"context"
	"strings"
)

// mysqlTables qualifies each name with its database if the URL selects none.
const mysqlTables = `
SELECT IF(DATABASE() IS NULL, CONCAT(table_schema, '.', table_name), table_name) AS name,
       IF(table_type = 'VIEW', 'view', 'table') AS type,
       IF(table_type = 'VIEW', NULL, NULLIF(table_comment, '')) AS comment
FROM information_schema.tables
WHERE table_schema = DATABASE()
   OR DATABASE() IS NULL AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
ORDER BY 1`

// mysqlColumns lists the columns of one table, named as in mysqlTables, with their keys.
const mysqlColumns = `
SELECT CONCAT_WS(' ', c.column_name, c.column_type, IF(c.column_key = 'PRI', 'PRIMARY KEY', NULL),
  (SELECT GROUP_CONCAT('REFERENCES ', k.referenced_table_name, '(', k.referenced_column_name, ')' SEPARATOR ' ')
   FROM information_schema.key_column_usage k
   WHERE k.table_schema = c.table_schema AND k.table_name = c.table_name AND k.column_name = c.column_name))
FROM information_schema.columns c
WHERE IF(DATABASE() IS NULL, CONCAT(c.table_schema, '.', c.table_name), c.table_name) = ?
  AND (c.table_schema = DATABASE() OR DATABASE() IS NULL)
ORDER BY c.ordinal_position`

// mysqlQuotedNames finds the tables with a plain or qualified name, the exact case first.
const mysqlQuotedNames = "SELECT CONCAT('`', REPLACE(table_schema, '`', '``'), '`.`', " +
	"REPLACE(table_name, '`', '``'), '`')" + `
FROM information_schema.tables
WHERE table_schema = COALESCE(DATABASE(), table_schema) AND table_name = ? OR CONCAT(table_schema, '.', table_name) = ?
ORDER BY CAST(table_name AS BINARY) = CAST(? AS BINARY) DESC, 1 LIMIT 10`

func describeMySQL(ctx context.Context, db *database, table string) (string, error) {
	matches, err := db.queryCatalog(ctx, mysqlQuotedNames, table, table, table)
	if err != nil {
		return "", err
	}
	definitions := make([]string, len(matches))
	for i, match := range matches {
		definitions[i], err = db.joinCatalogColumn(ctx, 1, "\n", "SHOW CREATE TABLE "+match[0])
		if err != nil {
			return "", err
		}
		if len(matches) > 1 {
			definitions[i] = "-- " + match[0] + "\n" + definitions[i]
		}
	}
	return strings.Join(definitions, "\n\n"), nil
}
