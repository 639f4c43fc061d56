import { batch, signal } from "@preact/signals";
import { createId, send } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { type Json, type JsonObject, parse } from "../lib/json.ts";
import { memoizeByKey } from "../lib/memoize.ts";

/** A request for user input that an operation is blocked on. */
export type InputRequest = {
  id: string;
  kind: "approval" | "elicitation" | "sampling" | "login";
  server: string;
  params: JsonObject;
  /** The calls of an approval, and the answers that it accepts. */
  calls?: ApprovalCall[];
  choices?: string[];
};

export type FileChange = {
  path: string;
  kind: "create" | "overwrite" | "write" | "edit" | "append";
  diff: string;
  /** The arguments that `path` and `diff` do not represent. */
  otherArguments: Json;
};

export type ApprovalCall = ToolCall & {
  change?: FileChange;
  sampling?: boolean;
  /** Whether the tool's definition differs from the recorded one. */
  unreviewed?: boolean;
  /** The servers whose private data the call could disclose. */
  privateSources?: string[];
};

export type Progress = { progress: Json; total?: Json; message?: string };
export type ToolCall = { server: string; tool: string; arguments?: Json };
export type Outcome = { call?: ToolCall } & (
  | { result: Json; ms: number; bytes: number }
  | { error: string; data?: Json }
);

/** A running operation as /api/events lists it. `key` identifies the view that displays it. */
export type OperationInfo = { id: string; key: string[]; href: string };

type Line =
  | { type: "started" | "cancelled" }
  | { type: "call"; value: ToolCall }
  | { type: "progress"; value: Progress }
  | { type: "question"; value: InputRequest }
  | { type: "answered"; value: string }
  | { type: "result"; value: Json; ms: number; bytes: number }
  | { type: "error"; value: string; data?: Json }
  | { type: "event" | "history"; value: unknown };

/** Links to the views that have an unanswered input request. */
export const pendingInputs = signal<{ id: string; href: string }[]>([]);

/** The IDs of the operations that this page is receiving, or has received to completion. */
const attachedIds = new Set<string>();

/** A request that can report progress, request input and be cancelled. It outlives the view that displays it. */
export class Operation {
  running = signal(false);
  progress = signal<Progress | undefined>(undefined);
  inputRequests = signal<InputRequest[]>([]);
  outcome = signal<Outcome | undefined>(undefined);
  /** The number of outcomes so far. Views use it as a key, to reset their state for each. */
  runCount = 0;
  /** The URL fragment of the view that displays the operation. */
  href = "";
  onChatLine?(type: "event" | "history", value: unknown): void;

  #key: string[] | undefined;
  #started = Promise.withResolvers<string>();

  /** An operation with a `key` continues on the server while the page reloads. */
  constructor(key?: string[]) {
    this.#key = key;
  }

  /** Returns undefined, and sends nothing, if the operation is already running. */
  async start(path: string, body: unknown): Promise<Outcome | undefined> {
    if (this.running.peek()) return undefined;
    const id = createId();
    this.href = location.hash;
    const query = new URLSearchParams({ operation: id, href: this.href });
    for (const part of this.#key ?? []) query.append("key", part);
    return this.#receive(id, `${path}${path.includes("?") ? "&" : "?"}${query}`, body);
  }

  /** Receives, from its first line, an operation that was started before a reload or in another tab. */
  async attach({ id, href }: OperationInfo): Promise<Outcome | undefined> {
    if (this.running.peek() || attachedIds.has(id)) return undefined;
    this.href = href;
    return this.#receive(id, `operations/${encodeURIComponent(id)}`);
  }

  /** Requests cancellation. The operation runs until the server reports how it ended. */
  async cancel(): Promise<void> {
    if (!this.running.peek()) return;
    const id = await this.#started.promise;
    // The request fails only if the operation has already ended.
    await send(`operations/${encodeURIComponent(id)}/cancel`, {}).catch(() => {});
  }

  async #receive(id: string, path: string, body?: unknown): Promise<Outcome | undefined> {
    attachedIds.add(id);
    this.#started = Promise.withResolvers();
    this.running.value = true;
    let outcome: Outcome | undefined;
    let call: ToolCall | undefined;
    const onLine = (text: string) => {
      const line = parse(text) as Line;
      this.#started.resolve(id);
      if (line.type === "call") call = line.value;
      else if (line.type === "result") outcome = { call, result: line.value, ms: line.ms, bytes: line.bytes };
      else if (line.type === "error") outcome = { error: line.value, data: line.data };
      else if (line.type === "cancelled")
        outcome = { error: call ? describeUnknown(t("Cancelled.")) : t("Cancelled.") };
      else this.#applyLine(line);
    };
    try {
      await send(path, body, { onLine });
    } catch (error) {
      attachedIds.delete(id);
      outcome = { error: call ? describeUnknown(getErrorMessage(error)) : getErrorMessage(error) };
    }
    batch(() => {
      for (const inputRequest of this.inputRequests.value) this.#removeInputRequest(inputRequest.id);
      this.runCount++;
      this.outcome.value = outcome;
      this.progress.value = undefined;
      this.running.value = false;
    });
    return outcome;
  }

  #applyLine(line: Line): void {
    if (line.type === "progress") this.progress.value = line.value;
    else if (line.type === "answered") this.#removeInputRequest(line.value);
    else if (line.type === "event" || line.type === "history") this.onChatLine?.(line.type, line.value);
    else if (line.type === "question") {
      this.inputRequests.value = [...this.inputRequests.value, line.value];
      pendingInputs.value = [...pendingInputs.value, { id: line.value.id, href: this.href }];
    }
  }

  #removeInputRequest(id: string): void {
    this.inputRequests.value = this.inputRequests.value.filter((inputRequest) => inputRequest.id !== id);
    pendingInputs.value = pendingInputs.value.filter((pending) => pending.id !== id);
  }
}

const describeUnknown = (reason: string): string => `${reason} ${t("The call may have taken effect.")}`;

export const isAttached = (id: string): boolean => attachedIds.has(id);

export const getOperation = memoizeByKey((...key) => new Operation(key));
