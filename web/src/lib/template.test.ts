import assert from "node:assert/strict";
import { test } from "node:test";
import { expandTemplate, listVariables } from "./template.ts";

test("listVariables and expandTemplate handle RFC 6570 operators", () => {
  const template = "repo://{owner}/{+path}{?ref,constructor}{/owner*}";
  assert.deepEqual(listVariables(template), ["owner", "path", "ref", "constructor"]);
  assert.equal(
    expandTemplate(template, { owner: "世", path: "a/b", ref: "x&y" }),
    "repo://%E4%B8%96/a/b?ref=x%26y/%E4%B8%96",
  );
});
