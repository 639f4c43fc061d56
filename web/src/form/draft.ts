// The state of a form. The fields render a Draft, and the JSON that is sent is derived from the same Draft.

import type { Json, JsonObject } from "../lib/json.ts";
import { asObject, formatJson, isNumber, isObject, jsonEquals, parseNumber, tryParse } from "../lib/json.ts";
import { canDisplay, findVariant, getItemSchema, getShape, type Property, type Shape } from "./schema.ts";

export type Draft =
  | { kind: "unset" }
  /** A value that is selected rather than typed: null, a boolean or an enum option. */
  | { kind: "literal"; value: Json }
  | { kind: "string" | "number" | "json"; text: string }
  | { kind: "object"; members: ReadonlyMap<string, Draft> }
  | { kind: "array"; items: Draft[] }
  | { kind: "union"; index: number; variant: Draft };

/** The root schema, which resolves `$ref`, and the nesting depth of a field. */
export type Scope = { root: JsonObject; depth: number };

export const unset: Draft = { kind: "unset" };
export const nullDraft: Draft = { kind: "literal", value: null };

export const descend = ({ root, depth }: Scope): Scope => ({ root, depth: depth + 1 });
export const isNullDraft = (draft: Draft): boolean => draft.kind === "literal" && draft.value === null;

/** Below this depth, required objects are not opened automatically, because their number can grow exponentially. */
const maxAutoOpenDepth = 3;

/** Returns the draft that displays `value`. A value that does not match `schema` is displayed as JSON text. */
export function toDraft(value: Json | undefined, schema: Json | undefined, scope: Scope): Draft {
  if (value === undefined) return unset;
  const shape = getShape(schema, scope.root, scope.depth);
  if (value === null && shape.nullable) return nullDraft;
  const jsonDraft: Draft = { kind: "json", text: formatJson(value) };
  if (!canDisplay(shape, value)) return jsonDraft;
  switch (shape.kind) {
    case "string":
      // A textarea converts CR to LF, so it cannot display such a string.
      return typeof value === "string" && !value.includes("\r") ? { kind: "string", text: value } : jsonDraft;
    case "number":
    case "integer":
      return isNumber(value) ? { kind: "number", text: JSON.stringify(value) } : jsonDraft;
    case "boolean":
    case "enum":
      return { kind: "literal", value };
    case "union": {
      const index = findVariant(shape.variants, value, scope.root);
      if (index < 0) return jsonDraft;
      return { kind: "union", index, variant: toDraft(value, shape.variants[index], descend(scope)) };
    }
    case "object": {
      const schemas = new Map(shape.properties.map((property) => [property.name, property.schema]));
      const members = Object.entries(asObject(value)).map(
        ([name, member]) => [name, toDraft(member, schemas.get(name), descend(scope))] as const,
      );
      return { kind: "object", members: new Map(members) };
    }
    case "array": {
      const items = (value as Json[]).map((item, index) => toDraft(item, getItemSchema(shape, index), descend(scope)));
      return { kind: "array", items };
    }
    case "any":
      return jsonDraft;
  }
}

/** Returns the draft of an unedited required field: the default, the only option, or an empty container. */
export function createInitialDraft(schema: Json | undefined, scope: Scope): Draft {
  const shape = getShape(schema, scope.root, scope.depth);
  if (shape.schema.default !== undefined) return toDraft(shape.schema.default, schema, scope);
  const isContainer = shape.kind === "object" || shape.kind === "array";
  const isConstant = shape.kind === "enum" && shape.options.length === 1;
  return isConstant || (isContainer && scope.depth <= maxAutoOpenDepth) ? createEmptyDraft(shape, scope) : unset;
}

/** Returns the draft of a field that the user has just added or opened. It is never null. */
export function createEmptyDraft(shape: Shape, scope: Scope): Draft {
  switch (shape.kind) {
    case "string":
      return { kind: "string", text: "" };
    case "enum": {
      const [option] = shape.options;
      return option && shape.options.length === 1 ? { kind: "literal", value: option.value } : unset;
    }
    case "object":
      return createObjectDraft(
        shape.properties.filter((property) => property.required),
        scope,
      );
    case "array": {
      const requiredItems = shape.prefix.slice(0, shape.minItems);
      return { kind: "array", items: requiredItems.map((item) => createInitialDraft(item, descend(scope))) };
    }
    case "any":
      return shape.schema.type === "object" ? { kind: "json", text: "{}" } : unset;
    default:
      return unset;
  }
}

function createObjectDraft(properties: Property[], scope: Scope): Draft {
  const members = properties.map(({ name, schema }) => [name, createInitialDraft(schema, descend(scope))] as const);
  return { kind: "object", members: new Map(members) };
}

/**
 * Returns the draft for variant `index` of a union. It includes the variant's tags even if they are optional,
 * because a server selects the variant by them: pydantic marks `kind: Literal["cash"] = "cash"` as optional.
 */
export function createVariantDraft(union: Shape & { kind: "union" }, index: number, scope: Scope): Draft {
  const variantScope = descend(scope);
  const shape = getShape(union.variants[index], scope.root, variantScope.depth);
  if (shape.kind !== "object") return { kind: "union", index, variant: createEmptyDraft(shape, variantScope) };
  const isTag = ({ name, schema }: Property) => {
    const member = getShape(schema, scope.root);
    const isConstant = member.kind === "enum" && member.options.length === 1;
    return isConstant || jsonEquals(name, asObject(union.schema.discriminator).propertyName);
  };
  const properties = shape.properties.filter((property) => property.required || isTag(property));
  return { kind: "union", index, variant: createObjectDraft(properties, variantScope) };
}

export type DraftError = { path: string; message: "Not a number" | "Not valid JSON" | "Enter a value or remove it" };

/** `value` is undefined for an empty field. It must not be sent unless `errors` is empty. */
export type Serialized = { value: Json | undefined; errors: DraftError[] };

export const joinPath = (path: string, key: string | number): string => (path ? `${path}.${key}` : String(key));

/** Converts `draft` to JSON. An empty member of an object is omitted; an empty item of an array is an error. */
export function serializeDraft(draft: Draft): Serialized {
  const errors: DraftError[] = [];
  const visit = (node: Draft, path: string): Json | undefined => {
    switch (node.kind) {
      case "unset":
        return undefined;
      case "literal":
        return node.value;
      case "string":
        return node.text;
      case "number":
      case "json": {
        const value = node.kind === "number" ? parseNumber(node.text) : tryParse(node.text);
        if (value === undefined && node.text.trim()) {
          errors.push({ path, message: node.kind === "number" ? "Not a number" : "Not valid JSON" });
        }
        return value;
      }
      case "union":
        return visit(node.variant, path);
      case "object": {
        const members = [...node.members].map(([name, member]) => [name, visit(member, joinPath(path, name))]);
        return Object.fromEntries(members.filter(([, value]) => value !== undefined));
      }
      case "array":
        return node.items.flatMap((item, index) => {
          const errorCount = errors.length;
          const value = visit(item, joinPath(path, index));
          if (value !== undefined) return [value];
          if (errors.length === errorCount) {
            errors.push({ path: joinPath(path, index), message: "Enter a value or remove it" });
          }
          return [];
        });
    }
  };
  return { value: visit(draft, ""), errors };
}

/** Parses the text of the JSON editor. It returns undefined unless `text` is blank or one JSON object. */
export function parseArguments(text: string): JsonObject | undefined {
  const value = text.trim() ? tryParse(text) : {};
  return isObject(value) ? value : undefined;
}
