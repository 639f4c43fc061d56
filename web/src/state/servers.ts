import { signal } from "@preact/signals";
import { buildServerPath, request } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { asObject, type Json, type JsonObject } from "../lib/json.ts";
import { memoizeByKey } from "../lib/memoize.ts";

export type Server = {
  name: string;
  state: string;
  transport: string;
  /** The command line or the URL. */
  target: string;
  /** The command-line flags that select this server. */
  flags: string[] | null;
  /** The config file that defines the server. */
  source: string;
  protocol?: string;
  modern: boolean;
  capabilities?: JsonObject;
  info?: JsonObject;
  instructions?: string;
  stderr: string[] | null;
  noise: string[] | null;
  logs: string[] | null;
  subscriptions: Record<string, number> | null;
  startupMs: number;
  error?: string;
  /** The number of differences between the recorded definitions and the current ones. */
  unreviewedCount: number;
  watching: boolean;
  removable: boolean;
  /** Changes whenever the server's lists may have changed. */
  revision: string;
};

export type About = {
  version: string;
  chat: boolean;
  manage: boolean;
  saves: boolean;
  model: string;
  /** The working directory of the process. */
  directory: string;
  savesConversations: boolean;
  warnings: string[] | null;
};

export const servers = signal<Server[]>([]);
export const about = signal<About | undefined>(undefined);

export const findServer = (name: string): Server | undefined => servers.value.find((server) => server.name === name);

export type ListName = "tools" | "resources" | "templates" | "prompts";
type Listing = { items: JsonObject[]; error?: string; loading: boolean };

const listings = memoizeByKey(() => ({ revision: "", listing: signal<Listing>({ items: [], loading: true }) }));

const connectionCount = signal(0);

/** Invalidates all cached lists, whose requests may have failed while the page was disconnected. */
export function clearListings(): void {
  connectionCount.value++;
}

/** Returns the cached `list` of `server`, and fetches it if the server's revision changed. */
export function getListing(server: Server, list: ListName): Listing {
  const cached = listings(server.name, list);
  const revision = `${connectionCount.value} ${server.revision}`;
  if (cached.revision !== revision) {
    cached.revision = revision;
    // On failure the previous items are retained, so that the form of a call that crashed the server stays visible.
    const setListing = (items: JsonObject[] | undefined, error?: string) => {
      if (cached.revision !== revision) return;
      cached.listing.value = { items: items ?? cached.listing.peek().items, error, loading: false };
    };
    // A list request would block until the server has started.
    if (server.state === "starting") cached.revision = "";
    else if (server.state === "failed") queueMicrotask(() => setListing(undefined));
    else {
      request<Json[]>(buildServerPath(server.name, list)).then(
        (items) => setListing(items.map(asObject)),
        (error) => setListing(undefined, getErrorMessage(error)),
      );
    }
  }
  return cached.listing.value;
}
