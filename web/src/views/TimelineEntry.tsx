import { useEffect, useState } from "preact/hooks";
import { request } from "../lib/api.ts";
import { formatCount, formatDuration, formatSize, formatTime, getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { asObject, formatJson, type Json } from "../lib/json.ts";
import { Tree } from "../result/Tree.tsx";
import type { Entry } from "../state/entries.ts";
import { getOperation, type ToolCall } from "../state/operation.ts";
import { buildLink } from "../state/route.ts";
import { Badge, Button, CopyButton, ErrorMessage, IconButton } from "../ui/controls.tsx";
import { CopyCallCommand } from "./CopyCommand.tsx";
import { OperationView } from "./OperationView.tsx";
import { describeOutcome } from "./outcomes.ts";
import { SaveCallButton } from "./SaveTest.tsx";
import { getToolForm } from "./Tools.tsx";

type Detail = {
  request?: Json;
  response?: Json;
  /** Whether the bodies were evicted to limit memory use. */
  evicted?: boolean;
  canResend?: boolean;
  call?: ToolCall;
};

export function getEntryName(entry: Entry): string {
  if (entry.kind === "task") return t("Prompt");
  if (entry.kind === "model") return t("Model request");
  return entry.kind === "approval" ? t("Approval") : entry.name;
}

export function OutcomeBadge({ entry: { outcome, status } }: { entry: Entry }) {
  if (!outcome && status !== "error") return null;
  const { label, variant } = describeOutcome(outcome ?? status);
  return <Badge variant={variant}>{label}</Badge>;
}

export function EntryDetail({ entry, onClose }: { entry: Entry; onClose(): void }) {
  const [detail, setDetail] = useState<Detail>({});
  const [errorMessage, setErrorMessage] = useState("");
  useEffect(() => {
    const abort = new AbortController();
    request<Detail>(`timeline/${entry.id}`, undefined, abort.signal).then(setDetail, (error) => {
      if (!abort.signal.aborted) setErrorMessage(getErrorMessage(error));
    });
    return () => abort.abort();
  }, [entry.status]);
  const { call } = detail;
  const { tokens } = entry;
  const resendOperation = getOperation("entry", String(entry.id));
  const { result } = asObject(detail.response);
  const stats = [
    entry.peer,
    formatTime(entry.start),
    entry.ms > 0 && formatDuration(entry.ms),
    tokens && t("{0} tokens in, {1} out", formatCount(tokens.input), formatCount(tokens.output)),
    tokens?.cached && t("{0} cached", formatCount(tokens.cached)),
  ];
  // A model request is long, so its response is shown first.
  const response = <MessageBody title={t("Response")} bytes={entry.received} value={detail.response} />;
  const edit = () => {
    if (!call) return;
    getToolForm(call.server, call.tool).setText(formatJson(call.arguments ?? {}));
    location.hash = buildLink("tools", call.server, call.tool);
  };
  return (
    <section class="entry-detail stack">
      <div>
        <div class="row">
          <h2 class="truncate">{getEntryName(entry)}</h2>
          <OutcomeBadge entry={entry} />
          <span class="grow" />
          <IconButton icon="close" label={t("Close")} onClick={onClose} />
        </div>
        <p class="muted small">{stats.filter(Boolean).join(" · ")}</p>
      </div>
      {detail.canResend && (
        <div class="row wrap">
          <Button
            id="resend"
            icon="restart"
            busy={resendOperation.running.value}
            onClick={() => resendOperation.start(`timeline/${entry.id}/resend`, {})}
          >
            {t("Send again")}
          </Button>
          {call && <Button onClick={edit}>{t("Edit")}</Button>}
          {call && <CopyCallCommand call={call} />}
          {call && result !== undefined && <SaveCallButton call={call} result={result} />}
        </div>
      )}
      <ErrorMessage>
        {errorMessage ||
          (detail.evicted && t("The content was evicted to limit memory use. --trace prints all of it."))}
      </ErrorMessage>
      <OperationView server={entry.peer} operation={resendOperation} />
      {entry.kind === "model" && response}
      <MessageBody
        title={entry.kind === "notification" ? t("Notification") : t("Request")}
        bytes={entry.sent}
        value={detail.request}
      />
      {entry.kind !== "model" && response}
    </section>
  );
}

function MessageBody({ title, bytes, value }: { title: string; bytes: number; value: Json | undefined }) {
  if (value === undefined) return null;
  return (
    <div>
      <div class="row">
        <h3>{title}</h3>
        <span class="muted small grow">{bytes > 0 && formatSize(bytes)}</span>
        <CopyButton text={() => formatJson(value)} />
      </div>
      <Tree value={value} />
    </div>
  );
}
