import { useMemo, useState } from "preact/hooks";
import { formatCount } from "../lib/format.ts";
import { isNumber, isObject, type Json, type JsonObject } from "../lib/json.ts";
import { Icon } from "../ui/Icon.tsx";
import { usePagination } from "./LongText.tsx";

/** `rowBudget` is the approximate number of rows that a node expands by default. */
type NodeProps<T> = { name?: string; value: T; rowBudget: number };

export function Tree({ value }: { value: Json | undefined }) {
  return (
    <div class="tree">
      <Node value={value} rowBudget={400} />
    </div>
  );
}

function Node({ value, ...props }: NodeProps<Json | undefined>) {
  if (Array.isArray(value) || isObject(value)) return <Branch {...props} value={value} />;
  return (
    <div class="leaf">
      <Key name={props.name} />
      {typeof value === "string" ? (
        <StringValue text={value} />
      ) : (
        <span class={isNumber(value) ? "number" : "literal"}>{JSON.stringify(value)}</span>
      )}
    </div>
  );
}

function Key({ name }: { name: string | undefined }) {
  return name === undefined ? null : <span class="key">{name}: </span>;
}

function StringValue({ text }: { text: string }) {
  const { visibleCount, showMoreButton } = usePagination(text.length, 30_000, 600);
  return (
    <>
      <span class="string">
        "{text.slice(0, visibleCount)}
        {showMoreButton ? "…" : '"'}
      </span>
      {showMoreButton}
    </>
  );
}

function Branch({ name, value, rowBudget }: NodeProps<Json[] | JsonObject>) {
  const keys = useMemo(() => (Array.isArray(value) ? undefined : Object.keys(value)), [value]);
  const length = keys?.length ?? (value as Json[]).length;
  const [open, setOpen] = useState(rowBudget >= Math.min(length, 20));
  const { visibleCount, showMoreButton } = usePagination(length, 100);
  const rows = Math.min(length, visibleCount);
  const [opener, closer] = keys ? "{}" : "[]";
  if (length === 0) {
    return (
      <div class="leaf">
        <Key name={name} />
        <span class="muted">{`${opener}${closer}`}</span>
      </div>
    );
  }
  const children = open && (
    <>
      {Array.from({ length: rows }, (_, index) => {
        const key = keys?.[index] ?? String(index);
        return <Node key={key} name={key} value={(value as JsonObject)[key]} rowBudget={rowBudget / rows - 1} />;
      })}
      {showMoreButton}
    </>
  );
  if (name === undefined) return <>{children}</>;
  return (
    <div>
      <button type="button" class="expander" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? "down" : "right"} />
        <Key name={name} />
        <span class="muted">
          {opener}
          {keys && !open
            ? ` ${keys.slice(0, 4).join(", ").slice(0, 60)}${length > 4 ? ", …" : ""} `
            : formatCount(length)}
          {closer}
        </span>
      </button>
      {open && <div class="children">{children}</div>}
    </div>
  );
}
