// Property tests: the value that is read back from the rendered fields equals the value that the form sends.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { h, render } from "preact";
import { parse } from "../lib/json.ts";
import { SchemaForm } from "./Field.tsx";
import { FormState } from "./state.ts";

const options = { seed: 1, numRuns: Number(process.env.FORM_TEST_RUNS ?? 200) };
const names = fc.constantFrom("a", "b", "kind", "名字", "constructor", "__proto__");
const toObject = (values) => fc.array(fc.tuple(names, values), { maxLength: 3 }).map(Object.fromEntries);

const schemas = fc.letrec((tie) => ({
  object: fc
    .tuple(toObject(tie("any")), fc.uniqueArray(names))
    .map(([properties, required]) => ({ type: "object", properties, required })),
  any: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      ...["string", "integer", "number", "boolean", "object", ["integer", "null"], ["string", "integer"]].map(
        (type) => ({ type }),
      ),
      { type: "string", default: "x" },
      { enum: ["x", "y"] },
      { enum: [1, "1", null, ""] },
      { const: "x", default: "x" },
      { type: "array", items: { enum: ["x", "y"] } },
      { $ref: "#" },
      {},
    ),
    tie("object"),
    tie("any").map((items) => ({ type: "array", items })),
    tie("any").map((schema) => ({ anyOf: [schema, { type: "null" }], default: null })),
    fc.tuple(tie("any"), tie("object")).map((anyOf) => ({ anyOf })),
    fc.tuple(tie("any"), tie("any")).map((prefixItems) => ({ type: "array", prefixItems, minItems: 2, maxItems: 2 })),
  ),
})).object;

const values = fc.letrec((tie) => ({
  object: toObject(tie("any")),
  any: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      null,
      true,
      false,
      1,
      "",
      "x",
      "y",
      "1",
      "a\r\nb",
      "行\n",
      parse("9007199254740993"),
      parse("1.50"),
    ),
    tie("object"),
    fc.array(tie("any"), { maxLength: 3 }),
  ),
})).object;

const typedTexts = ["", "35", "9007199254740993", "1.50", "3x", "null", '{"a":1}', "a\nb"];
const invalid = Symbol("invalid");

function parseText(text) {
  try {
    return text.trim() ? parse(text) : undefined;
  } catch {
    return invalid;
  }
}

const getFields = (element) => [...element.children].filter((child) => child.matches(".field"));

function readField(field) {
  if (field.firstElementChild.querySelector(".chip[aria-pressed=true]")) return null;
  return readControl(field.lastElementChild);
}

/** Reads the value of `control` from the DOM alone. It returns undefined if the control is empty. */
function readControl(control) {
  if (control.matches("p, .add")) return undefined;
  if (control.matches("input, textarea.mono")) {
    const value = parseText(control.value);
    const isNumeric = value === undefined || /^\d/.test(JSON.stringify(value) ?? "");
    return control.matches("input") && !isNumeric ? invalid : value;
  }
  if (control.matches("textarea")) return control.value || (control.placeholder === '""' ? "" : undefined);
  if (control.matches("select")) {
    return control.value === "-1" ? undefined : readLabel(control.options[Number(control.value) + 1].textContent);
  }
  if (control.matches(".union")) return control.children[1] && readControl(control.children[1]);
  if (control.matches(".object")) {
    const getName = (field) => field.querySelector("label").firstChild.textContent;
    const members = getFields(control).map((field) => [getName(field), readField(field)]);
    if (members.some(([, value]) => value === invalid)) return invalid;
    return Object.fromEntries(members.filter(([, value]) => value !== undefined));
  }
  if (control.matches(".array, fieldset")) {
    const checked = [...control.children].filter((child) => child.matches(".check") && child.firstChild.checked);
    const items = [...getFields(control).map(readField), ...checked.map((label) => readLabel(label.textContent))];
    if (items.includes(undefined) || items.includes(invalid)) return invalid;
    return items.length > 0 || control.querySelector(".empty-array") ? items : undefined;
  }
  return parseText(control.querySelector("[aria-pressed=true]")?.textContent ?? "");
}

const readLabel = (label) => (parseText(label) === invalid ? label : parseText(label));

function mountForm(initialSchema) {
  const container = document.createElement("div");
  const state = new FormState();
  const form = {
    schema: initialSchema,
    state,
    container,
    render() {
      const onChange = (draft) => state.setDraft(draft, form.schema);
      render(h(SchemaForm, { schema: form.schema, draft: state.getSnapshot(form.schema).draft, onChange }), container);
    },
    assertShownIsSent() {
      form.render();
      const { value, error } = state.getSnapshot(form.schema);
      const shown = readControl(container.firstElementChild) ?? {};
      assert.deepEqual(error ? invalid : value, shown);
    },
  };
  return form;
}

function interact(control, choice) {
  if (control.matches("button")) return control.click();
  if (control.matches("select")) control.value = control.options[choice % control.options.length].value;
  else if (control.type === "checkbox") control.checked = !control.checked;
  else control.value = typedTexts[choice % typedTexts.length];
  control.dispatchEvent(new Event(control.matches("select, [type=checkbox]") ? "change" : "input"));
}

test("any JSON object is shown and sent unchanged, under any schema", async () => {
  const property = fc.property(schemas, values, (schema, value) => {
    const form = mountForm(schema);
    form.state.setText(JSON.stringify(value));
    form.assertShownIsSent();
    // An edit in the fields switches from the JSON text to the draft.
    form.state.setDraft(form.state.getSnapshot(schema).draft, schema);
    assert.equal(JSON.stringify(form.state.getSnapshot(schema).value), JSON.stringify(value));
  });
  await fc.assert(property, options);
});

test("after any sequence of edits and a schema change, the shown value is the sent value", async () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat()), { minLength: 8, maxLength: 20 });
  const property = fc.property(schemas, values, edits, schemas, (schema, value, steps, changedSchema) => {
    const form = mountForm(schema);
    if (Object.keys(value).length > 1) form.state.setText(JSON.stringify(value));
    form.assertShownIsSent();
    for (const [controlIndex, choice] of steps) {
      const controls = form.container.querySelectorAll("button, input, select, textarea");
      if (controls.length > 0) interact(controls[controlIndex % controls.length], choice);
      form.assertShownIsSent();
    }
    form.schema = changedSchema;
    form.assertShownIsSent();
  });
  await fc.assert(property, options);
});
