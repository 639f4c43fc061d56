import { asArray, asObject, getMember, isObject, type Json } from "../lib/json.ts";

export type TableData = { columns: string[]; length: number; row(index: number): (Json | undefined)[] };

const maxColumns = 100;

function recordsToTable(value: Json | undefined): TableData | undefined {
  if (!Array.isArray(value) || !value.every(isObject)) return undefined;
  const names = new Set<string>();
  for (const record of value) {
    for (const name in record) names.add(name);
    if (names.size > maxColumns) return undefined;
  }
  const columns = [...names];
  if (columns.length === 0) return undefined;
  return { columns, length: value.length, row: (index) => columns.map((name) => getMember(value[index] ?? {}, name)) };
}

/** Finds a table in `value`: an array of objects, an object that contains one, or `{columns, rows}`. */
export function findTable(value: Json | undefined): TableData | undefined {
  if (!isObject(value)) return recordsToTable(value);
  const { columns, rows } = asObject(value);
  if (Array.isArray(columns) && columns.length <= maxColumns && Array.isArray(rows) && rows.every(Array.isArray)) {
    const names = columns.map((column) => asObject(column).name ?? column);
    if (names.every((name) => typeof name === "string")) {
      return { columns: names, length: rows.length, row: (index) => asArray(rows[index]) };
    }
  }
  const tables = Object.values(value).flatMap((inner) => recordsToTable(inner) ?? []);
  return tables.sort((a, b) => b.length - a.length)[0];
}
