// Prints the published schemas in the conformance suite's bundle as one JSON object, by revision: schemas.ts BUNDLE
import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";

const bundle = readFileSync(process.argv[2] ?? "", "utf8");

/** Evaluates the object literal that starts at index, which is the shortest slice that parses. */
function parseLiteral(index: number): unknown {
  for (const end of bundle.slice(index).matchAll(/\}\}(?=[,;][\w$ ]+[=(])/g)) {
    try {
      return runInNewContext(`(${bundle.slice(index, index + end.index + 2)})`);
    } catch {
      // The literal continues.
    }
  }
  throw new Error(`no object literal at index ${index}`);
}

// The bundle contains the schemas in the order of their revisions.
const revisions = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const starts = [...bundle.matchAll(/\{\$schema:`[^`]+`,(?:definitions|\$defs):\{Annotations:/g)];
if (starts.length !== revisions.length) {
  throw new Error(`found ${starts.length} schemas, expected ${revisions.length}`);
}
console.log(JSON.stringify(Object.fromEntries(starts.map((start, i) => [revisions[i], parseLiteral(start.index)]))));
