// The searchable list of the servers' tools, resources or prompts, and the selected item's detail pane.
import { useComputed, useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { createMatcher, formatCount } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { asString, type JsonObject } from "../lib/json.ts";
import { buildLink, navigate, route } from "../state/route.ts";
import { getListing, type ListName, servers } from "../state/servers.ts";
import { EmptyState, ErrorMessage, SearchInput } from "../ui/controls.tsx";
import { VirtualList } from "../ui/VirtualList.tsx";

export type CatalogItem = { server: string; key: string; name: string; description: string; definition: JsonObject };

type Props = {
  view: "tools" | "resources" | "prompts";
  lists: ListName[];
  labels: { search: string; empty: string; select: string };
  /** Creates the item for a route that refers to a key missing from the lists. */
  createUnlisted?(server: string, key: string): CatalogItem;
  renderDetail(item: CatalogItem): ComponentChildren;
};

const itemCache = new WeakMap<JsonObject[], CatalogItem[]>();

function toCatalogItems(server: string, items: JsonObject[]): CatalogItem[] {
  const catalogItems =
    itemCache.get(items) ??
    items.map((definition) => {
      const uri = asString(definition.uri ?? definition.uriTemplate);
      const name = asString(definition.name) || uri;
      return {
        server,
        key: uri || name,
        name,
        description: uri || asString(definition.description),
        definition,
      };
    });
  itemCache.set(items, catalogItems);
  return catalogItems;
}

function focusForm(): void {
  document
    .querySelector<HTMLElement>(".pane :is(input, textarea, select, .segments button, [type=submit]):not(#raw)")
    ?.focus();
}

export function Catalog({ view, lists, labels, createUnlisted, renderDetail }: Props) {
  const query = useSignal("");
  const listings = useComputed(() =>
    servers.value.flatMap((server) => lists.map((list) => ({ server: server.name, ...getListing(server, list) }))),
  );
  const allItems = useComputed(() => listings.value.flatMap(({ server, items }) => toCatalogItems(server, items)));
  const visibleItems = useComputed(() => {
    const matches = createMatcher(query.value);
    return query.value
      ? allItems.value.filter((item) => matches(`${item.server}.${item.name} ${item.description}`))
      : allItems.value;
  }).value;

  const { owner, item: selectedKey } = route.value;
  const isSelected = (item: CatalogItem) => item.key === selectedKey && item.server === owner;
  const loading = listings.value.some((listing) => listing.loading);
  const selectedItem =
    allItems.value.find(isSelected) ?? (selectedKey && !loading ? createUnlisted?.(owner, selectedKey) : undefined);
  const errors = [
    ...servers.value
      .filter((server) => server.state === "failed")
      .map(({ name }) => [name, t("{0} is not running.", name)]),
    ...listings.value.filter((listing) => listing.error).map(({ server, error }) => [server, error]),
  ];
  return (
    <div class="split">
      <aside>
        <div class="aside-head">
          <SearchInput value={query.value} label={labels.search} onChange={(text) => (query.value = text)} />
        </div>
        <VirtualList
          items={visibleItems}
          height={54}
          label={labels.search}
          selected={visibleItems.findIndex(isSelected)}
          onSelect={(item) => navigate(view, item.server, item.key)}
          keyHandlers={{ Enter: focusForm }}
          createRenderer={() => (item) => (
            <div class="item" data-item={item.key}>
              <div class="row">
                <strong class="truncate grow">{item.name}</strong>
                <span class="owner truncate">{item.server}</span>
              </div>
              <div class="muted truncate">{item.description.slice(0, 120)}</div>
            </div>
          )}
        />
        {errors.slice(0, 3).map(([server, text]) => (
          <a key={text} class="sidebar-error" href={buildLink("servers", server)}>
            <ErrorMessage>{text}</ErrorMessage>
          </a>
        ))}
        <footer class="row">
          {t("{0} of {1}", formatCount(visibleItems.length), formatCount(allItems.value.length))}
          {loading && <span class="spinner" />}
        </footer>
      </aside>
      <div class="pane" key={`${owner}\n${selectedKey}`}>
        {selectedItem ? (
          renderDetail(selectedItem)
        ) : (
          <EmptyState
            icon={view}
            title={allItems.value.length > 0 ? labels.select : loading ? t("Waiting…") : labels.empty}
          >
            {servers.value.length === 0 && (
              <a class="button" href={buildLink("servers")}>
                {t("Add a server")}
              </a>
            )}
          </EmptyState>
        )}
      </div>
    </div>
  );
}

export function Heading({ item, children }: { item: CatalogItem; children?: ComponentChildren }) {
  return (
    <div class="row wrap">
      <h1>
        <a href={buildLink("servers", item.server)}>{item.server}</a>
        <span class="muted"> / </span>
        {item.name}
      </h1>
      <span class="muted">{asString(item.definition.title)}</span>
      {children}
    </div>
  );
}
