import assert from "node:assert/strict";
import { test } from "node:test";
import { isObject, parse, parseNumber } from "./json.ts";

test("parse preserves every number literal in a round trip", () => {
  let seed = 1;
  const random = (n: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % n;
  };
  const digits = (n: number) => Array.from({ length: n }, () => (random(3) ? random(10) : 0)).join("");
  for (let i = 0; i < 20_000; i++) {
    const integerPart = random(3) ? `${1 + random(9)}${digits(random(22))}` : "0";
    const fraction = random(2) ? `.${digits(1 + random(20))}` : "";
    const exponent = random(5) ? "" : `${["e", "E+", "e-"][random(3)]}${random(400)}`;
    const text = `{"n":[${random(2) ? "-" : ""}${integerPart}${fraction}${exponent}]}`;
    assert.equal(JSON.stringify(parse(text)), text);
  }
});

test("parse treats an object with a rawJSON key as an object", () => {
  const text = '{"rawJSON":"1","__proto__":{"a":9007199254740993}}';
  assert.ok(isObject(parse(text)));
  assert.equal(JSON.stringify(parse(text)), text);
});

test("parseNumber accepts non-JSON notations and rejects non-numbers", () => {
  const cases = { " 42 ": "42", "+1": "1", ".5": "0.5", "007": "7", "5.": "5", "－１２。５": "-12.5", "1e3": "1e3" };
  for (const [input, json] of Object.entries(cases)) assert.equal(JSON.stringify(parseNumber(input)), json);
  for (const input of ["", "-", ".", "1,5", "1 000", "0x10", "NaN", "1e", "2²", "①"])
    assert.equal(parseNumber(input), undefined, input);
});
