import { signal } from "@preact/signals";
import { request } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { Operation, type OperationInfo, type Outcome } from "./operation.ts";
import { buildLink, navigate, route } from "./route.ts";
import { type AgentEvent, applyEvent, buildTranscript, findUnansweredPrompt, type Item } from "./transcript.ts";

export type ConversationInfo = { id: string; title: string; updated: string };

/** The first line of a turn: the conversation's ID and all its earlier events. */
type History = { conversation: string; events: AgentEvent[] };

export const conversationList = signal<ConversationInfo[]>([]);

export async function refreshConversationList(): Promise<void> {
  conversationList.value = await request<ConversationInfo[]>("conversations").catch(() => conversationList.value);
}

const getDraftKey = (id: string): string => `patchbay.draft.${id}`;

export class Conversation {
  /** The ID is "" until the first turn starts. */
  id: string;
  items = signal<Item[]>([]);
  /** An error that is not part of the transcript, such as an unknown model. */
  error = signal("");
  turn = new Operation(["chat"]);
  #draft = signal("");
  #hasTurnStarted = false;
  #hasTurnEnded = false;

  constructor(id: string) {
    this.id = id;
    this.#draft.value = sessionStorage.getItem(getDraftKey(id)) ?? "";
    this.turn.onChatLine = (type, value) =>
      type === "history" ? this.#applyHistory(value as History) : this.#applyEvent(value as AgentEvent);
  }

  get draft(): string {
    return this.#draft.value;
  }

  /** Sets the unsent message, and stores it so that it survives a reload. */
  setDraft(text: string): void {
    this.#draft.value = text;
    try {
      sessionStorage.setItem(getDraftKey(this.id), text);
    } catch {
      sessionStorage.removeItem(getDraftKey(this.id)); // the text exceeds the storage quota
    }
  }

  /** Reloads the transcript, which another process may have extended. */
  async load(): Promise<void> {
    if (!this.id || this.turn.running.peek()) return;
    const { runCount } = this.turn;
    const isCurrent = () => !this.turn.running.peek() && this.turn.runCount === runCount;
    try {
      const events = await request<AgentEvent[]>(`conversations/${encodeURIComponent(this.id)}`);
      const items = buildTranscript(events);
      // Keeping equal items preserves the state of their components, such as a running MCP App.
      const countTurns = (list: Item[]) => list.filter(({ kind }) => kind === "user" || kind === "done").length;
      if (isCurrent() && countTurns(items) !== countTurns(this.items.peek())) this.items.value = items;
    } catch (error) {
      if (isCurrent()) this.error.value = getErrorMessage(error);
    }
  }

  async send(model: string): Promise<void> {
    const text = this.draft;
    if (!text.trim() || this.turn.running.value) return;
    this.setDraft("");
    // A message whose request failed is already in the conversation, and must not be added again.
    const isRetry = findUnansweredPrompt(this.items.value) === text;
    await this.#runTurn(() => this.turn.start("chat", { conversation: this.id, text, model, retry: isRetry }));
    if (!this.#hasTurnStarted) this.setDraft(text + this.draft);
  }

  /** Repeats the last model request without adding a message. */
  async retry(model: string): Promise<void> {
    await this.#runTurn(() => this.turn.start("chat", { conversation: this.id, model, retry: true }));
  }

  async attach(info: OperationInfo): Promise<void> {
    await this.#runTurn(() => this.turn.attach(info));
    if (this.#hasTurnStarted) return;
    // The turn ended before the page attached to it.
    this.error.value = "";
    await this.load();
  }

  async #runTurn(run: () => Promise<Outcome | undefined>): Promise<void> {
    if (this.turn.running.peek()) return;
    this.error.value = "";
    this.#hasTurnStarted = false;
    this.#hasTurnEnded = false;
    const outcome = await run();
    if (!this.#hasTurnEnded && outcome && "error" in outcome) this.error.value = outcome.error;
    refreshConversationList();
  }

  #applyHistory({ conversation: id, events }: History): void {
    this.#hasTurnStarted = true;
    this.items.value = buildTranscript(events);
    this.turn.href = buildLink("chat", id);
    if (this.id) return;
    const { draft } = this;
    this.setDraft("");
    this.id = id;
    this.setDraft(draft);
    const isDisplayed = route.value.view === "chat" && !route.value.owner && conversations.get("") === this;
    if (conversations.get("") === this) conversations.delete("");
    conversations.set(id, this);
    if (isDisplayed) navigate("chat", id);
  }

  #applyEvent(event: AgentEvent): void {
    if (event.type === "start" && !conversationList.value.some(({ id }) => id === this.id)) refreshConversationList();
    if (event.type === "done") this.#hasTurnEnded = true;
    this.items.value = applyEvent(this.items.value, event);
  }
}

const conversations = new Map<string, Conversation>();

/** Returns the conversation with `id`, or the new conversation if `id` is "". */
export function getConversation(id: string): Conversation {
  const conversation = conversations.get(id) ?? new Conversation(id);
  conversations.set(id, conversation);
  return conversation;
}
