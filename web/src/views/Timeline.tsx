import { computed, signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { send } from "../lib/api.ts";
import { createMatcher, formatCount, formatDuration, formatSize, formatTime } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import type { Entry, Node } from "../state/entries.ts";
import { timeline } from "../state/live.ts";
import { EmptyState, IconButton, SearchInput, SegmentedControl } from "../ui/controls.tsx";
import { Icon } from "../ui/Icon.tsx";
import { VirtualList } from "../ui/VirtualList.tsx";
import { EntryDetail, getEntryName, OutcomeBadge } from "./TimelineEntry.tsx";

const filters = {
  all: () => true,
  model: (entry: Entry) => entry.kind === "model",
  calls: (entry: Entry) => entry.kind === "call" || entry.kind === "approval" || entry.name === "tools/call",
  errors: (entry: Entry) => entry.status === "error",
};

const query = signal("");
const filter = signal<keyof typeof filters>("all");
const collapsedIds = signal<ReadonlySet<number>>(new Set());
const selected = signal(0);
/** Read only by rows of running entries, so that the timer re-renders no others. */
const now = signal(Date.now());

/** Includes SERVER.TOOL for calls and frames, also where a gateway client wrote SERVER__TOOL. */
function getSearchText(entry: Entry): string {
  const { peer, subject = "" } = entry;
  return `${peer}.${getEntryName(entry)} ${peer}.${subject} ${subject.replace("__", ".")}`;
}

const rows = computed(() => {
  const [matchesKind, matches] = [filters[filter.value], createMatcher(query.value)];
  const predicate = (entry: Entry) => matchesKind(entry) && matches(getSearchText(entry));
  // While a filter is active, collapsed rows are expanded, so that they hide no match.
  const isFiltered = query.value !== "" || filter.value !== "all";
  return timeline.value.entries.listRows(
    query.value ? predicate : matchesKind,
    isFiltered ? new Set() : collapsedIds.value,
  );
});

function setOpen(id: number, open: boolean): void {
  const next = new Set(collapsedIds.value);
  if (open) next.delete(id);
  else next.add(id);
  collapsedIds.value = next;
}

export function Timeline({ toolbarPrefix }: { toolbarPrefix?: ComponentChildren }) {
  const { entries, dropped } = timeline.value;
  const selectedItem = entries.get(selected.value);
  useEffect(() => {
    const timer = setInterval(() => (now.value = Date.now()), 200);
    return () => {
      clearInterval(timer);
      selected.value = 0;
    };
  }, []);
  const keyHandlers = {
    Escape: selectedItem && (() => (selected.value = 0)),
    ArrowLeft: () => setOpen(selected.value, false),
    ArrowRight: () => setOpen(selected.value, true),
  };
  return (
    <div class="timeline">
      <div class="toolbar">
        {toolbarPrefix}
        <SearchInput value={query.value} label={t("Filter")} onChange={(text) => (query.value = text)} />
        <SegmentedControl
          value={filter.value}
          onChange={(name) => (filter.value = name)}
          options={[
            ["all", t("All")],
            ["model", t("Model")],
            ["calls", t("Calls")],
            ["errors", t("Errors")],
          ]}
        />
        <span id="entry-count" class="muted truncate grow">
          {t("{0} of {1}", formatCount(rows.value.length), formatCount(entries.size))}
          {dropped > 0 && ` · ${t("{0} older entries were dropped", formatCount(dropped))}`}
        </span>
        <IconButton icon="clear" label={t("Clear")} onClick={() => send("timeline/clear", {})} />
      </div>
      <div class="timeline-body">
        <div class="waterfall">
          <div class="entry head">
            <span class="time">{t("Time")}</span>
            <span>{t("Event")}</span>
            <span class="peer">{t("Peer")}</span>
            <span class="metric size">{t("Size")}</span>
            <span class="metric tokens">{t("Tokens")}</span>
            <span class="metric">{t("Duration")}</span>
            <span />
          </div>
          {entries.size === 0 ? (
            <EmptyState icon="timeline" title={t("No activity yet")} />
          ) : (
            <VirtualList
              followTail
              items={rows.value}
              height={26}
              label={t("Timeline")}
              selected={selectedItem ? rows.value.indexOf(selectedItem) : -1}
              onSelect={(node) => (selected.value = node.entry.id)}
              keyHandlers={keyHandlers}
              createRenderer={(visible) => {
                // Offsets are relative to each bar's root, because idle time between roots would dominate the scale.
                const scale = Math.max(
                  1,
                  ...visible.map((node) =>
                    Math.max(getElapsedMs(node.root.entry), getOffsetMs(node) + getElapsedMs(node.entry)),
                  ),
                );
                return (node) => <Row node={node} entry={node.entry} scale={scale} />;
              }}
            />
          )}
        </div>
        {selectedItem && (
          <EntryDetail key={selectedItem.entry.id} entry={selectedItem.entry} onClose={() => (selected.value = 0)} />
        )}
      </div>
    </div>
  );
}

const getElapsedMs = (entry: Entry): number =>
  entry.status === "running" ? Math.max(0, now.value - entry.start) : entry.ms;
const getOffsetMs = (node: Node): number => Math.max(0, node.entry.start - node.root.entry.start);

function Row({ node, entry, scale }: { node: Node; entry: Entry; scale: number }) {
  const { id, kind, status, tokens } = entry;
  const open = !collapsedIds.value.has(id);
  const isFrame = kind === "request" || kind === "notification";
  return (
    <div class={`entry ${kind} ${status}`}>
      <span class="time">{formatTime(entry.start)}</span>
      <span class="summary" style={{ paddingLeft: `${node.depth * 16}px` }}>
        {node.children.length > 0 ? (
          <button
            type="button"
            class="expander"
            tabIndex={-1}
            aria-expanded={open}
            aria-label={getEntryName(entry)}
            onClick={(event) => {
              event.stopPropagation();
              setOpen(id, !open);
            }}
          >
            <Icon name={open ? "down" : "right"} />
          </button>
        ) : (
          <span class="expander" />
        )}
        <span class="marker">{isFrame ? (entry.inbound ? "←" : "→") : "●"}</span>
        <span class={isFrame ? "name mono" : "name"}>{getEntryName(entry)}</span>
        {entry.outcome && <OutcomeBadge entry={entry} />}
        <span class="muted truncate">{entry.subject}</span>
      </span>
      <span class="peer truncate">
        {entry.client && !/^client\b/.test(entry.peer) ? `${t("client")} ${entry.peer}` : entry.peer}
      </span>
      <span class="metric size">{entry.sent + entry.received > 0 && formatSize(entry.sent + entry.received)}</span>
      <span class="metric tokens">{tokens && `${formatCount(tokens.input)} → ${formatCount(tokens.output)}`}</span>
      <span class="metric">{kind !== "notification" && formatDuration(getElapsedMs(entry))}</span>
      <span class="track">
        <span
          class="bar"
          style={{ left: `${(getOffsetMs(node) / scale) * 100}%`, width: `${(getElapsedMs(entry) / scale) * 100}%` }}
        />
      </span>
    </div>
  );
}
