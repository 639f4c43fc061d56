// Displays an operation's progress, input requests and outcome.
import { useEffect, useRef } from "preact/hooks";
import { formatDuration, formatSize } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { toDisplayText } from "../lib/json.ts";
import { Result } from "../result/Result.tsx";
import { Tree } from "../result/Tree.tsx";
import type { Operation, Progress } from "../state/operation.ts";
import { Button, ErrorMessage } from "../ui/controls.tsx";
import { useFocusRestore } from "../ui/focus.ts";
import { InputRequestCard } from "./InputRequest.tsx";
import { SaveCallButton } from "./SaveTest.tsx";

export function ProgressBar({ progress }: { progress: Progress | undefined }) {
  const completed = Number(toDisplayText(progress?.progress));
  const total = Number(toDisplayText(progress?.total));
  return (
    <div class="row progress" role="status">
      {total > 0 ? <progress value={completed || 0} max={total} /> : <span class="spinner" />}
      {progress && <span class="mono">{total > 0 ? `${completed} / ${total}` : completed}</span>}
      <span class="muted truncate">{progress?.message || (progress ? "" : t("Waiting…"))}</span>
    </div>
  );
}

export function RunningOperation({ operation }: { operation: Operation }) {
  if (!operation.running.value) return null;
  return (
    <>
      {operation.inputRequests.value.map((inputRequest) => (
        <InputRequestCard key={inputRequest.id} inputRequest={inputRequest} />
      ))}
      <CancelRow operation={operation} />
    </>
  );
}

function CancelRow({ operation }: { operation: Operation }) {
  useFocusRestore();
  return (
    <div class="row">
      <ProgressBar progress={operation.progress.value} />
      <Button id="cancel" icon="stop" onClick={() => operation.cancel()}>
        {t("Cancel")}
      </Button>
    </div>
  );
}

export function OperationView({ server, operation }: { server: string; operation: Operation }) {
  const outcome = operation.outcome.value;
  const containerRef = useRef<HTMLDivElement>(null);
  useEffect(() => {
    containerRef.current?.querySelector("header, .error-message")?.scrollIntoView({ block: "nearest" });
  }, [outcome]);
  return (
    <>
      <RunningOperation operation={operation} />
      {outcome && (
        <div key={operation.runCount} ref={containerRef} class={operation.running.value ? "outcome stale" : "outcome"}>
          {"error" in outcome ? (
            <ErrorMessage>
              {outcome.error}
              {outcome.data !== undefined && <Tree value={outcome.data} />}
            </ErrorMessage>
          ) : (
            <Result
              server={server}
              result={outcome.result}
              stats={`${formatDuration(outcome.ms)} · ${formatSize(outcome.bytes)}`}
              extraActions={outcome.call && <SaveCallButton call={outcome.call} result={outcome.result} />}
            />
          )}
        </div>
      )}
    </>
  );
}
