import { useMemo } from "preact/hooks";
import { AppView } from "../../apps/AppView.tsx";
import { formatCount, formatDuration } from "../../lib/format.ts";
import { t } from "../../lib/i18n.ts";
import { asObject, toDisplayText } from "../../lib/json.ts";
import { LongText, usePagination } from "../../result/LongText.tsx";
import { Result } from "../../result/Result.tsx";
import { Tree } from "../../result/Tree.tsx";
import { type AgentEvent, type CallItem, type Item, isCancelled } from "../../state/transcript.ts";
import { Badge, Disclosure, ErrorMessage } from "../../ui/controls.tsx";
import { Markdown } from "../../ui/Markdown.tsx";
import { CopyCallCommand } from "../CopyCommand.tsx";
import { ProgressBar } from "../OperationView.tsx";
import { describeOutcome } from "../outcomes.ts";
import { SaveCallButton } from "../SaveTest.tsx";

export function Transcript({ items, running }: { items: Item[]; running: boolean }) {
  // Only a call of the last turn can be running. An earlier call without a result was interrupted.
  const turnStart = items.findLastIndex(({ kind }) => kind === "user" || kind === "done");
  return (
    <>
      {items.map((item, index) => (
        <MemoizedItem key={index} item={item} running={running && index > turnStart} />
      ))}
    </>
  );
}

/** Each streamed delta re-renders the transcript, so unchanged items are memoized. */
function MemoizedItem({ item, running }: { item: Item; running: boolean }) {
  return useMemo(() => <TranscriptItem item={item} running={running} />, [item, running]);
}

function TranscriptItem({ item, running }: { item: Item; running: boolean }) {
  switch (item.kind) {
    case "user":
      return (
        <div class="user-message">
          <LongText text={item.text} />
        </div>
      );
    case "note": {
      const [firstLine, ...otherLines] = item.text.split("\n");
      if (otherLines.length === 0) return <p class="muted small prose">{firstLine}</p>;
      return (
        <Disclosure summary={firstLine}>
          <LongText text={otherLines.join("\n")} />
        </Disclosure>
      );
    }
    case "reply":
      return (
        <>
          {item.reasoning && (
            <Disclosure summary={t("Reasoning")}>
              <LongText text={item.reasoning} />
            </Disclosure>
          )}
          <Markdown text={item.text} />
        </>
      );
    case "call":
      return <Call item={item} running={running} />;
    case "done":
      return <TurnEnd event={item.event} />;
  }
}

function TurnEnd({ event }: { event: AgentEvent }) {
  const { usage, error, ms = 0 } = event;
  if (error && !isCancelled(event)) return <ErrorMessage>{error}</ErrorMessage>;
  const tokens = usage && t("{0} tokens in, {1} out", formatCount(usage.input), formatCount(usage.output));
  return <p class="muted small">{[error && t("Stopped"), formatDuration(ms), tokens].filter(Boolean).join(" · ")}</p>;
}

function CallStatus({ item: { progress, end }, running }: { item: CallItem; running: boolean }) {
  if (end?.outcome === "ok") return <Badge variant="success">{formatDuration(end.ms ?? 0)}</Badge>;
  if (end || !running) {
    const { label, variant } = describeOutcome(end?.outcome ?? "unknown");
    return <Badge variant={variant}>{label}</Badge>;
  }
  if (!progress) return <span class="spinner" />;
  return <ProgressBar progress={{ progress: progress.progress ?? 0, total: progress.total, message: progress.text }} />;
}

function Call({ item, running }: { item: CallItem; running: boolean }) {
  const { end, children } = item;
  const { server = "", tool = "", arguments: args } = item.call;
  const call = { server, tool, arguments: args };
  const { code } = asObject(args);
  const script = !server && typeof code === "string" ? code : undefined;
  const { visibleCount, showMoreButton } = usePagination(children.length, 100, 10);
  const summary = (
    <>
      <strong class="mono">{server ? `${server}.${tool}` : tool}</strong>
      <span class="muted mono truncate grow">{(script ?? toDisplayText(args)).slice(0, 200)}</span>
      <CallStatus item={item} running={running} />
    </>
  );
  return (
    <>
      <Disclosure class="call" summary={summary}>
        <div class="stack">
          {script === undefined ? <Tree value={args} /> : <LongText text={script} />}
          {end?.result ? (
            <Result server={server} result={end.result} stats="" />
          ) : (
            <LongText text={end?.message?.text ?? end?.error ?? ""} />
          )}
          {server && (
            <div class="row wrap">
              <CopyCallCommand call={call} />
              {end?.result && <SaveCallButton call={call} result={end.result} />}
            </div>
          )}
        </div>
      </Disclosure>
      {children.length > 0 && (
        <div class="fields compact nested">
          <Transcript items={children.slice(0, visibleCount)} running={running} />
          {showMoreButton}
        </div>
      )}
      {end?.result && end.definition && !end.parent && (
        <AppView call={call} definition={end.definition} result={end.result} />
      )}
    </>
  );
}
