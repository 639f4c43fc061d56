// Maps a JSON Schema to a Shape, which determines the control that edits it.

import type { Json, JsonObject } from "../lib/json.ts";
import { asArray, asObject, asString, getMember, isNumber, isObject, jsonEquals, toDisplayText } from "../lib/json.ts";

export type Option = { value: Json; label: string };
export type Property = { name: string; schema: Json | undefined; required: boolean };

export type Shape = { schema: JsonObject; nullable: boolean } & (
  | { kind: "string" | "number" | "integer" | "boolean" | "any" }
  | { kind: "enum"; options: Option[] }
  | { kind: "union"; variants: JsonObject[] }
  | { kind: "object"; properties: Property[] }
  | { kind: "array"; prefix: Json[]; items: Json | undefined; minItems: number; maxItems: number }
);

/** A value nested deeper than this is edited as JSON text. The limit also terminates recursive schemas. */
const maxDepth = 8;

function resolveRef(root: JsonObject, ref: string): Json | undefined {
  if (!ref.startsWith("#/") && ref !== "#") return undefined;
  try {
    const segments = decodeURIComponent(ref).split("/").slice(1);
    return segments.reduce<Json | undefined>((node, segment) => {
      const key = segment.replaceAll("~1", "/").replaceAll("~0", "~");
      return Array.isArray(node) ? node[Number(key)] : getMember(asObject(node), key);
    }, root);
  } catch {
    return undefined;
  }
}

function mergeSchemas(base: JsonObject, override: JsonObject): JsonObject {
  const merged = { ...base, ...override };
  if (base.properties && override.properties) {
    const [first, second] = [asObject(base.properties), asObject(override.properties)];
    const commonNames = Object.keys(second).filter((name) => Object.hasOwn(first, name));
    const intersections = commonNames.map((name) => [name, { allOf: [first[name], second[name]] }]);
    merged.properties = { ...first, ...second, ...Object.fromEntries(intersections) };
  }
  if (base.required && override.required) merged.required = [...asArray(base.required), ...asArray(override.required)];
  return merged;
}

/** Merges `$ref` and `allOf` into one schema. Each reference is resolved once, because references may be cyclic. */
function flattenSchema(node: Json | undefined, root: JsonObject, visitedRefs = new Set<string>()): JsonObject {
  const { $ref, allOf, ...keywords } = asObject(node);
  const subschemas: (Json | undefined)[] = [...asArray(allOf)];
  if (typeof $ref === "string" && !visitedRefs.has($ref)) {
    visitedRefs.add($ref);
    subschemas.unshift(resolveRef(root, $ref));
  }
  return [...subschemas.map((subschema) => flattenSchema(subschema, root, visitedRefs)), keywords].reduce(mergeSchemas);
}

function getOptions(schema: JsonObject): Option[] | undefined {
  const values = schema.const === undefined ? schema.enum : [schema.const];
  if (!Array.isArray(values)) return undefined;
  // In a mixed enum, strings are quoted so that "1" is distinguishable from 1.
  const formatValue = values.every((value) => value && typeof value === "string") ? toDisplayText : JSON.stringify;
  const labels = asArray(schema.enumNames);
  return values.map((value, index) => ({ value, label: asString(labels[index]) || formatValue(value) }));
}

export function getShape(node: Json | undefined, root: JsonObject, depth = 0): Shape {
  const schema = flattenSchema(node, root);
  const nullable = schema.nullable === true || asArray(schema.type).includes("null");
  if (depth > maxDepth) return { schema, nullable, kind: "any" };
  const options = getOptions(schema);
  if (options) return { schema, nullable: false, kind: "enum", options };

  const { oneOf, anyOf, ...shared } = schema;
  const branches = asArray(oneOf ?? anyOf).map((branch) => flattenSchema(branch, root));
  // Branches that contain only `required` do not change the set of fields.
  if (branches.some((branch) => Object.keys(branch).some((keyword) => keyword !== "required"))) {
    return getUnionShape(shared, branches, root, depth);
  }
  if (Array.isArray(schema.type)) {
    const types = schema.type.map((type) => ({ type }));
    return getUnionShape(shared, types, root, depth);
  }

  const hasItems = schema.items !== undefined || schema.prefixItems !== undefined;
  const type = schema.type ?? (schema.properties ? "object" : hasItems ? "array" : undefined);
  if (type === "string" || type === "number" || type === "integer" || type === "boolean") {
    return { schema, nullable, kind: type };
  }
  if (type === "array") return getArrayShape(schema, nullable);
  const requiredNames = new Set(asArray(schema.required));
  const properties = Object.entries(asObject(schema.properties)).map(([name, schema]) => ({
    name,
    schema,
    required: requiredNames.has(name),
  }));
  // A nested object without properties is a map, which is edited as JSON text.
  if (node === root || (type === "object" && properties.length > 0)) {
    return { schema, nullable, kind: "object", properties };
  }
  return { schema, nullable, kind: "any" };
}

