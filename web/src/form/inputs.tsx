import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../lib/i18n.ts";
import { type Json, jsonEquals, toDisplayText } from "../lib/json.ts";
import { submitOnEnter } from "../ui/keyboard.ts";
import { type Draft, serializeDraft, unset } from "./draft.ts";
import type { Option, Shape } from "./schema.ts";

export type InputProps = {
  id: string;
  /** The dotted path of the value. */
  name: string;
  shape: Shape;
  draft: Draft;
  required: boolean;
  onChange(draft: Draft): void;
};

const getPlaceholder = ({ schema }: Shape): string =>
  schema.default === undefined ? "" : t("default: {0}", toDisplayText(schema.default));

const getText = (draft: Draft): string => ("text" in draft ? draft.text : "");

/** Returns the attributes that make a control invalid while `error` is not empty. */
export function useValidity<E extends HTMLInputElement | HTMLTextAreaElement>(error: string) {
  const ref = useRef<E>(null);
  useLayoutEffect(() => ref.current?.setCustomValidity(error), [error]);
  return { ref, "aria-invalid": error !== "", spellcheck: false };
}

function getSyntaxError(draft: Draft): string {
  const [error] = serializeDraft(draft).errors;
  return error ? t(error.message) : "";
}

export function StringInput({ id, name, shape, draft, required, onChange }: InputProps) {
  return (
    <textarea
      id={id}
      name={name}
      rows={1}
      spellcheck={false}
      aria-required={required}
      value={getText(draft)}
      placeholder={draft.kind === "string" ? '""' : getPlaceholder(shape)}
      onInput={(event) => onChange({ kind: "string", text: event.currentTarget.value })}
      onKeyDown={submitOnEnter}
    />
  );
}

export function NumberInput({ id, name, shape, draft, required, onChange }: InputProps) {
  return (
    <input
      {...useValidity<HTMLInputElement>(getSyntaxError(draft))}
      id={id}
      name={name}
      autocomplete="off"
      aria-required={required}
      value={getText(draft)}
      placeholder={getPlaceholder(shape)}
      onInput={(event) => onChange({ kind: "number", text: event.currentTarget.value })}
    />
  );
}

export function JsonInput({ id, name, shape, draft, onChange }: InputProps) {
  const example = shape.schema.type === "object" ? '{ "key": "value" }' : "JSON";
  return (
    <textarea
      {...useValidity<HTMLTextAreaElement>(getSyntaxError(draft))}
      id={id}
      name={name}
      class="mono"
      rows={1}
      value={getText(draft)}
      placeholder={getPlaceholder(shape) || example}
      onInput={(event) => onChange({ kind: "json", text: event.currentTarget.value })}
    />
  );
}

const isSelected = (draft: Draft, value: Json): boolean => draft.kind === "literal" && jsonEquals(draft.value, value);

export function BooleanInput({ id, name, shape, draft, onChange }: InputProps) {
  return (
    <div class="row">
      <fieldset id={id} name={name} class="segments" aria-label={name}>
        {[true, false].map((value) => (
          <button
            type="button"
            key={value}
            value={String(value)}
            aria-pressed={isSelected(draft, value)}
            onClick={() => onChange(isSelected(draft, value) ? unset : { kind: "literal", value })}
          >
            {String(value)}
          </button>
        ))}
      </fieldset>
      <span class="muted">{draft.kind === "unset" && getPlaceholder(shape)}</span>
    </div>
  );
}

export function EnumInput({ id, name, shape, draft, onChange, options }: InputProps & { options: Option[] }) {
  const selectedIndex = options.findIndex((option) => isSelected(draft, option.value));
  return (
    <select
      id={id}
      name={name}
      class={selectedIndex < 0 ? "unset" : ""}
      value={String(selectedIndex)}
      onChange={(event) => {
        const option = options[Number(event.currentTarget.value)];
        onChange(option ? { kind: "literal", value: option.value } : unset);
      }}
    >
      <option value={-1}>{getPlaceholder(shape) || t("not set")}</option>
      {options.map((option, index) => (
        <option key={index} value={index}>
          {option.label}
        </option>
      ))}
    </select>
  );
}

/** Reports whether checkboxes can display `items`: each is an option, and they are in the options' order. */
export function isOrderedSubset(items: Draft[], options: Option[]): boolean {
  const indexes = items.map((item) => options.findIndex((option) => isSelected(item, option.value)));
  return indexes.every((index, position) => index > (indexes[position - 1] ?? -1));
}

export function CheckboxGroup({ id, name, draft, onChange, options }: InputProps & { options: Option[] }) {
  const isChecked = ({ value }: Option) =>
    draft.kind === "array" && draft.items.some((item) => isSelected(item, value));
  const toggle = (toggled: Option) => {
    const checked = options.filter((option) => isChecked(option) !== (option === toggled));
    onChange({ kind: "array", items: checked.map(({ value }) => ({ kind: "literal", value })) });
  };
  return (
    <fieldset id={id} class="row wrap" aria-label={name}>
      {options.map((option, index) => (
        <label key={index} class="check">
          <input type="checkbox" checked={isChecked(option)} onChange={() => toggle(option)} />
          {option.label}
        </label>
      ))}
      {draft.kind === "array" && draft.items.length === 0 && <code class="empty-array muted">[]</code>}
    </fieldset>
  );
}
