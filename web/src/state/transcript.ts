import type { Json, JsonObject } from "../lib/json.ts";

type Usage = { input: number; cached: number; output: number };

/** An agent event, as `patchbay run --json` prints it. */
export type AgentEvent = {
  type: string;
  id?: string;
  /** The ID of the script call that made this call. */
  parent?: string;
  text?: string;
  error?: string;
  message?: { text?: string; reasoning?: string };
  usage?: Usage;
  server?: string;
  tool?: string;
  arguments?: Json;
  outcome?: string;
  result?: JsonObject;
  definition?: JsonObject;
  progress?: Json;
  total?: Json;
  ms?: number;
};

export type CallItem = {
  kind: "call";
  id?: string;
  call: AgentEvent;
  progress?: AgentEvent;
  end?: AgentEvent;
  /** The calls that a script made. */
  children: Item[];
};

export type Item =
  | { kind: "user" | "note"; text: string; id?: undefined }
  | { kind: "reply"; id?: string; text: string; reasoning: string }
  | { kind: "done"; id?: undefined; event: AgentEvent }
  | CallItem;

/** Reports whether the turn that `done` ends was cancelled. The error is Go's context.Canceled. */
export const isCancelled = (done: AgentEvent): boolean => done.error?.endsWith("context canceled") ?? false;

/** Returns the transcript `items` after `event`. Unchanged items keep their identity. */
export function applyEvent(items: Item[], event: AgentEvent): Item[] {
  const parentIndex = event.parent ? items.findLastIndex((item) => item.id === event.parent) : -1;
  const parent = items[parentIndex];
  if (parent?.kind === "call") {
    return items.with(parentIndex, { ...parent, children: applyEvent(parent.children, event) });
  }
  const { id, text = "" } = event;
  const index = id ? items.findLastIndex((item) => item.id === id) : -1;
  const existing = items[index];
  const upsert = (item: Item) => (existing?.kind === item.kind ? items.with(index, item) : [...items, item]);
  const reply = existing?.kind === "reply" ? existing : ({ kind: "reply", id, text: "", reasoning: "" } as const);
  const call: CallItem = existing?.kind === "call" ? existing : { kind: "call", id, call: event, children: [] };
  switch (event.type) {
    case "prompt":
      return [...items, { kind: "user", text: event.message?.text ?? "" }];
    case "text":
      return upsert({ ...reply, text: reply.text + text });
    case "reasoning":
      return upsert({ ...reply, reasoning: reply.reasoning + text });
    case "retry":
      return [...items.filter((item) => item !== existing), { kind: "note", text }];
    case "reply":
      if (!event.message) return items;
      return upsert({ ...reply, text: event.message.text ?? "", reasoning: event.message.reasoning ?? "" });
    case "call":
      return upsert(call);
    case "progress":
      return existing?.kind === "call" ? upsert({ ...call, progress: event }) : items;
    case "result":
      return upsert({ ...call, end: event });
    case "summary":
    case "warning":
      return [...items, { kind: "note", text }];
    case "done":
      return [...items, { kind: "done", event }];
    default:
      return items;
  }
}

export const buildTranscript = (events: AgentEvent[]): Item[] => events.reduce(applyEvent, []);

/** Reports whether the last turn of `items` failed or was cancelled. */
export function canRetry(items: Item[]): boolean {
  const last = items.at(-1);
  return last?.kind === "done" && !!last.event.error;
}

/** Returns the last user message if its turn failed before any call was made. */
export function findUnansweredPrompt(items: Item[]): string | undefined {
  const last = items.findLast(({ kind }) => kind === "user" || kind === "call");
  return canRetry(items) && last?.kind === "user" ? last.text : undefined;
}

/** Returns the result events of the server calls in `items`, including those that scripts made. */
export const listCallResults = (items: Item[]): AgentEvent[] =>
  items.flatMap((item) => {
    if (item.kind !== "call") return [];
    return [...listCallResults(item.children), ...(item.end?.server && item.end.result ? [item.end] : [])];
  });
