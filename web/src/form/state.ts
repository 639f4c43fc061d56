import { signal } from "@preact/signals";
import { t } from "../lib/i18n.ts";
import { asObject, formatJson, type JsonObject, jsonEquals } from "../lib/json.ts";
import { createInitialDraft, type Draft, parseArguments, serializeDraft, toDraft } from "./draft.ts";

/** The last edit, which was made either in the fields or in the JSON editor. */
type Edit = { draft: Draft; schema: JsonObject } | { text: string; lastValid: JsonObject };

export type FormSnapshot = {
  draft: Draft;
  /** The content of the JSON editor. */
  text: string;
  isTextValid: boolean;
  value: JsonObject;
  /** Why `value` must not be sent, or "" if it can be. */
  error: string;
};

/** The arguments entered for one schema. It outlives the view that displays it. */
export class FormState {
  #edit = signal<Edit | undefined>(undefined);

  get isEdited(): boolean {
    return this.#edit.value !== undefined;
  }

  setDraft(draft: Draft, schema: JsonObject): void {
    this.#edit.value = { draft, schema };
  }

  /** Sets the JSON text. While `text` is invalid, the fields display `lastValid`. */
  setText(text: string, lastValid: JsonObject = {}): void {
    this.#edit.value = { text, lastValid };
  }

  reset(): void {
    this.#edit.value = undefined;
  }

  getSnapshot(schema: JsonObject): FormSnapshot {
    const edit = this.#edit.value;
    const scope = { root: schema, depth: 0 };
    if (edit && "text" in edit) {
      const parsed = parseArguments(edit.text);
      const value = parsed ?? edit.lastValid;
      const error = parsed ? "" : t("The arguments must be one JSON object.");
      return { draft: toDraft(value, schema, scope), text: edit.text, isTextValid: !!parsed, value, error };
    }
    let draft = edit?.draft ?? createInitialDraft(schema, scope);
    // After a schema change, members that the schema no longer has are displayed as additional fields.
    if (edit && !jsonEquals(edit.schema, schema)) draft = toDraft(serializeDraft(draft).value, schema, scope);
    const { value: serialized, errors } = serializeDraft(draft);
    const value = asObject(serialized);
    const [first] = errors;
    let error = first ? [first.path, t(first.message)].filter(Boolean).join(": ") : "";
    if (serialized !== undefined && serialized !== value) error = t("The arguments must be one JSON object.");
    return { draft, text: formatJson(value), isTextValid: true, value, error };
  }
}
