import { signal } from "@preact/signals";
import { escapeInvisible } from "../lib/format.ts";
import { type MessageKey, t } from "../lib/i18n.ts";
import { formatJson } from "../lib/json.ts";
import { Diff } from "../result/Diff.tsx";
import { LongText } from "../result/LongText.tsx";
import type { ApprovalCall, FileChange } from "../state/operation.ts";
import { buildLink } from "../state/route.ts";
import { Badge, Button, Form, type Variant } from "../ui/controls.tsx";
import { submitOnEnter } from "../ui/keyboard.ts";
import { getAnswerText, type InputRequestProps } from "./InputRequest.tsx";

/** After an answer, all approval buttons are disabled for this long: the next request appears under the pointer. */
const cooldownMs = 700;
const isCoolingDown = signal(false);

const choiceLabels: Record<string, MessageKey> = {
  once: "Allow once",
  script: "Allow in this script",
  app: "Allow for this app",
  conversation: "Allow in this conversation",
  files: "Allow file edits and overwrites",
  server: "Allow this server, except destructive tools",
  always: "Always allow",
  individually: "Decide one by one",
  no: "Decline",
};

const changeLabels: Record<FileChange["kind"], [MessageKey, Variant]> = {
  create: ["creates", "success"],
  overwrite: ["overwrites", "danger"],
  write: ["creates or overwrites", "warn"],
  edit: ["edits", "accent"],
  append: ["appends to", "accent"],
};

export function Approval({ inputRequest: { id, calls = [], choices = [] }, answer }: InputRequestProps) {
  const alternative = getAnswerText(id);
  const submit = (consent: string) => {
    if (isCoolingDown.value) return;
    isCoolingDown.value = true;
    setTimeout(() => (isCoolingDown.value = false), cooldownMs);
    answer({ consent, alternative: alternative.value });
  };
  const renderButton = (choice: string, index: number) => {
    const label = choice === "once" && calls.length > 1 ? "Allow all once" : choiceLabels[choice];
    if (!label) return null;
    return (
      <Button
        key={choice}
        id={`consent-${choice}`}
        primary={index === 0}
        disabled={isCoolingDown.value}
        onClick={() => submit(choice)}
      >
        {t(label)}
      </Button>
    );
  };
  return (
    <>
      {calls.length > 1 && <h2>{t("{0} calls need approval", calls.length)}</h2>}
      {calls.map((call, index) => (
        <CallPreview key={index} call={call} />
      ))}
      <div class="row wrap">{choices.map(renderButton)}</div>
      {choices.includes("alternative") && (
        <Form class="row" onSubmit={() => alternative.value.trim() && submit("alternative")}>
          <textarea
            name="alternative"
            rows={1}
            aria-label={t("No, do this instead…")}
            placeholder={t("No, do this instead…")}
            value={alternative.value}
            onInput={(event) => (alternative.value = event.currentTarget.value)}
            onKeyDown={submitOnEnter}
          />
          <Button id="consent-alternative" disabled={isCoolingDown.value || !alternative.value.trim()}>
            {t("Send")}
          </Button>
        </Form>
      )}
    </>
  );
}

function CallPreview({ call }: { call: ApprovalCall }) {
  const { server, tool, change, privateSources } = call;
  const title = call.sampling ? t("Let {0} use the model?", server) : t("Run {0}?", `${server}.${tool}`);
  const argumentsText = formatJson(change ? change.otherArguments : call.arguments);
  return (
    <div class="block">
      <h3>{escapeInvisible(title)}</h3>
      {privateSources && (
        <p class="prose">
          {t(
            "This conversation has read private data from {0}, which {1} could receive. Allowing covers all its reads.",
            privateSources.join(", "),
            server,
          )}
        </p>
      )}
      {call.unreviewed && (
        <p class="prose">
          {t("This tool is new, or its definition has changed.")}{" "}
          <a href={buildLink("servers", server)}>{t("Review changes")}</a>
        </p>
      )}
      {change && (
        <>
          <p class="row">
            <Badge variant={changeLabels[change.kind][1]}>{t(changeLabels[change.kind][0])}</Badge>
            <code class="prose">{escapeInvisible(change.path)}</code>
          </p>
          <Diff text={change.diff} />
        </>
      )}
      {argumentsText !== "{}" && <LongText text={escapeInvisible(argumentsText)} />}
    </div>
  );
}
