import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import { createInitialDraft, createVariantDraft, serializeDraft } from "./draft.ts";
import { findMissingNames, findVariant, getShape, getVariantName } from "./schema.ts";

const getKind = (schema) => getShape(schema, {}).kind;
const getInitialValue = (schema) => serializeDraft(createInitialDraft(schema, { root: schema, depth: 0 })).value;

test("the initial draft contains only required members with a determined value", () => {
  const schema = {
    required: ["mode", "tags", "name", "kind"],
    properties: {
      mode: { type: "string", default: "fast" },
      limit: { type: "integer", default: 10 },
      tags: { type: "array" },
      name: { type: "string" },
      kind: { const: "a" },
      more: { type: "object", properties: { on: { type: "boolean" } } },
    },
  };
  assert.deepEqual(getInitialValue(schema), { mode: "fast", tags: [], kind: "a" });
  assert.deepEqual(findMissingNames(schema, getInitialValue(schema)), ["name"]);
});

test("getShape merges $ref and allOf", () => {
  const schema = {
    allOf: [{ $ref: "#/$defs/a~1b" }, { properties: { y: { type: "number" } }, required: ["y"] }],
    $defs: { "a/b": { type: "object", properties: { x: { type: "string" } } } },
  };
  const properties = getShape(schema, schema).properties.map(({ name, required }) => `${name} ${required}`);
  assert.deepEqual(properties, ["x false", "y true"]);
});

test("cyclic, unresolvable and malformed schemas produce a draft", () => {
  for (const schema of [
    { $ref: "#" },
    { $ref: "#/%" },
    { $ref: "https://example.com/schema" },
    { anyOf: [{ $ref: "#" }, { type: "null" }] },
    { anyOf: [{ $ref: "#" }, { $ref: "#" }] },
    { type: "object", required: ["self"], properties: { self: { $ref: "#" } } },
    { type: 7, properties: [], required: true, enum: "x" },
    { type: [] },
  ]) {
    assert.deepEqual(serializeDraft(createInitialDraft(schema, { root: schema, depth: 0 })).errors, []);
  }
});

test("getShape reduces a union to the simplest equivalent control", () => {
  assert.equal(getKind({ type: ["string", "null"] }), "string");
  assert.equal(getKind({ type: ["string", "number"] }), "union");
  assert.equal(getKind({ properties: { a: {} }, anyOf: [{ required: ["a"] }] }), "object");
  assert.ok(getShape({ anyOf: [{ type: "integer" }, { type: "null" }] }, {}).nullable);
  assert.deepEqual(getShape({ oneOf: [{ const: 1, title: "One" }, { const: 2 }] }, {}).options, [
    { value: 1, label: "One" },
    { value: 2, label: "2" },
  ]);
});

test("findVariant matches by tag, and createVariantDraft includes an optional tag", () => {
  const variants = ["card", "bank"].map((kind) => ({ properties: { kind: { const: kind, default: kind } } }));
  assert.equal(findVariant(variants, { kind: "bank" }, {}), 1);
  assert.equal(findVariant(variants, "text", {}), -1);
  assert.equal(getVariantName(variants[1], {}), "bank");
  const draft = createVariantDraft(getShape({ anyOf: variants }, {}), 1, { root: {}, depth: 1 });
  assert.deepEqual(serializeDraft(draft).value, { kind: "bank" });
});

const sharedDirectory = process.env.PATCHBAY_SHARED;

test("at least 95% of real tools' properties get a typed control", { skip: !sharedDirectory }, () => {
  const catalog = JSON.parse(readFileSync(resolve("..", sharedDirectory, "data/tools/catalog.json"), "utf8"));
  const schemas = [];
  JSON.stringify(catalog, (key, value) => (key === "inputSchema" ? void schemas.push(value) : value));
  const kinds = schemas.flatMap((schema) =>
    (getShape(schema, schema).properties ?? []).map((property) => getShape(property.schema, schema).kind),
  );
  const untypedCount = kinds.filter((kind) => kind === "any").length;
  assert.ok(schemas.length > 500 && untypedCount < kinds.length / 20, `${untypedCount} of ${kinds.length} properties`);
});
