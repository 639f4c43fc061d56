// Converts calls and conversations to cases of the `patchbay test` format.
import { asArray, asObject, asString, type Json, type JsonObject } from "../lib/json.ts";
import type { ToolCall } from "./operation.ts";
import { type Item, listCallResults } from "./transcript.ts";

/** Test cases, and the names of the servers that they need. */
export type TestCases = { servers: string[]; cases: JsonObject[] };

function buildExpectation(result: JsonObject): JsonObject {
  const texts = asArray(result.content)
    .map(asObject)
    .filter((block) => block.type === "text")
    .map((block) => asString(block.text));
  const status = result.isError === true ? { isError: true } : {};
  if (result.structuredContent !== undefined) return { ...status, structured: result.structuredContent };
  return texts.length > 0 ? { ...status, text: texts.join("\n") } : { isError: false, ...status };
}

export function buildCallCases(calls: (ToolCall & { result: Json })[]): TestCases {
  const cases = calls.map(({ server, tool, arguments: args, result }) => ({
    name: tool,
    call: `${server}.${tool}`,
    arguments: args ?? {},
    expect: buildExpectation(asObject(result)),
  }));
  return { servers: calls.map(({ server }) => server), cases };
}

/** Returns one direct case for each call in `items`. */
export const buildConversationCallCases = (items: Item[]): TestCases =>
  buildCallCases(
    listCallResults(items).map(({ server = "", tool = "", arguments: args, result = {} }) => {
      return { server, tool, arguments: args, result };
    }),
  );

/** Returns a prompt case for the first turn of `items`. Later turns depend on context that a case cannot contain. */
export function buildPromptCases(items: Item[], allServers: string[]): TestCases {
  const [first, second] = items.flatMap((item, index) => (item.kind === "user" ? [{ ...item, index }] : []));
  if (!first) return { servers: [], cases: [] };
  const results = listCallResults(items.slice(first.index, second?.index));
  const called = [...new Set(results.map(({ server, tool }) => `${server}.${tool}`))];
  const name = [...first.text.trim().replace(/\s+/g, " ")].slice(0, 60).join("");
  const expect = called.length > 0 ? { called } : { notCalled: ["*"] };
  return { servers: allServers, cases: [{ name, prompt: first.text, expect }] };
}
