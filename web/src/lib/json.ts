// JSON parsing that preserves number literals, so that 9007199254740993 is not rounded.

/** A number literal that a float cannot represent as written. JSON.stringify emits it unchanged. */
export type RawNumber = { readonly rawJSON: string };
export type Json = null | boolean | number | string | RawNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

const nativeJson = JSON as unknown as {
  parse(text: string, revive: (key: string, value: unknown, context: { source: string }) => unknown): Json;
  rawJSON(text: string): RawNumber;
  isRawJSON(value: unknown): value is RawNumber;
};

export const supportsRawJson = "rawJSON" in JSON;

// A reviver makes parsing several times slower, so it is used only for text that matches this pattern.
const lossyNumberPattern = /[\d.]{16}|\d[eE][-+\d]|\.\d*0(?!\d)|0\.0{6}|-0(?![.\d])/;

export function parse(text: string): Json {
  if (!lossyNumberPattern.test(text)) return JSON.parse(text);
  return nativeJson.parse(text, (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? nativeJson.rawJSON(source) : value,
  );
}

export function tryParse(text: string, read = parse): Json | undefined {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}

export const formatJson = (value: unknown): string => JSON.stringify(value, null, 2) ?? "";

export const isNumber = (value: unknown): value is number | RawNumber =>
  typeof value === "number" || nativeJson.isRawJSON(value);

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !nativeJson.isRawJSON(value);

export const jsonEquals = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

// Server JSON is untrusted, so it is narrowed with these functions instead of type assertions.
export const asObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
export const asArray = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
export const asString = (value: unknown): string => (typeof value === "string" ? value : "");

/** Returns the own property `key` of `object`. An untrusted key may be "constructor". */
export const getMember = (object: JsonObject, key: string): Json | undefined =>
  Object.hasOwn(object, key) ? object[key] : undefined;

/** Returns `value` unchanged if it is a string, and otherwise as JSON. */
export const toDisplayText = (value: Json | undefined): string =>
  typeof value === "string" ? value : (JSON.stringify(value) ?? "");

/** Parses `input` as a number. It also accepts +1, .5, 007 and full-width digits. */
export function parseNumber(input: string): number | RawNumber | undefined {
  const normalized = input
    .replace(/[＋－．０-９]/g, (c) => c.normalize("NFKC"))
    .trim()
    .replace("。", ".")
    .replace("−", "-");
  const [, sign, integerPart, fraction, exponent = ""] =
    normalized.match(/^([-+]?)(\d*)(?:\.(\d*))?([eE][-+]?\d+)?$/) ?? [];
  if (!integerPart && !fraction) return undefined;
  const digits = (integerPart || "0").replace(/^0+(?=\d)/, "");
  return parse(`${sign === "-" ? "-" : ""}${digits}${fraction ? `.${fraction}` : ""}${exponent}`) as number | RawNumber;
}

/** Converts `value` to ordinary JavaScript values, rounding RawNumbers. It is for code that cannot accept them. */
export const toPlainJson = (value: Json): unknown => JSON.parse(JSON.stringify(value));
