import { useEffect, useId, useRef, useState } from "preact/hooks";
import { request } from "../lib/api.ts";
import { t } from "../lib/i18n.ts";
import { asArray, asObject, type JsonObject, toDisplayText } from "../lib/json.ts";
import { findServer } from "../state/servers.ts";
import { submitOnEnter } from "../ui/keyboard.ts";

export type Values = Record<string, string>;
export type Argument = { name: string; description?: string; required?: boolean };
type Props = { server: string; reference: JsonObject; values: Values; onChange(values: Values): void };

const debounceMs = 100;

/** Returns the non-empty `values` that `fields` display. Others remain from an earlier definition. */
export const selectValues = (values: Values, fields: Argument[]): Values =>
  Object.fromEntries(Object.entries(values).filter(([name]) => fields.some((field) => field.name === name)));

/** The text arguments of a prompt or a URI template, with the server's completions. */
export function ArgumentFields({ fields, ...props }: Props & { fields: Argument[] }) {
  if (fields.length === 0) return null;
  return (
    <div class="fields card-body">
      {fields.map((field) => (
        <ArgumentField key={field.name} {...props} field={field} />
      ))}
    </div>
  );
}

function ArgumentField({ server, reference, values, onChange, field }: Props & { field: Argument }) {
  const id = useId();
  const inputRef = useRef<HTMLTextAreaElement>(null);
  const { [field.name]: _, ...otherValues } = values;
  const value = Object.hasOwn(values, field.name) ? values[field.name] : "";
  const [isFocused, setIsFocused] = useState(false);
  const [completions, setCompletions] = useState<string[]>([]);
  const supportsCompletion = findServer(server)?.capabilities?.completions !== undefined;
  const setValue = (text: string) => onChange(text ? { ...otherValues, [field.name]: text } : otherValues);

  useEffect(() => {
    if (!isFocused || !supportsCompletion) return;
    const abort = new AbortController();
    const params = { ref: reference, argument: { name: field.name, value }, context: { arguments: otherValues } };
    const timer = setTimeout(async () => {
      const result = await request<JsonObject>("complete", { server, params }, abort.signal).catch(() => undefined);
      if (!abort.signal.aborted) setCompletions(asArray(asObject(result?.completion).values).map(toDisplayText));
    }, debounceMs);
    return () => {
      clearTimeout(timer);
      abort.abort();
    };
  }, [isFocused, value]);

  const selectCompletion = (completion: string) => {
    setValue(completion);
    inputRef.current?.focus();
  };
  return (
    <div class="field">
      <div class="field-head">
        <label for={id}>
          {field.name}
          {field.required && <abbr title={t("required")}>*</abbr>}
        </label>
      </div>
      <p class="hint">{field.description}</p>
      <textarea
        ref={inputRef}
        id={id}
        name={field.name}
        rows={1}
        spellcheck={false}
        value={value}
        onFocus={() => setIsFocused(true)}
        onBlur={() => setIsFocused(false)}
        onInput={(event) => setValue(event.currentTarget.value)}
        onKeyDown={submitOnEnter}
      />
      {supportsCompletion && (
        <div class="row completions">
          {completions.map((completion) => (
            <button type="button" key={completion} class="chip" onClick={() => selectCompletion(completion)}>
              {completion}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