function getArrayShape(schema: JsonObject, nullable: boolean): Shape {
  const prefix = asArray(schema.prefixItems ?? schema.items);
  const items = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
  const isClosedTuple = items === false;
  const maxItems = Math.min(
    Number(toDisplayText(schema.maxItems) || Infinity),
    isClosedTuple ? prefix.length : Infinity,
  );
  const minItems = Number(toDisplayText(schema.minItems));
  return { schema, nullable, kind: "array", prefix, items, minItems, maxItems };
}

export const getItemSchema = (shape: Shape & { kind: "array" }, index: number): Json | undefined =>
  shape.prefix[index] ?? shape.items;

function getUnionShape(shared: JsonObject, branches: JsonObject[], root: JsonObject, depth: number): Shape {
  const nonNull = branches.filter((branch) => branch.type !== "null");
  const nullable = nonNull.length < branches.length;
  const [first] = nonNull;
  if (!first) return { schema: shared, nullable, kind: "any" };
  if (nonNull.length === 1) {
    const description = shared.description ? { description: shared.description } : {};
    return { ...getShape(mergeSchemas(shared, { ...first, ...description }), root, depth + 1), nullable };
  }
  if (nonNull.every(getOptions)) {
    const options = nonNull.flatMap((branch) =>
      (getOptions(branch) ?? []).map(({ value, label }, _, all) => ({
        value,
        label: (all.length === 1 && asString(branch.title)) || label,
      })),
    );
    return { schema: shared, nullable, kind: "enum", options };
  }
  const { title: _title, description: _description, default: _default, ...common } = shared;
  return { schema: shared, nullable, kind: "union", variants: nonNull.map((branch) => mergeSchemas(common, branch)) };
}

/** Reports whether the control for `shape` can display `value`. */
export function canDisplay(shape: Shape, value: Json): boolean {
  switch (shape.kind) {
    case "string":
    case "boolean":
      return typeof value === shape.kind;
    case "number":
    case "integer":
      return isNumber(value);
    case "enum":
      return shape.options.some((option) => jsonEquals(option.value, value));
    case "array":
      return Array.isArray(value);
    case "object":
      return isObject(value);
    case "union":
      return true;
    case "any":
      return shape.schema.type !== "object" || isObject(value);
  }
}

/** Returns the index of the variant that matches the most members of `value`, or -1 if none can display it. */
export function findVariant(variants: JsonObject[], value: Json, root: JsonObject): number {
  const scores = variants.map((variant) => {
    const shape = getShape(variant, root);
    if (!canDisplay(shape, value) || (value === null && shape.nullable)) return -1;
    if (shape.kind !== "object") return 0;
    const present = shape.properties.filter(({ name }) => getMember(asObject(value), name) !== undefined);
    const hasOtherTag = present.some(({ name, schema }) => {
      const memberShape = getShape(schema, root);
      return memberShape.kind === "enum" && !canDisplay(memberShape, getMember(asObject(value), name) ?? null);
    });
    return hasOtherTag ? 0 : present.length;
  });
  const maxScore = Math.max(...scores);
  return maxScore < 0 ? -1 : scores.indexOf(maxScore);
}

export function getTypeName(shape: Shape, root: JsonObject): string {
  if (shape.kind === "array" && shape.prefix.length > 0) return "tuple";
  if (shape.kind === "array") return shape.items ? `${getShape(shape.items, root).kind}[]` : "array";
  if (shape.kind === "any") return asString(shape.schema.type) || "any";
  return asString(shape.schema.format) || shape.kind;
}

/** Returns the title of `variant`, or else its tag value, or else its member names. */
export function getVariantName(variant: JsonObject, root: JsonObject): string {
  const shape = getShape(variant, root);
  if (asString(variant.title)) return asString(variant.title);
  if (shape.kind !== "object") return getTypeName(shape, root);
  const tag = shape.properties
    .map((property) => getShape(property.schema, root))
    .find((member) => member.kind === "enum" && member.options.length === 1);
  return tag?.kind === "enum"
    ? toDisplayText(tag.options[0]?.value)
    : `{ ${shape.properties.map((property) => property.name).join(", ")} }`;
}

/** Returns the names that `schema` requires and `value` lacks. */
export function findMissingNames(schema: JsonObject, value: JsonObject): string[] {
  const requiredNames = asArray(flattenSchema(schema, schema).required).map(asString);
  return requiredNames.filter((name) => getMember(value, name) === undefined);
}
