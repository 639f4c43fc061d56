import { signal } from "@preact/signals";

export const viewNames = ["servers", "tools", "resources", "prompts", "chat", "timeline"] as const;
export type ViewName = (typeof viewNames)[number];

/** A view and its selection: `owner` is a server name or conversation ID, and `item` is one of its items. */
export type Route = { view: ViewName; owner: string; item: string };

function parseRoute(): Route {
  const [path, query] = location.hash.slice(2).split("?");
  const params = new URLSearchParams(query);
  const view = viewNames.find((name) => name === path) ?? "servers";
  return { view, owner: params.get("in") ?? "", item: params.get("item") ?? "" };
}

export const route = signal(parseRoute());

/** The last URL fragment of each view, which its tab links to. */
const lastLinks = new Map<ViewName, string>();

function syncRoute(): void {
  route.value = parseRoute();
  if (location.hash.startsWith("#/")) lastLinks.set(route.value.view, location.hash);
}
addEventListener("hashchange", syncRoute);
syncRoute();

export function buildLink(view: ViewName, owner = "", item = ""): string {
  const query = new URLSearchParams({ ...(owner && { in: owner }), ...(item && { item }) }).toString();
  return `#/${view}${query && `?${query}`}`;
}

export const getLastLink = (view: ViewName): string => lastLinks.get(view) ?? buildLink(view);

/** Changes the route without adding a browser history entry. */
export function navigate(view: ViewName, owner = "", item = ""): void {
  history.replaceState(null, "", buildLink(view, owner, item));
  syncRoute();
}
