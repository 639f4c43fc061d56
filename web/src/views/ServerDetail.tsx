import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { buildServerPath, request, send } from "../lib/api.ts";
import { formatCount, formatDuration, getErrorMessage } from "../lib/format.ts";
import { type MessageKey, t } from "../lib/i18n.ts";
import { asObject, asString } from "../lib/json.ts";
import { usePagination } from "../result/LongText.tsx";
import { Tree } from "../result/Tree.tsx";
import { getOperation } from "../state/operation.ts";
import { about, type Server } from "../state/servers.ts";
import { Badge, Button, Card, Disclosure, ErrorMessage, IconButton, type Variant } from "../ui/controls.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { DefinitionReview } from "./DefinitionReview.tsx";
import { RunningOperation } from "./OperationView.tsx";

const stateLabels: Record<string, [MessageKey, Variant]> = {
  ready: ["running", "success"],
  starting: ["starting", "warn"],
  failed: ["failed", "danger"],
};

export function describeState(server: Server): { label: string; variant: Variant } {
  const [messageKey, variant] = stateLabels[server.state] ?? ["stopped", "plain"];
  return { label: t(messageKey), variant };
}

type Finding = { level: "ok" | "warning" | "error"; subject: string; message: string; next?: string };
type Report = { tools: number; tokens: number; findings: Finding[] | null };

export function ServerDetail({ server }: { server: Server }) {
  const { name, info, capabilities } = server;
  const { label, variant } = describeState(server);
  const [report, setReport] = useState<Report>();
  const [errorMessage, setErrorMessage] = useState("");
  const operation = getOperation("server", name);
  const outcome = operation.outcome.value;
  const isSettled = server.state === "ready" || server.state === "failed";
  useEffect(() => {
    const abort = new AbortController();
    setReport(undefined);
    if (isSettled) request<Report>(buildServerPath(name, "doctor"), undefined, abort.signal).then(setReport, () => {});
    return () => abort.abort();
  }, [server.revision, isSettled]);
  const postAction = (action: string, body = {}) =>
    send(buildServerPath(name, action), body).then(
      () => setErrorMessage(""),
      (error) => setErrorMessage(getErrorMessage(error)),
    );

  return (
    <div class="page">
      <div class="row wrap">
        <h1>{name}</h1>
        <Badge variant={variant}>{label}</Badge>
        <span class="muted grow">{[info?.title ?? info?.name, info?.version].map(asString).join(" ")}</span>
        {server.transport === "stdio" && (
          <label class="check">
            <input
              id="watch"
              type="checkbox"
              checked={server.watching}
              onChange={(e) => postAction("watch", { on: e.currentTarget.checked })}
            />
            {t("Restart when its files change")}
          </label>
        )}
        {about.value?.manage && /^(http|sse)$/.test(server.transport) && (
          <Button id="login" icon="lock" onClick={() => operation.start(buildServerPath(name, "login"), {})}>
            {t("Sign in")}
          </Button>
        )}
        <Button id="restart" icon="restart" onClick={() => operation.start(buildServerPath(name, "restart"), {})}>
          {server.state === "stopped" ? t("Start") : t("Restart")}
        </Button>
        {server.removable && (
          <IconButton
            icon="clear"
            label={t("Remove")}
            onClick={() => confirm(t("Remove {0}?", name)) && postAction("remove")}
          />
        )}
      </div>
      <code class="target">{server.target}</code>
      <RunningOperation operation={operation} />
      <ErrorMessage>
        {errorMessage || (outcome && "error" in outcome && outcome.error) || (!report && server.error)}
      </ErrorMessage>
      {server.unreviewedCount > 0 && <DefinitionReview server={server} />}
      <dl class="stats" hidden={server.state === "failed"}>
        <Stat name={t("Protocol")} note={server.protocol && (server.modern ? t("stateless era") : t("handshake era"))}>
          {server.protocol}
        </Stat>
        <Stat name={t("Start-up")} note={server.transport}>
          {server.startupMs > 0 && formatDuration(server.startupMs)}
        </Stat>
        <Stat name={t("Tools")}>{server.state === "ready" && report && formatCount(report.tools)}</Stat>
        <Stat name={t("Context cost")} note={t("estimated tokens per request")}>
          {server.state === "ready" && report && formatCount(report.tokens)}
        </Stat>
      </dl>
      {capabilities && (
        <div class="row wrap">
          <span class="muted">{t("Capabilities")}</span>
          {Object.entries(capabilities).map(([capability, flags]) => (
            <Badge key={capability} variant="accent">
              {[capability, ...Object.keys(asObject(flags)).filter((flag) => asObject(flags)[flag])].join(" · ")}
            </Badge>
          ))}
        </div>
      )}
      {report && <Findings findings={report.findings?.filter(({ level }) => level !== "ok") ?? []} />}
      {(server.transport === "stdio" || server.stderr) && <LogOutput title="stderr" lines={server.stderr ?? []} />}
      {server.noise && <LogOutput title={t("Non-protocol output on stdout")} lines={server.noise} />}
      {server.logs && <LogOutput title={t("Log messages")} lines={server.logs} />}
      {server.instructions && (
        <Disclosure summary={t("Instructions")}>
          <Markdown text={server.instructions} />
        </Disclosure>
      )}
      {info && (
        <Disclosure summary={t("Definition")}>
          <Tree value={{ serverInfo: info, capabilities: capabilities ?? {} }} />
        </Disclosure>
      )}
    </div>
  );
}

function Stat({ name, note, children }: { name: string; note?: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children || "–"}</dd>
      <dd class="muted">{note}</dd>
    </div>
  );
}

function Findings({ findings }: { findings: Finding[] }) {
  const { visibleCount, showMoreButton } = usePagination(findings.length, 20);
  return (
    <Card title={t("Doctor")}>
      <div class="stack">
        {findings.length === 0 && (
          <p class="row success-text">
            <Icon name="check" />
            {t("No problems found.")}
          </p>
        )}
        {findings.slice(0, visibleCount).map(({ level, subject, message, next }, index) => (
          <div key={index} class="finding">
            <Badge variant={level === "error" ? "danger" : "warn"}>
              {level === "error" ? t("error") : t("warning")}
            </Badge>
            <div>
              <p class="prose">
                <strong>{subject}: </strong>
                {message.split("\n  stderr: ")[0]}
              </p>
              <p class="muted prose">{next}</p>
            </div>
          </div>
        ))}
        {showMoreButton}
      </div>
    </Card>
  );
}

function LogOutput({ title, lines }: { title: string; lines: string[] }) {
  const containerRef = useRef<HTMLPreElement>(null);
  const text = lines.join("\n");
  useLayoutEffect(() => {
    containerRef.current?.scrollTo(0, containerRef.current.scrollHeight);
  }, [text]);
  return (
    <Card title={title}>
      <pre ref={containerRef} class="text output">
        {text || <span class="muted">{t("Nothing yet.")}</span>}
      </pre>
    </Card>
  );
}
