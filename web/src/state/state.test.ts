import assert from "node:assert/strict";
import { test } from "node:test";
import { Entries } from "./entries.ts";
import { applyEvent } from "./transcript.ts";

test("listRows includes a match's ancestors and promotes the children of a dropped entry", () => {
  const entries = new Entries();
  entries.apply([{ id: 1 }, { id: 2 }, { id: 3, parent: 1 }, { id: 4, parent: 3 }], 1);
  const getIds = (predicate, collapsedIds = []) =>
    entries.listRows(predicate, new Set(collapsedIds)).map((node) => node.entry.id);
  assert.deepEqual(
    getIds(() => true),
    [1, 3, 4, 2],
  );
  assert.deepEqual(
    getIds((entry) => entry.id === 4),
    [1, 3, 4],
  );
  assert.deepEqual(
    getIds(() => true, [1]),
    [1, 2],
  );
  entries.apply([], 2);
  assert.deepEqual(
    getIds(() => true),
    [2, 3, 4],
  );
  assert.equal(entries.get(4).depth, 1);
});

test("a retry event discards earlier deltas, and a reply event replaces later ones", () => {
  const events = [
    { type: "text", id: "t.1", text: "wrong" },
    { type: "retry", id: "t.1", text: "disconnected" },
    { type: "text", id: "t.1", text: "ri" },
    { type: "reply", id: "t.1", message: { text: "right" } },
  ];
  assert.deepEqual(
    events.reduce(applyEvent, []).map((item) => item.text),
    ["disconnected", "right"],
  );
});
