import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { parse } from "./json.ts";
import { buildCallArguments, buildCommandLine, quote } from "./shell.ts";

test("quote produces words that bash parses unchanged", () => {
  const words = [
    "",
    "a b",
    "it's",
    '"q"',
    "$(echo no)",
    "`echo no`",
    "a\\b",
    "*",
    "~",
    "!!",
    "#",
    "=x",
    "a;b",
    "世界",
    "a\nb'\\\u001b[0m\u202e7",
  ];
  const line = words.map(quote).join(" ");
  assert.doesNotMatch(line, /[\p{Cc}\p{Cf}]/u);
  assert.deepEqual(
    execFileSync("bash", ["-c", `printf '%s\\0' ${line}`])
      .toString()
      .split("\0")
      .slice(0, -1),
    words,
  );
});

test("a call's command line has its directory and exact arguments", () => {
  assert.equal(
    buildCommandLine("/my shop", buildCallArguments("demo", "add", parse('{"a":9007199254740993}'))),
    `(cd '/my shop' && patchbay demo.add --args '{"a":9007199254740993}')`,
  );
  assert.deepEqual(buildCallArguments("-s", "t", {}), ["--", "-s.t"]);
});
