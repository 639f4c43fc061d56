// Subscribes to /api/events, which streams the server list, the timeline and the running operations.
import { batch, signal } from "@preact/signals";
import { access, openSocket, send } from "../lib/api.ts";
import { getConversation } from "./chat.ts";
import { Entries, type Entry } from "./entries.ts";
import { getOperation, isAttached, type OperationInfo } from "./operation.ts";
import { type About, about, clearListings, type Server, servers } from "./servers.ts";

type Update = {
  about?: About;
  servers?: Server[];
  operations?: OperationInfo[];
  timeline?: { entries: Entry[] | null; first: number; dropped: number };
};

const reconnectDelayMs = 1500;

export const online = signal(true);

/** The signal's value is replaced on each update, but `entries` is mutated in place. */
export const timeline = signal({ entries: new Entries(), dropped: 0 });

function attachOperation(info: OperationInfo): void {
  const [kind, conversationId = ""] = info.key;
  if (isAttached(info.id)) return;
  if (kind === "chat") getConversation(conversationId).attach(info);
  else getOperation(...info.key).attach(info);
}

function applyUpdate(update: Update, entries: Entries): void {
  access.value = "granted";
  online.value = true;
  if (update.about) about.value = update.about;
  if (update.servers) servers.value = update.servers;
  if (update.timeline) {
    entries.apply(update.timeline.entries ?? [], update.timeline.first);
    timeline.value = { entries, dropped: update.timeline.dropped };
  }
  update.operations?.forEach(attachOperation);
}

/** Receives updates, and reconnects after a failure, until the session is rejected. */
export async function connect(): Promise<void> {
  for (;;) {
    try {
      if (!(await openSocket())) return;
      clearListings();
      const entries = new Entries();
      await send("events", undefined, { onLine: (line) => batch(() => applyUpdate(JSON.parse(line), entries)) });
    } catch {
      online.value = false;
    }
    await new Promise((resolve) => setTimeout(resolve, reconnectDelayMs));
  }
}
