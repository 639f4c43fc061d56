import assert from "node:assert/strict";
import { test } from "node:test";
import { findTable } from "./tabular.ts";

test("findTable recognizes records, wrapped records and columns with rows", () => {
  const records = [{ a: 1 }, { b: 2 }];
  for (const value of [
    records,
    { total: 2, items: records },
    { columns: ["a", { name: "b" }], rows: [[1], [undefined, 2]] },
  ]) {
    assert.deepEqual(findTable(value).columns, ["a", "b"]);
    assert.deepEqual(findTable(value).row(1), [undefined, 2]);
  }
  for (const value of [[], [1], "text", { a: 1 }, null]) assert.equal(findTable(value), undefined);
});
