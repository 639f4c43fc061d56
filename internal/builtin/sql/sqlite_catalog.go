package sql

const sqliteTables = `
SELECT name, type FROM pragma_table_list
WHERE schema = 'main' AND type <> 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name`

// sqliteDefinition relies on SQLite storing each definition as it was typed, comments included.
const sqliteDefinition = `
SELECT sql || ';' || iif(type = 'view',
  char(10) || '-- columns: ' ||
    (SELECT group_concat(trim(c.name || ' ' || c.type), ', ') FROM pragma_table_info(s.name) c),
  '')
FROM sqlite_schema s WHERE tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL
ORDER BY type NOT IN ('table', 'view'), name`

// sqliteColumns lists the columns of the table ?1 with their keys. A foreign key that names no column refers to
// the parent's primary key.
const sqliteColumns = `
SELECT concat_ws(' ',
  iif(c.name GLOB '*[] !-/:-@[]*' OR c.name GLOB '[0-9]*', format('"%w"', c.name), c.name),
  nullif(c.type, ''),
  iif(c.pk, 'PRIMARY KEY', NULL),
  (SELECT group_concat(format('REFERENCES %s(%s)', k."table",
     coalesce(k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1))), ' ')
   FROM pragma_foreign_key_list(?1) k WHERE k."from" = c.name))
FROM pragma_table_xinfo(?1) c WHERE c.hidden <> 1 ORDER BY c.cid`
